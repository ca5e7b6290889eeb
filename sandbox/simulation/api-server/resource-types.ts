import { dig, objectsAt, textAt } from "../../../provider/common/json.js";
import { gvkOf, type KubeObject } from "../../../provider/k8s/objects.js";

export interface ResourceType {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Only the `status` subresource writes its status, and it counts generations. */
  readonly hasStatus: boolean;
  /** Set for a custom resource. */
  readonly definition?: { readonly name: string; readonly schema: unknown };
}

function builtIn(apiVersion: string, kind: string, { namespaced = true, hasStatus = false } = {}): ResourceType {
  return { ...gvkOf({ apiVersion, kind }), plural: `${kind.toLowerCase()}s`, namespaced, hasStatus };
}

const RBAC = "rbac.authorization.k8s.io/v1";
const ADMISSION = "admissionregistration.k8s.io/v1";

export const NAMESPACES = builtIn("v1", "Namespace", { namespaced: false, hasStatus: true });

export const BUILT_IN_TYPES: readonly ResourceType[] = [
  NAMESPACES,
  builtIn("v1", "ConfigMap"),
  builtIn("v1", "Secret"),
  builtIn("v1", "ServiceAccount"),
  builtIn("v1", "Event"),
  builtIn("v1", "ResourceQuota"),
  builtIn("v1", "Service", { hasStatus: true }),
  builtIn("v1", "PersistentVolumeClaim", { hasStatus: true }),
  builtIn("v1", "Pod", { hasStatus: true }),
  builtIn("apps/v1", "Deployment", { hasStatus: true }),
  builtIn("apps/v1", "ReplicaSet", { hasStatus: true }),
  builtIn("batch/v1", "Job", { hasStatus: true }),
  builtIn(RBAC, "Role"),
  builtIn(RBAC, "RoleBinding"),
  builtIn(RBAC, "ClusterRole", { namespaced: false }),
  builtIn(RBAC, "ClusterRoleBinding", { namespaced: false }),
  builtIn(ADMISSION, "ValidatingWebhookConfiguration", { namespaced: false }),
  builtIn(ADMISSION, "MutatingWebhookConfiguration", { namespaced: false }),
  builtIn("apiextensions.k8s.io/v1", "CustomResourceDefinition", { namespaced: false, hasStatus: true }),
];

/** The kind that a CRD defines, as `groupKindOf` spells it. */
export function definedKind(crd: KubeObject): string {
  return `${textAt(crd, "spec", "names", "kind")}.${textAt(crd, "spec", "group")}`;
}

export function servedBy(crd: KubeObject): ResourceType[] {
  return objectsAt(crd, "spec", "versions")
    .filter(({ served }) => served)
    .map((version) => ({
      group: String(dig(crd, "spec", "group")),
      version: String(version.name),
      kind: String(dig(crd, "spec", "names", "kind")),
      plural: String(dig(crd, "spec", "names", "plural")),
      namespaced: dig(crd, "spec", "scope") === "Namespaced",
      hasStatus: dig(version, "subresources", "status") !== undefined,
      definition: { name: crd.metadata.name, schema: dig(version, "schema", "openAPIV3Schema") },
    }));
}

/** Kubernetes prefers stable versions to betas and those to alphas, and then the higher number. */
function priority(version: string): number {
  const [, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  if (major === undefined) return 0;
  return (stage === undefined ? 3e6 : stage === "beta" ? 2e6 : 1e6) + Number(major) * 1e3 + Number(minor);
}

const VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];

/** The answer of aggregated discovery. */
export function discoveryOf(types: readonly ResourceType[]): object {
  const items = [...Map.groupBy(types, ({ group }) => group)].map(([name, ofGroup]) => ({
    metadata: { name },
    versions: [...Map.groupBy(ofGroup, ({ version }) => version)]
      .sort(([a], [b]) => priority(b) - priority(a))
      .map(([version, ofVersion]) => ({
        version,
        freshness: "Current",
        resources: ofVersion.map(({ group, kind, plural, namespaced }) => ({
          resource: plural,
          responseKind: { group, version, kind },
          scope: namespaced ? "Namespaced" : "Cluster",
          verbs: VERBS,
        })),
      })),
  }));
  return { apiVersion: "apidiscovery.k8s.io/v2", kind: "APIGroupDiscoveryList", items };
}
