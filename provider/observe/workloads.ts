import type { HorizontalPodAutoscaler } from "kubernetes-types/autoscaling/v2.js";
import type { LabelSelector } from "kubernetes-types/meta/v1.js";
import { groupKindOf, isDeployment, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Deployment, Pod, StatefulSet, Typed } from "../k8s/types.js";
import type { Cluster, ListQuery } from "../kube/cluster.js";
import { annotationOf } from "../model/marks.js";

function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): string {
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    return operator === "DoesNotExist" ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join(",");
}

async function childrenOf(
  cluster: Cluster,
  parents: readonly KubeObject[],
  workload: KubeObject,
  type: ListQuery,
): Promise<KubeObject[]> {
  const labelSelector = selectorText((workload as Deployment).spec?.selector);
  const selected = await cluster.list({ ...type, namespace: workload.metadata.namespace, labelSelector });
  // Operators from one scaffold share selector labels, so only the owner tells their pods apart.
  return selected.filter(({ metadata }) =>
    metadata.ownerReferences?.some(({ uid }) => parents.some((parent) => parent.metadata.uid === uid)),
  );
}

/** A live Deployment's ReplicaSets; with `newest`, only that of its current revision. */
export async function replicaSetsOf(
  cluster: Cluster,
  deployment: KubeObject,
  { newest = false } = {},
): Promise<KubeObject[]> {
  const revision = (object: KubeObject): string | undefined =>
    annotationOf(object, "deployment.kubernetes.io/revision");
  const sets = await childrenOf(cluster, [deployment], deployment, { apiVersion: "apps/v1", kind: "ReplicaSet" });
  return sets.filter((set) => !newest || revision(set) === revision(deployment));
}

/** Whether the pod of a StatefulSet or a DaemonSet is of an earlier template. */
export function isOutdated(workload: KubeObject, { metadata: { labels = {} } }: KubeObject): boolean {
  const revision = workload.kind === "StatefulSet" && (workload as StatefulSet).status?.updateRevision;
  if (revision) return labels["controller-revision-hash"] !== revision;
  const generation =
    workload.kind === "DaemonSet" && annotationOf(workload, "deprecated.daemonset.template.generation");
  return Boolean(generation) && labels["pod-template-generation"] !== generation;
}

/** A live workload's pods that aren't terminating; with `newest`, only those of its current revision. */
export async function podsOf(cluster: Cluster, workload: KubeObject, { newest = false } = {}): Promise<Pod[]> {
  if (groupKindOf(workload) === "Pod") return [workload];
  const parents = isDeployment(workload) ? await replicaSetsOf(cluster, workload, { newest }) : [workload];
  const all = await childrenOf(cluster, parents, workload, { apiVersion: "v1", kind: "Pod" });
  const pods = newest ? all.filter((pod) => !isOutdated(workload, pod)) : all;
  return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
}

export async function isAutoscaled(cluster: Cluster, { kind, name, namespace }: ObjectRef): Promise<boolean> {
  const scalers = await cluster.list({ apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", namespace });
  return (scalers as Typed<HorizontalPodAutoscaler>[]).some(
    ({ spec }) => spec?.scaleTargetRef.kind === kind && spec.scaleTargetRef.name === name,
  );
}
