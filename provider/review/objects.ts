import { holdsVolumes, isWorkload } from "../k8s/kinds.js";
import { describe, isCrd, keyOf, type KubeObject } from "../k8s/objects.js";
import type { StatefulSet } from "../k8s/types.js";
import { isDeletion, type Action } from "../model/action.js";
import { lineageOf } from "../model/lineage.js";
import type { CrdPolicy } from "../model/record.js";
import type { ObjectChanges } from "./model.js";

function isUnsure(action: Action): boolean {
  if (action.do === "release") return action.unsure === true;
  return action.do === "refuse" && action.findings.some(({ code }) => code === "object-unremovable");
}

function reasonKept(action: Action): string | undefined {
  if (action.do === "release") return action.unsure ? undefined : (action.because ?? "another extension owns it too");
  return action.do === "leave" ? action.because : undefined;
}

/** The claims that a workload made from its templates outlive it, unless it says otherwise. */
function takesVolumes(live: KubeObject): boolean {
  const policy = (live as StatefulSet).spec?.persistentVolumeClaimRetentionPolicy;
  return holdsVolumes(live) && (!isWorkload(live) || policy?.whenDeleted === "Delete");
}

/** What becomes of each object, by its first and last action. `crds` is the policy that its deletes follow. */
export function objectChanges(
  actions: readonly Action[],
  crds: CrdPolicy = "deleteIfUnused",
  unversioned = (text: string): string => text,
): ObjectChanges {
  // Taking OLM's marks off an object only prepares what becomes of it.
  const fateful = actions.filter((action) => action.do !== "patch");
  const all = [...Map.groupBy(fateful, ({ ref }) => keyOf(ref)).values()].map((own) => {
    const [first, last] = [own[0], own.at(-1)] as [Action, Action];
    const isAdded = ["create", "adopt", "join"].includes(first.do);
    return { name: describe(first.ref), own, first, last, isAdded };
  });
  const those = (test: (each: (typeof all)[number]) => boolean): string[] => all.filter(test).map(({ name }) => name);
  const takesData = (action: Action): boolean =>
    isDeletion(action) && (takesVolumes(action.live) || (isCrd(action.ref) && crds === "delete"));
  const added = all.filter(({ isAdded, last }) => isAdded && !isDeletion(last));
  const pruned = all.filter(({ first, last }) => first.do !== "create" && isDeletion(last));
  const predecessors = Map.groupBy(
    pruned.filter(({ own }) => !own.some((each) => takesData(each) || (isDeletion(each) && holdsVolumes(each.live)))),
    ({ first }) => lineageOf(first.ref, unversioned),
  );
  const renamed = added.flatMap(({ name, first }) => {
    const from = first.do === "create" ? predecessors.get(lineageOf(first.ref, unversioned))?.shift() : undefined;
    return from ? [{ from: from.name, to: name }] : [];
  });
  return {
    added: added.map(({ name }) => name).filter((name) => !renamed.some(({ to }) => to === name)),
    renamed,
    pruned: pruned.map(({ name }) => name).filter((name) => !renamed.some(({ from }) => from === name)),
    prunedWithData: those(({ first, own }) => first.do !== "create" && own.some(takesData)),
    maybePruned: those(({ last }) => isUnsure(last)),
    // One that a version on the way drops, and a later one brings back, is deleted in between. A hook is made anew for each run.
    recreated: those(
      ({ first, own, last }) =>
        first.do !== "create" &&
        !isDeletion(last) &&
        !last.entry?.hook &&
        own.some((each) => each.do === "recreate" || isDeletion(each)),
    ),
    adopted: those(({ first }) => first.findings?.some(({ code }) => code === "object-adopted") === true),
    kept: all.flatMap(({ name, last }) => {
      const because = reasonKept(last);
      return because === undefined ? [] : { object: name, because };
    }),
  };
}
