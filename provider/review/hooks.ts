import { isWorkload } from "../k8s/kinds.js";
import { describe, keyOf } from "../k8s/objects.js";
import { isApply, type Action } from "../model/action.js";
import { hooksFor, hooksStoredIn, hookStoreRef } from "../model/hooks.js";
import type { ExtensionRecord } from "../model/record.js";

/** The delete hooks that a removal runs, by the Secret that stores them. None runs where custom resources stay. */
export function hooksOfRemoval(record: ExtensionRecord, actions: readonly Action[]): string[] {
  const { installed, leavesBehind, hooksRun } = record;
  if (!installed || leavesBehind || hooksRun === "post-delete" || actions.some((each) => each.leavesObjects)) return [];
  const key = keyOf(hookStoreRef(record.package, record.namespace));
  const store = actions.find(({ ref }) => keyOf(ref) === key);
  const stored = hooksStoredIn(store && "live" in store ? store.live : undefined);
  const due = [...(hooksRun ? [] : hooksFor(stored, "pre-delete")), ...hooksFor(stored, "post-delete")];
  return [
    ...new Set(
      due
        .map(({ object }) => object)
        .filter(isWorkload)
        .map(describe),
    ),
  ];
}

/** The hooks that an update runs, in any of its hops. */
export function hooksOfUpdate(actions: readonly Action[]): string[] {
  const runs = actions.filter(isApply).filter(({ declared, object }) => declared?.hook && isWorkload(object));
  return [...new Set(runs.map(({ ref }) => describe(ref)))];
}
