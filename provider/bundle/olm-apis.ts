import { objectsAt, textsAt } from "../common/json.js";
import { OPERATOR_CONDITION } from "../model/operator-condition.js";
import { installSpec, scalarAt } from "./csv.js";
import type { Bundle } from "./model.js";

const isOlm = (group: string): boolean =>
  group === OPERATOR_CONDITION.group || group === `packages.${OPERATOR_CONDITION.group}`;

/** The resources and kinds of OLM's that a bundle asks for, less the OperatorCondition, which it gets from us too. */
export function olmApisOf({
  csv,
  properties,
  nativeApis,
}: Pick<Bundle, "csv" | "properties" | "nativeApis">): string[] {
  const resources = [...installSpec(csv, "permissions"), ...installSpec(csv, "clusterPermissions")]
    .flatMap((permission) => objectsAt(permission, "rules"))
    .filter((rule) => textsAt(rule, "apiGroups").some(isOlm))
    .flatMap((rule) => textsAt(rule, "resources").map((resource) => resource.replace(/\/.*/, "")));
  const required = properties.filter(({ type }) => type === "olm.gvk.required").map(({ value }) => value);
  const kinds = [...required, ...nativeApis]
    .filter((api) => isOlm(scalarAt(api, "group")))
    .map((api) => scalarAt(api, "kind"));
  return [...new Set([...resources, ...kinds])]
    .filter((name) => name !== OPERATOR_CONDITION.plural && name !== OPERATOR_CONDITION.kind)
    .sort();
}
