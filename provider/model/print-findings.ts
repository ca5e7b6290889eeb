import { OlmError } from "../common/errors.js";
import { printable } from "../common/printable.js";
import type { Secrets } from "../k8s/secrets.js";
import { isAcknowledged } from "./acknowledge.js";
import { errorsOf, type Finding } from "./findings.js";

/** The secrets to mask, and the codes of the warnings to leave out. */
export interface Audience {
  readonly secrets?: Secrets;
  readonly acknowledged?: readonly string[];
}

/** The code ends the first line, as the others may be YAML or commands to copy. */
function textOf({ code, message }: Finding, { secrets }: Audience): string {
  // Redacted first, as the code would split a secret of several lines.
  return printable(secrets?.redact(message) ?? message).replace(/$/m, ` [${code}]`);
}

/** One as it is, and several as a list. */
function listOf(findings: readonly Finding[], audience: Audience): string {
  return new OlmError(findings.map((finding) => textOf(finding, audience))).message;
}

/** The errors among some findings as one text, for a failure's message. */
export function errorText(findings: readonly Finding[], audience: Audience = {}): string {
  return listOf(errorsOf(findings), audience);
}

/**
 * How the program, the provider and the command line print findings. The warnings of one code are one message, and so
 * are the errors, which come last.
 */
export function printFindings<Written>(
  findings: readonly Finding[],
  write: (severity: Finding["severity"], text: string) => Written,
  audience: Audience = {},
): Written[] {
  const others = findings.filter((each) => each.severity !== "error" && !isAcknowledged(each, audience.acknowledged));
  const groups = Map.groupBy(others, (each) => (each.severity === "warning" ? each.code : each)).values();
  return [...groups, errorsOf(findings)].flatMap((same) =>
    same[0] ? [write(same[0].severity, listOf(same, audience))] : [],
  );
}
