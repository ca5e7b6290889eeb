import { createRequire } from "node:module";
import type { CelEnv, CelInput, CelResult } from "@bufbuild/cel";
import { cached } from "../common/cached.js";
import { isObject, LargeInteger } from "../common/json.js";
import { declaredField, fieldSchema, invalid, type Schema, type SchemaProblem } from "./model.js";

type Cel = typeof import("@bufbuild/cel");
type Program = (bindings: { self: CelInput; oldSelf: CelInput }) => CelResult;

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

/**
 * Kubernetes compares some lists in any order, and this library can't. So `a == b` becomes `a == b || guarded(a) ==
 * guarded(b)`, which gives no answer for lists and mappings unless they are equal in order too.
 */
function guardComparisons(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  Object.values(node).forEach(guardComparisons);
  if (isObject(node) && (node.function === "_==_" || node.function === "_!=_") && Array.isArray(node.args)) {
    const operands = node.args as object[];
    const call = (name: unknown, args: object[]): object => ({
      ...operands[0],
      exprKind: { case: "callExpr", value: { function: name, args } },
    });
    const guarded = operands.map((operand) => call(ORDERED, [operand]));
    node.args = [call(node.function, operands), call(node.function, guarded)];
    node.function = node.function === "_==_" ? "_||_" : "_&&_";
  }
}

const programs = new Map<string, Program>();
let engine: { cel: Cel; env: CelEnv } | undefined;

/** `oldSelf` is `self`. Throws the errors of CEL, and for what only Kubernetes has. */
function evaluate(expression: string, self: CelInput): CelInput {
  const { cel, env } = (engine ??= loadEngine());
  const program = cached(programs, expression, () => {
    const parsed = cel.parse(expression);
    guardComparisons(parsed.expr);
    return cel.plan(env, parsed);
  });
  const result = program({ self, oldSelf: self });
  if (cel.isCelError(result)) throw result;
  return result;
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

function toCel(schema: Schema, value: unknown): CelInput {
  if (value instanceof LargeInteger) return schema.type === "number" ? Number(value) : BigInt(value.digits);
  if (typeof value === "number") return schema.type !== "number" && Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value === "string") {
    if (schema.format === "byte") return Buffer.from(value, "base64");
    const conversion = CONVERSIONS.get(schema.format ?? "");
    return conversion ? evaluate(conversion, value) : value;
  }
  if (Array.isArray(value)) return value.map((item) => toCel(schema.items ?? {}, item));
  if (!isObject(value)) return value as boolean | null;
  const fields = new Map<string, CelInput>();
  for (const [key, item] of Object.entries(value)) {
    const declared = declaredField(schema, key) !== undefined;
    if (declared && item === null) continue;
    const converted = toCel(fieldSchema(schema, key) ?? {}, item);
    for (const name of declared ? namesInRules(key) : [key]) fields.set(name, converted);
  }
  return fields;
}

/** The errors that the API server has too, as they lie in the value. Any other may be this library's alone. */
const FAULT_OF_VALUE =
  /^field not found|out of bounds|by zero$|overflow|^Cannot convert .* to a BigInt|^Failed to parse/;

/** `a || b` fails with the errors of both sides, and one that only we can't evaluate might have decided. */
function liesInValue(error: unknown): boolean {
  const { message, cause = [] } = error as Error;
  return FAULT_OF_VALUE.test(message) && [cause].flat().every(liesInValue);
}

/**
 * The `x-kubernetes-validations` that say no, or that fail on the value, which the API server takes for a no. It has the
 * last word on a new object, but is never asked about a stored one. So there a rule that can't be evaluated is told too,
 * and a rule on changes meets an edit that leaves its value as it is.
 */
export function brokenRules(schema: Schema, value: unknown, path: string, isStored: boolean): SchemaProblem[] {
  let self: CelInput | undefined;
  return (schema["x-kubernetes-validations"] ?? []).flatMap(({ rule, message, fieldPath }): SchemaProblem[] => {
    if (!isStored && /\boldSelf\b/.test(rule)) return [];
    const at = `${path}${fieldPath ?? ""}`.replace(/^\./, "");
    const inOneLine = (text: string): string => text.trim().replace(/\s+/g, " ");
    try {
      self ??= toCel(schema, value);
      if (evaluate(rule, self) !== false) return [];
      // A messageExpression is passed over, because it would quote the values.
      return [{ ...invalid(at, `breaks a rule of the CRD: ${inOneLine(message ?? rule)}`), rule }];
    } catch (error) {
      if (!liesInValue(error))
        return isStored ? [{ path: at, message: `has the rule ${inOneLine(rule)}`, kind: "unchecked", rule }] : [];
      const field = /^field not found: (\w+)$/.exec((error as Error).message)?.[1];
      const cause = field && rule.includes(field) ? `lacks ${field} for` : "has a value that ends in an error in";
      return [{ ...invalid(at, `${cause} a rule of the CRD: ${inOneLine(rule)}`), rule }];
    }
  });
}
