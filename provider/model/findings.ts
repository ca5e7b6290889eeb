import { OlmError, problemsOf } from "../common/errors.js";
import { FINDINGS, type FindingCode, type ForceName } from "./findings-table.js";

/** Something to tell the user about one extension. An error stops the run before anything is written. */
export interface Finding {
  /** Stays the same when the message is reworded, and when an error is waived or softened to a warning. */
  readonly code: FindingCode;
  readonly severity: "error" | "warning" | "info";
  readonly message: string;
  /** The `force` name that turns this error into a warning. Whoever shows the finding adds the line to write. */
  readonly waivedBy?: ForceName;
  /** On a warning that tells of a check which was waived. */
  readonly forced?: ForceName;
  /** On a warning that tells of a storage migration. `count` is unset where the objects can't be listed. */
  readonly rewrite?: { readonly crd: string; readonly count?: number };
  /** Set where a resource that is still to be created could cure the error. */
  readonly curable?: boolean;
}

/** A fact about an extension, in the shape of a Kubernetes condition. */
export interface Condition {
  readonly type: string;
  readonly status: "True" | "False";
  readonly reason: string;
  readonly message: string;
}

export function blocker(code: FindingCode, message: string): Finding {
  const { waiver } = FINDINGS[code];
  return { code, severity: "error", message, ...(waiver && { waivedBy: waiver }) };
}

export function warning(code: FindingCode, message: string): Finding {
  return { code, severity: "warning", message };
}

/** Tells of a check that was waived before it could give an error. */
export function forcedWarning(code: FindingCode, message: string): Finding {
  return { ...warning(code, message), forced: FINDINGS[code].waiver };
}

export function note(code: FindingCode, message: string): Finding {
  return { code, severity: "info", message };
}

export function invalidOptions(problems: readonly string[]): Finding[] {
  return problems.map((problem) => blocker("options-invalid", problem));
}

/** Each message once. */
export function distinctFindings(findings: readonly Finding[]): Finding[] {
  return [...new Map(findings.map((finding) => [finding.message, finding])).values()];
}

export function withoutSecrets(findings: readonly Finding[], secrets: { redact(text: string): string }): Finding[] {
  return findings.map((finding) => ({ ...finding, message: secrets.redact(finding.message) }));
}

export function errorsOf(findings: readonly Finding[]): Finding[] {
  return findings.filter(({ severity }) => severity === "error");
}

export function hasErrors(findings: readonly Finding[]): boolean {
  return errorsOf(findings).length > 0;
}

export function blockersOf(findings: readonly Finding[]): string[] {
  return errorsOf(findings).map(({ message }) => message);
}

/** Errors that keep their codes while they are thrown. */
export class Refusal extends OlmError {
  constructor(readonly findings: readonly Finding[]) {
    super(blockersOf(findings));
  }
}

/** Throws the errors among them, if there are any. */
export function refuseOn(findings: readonly Finding[]): void {
  if (hasErrors(findings)) throw new Refusal(findings);
}

function codeOf(error: unknown): FindingCode | undefined {
  if (error instanceof Refusal) return errorsOf(error.findings)[0]?.code;
  return error instanceof Error ? codeOf(error.cause) : undefined;
}

/** What was thrown, as findings. An error that wraps a refusal has that one's code, and any other has `general`. */
export function blockersFrom(error: unknown, general: FindingCode = "planning-failed"): Finding[] {
  if (error instanceof Refusal) return errorsOf(error.findings);
  return problemsOf(error).map((message) => ({ code: codeOf(error) ?? general, severity: "error", message }));
}
