import { OlmError } from "../common/errors.js";
import type { FindingCode, WarningCode } from "./findings-table.js";

/** A check that the `force` option can waive. */
export type ForceName =
  "dependencies" | "clusterRequirements" | "upgradeEdges" | "crdSafety" | "permissions" | "readiness";

export const FORCE_NAMES: readonly ForceName[] = [
  "dependencies",
  "clusterRequirements",
  "upgradeEdges",
  "crdSafety",
  "permissions",
  "readiness",
];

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

export function blocker(code: FindingCode, message: string): Finding;
export function blocker(code: WarningCode, message: string, waivedBy: ForceName | undefined): Finding;
export function blocker(code: FindingCode, message: string, waivedBy?: ForceName): Finding {
  return waivedBy ? { code, severity: "error", message, waivedBy } : { code, severity: "error", message };
}

export function warning(code: WarningCode, message: string): Finding {
  return { code, severity: "warning", message };
}

export function forcedWarning(code: WarningCode, message: string, forced: ForceName): Finding {
  return { code, severity: "warning", message, forced };
}

export function note(code: FindingCode, message: string): Finding {
  return { code, severity: "info", message };
}

export function blockersOf(findings: readonly Finding[]): string[] {
  return findings.filter(({ severity }) => severity === "error").map(({ message }) => message);
}

/** Throws the errors among them, if there are any. */
export function refuseOn(findings: readonly Finding[]): void {
  if (blockersOf(findings).length > 0) throw new OlmError(blockersOf(findings));
}
