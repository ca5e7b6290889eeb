import { groupKindOf, gvkOf, type KubeObject } from "../common/objects.js";

export const RBAC = "rbac.authorization.k8s.io";
export const CSV_KIND = "ClusterServiceVersion";

export interface ShippedKind {
  /** The version that Kubernetes serves today. */
  readonly apiVersion: string;
  readonly namespaced: boolean;
  /** An operator runs without it, so it is left out where the cluster lacks its API. */
  readonly optional?: boolean;
  /** The Kubernetes release that removed each older version. */
  readonly removedIn?: Readonly<Record<string, string>>;
}

const BETA_REMOVED = { v1alpha1: "1.22", v1beta1: "1.22" };
const rbac = { apiVersion: `${RBAC}/v1`, removedIn: BETA_REMOVED };
const core = { apiVersion: "v1", namespaced: true };
const monitoring = { apiVersion: "monitoring.coreos.com/v1", namespaced: true, optional: true };
const openshiftConsole = { apiVersion: "console.openshift.io/v1", namespaced: false, optional: true };

/** The kinds that a registry+v1 bundle may hold besides its CSV. */
export const SHIPPED_KINDS: ReadonlyMap<string, ShippedKind> = new Map<string, ShippedKind>([
  ["CustomResourceDefinition", { apiVersion: "apiextensions.k8s.io/v1", namespaced: false, removedIn: BETA_REMOVED }],
  ["ConfigMap", core],
  ["Secret", core],
  ["Service", core],
  ["ServiceAccount", core],
  ["Role", { ...rbac, namespaced: true }],
  ["RoleBinding", { ...rbac, namespaced: true }],
  ["ClusterRole", { ...rbac, namespaced: false }],
  ["ClusterRoleBinding", { ...rbac, namespaced: false }],
  ["NetworkPolicy", { apiVersion: "networking.k8s.io/v1", namespaced: true }],
  ["PodDisruptionBudget", { apiVersion: "policy/v1", namespaced: true, removedIn: { v1beta1: "1.25" } }],
  ["PriorityClass", { apiVersion: "scheduling.k8s.io/v1", namespaced: false, removedIn: BETA_REMOVED }],
  ["VerticalPodAutoscaler", { apiVersion: "autoscaling.k8s.io/v1", namespaced: true, optional: true }],
  ["PodMonitor", monitoring],
  ["PrometheusRule", monitoring],
  ["ServiceMonitor", monitoring],
  ["ConsoleCLIDownload", openshiftConsole],
  ["ConsoleLink", openshiftConsole],
  ["ConsolePlugin", openshiftConsole],
  ["ConsoleQuickStart", openshiftConsole],
  ["ConsoleYAMLSample", openshiftConsole],
]);

/** What we know of an object's kind. A custom resource that is merely called Secret or Role is not that kind. */
export function shippedKindOf(object: KubeObject): ShippedKind | undefined {
  const known = SHIPPED_KINDS.get(object.kind);
  return known && groupKindOf({ apiVersion: known.apiVersion, kind: object.kind }) === groupKindOf(object)
    ? known
    : undefined;
}

export function removedIn(object: KubeObject): string | undefined {
  return shippedKindOf(object)?.removedIn?.[gvkOf(object).version];
}
