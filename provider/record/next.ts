import { isJob } from "../k8s/kinds.js";
import { keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { isApply, type Action } from "../model/action.js";
import { settingsDigest, type Change, type Hop } from "../model/change.js";
import type { Condition } from "../model/findings.js";
import { advanced } from "../model/history.js";
import { Annotation, annotationOf } from "../model/marks.js";
import {
  entryFor,
  hasLostItsBundle,
  isHalfAdopted,
  RECORD_FORMAT,
  type ExtensionRecord,
  type InventoryEntry,
  type OlmOrigin,
  type RebuiltRecord,
} from "../model/record.js";
import { fieldsDigest } from "../model/recorded-fields.js";
import { formerAfter, withRunStarted, withRunUpdated } from "../model/runs.js";

interface HopSucceeded {
  readonly is: "hop-succeeded";
  readonly change: Change;
  readonly hop: Hop;
  readonly renewAt?: string;
  /** OLM's objects that the hop's have replaced. They are ours from now on, to be pruned. */
  readonly retired?: readonly KubeObject[];
}

/** All that can happen to a record. */
export type RecordEvent =
  | { readonly is: "claimed"; readonly owner: string; readonly claim: string }
  /** The Claim is gone, and another stands for the package. */
  | { readonly is: "handed-over"; readonly owner: string; readonly claim: string }
  | { readonly is: "installation-forgotten" }
  | { readonly is: "recovered"; readonly objects: readonly KubeObject[] }
  /** After a loss: an update has read the record off the objects, or a removal has made it from Pulumi's state. */
  | { readonly is: "rebuilt"; readonly rebuilt: RebuiltRecord }
  | { readonly is: "restored"; readonly record: ExtensionRecord }
  | { readonly is: "dependencies-held"; readonly packages: readonly string[] }
  | { readonly is: "resources-awaited"; readonly awaited: ExtensionRecord["awaited"] }
  | { readonly is: "delete-hooks-run"; readonly event: ExtensionRecord["hooksRun"] }
  | { readonly is: "helm-releases-found"; readonly releases: readonly string[] }
  | { readonly is: "olm-handover-started"; readonly origin: OlmOrigin }
  /** `idle`: the run was found to change nothing, so `runs` leaves it out. */
  | { readonly is: "hop-started"; readonly change: Change; readonly hop: Hop; readonly idle?: boolean }
  | { readonly is: "adopting"; readonly ref: ObjectRef }
  | { readonly is: "executed"; readonly action: Action; readonly result?: KubeObject }
  | { readonly is: "ready"; readonly object: KubeObject }
  | { readonly is: "terminating" | "delete-failed"; readonly ref: ObjectRef }
  | HopSucceeded
  /** `clean`: nothing of the hop is left, and what was there before was a healthy version or nothing. */
  | { readonly is: "hop-failed"; readonly hop: Hop; readonly message: string; readonly clean: boolean }
  | { readonly is: "update-stopped"; readonly change: Change }
  | { readonly is: "update-succeeded"; readonly change: Change; readonly token: string }
  /** Its Claim is gone, and other extensions of its stack still need it. */
  | { readonly is: "abandoned" }
  | { readonly is: "removal-started" }
  | { readonly is: "removal-refused"; readonly before: ExtensionRecord }
  | { readonly is: "removal-ended" };

export function newRecord(name: string, owner: string, claim: string): ExtensionRecord {
  return { format: RECORD_FORMAT, package: name, owner, claim, phase: "Claimed", inventory: [], conditions: [] };
}

function readyCondition(status: boolean, reason: string, message: string): Condition[] {
  return [{ type: "Ready", status: status ? "True" : "False", reason, message }];
}

function tracking(record: ExtensionRecord, ref: ObjectRef, facts: Partial<InventoryEntry> | null): ExtensionRecord {
  const old = entryFor(record, ref);
  if (facts === null) return { ...record, inventory: record.inventory.filter((entry) => entry !== old) };
  const entry: InventoryEntry = { state: "Pending", ...old, ...facts, ...refOf(ref) };
  const inventory = old ? record.inventory.map((each) => (each === old ? entry : each)) : [...record.inventory, entry];
  return { ...record, inventory };
}

function executed(before: ExtensionRecord, action: Action, result: KubeObject | undefined): ExtensionRecord {
  const { ref, entry, leavesObjects } = action;
  const record: ExtensionRecord = leavesObjects
    ? { ...before, leavesBehind: before.leavesBehind ?? "custom resources" }
    : before;
  if (entry === undefined) return record;
  if (entry === null || !result || !isApply(action)) return tracking(record, ref, entry);
  const fields = action.tracksFields && { fields: fieldsDigest(result, entry) };
  return tracking(record, refOf(result), { ...entry, uid: result.metadata.uid, ...fields });
}

/**
 * A removal may have deleted what a Job made, and so may the rollback of the hop that added it, without getting to record
 * that. After either, only a Job that still stands has run.
 */
function withoutDoubtfulResults({ inventory, phase }: ExtensionRecord): InventoryEntry[] {
  return inventory.map((entry) =>
    isJob(entry) && (phase === "Removing" || entry.fresh) ? { ...entry, state: "Pending", digest: undefined } : entry,
  );
}

/** Lists each object before it exists, so that a killed run leaves nothing unaccounted for. */
function hopStarted(record: ExtensionRecord, change: Change, hop: Hop, idle = false): ExtensionRecord {
  const { name, version } = (change.hops.at(-1) ?? hop).release;
  const listed = new Set(record.inventory.map(keyOf));
  const added = hop.objects
    .filter(({ object }) => !listed.has(keyOf(object)))
    .map(({ object, prerequisite, hook }): InventoryEntry => ({
      ...refOf(object),
      state: "Pending",
      fresh: true,
      ...(prerequisite && { prerequisite: true }),
      ...(prerequisite && !prerequisite.createOnly && { declaredWhole: true }),
      ...(hook && { hook: true }),
    }));
  const { crdsOnRemove, ignoreDependents: _waiver, ...account } = change.removal;
  // Settings take effect when their update succeeds. Until a first one has, a removal gets those that can't cost data.
  const provisional = { ...account, crdsOnRemove: crdsOnRemove === "keep" ? "keep" : "deleteIfUnused" } as const;
  return {
    ...record,
    phase: record.installed ? "Upgrading" : "Installing",
    target: { name, version },
    underway: hop.release.digest,
    hooksRun: undefined,
    runs: idle ? record.runs : withRunStarted(record, change),
    removal: (record.installed && record.removal) ?? provisional,
    forced: change.waived.length > 0 ? change.waived : undefined,
    protected: change.protected,
    leavesBehind: undefined,
    inventory: [...withoutDoubtfulResults(record), ...added],
  };
}

/** From here on the hop is the last healthy version, and pruning is all that is left of it. */
function hopSucceeded(before: ExtensionRecord, { change, hop, renewAt, retired = [] }: HopSucceeded): ExtensionRecord {
  const record = retired.reduce((so, live) => tracking(so, refOf(live), { uid: live.metadata.uid }), before);
  const wanted = new Set(hop.objects.map(({ object }) => keyOf(object)));
  return {
    ...record,
    ...advanced(record, hop, change.startedAt),
    former: formerAfter(record, hop.release.digest),
    runs: withRunUpdated(record, change, { reached: hop.release.version }),
    phase: "Pruning",
    underway: undefined,
    fromOlm: undefined,
    namespace: hop.namespace,
    watchedNamespaces: hop.watchedNamespaces,
    images: hop.images,
    renewAt,
    inventory: record.inventory.map(({ fresh: _fresh, declaredWhole: _whole, ...entry }) =>
      wanted.has(keyOf(entry)) ? { ...entry, adopted: undefined, recovered: undefined } : { ...entry, state: "Stale" },
    ),
    conditions: readyCondition(true, "Installed", `${hop.release.name} is running`),
  };
}

function updateSucceeded(record: ExtensionRecord, change: Change, token: string): ExtensionRecord {
  const { request, content, set, provided, removal } = change;
  const installation = { token, claim: record.claim, owner: record.owner };
  const held = { ...record, set, dependency: change.dependency, reliesOn: undefined, installation };
  if (change.hops.length === 0) return held;
  const runs = withRunUpdated(record, change, { result: "Succeeded" });
  return {
    ...held,
    runs,
    phase: "Installed",
    target: undefined,
    helmReleases: undefined,
    awaited: undefined,
    request,
    content,
    postRender: change.postRender,
    provided,
    removal,
    settings: settingsDigest(change),
  };
}

/** A takeover that fails hands the extension back to this Claim, even where its Installation is lost or never succeeded. */
function holderOf({ claim, owner, installation }: ExtensionRecord): ExtensionRecord["installation"] {
  return installation ?? { token: "", claim, owner };
}

/** The only way in which a record changes. */
export function next(record: ExtensionRecord, event: RecordEvent): ExtensionRecord {
  switch (event.is) {
    case "claimed": {
      const { owner, claim } = event;
      const held = record.installed ? holderOf(record) : record.installation;
      // In a record that a removal has rebuilt, the Installation stands in for its stack's Claim.
      const isSame = held && (held.claim === claim || (held.claim === held.token && held.owner === owner));
      // An abandoned extension's Installation is gone, so nothing can be handed back to it.
      const installation = record.abandoned ? undefined : isSame ? { ...held, owner, claim } : held;
      return { ...record, owner, claim, installation, abandoned: undefined };
    }
    case "handed-over":
      return { ...record, owner: event.owner, claim: event.claim };
    case "installation-forgotten":
      return { ...record, installation: undefined };
    case "recovered":
      return event.objects
        .filter((live) => !entryFor(record, live))
        .reduce(
          (so, live) => tracking(so, refOf(live), { state: "Ready", uid: live.metadata.uid, recovered: true }),
          record,
        );
    case "rebuilt": {
      if (record.installed && !hasLostItsBundle(record)) return record;
      return { ...record, ...event.rebuilt, installation: holderOf(record) };
    }
    case "restored":
      return event.record;
    case "dependencies-held":
      return { ...record, reliesOn: event.packages };
    case "resources-awaited":
      return { ...record, awaited: event.awaited };
    case "delete-hooks-run":
      return { ...record, hooksRun: event.event };
    case "helm-releases-found":
      return { ...record, helmReleases: event.releases.length > 0 ? event.releases : undefined };
    case "olm-handover-started":
      return { ...record, fromOlm: event.origin };
    case "hop-started":
      return hopStarted(record, event.change, event.hop, event.idle);
    case "adopting":
      return tracking(record, event.ref, { adopted: true });
    case "executed":
      return executed(record, event.action, event.result);
    case "ready": {
      // A Job's digest says that it has run, so it is recorded only with its result.
      const result = isJob(event.object) && { digest: annotationOf(event.object, Annotation.digest) };
      return tracking(record, refOf(event.object), { state: "Ready", ...result });
    }
    case "terminating":
      return tracking(record, event.ref, { state: "Stale", fresh: true });
    case "delete-failed":
      return tracking(record, event.ref, { state: "DeleteFailed" });
    case "hop-succeeded":
      return hopSucceeded(record, event);
    case "hop-failed": {
      const running = event.clean && record.installed !== undefined;
      const phase = running ? "RolledBack" : "Failed";
      const underway = event.clean ? undefined : event.hop.release.digest;
      return {
        ...record,
        phase,
        underway,
        awaited: event.clean ? undefined : record.awaited,
        conditions: readyCondition(running, phase, event.message),
      };
    }
    case "update-stopped": {
      // Stopped between two hops, it is simply at the earlier one. `target` still says that more is to come.
      const pruned = record.inventory.every(({ state }) => state !== "Stale" && state !== "DeleteFailed");
      const phase = record.phase === "Pruning" && pruned ? "Installed" : record.phase;
      const result = phase === "RolledBack" ? phase : "Failed";
      const reliesOn = record.underway === undefined ? undefined : record.reliesOn;
      return { ...record, phase, reliesOn, runs: withRunUpdated(record, event.change, { result }) };
    }
    case "update-succeeded":
      return updateSucceeded(record, event.change, event.token);
    case "abandoned":
      return { ...record, abandoned: true };
    case "removal-started": {
      const leavesBehind = isHalfAdopted(record) ? "an adopted operator" : undefined;
      return { ...record, phase: "Removing", conditions: [], leavesBehind };
    }
    case "removal-refused":
      return event.before;
    case "removal-ended": {
      const { inventory, removal } = record;
      const empty = newRecord(record.package, record.owner, record.claim);
      return inventory.length === 0 ? empty : { ...empty, phase: "Removing", removal, inventory };
    }
  }
}
