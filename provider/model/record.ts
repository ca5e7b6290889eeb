import { isJob, rulesFor } from "../k8s/kinds.js";
import { keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Condition } from "./findings.js";
import type { ForceName } from "./findings-table.js";
import type { BundleSource, Property } from "./properties.js";

export const RECORD_FORMAT = 1;

/** Enough to fetch one exact bundle again. */
export interface Pin {
  readonly name: string;
  readonly version: string;
  readonly release?: string;
  /** Of the bundle's content. */
  readonly digest: string;
  /** An image by digest, or a folder relative to the project. */
  readonly source: BundleSource;
  /** What its catalog said of its dependencies, and the bundle doesn't. */
  readonly addedProperties?: readonly Property[];
  /** The required APIs that its catalogs listed for each package in `provided`. */
  readonly providedApis?: Readonly<Record<string, readonly string[]>>;
  /** Set where its images are pinned: the digest of each, by its name before any mirror. */
  readonly images?: Readonly<Record<string, string>>;
}

export interface Release extends Pin {
  readonly properties: readonly Property[];
  readonly channel?: string;
  readonly catalog?: string;
  /** How a chart was rendered. */
  readonly helm?: { readonly releaseName: string; readonly isUpgrade: boolean };
  /** By hook: a fingerprint of what it could do when it last ran. */
  readonly hookAccess?: Readonly<Record<string, string>>;
  /** The upgrade-readiness signals that its author declares. */
  readonly readiness?: unknown;
}

export interface FormerPin extends Pin {
  readonly channel?: string;
}

/** One run that wrote to an extension. It has no cause of a failure, which may quote a secret. */
export interface RunEntry {
  readonly at: string;
  readonly stack: string;
  readonly from?: string;
  readonly to: string;
  /** The version of its last hop that succeeded. */
  readonly reached?: string;
  /** `Unfinished`: it was killed, or is still at work. */
  readonly result: "Succeeded" | "RolledBack" | "Failed" | "Unfinished";
}

export type ObjectState = "Pending" | "Ready" | "Existing" | "Stale" | "DeleteFailed";

/** One of an extension's objects. */
export interface ObjectStatus extends ObjectRef {
  /** `Existing`: it isn't ours, and is left alone. `Stale` and `DeleteFailed`: the next run removes it. */
  readonly state: ObjectState;
  readonly prerequisite?: boolean;
}

export interface InventoryEntry extends ObjectStatus {
  readonly uid?: string;
  /** Of what was declared when it was last applied. */
  readonly digest?: string;
  /** Of the set of fields that we own. Whoever edits a field takes it from that set. */
  readonly fields?: string;
  /** Of a workload's pod template. */
  readonly template?: string;
  /** The names that we put in a ServiceAccount's `imagePullSecrets`, which controllers add to. */
  readonly pullSecrets?: readonly string[];
  /** It was applied with a secret in it, so a report doesn't quote its live values. */
  readonly secret?: boolean;
  /** With `secret`: none of its list items has a secret in its name. */
  readonly plainNames?: boolean;
  /** We inject its CA bundle. */
  readonly trusts?: boolean;
  /** A Secret or ConfigMap with values that no render would give again. */
  readonly generated?: boolean;
  /** A hook's, which may be gone by design. */
  readonly hook?: boolean;
  /** It belongs to no healthy version yet. */
  readonly fresh?: boolean;
  /** With `fresh`, as `fields` isn't recorded yet: it is a prerequisite that the program declares whole, not `createOnly`. */
  readonly declaredWhole?: boolean;
  /** It was there before us and the install hasn't succeeded yet, so a removal only lets go of it. */
  readonly adopted?: boolean;
  /** Taken over from OLM, so what others have written to it may be older than our install. */
  readonly fromOlm?: boolean;
  /** Found by its label after the record was lost, so what the program once meant it for is unknown. */
  readonly recovered?: boolean;
}

export type Phase =
  "Claimed" | "Installing" | "Upgrading" | "Pruning" | "Installed" | "RolledBack" | "Failed" | "Removing";

export type CrdPolicy = "deleteIfUnused" | "keep" | "delete";

/** What a removal needs to know, as `destroy` doesn't run the program. */
export interface RemovalSettings {
  readonly crdsOnRemove: CrdPolicy;
  readonly timeoutSeconds: number;
  /** A Kubernetes user name. */
  readonly installAs?: string;
  readonly ignoreDependents?: boolean;
  /** It has `retainOnDelete` or `deletedWith`, so it may leave its stack and stay on the cluster. */
  readonly retained?: boolean;
}

export interface Lock {
  readonly holder: string;
  readonly renewedAt: string;
  /** With `pid`, lets a run on the same machine see at once that the holder has died. */
  readonly machine: string;
  readonly pid: number;
}

