import { groupKindOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import type { StatefulSet } from "./kubernetes.js";
import { writtenByOthers } from "./managed-fields.js";

/** The order in which objects are applied. A stage is ready before the next one starts. */
export const STAGES = [
  "namespaces",
  "CRDs, accounts and roles",
  // Kubernetes deletes a token Secret whose account doesn't exist yet.
  "bindings and services",
  "other objects",
  "prerequisites",
  "workloads",
  // A webhook that nobody serves yet would refuse requests, perhaps for the operator's own pods.
  "webhooks and APIServices",
] as const;

export type Stage = (typeof STAGES)[number];

export interface KindRules {
  readonly stage: Stage;
  /** `volumes`: its deletion may free storage. `keys`: others may write keys into it. `objects`: others live in it. */
  readonly holds?: "volumes" | "keys" | "objects" | "unknown";
  /** It may be deleted and created again where a field of it can't be changed, unless it holds somebody's data. */
  readonly recreate?: true;
  /** The condition that makes it ready. */
  readonly readyWhen?: string;
}

const [namespaces, accounts, bindings, others, , workloads, webhooks] = STAGES;

const KINDS: Readonly<Record<string, KindRules>> = {
  Namespace: { stage: namespaces, holds: "objects" },
  "CustomResourceDefinition.apiextensions.k8s.io": { stage: accounts, holds: "objects", readyWhen: "Established" },
  ServiceAccount: { stage: accounts },
  ConfigMap: { stage: accounts, holds: "keys", recreate: true },
  "Role.rbac.authorization.k8s.io": { stage: accounts },
  "ClusterRole.rbac.authorization.k8s.io": { stage: accounts },
  "PriorityClass.scheduling.k8s.io": { stage: accounts, recreate: true },
  "NetworkPolicy.networking.k8s.io": { stage: accounts },
  Secret: { stage: bindings, holds: "keys", recreate: true },
  Service: { stage: bindings, recreate: true },
  "RoleBinding.rbac.authorization.k8s.io": { stage: bindings, recreate: true },
  "ClusterRoleBinding.rbac.authorization.k8s.io": { stage: bindings, recreate: true },
  "Issuer.cert-manager.io": { stage: bindings },
  "Certificate.cert-manager.io": { stage: others },
  "OperatorCondition.operators.coreos.com": { stage: others },
  "PodDisruptionBudget.policy": { stage: others },
  "StorageClass.storage.k8s.io": { stage: others, recreate: true },
  "CSIDriver.storage.k8s.io": { stage: others, recreate: true },
  "IngressClass.networking.k8s.io": { stage: others, recreate: true },
  "RuntimeClass.node.k8s.io": { stage: others, recreate: true },
  PersistentVolume: { stage: others, holds: "volumes" },
  PersistentVolumeClaim: { stage: others, holds: "volumes" },
  "Deployment.apps": { stage: workloads, recreate: true },
  "StatefulSet.apps": { stage: workloads, recreate: true },
  "DaemonSet.apps": { stage: workloads, recreate: true },
  "Job.batch": { stage: workloads, recreate: true, readyWhen: "Complete" },
  "CronJob.batch": { stage: workloads, recreate: true },
  Pod: { stage: workloads, recreate: true },
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": { stage: webhooks, recreate: true },
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": { stage: webhooks, recreate: true },
  "APIService.apiregistration.k8s.io": { stage: webhooks, readyWhen: "Available" },
};

type OfKind = Pick<ObjectRef, "apiVersion" | "kind">;

/** A kind that isn't listed may stand for anything, such as a database. */
export function rulesFor(object: OfKind): KindRules {
  return KINDS[groupKindOf(object)] ?? { stage: others, holds: "unknown" };
}

export function isNamespace(object: OfKind): boolean {
  return groupKindOf(object) === "Namespace";
}

export function isJob(object: OfKind): boolean {
  return groupKindOf(object) === "Job.batch";
}

/** Whether objects of this kind run pods. */
export function isWorkload(object: OfKind): boolean {
  return rulesFor(object).stage === workloads;
}

/** These route the API server's requests to a workload, and would fail them once it is gone. */
export function routesToPods(object: OfKind): boolean {
  return rulesFor(object).stage === webhooks;
}

export function holdsVolumes(live: KubeObject): boolean {
  const claims = isWorkload(live) ? (live as StatefulSet).spec?.volumeClaimTemplates : undefined;
  return rulesFor(live).holds === "volumes" || Boolean(claims?.length);
}

/** Whether a ConfigMap or Secret has keys that we didn't declare. Kubernetes fills a token Secret anew. */
export function holdsOthersKeys(live: KubeObject): boolean {
  if (rulesFor(live).holds !== "keys" || live.type === "kubernetes.io/service-account-token") return false;
  return writtenByOthers(live, "data") || writtenByOthers(live, "binaryData");
}

export function mayRecreate(live: KubeObject): boolean {
  return rulesFor(live).recreate === true && !holdsVolumes(live) && !holdsOthersKeys(live);
}
