import type { FieldChange } from "../checks/schema/index.js";

export const REPORT_FORMAT = 1;

export type Risk = "escalation" | "secrets" | "wildcard";

export interface PermissionRow {
  /** `cluster`, `namespace x`, or `aggregated to view` and the like. */
  readonly scope: string;
  /** `apps/deployments`, `secrets (name)` or `/metrics`. */
  readonly target: string;
  readonly verbs: readonly string[];
  readonly risks: readonly Risk[];
  /** Only a version on the way to the target has it. */
  readonly temporary?: boolean;
}

export interface CrdChange {
  readonly name: string;
  readonly fields: readonly FieldChange[];
}

export interface Messages {
  readonly blockers: readonly string[];
  readonly warnings: readonly string[];
}

export type ReportedAction = "install" | "upgrade" | "downgrade" | "update" | "remove" | "none" | "unknown";

export interface ExtensionReport extends Messages {
  /** The resource's name. A removed extension has none. */
  readonly name?: string;
  readonly package: string;
  readonly action: ReportedAction;
  readonly blocked: boolean;
  readonly tentative: boolean;
  readonly namespace?: string;
  /** The installed version, if any, and then each one that the update would apply. */
  readonly versions: readonly string[];
  readonly permissions: { readonly gained: readonly PermissionRow[]; readonly lost: readonly PermissionRow[] };
  readonly crds: readonly CrdChange[];
  readonly images: { readonly added: readonly string[]; readonly removed: readonly string[] };
  readonly objects: { readonly added: readonly string[]; readonly pruned: readonly string[] };
  readonly notes: readonly string[];
}

/** What a catalog, a set or an operand has to say. */
export interface ResourceReport extends Messages {
  readonly type: string;
  readonly name: string;
}

/** The JSON report. docs/ci.md describes it to users. */
export interface Report {
  readonly format: number;
  /** `organization/project/stack`. */
  readonly stack: string;
  /** The program ended with an error. */
  readonly failed: boolean;
  /** The extensions that weren't planned yet when this was written. */
  readonly unplanned: readonly string[];
  readonly extensions: readonly ExtensionReport[];
  readonly resources: readonly ResourceReport[];
}
