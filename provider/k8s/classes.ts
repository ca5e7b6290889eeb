import { dig } from "../common/json.js";
import { rulesFor } from "./kinds.js";
import type { KubeObject } from "./objects.js";
import { podOf } from "./pods.js";
import type { StatefulSet } from "./types.js";

/** Whether `object` names the class, such as a PriorityClass, and isn't one of a workload's own pods or Jobs. */
export function usesClass(object: KubeObject, of: KubeObject): boolean {
  const followsWorkload = object.metadata.ownerReferences?.some((owner) => owner.controller && rulesFor(owner).pod);
  const { field } = rulesFor(of).namedBy ?? {};
  if (field === undefined || followsWorkload) return false;
  const claims = (object as StatefulSet).spec?.volumeClaimTemplates ?? [];
  return [podOf(object) ?? object, ...claims].some((user) => dig(user, "spec", field) === of.metadata.name);
}
