import { LargeInteger, type JsonObject } from "./json.js";

/** Pulumi's protocol has no `undefined`, and would round a large integer, which therefore goes as text. */
export function plain<T>(value: T): T {
  const json = JSON.stringify(value, function (this: JsonObject, key, item: unknown) {
    return this[key] instanceof LargeInteger ? this[key].digits : item;
  });
  return JSON.parse(json) as T;
}
