import type { SemVer } from "semver";
import { OlmError } from "../common/errors.js";
import { parseVersion, releaseOf, type Versioned } from "../model/versions.js";

/** The `version` option, in OLM v1's dialect (that of Masterminds/semver). */
export interface UserRange {
  /** Whether it names one version. */
  readonly exact: boolean;
  readonly test: (bundle: Versioned) => boolean;
}

interface Term {
  readonly operator: string;
  /** The version as written, with zeros for wildcards and missing numbers. */
  readonly floor: SemVer;
  /** How many of its three numbers were given. */
  readonly given: number;
  readonly build?: string;
}

const MAX_LENGTH = 1024;
const NUMBERS = String.raw`(?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2}`;
const IDENTIFIERS = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const VERSION = String.raw`v?${NUMBERS}(?:-${IDENTIFIERS})?(?:\+${IDENTIFIERS})?`;
const HYPHEN_RANGE = new RegExp(String.raw`(?<=^|[\s,|])(${VERSION})\s+-\s+(${VERSION})`, "g");
const EXCLUSION = new RegExp(String.raw`!=\s*${VERSION}`, "g");
const TERM = new RegExp(
  String.raw`^(!=|>=|=>|<=|=<|~>|[=<>~^]|)v?(${NUMBERS})(-${IDENTIFIERS})?(?:\+(${IDENTIFIERS}))?$`,
);

export function parseUserRange(text: string): UserRange {
  if (text.length > MAX_LENGTH) throw new OlmError(`A version range may have at most ${MAX_LENGTH} characters.`);
  const groups = text
    .replace(HYPHEN_RANGE, ">=$1 <=$2")
    .split("||")
    .map((group) =>
      group
        .trim()
        .replace(/(?<=[=<>~^])\s+(?=[\dvxX*])/g, "")
        .split(/\s*,\s*|\s+/)
        .map((word) => parseTerm(word) ?? refuse(text)),
    );

  const [only, ...others] = groups.flat().filter(({ operator }) => operator !== "!=");
  const exact = others.length === 0 && only?.given === 3 && ["", "="].includes(only.operator);
  return {
    exact,
    test: (bundle) => {
      const version = parseVersion(bundle.version);
      if (!version) return false;
      // Ranges ignore build metadata, but a pin that spells it out means that one build.
      if (exact && only.build !== undefined && only.build !== releaseOf(bundle)) return false;
      return groups.some(
        (terms) =>
          (version.prerelease.length === 0 || terms.some(({ floor }) => floor.prerelease.length > 0)) &&
          terms.every((term) => holds(term, version)),
      );
    },
  };
}

export function satisfiesRequest(bundle: Versioned, range: string): boolean {
  return parseUserRange(range).test(bundle);
}

/** The `!=` terms of a range. Any other term limits only where an upgrade ends, while these bar a hop too. */
export function exclusionsIn(range = ""): string[] {
  return (range.match(EXCLUSION) ?? []).map((term) => term.replace(/\s/g, ""));
}

/** Where `given` has only `!=` terms, they join each `||` group of `stored`. Any other range replaces it. */
export function rangeAfter(stored: string | undefined, given: string): string {
  if (stored === undefined || /[^\s,]/.test(given.replace(EXCLUSION, ""))) return given;
  const joined = (group: string): string =>
    [group.trim(), ...exclusionsIn(given).filter((term) => !exclusionsIn(group).includes(term))].join(", ");
  return stored.split("||").map(joined).join(" || ");
}

export function isExcluded(bundle: Versioned, range: string | undefined): boolean {
  const version = parseVersion(bundle.version);
  return exclusionsIn(range)
    .map(parseTerm)
    .some((term) => term && version && !holds(term, version));
}

function refuse(text: string): never {
  const fix =
    text.trim() === "latest"
      ? 'Leave `version` out to install the latest, and set updatePolicy: "automatic" to keep following it.'
      : undefined;
  throw new OlmError(
    `${JSON.stringify(text)} is not a version or a range. ` +
      (fix ?? `Write one like "1.2.3", "^1.2", "1.2.x" or ">=1.2, <2".`),
  );
}

function parseTerm(word: string): Term | undefined {
  const [, operator, written, prerelease = "", build] = TERM.exec(word) ?? [];
  if (operator === undefined || written === undefined) return undefined;
  const parts = written.split(".");
  const wildcard = parts.findIndex((part) => !/^\d/.test(part));
  const given = wildcard < 0 ? parts.length : wildcard;
  const floor = parseVersion([0, 1, 2].map((at) => (at < given ? Number(parts[at]) : 0)).join(".") + prerelease);
  return floor && { operator, floor, given, build };
}

function holds({ operator, floor, given }: Term, version: SemVer): boolean {
  const order = version.compare(floor);
  const numbers = [floor.major, floor.minor, floor.patch];
  const shares = (count: number): boolean =>
    [version.major, version.minor, version.patch].every((number, at) => at >= count || number === numbers[at]);
  const named = given === 3 ? order === 0 : shares(given);

  switch (operator) {
    case "!=":
      return !named;
    case ">":
      return order > 0 && (given === 0 || !named);
    case "<":
      return order < 0;
    case ">=":
    case "=>":
      return order >= 0;
    case "<=":
    case "=<":
      return order < 0 || named;
    case "~":
    case "~>":
      // In this dialect, ~0.0.0 admits every release.
      return order >= 0 && ((given === 3 && numbers.every((number) => number === 0)) || shares(Math.min(given, 2)));
    case "^":
      return order >= 0 && shares(Math.min(given, numbers.findIndex((number) => number > 0) + 1 || 3));
    default:
      return order >= 0 && named;
  }
}
