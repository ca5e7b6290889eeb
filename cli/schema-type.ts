import { isObject } from "../provider/common/json.js";
import { printable } from "../provider/common/printable.js";
import { declaredField, valueSchema, type Schema } from "../provider/crd/model.js";
import { jsonText } from "./text.js";

/** A CRD's schema as TypeScript. It names no global type, since a kind may be called `Record` or `Array`. */

export interface Field {
  readonly name: string;
  readonly type: string;
  readonly required?: boolean;
  readonly description?: unknown;
}

export interface TypeContext {
  /** The name of the type of an object's `metadata`. */
  readonly metadata: string;
  /** Whether the API server keeps fields that the schema doesn't list. */
  readonly keepsUnknown: boolean;
}

const SCALARS = new Map([
  ["string", "string"],
  ["integer", "number"],
  ["number", "number"],
  ["boolean", "boolean"],
]);

/** Text from a catalog as a doc comment. It can't end the comment, or pass for a tag such as `@ts-expect-error`. */
export function docComment(text: unknown): string[] {
  if (typeof text !== "string" || text.trim() === "") return [];
  const lines = printable(text.trim())
    .replaceAll("*/", "*\\/")
    .replace(/(?<!\w)@/g, "\\@")
    .split(/[\n\u2028\u2029]/);
  return lines.length === 1
    ? [`/** ${lines.join()} */`]
    : ["/**", ...lines.map((line) => ` * ${line}`.trimEnd()), " */"];
}

export function descriptionOf(schema: Schema): unknown {
  return (schema as { description?: unknown }).description;
}

function linesOf({ name, type, required, description }: Field): string[] {
  const key = /^[a-z_$][\w$]*$/i.test(name) ? name : jsonText(name);
  return [...docComment(description), `${key}${required ? "" : "?"}: ${type};`];
}

/** `others` is the type of every field that isn't listed. */
export function objectType(fields: readonly Field[], others?: string): string {
  const rest = others === undefined ? [] : [`[key: string]: ${others};`];
  const body = [...fields.flatMap(linesOf), ...rest].join("\n");
  return `{\n  ${body.replaceAll("\n", "\n  ")}\n}`;
}

function keepsUnknown(schema: Schema, context: TypeContext): boolean {
  return context.keepsUnknown || schema["x-kubernetes-preserve-unknown-fields"] === true;
}

/** The type of an object's schema. `fixed` fields take the place of those that it declares under their names. */
export function fieldsType(schema: Schema, context: TypeContext, fixed: readonly Field[] = []): string {
  const declared = Object.keys(schema.properties ?? {})
    .filter((name) => !fixed.some((field) => field.name === name))
    .map((name): Field => {
      const field = declaredField(schema, name) ?? {};
      // The API server fills in a default before it looks for what is required.
      const required = Array.isArray(schema.required) && schema.required.includes(name) && field.default === undefined;
      return { name, type: typeOf(field, context), required, description: descriptionOf(field) };
    });
  const fields = [...fixed, ...declared];
  const values = valueSchema(schema);
  if (values && fields.length === 0) return objectType([], typeOf(values, context));
  if (keepsUnknown(schema, context) || schema.additionalProperties) return objectType(fields, "unknown");
  // `{}` would take anything, and the API server would drop it all.
  return objectType(fields, fields.length === 0 ? "never" : undefined);
}

function alternativesOf(schema: Schema, context: TypeContext): string[] {
  const choices: readonly unknown[] = Array.isArray(schema.enum) ? schema.enum.filter((value) => value !== null) : [];
  if (choices.length > 0 && choices.every((value) => typeof value !== "object"))
    return [...new Set(choices.map((value) => jsonText(value)))];
  if (schema["x-kubernetes-int-or-string"]) return ["number", "string"];
  const scalar = SCALARS.get(schema.type ?? "");
  if (scalar) return [scalar];
  if (schema.type === "array") {
    const inner = { ...context, keepsUnknown: keepsUnknown(schema, context) };
    const item = isObject(schema.items) ? typeOf(schema.items, inner) : "unknown";
    return [/^\w+$|}$/.test(item) ? `${item}[]` : `(${item})[]`];
  }
  if (schema.type !== "object" && !schema.properties) return ["unknown"];
  const identity: Field[] = [
    { name: "apiVersion", type: "string", required: true },
    { name: "kind", type: "string", required: true },
    { name: "metadata", type: context.metadata },
  ];
  return [fieldsType(schema, context, schema["x-kubernetes-embedded-resource"] ? identity : [])];
}

/** `anyOf`, `oneOf` and the like add no field to a CRD's schema, so they are left to the preview. */
export function typeOf(schema: Schema, context: TypeContext): string {
  return [...alternativesOf(schema, context), ...(schema.nullable ? ["null"] : [])].join(" | ");
}
