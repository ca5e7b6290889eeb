import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject } from "../common/json.js";
import { didYouMean } from "../common/suggest.js";
import { UNKNOWN } from "../common/unknown.js";
import type { CrdVersion } from "./crd.js";
import { OBJECT_META } from "./metadata.js";
import { childPath, declaredField, fieldSchema, type Schema, type SchemaProblem } from "./model.js";

export interface Decoded {
  readonly value: JsonObject;
  readonly dropped: readonly SchemaProblem[];
  /** The paths of the fields that hold what the schema gives them by default. */
  readonly atDefault: ReadonlySet<string>;
}

const RESOURCE_FIELDS = ["apiVersion", "kind", "metadata"];

/** A copy of an object as the API server has it before validation: pruned, without stray nulls, and with defaults. */
export function decode(version: CrdVersion, object: object): Decoded {
  const dropped: SchemaProblem[] = [];
  const atDefault = new Set<string>();

  function visit(schema: Schema, given: unknown, path: string, keepsUnknown = false): unknown {
    if (given === UNKNOWN) return given;
    const value = given === undefined || (given === null && !schema.nullable) ? (schema.default ?? null) : given;
    if (schema.default !== undefined && isDeepStrictEqual(value, schema.default)) atDefault.add(path);
    const keeps = keepsUnknown || !version.prunes || schema["x-kubernetes-preserve-unknown-fields"] === true;
    const { items } = schema;
    if (Array.isArray(value) && items) return value.map((item, at) => visit(items, item, `${path}[${at}]`, keeps));
    // An object where another type belongs is one problem, not one for each of its fields.
    const mayBeObject = (schema.type ?? "object") === "object" && !schema["x-kubernetes-int-or-string"];
    return isObject(value) && mayBeObject ? visitFields(schema, value, path, keeps) : value;
  }

  function visitFields(schema: Schema, value: JsonObject, path: string, keeps: boolean): JsonObject {
    const isResource = path === "" || schema["x-kubernetes-embedded-resource"] === true;
    const fields = new Map<string, unknown>();
    for (const [key, item] of Object.entries(value)) {
      if (item === undefined) continue;
      const at = childPath(path, key);
      const field = fieldSchema(schema, key);
      if (isResource && RESOURCE_FIELDS.includes(key)) {
        if (item !== null)
          fields.set(key, key === "metadata" && isObject(item) ? visitFields(OBJECT_META, item, at, false) : item);
      } else if (field) {
        if (item !== null || field.nullable || field.default !== undefined) fields.set(key, visit(field, item, at));
      } else if (keeps) {
        fields.set(key, item);
      } else if (schema.additionalProperties !== undefined) {
        fields.set(key, visit({ nullable: true }, item, at));
      } else {
        const known = [...Object.keys(schema.properties ?? {}), ...(isResource ? RESOURCE_FIELDS : [])];
        const message = `is not in the schema, so the API server would drop it.${didYouMean(key, known)}`;
        dropped.push({ path: at, message, kind: "dropped" });
      }
    }
    for (const key of Object.keys(schema.properties ?? {})) {
      const field = declaredField(schema, key);
      if (field?.default !== undefined && !fields.has(key))
        fields.set(key, visit(field, undefined, childPath(path, key)));
    }
    return Object.fromEntries(fields);
  }

  const keeps = !version.prunes || version.schema["x-kubernetes-preserve-unknown-fields"] === true;
  return { value: visitFields(version.schema, { ...object }, "", keeps), dropped, atDefault };
}
