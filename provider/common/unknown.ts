import { isObject } from "./json.js";

/** Stands for a value that a preview doesn't know yet. It is the text that Pulumi's own protocol uses. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

export function someLeaf(value: unknown, test: (leaf: unknown) => boolean): boolean {
  if (test(value)) return true;
  return typeof value === "object" && value !== null && Object.values(value).some((item) => someLeaf(item, test));
}

export function hasUnknowns(value: unknown): boolean {
  return someLeaf(value, (leaf) => leaf === UNKNOWN);
}

export function withoutUnknowns<T>(value: T): T {
  const known = (item: unknown): boolean => item !== UNKNOWN;
  if (Array.isArray(value)) return value.filter(known).map(withoutUnknowns) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => (known(item) ? [[key, withoutUnknowns(item)]] : [])),
  ) as T;
}
