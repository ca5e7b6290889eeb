import { createRequire } from "node:module";
import type { CelEnv, CelInput, CelResult } from "@bufbuild/cel";
import { isObject, LargeInteger } from "../../common/json.js";
import { declaredField, fieldSchema, invalid, type Schema, type SchemaProblem } from "./model.js";

type Cel = typeof import("@bufbuild/cel");
export type Evaluate = (expression: string, self: CelInput) => CelInput;
type Program = (bindings: { self: CelInput }) => CelResult;

const ORDERED = "orderedOnly";
const CONVERSIONS = new Map([
  ["duration", "duration(self)"],
  ["date-time", "timestamp(self)"],
  ["date", "timestamp(self + 'T00:00:00Z')"],
]);

function loadEngine(): { cel: Cel; env: CelEnv } {
  const load = createRequire(__filename);
  const cel = load("@bufbuild/cel") as Cel;
  const { strings } = load("@bufbuild/cel/ext") as typeof import("@bufbuild/cel/ext");
  const ordered = cel.celFunc(ORDERED, [cel.CelScalar.DYN], cel.CelScalar.DYN, (value) => {
    if (cel.isCelMap(value) || (cel.isCelList(value) && value.size > 0)) throw new Error("order may not matter");
    return value;
  });
  return { cel, env: cel.celEnv({ funcs: [...strings, ordered] }) };
}

/** Kubernetes compares some lists in any order, and this library can't: make such a comparison give no answer. */
function guardComparisons(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  Object.values(node).forEach(guardComparisons);
  if (isObject(node) && (node.function === "_==_" || node.function === "_!=_") && Array.isArray(node.args)) {
    node.args = node.args.map((operand: object) => ({
      ...operand,
      exprKind: { case: "callExpr", value: { function: ORDERED, args: [operand] } },
    }));
  }
}

/** Evaluates expressions, and compiles each once. It throws for syntax or functions that only Kubernetes has. */
export function celEvaluator(): Evaluate {
  const programs = new Map<string, Program>();
  let engine: { cel: Cel; env: CelEnv } | undefined;
  return (expression, self) => {
    const { cel, env } = (engine ??= loadEngine());
    let program = programs.get(expression);
    if (!program) {
      const parsed = cel.parse(expression);
      guardComparisons(parsed.expr);
      program = cel.plan(env, parsed);
      programs.set(expression, program);
    }
    const result = program({ self });
    if (cel.isCelError(result)) throw result;
    return result;
  };
}

/** The names under which rules reach a field: `a-b` as `a__dash__b`, a keyword as `__namespace__`. */
function namesInRules(key: string): string[] {
  const escaped = key
    .replaceAll("__", "__underscores__")
    .replaceAll(".", "__dot__")
    .replaceAll("-", "__dash__")
    .replaceAll("/", "__slash__");
  return [escaped, `__${key}__`];
}

function toCel(schema: Schema, value: unknown, evaluate: Evaluate): CelInput {
  if (value instanceof LargeInteger) return schema.type === "number" ? Number(value) : BigInt(value.digits);
  if (typeof value === "number") return schema.type !== "number" && Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value === "string") {
    if (schema.format === "byte") return Buffer.from(value, "base64");
    const conversion = CONVERSIONS.get(schema.format ?? "");
    return conversion ? evaluate(conversion, value) : value;
  }
  if (Array.isArray(value)) return value.map((item) => toCel(schema.items ?? {}, item, evaluate));
  if (!isObject(value)) return value as boolean | null;
  const fields = new Map<string, CelInput>();
  for (const [key, item] of Object.entries(value)) {
    const declared = declaredField(schema, key) !== undefined;
    if (declared && item === null) continue;
    const converted = toCel(fieldSchema(schema, key) ?? {}, item, evaluate);
    for (const name of declared ? namesInRules(key) : [key]) fields.set(name, converted);
  }
  return fields;
}

/** `x-kubernetes-validations` that plainly say no. A rule that can't be evaluated here is left to the API server. */
export function brokenRules(schema: Schema, value: unknown, path: string, evaluate: Evaluate): SchemaProblem[] {
  let self: CelInput | undefined;
  return (schema["x-kubernetes-validations"] ?? []).flatMap(({ rule, message, fieldPath }) => {
    if (/\boldSelf\b/.test(rule)) return [];
    try {
      self ??= toCel(schema, value, evaluate);
      if (evaluate(rule, self) !== false) return [];
    } catch {
      return [];
    }
    // A messageExpression is passed over, because it would quote the values.
    const reason = (message ?? rule).trim().replace(/\s+/g, " ");
    return [invalid(`${path}${fieldPath ?? ""}`.replace(/^\./, ""), `breaks a rule of the CRD: ${reason}`)];
  });
}
