import type { JsonObject } from "../common/json.js";
import { describe, refOf, type KubeObject, type ManagedFields, type ObjectRef } from "../k8s/objects.js";
import type { Declared } from "./change.js";
import { blocker, type Finding } from "./findings.js";
import type { FindingCode } from "./findings-table.js";
import { ownersOf } from "./marks.js";
import type { Migration } from "./migration.js";
import type { InventoryEntry } from "./record.js";

interface Decided {
  readonly ref: ObjectRef;
  /** What the inventory says of the object afterwards: these facts, or with `null` nothing any more. */
  readonly entry?: Partial<InventoryEntry> | null;
  /** What a preview tells of it. */
  readonly findings?: readonly Finding[];
  /** What the update warns of once it is done. */
  readonly warning?: Finding;
  /** A CRD's objects are first rewritten in this way. The CRD is then observed and decided on again. */
  readonly migration?: Migration;
  /** A removal leaves custom resources in this CRD, or can't tell that it doesn't. */
  readonly leavesObjects?: boolean;
}

/** A server-side apply. */
export interface ApplyAction extends Decided {
  /** `recreate` deletes the live object first. `migrate` has a `migration`. */
  readonly do: "create" | "update" | "adopt" | "recreate" | "migrate";
  readonly object: KubeObject;
  /** For `create`, a namesake that is still terminating. */
  readonly live?: KubeObject;
  /** Patched first, as an apply can't remove a default that rules out the new value. */
  readonly clear?: JsonObject;
  /** Patched first, so that the apply prunes fields that others set. */
  readonly managedFields?: readonly ManagedFields[];
  /** The entry gets the digest of the fields that we own afterwards, which is how drift is told. */
  readonly tracksFields?: boolean;
  readonly declared?: Declared;
}

export interface DeleteAction extends Decided {
  readonly do: "delete";
  readonly live: KubeObject;
  /** What it owns stays. */
  readonly orphan?: true;
  /** Deleted once it is gone. */
  readonly leftovers?: readonly KubeObject[];
  /** It only clears the way, so the object that was asked about is then observed and decided on again. */
  readonly preparatory?: true;
}

/** A merge patch. `join` and `release` add and remove our mark. `unserve` is the first half of a CRD's deletion. */
export interface PatchAction extends Decided {
  readonly do: "join" | "release" | "patch" | "unserve";
  readonly live: KubeObject;
  readonly patch: JsonObject;
  readonly because?: string;
  /** It is kept for want of a read, so an update with more rights than the preview may delete it. */
  readonly unsure?: boolean;
}

/** Gives an adopted object back as we found it, down to who manages its fields. */
export interface RestoreAction extends Decided {
  readonly do: "restore";
  readonly object: KubeObject;
  readonly live?: KubeObject;
  readonly recreate?: boolean;
}

/** What happens to one object. `decide/` makes these, and the update, the dry run and the report read them. */
export type Action =
  | ApplyAction
  | DeleteAction
  | PatchAction
  | RestoreAction
  | (Decided & { readonly do: "leave"; readonly live?: KubeObject; readonly because?: string })
  | (Decided & { readonly do: "refuse"; readonly findings: readonly Finding[] });

export function isApply(action: Action): action is ApplyAction {
  return "object" in action && action.do !== "restore";
}

/** Whether the object is gone afterwards, unless a last look finds a reason to keep it. */
export function isDeletion(action: Action): action is DeleteAction | (PatchAction & { do: "unserve" }) {
  return action.do === "delete" || action.do === "unserve";
}

/**
 * Whether the action is one request, which fails with 409 unless the object is as it was decided on. Only such an action
 * may rest on an earlier read.
 */
export function provesItsRead(action: Action): boolean {
  if (action.migration) return false;
  switch (action.do) {
    case "create":
      return !action.live;
    case "update":
      return !action.clear && !action.managedFields;
    case "delete":
      return !action.preparatory && !action.leftovers?.length && !action.live.metadata.deletionTimestamp;
    case "unserve":
    case "release":
      return true;
    default:
      return false;
  }
}

export function refuse(subject: KubeObject | ObjectRef, code: FindingCode, message: string): Action {
  return { do: "refuse", ref: refOf(subject), findings: [blocker(code, message)] };
}

export function refuseUnread(ref: ObjectRef, why: string): Action {
  return refuse(ref, "object-unreadable", `${describe(ref)} can't be read: ${why}`);
}

export function findingsOf(actions: readonly Action[]): Finding[] {
  return actions.flatMap(({ findings = [] }) => findings);
}

/** The live objects that these actions take from somebody else. */
export function adoptedBy(actions: readonly Action[]): KubeObject[] {
  return actions.flatMap((action) =>
    action.entry?.adopted && "live" in action && action.live && ownersOf(action.live).length === 0 ? action.live : [],
  );
}

/** Whether the action leaves an object of ours, whose readiness is then awaited and recorded. */
export function needsWaiting({ entry }: Action): boolean {
  return entry != null && entry.state !== "Existing";
}
