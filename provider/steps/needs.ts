import { textAt } from "../common/json.js";
import { gvkOf, keyOf, RBAC, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { permissionsOf, type Permission } from "../k8s/rbac.js";
import { Cluster } from "../kube/cluster.js";

export interface Need extends Permission {
  /** Unset: across the cluster. */
  readonly namespace?: string;
  /** Holding this does instead: RBAC's `escalate` and `bind`. */
  readonly unless?: Permission;
}

export interface Needs {
  /** Of whoever runs Pulumi. */
  readonly caller?: readonly Need[];
  /** Of whoever applies the bundle: the caller, or `installAs`. */
  readonly writer?: readonly Need[];
}

export function need(verbs: readonly string[], target: Omit<Need, "verb">): Need[] {
  return verbs.map((verb) => ({ verb, ...target }));
}

/** A CRD's name is its resource's plural and group. */
export function resourceOfCrd(crd: KubeObject | ObjectRef): Pick<Permission, "group" | "resource"> {
  const [resource, ...group] = refOf(crd).name.split(".");
  return { group: group.join("."), resource };
}

/** To rewrite a CRD's objects at another version. */
export function migrationNeeds(crd: ObjectRef): Need[] {
  const status = { group: gvkOf(crd).group, resource: "customresourcedefinitions/status" };
  return [...need(["patch"], resourceOfCrd(crd)), ...need(["patch"], status)];
}

/** RBAC lets nobody grant what they don't hold. */
export async function grantNeeds(cluster: Cluster, object: KubeObject, all: readonly KubeObject[]): Promise<Need[]> {
  const { namespace } = object.metadata;
  if (gvkOf(object).group !== RBAC) return [];
  if (!object.kind.endsWith("Binding")) {
    const unless = { verb: "escalate", group: RBAC, resource: `${object.kind.toLowerCase()}s` };
    return object.aggregationRule
      ? [unless]
      : permissionsOf(object).map((permission) => ({ ...permission, namespace, unless }));
  }
  // The API server has yet to judge the binding.
  const [kind = "", name = ""] = [textAt(object, "roleRef", "kind"), textAt(object, "roleRef", "name")];
  const ref = { apiVersion: `${RBAC}/v1`, kind, name, namespace: kind === "Role" ? namespace : undefined };
  const unless = { verb: "bind", group: RBAC, resource: `${kind.toLowerCase()}s`, name };
  const role =
    all.find((candidate) => keyOf(candidate) === keyOf(ref)) ?? (await cluster.get(ref).catch(() => undefined));
  return role
    ? permissionsOf(role).map((permission) => ({ ...permission, namespace, unless }))
    : [{ ...unless, namespace }];
}
