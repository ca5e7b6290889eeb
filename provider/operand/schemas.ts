import { gunzipSync, gzipSync } from "node:zlib";
import { cached } from "../common/cached.js";
import { isObject, parseJson } from "../common/json.js";
import { servedVersions } from "../crd/crd.js";
import type { Schema } from "../crd/model.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import type { OperandContext, OperandOptions } from "./plan.js";

/** A field may itself be called `description`, and so may a key of a default, so this follows the schema's own shape. */
function withoutDescriptions(schema: Schema): Schema {
  if (!isObject(schema)) return schema;
  const { description: _description, properties, items, additionalProperties, ...rest } = schema as Schema;
  return {
    ...rest,
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, withoutDescriptions(one)])),
    items: items && withoutDescriptions(items),
    additionalProperties:
      typeof additionalProperties === "object" ? withoutDescriptions(additionalProperties) : additionalProperties,
  };
}

/** Only what planning reads, with or without what validation does. Descriptions are most of a CRD. */
function packed(crd: KubeObject, withSchemas: boolean): string {
  const versions = (crd as Crd).spec.versions.map((version) => {
    const schema = version.schema?.openAPIV3Schema as Schema | undefined;
    return { ...version, schema: withSchemas && schema ? { openAPIV3Schema: withoutDescriptions(schema) } : undefined };
  });
  const { apiVersion, kind, metadata, spec } = crd as Crd;
  const trimmed = { apiVersion, kind, metadata: { name: metadata.name }, spec: { ...spec, versions } };
  return gzipSync(JSON.stringify(trimmed)).toString("base64");
}

/**
 * The CRDs that the operands of one run share. Pulumi has no input that several resources share, so each
 * operand takes its CRD to the provider, and the SDK and the engine hold many copies of what it takes. It goes packed.
 */
export class OperandSchemas {
  private readonly packed = { whole: new WeakMap<KubeObject, string>(), bare: new WeakMap<KubeObject, string>() };
  private readonly unpacked = new Map<string, KubeObject>();

  /** For the program. Its verdict on the schema is final, unless an earlier example or API version may be in the state. */
  pack({ crds, examples, ...context }: OperandContext, options: OperandOptions): PackedContext {
    const hasChoice = options.object.apiVersion === undefined && crds.flatMap(servedVersions).length > 1;
    const withSchemas = Boolean(options.fromExample) || hasChoice;
    const known = this.packed[withSchemas ? "whole" : "bare"];
    return {
      ...context,
      examples: options.fromExample ? examples : [],
      crds: crds.map((crd) => cached(known, crd, () => packed(crd, withSchemas))),
    };
  }

  /** For the provider. */
  unpack(context: PackedContext): OperandContext {
    const unpack = (text: string): KubeObject =>
      parseJson(gunzipSync(Buffer.from(text, "base64")).toString()) as KubeObject;
    const crds = context.crds.map((text) => cached(this.unpacked, text, () => unpack(text)));
    return { ...context, crds };
  }
}

export type PackedContext = Omit<OperandContext, "crds"> & { readonly crds: readonly string[] };
