import { existsSync } from "node:fs";
import { allFinished } from "../provider/common/async.js";
import { OlmError } from "../provider/common/errors.js";
import { dnsLabel } from "../provider/k8s/dns-names.js";
import { note, type Finding } from "../provider/model/findings.js";
import { pathTo, pinOf } from "../provider/model/history.js";
import { compareVersions, versionText } from "../provider/model/versions.js";
import { fetchListed } from "../provider/plan/catalog-release.js";
import { skippedBy, skipping, type LockedPackage, type LockedPackages } from "../provider/plan/lock.js";
import { channelFor, usablePackage } from "../provider/resolve/candidate.js";
import { channelOrder } from "../provider/resolve/graph.js";
import {
  rangeAfter,
  satisfiesRequest,
  type InstalledPackage,
  type ResolvedPackage,
} from "../provider/resolve/index.js";
import { commandLine, lockAdvice } from "./advice.js";
import type { Answer, Invocation } from "./command.js";
import { checkUsage } from "./flags.js";
import { changeLine, changesBetween } from "./lock-changes.js";
import { Exclusions } from "./lock-exclusions.js";
import { entryIn, lockPathOf, readLock, requireLocked, writeLock } from "./lock-file.js";
import { verifyLock, withPinnedImages } from "./lock-images.js";
import { checkRemoval, liesBehind, resolveUpdate, type Wanted } from "./lock-update.js";
import { LockedBundles } from "./locked-bundles.js";
import { rangeProblems } from "./requests.js";

/** The ranges that stand for no range. */
const ANY_VERSION = ["latest", "*"];

function namedBy({ words, flags }: Invocation): Wanted[] {
  const named = [...new Set(words)].map((word): Wanted => {
    const [name = "", range] = word.split(/@(.*)/s);
    return { package: name, range: range?.trim(), channel: flags.channel };
  });
  const problems = named.flatMap(({ package: name, range }, index) => [
    ...dnsLabel(name, `The package "${name}"`),
    ...(named.findIndex((other) => other.package === name) < index ? [`${name} is named twice. Keep one range.`] : []),
    ...(range === "" ? [`Write a range after ${name}@, or leave the @ out.`] : []),
    ...(range && !ANY_VERSION.includes(range) ? rangeProblems(range) : []),
  ]);
  checkUsage([[flags.channel && named.length !== 1, "--channel applies to one package. Name exactly one."]], problems);
  return named;
}

function without(packages: LockedPackages, names: readonly string[], path: string): LockedPackages {
  requireLocked(packages, names, path);
  return Object.fromEntries(Object.entries(packages).filter(([name]) => !names.includes(name)));
}

/** Whoever names a channel wants its versions, so the advice is to drop the range and not to choose another channel. */
function checkStoredRange(
  { package: name, channel }: Wanted,
  range: string,
  { catalogs }: LockedBundles,
  invocation: Invocation,
): void {
  if (channel === undefined) return;
  const offered = catalogs.flatMap((catalog) => {
    const pkg = usablePackage(catalog, name);
    const found = pkg && channelFor(pkg, channel);
    return found ? channelOrder(pkg, found) : [];
  });
  const [head] = offered;
  if (!head || offered.some((bundle) => satisfiesRequest(bundle, range))) return;
  const command = commandLine(invocation, "update", `${name}@latest`, "--channel", channel);
  throw new OlmError(
    `The lock's range for ${name}, ${range}, excludes every version of channel "${channel}", whose head is ${versionText(head)}. Run \`${command}\`, or give another range.`,
  );
}

/** A package keeps the range that the lock remembers, unless it is given another. Exclusions add to it. */
async function wantedOf(
  named: Wanted,
  locked: LockedPackage | undefined,
  bundles: LockedBundles,
  invocation: Invocation,
): Promise<Wanted> {
  if (locked && (named.range ?? named.channel) && bundles.isStandalone(named.package, locked)) {
    const afresh = commandLine(invocation, "update", named.package, "--remove", named.package);
    throw new OlmError(
      `The lock has ${named.package} from a program's \`bundle\` option, so it takes no range or channel. Change that option and take the stack's lock output. To take it from a catalog instead, run \`${afresh}\`.`,
    );
  }
  const given = named.range === undefined ? locked?.range : rangeAfter(locked?.range, named.range);
  const wanted = { ...named, range: ANY_VERSION.includes(given ?? "") ? undefined : given };
  const { range } = wanted;
  if (range === undefined || !locked) return wanted;
  if (named.range === undefined) checkStoredRange(wanted, range, bundles, invocation);
  const exclusions = new Exclusions(named.package, range, bundles, invocation);
  if (!liesBehind(range, locked, bundles.listed(named.package)))
    return { ...wanted, leadsAround: (version) => exclusions.leadsAround(locked, version) };
  const pin = locked.bundles.findLast((each) => satisfiesRequest(each, range));
  const target = locked.bundles.at(-1);
  const standIn = pin && target && exclusions.standInFor(target, pin);
  // It is the highest version in the range, which the resolver takes.
  if (standIn && satisfiesRequest(standIn, range)) return { ...wanted, isDowngrade: true };
  const back = pin && (await bundles.describe(named.package, pin, named.channel ?? locked.channel));
  return { ...wanted, isDowngrade: true, back };
}

