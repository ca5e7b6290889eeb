import { messageOf } from "../common/errors.js";
import type { DecisionContext } from "../decide/ownership.js";
import { keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { objectsOfChange, type Change, type Declared, type Desired } from "../model/change.js";
import { valueOf, type LiveState, type Observed } from "../model/live.js";
import { ownersOf } from "../model/marks.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";
import { desiredOf } from "./desired.js";
import { labelledObjects } from "./labelled.js";
import { MetadataCache } from "./metadata-cache.js";
import { observeAll, observeForApply, removalObserver } from "./objects.js";

/** One extension's change, and the cluster that it is for. */
export interface ChangeContext extends DecisionContext {
  readonly cluster: Cluster;
}

export function siblingsOf(change: Change, records: readonly ExtensionRecord[]): string[] {
  return records.filter(({ owner }) => owner === change.owner).map((record) => record.package);
}

export interface ObservedChange {
  readonly live: LiveState;
  readonly desired: ReadonlyMap<Declared, Desired>;
  /** Objects with the extension's label that its record doesn't list. */
  readonly recovered: readonly KubeObject[];
}

/** For more new objects of a kind than we have connections, one list is the quicker proof that they are absent. */
const READS_AT_ONCE = 32;

/** Reads all that the decisions of a change need. */
export async function observeChange(context: Omit<ChangeContext, "siblings">): Promise<ObservedChange> {
  const { cluster, change, record } = context;
  const objects = objectsOfChange(change);
  const lists = new MetadataCache(cluster, READS_AT_ONCE);
  const observe = async (object: KubeObject): Promise<Observed> => {
    const listed = entryFor(record, object) ? undefined : await lists.listed(refOf(object));
    return observeForApply(cluster, object, listed?.is === "absent" ? listed : undefined);
  };
  const [declared, desired] = await Promise.all([
    observeAll(objects, observe),
    Promise.all(change.hops.flatMap((hop) => hop.objects.map((each) => desiredOf(cluster, each, hop.namespace)))),
  ]);
  const isUnlisted = (live: KubeObject): boolean => ownersOf(live).includes(change.package) && !entryFor(record, live);
  const present = [...declared.values()].flatMap(({ live }) => valueOf(live) ?? []);
  const unlisted = present.filter(isUnlisted);
  const found = unlisted.length > 0 ? [...(await labelledObjects(cluster, change.package)), ...unlisted] : [];
  const recovered = [...new Map(found.filter(isUnlisted).map((live) => [keyOf(live), live])).values()];
  const keysByHop = change.hops.map((hop) => new Set(hop.objects.map(({ object }) => keyOf(object))));
  const known = [
    ...(record?.inventory ?? []),
    ...recovered,
    ...objects.filter((each) => valueOf(declared.get(keyOf(each))?.live)),
  ];
  const dropped = new Map(
    known.filter((each) => !keysByHop.every((keys) => keys.has(keyOf(each)))).map((each) => [keyOf(each), refOf(each)]),
  );
  const observeForRemoval = removalObserver(cluster);
  const leaving = await observeAll([...dropped.values()], async (ref) => ({
    ...declared.get(keyOf(ref)),
    // The version that would mend a broken API must not be held up by an object that it drops.
    ...(await observeForRemoval(entryFor(record, ref) ?? ref).catch((error: unknown) => ({
      live: { is: "unknown", why: messageOf(error) } as const,
    }))),
  }));
  return {
    live: new Map([...declared, ...leaving]),
    desired: new Map(desired.map((each) => [each.declared, each])),
    recovered,
  };
}
