import { isObject, parseQuietly } from "../common/json.js";
import { someOf } from "../common/plural.js";
import { FIELD_MANAGER, isOurApply } from "../k8s/managed-fields.js";
import type { KubeObject } from "../k8s/objects.js";

/** The paths of a FieldsV1 tree. The key of a list's item may be a secret, so it is named only on request. */
function pathsIn(tree: unknown, path: string, namesItems: boolean): string[] {
  const inner = Object.entries(isObject(tree) ? tree : {}).filter(([name]) => name !== ".");
  if (inner.length === 0) return [path.slice(1)];
  return inner.flatMap(([name, fields]) => {
    if (name.startsWith("f:")) return pathsIn(fields, `${path}.${name.slice(2)}`, namesItems);
    const key = parseQuietly(name.slice(2));
    const label = namesItems ? (isObject(key) ? Object.values(key) : [key]).map(String).join(" ") : "*";
    return pathsIn(fields, `${path}[${label}]`, namesItems);
  });
}

/** Who has written which fields since our last apply, as `kubectl-edit wrote spec.replicas`. A removal leaves no trace. */
export function editsOf({ metadata: { managedFields = [] } }: KubeObject, { holdsSecret = false } = {}): string[] {
  const applied = managedFields.find(isOurApply)?.time ?? "";
  return managedFields.flatMap(({ manager = "somebody", subresource, time, fieldsV1 }) => {
    // A write through the scale subresource has no time.
    if (manager === FIELD_MANAGER || subresource === "status" || (time !== undefined && time < applied)) return [];
    const paths = [...new Set(pathsIn(fieldsV1, "", !holdsSecret))].filter(Boolean);
    return paths.length > 0 ? [`${manager} wrote ${someOf(paths, 5)}`] : [];
  });
}
