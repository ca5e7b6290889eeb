// Helm would follow a schema's `$ref` to a URL or a file, so it is told to skip validation, and ajv does it here.
import { explain } from "../bundle/config/check.js";
import { messageOf } from "../common/errors.js";
import { dig, isObject, type JsonObject } from "../common/json.js";
import { hasUnknowns, UNKNOWN } from "../common/unknown.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { documentIn, subchartsOf, type Chart, type ChartFolder, type Dependency } from "./chart.js";
import type { ChartFiles } from "./files.js";
import type { ErrorObject } from "ajv";
import { distance } from "fastest-levenshtein";

/** Maps merge, lists replace, and `null` removes a default. */
export function coalesce(defaults: unknown, given: unknown): unknown {
  if (!isObject(defaults) || !isObject(given)) return given === undefined ? defaults : given;
  const keys = Object.keys({ ...defaults, ...given }).filter((key) => given[key] !== null || !(key in defaults));
  return Object.fromEntries(keys.map((key) => [key, coalesce(defaults[key], given[key])]));
}

function isEnabled({ condition = "", tags = [] }: Dependency, values: unknown, topTags: unknown): boolean {
  const said = condition.split(",").map((path) => dig(values, ...path.trim().split(".")));
  const tagged = tags.map((tag) => dig(topTags, tag));
  return said.find((each) => typeof each === "boolean") ?? (tagged.includes(true) || !tagged.includes(false));
}

/** One chart's part of the values. */
interface Scope {
  /** Where it is in `config`. */
  readonly root: string;
  readonly given: unknown;
  readonly defaults: JsonObject;
  readonly values: JsonObject;
  readonly schema?: JsonObject;
}

function scopesOf(
  files: ChartFiles,
  folder: ChartFolder,
  root: string,
  given: unknown,
  inherited: unknown,
  topTags?: unknown,
): Scope[] {
  const defaults = documentIn(files, `${folder.path}values.yaml`) ?? {};
  const values = coalesce(defaults, isObject(inherited) ? inherited : {}) as JsonObject;
  const tags = topTags ?? values.tags ?? {};
  const below = subchartsOf(files, folder).flatMap((subchart) => {
    const listed = folder.dependencies.filter(({ name }) => name === subchart.name);
    return (listed.length > 0 ? listed : [{ name: subchart.name }]).flatMap((dependency: Dependency) => {
      const key = dependency.alias ?? dependency.name;
      const passed = coalesce(values[key] ?? {}, { global: values.global ?? {} });
      const scopes = scopesOf(files, subchart, `${root}.${key}`, dig(given, key), passed, tags);
      const withSubchart = { ...values, [key]: scopes[0]?.values };
      if (!isEnabled(dependency, withSubchart, tags)) return [];
      // A chart's schema sees its subcharts' defaults too.
      Object.assign(values, withSubchart);
      return scopes;
    });
  });
  return [{ root, given, defaults, values, schema: documentIn(files, `${folder.path}values.schema.json`) }, ...below];
}

/** What lies outside the chart is never fetched, so it allows anything. */
function withoutRemoteRefs(schema: JsonObject): JsonObject {
  const isRemote = (key: string, value: unknown): boolean =>
    /^\$(ref|id|schema)$/.test(key) && typeof value === "string" && !(key === "$ref" && value.startsWith("#"));
  return JSON.parse(JSON.stringify(schema), (key, value: unknown) =>
    isRemote(key, value) ? undefined : value,
  ) as JsonObject;
}

async function schemaProblems({ root, values }: Scope, schema: JsonObject): Promise<string[]> {
  const Ajv = String(schema.$schema).includes("2020")
    ? (await import("ajv/dist/2020.js")).Ajv2020
    : (await import("ajv")).Ajv;
  const options = {
    allErrors: true,
    verbose: true,
    strict: false,
    meta: false,
    validateSchema: false,
    validateFormats: false,
    unicodeRegExp: false,
  };
  const ajv = new Ajv({ ...options, code: { optimize: false } });
  let errors: ErrorObject[];
  try {
    errors = ajv.validate(withoutRemoteRefs(schema), JSON.parse(JSON.stringify(values))) ? [] : (ajv.errors ?? []);
  } catch (error) {
    return [`The chart's values.schema.json for ${root} can't be used: ${messageOf(error)}. Tell its author.`];
  }
  return errors
    .filter(({ data, keyword }) => data !== UNKNOWN && !(/Of$/.test(keyword) && hasUnknowns(data)))
    .map((error) => explain(root, error.keyword === "pattern" ? { ...error, keyword: "" } : error));
}

/** Many charts take keys that `values.yaml` doesn't list, so only a near miss of a key that isn't set counts. */
function slipsIn(given: unknown, defaults: unknown, path: string): string[] {
  if (!isObject(given) || !isObject(defaults)) return [];
  const sorted = (key: string): string => [...key].sort().join();
  return Object.keys(given).flatMap((key) => {
    if (Object.hasOwn(defaults, key)) return slipsIn(given[key], defaults[key], `${path}.${key}`);
    const isSlip = (known: string): boolean =>
      distance(key.toLowerCase(), known.toLowerCase()) <= 1 ||
      (distance(key, known) === 2 && sorted(key) === sorted(known));
    const meant = Object.keys(defaults).find(
      (known) => known.length > 2 && !Object.hasOwn(given, known) && isSlip(known),
    );
    return meant ? `${path}.${key} isn't in the chart's values.yaml. Did you mean "${meant}"?` : [];
  });
}

/** Checks `config` against the schemas of a chart and its subcharts. No message quotes a value. */
export async function checkValues(chart: Chart, config: unknown): Promise<Finding[]> {
  if (config !== undefined && !isObject(config))
    return [blocker("render-invalid", "config must be an object: the chart's values.")];
  const checks = scopesOf(chart.files, chart, "config", config, config).map(async (scope) =>
    scope.schema
      ? (await schemaProblems(scope, scope.schema)).map((problem) => blocker("render-invalid", problem))
      : slipsIn(scope.given, scope.defaults, scope.root).map((slip) => warning("config-key-unknown", slip)),
  );
  return (await Promise.all(checks)).flat();
}
