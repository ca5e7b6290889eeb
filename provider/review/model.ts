import type { FieldChange } from "../crd/index.js";

export const REPORT_FORMAT = 1;

/**
 * What a permission would let the operator do. Permissions are compared with the cluster's by effect, so what a
 * wildcard already allowed is no gain.
 *
 * - `escalation`: write or bind roles, impersonate, mint tokens, approve certificates, enter pods or nodes, or write
 *   webhooks; or it is bound to a role from outside.
 * - `secrets`: read or write Secrets.
 * - `wildcard`: do whatever a `*` in the rule comes to cover.
 */
export type Risk = "escalation" | "secrets" | "wildcard";

export interface PermissionRow {
  /** `cluster`, `namespace x`, or `aggregated to view` and the like. */
  readonly scope: string;
  /** `apps/deployments`, `secrets (name)` or `/metrics`. */
  readonly target: string;
  /** Who gets it, as `Group system:authenticated`. Unset for the extension's own service accounts. */
  readonly subject?: string;
  readonly verbs: readonly string[];
  readonly risks: readonly Risk[];
  /** Only a version on the way to the target has it. */
  readonly temporary?: boolean;
}

/** The riskiest first. */
export const LEVELS = ["high", "medium", "low"] as const satisfies readonly Level[];

/**
 * The risk of what a pod or a webhook gains.
 *
 * Every workload counts: the bundle's, prerequisites and operands, also custom kinds with a `spec.template`. What only
 * a version on the way has says so. A safeguard that goes is a gain.
 *
 * | Risk | Pods | Webhooks, admission policies and APIServices |
 * | - | - | - |
 * | `high` | Host paths, ports and namespaces; `privileged`; added capabilities; user 0; sysctls; SELinux labels; seccomp or AppArmor turned off; an unmasked `/proc`; a `privileged` Namespace; such settings that aren't known yet | Seeing Secrets; changing Kubernetes' own kinds; calling a URL; a new APIService |
 * | `medium` | The service account and its token; Secrets and volume claims; dropping `runAsNonRoot`, `allowPrivilegeEscalation: false`, a dropped capability, a seccomp profile or a read-only root | Other rules; selectors and match conditions; `failurePolicy`; the Service; a conversion webhook |
 * | `low` | What a new pod or container has by Kubernetes' defaults | A new one's selectors and `failurePolicy`; `matchPolicy`, reinvocation and side effects |
 *
 * What is lost is told without its value, such as the path: the cluster's value may be a secret that the program no
 * longer has, and so can't mask.
 */
export type Level = "high" | "medium" | "low";

/** Something that a pod or a webhook can do. */
export interface PrivilegeRow {
  /** `Deployment monitoring/grafana`. */
  readonly object: string;
  /** Its container or webhook. */
  readonly part?: string;
  readonly ability: string;
  /** Paths, capabilities, rules and the like. Empty for what is lost. */
  readonly values: readonly string[];
  readonly risk: Level;
  /** Only a version on the way to the target has it. */
  readonly temporary?: boolean;
  /** Its object has gone missing and is put back, so it may have had this before. */
  readonly restored?: boolean;
}

export interface Privileges {
  readonly gained: readonly PrivilegeRow[];
  readonly lost: readonly PrivilegeRow[];
}

export interface ObjectChanges {
  readonly added: readonly string[];
  /** Each is created in place of another, whose name differs only by the version or a role's hash. Neither is in `added` or `pruned`. */
  readonly renamed: readonly { readonly from: string; readonly to: string }[];
  readonly pruned: readonly string[];
  /** Those of `pruned` or `recreated` that take volumes or custom resources with them. */
  readonly prunedWithData: readonly string[];
  /** The preview's credentials can't tell whether these go or stay. */
  readonly maybePruned: readonly string[];
  readonly recreated: readonly string[];
  /** Those of `added` that are there already. */
  readonly adopted: readonly string[];
  readonly kept: readonly { readonly object: string; readonly because: string }[];
}

