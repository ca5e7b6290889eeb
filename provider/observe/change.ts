import { messageOf } from "../common/errors.js";
import { keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { ChangeState } from "../decide/change.js";
import type { DecisionContext } from "../decide/ownership.js";
import { decideRemovals } from "../decide/remove.js";
import type { Cluster } from "../kube/cluster.js";
import type { Action } from "../model/action.js";
import { distinctObjects, type Change } from "../model/change.js";
import { valueOf } from "../model/live.js";
import { Annotation, annotationOf, ownersOf } from "../model/marks.js";
import { entryFor, isHalfAdopted, type ExtensionRecord, type InventoryEntry } from "../model/record.js";
import { desiredOf } from "./desired.js";
import { labelledObjects } from "./labelled.js";
import { observeAll, observeForApply, removalObserver } from "./objects.js";
import { observeOlmHoldings } from "../takeover/olm/observe.js";

/** One extension's change, and the cluster that it is for. */
export interface ChangeContext extends DecisionContext {
  readonly cluster: Cluster;
}

export function siblingsOf(change: Change, records: readonly ExtensionRecord[]): string[] {
  return records.filter(({ owner }) => owner === change.owner).map((record) => record.package);
}

export type ObservedChange = Omit<ChangeState, keyof DecisionContext>;

/** Reads all that the decisions of a change need. */
export async function observeChange(context: Omit<ChangeContext, "siblings">): Promise<ObservedChange> {
  const { cluster, change, record } = context;
  const objects = distinctObjects(change.hops).map(({ object }) => object);
  const [declared, desired] = await Promise.all([
    observeAll(objects, (object) => observeForApply(cluster, object)),
    Promise.all(change.hops.flatMap((hop) => hop.objects.map((each) => desiredOf(cluster, each, hop.namespace)))),
  ]);
  const isUnlisted = (live: KubeObject): boolean => ownersOf(live).includes(change.package) && !entryFor(record, live);
  const present = [...declared.values()].flatMap(({ live }) => valueOf(live) ?? []);
  const olm = await observeOlmHoldings(cluster, change, record, present);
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
    ...(await observeForRemoval(ref).catch((error: unknown) => ({
      live: { is: "unknown", why: messageOf(error) } as const,
    }))),
  }));
  return {
    live: new Map([...declared, ...leaving]),
    desired: new Map(desired.map((each) => [each.declared, each])),
    recovered,
    olm,
  };
}

/** What every check of a change works from. */
export interface Survey extends ChangeContext, ChangeState {
  readonly actions: readonly Action[];
}

/** What removing an extension would do now, to those of its objects that `only` picks. */
export async function plannedRemoval(
  cluster: Cluster,
  record: ExtensionRecord,
  only: (entry: InventoryEntry) => boolean = () => true,
): Promise<Action[]> {
  const entries = record.inventory.filter(only);
  const live = await observeAll(entries, removalObserver(cluster));
  // Pulumi deletes the stack's operands first, unless they are retained.
  const operands = [...live.values()]
    .flatMap(({ contents }) => valueOf(contents) ?? [])
    .filter((object) => annotationOf(object, Annotation.operandStack) === record.owner)
    .filter((object) => !annotationOf(object, Annotation.operandRetained));
  const leavesBehind = isHalfAdopted(record) ? "an adopted operator" : record.leavesBehind;
  const crds = record.removal?.crdsOnRemove ?? "deleteIfUnused";
  return decideRemovals({ record: { ...record, leavesBehind }, reason: "uninstall", crds }, entries, live, operands);
}
