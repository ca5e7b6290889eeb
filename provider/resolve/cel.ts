import { createRequire } from "node:module";
import { createContext, Script } from "node:vm";
import type * as Cel from "@bufbuild/cel";
import coerce from "semver/functions/coerce.js";
import { OlmError } from "../common/errors.js";
import { dig, isObject } from "../common/json.js";
import type { Property } from "../model/properties.js";
import { lazy, memoize } from "./memo.js";

const MAX_SECONDS = 2;

/** A test of a bundle's properties. It throws for a rule that doesn't parse. A rule that fails on a bundle doesn't match it. */
export function compileRule(rule: string): (properties: readonly Property[]) => boolean {
  const cel = createRequire(__filename)("@bufbuild/cel") as typeof Cel;
  const { DYN, INT } = cel.CelScalar;
  const semverCompare = cel.celFunc("semver_compare", [DYN, DYN], INT, (a, b) =>
    BigInt(tolerantVersion(a).compare(tolerantVersion(b))),
  );
  const program = cel.plan(cel.celEnv({ funcs: [semverCompare] }), cel.parse(rule));
  const sandbox = lazy(() => createContext());
  const call = new Script("evaluate()");
  return memoize((properties: readonly Property[]) => {
    const context = sandbox();
    context.evaluate = () => program({ properties: toInput(properties) });
    try {
      // Nested loops in a short rule can run for years, and a script's timeout is the only way to interrupt them.
      return call.runInContext(context, { timeout: MAX_SECONDS * 1000 }) === true;
    } catch (error) {
      if (dig(error, "code") !== "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
      throw new OlmError(
        `The CEL rule ${JSON.stringify(rule.slice(0, 200))} ran for over ${MAX_SECONDS} seconds on one bundle. ` +
          "Choose a version without this constraint, and tell the bundle's author.",
      );
    }
  });
}

function tolerantVersion(value: unknown): NonNullable<ReturnType<typeof coerce>> {
  const text = typeof value === "string" || typeof value === "number" || typeof value === "bigint" ? `${value}` : "";
  const version = /^\s*v?\d/.test(text) ? coerce(text, { includePrerelease: true }) : null;
  if (!version) throw new Error(`"${text}" is not a version`);
  return version;
}

function toInput(value: unknown): Cel.CelInput {
  if (Array.isArray(value)) return value.map(toInput);
  if (isObject(value)) return new Map(Object.entries(value).map(([key, item]) => [key, toInput(item)]));
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean" ? value : null;
}
