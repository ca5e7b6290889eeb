import type { JsonObject } from "../../common/json.js";
import { DNS_LABEL, isDnsLabel } from "../../k8s/dns-names.js";
import type { Bundle } from "../model.js";
import { suffixed, toDnsLabel } from "../names.js";
import { deploymentConfigSchema } from "./deployment-schema.js";

export type Modes = Readonly<Record<"all" | "own" | "single" | "multi", boolean>>;

export function modesOf({ installModes }: Pick<Bundle, "installModes">): Modes {
  return {
    all: installModes.includes("AllNamespaces"),
    own: installModes.includes("OwnNamespace"),
    single: installModes.includes("SingleNamespace"),
    multi: installModes.includes("MultiNamespace"),
  };
}

/** The part of the schema that depends on the bundle. It lets any `deploymentConfig` pass. */
export function watchSchema({ all, own, single, multi }: Modes, namespace: string): JsonObject {
  const label = { maxLength: 63, pattern: DNS_LABEL.source, ...(own ? {} : { not: { const: namespace } }) };
  const properties: JsonObject = {};
  const choices: JsonObject[] = [];
  const offer = (key: string, type: string, schema: JsonObject): void => {
    properties[key] = { type: all || (multi && (own || single)) ? [type, "null"] : type, ...schema };
    choices.push({ required: [key], properties: { [key]: { type } } });
  };
  if (own || single)
    offer("watchNamespace", "string", {
      description: "The one namespace that the operator watches.",
      ...(single ? label : { enum: all || multi ? [namespace, null] : [namespace] }),
    });
  if (multi)
    offer("watchNamespaces", "array", {
      description: "The namespaces that the operator watches.",
      minItems: 1,
      uniqueItems: true,
      items: { type: "string", ...label },
    });
  const howMany =
    choices.length === 2
      ? all
        ? { not: { allOf: choices } }
        : { oneOf: choices }
      : all
        ? {}
        : { required: Object.keys(properties) };
  return {
    type: "object",
    properties: { ...properties, deploymentConfig: true },
    additionalProperties: false,
    ...howMany,
  };
}

/** The JSON Schema of `config` for a bundle installed in a namespace. */
export function configSchema(bundle: Pick<Bundle, "installModes">, namespace: string): JsonObject {
  const schema = watchSchema(modesOf(bundle), namespace);
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    ...schema,
    properties: { ...(schema.properties as JsonObject), deploymentConfig: deploymentConfigSchema },
  };
}

/** The bundle's suggestion, else its package's name. */
export function defaultNamespace(bundle: Pick<Bundle, "suggestedNamespace" | "package">): string {
  const suggested = bundle.suggestedNamespace ?? "";
  return isDnsLabel(suggested) ? suggested : toDnsLabel(bundle.package);
}

/** A namespace that the modes let the operator watch: its own if possible. */
export function watchable({ own }: Modes, namespace: string): string {
  if (own) return namespace;
  const other = suffixed(namespace, "watch");
  return other === namespace ? suffixed(namespace, "watched") : other;
}

/** The least config that the bundle accepts; `undefined` where it needs none. */
export function defaultConfig(bundle: Pick<Bundle, "installModes">, namespace: string): JsonObject | undefined {
  const modes = modesOf(bundle);
  if (modes.all) return undefined;
  if (modes.own || modes.single) return { watchNamespace: watchable(modes, namespace) };
  return modes.multi ? { watchNamespaces: [watchable(modes, namespace)] } : undefined;
}
