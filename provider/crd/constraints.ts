import { canonicalJson, dig, isObject, LargeInteger, type JsonObject } from "../common/json.js";
import { countOf, someOf } from "../common/plural.js";
import { hasUnknowns, UNKNOWN } from "../common/unknown.js";
import { fitsPattern, unmetFormat } from "./formats.js";
import { namingProblems, OBJECT_META } from "./metadata.js";
import { childPath, fieldSchema, invalid, type Schema, type SchemaProblem } from "./model.js";
import { brokenRules } from "./rules.js";

/** `isStored`: the cluster holds the object already. */
type Check<T> = (schema: Schema, value: T, path: string, isStored: boolean) => SchemaProblem[];

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "a string",
  integer: "an integer",
  number: "a number",
  boolean: "a boolean",
  array: "a list",
  object: "an object",
};

function typeOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) || value instanceof LargeInteger ? "integer" : typeof value;
}

function wrongType(schema: Schema, value: unknown): string | undefined {
  const allowed = schema["x-kubernetes-int-or-string"] ? ["integer", "string"] : schema.type ? [schema.type] : [];
  const actual = typeOf(value);
  if (allowed.length === 0 || allowed.includes(actual)) return undefined;
  if ((actual === "integer" && schema.type === "number") || (actual === "null" && schema.nullable)) return undefined;
  const name = (type: string): string => TYPE_NAMES[type] ?? type;
  return `must be ${allowed.map(name).join(" or ")}, not ${actual === "number" && allowed.includes("integer") ? "a fraction" : name(actual)}.`;
}

function sizeFaults(size: number, least: number | undefined, most: number | undefined, unit: string): string[] {
  const count = (n: number): string => countOf(n, unit);
  if (size < (least ?? 0)) return [`must have at least ${count(least ?? 0)}.`];
  return size > (most ?? Infinity) ? [`must have at most ${count(most ?? 0)}.`] : [];
}

function textFaults({ minLength, maxLength, pattern, format }: Schema, text: string): string[] {
  const faults =
    minLength || maxLength !== undefined ? sizeFaults([...text].length, minLength, maxLength, "character") : [];
  if (pattern && !fitsPattern(pattern, text)) faults.push(`must match the pattern ${pattern}`);
  const expected = format && unmetFormat(format, text);
  return expected ? [...faults, `must be ${expected}.`] : faults;
}

function numberFaults(schema: Schema, value: number): string[] {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  const [least, most] = [Number(minimum ?? NaN), Number(maximum ?? NaN)];
  const faults: string[] = [];
  if (exclusiveMinimum ? value <= least : value < least) {
    faults.push(`must be ${exclusiveMinimum ? "more than" : "at least"} ${minimum}.`);
  }
  if (exclusiveMaximum ? value >= most : value > most) {
    faults.push(`must be ${exclusiveMaximum ? "less than" : "at most"} ${maximum}.`);
  }
  const times = multipleOf ? value / multipleOf : 0;
  if (Math.abs(times - Math.round(times)) > 1e-9 * Math.abs(times)) faults.push(`must be a multiple of ${multipleOf}.`);
  return faults;
}

const checkEnum: Check<unknown> = (schema, value, path) => {
  if (!schema.enum?.length || hasUnknowns(value)) return [];
  const allowed = schema.enum.map(canonicalJson);
  return allowed.includes(canonicalJson(value)) ? [] : [invalid(path, `must be one of ${someOf(allowed, 20)}.`)];
};

const checkDuplicates: Check<unknown[]> = (schema, list, path) => {
  const type = schema["x-kubernetes-list-type"];
  if (type !== "set" && type !== "map") return [];
  const keys = schema["x-kubernetes-list-map-keys"] ?? [];
  const firstAt = new Map<string, number>();
  return list.flatMap((item, at) => {
    const identity = type === "set" ? item : keys.map((key) => dig(item, key));
    if (item === UNKNOWN || hasUnknowns(identity)) return [];
    const text = canonicalJson(identity);
    const first = firstAt.get(text) ?? at;
    firstAt.set(text, first);
    const what = type === "set" ? "value" : keys.join(" and ");
    return first === at ? [] : [invalid(`${path}[${at}]`, `has the same ${what} as item ${first}.`)];
  });
};

