import { dig } from "../common/json.js";
import { anything, fields, inTurn, rule, text, type FieldRules, type Shape } from "../common/shape.js";
import { conditionText, withheld } from "../k8s/health.js";
import { jsonPathShape, valuesAt } from "../k8s/json-path.js";
import type { KubeObject } from "../k8s/objects.js";
import { conditionOf } from "../k8s/types.js";
import type { Expectation } from "./change.js";

export function expectationShape(more: Record<string, Shape> = {}, rules: FieldRules = {}): Shape {
  return inTurn(
    fields(
      { condition: text, jsonPath: jsonPathShape, equals: anything, ...more },
      { ...rules, oneOf: ["condition", "jsonPath"] },
    ),
    rule(
      "given `equals` with `jsonPath`, and only then",
      (value) => (dig(value, "jsonPath") === undefined) === (dig(value, "equals") === undefined),
    ),
  );
}

function staleness(object: KubeObject, observed: unknown): string | undefined {
  const { generation = 0 } = object.metadata;
  return typeof observed === "number" && observed < generation
    ? `its status is stale (observedGeneration ${observed}, generation ${generation})`
    : undefined;
}

/** Why the object doesn't meet the expectation, in its own words unless its status may repeat a secret. */
export async function unmet(
  object: KubeObject,
  { condition: type, jsonPath = "", equals }: Expectation,
  isSecret = false,
): Promise<string | undefined> {
  const observed = dig(object, "status", "observedGeneration");
  if (type !== undefined) {
    const condition = conditionOf(object, type);
    if (!condition) return `it has no ${type} condition`;
    if (condition.status === "True") return staleness(object, condition.observedGeneration ?? observed);
    if (!isSecret || !condition.message) return conditionText(condition);
    return `${conditionText({ ...condition, message: undefined })}, ${withheld(object)}`;
  }
  const values = (await valuesAt(object, jsonPath)).map((value) =>
    typeof value === "string" ? value : JSON.stringify(value),
  );
  if (values.length > 0 && values.every((value) => value === String(equals))) return staleness(object, observed);
  if (isSecret && values.length > 0) return `${jsonPath} isn't "${String(equals)}", ${withheld(object)}`;
  return `${jsonPath} is ${values.length === 0 ? "not set" : `"${values.join(", ")}"`}, not "${String(equals)}"`;
}
