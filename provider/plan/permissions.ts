import { compareText, objectsAt, textAt } from "../common/json.js";
import { describe, groupKindOf, isCrd, isRbac, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { podOf } from "../k8s/pods.js";
import { permissionsOf, targetText, type Permission } from "../k8s/rbac.js";
import { kindDefinedBy, type Binding } from "../k8s/types.js";

export interface Grant extends Permission {
  /** `cluster`, `namespace x`, or `aggregated to view` and the like. */
  readonly scope: string;
  /** Who gets it, as `Group system:authenticated`. Unset for the extension's own accounts, which count as one. */
  readonly subject?: string;
}

const AGGREGATE_LABEL = "rbac.authorization.k8s.io/aggregate-to-";

/** The service accounts that are among the objects, and those that their pods run as. */
export function accountsOf(objects: readonly (KubeObject | ObjectRef)[]): string[] {
  return objects.flatMap((object) => {
    if (groupKindOf(object) === "ServiceAccount") return describe(object);
    const name = "metadata" in object ? podOf(object)?.spec?.serviceAccountName : undefined;
    return name ? describe({ apiVersion: "v1", kind: "ServiceAccount", name, namespace: refOf(object).namespace }) : [];
  });
}

function subjectsOf(binding: KubeObject, own: readonly string[]): (string | undefined)[] {
  const subjects = objectsAt(binding, "subjects").map((subject) => {
    const [kind = "", name = ""] = [textAt(subject, "kind"), textAt(subject, "name")];
    const namespace =
      kind === "ServiceAccount" ? (textAt(subject, "namespace") ?? binding.metadata.namespace) : undefined;
    const text = describe({ apiVersion: "v1", kind, name, namespace });
    return own.includes(text) ? undefined : text;
  });
  return subjects.length > 0 ? [...new Set(subjects)] : ["nobody"];
}

/** Unset where the role isn't among the objects, and for what is no binding. */
export function roleBoundBy(binding: KubeObject, objects: readonly KubeObject[]): KubeObject | undefined {
  const { roleRef, metadata } = binding as Partial<Binding> & KubeObject;
  return objects.find(
    ({ kind, metadata: { name, namespace = metadata.namespace } }) =>
      kind === roleRef?.kind && name === roleRef.name && namespace === metadata.namespace,
  );
}

/** What a set of objects grants: through its bindings, and through aggregation beyond its own APIs. */
export function grantsOf(objects: readonly KubeObject[], own = accountsOf(objects)): Grant[] {
  const rbac = objects.filter(isRbac);
  const bound = rbac
    .filter(({ roleRef }) => roleRef)
    .flatMap((binding): Grant[] => {
      const { namespace } = binding.metadata;
      const scope = namespace ? `namespace ${namespace}` : "cluster";
      const { kind, name } = (binding as Binding).roleRef;
      const role = roleBoundBy(binding, rbac);
      const permissions: Permission[] =
        !role || role.aggregationRule ? [{ verb: "everything in it", resource: kind, name }] : permissionsOf(role);
      // Every operator may update its own OperatorCondition, whose name changes with each version.
      const told = permissions.filter((permission) => permission.resource !== "operatorconditions" || !permission.name);
      return subjectsOf(binding, own).flatMap((subject) =>
        told.map((permission) => ({ ...permission, scope, subject })),
      );
    });
  const ownGroups: (string | undefined)[] = objects.filter(isCrd).map((crd) => kindDefinedBy(crd).group);
  const aggregated = rbac.flatMap((role) =>
    Object.keys(role.metadata.labels ?? {})
      .filter((label) => label.startsWith(AGGREGATE_LABEL))
      .flatMap((label) =>
        permissionsOf(role)
          .filter(
            ({ group, resource, name, verb }) =>
              !ownGroups.includes(group) && !(resource === "customresourcedefinitions" && name && verb === "get"),
          )
          .map((permission) => ({ ...permission, scope: `aggregated to ${label.slice(AGGREGATE_LABEL.length)}` })),
      ),
  );
  return [...bound, ...aggregated];
}

/** `{ "cluster: apps/deployments": "get, list" }` */
export function permissionMap(grants: readonly Grant[]): Record<string, string> {
  const byTarget = Map.groupBy(grants, (grant) => `${grant.scope}: ${targetText(grant)}`);
  return Object.fromEntries(
    [...byTarget]
      .sort(([a], [b]) => compareText(a, b))
      .map(([target, same]) => [target, [...new Set(same.map(({ verb }) => verb))].sort().join(", ")]),
  );
}
