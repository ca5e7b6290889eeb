import { removeEntries, type RemovalOptions } from "../apply/remove.js";
import { decideRemovals } from "../decide/remove.js";
import { isCrd, type KubeObject } from "../k8s/objects.js";
import { entryFor, type InventoryEntry } from "../model/record.js";
import { migrationNeeds, need, resourceOfCrd } from "./needs.js";
import type { Step } from "./step.js";

/** Takes the entries that `picks` out of the cluster, in waves. Pruning and a removal are both this step. */
export function remove(
  picks: (entry: InventoryEntry) => boolean,
  options: RemovalOptions & { readonly leavingOperands?: readonly KubeObject[] },
): Step {
  return {
    name: "removal",
    preview(projection) {
      const { record, live } = projection;
      const entries = record.inventory.filter(picks);
      for (const action of decideRemovals({ ...options, record }, entries, live, options.leavingOperands))
        projection.take(action);
    },
    needs({ survey, actions, on }) {
      const refs = actions.map(({ ref }) => ref);
      const written = actions.filter((action) => action.do !== "leave");
      return {
        caller: [
          ...refs.flatMap((ref) => on(["get"], ref)),
          ...refs.filter(isCrd).flatMap((crd) => need(["list"], resourceOfCrd(crd))),
          ...refs
            .filter((ref) => [survey.record, survey.after.record].some((record) => entryFor(record, ref)?.generated))
            .flatMap(({ namespace }) => need(["list"], { group: "", resource: "persistentvolumeclaims", namespace })),
        ],
        writer: written.flatMap(({ ref, migration }) => [
          ...on(["patch", "delete"], ref),
          ...(migration ? migrationNeeds(ref) : []),
        ]),
      };
    },
    run: ({ run }) => removeEntries(run, run.record.inventory.filter(picks), options),
  };
}
