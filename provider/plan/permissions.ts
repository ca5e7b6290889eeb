import { permissionsOf, targetText, type Permission } from "../checks/rbac.js";
import { compareText, textAt } from "../common/json.js";
import { gvkOf, isCrd, type KubeObject } from "../common/objects.js";

export interface Grant extends Permission {
  /** `cluster`, `namespace x`, or `aggregated to view` and the like. */
  readonly scope: string;
}

const AGGREGATE_LABEL = "rbac.authorization.k8s.io/aggregate-to-";

/** What a set of objects grants: through its bindings, and through aggregation beyond its own APIs. */
export function grantsOf(objects: readonly KubeObject[]): Grant[] {
  const rbac = objects.filter((object) => gvkOf(object).group === "rbac.authorization.k8s.io");
  const bound = rbac
    .filter(({ roleRef }) => roleRef)
    .flatMap((binding): Grant[] => {
      const { namespace } = binding.metadata;
      const scope = namespace ? `namespace ${namespace}` : "cluster";
      const [kind, name] = [textAt(binding, "roleRef", "kind"), textAt(binding, "roleRef", "name")];
      const role = rbac.find(
        (object) =>
          object.kind === kind &&
          object.metadata.name === name &&
          (object.metadata.namespace ?? namespace) === namespace,
      );
      if (!role || role.aggregationRule) return [{ scope, verb: "everything in it", resource: kind, name }];
      // Every operator may update its own OperatorCondition, whose name changes with each version.
      return permissionsOf(role)
        .filter((permission) => permission.resource !== "operatorconditions" || !permission.name)
        .map((permission) => ({ ...permission, scope }));
    });
  const ownGroups = objects.filter(isCrd).map((crd) => textAt(crd, "spec", "group"));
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
