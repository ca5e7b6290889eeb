import { isDeepStrictEqual } from "node:util";
import { dig, isObject, parseJson, type JsonObject } from "../common/json.js";
import type { KubeObject, ManagedFields } from "../common/objects.js";

export const FIELD_MANAGER = "pulumi-olm";

function isOurs({ manager, operation, subresource }: ManagedFields): boolean {
  return manager === FIELD_MANAGER && operation === "Apply" && !subresource;
}

/** The tree of fields that our last apply set and nobody has changed since, in the API server's FieldsV1 form. */
export function ownedFields(live: KubeObject): JsonObject {
  return live.metadata.managedFields?.find(isOurs)?.fieldsV1 ?? {};
}

export function writtenByOthers(live: KubeObject, field: string): boolean {
  return (live.metadata.managedFields ?? []).some(
    (entry) => !isOurs(entry) && dig(entry.fieldsV1, `f:${field}`) !== undefined,
  );
}

function fieldsOfItem(item: unknown, fields: JsonObject): { fields: unknown; key: JsonObject } | undefined {
  for (const [name, inner] of Object.entries(fields)) {
    if (name === ".") continue;
    const key: unknown = parseJson(name.slice(2));
    if (name.startsWith("v:") && isDeepStrictEqual(key, item)) return { fields: inner, key: {} };
    if (
      name.startsWith("k:") &&
      isObject(key) &&
      Object.entries(key).every(([field, value]) => dig(item, field) === value)
    ) {
      return { fields: inner, key };
    }
  }
  return undefined;
}

function project(value: unknown, fields: unknown): unknown {
  if (!isObject(fields) || Object.keys(fields).length === 0) return value;
  if (Array.isArray(value)) {
    return value.flatMap((item: unknown) => {
      const found = fieldsOfItem(item, fields);
      if (!found) return [];
      const projected = project(item, found.fields);
      return [isObject(projected) ? { ...found.key, ...projected } : projected];
    });
  }
  if (!isObject(value)) return value;
  const owned = Object.entries(value).filter(([name]) => `f:${name}` in fields);
  return Object.fromEntries(owned.map(([name, inner]) => [name, project(inner, fields[`f:${name}`])]));
}

/** What we last applied, rebuilt from the live object. Applying it again undoes every later apply of ours. */
export function ownedPart(live: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = live;
  const owned = project(live, { ".": {}, ...ownedFields(live) }) as Partial<KubeObject>;
  return {
    ...owned,
    apiVersion,
    kind,
    metadata: { ...owned.metadata, name: metadata.name, namespace: metadata.namespace },
  };
}

function union(a: JsonObject, b: JsonObject): JsonObject {
  const merged = { ...a };
  for (const [name, inner] of Object.entries(b)) {
    const present = merged[name];
    merged[name] = isObject(present) && isObject(inner) ? union(present, inner) : inner;
  }
  return merged;
}

const INSTALLERS = /^(kubectl(-client-side-apply|-create|-last-applied)?|helm|before-first-apply)$/;

/**
 * The object's managers with the fields of our own patches, and on request kubectl's and Helm's, counted as applied by
 * us, so that the next apply prunes what it doesn't declare. `undefined` where there are none.
 */
export function withManagersRetired(
  live: KubeObject,
  { installers }: { installers: boolean },
): ManagedFields[] | undefined {
  const all = live.metadata.managedFields ?? [];
  const retires = ({ manager = "" }: ManagedFields): boolean =>
    manager === FIELD_MANAGER || (installers && INSTALLERS.test(manager));
  const retired = all.filter(
    (entry) => retires(entry) && !isOurs(entry) && !entry.subresource && entry.apiVersion === live.apiVersion,
  );
  if (retired.length === 0) return undefined;
  const fieldsV1 = retired.reduce((fields, entry) => union(fields, entry.fieldsV1 ?? {}), ownedFields(live));
  const ours = { ...retired[0], manager: FIELD_MANAGER, operation: "Apply", fieldsV1 };
  return [ours, ...all.filter((entry) => !isOurs(entry) && !retired.includes(entry))];
}
