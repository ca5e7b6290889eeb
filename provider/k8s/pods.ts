import type { Container, ContainerStatus, Pod, PodSpec, PodTemplateSpec } from "kubernetes-types/core/v1.js";
import { dig, objectsAt } from "../common/json.js";
import { rulesFor } from "./kinds.js";
import type { KubeObject } from "./objects.js";
import type { StatefulSet } from "./types.js";

/** The fields of a pod's spec that list its containers, in the order in which those start. */
export const CONTAINER_LISTS = ["initContainers", "containers"] as const;

/** A Pod itself, or the pod template of a kind that has one. */
export function podOf(object: KubeObject): PodTemplateSpec | undefined {
  const { pod } = rulesFor(object);
  return pod && (dig(object, ...pod) as PodTemplateSpec | undefined);
}

/** The list itself may be unknown in a preview, or faulty in a bundle, and then counts as empty. */
export function mainContainersOf(spec: PodSpec | undefined): Container[] {
  return objectsAt(spec, "containers") as unknown as Container[];
}

/** Init containers included. They are the spec's own objects, not copies. */
export function containersOf(spec: PodSpec | undefined): Container[] {
  return uncheckedContainersOf(spec) as unknown as Container[];
}

/** For a spec as a user or a bundle wrote it, in which any field may have any type. */
export function uncheckedContainersOf(spec: unknown): Record<string, unknown>[] {
  return CONTAINER_LISTS.flatMap((list) => objectsAt(spec, list));
}

/** Init containers included. */
export function containerStatusesOf({ status }: Pick<Pod, "status">): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** Whether `object` names the class, such as a PriorityClass, and isn't one of a workload's own pods or Jobs. */
export function usesClass(object: KubeObject, of: KubeObject): boolean {
  const followsWorkload = object.metadata.ownerReferences?.some((owner) => owner.controller && rulesFor(owner).pod);
  const { field } = rulesFor(of).namedBy ?? {};
  if (field === undefined || followsWorkload) return false;
  const claims = (object as StatefulSet).spec?.volumeClaimTemplates ?? [];
  return [podOf(object) ?? object, ...claims].some((user) => dig(user, "spec", field) === of.metadata.name);
}
