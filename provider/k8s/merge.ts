import { isObject, type JsonObject } from "../common/json.js";
import { CONTAINER_LISTS } from "./pods.js";

/** The lists that merge item by item, and the fields that identify an item, best first. */
const ITEM_KEYS = new Map<string, readonly string[]>([
  ...[...CONTAINER_LISTS, "env", "volumes", "imagePullSecrets", "webhooks", "versions", "resourceClaims"].map(
    (list): [string, string[]] => [list, ["name"]],
  ),
  ["volumeMounts", ["mountPath", "name"]],
  ["volumeDevices", ["devicePath", "name"]],
  ["ports", ["name", "containerPort", "port"]],
  ["hostAliases", ["ip"]],
]);

/** A variable has a value or a reference, and a volume one source: naming another drops the one it had. */
function withoutRivals(list: string, base: JsonObject, patch: JsonObject): JsonObject {
  const choices = Object.keys(patch).filter((key) => key !== "name" && patch[key] !== null && patch[key] !== undefined);
  if ((list !== "env" && list !== "volumes") || choices.length === 0) return base;
  return Object.fromEntries(Object.entries(base).filter(([key]) => key === "name" || choices.includes(key)));
}

function mergeList(list: string, base: unknown, patch: readonly unknown[]): unknown[] {
  const keys = ITEM_KEYS.get(list) ?? [];
  const identified = (item: unknown): item is JsonObject =>
    isObject(item) && keys.some((key) => item[key] !== undefined);
  if (patch.length === 0 || !patch.every(identified)) return [...patch];
  const merged: unknown[] = Array.isArray(base) ? [...(base as unknown[])] : [];
  // Each item is patched once, so that a patch can mount one volume at two paths.
  const patched = new Set<unknown>();
  for (const item of patch) {
    const index =
      keys
        .filter((key) => item[key] !== undefined)
        .map((key) => merged.findIndex((old) => isObject(old) && !patched.has(old) && old[key] === item[key]))
        .find((found) => found >= 0) ?? merged.length;
    if (item.$patch === "delete") {
      merged.splice(index, 1);
      continue;
    }
    const old = merged[index];
    merged[index] = merge(isObject(old) ? withoutRivals(list, old, item) : {}, item, true);
    patched.add(merged[index]);
  }
  return merged;
}

function merge(base: unknown, patch: JsonObject, byItem: boolean): JsonObject {
  const merged = new Map(isObject(base) && !(byItem && patch.$patch === "replace") ? Object.entries(base) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === undefined || (byItem && key === "$patch" && value === "replace")) continue;
    if (value === null || (byItem && isObject(value) && value.$patch === "delete")) merged.delete(key);
    else if (isObject(value)) merged.set(key, merge(merged.get(key), value, byItem));
    else merged.set(key, byItem && Array.isArray(value) ? mergeList(key, merged.get(key), value) : value);
  }
  return Object.fromEntries(merged);
}

/**
 * Objects merge, `null` deletes, and containers, variables, volumes, mounts and ports merge item by item, where
 * `$patch: "delete"` removes an item. Other lists are replaced. The result shares what is unchanged with `base`.
 */
export function mergePatch<T extends JsonObject>(base: T, patch: JsonObject): T {
  return merge(base, patch, true) as T;
}

/** A JSON merge patch (RFC 7386): objects merge, `null` deletes, and every list is replaced. */
export function mergePlain<T extends JsonObject>(base: T, patch: JsonObject): T {
  return merge(base, patch, false) as T;
}