/** A field of a workload that changes. A list, or text of several lines, gives only the lines that differ. */
export interface WorkloadField {
  /** `spec.replicas`, or within the pod `containers[manager].env[LOG_LEVEL]`. */
  readonly path: string;
  /** `(not shown)` stands for a value on the cluster that may be a secret. */
  readonly removed: readonly string[];
  readonly added: readonly string[];
}

/** What changes in a workload that runs already, apart from the tags and digests that `images` lists. */
export interface WorkloadChange {
  readonly object: string;
  readonly fields: readonly WorkloadField[];
}

export interface CrdChange {
  readonly name: string;
  readonly fields: readonly FieldChange[];
}

export interface Messages {
  /** Every error, warning and note, with its code. */
  readonly findings: readonly {
    readonly code: string;
    readonly severity: "error" | "warning" | "info";
    readonly message: string;
  }[];
  readonly blockers: readonly string[];
  readonly warnings: readonly string[];
  /** The code of each of `warnings`. */
  readonly warningCodes: readonly string[];
  readonly acknowledged: readonly { readonly code: string; readonly message: string }[];
}

export type ReportedAction = "install" | "upgrade" | "downgrade" | "update" | "remove" | "none" | "unknown";

export interface ExtensionReport extends Messages {
  /** The resource's name. A removed extension has none. */
  readonly name?: string;
  readonly package: string;
  /** `update` is a change at the same version. */
  readonly action: ReportedAction;
  readonly blocked: boolean;
  /** The cluster or an option isn't known yet. */
  readonly tentative: boolean;
  readonly namespace?: string;
  /** The namespace that it leaves. */
  readonly movedFrom?: string;
  /** The installed version, if any, and then each one that the update would apply. */
  readonly versions: readonly string[];
  readonly permissions: { readonly gained: readonly PermissionRow[]; readonly lost: readonly PermissionRow[] };
  readonly crds: readonly CrdChange[];
  readonly images: { readonly added: readonly string[]; readonly removed: readonly string[] };
  readonly workloads: readonly WorkloadChange[];
  readonly privileges: Privileges;
  readonly objects: ObjectChanges;
  /** A chart's hooks that run pods, in their order. */
  readonly hooks: readonly string[];
  /** The checks that `force` waives and that would have stopped the update, each with its finding's code. */
  readonly waivers: readonly { readonly check: string; readonly code: string }[];
  /** The CRDs whose stored objects are rewritten in another version. `count` is unset where they can't be listed. */
  readonly rewrites: readonly { readonly crd: string; readonly count?: number }[];
  /** It runs already: for another stack, under another resource name, or under OLM (`adopt`). */
  readonly takeover?: { readonly by: "takeOverFrom" | "rename" | "adopt"; readonly from: string };
  /** The channel's head, where that is ahead of the last of `versions`. */
  readonly available?: string;
  /** Of a removal: the stack is left with no extension on that cluster. */
  readonly lastOnCluster?: boolean;
  /** Of a removal: it had `retainOnDelete` or `deletedWith`. */
  readonly retained?: boolean;
  readonly notes: readonly string[];
}

/** An operand that doesn't simply stay as it is. */
export interface OperandReport {
  /** The resource's name. One that has left the program has none. */
  readonly name?: string;
  readonly object: string;
  readonly action: "create" | "update" | "takeover" | "delete" | "keep" | "unknown";
  /** The paths at which it differs from the cluster's. */
  readonly fields: readonly string[];
  readonly privileges: Privileges;
  readonly note?: string;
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
  /** How many clusters were searched for what has left the program. */
  readonly clusters: number;
  readonly extensions: readonly ExtensionReport[];
  readonly operands: readonly OperandReport[];
  /** The kinds that couldn't be searched for deleted operands, and those of them that installed operators define. */
  readonly unlisted: { readonly kinds: readonly string[]; readonly customKinds: readonly string[] };
  readonly resources: readonly ResourceReport[];
}
