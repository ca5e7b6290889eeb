import { unmetWithout, type KnownBundle } from "../resolve/index.js";
import type { Order } from "./bundles.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { parseLock } from "./lock.js";
import type { ExtensionOptions } from "./options.js";
import { select, type Selection, type Surroundings } from "./select.js";

export interface SetOrder {
  readonly name: string;
  readonly owner: string;
  readonly members: readonly Order[];
  /** What a dependency's order has besides its package. */
  readonly dependency: Omit<Order, "package">;
  /** Packages that the program declares outside the set. */
  readonly declaredElsewhere: readonly string[];
}

/** The installed packages that are the set's, also under the name that it or its stack had before. */
function heldBy({ name, owner, members, declaredElsewhere }: SetOrder, facts: ClusterFacts | undefined): string[] {
  const homes = [{ owner, set: name }, ...members.flatMap((member) => recordIn(facts, member.package) ?? [])];
  return (facts?.records ?? [])
    .filter(
      (record) =>
        record.set !== undefined && homes.some((home) => home.owner === record.owner && home.set === record.set),
    )
    .map((record) => record.package)
    .filter((held) => !declaredElsewhere.includes(held));
}

export function knownBundleOf({ order, target }: Selection): KnownBundle {
  return { ...target, package: order.package };
}

/** A lock may hold more than this program needs: keeps the members, and what they need in turn. */
function needed(all: readonly Selection[], members: readonly Order[]): Selection[] {
  const kept = new Map(
    all.filter(({ order }) => members.includes(order)).map((selection) => [selection.order.package, selection]),
  );
  for (const dependent of kept.values()) {
    const needing = { ...knownBundleOf(dependent), provided: dependent.order.options.provided };
    for (const candidate of all.filter(({ order }) => !kept.has(order.package))) {
      const reasons = unmetWithout(knownBundleOf(candidate), needing, []).map(
        (need) => `${needing.package} needs ${need}`,
      );
      if (reasons.length > 0) kept.set(candidate.order.package, { ...candidate, reasons });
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
    const waits =
      issuer !== undefined &&
      selection.order.options.certificates === "cert-manager" &&
      !dependsOn(all, issuer, selection.order.package);
    return {
      ...selection,
      after: [...new Set([...selection.after, ...(waits ? [issuer] : [])])].filter((name) => present.includes(name)),
    };
  });
}

/** A set's members and their dependencies. */
export async function selectSet(set: SetOrder, surroundings: Omit<Surroundings, "set">): Promise<Selection[]> {
  const { members, dependency } = set;
  const { lock, ...defaults }: ExtensionOptions = dependency.options;
  const holds = heldBy(set, surroundings.facts);
  if (lock === undefined) return afterCertManager(await select(members, { ...surroundings, set: { defaults, holds } }));
  const elsewhere = (name: string): boolean =>
    set.declaredElsewhere.includes(name) || (recordIn(surroundings.facts, name) !== undefined && !holds.includes(name));
  const extras = Object.keys(parseLock(lock)).filter(
    (name) => !members.some((member) => member.package === name) && !elsewhere(name),
  );
  // Exactly what the lock holds: no catalog may add a dependency.
  const all = await select([...members, ...extras.map((name) => ({ ...dependency, package: name }))], surroundings);
  return afterCertManager(needed(all, members));
}
