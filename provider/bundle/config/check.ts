import { createRequire } from "node:module";
import type { ErrorObject } from "ajv";
import { cloneJson, compareText, isObject, textAt, textsAt, type JsonObject } from "../../common/json.js";
import { didYouMean } from "../../common/suggest.js";
import { isDnsLabel } from "../../k8s/dns-names.js";
import { objectAt } from "../csv.js";
import type { Bundle } from "../model.js";
import { deploymentConfigSchema } from "./deployment-schema.js";
import { modesOf, watchable, watchSchema, type Modes } from "./schema.js";

export interface CheckedConfig {
  /** It is empty when the operator watches all namespaces. */
  readonly watched: readonly string[];
  readonly deploymentConfig: JsonObject;
  /** The problems quote no value but namespaces, since any other may be a secret. */
  readonly problems: readonly string[];
}

const WATCH_KEYS = ["watchNamespace", "watchNamespaces"];

function errorsOf(schema: JsonObject, data: unknown): ErrorObject[] {
  const { Ajv } = createRequire(__filename)("ajv") as typeof import("ajv");
  const ajv = new Ajv({
    allErrors: true,
    verbose: true,
    strict: false,
    meta: false,
    validateSchema: false,
    code: { optimize: false },
  });
  // Compiling is the slow part, so the schema of a key that isn't given is left out.
  const properties = Object.entries(objectAt(schema, "properties")).map(
    ([key, field]) => [key, key in objectAt(data) ? field : true] as const,
  );
  return ajv.validate({ ...schema, properties: Object.fromEntries(properties) }, data) ? [] : (ajv.errors ?? []);
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  array: "a list",
  object: "an object",
  string: "a string",
  number: "a number",
  integer: "a whole number",
  boolean: "true or false",
};

export function explain(root: string, error: ErrorObject): string {
  const steps = error.instancePath
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const at = root + steps.map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step}`)).join("");
  const params = error.params as JsonObject;
  switch (error.keyword) {
    case "additionalProperties": {
      const key = String(params.additionalProperty);
      const known = Object.keys(objectAt(error.parentSchema, "properties"));
      const hint =
        root === "config" && key in objectAt(deploymentConfigSchema, "properties")
          ? " It belongs inside deploymentConfig."
          : didYouMean(key, known) || ` It takes ${known.join(", ")}.`;
      return `${at} has the unknown key "${key}".${hint}`;
    }
    case "required":
      return `${at} needs "${String(params.missingProperty)}".`;
    case "type":
      return `${at} must be ${[params.type]
        .flat()
        .map((type) => TYPE_NAMES[String(type)])
        .join(" or ")}.`;
    case "enum":
      return `${at} must be one of ${textsAt(params, "allowedValues").filter(Boolean).join(", ")}.`;
    case "pattern":
      return `${at} must be a quantity such as "500m" or "128Mi".`;
    case "minLength":
      return `${at} must not be empty.`;
    default:
      return `${at} ${error.message ?? "is not valid"}.`;
  }
}

function watchFault(modes: Modes, namespace: string, config: JsonObject): string {
  const { watchNamespace: one, watchNamespaces: many } = config;
  if (one !== undefined && !modes.own && !modes.single) return "config.watchNamespace is not allowed";
  if (many !== undefined && !modes.multi) return "config.watchNamespaces is not allowed";
  const [hasOne, hasMany] = [one, many].map((value) => value !== undefined && value !== null);
  if (hasOne && hasMany) return "config takes watchNamespace or watchNamespaces, not both";
  if (!hasOne && !hasMany)
    return `config.${modes.own || modes.single ? "watchNamespace" : "watchNamespaces"} is required`;
  const key = hasOne ? "config.watchNamespace" : "config.watchNamespaces";
  const given: unknown[] = hasOne ? [one] : Array.isArray(many) ? many : [];
  if (given.length === 0 || new Set(given).size < given.length)
    return `${key} must list one or more different namespaces`;
  if (!given.every((name) => typeof name === "string" && isDnsLabel(name)))
    return `${key} must hold ${hasOne ? "one namespace's name" : "namespaces' names"} (lower-case letters, digits and "-", at most 63)`;
  if (!modes.own) return `${key} can't ${hasOne ? "be" : "include"} the install namespace "${namespace}"`;
  return `${key} is "${String(one)}", but must be the install namespace "${namespace}"`;
}

/** Says what is wrong, what the bundle can watch, and the line to write. */
function explainWatch(bundle: Bundle, namespace: string, config: JsonObject): string {
  const modes = modesOf(bundle);
  const example = watchable(modes, namespace);
  const which = modes.own
    ? modes.single
      ? "any one namespace"
      : "its own namespace"
    : "one namespace other than its own";
  const ways = [
    ...(modes.own || modes.single ? [`write config: { watchNamespace: "${example}" } to watch ${which}`] : []),
    ...(modes.multi ? [`write config: { watchNamespaces: ["${example}"] } to watch those listed`] : []),
    ...(modes.all ? ["leave it out to watch all namespaces"] : []),
  ].join(", or ");
  const supported = `${bundle.package} ${bundle.version} supports ${bundle.installModes.length === 1 ? "only " : ""}${bundle.installModes.join(", ")}`;
  return `${watchFault(modes, namespace, config)}: ${supported}. ${ways.charAt(0).toUpperCase()}${ways.slice(1)}.`;
}

function isAboutWatching({ keyword, instancePath, params }: ErrorObject): boolean {
  return (
    keyword !== "additionalProperties" || instancePath !== "" || WATCH_KEYS.includes(String(params.additionalProperty))
  );
}

function problemsIn(bundle: Bundle, namespace: string, config: JsonObject): string[] {
  const modes = modesOf(bundle);
  // A bundle without install modes is refused whatever its config.
  if (bundle.installModes.length === 0) return [];
  if (Object.keys(config).length === 0) return modes.all ? [] : [explainWatch(bundle, namespace, config)];
  const errors = errorsOf(watchSchema(modes, namespace), config);
  const nested = "deploymentConfig" in config ? errorsOf(deploymentConfigSchema, config.deploymentConfig) : [];
  return [
    ...(errors.some(isAboutWatching) ? [explainWatch(bundle, namespace, config)] : []),
    ...errors.filter((error) => !isAboutWatching(error)).map((error) => explain("config", error)),
    ...nested.map((error) => explain("config.deploymentConfig", error)),
  ];
}

export function checkConfig(bundle: Bundle, namespace: string, given: unknown = {}): CheckedConfig {
  // Through JSON, so that a key set to `undefined` is absent and a large integer is a number to the validator.
  const config = isObject(given) ? (JSON.parse(JSON.stringify(given)) as JsonObject) : undefined;
  const problems = config
    ? problemsIn(bundle, namespace, config)
    : ["config must be an object, such as { deploymentConfig: { … } }. Leave it out for none."];
  if (problems.length > 0) return { watched: [], deploymentConfig: {}, problems };
  const one = textAt(config, "watchNamespace");
  const watched = one === undefined ? textsAt(config, "watchNamespaces").sort(compareText) : [one];
  return { watched, deploymentConfig: objectAt(cloneJson(given), "deploymentConfig"), problems };
}
