import { inTurn, rule, text } from "../common/shape.js";

function withoutBraces(path: string): string {
  return path.trim().replace(/^\{\s*(.*?)\s*\}$/, "$1");
}

/** Catches the slips that would match nothing, and so be waited for until the timeout. */
function isWellFormed(path: string): boolean {
  const bare = withoutBraces(path).replace(/(?<=.)("[^"]*"|'[^']*')/g, "");
  const count = (character: string): number => bare.split(character).length;
  return !/[{}"']|(?<![=!<>])=(?!=)/.test(bare) && count("[") === count("]") && count("(") === count(")");
}

export const jsonPathShape = inTurn(
  text,
  rule(`one JSONPath, such as {.status.phase} or {.status.conditions[?(@.type=="Ready")].status}`, (path) =>
    isWellFormed(String(path)),
  ),
);

/** From kubectl's dialect to the library's, which starts with `$`, escapes no dots and has no negative index. */
function translated(path: string): string {
  return withoutBraces(path)
    .replace(/^\$?\.?(\[)?/, (_all, bracket?: string) => `$${bracket ?? "."}`)
    .replace(/\['[^']*'\]|\.((?:[^.[\\]+\\\.)+[^.[\\]+)/g, (all, key?: string) => (key ? `['${key}']` : all))
    .replaceAll("\\.", ".")
    .replace(/\[(-\d+)\]/g, (_all, index: string) => `[${index}:${Number(index) + 1 || ""}]`);
}

/** The values at a path in kubectl's dialect. */
export async function valuesAt(object: object, path: string): Promise<unknown[]> {
  const { JSONPath } = await import("jsonpath-plus");
  const found: unknown = JSONPath({ path: translated(path), json: object, ignoreEvalErrors: true });
  return Array.isArray(found) ? (found as unknown[]) : [];
}
