import { messageOf, OlmError } from "../common/errors.js";
import { canonicalJson, dig, isDeeperThan, isObject } from "../common/json.js";
import { INPUT_LIMITS, LimitError, TOO_DEEP } from "../common/limits.js";
import { anything, fields, integer, inTurn, listOf, mapOf, rule, text } from "../common/shape.js";
import { NOT_TEXT } from "../common/text.js";
import { parseJsonInput } from "../common/yaml.js";
import { pathTo, pinOf, type History } from "../model/history.js";
import type { FormerPin, Pin } from "../model/record.js";
import { isPlain } from "../model/sources.js";
import { isDigest, isImageReference } from "../oci/reference.js";
import { isExcluded } from "../resolve/index.js";
import { sourceShape } from "./options.js";
import type { ExtensionRequest } from "./request.js";

/** A stored format: see docs/compatibility.md. */
const LOCK_FORMAT = 3;

export interface LockedPackage {
  readonly channel?: string;
  /** The versions that `pulumi-olm update` may move it to. It needs format 2. An install heeds only its `!=` terms, where a catalog leads it to the path. */
  readonly range?: string;
  /** The last is the one to install. A cluster at one of the others takes the hops that follow it. */
  readonly bundles: readonly Pin[];
  /** In a lock that goes back: the bundle that it leaves. */
  readonly backFrom?: string;
}

export type LockedPackages = Readonly<Record<string, LockedPackage>>;

const pinShape = fields(
  {
    name: text,
    version: text,
    release: text,
    digest: rule("a sha256 digest", (value) => /^sha256:[0-9a-f]{64}$/.test(String(value))),
    source: sourceShape({ image: text, directory: text, cached: text }),
    addedProperties: listOf(fields({ type: text, value: anything }, { required: ["type"] })),
    providedApis: mapOf(listOf(text)),
    images: inTurn(
      mapOf(rule("a digest", (value) => typeof value === "string" && isDigest(value))),
      rule("digests by image", (value) => Object.keys(value as object).every(isImageReference)),
    ),
  },
  { required: ["name", "version", "digest", "source"] },
);

const lockShape = fields(
  {
    format: integer,
    packages: mapOf(
      fields({ channel: text, range: text, bundles: listOf(pinShape), backFrom: text }, { required: ["bundles"] }),
    ),
  },
  { required: ["format", "packages"] },
);

const FIX =
  "Use the lock output of a stack as it is, such as from `pulumi stack output`, or a file that `pulumi-olm update` wrote.";

/** PowerShell's `>` saves UTF-16. Read as UTF-8, its byte order mark becomes two U+FFFD, and NULs pad the ASCII. */
function asWritten(lock: string): string {
  return lock.startsWith("\uFFFD\uFFFD") ? lock.slice(2).replaceAll("\0", "") : lock;
}

/** Takes the output's text, the same parsed, or the text that `pulumi stack output --json` quotes once more. */
export function parseLock(given: unknown): LockedPackages {
  let lock = given;
  try {
    while (typeof lock === "string") lock = parseJsonInput(asWritten(lock).trim(), "lock");
  } catch (error) {
    if (error instanceof LimitError) throw error;
    throw new OlmError(`lock isn't JSON: ${String(lock).includes("\0") ? NOT_TEXT : `${messageOf(error)}. ${FIX}`}`);
  }
  if (isDeeperThan(lock, INPUT_LIMITS.depth)) throw new LimitError(`lock ${TOO_DEEP}.`);
  if (Number(dig(lock, "format")) > LOCK_FORMAT) {
    throw new OlmError(
      `lock has format ${Number(dig(lock, "format"))}, and this release of pulumi-olm reads up to ${LOCK_FORMAT}. Upgrade pulumi-olm.`,
    );
  }
  const problems = lockShape(lock, "lock");
  if (problems.length > 0 || !isObject(lock)) throw new OlmError([...problems, FIX]);
  return lock.packages as LockedPackages;
}