const checkList: Check<unknown[]> = (schema, list, path, isStored) => [
  ...sizeFaults(list.length, schema.minItems, schema.maxItems, "item").map((fault) => invalid(path, fault)),
  ...list.flatMap((item, at) => checkValue(schema.items ?? {}, item, `${path}[${at}]`, isStored)),
  ...checkDuplicates(schema, list, path, isStored),
];

const checkObject: Check<JsonObject> = (schema, object, path, isStored) => {
  const embedded = schema["x-kubernetes-embedded-resource"] === true;
  const required = [...(schema.required ?? []), ...(embedded ? ["apiVersion", "kind"] : [])];
  return [
    ...sizeFaults(Object.keys(object).length, schema.minProperties, schema.maxProperties, "field").map((fault) =>
      invalid(path, fault),
    ),
    ...[...new Set(required)]
      .filter((key) => !Object.hasOwn(object, key))
      .map((key) => invalid(childPath(path, key), "is required.")),
    ...Object.entries(object).flatMap(([key, item]) => {
      const field = fieldSchema(schema, key);
      if (field) return checkValue(field, item, childPath(path, key), isStored);
      return schema.additionalProperties === false ? [invalid(childPath(path, key), "is not allowed.")] : [];
    }),
    ...(embedded ? checkMetadata(object, path, isStored) : []),
  ];
};

const checkAlternatives: Check<unknown> = (schema, value, path, isStored) => {
  // The API server reads a null branch as an empty one.
  const problemsOf = (branch: Schema | null): SchemaProblem[] => checkValue(branch ?? {}, value, path, isStored);
  const problems = (schema.allOf ?? []).flatMap(problemsOf);
  // What is unknown passes every branch, so only a complete value can be said to match too many.
  const isComplete = (): boolean => !hasUnknowns(value);
  for (const keyword of ["anyOf", "oneOf"] as const) {
    const results = (schema[keyword] ?? []).map(problemsOf);
    const matches = results.filter((result) => result.length === 0).length;
    if (results.length > 0 && matches === 0) {
      const reasons = results.flatMap((result) =>
        result
          .slice(0, 1)
          .map((first) =>
            `${first.path.slice(path.length).replace(/^\./, "")} ${first.message}`.trim().replace(/\.$/, ""),
          ),
      );
      problems.push(invalid(path, `fits none of its allowed forms: ${someOf([...new Set(reasons)], 5, "; or ")}.`));
    } else if (keyword === "oneOf" && matches > 1 && isComplete()) {
      const fields = [...new Set(schema.oneOf?.flatMap((branch) => branch.required ?? []))];
      const choice = fields.length > 0 ? ` (${someOf(fields, 10)})` : "";
      problems.push(invalid(path, `must fit exactly one of its allowed forms${choice}, but fits several.`));
    }
  }
  if (schema.not && isComplete() && problemsOf(schema.not).length === 0) {
    problems.push(invalid(path, "has a form that the schema forbids."));
  }
  return problems;
};

function checkByType(schema: Schema, value: unknown, path: string, isStored: boolean): SchemaProblem[] {
  if (typeof value === "string") return textFaults(schema, value).map((fault) => invalid(path, fault));
  if (typeof value === "number" || value instanceof LargeInteger)
    return numberFaults(schema, Number(value)).map((fault) => invalid(path, fault));
  if (Array.isArray(value)) return checkList(schema, value, path, isStored);
  return isObject(value) ? checkObject(schema, value, path, isStored) : [];
}

/** Everything that the API server would reject in a decoded value. */
export function checkValue(schema: Schema, value: unknown, path: string, isStored: boolean): SchemaProblem[] {
  if (value === UNKNOWN) return [];
  const typeFault = wrongType(schema, value);
  if (typeFault) return [invalid(path, typeFault)];
  const problems = checkEnum(schema, value, path, isStored);
  if (value === null) return problems;
  problems.push(...checkByType(schema, value, path, isStored), ...checkAlternatives(schema, value, path, isStored));
  if (schema["x-kubernetes-validations"] && !hasUnknowns(value)) {
    problems.push(...brokenRules(schema, value, path, isStored));
  }
  return problems;
}

export function checkMetadata(resource: JsonObject, path: string, isStored: boolean): SchemaProblem[] {
  return [
    ...checkValue(OBJECT_META, resource.metadata ?? {}, childPath(path, "metadata"), isStored),
    ...namingProblems(resource, path),
  ];
}
