import { isObject, type JsonObject } from "../common/json.js";
import { withEncodedData } from "./apply-quirks.js";
import type { KubeObject } from "./objects.js";

/** Where a stored Secret or ConfigMap has its keys. No key is in both. */
const DATA_FIELDS = ["data", "binaryData"] as const;

/** The values of a Secret or ConfigMap by key, as the API server stores them. */
export function dataOf(object: KubeObject): Map<string, unknown> {
  const encoded = withEncodedData(object);
  return new Map(DATA_FIELDS.flatMap((field) => (isObject(encoded[field]) ? Object.entries(encoded[field]) : [])));
}

export function withoutKeys(object: KubeObject, keys: readonly string[]): KubeObject {
  const result = { ...withEncodedData(object) };
  for (const field of DATA_FIELDS)
    if (isObject(result[field]))
      result[field] = Object.fromEntries(Object.entries(result[field]).filter(([key]) => !keys.includes(key)));
  return result;
}

/** The keys that a FieldsV1 tree manages. */
export function managedKeys(fields: JsonObject = {}): string[] {
  return DATA_FIELDS.flatMap((field) => Object.keys(fields[`f:${field}`] ?? {})).flatMap((name) =>
    name.startsWith("f:") ? name.slice(2) : [],
  );
}

/** Splits a FieldsV1 tree into the part that manages these keys, and the rest. */
export function splitByKeys(fields: JsonObject, keys: readonly string[]): { keys: JsonObject; rest: JsonObject } {
  const parts = { keys: {} as JsonObject, rest: { ...fields } };
  for (const field of DATA_FIELDS.map((name) => `f:${name}`)) {
    const { picked, others = [] } = Object.groupBy(Object.entries(fields[field] ?? {}), ([name]) =>
      keys.includes(name.slice(2)) ? "picked" : "others",
    );
    if (!picked) continue;
    parts.keys[field] = Object.fromEntries(picked);
    if (others.length > 0) parts.rest[field] = Object.fromEntries(others);
    else delete parts.rest[field];
  }
  return parts;
}
