import { note, warning } from "../common/findings.js";
import { MissingDependencyError, unmetWithout, type InstalledPackage, type KnownBundle } from "../resolve/index.js";
import type { Order } from "./bundles.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { parseLock } from "./lock.js";
import type { ExtensionOptions } from "./options.js";
import { select, type Selection } from "./select.js";
import { installedOf, withTheirApis, type Surroundings } from "./surroundings.js";

export interface SetOrder {
  readonly name: string;
  readonly owner: string;
  readonly members: readonly Order[];
  /** What a dependency's order has besides its package. */
  readonly dependency: Omit<Order, "package">;
  /** Packages that the program declares outside the set. */
  readonly declaredElsewhere: readonly string[];
  /** The names of the program's other sets. */
  readonly otherSets: readonly string[];
}

/** The installed packages that are the set's, also under the name that it or its stack had before. */
function heldBy(set: SetOrder, facts: ClusterFacts | undefined): string[] {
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

function knownBundleOf({ order, target }: Selection): InstalledPackage {
  return { ...target, package: order.package, provided: withTheirApis(order.options.provided, [target]) };
}

/** A lock may hold more than this program needs: keeps the members, and what they or the `outsiders` need in turn. */
function needed(all: readonly Selection[], members: readonly Order[], outsiders: readonly KnownBundle[]): Selection[] {
  const listed = all.filter(({ order }) => members.includes(order));
  const kept = new Map(listed.map((selection) => [selection.order.package, selection]));
  const dependents = [...listed.map(knownBundleOf), ...outsiders];
  for (const needing of dependents) {
    for (const candidate of all.filter(({ order }) => !kept.has(order.package))) {
      const reasons = unmetWithout(knownBundleOf(candidate), needing, dependents).map(
        (need) => `${needing.package} ${needing.version} needs ${need}`,
      );
      if (reasons.length === 0) continue;
      kept.set(candidate.order.package, { ...candidate, reasons });
      dependents.push(knownBundleOf(candidate));
    }
  }
  return all.flatMap(({ order }) => kept.get(order.package) ?? []);
}

function dependsOn(all: readonly Selection[], from: string, to: string): boolean {
  return (
    from === to ||
    (all.find(({ order }) => order.package === from)?.after ?? []).some((next) => dependsOn(all, next, to))
  );
}

/** Whoever takes certificates from cert-manager comes after the member that brings it. */
function afterCertManager(all: readonly Selection[]): Selection[] {
  const issuer = all.find(({ target }) =>
    target.properties.some(
      ({ type, value }) => type === "olm.gvk" && (value as { group?: string }).group === "cert-manager.io",
    ),
  )?.order.package;
  const present = all.map(({ order }) => order.package);
  return all.map((selection) => {
    const { order, findings } = selection;
    const after = selection.after.filter((name) => present.includes(name));
    if (issuer === undefined || order.options.certificates !== "cert-manager") return { ...selection, after };
    if (!dependsOn(all, issuer, order.package)) return { ...selection, after: [...new Set([...after, issuer])] };
    return {
      ...selection,
      after,
      order: { ...order, options: { ...order.options, certificates: "self-signed" } },
      findings: [
        ...findings,
        note(
          "certificates-self-signed",
          `${order.package} gets self-signed certificates, as ${issuer} can't issue any before it runs.`,
        ),
      ],
    };
  });
}

/** Under a lock, catalogs add nothing, but for a dependency that left in the upgrade which is being undone. */
function onlyLocked(all: readonly Selection[], goingBack: boolean, surroundings: Surroundings): Selection[] {
  const isAdded = ({ fixed, order, target }: Selection): boolean =>
    !fixed && recordIn(surroundings.facts, order.package)?.installed?.digest !== target.digest;
  const lack = ({ order, target, reasons }: Selection): string =>
    `lock has no ${order.package} ${target.version}, and ${reasons.join("; ")}.`;
  if (goingBack) {
    const told = (each: Selection): Selection => ({
      ...each,
      findings: [
        ...each.findings,
        warning("dependency-added-to-lock", `${lack(each)} It is taken from catalog "${each.target.catalog}".`),
      ],
    });
    return all.map((each) => (isAdded(each) ? told(each) : each));
  }
  if (all.some(isAdded) && !surroundings.ignoreDependencies) {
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
export async function selectSet(set: SetOrder, outside: Omit<Surroundings, "set">): Promise<Selection[]> {
  const { members, dependency } = set;
  const { lock, ...defaults }: ExtensionOptions = dependency.options;
  const holds = heldBy(set, outside.facts);
  if (lock === undefined) return afterCertManager(await select(members, { ...outside, set: { defaults, holds } }));

  const surroundings = { ...outside, set: { defaults: { ...defaults, updatePolicy: "manual" as const }, holds } };
  const locked = parseLock(lock);
  const isMember = (name: string): boolean => members.some((member) => member.package === name);
  const outsiders = installedOf(surroundings).filter((each) => !each.ownDependency && !isMember(each.package));
  const others = [...outsiders, ...(outside.facts?.olm ?? [])].map((each) => each.package);
  const extras = Object.keys(locked)
    .filter((name) => !isMember(name) && !others.includes(name) && !set.declaredElsewhere.includes(name))
    .map((name) => ({ ...dependency, package: name }));
  const all = await select([...members, ...extras], surroundings);
  const goingBack = Object.values(locked).some(({ backFrom }) => backFrom !== undefined);
  return afterCertManager(onlyLocked(needed(all, members, outsiders), goingBack, surroundings));
}
