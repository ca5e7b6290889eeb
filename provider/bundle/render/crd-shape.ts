import { dig, isObject, objectsAt } from "../../common/json.js";
import { rule, type Shape } from "../../common/shape.js";
import { UNKNOWN } from "../../common/unknown.js";
import { describe, isCrd, type KubeObject } from "../../k8s/objects.js";
import { blocker } from "../../model/findings.js";
import type { Context } from "./context.js";

const BRANCHES = ["allOf", "anyOf", "oneOf"];
const TEXT = rule("a string", (value) => typeof value === "string");
const LIST = rule("a list", Array.isArray);
const RULES = rule(
  "a list of objects that each have a rule",
  (value) => Array.isArray(value) && value.every((item) => item === UNKNOWN || typeof dig(item, "rule") === "string"),
);

/** Only the keywords that our own schema checks rely on: the API server judges the rest. */
const KEYWORDS = new Map<string, Shape>([
  ["type", TEXT],
  ["format", TEXT],
  ["required", LIST],
  ["enum", LIST],
  ...BRANCHES.map((keyword) => [keyword, LIST] as const),
  ["x-kubernetes-list-map-keys", LIST],
  ["x-kubernetes-validations", RULES],
]);

function faultsAt(path: string, schema: unknown): string[] {
  if (!isObject(schema)) return [];
  return Object.entries(schema).flatMap(([keyword, value]) => {
    // The API server reads a null as unset.
    if (value === null || value === undefined || value === UNKNOWN) return [];
    const faults = KEYWORDS.get(keyword)?.(value, `${path}.${keyword}`) ?? [];
    if (faults.length > 0) return faults;
    if (keyword === "properties" || BRANCHES.includes(keyword))
      return Object.entries(value).flatMap(([key, nested]) => faultsAt(`${path}.${keyword}.${key}`, nested));
    return ["items", "additionalProperties", "not"].includes(keyword) ? faultsAt(`${path}.${keyword}`, value) : [];
  });
}

/** It judges the final objects, so that `postRender` can mend a bundle's schema. */
export function checkCrdSchemas(objects: readonly KubeObject[], { report }: Context): void {
  for (const crd of objects.filter(isCrd))
    for (const version of objectsAt(crd, "spec", "versions"))
      for (const fault of faultsAt("openAPIV3Schema", dig(version, "schema", "openAPIV3Schema")))
        report(
          blocker(
            "render-invalid",
            `${describe(crd)} has an invalid schema for ${String(version.name)}: ${fault} Choose another version, or correct it with postRender.`,
          ),
        );
}
