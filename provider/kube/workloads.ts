import { dig, isObject, objectsAt, textAt, textsAt, type JsonObject } from "../common/json.js";
import { groupKindOf, isDeployment, type KubeObject, type ObjectRef } from "../common/objects.js";
import type { Cluster } from "./cluster.js";

type Typed = Pick<ObjectRef, "apiVersion" | "kind">;

export function isJob(object: Typed): boolean {
  return groupKindOf(object) === "Job.batch";
}

/** Whether objects of this kind run pods. */
export function isWorkload(object: Typed): boolean {
  return ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "CronJob.batch", "Pod"].includes(
    groupKindOf(object),
  );
}

export function containersOfPodSpec(podSpec: unknown): JsonObject[] {
  return [...objectsAt(podSpec, "initContainers"), ...objectsAt(podSpec, "containers")];
}

export function conditionOf(object: KubeObject, type: string): JsonObject | undefined {
  return objectsAt(object, "status", "conditions").find((condition) => condition.type === type);
}

export function isTrue(object: KubeObject, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

function selectorText(selector: unknown): string {
  const labels = dig(selector, "matchLabels");
  const expressions = objectsAt(selector, "matchExpressions").map((expression) => {
    const [key, operator] = [String(expression.key), String(expression.operator).toLowerCase()];
    if (operator === "exists") return key;
    return operator === "doesnotexist" ? `!${key}` : `${key} ${operator} (${textsAt(expression, "values").join(",")})`;
  });
  return [
    ...Object.entries(isObject(labels) ? labels : {}).map(([key, value]) => `${key}=${String(value)}`),
    ...expressions,
  ].join(",");
}

async function childrenOf(
  cluster: Cluster,
  parents: readonly KubeObject[],
  workload: KubeObject,
  type: Typed,
): Promise<KubeObject[]> {
  const labelSelector = selectorText(dig(workload, "spec", "selector"));
  const selected = await cluster.list({ ...type, namespace: workload.metadata.namespace, labelSelector });
  // Operators from one scaffold share selector labels, so only the owner tells their pods apart.
  return selected.filter(({ metadata }) =>
    metadata.ownerReferences?.some(({ uid }) => parents.some((parent) => parent.metadata.uid === uid)),
  );
}

/** A live workload's pods that aren't terminating; with `newest`, only those of its current revision. */
export async function podsOf(cluster: Cluster, workload: KubeObject, { newest = false } = {}): Promise<KubeObject[]> {
  const revision = (object: KubeObject): string | undefined =>
    textAt(object, "metadata", "annotations", "deployment.kubernetes.io/revision");
  let parents = [workload];
  if (isDeployment(workload)) {
    const sets = await childrenOf(cluster, parents, workload, { apiVersion: "apps/v1", kind: "ReplicaSet" });
    parents = sets.filter((set) => !newest || revision(set) === revision(workload));
  }
  const pods = await childrenOf(cluster, parents, workload, { apiVersion: "v1", kind: "Pod" });
  return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
}

export async function isAutoscaled(cluster: Cluster, { kind, name, namespace }: ObjectRef): Promise<boolean> {
  const scalers = await cluster.list({ apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", namespace });
  return scalers.some(
    (scaler) =>
      textAt(scaler, "spec", "scaleTargetRef", "kind") === kind &&
      textAt(scaler, "spec", "scaleTargetRef", "name") === name,
  );
}
