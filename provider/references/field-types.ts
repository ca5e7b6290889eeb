import { dig, isObject, LargeInteger, objectsAt, parseQuietly } from "../common/json.js";
import { versionNamed } from "../crd/crd.js";
import { fieldSchema, type Schema } from "../crd/model.js";
import { crdRef, gvkOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { rootOf } from "../kube/discovery.js";
import { ignoring } from "../kube/errors.js";
import { asBooleanOrList } from "../model/odlm.js";

export type SchemaSource = Pick<Cluster, "get" | "send" | "resourceOf">;

/** The schema of the field at a path of keys and indexes; `undefined` where the kind's schema doesn't reach it. */
export type FieldSchemas = (path: readonly string[]) => Schema | undefined;

/** The API server's own schemas refer to each other by name. */
function fieldsOf(root: unknown, named: unknown = {}): FieldSchemas {
  const follow = (schema: unknown): Schema | undefined => {
    const ref = dig(schema, "$ref") ?? dig(schema, "allOf", 0, "$ref");
    return (typeof ref === "string" ? dig(named, ref.replace(/.*\//, "")) : schema) as Schema | undefined;
  };
  return (path) =>
    path.reduce((schema, key) => schema && follow(schema.items ?? fieldSchema(schema, key)), follow(root));
}

async function liveCrdOf(cluster: SchemaSource, object: KubeObject): Promise<KubeObject | undefined> {
  const resource = await cluster.resourceOf(object);
  if (!resource?.group.includes(".")) return undefined;
  const name = `${resource.plural}.${resource.group}`;
  return cluster.get(crdRef(name)).catch(ignoring(403));
}

/** From the kind's CRD, else from the API server's OpenAPI, which anyone may read but which lags behind a CRD. */
export async function fieldSchemasOf(cluster: SchemaSource, object: KubeObject): Promise<FieldSchemas> {
  const { group, version, kind } = gvkOf(object);
  const crd = await liveCrdOf(cluster, object);
  if (crd) return fieldsOf(versionNamed(crd, version)?.schema);
  const api = await cluster.send({ path: `/openapi/v3${rootOf({ group, version })}` }).catch(ignoring(403, 404));
  const named = dig(api, "components", "schemas");
  const root = Object.values(isObject(named) ? named : {}).find((schema) =>
    objectsAt(schema, "x-kubernetes-group-version-kind").some((each) => each.kind === kind && each.group === group),
  );
  return fieldsOf(root, named);
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** What a text spells in JSON. A key that was made from a file ends in a line break. */
function spelt(text: string): unknown {
  return parseQuietly(` ${text.trim()}`);
}

/** Whether the field's type could make something else of a value. */
export function dependsOnType(value: unknown): boolean {
  return typeof value !== "string" || spelt(value) !== undefined;
}

const isInteger = (value: unknown): boolean => Number.isInteger(value) || value instanceof LargeInteger;

const FITS: Readonly<Record<string, (value: unknown) => boolean>> = {
  boolean: (value) => typeof value === "boolean",
  integer: isInteger,
  number: (value) => typeof value === "number" || isInteger(value),
  array: Array.isArray,
};

/** Fields that Kubernetes requires to be text, whatever the text spells. */
const TEXT_FIELDS = new Set(["data", "stringData", "labels", "annotations", "env"]);

/**
 * A value as its field's type. Text that spells no such value stays text, for the API server to refuse. Where the schema
 * gives no type, `guesses` makes a boolean or a list of text that spells one, as ODLM does.
 */
export function asFieldType(
  value: unknown,
  schema: Schema | undefined,
  path: readonly string[],
  guesses: boolean,
): unknown {
  const isIntOrString = schema?.["x-kubernetes-int-or-string"] === true || schema?.format === "int-or-string";
  const type = isIntOrString ? "integer" : schema?.type;
  if (type === "string" || (!type && path.some((key) => TEXT_FIELDS.has(key)))) return asText(value);
  if (typeof value !== "string") return value;
  if (!type) return guesses && !schema?.oneOf ? asBooleanOrList(value) : value;
  return FITS[type]?.(spelt(value)) ? spelt(value) : value;
}
