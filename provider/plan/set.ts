import { messageOf } from "../common/errors.js";
import { someOf } from "../common/plural.js";
import { describe, isCrd } from "../k8s/objects.js";
import { Cluster } from "../kube/cluster.js";
import { note, warning, type Finding } from "../model/findings.js";
import { Annotation, annotationOf, ownersOf } from "../model/marks.js";
import type { ExtensionRecord } from "../model/record.js";
import { objectsOfCrds } from "../observe/contents.js";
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
function heldBy(set: SetRequest, facts: ClusterFacts | undefined): string[] {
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

function withFinding(selection: Selection, finding: Finding): Selection {
  return { ...selection, findings: [...selection.findings, finding] };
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
    const { request } = selection;
    const after = selection.after.filter((name) => present.includes(name));
    if (issuer === undefined || request.options.certificates !== "cert-manager") return { ...selection, after };
    if (!dependsOn(all, issuer, request.package)) return { ...selection, after: [...new Set([...after, issuer])] };
    const text = `${request.package} gets self-signed certificates, as ${issuer} can't issue any before it runs.`;
    const selfSigned = { ...request, options: { ...request.options, certificates: "self-signed" as const } };
    return withFinding({ ...selection, after, request: selfSigned }, note("certificates-self-signed", text));
  });
}

/** Under a lock, catalogs add nothing, but for a dependency that left in the upgrade which is being undone. */
function onlyLocked(all: readonly Selection[], goingBack: boolean, context: SelectionContext): Selection[] {
  const isAdded = ({ fixed, request, target }: Selection): boolean =>
    !fixed && recordIn(context.facts, request.package)?.installed?.digest !== target.digest;
  const lack = ({ request, target, reasons }: Selection): string =>
    `lock has no ${request.package} ${target.version}, and ${reasons.join("; ")}.`;
  const taken = (each: Selection): Finding =>
    warning("dependency-added-to-lock", `${lack(each)} The set takes it from catalog "${each.target.catalog}".`);
  if (goingBack) return all.map((each) => (isAdded(each) ? withFinding(each, taken(each)) : each));
  const fix = "Use the lock of a set that has it, or install it first and name it in dependsOn.";
  if (all.some(isAdded) && !context.ignoreDependencies)
    throw new MissingDependencyError(all.filter(isAdded).map((each) => `${lack(each)} ${fix}`));
  return all.filter((each) => !isAdded(each));
}

/** A set's members, and the dependencies that their bundles need. */
async function selectNeeded(set: SetRequest, outside: SelectionContext): Promise<Selection[]> {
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

/** Why a dependency that no bundle needs must still run. What the stack itself declares leaves with the program's word. */
async function useOf(cluster: Cluster, record: ExtensionRecord): Promise<string | undefined> {
  const { dependency, installed, phase, removal, owner, inventory } = record;
  if (dependency === false || !installed || phase === "Removing" || removal?.ignoreDependents) return undefined;
  try {
    const objects = (await objectsOfCrds(cluster, inventory.filter(isCrd))).filter(
      (object) =>
        !ownersOf(object).includes(record.package) &&
        (annotationOf(object, Annotation.operandStack) !== owner || annotationOf(object, Annotation.operandRetained)),
    );
    return objects.length > 0 ? `it still looks after ${someOf(objects.map(describe), 5)}` : undefined;
  } catch (error) {
    return `we can't tell whether it still has objects: ${messageOf(error)}`;
  }
}

/** A set's members and dependencies. Nobody has asked for a dependency's removal, so it stays while it has objects. */
export async function selectSet(set: SetRequest, outside: SelectionContext): Promise<Selection[]> {
  const { facts } = outside;
  const selections = await selectNeeded(set, outside);
  if (!facts) return selections;
  const reasons = new Map<string, string>();
  for (const name of heldBy(set, facts)) {
    const record = selections.some(({ request }) => request.package === name) ? undefined : recordIn(facts, name);
    const reason = record && (await useOf(facts.cluster, record));
    if (reason) reasons.set(name, reason);
  }
  if (reasons.size === 0) return selections;
  const options = { ...set.dependency.options, lock: undefined, updatePolicy: "manual" as const };
  const kept = [...reasons.keys()].map((name) => ({ ...set.dependency, options, package: name }));
  return (await selectNeeded({ ...set, members: [...set.members, ...kept] }, outside)).map((selection) => {
    const reason = reasons.get(selection.request.package);
    return reason ? { ...selection, reasons: [reason] } : selection;
  });
}
