import { isObject, textAt } from "../../common/json.js";
import { CONTAINER_LISTS } from "../../k8s/pods.js";
import { isReference } from "../../references/value-from.js";

export interface Field {
  /** Such as `containers[manager].securityContext.privileged`. */
  readonly path: string;
  /** `undefined` where the field, or one above it, isn't set. */
  readonly value: unknown;
}

function step({ path, value }: Field, key: string): Field[] {
  const isUnset = value === undefined || value === null;
  if (key === "*" && (isUnset || Array.isArray(value)))
    return ((value ?? []) as unknown[]).map((item, index) => ({
      path: `${path}[${textAt(item, "name") ?? index}]`,
      value: item,
    }));
  if (isUnset || (key !== "*" && isObject(value) && !isReference(value)))
    return [{ path: path ? `${path}.${key}` : key, value: value?.[key] ?? undefined }];
  return [{ path, value }];
}

/**
 * The fields at a path such as `containers.*.image`. An unknown value or a reference on the way is given in place of
 * what it stands for, so that no rule takes it for an unset field.
 */
export function fieldsAt(root: unknown, path: string): Field[] {
  return path
    .split(".")
    .reduce<Field[]>((fields, key) => fields.flatMap((field) => step(field, key)), [{ path: "", value: root }]);
}

/** The fields at a path in every container of a pod's spec. */
export function containerFields(spec: unknown, path: string): Field[] {
  return [...CONTAINER_LISTS, "ephemeralContainers"].flatMap((list) => fieldsAt(spec, `${list}.*.${path}`));
}

export function fieldText({ path, value }: Field): string {
  return `${path || "spec"} is ${value === undefined ? "unset" : JSON.stringify(value)}`;
}
