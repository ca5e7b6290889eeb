import { isObject, type JsonObject } from "../../../provider/common/json.js";

/** What would arrive as JSON. It is frozen, so the server can hand out what it stores without copying it. */
export function received<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  if (Array.isArray(value)) return Object.freeze(value.map(received)) as T;
  const copy: JsonObject = {};
  for (const key in value) if (value[key] !== undefined) copy[key] = received(value[key]);
  return Object.freeze(copy) as T;
}

/** Whether two values give the same JSON, in any order of keys. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => same(item, b[at]));
  if (!isObject(a) || !isObject(b)) return false;
  for (const key in a) if (!same(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}
