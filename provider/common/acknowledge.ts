import { FINDING_CODES } from "./finding-codes.js";
import type { Finding } from "./findings.js";
import { dig } from "./json.js";
import { inTurn, listOf, text, type Shape } from "./shape.js";
import { didYouMean } from "./suggest.js";
import { ALWAYS_PRINTED, WARNING_CODES } from "./warning-codes.js";

const codeShape: Shape = (value, path) => {
  const isIn = (codes: readonly string[]): boolean => codes.includes(String(value));
  if (isIn(ALWAYS_PRINTED))
    return [`${path} names a warning of a Catalog, fromYaml, render, a refresh or a removal, which is always printed.`];
  if (isIn(WARNING_CODES)) return [];
  if (isIn(FINDING_CODES)) return [`${path} names an error or a note, and only warnings can be silenced.`];
  const hint = didYouMean(String(value), WARNING_CODES) || " A warning shows its code in square brackets.";
  return [`${path} is no warning's code.${hint}`];
};

export const acknowledgeShape = listOf(inTurn(text, codeShape));

/** The `acknowledge` among some options, of which any part may be unknown or wrong. */
export function acknowledgedIn(options: unknown): string[] {
  const codes = dig(options, "acknowledge");
  return Array.isArray(codes) ? codes.map(String) : [];
}

export function isAcknowledged({ severity, code }: Finding, codes: readonly string[] = []): boolean {
  return severity === "warning" && codes.includes(code);
}

/** A warning as it is printed. The code ends the first line, as the others may be YAML or commands to copy. */
export function withCode({ code, message }: Pick<Finding, "code" | "message">): string {
  return message.replace(/$/m, ` [${code}]`);
}
