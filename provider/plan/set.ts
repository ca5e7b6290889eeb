import { note, warning } from "../model/findings.js";
import { MissingDependencyError, unmetWithout, type InstalledPackage, type KnownBundle } from "../resolve/index.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { dependentsFirst } from "./from-olm.js";
import { parseLock } from "./lock.js";
import type { ExtensionOptions } from "./options.js";
import type { ExtensionRequest } from "./request.js";
import { select } from "./select.js";
import type { Selection } from "./selection.js";
import { installedOf, withTheirApis, type SelectionContext } from "./selection-context.js";

export interface SetRequest {
  readonly name: string;
  readonly owner: string;
  readonly members: readonly ExtensionRequest[];
  /** What a dependency's request has besides its package. */
  readonly dependency: Omit<ExtensionRequest, "package">;
  /** Packages that the program declares outside the set. */
  readonly declaredElsewhere: readonly string[];
  /** The names of the program's other sets. */
  readonly otherSets: readonly string[];
}

/** The installed packages that are the set's, also under the name that it or its stack had before. */
export function heldBy(set: SetRequest, facts: ClusterFacts | undefined): string[] {
  const { name, owner, members, dependency, declaredElsewhere, otherSets } = set;
  // A member that comes from a set which lives on brings none of that set's dependencies.
  const formerHomes = members
    .filter(({ options }) => options.takeOverFrom === dependency.options.takeOverFrom)
    .flatMap((member) => recordIn(facts, member.package) ?? [])
    .filter((record) => record.owner !== owner || !otherSets.some((other) => other === record.set));
  const homes = [{ owner, set: name }, ...formerHomes];
  return (facts?.records ?? [])
    .filter(
      (record) =>
        record.set !== undefined && homes.some((home) => home.owner === record.owner && home.set === record.set),
    )
    .map((record) => record.package)
    .filter((held) => !declaredElsewhere.includes(held));
}

function knownBundleOf({ request, target }: Selection): InstalledPackage {
  return { ...target, package: request.package, provided: withTheirApis(request.options.provided, [target]) };
}

/** A lock may hold more than this program needs: keeps the members, and what they or the `outsiders` need in turn. */
function needed(
  all: readonly Selection[],
  members: readonly ExtensionRequest[],
  outsiders: readonly KnownBundle[],
): Selection[] {
  const listed = all.filter(({ request }) => members.some((member) => member.package === request.package));
  const kept = new Map(listed.map((selection) => [selection.request.package, selection]));
  const dependents = [...listed.map(knownBundleOf), ...outsiders];
  for (const needing of dependents) {
    for (const candidate of all.filter(({ request }) => !kept.has(request.package))) {
      const reasons = unmetWithout(knownBundleOf(candidate), needing, dependents).map(
        (need) => `${needing.package} ${needing.version} needs ${need}`,
      );
      if (reasons.length === 0) continue;
      kept.set(candidate.request.package, { ...candidate, reasons });
      dependents.push(knownBundleOf(candidate));
    }
  }
  return all.flatMap(({ request }) => kept.get(request.package) ?? []);
}

function dependsOn(all: readonly Selection[], from: string, to: string): boolean {
  return (
    from === to ||
    (all.find(({ request }) => request.package === from)?.after ?? []).some((next) => dependsOn(all, next, to))
  );
}

/** Whoever takes certificates from cert-manager comes after the member that brings it. */
function afterCertManager(all: readonly Selection[]): Selection[] {
  const issuer = all.find(({ target }) =>
    target.properties.some(
      ({ type, value }) => type === "olm.gvk" && (value as { group?: string }).group === "cert-manager.io",
    ),
  )?.request.package;
  const present = all.map(({ request }) => request.package);
  return all.map((selection) => {
    const { request, findings } = selection;
    const after = selection.after.filter((name) => present.includes(name));
    if (issuer === undefined || request.options.certificates !== "cert-manager") return { ...selection, after };
    if (!dependsOn(all, issuer, request.package)) return { ...selection, after: [...new Set([...after, issuer])] };
    return {
      ...selection,
      after,
      request: { ...request, options: { ...request.options, certificates: "self-signed" } },
      findings: [
        ...findings,
        note(
          "certificates-self-signed",
          `${request.package} gets self-signed certificates, as ${issuer} can't issue any before it runs.`,
        ),
      ],
    };
  });
}

/** Under a lock, catalogs add nothing, but for a dependency that left in the upgrade which is being undone. */
function onlyLocked(all: readonly Selection[], goingBack: boolean, context: SelectionContext): Selection[] {
  const isAdded = ({ fixed, request, target }: Selection): boolean =>
    !fixed && recordIn(context.facts, request.package)?.installed?.digest !== target.digest;
  const lack = ({ request, target, reasons }: Selection): string =>
    `lock has no ${request.package} ${target.version}, and ${reasons.join("; ")}.`;
  if (goingBack) {
    const told = (each: Selection): Selection => ({
      ...each,
      findings: [
        ...each.findings,
        warning("dependency-added-to-lock", `${lack(each)} The set takes it from catalog "${each.target.catalog}".`),
      ],
    });
    return all.map((each) => (isAdded(each) ? told(each) : each));
  }
  if (all.some(isAdded) && !context.ignoreDependencies) {
    throw new MissingDependencyError(
      all
        .filter(isAdded)
        .map(
          (each) => `${lack(each)} Use the lock of a set that has it, or install it first and name it in dependsOn.`,
        ),
    );
  }
  return all.filter((each) => !isAdded(each));
}

/** A set's members and their dependencies. */
export async function selectSet(set: SetRequest, outside: Omit<SelectionContext, "set">): Promise<Selection[]> {
  const { members, dependency } = set;
  const { lock, ...defaults }: ExtensionOptions = dependency.options;
  const holds = heldBy(set, outside.facts);
  const ordered = (all: readonly Selection[]): Selection[] => dependentsFirst(afterCertManager(all), outside.facts);
  if (lock === undefined) return ordered(await select(members, { ...outside, set: { defaults, holds } }));

  const context = { ...outside, set: { defaults: { ...defaults, updatePolicy: "manual" as const }, holds } };
  const locked = parseLock(lock);
  const isMember = (name: string): boolean => members.some((member) => member.package === name);
  const outsiders = installedOf(context).filter((each) => !each.ownDependency && !isMember(each.package));
  const others = [...outsiders, ...(outside.facts?.olm ?? [])].map((each) => each.package);
  const extras = Object.keys(locked)
    .filter((name) => !isMember(name) && !others.includes(name) && !set.declaredElsewhere.includes(name))
    .map((name) => ({ ...dependency, package: name }));
  const all = await select([...members, ...extras], context);
  const goingBack = Object.values(locked).some(({ backFrom }) => backFrom !== undefined);
  return ordered(onlyLocked(needed(all, members, outsiders), goingBack, context));
}