/** The `spec` of a package's cluster record. A stored format: see docs/compatibility.md. */
export interface ExtensionRecord {
  readonly format: number;
  readonly package: string;
  /** `organization/project/stack`. */
  readonly owner: string;
  /** The token of the newest Claim. */
  readonly claim: string;
  /** The Installation that last succeeded, and the Claim and stack that it ran under. */
  readonly installation?: { readonly token: string; readonly claim: string; readonly owner: string };
  readonly phase: Phase;
  /** The last version that was healthy. */
  readonly installed?: Release;
  readonly previous?: Pin;
  /** When the run that replaced `previous` began. Members of a set that moved together share it. */
  readonly movedAt?: string;
  /** The bundles whose upgrade edges led to the installed one, oldest first. */
  readonly path?: readonly Pin[];
  /** The last runs, oldest first. */
  readonly runs?: readonly RunEntry[];
  /** The last bundles that were healthy before the installed one, however they were reached. Oldest first. */
  readonly former?: readonly FormerPin[];
  /** Where an unfinished run was heading. */
  readonly target?: Pick<Pin, "name" | "version">;
  /** The digest of a bundle that is partly applied. */
  readonly underway?: string;
  /** By CRD: the objects that were ready before a hop and have yet to be seen ready after it, as short digests of UIDs. */
  readonly awaited?: Readonly<Record<string, string>>;
  /** The last delete hooks that this removal has run or passed over. */
  readonly hooksRun?: "pre-delete" | "post-delete";
  /** How OLM ran the operator, from the first write of a takeover until its hop is healthy. */
  readonly fromOlm?: OlmOrigin;
  /** The Helm releases that an unfinished adoption has yet to retire. Its writes take their marks off the objects. */
  readonly helmReleases?: readonly string[];
  readonly namespace?: string;
  readonly watchedNamespaces?: readonly string[];
  readonly images?: readonly string[];
  /** Fingerprints of the options, and of the objects that they gave, at the last success. */
  readonly request?: string;
  readonly content?: string;
  /** Likewise of what `postRender` was given, and of what it returned. */
  readonly postRender?: { readonly given: string; readonly result: string };
  /** Likewise of the options that change no object. */
  readonly settings?: string;
  /** The ExtensionSet that it belongs to. */
  readonly set?: string;
  /** Its set added it, and doesn't list it. Unset where an older release wrote the record. */
  readonly dependency?: boolean;
  readonly provided?: readonly string[];
  /** The extensions that a run which hasn't finished counts on. */
  readonly reliesOn?: readonly string[];
  /** Its last run had Pulumi's `protect`, so pruning deletes no data. */
  readonly protected?: boolean;
  /** It has left its stack's state, and only stays for that stack's extensions that need it. */
  readonly abandoned?: boolean;
  /** What a removal that is under way leaves behind, and whose needs it therefore keeps. */
  readonly leavesBehind?: "custom resources" | "an adopted operator";
  /** The checks that `force` waived in the last run. */
  readonly forced?: readonly ForceName[];
  /** When the first self-signed certificate is due for renewal. */
  readonly renewAt?: string;
  readonly removal?: RemovalSettings;
  readonly inventory: readonly InventoryEntry[];
  readonly conditions: readonly Condition[];
  readonly lock?: Lock;
}

/** The questions that a removal asks about the other extensions on its cluster. */
export interface RemovalGuard {
  /** Throws where the extension may not go. Gives its own stack's dependents, which must go first. */
  dependentsOf(leaving: ExtensionRecord): Promise<string[]>;
  /** Why it must stay for other stacks' installs that are under way. */
  installsRelyingOn(leaving: ExtensionRecord): Promise<string[]>;
  /** The stack's abandoned extensions that nothing needs any more. */
  unneeded(stack: string): Promise<ExtensionRecord[]>;
}

/** What the objects on the cluster tell of a record that was lost. */
export type RebuiltRecord = Pick<ExtensionRecord, "installed" | "namespace" | "inventory">;

/** A removal rebuilt it from Pulumi's state, which names the version but pins no bundle. */
export function hasLostItsBundle({ installed }: ExtensionRecord): boolean {
  return installed?.digest === "";
}

/**
 * Whether a first install has begun to rewrite somebody's running operator, and never succeeded. The kinds that a
 * removal keeps for their users are left out, as a plain reinstall adopts those too.
 */
export function isHalfAdopted({ installed, inventory }: ExtensionRecord): boolean {
  return !installed && inventory.some((entry) => entry.adopted && !rulesFor(entry).holds && !rulesFor(entry).namedBy);
}

export function objectStatusesOf({ inventory }: ExtensionRecord): ObjectStatus[] {
  return inventory
    .filter(({ hook }) => !hook)
    .map((entry) => ({
      ...refOf(entry),
      state: entry.state,
      ...(entry.prerequisite && { prerequisite: true }),
    }));
}

export function isUnfinished(record: ExtensionRecord): boolean {
  return record.phase !== "Installed" || record.target !== undefined;
}

export function isRenewalDue({ renewAt }: ExtensionRecord): boolean {
  return renewAt !== undefined && Date.parse(renewAt) <= Date.now();
}

export function entryFor(
  record: Pick<ExtensionRecord, "inventory"> | undefined,
  object: KubeObject | ObjectRef,
): InventoryEntry | undefined {
  const ref = refOf(object);
  return record?.inventory.find((entry) => entry.name === ref.name && keyOf(entry) === keyOf(ref));
}

/** Its removal has ended, and it lists only what is still terminating. */
export function isRemoved({ phase, installed }: ExtensionRecord): boolean {
  return phase === "Removing" && !installed;
}

/** How OLM ran an operator. */
export interface OlmOrigin {
  readonly csv: string;
  readonly version: string;
  readonly namespace: string;
  readonly watchedNamespaces: readonly string[];
}

/** The entries whose objects should be there. A Job that has run may be cleaned up, as may a hook. */
export function lastingEntries({ inventory }: ExtensionRecord): InventoryEntry[] {
  return inventory.filter(
    (entry) => !isJob(entry) && !entry.hook && (entry.state === "Ready" || entry.state === "Existing"),
  );
}
