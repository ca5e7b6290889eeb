import type { JSONSchemaProps, ValidationRule } from "kubernetes-types/apiextensions/v1.js";

type Nested = "properties" | "additionalProperties" | "items" | "allOf" | "anyOf" | "oneOf" | "not";

/** The part of OpenAPI v3 that a CRD may use. */
export interface Schema extends Readonly<Omit<JSONSchemaProps, Nested | "default" | "enum">> {
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly allOf?: readonly Schema[];
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly not?: Schema;
  readonly "x-kubernetes-int-or-string"?: boolean;
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
  readonly "x-kubernetes-embedded-resource"?: boolean;
  readonly "x-kubernetes-list-type"?: string;
  readonly "x-kubernetes-list-map-keys"?: readonly string[];
  readonly "x-kubernetes-validations"?: readonly ValidationRule[];
}

/** Something that the API server would reject or prune. It never holds the value, which may be a secret. */
export interface SchemaProblem {
  /** Such as `spec.ports[0].name`; empty for the object as a whole. */
  readonly path: string;
  /** A sentence that goes on from the path: `must be a string, not a number.` */
  readonly message: string;
  /** `unchecked`: it has a rule that only the API server can evaluate. Only a stored object's problems tell that. */
  readonly kind: "invalid" | "dropped" | "unchecked";
  /** The CEL rule that it comes from. */
  readonly rule?: string;
}

export function invalid(path: string, message: string): SchemaProblem {
  return { path, message, kind: "invalid" };
}

export function childPath(path: string, key: string): string {
  if (!/^[\w$-]+$/.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path === "" ? key : `${path}.${key}`;
}

export function declaredField(schema: Schema, key: string): Schema | undefined {
  return schema.properties && Object.hasOwn(schema.properties, key) ? (schema.properties[key] ?? {}) : undefined;
}

/** The schema of a map's values. */
export function valueSchema({ additionalProperties }: Schema): Schema | undefined {
  return typeof additionalProperties === "object" ? (additionalProperties ?? undefined) : undefined;
}

export function fieldSchema(schema: Schema, key: string): Schema | undefined {
  return declaredField(schema, key) ?? valueSchema(schema);
}
