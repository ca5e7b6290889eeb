import { writtenByOthers } from "./managed-fields.js";
import { apiVersionOf, CRD_KIND, groupKindOf, gvkOf, type KubeObject, type ObjectRef } from "./objects.js";
import type { StatefulSet } from "./types.js";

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

/** What a registry+v1 bundle may hold besides its CSV. */
export interface ShippedKind {
  /** The version that Kubernetes serves today. */
  readonly version: string;
  /** An operator runs without it, so it is left out where the cluster lacks its API. */
  readonly optional?: boolean;
  /** The Kubernetes release that removed each older version. */
  readonly removedIn?: Readonly<Record<string, string>>;
}

export interface KindRules {
  readonly stage: Stage;
  /** For when no cluster can be asked. */
  readonly clusterScoped?: true;
  /** `volumes`: its deletion may free storage. `keys`: others may write keys into it. `objects`: others live in it. */
  readonly holds?: "volumes" | "keys" | "objects" | "unknown";
  /** It may be deleted and created again where a field of it can't be changed, unless it holds somebody's data. */
  readonly recreate?: true;
  /** The path of its pod template. */
  readonly pod?: readonly string[];
  readonly shipped?: ShippedKind;
  /** For a class: the kinds that name one, and the field of their spec, or of their pods', that does. */
  readonly namedBy?: { readonly kinds: readonly OfKind[]; readonly field: string };
}

const [namespaces, accounts, bindings, others, , workloads, webhooks] = STAGES;
const [clusterScoped, recreate] = [true, true] as const;
const v1 = { version: "v1" };
const onceBeta = { ...v1, removedIn: { v1alpha1: "1.22", v1beta1: "1.22" } };
const template = ["spec", "template"];
const addOn = { stage: others, shipped: { ...v1, optional: true } };
const clusterSetting = { stage: others, clusterScoped, recreate };
const claim = { apiVersion: "v1", kind: "PersistentVolumeClaim" };
const statefulSet = { apiVersion: "apps/v1", kind: "StatefulSet" };
const podKinds = [
  statefulSet,
  ...["Deployment", "DaemonSet", "ReplicaSet"].map((kind) => ({ apiVersion: "apps/v1", kind })),
  ...["Job", "CronJob"].map((kind) => ({ apiVersion: "batch/v1", kind })),
  ...["Pod", "ReplicationController"].map((kind) => ({ apiVersion: "v1", kind })),
];
const ingress = { apiVersion: "networking.k8s.io/v1", kind: "Ingress" };

const KINDS: Readonly<Record<string, KindRules>> = {
  Namespace: { stage: namespaces, clusterScoped, holds: "objects" },
  [CRD_KIND]: { stage: accounts, clusterScoped, holds: "objects", shipped: onceBeta },
  ServiceAccount: { stage: accounts, shipped: v1 },
  ConfigMap: { stage: accounts, holds: "keys", recreate, shipped: v1 },
  "Role.rbac.authorization.k8s.io": { stage: accounts, shipped: onceBeta },
  "ClusterRole.rbac.authorization.k8s.io": { stage: accounts, clusterScoped, shipped: onceBeta },
  "PriorityClass.scheduling.k8s.io": {
    ...clusterSetting,
    stage: accounts,
    shipped: onceBeta,
    namedBy: { kinds: podKinds, field: "priorityClassName" },
  },
  "NetworkPolicy.networking.k8s.io": { stage: accounts, shipped: v1 },
  Secret: { stage: bindings, holds: "keys", recreate, shipped: v1 },
  Service: { stage: bindings, recreate, shipped: v1 },
  "RoleBinding.rbac.authorization.k8s.io": { stage: bindings, recreate, shipped: onceBeta },
  "ClusterRoleBinding.rbac.authorization.k8s.io": { ...clusterSetting, stage: bindings, shipped: onceBeta },
  "Issuer.cert-manager.io": { stage: bindings },
  "Certificate.cert-manager.io": { stage: others },
  "OperatorCondition.operators.coreos.com": { stage: bindings },
  "PodDisruptionBudget.policy": { stage: others, shipped: { ...v1, removedIn: { v1beta1: "1.25" } } },
  "VerticalPodAutoscaler.autoscaling.k8s.io": addOn,
  "PodMonitor.monitoring.coreos.com": addOn,
  "PrometheusRule.monitoring.coreos.com": addOn,
  "ServiceMonitor.monitoring.coreos.com": addOn,
  "ConsoleCLIDownload.console.openshift.io": { ...addOn, clusterScoped },
  "ConsoleLink.console.openshift.io": { ...addOn, clusterScoped },
  "ConsolePlugin.console.openshift.io": { ...addOn, clusterScoped },
  "ConsoleQuickStart.console.openshift.io": { ...addOn, clusterScoped },
  "ConsoleYAMLSample.console.openshift.io": { ...addOn, clusterScoped },
  "StorageClass.storage.k8s.io": {
    ...clusterSetting,
    namedBy: { kinds: [claim, statefulSet], field: "storageClassName" },
  },
  "CSIDriver.storage.k8s.io": clusterSetting,
  "IngressClass.networking.k8s.io": { ...clusterSetting, namedBy: { kinds: [ingress], field: "ingressClassName" } },
  "RuntimeClass.node.k8s.io": { ...clusterSetting, namedBy: { kinds: podKinds, field: "runtimeClassName" } },
  PersistentVolume: { stage: others, clusterScoped, holds: "volumes" },
  PersistentVolumeClaim: { stage: others, holds: "volumes" },
  PodTemplate: { stage: others, pod: ["template"] },
  ReplicationController: { stage: workloads, recreate, pod: template },
  "ReplicaSet.apps": { stage: workloads, recreate, pod: template },
  "Deployment.apps": { stage: workloads, recreate, pod: template },
  "StatefulSet.apps": { stage: workloads, recreate, pod: template },
  "DaemonSet.apps": { stage: workloads, recreate, pod: template },
  "Job.batch": { stage: workloads, recreate, pod: template },
  "CronJob.batch": { stage: workloads, recreate, pod: ["spec", "jobTemplate", ...template] },
  Pod: { stage: workloads, recreate, pod: [] },
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": { ...clusterSetting, stage: webhooks },
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": { ...clusterSetting, stage: webhooks },
  "APIService.apiregistration.k8s.io": { stage: webhooks, clusterScoped },
};

/** The API version of each kind that a bundle may hold. */
export const SHIPPED_KINDS: ReadonlyMap<string, string> = new Map(
  Object.entries(KINDS).flatMap(([groupKind, { shipped }]) => {
    const [kind = "", ...group] = groupKind.split(".");
    return shipped ? [[kind, apiVersionOf({ group: group.join("."), version: shipped.version })] as const] : [];
  }),
);

const CLUSTER_SCOPED_NAMES = /^(Cluster\w+\..*|\w+(Class|AdmissionPolicy(Binding)?)\.\w+\.k8s\.io)$/;

type OfKind = Pick<ObjectRef, "apiVersion" | "kind">;

/** A kind that isn't listed may stand for anything, such as a database. */
export function rulesFor(object: OfKind): KindRules {
  const kind = groupKindOf(object);
  if (Object.hasOwn(KINDS, kind)) return KINDS[kind] as KindRules;
  return { stage: others, holds: "unknown", clusterScoped: CLUSTER_SCOPED_NAMES.test(kind) || undefined };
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

/** The Kubernetes release that removed the object's API version. */
export function removedIn(object: OfKind): string | undefined {
  return rulesFor(object).shipped?.removedIn?.[gvkOf(object).version];
}
