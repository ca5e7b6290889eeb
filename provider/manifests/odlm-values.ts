import { isObject, type JsonObject } from "../common/json.js";
import { asBooleanOrList } from "../model/odlm.js";
import type { Field } from "./field.js";
import { defined } from "./model.js";

const TEMPLATE = "templatingValueFrom";
/** Of those that give a value, ODLM takes the last. */
const REFERENCES = ["configMapKeyRef", "secretKeyRef", "objectRef"];
const SOURCES = ["literal", "boolean", "array", "map", ...REFERENCES];
const COMPARISONS = ["equal", "notEqual", "greaterThan", "lessThan"];

function readReference(parent: Field, type: string, defaultNamespace: string | undefined): JsonObject {
  const keys = type === "objectRef" ? ["apiVersion", "kind", "name", "path"] : ["name", "key"];
  const field = parent.get(type).only(...keys, "namespace");
  const values = Object.fromEntries(keys.map((key) => [key, field.get(key).required().text()]));
  if (values.path !== undefined && !/(^|\+)\.[^+]/.test(values.path))
    field.get("path").fail(`must start with a dot, as in .spec.host. ODLM takes anything else as the value itself.`);
  return { [type]: defined({ ...values, namespace: field.get("namespace").name() ?? defaultNamespace }) };
}

/** The only one of `keys` that the mapping has. */
function chosenKey(field: Field, keys: readonly string[]): string | undefined {
  const [key, second] = keys.filter((name) => field.only(...keys).get(name).isSet);
  if (second !== undefined) field.get(second).fail(`can't stand beside ${key}. Keep one.`);
  return key;
}

/** A side of a comparison, a branch, or an item of its array. */
function readSource(source: Field, namespace: string | undefined): unknown {
  const type = chosenKey(source, SOURCES);
  if (type === undefined) return undefined;
  const field = source.get(type);
  if (type === "literal") return field.text();
  if (type === "boolean") return field.flag();
  if (type === "array") return field.items().flatMap((item) => [readItem(item, namespace)].filter(isGiven));
  if (type !== "map") return { $valueFrom: { ...readReference(source, type, namespace), required: false } };
  const isSource = (entry: Field): boolean => isObject(entry.value) && SOURCES.some((key) => entry.get(key).isSet);
  return defined(
    Object.fromEntries(
      field.entries().map(([key, entry]) => [key, isSource(entry) ? readItem(entry, namespace) : entry.data()]),
    ),
  );
}

function isGiven(value: unknown): boolean {
  return value !== undefined;
}

/** Inside an array or a map, a literal keeps its type. */
function readItem(item: Field, namespace: string | undefined): unknown {
  return chosenKey(item, SOURCES) === "literal" ? item.get("literal").data() : readSource(item, namespace);
}

function readExpression(expression: Field, namespace: string | undefined): unknown {
  const operators = [...COMPARISONS, "and", "or", "not"];
  const operator = chosenKey(expression, operators);
  if (operator === undefined) return expression.fail(`needs one of ${operators.join(", ")}.`);
  const field = expression.get(operator);
  if (operator === "not") return { not: readExpression(field, namespace) };
  if (!COMPARISONS.includes(operator))
    return { [operator]: field.items().map((item) => readExpression(item, namespace)) };
  field.only("left", "right");
  const side = (key: string): unknown => readSource(field.get(key).required(), namespace) ?? "";
  return { [operator]: { left: side("left"), right: side("right") } };
}

function converted(value: unknown): unknown {
  return typeof value === "string" ? asBooleanOrList(value) : value;
}

function readConditional(conditional: Field, namespace: string | undefined): JsonObject {
  conditional.only("expression", "then", "else");
  return defined({
    expression: readExpression(conditional.get("expression"), namespace),
    then: converted(readSource(conditional.get("then"), namespace)),
    else: converted(readSource(conditional.get("else"), namespace)),
  });
}

/** Several sources become a chain: each has the next weaker one as its default. */
function readTemplate(template: Field, namespace: string | undefined): unknown {
  template.only(...REFERENCES, "conditional", "default", "required");
  const fallback = template.get("default").only(...REFERENCES, "defaultValue", "required");
  const required = template.get("required").flag() === true || fallback.get("required").flag() === true;
  if (template.get("conditional").isSet) {
    for (const key of [...REFERENCES, "default"]) template.get(key).ignore("the conditional decides the value.");
    return { $valueFrom: defined({ conditional: readConditional(template.get("conditional"), namespace), required }) };
  }
  const sources = [fallback, template].flatMap((parent) =>
    REFERENCES.filter((type) => parent.get(type).isSet).map((type) => readReference(parent, type, namespace)),
  );
  const value = sources.reduce<unknown>(
    (weaker, source, at) => ({
      $valueFrom: defined({ ...source, default: weaker, required: at === sources.length - 1 ? required : undefined }),
    }),
    converted(fallback.get("defaultValue").text()),
  );
  return value ?? template.fail("needs a secretKeyRef, a configMapKeyRef, an objectRef, a conditional or a default.");
}

/** A mapping's data, with each `templatingValueFrom` as the `$valueFrom` that is read from the cluster at apply. */
export function templatedData(mapping: Field, namespace: string | undefined): JsonObject {
  if (mapping.entries().length === 0) return {};
  const data = mapping.data((field) =>
    field.get(TEMPLATE).value === undefined
      ? undefined
      : { value: readTemplate(field.only(TEMPLATE).get(TEMPLATE), namespace) },
  );
  return isObject(data) ? data : (mapping.fail("must be a mapping.") ?? {});
}
