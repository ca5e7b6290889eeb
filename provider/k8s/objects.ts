export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: Record<string, unknown>;
}

export interface Metadata {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

/** Any Kubernetes object, as raw JSON. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: unknown;
}

export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

export interface Gvk {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

type Typed = Pick<ObjectRef, "apiVersion" | "kind">;

export const CRD_KIND = "CustomResourceDefinition.apiextensions.k8s.io";

export function gvkOf({ apiVersion, kind }: Typed): Gvk {
  const slash = apiVersion.indexOf("/");
  return { group: slash < 0 ? "" : apiVersion.slice(0, slash), version: apiVersion.slice(slash + 1), kind };
}

export function apiVersionOf({ group, version }: Pick<Gvk, "group" | "version">): string {
  return group === "" ? version : `${group}/${version}`;
}

/** `group/version/Kind`, as the `provided` option spells an API. */
export function gvkText(gvk: Gvk): string {
  return `${apiVersionOf(gvk)}/${gvk.kind}`;
}

/** `Deployment.apps` or `Secret`. A kind alone won't do: operators define their own Role and Secret. */
export function groupKindOf(object: Typed): string {
  const { group, kind } = gvkOf(object);
  return group === "" ? kind : `${kind}.${group}`;
}

export function isCrd(object: Typed): boolean {
  return groupKindOf(object) === CRD_KIND;
}

export function isDeployment(object: Typed): boolean {
  return groupKindOf(object) === "Deployment.apps";
}

export function refOf(object: KubeObject | ObjectRef): ObjectRef {
  const { name, namespace } = "metadata" in object ? object.metadata : object;
  return { apiVersion: object.apiVersion, kind: object.kind, name, ...(namespace ? { namespace } : {}) };
}

/** An object's identity. It leaves out the API version, which is only a view of the object. */
export function keyOf(object: KubeObject | ObjectRef): string {
  const ref = refOf(object);
  return `${groupKindOf(ref)}/${ref.namespace ?? ""}/${ref.name}`;
}

/** `Deployment monitoring/grafana`, for messages. */
export function describe(object: KubeObject | ObjectRef): string {
  const { kind, namespace, name } = refOf(object);
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** Whether it is of one of Kubernetes' own API groups, going by the name. */
export function isBuiltIn(object: KubeObject): boolean {
  return /^[a-z]*$|\.k8s\.io$/.test(gvkOf(object).group);
}

export const RBAC = "rbac.authorization.k8s.io";
export const CSV_KIND = "ClusterServiceVersion";

export function isRbac(object: Typed): boolean {
  return gvkOf(object).group === RBAC;
}

export function crdRef(name: string): ObjectRef {
  return { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name };
}
