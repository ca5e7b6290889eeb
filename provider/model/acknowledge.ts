import { dig } from "../common/json.js";
import { inTurn, listOf, text, type Shape } from "../common/shape.js";
import { didYouMean } from "../common/suggest.js";
import type { Finding } from "./findings.js";
import { codesOf, FINDINGS } from "./findings-table.js";

/** Only a slip is refused. Any other code silences nothing, so a program outlives the warnings that it names. */
const codeShape: Shape = (value, path) => {
  const hint = Object.hasOwn(FINDINGS, String(value)) ? "" : didYouMean(String(value), codesOf("warning"));
  return hint ? [`${path} is no warning's code.${hint}`] : [];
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