/** OLM's own property for an edge. As a pin's added property it fits every format, and reaches a stack's `lock` output. */
const SKIPS = "olm.skips";

/** The bundles that are off the lock's path, and from which a cluster may go straight to this one. */
export function skippedBy({ addedProperties = [] }: Pin): string[] {
  return addedProperties.filter(({ type }) => type === SKIPS).map(({ value }) => String(value));
}

export function skipping(pin: Pin, name: string): Pin {
  if (skippedBy(pin).includes(name)) return pin;
  return { ...pin, addedProperties: [...(pin.addedProperties ?? []), { type: SKIPS, value: name }] };
}

export function hasPinnedImages(packages: LockedPackages): boolean {
  return Object.values(packages).some(({ bundles }) => bundles.some(({ images }) => images !== undefined));
}

/** The lowest format that holds them, so that older releases can read as many locks as possible. */
function formatFor(packages: LockedPackages): number {
  if (Object.values(packages).some(({ bundles }) => bundles.some(({ source }) => isPlain(source)))) return 3;
  return hasPinnedImages(packages) || Object.values(packages).some(({ range }) => range !== undefined) ? 2 : 1;
}

export function lockText(packages: LockedPackages): string {
  return JSON.stringify(JSON.parse(canonicalJson({ format: formatFor(packages), packages })), undefined, 2);
}

export function lockOf({ installed, path = [] }: History): LockedPackage {
  return { channel: installed?.channel, bundles: installed ? [...path, pinOf(installed)] : [] };
}

/** A lock for a bundle that has run before. */
export function lockBackTo({ installed, path = [] }: History, pin: FormerPin): LockedPackage {
  const bundles = [...pathTo(path, pin), pinOf(pin)];
  return { channel: pin.channel ?? installed?.channel, bundles, backFrom: installed?.name };
}

export function previousLockOf(history: History): LockedPackage | undefined {
  return history.previous && lockBackTo(history, history.previous);
}

/** The entries of the locks that some requests were given. */
export function givenLocks(requests: readonly (ExtensionRequest | undefined)[]): LockedPackages {
  const locks = new Set(requests.flatMap((request) => request?.options.lock ?? []));
  return Object.fromEntries([...locks].flatMap((lock) => Object.entries(parseLock(lock))));
}

/** A stack that has run an excluded version must not lead others through it, so it passes on the way that it was given. */
function withRange(locked: LockedPackage, { range, bundles: given }: LockedPackage): LockedPackage {
  const target = locked.bundles.at(-1);
  const passesExcluded = locked.bundles.slice(0, -1).some((pin) => isExcluded(pin, range));
  return { ...locked, range, ...(target && passesExcluded && { bundles: [...pathTo(given, target), target] }) };
}

/** An output keeps the ranges of the lock that was given, or its promotion would let `update` take what they exclude. */
export function withRanges(packages: LockedPackages, given: LockedPackages = {}): LockedPackages {
  return Object.fromEntries(
    Object.entries(packages).map(([name, locked]) => [name, withRange(locked, given[name] ?? { bundles: [] })]),
  );
}

/** A set's locks. Going back takes one step from each member that the last upgrade moved, and leaves the others. */
export function setLocks(
  histories: Readonly<Record<string, History>>,
  given?: LockedPackages,
): { lock: string; previousLock?: string } {
  const members = Object.entries(histories);
  const lastMove = members
    .flatMap(([, { movedAt }]) => movedAt ?? [])
    .sort()
    .at(-1);
  const textOf = (pick: (history: History) => LockedPackage): string =>
    lockText(withRanges(Object.fromEntries(members.map(([name, history]) => [name, pick(history)])), given));
  const back = (history: History): LockedPackage =>
    (history.movedAt === lastMove ? previousLockOf(history) : undefined) ?? lockOf(history);
  return { lock: textOf(lockOf), previousLock: lastMove === undefined ? undefined : textOf(back) };
}