async function nextEntry(
  member: ResolvedPackage,
  locked: LockedPackage | undefined,
  wanted: Wanted | undefined,
  bundles: LockedBundles,
): Promise<LockedPackage> {
  const { package: name, path, entry, catalog, channel = locked?.channel } = member;
  const before = locked?.bundles ?? [];
  const target = before.at(-1);
  const settings = { channel, range: wanted ? wanted.range : locked?.range };
  if (wanted?.back) {
    const position = before.findLastIndex((pin) => pin.name === wanted.back?.name);
    return { ...settings, bundles: before.slice(0, position + 1), backFrom: target?.name };
  }
  const request = bundles.requestFor(name, target);
  if (path.length > 0) {
    const hops = await allFinished(path.map((hop) => fetchListed(request, hop, { catalog, channel })));
    const pins = hops.map(({ release }) => pinOf(release));
    if (!member.jumps || !entry || wanted?.leadsAround?.(entry.version))
      return { ...settings, bundles: [...before, ...pins] };
    return { ...settings, bundles: [...pathTo(before, entry), ...pins], backFrom: target?.name };
  }
  // An image stays pinned when its tag moves, while a folder is meant to be edited.
  if (entry && "directory" in entry.source && target && "directory" in target.source) {
    const { release } = await fetchListed(request, entry, { catalog, channel });
    const pin = skippedBy(target).reduce(skipping, pinOf(release));
    if (pin.digest !== target.digest) return { ...locked, ...settings, bundles: before.with(-1, pin) };
  }
  return { ...locked, ...settings, bundles: before };
}

async function describedIn(packages: LockedPackages, bundles: LockedBundles): Promise<InstalledPackage[]> {
  return (await bundles.current(packages)).map(({ bundle }) => bundle);
}

function heldBack(
  { package: name, latestVersion }: ResolvedPackage,
  locked: LockedPackage | undefined,
  invocation: Invocation,
): Finding[] {
  const [range, target] = [locked?.range, locked?.bundles.at(-1)];
  if (range === undefined || !target || latestVersion === undefined) return [];
  if (compareVersions(latestVersion, target) <= 0 || satisfiesRequest({ version: latestVersion }, range)) return [];
  const text = `${name} is locked at ${versionText(target)}, as its range ${range} leaves out ${latestVersion}. To take that, run \`${commandLine(invocation, "update", `${name}@latest`)}\`, or give another range.`;
  return [note("upgrade-available", text)];
}

export async function update(invocation: Invocation): Promise<Answer> {
  const { flags, progress } = invocation;
  const path = lockPathOf(invocation);
  const named = namedBy(invocation);
  const removed = flags.remove ?? [];
  if (named.length === 0 && !existsSync(path))
    throw new OlmError(`There is no file ${path}. To create it, name the packages that it should lock.`);
  const before = existsSync(path) ? readLock(path) : {};
  const kept = without(before, removed, path);
  const sought = named.filter((each) => each.range ?? each.channel ?? !entryIn(kept, each.package));
  const bundles = await LockedBundles.open(
    invocation,
    kept,
    sought.map((each) => each.package),
  );
  const wanted = await allFinished(
    named.map((each) => wantedOf(each, entryIn(kept, each.package), bundles, invocation)),
  );
  const isEverything = named.length === 0 && removed.length === 0;
  const { members, unneeded } = resolveUpdate({
    current: await bundles.current(kept),
    wanted: isEverything ? undefined : wanted,
    catalogs: bundles.catalogs,
    provided: bundles.provided(),
    chartApis: await bundles.chartApis(kept, wanted),
    advice: lockAdvice(invocation),
    upgradeThrough: flags["upgrade-through"],
  });
  const wantedFor = (name: string): Wanted | undefined => wanted.find((each) => each.package === name);
  const affected = members.filter((member) => isEverything || member.path.length > 0 || wantedFor(member.package));
  const entries = affected.map(async (member) => {
    const name = member.package;
    const locked = entryIn(kept, name);
    const next = await nextEntry(member, locked, wantedFor(name), bundles);
    const exclusions = new Exclusions(name, next.range, bundles, invocation);
    return [name, await exclusions.applyTo(next, locked?.bundles ?? [])] as const;
  });
  const moved = { ...kept, ...Object.fromEntries(await allFinished(entries)) };
  const after = await withPinnedImages(moved, before, (name) => bundles.requestFor(name), invocation);
  await verifyLock(after, (name) => bundles.requestFor(name), invocation);
  if (removed.length > 0) {
    // One that is named too starts afresh, and one that can't be read any more must still be removable.
    const leaving = Object.entries(before).filter(([name]) => removed.includes(name) && !wantedFor(name));
    const known = await Promise.all(
      leaving.map((entry) => describedIn(Object.fromEntries([entry]), bundles).catch(() => [])),
    );
    const gone = leaving.map(([name]) => name);
    const remaining = (await describedIn(after, bundles)).filter((bundle) => !gone.includes(bundle.package));
    checkRemoval(known.flat(), remaining);
  }

  invocation.show(
    affected.flatMap(({ findings }) => findings).filter(({ severity, forced }) => severity !== "info" && !forced),
  );
  invocation.show(affected.flatMap((member) => heldBack(member, entryIn(after, member.package), invocation)));
  for (const name of unneeded) {
    const text = `Nothing in ${path} needs ${name} any more. It stays in case a program lists it: \`${commandLine(invocation, "update", "--remove", name)}\` takes it out.`;
    invocation.show([note("lock-has-unused-packages", text)]);
  }
  const changes = changesBetween(before, after);
  if (changes.length > 0) await writeLock(path, after);
  else progress(`${path} stays as it is.`);
  return { data: changes, text: () => changes.map(changeLine).join("\n") };
}
