import type { Reporter } from "../apply/reporter.js";
import { Run } from "../apply/run.js";
import { ensureSharedCrd } from "../apply/shared-crds.js";
import { OlmError } from "../common/errors.js";
import type { Cluster } from "../kube/cluster.js";
import { warning } from "../model/findings.js";
import { isRemoved, type ExtensionRecord, type RemovalGuard, type RemovalSettings } from "../model/record.js";
import { observeAhead } from "../observe/objects.js";
import { recordCrd } from "../record/crd.js";
import { createLocked, withRecord, type LockedRecord } from "../record/lock.js";
import type { RecordEvent } from "../record/next.js";
import { readRecordObject, recordOf } from "../record/store.js";
import { removalScript } from "../rollout/script.js";
import { runScript } from "../rollout/update.js";
import { unfinishedTakeover } from "../takeover/olm/steps.js";
import { whenServed } from "./claim.js";

export interface Uninstall {
  readonly cluster: Cluster;
  readonly package: string;
  readonly token: string;
  readonly reporter: Reporter;
  readonly guard: RemovalGuard;
}

const NEVER_INSTALLED: RemovalSettings = { crdsOnRemove: "deleteIfUnused", timeoutSeconds: 600 };

/** Removes what the record lists, unless dependents must go first. Gives those. */
async function sweep(request: Uninstall, locked: LockedRecord, leaveTerminating = false): Promise<string[]> {
  const { cluster, reporter } = request;
  const { record } = locked;
  if (record.inventory.length === 0) return [];
  const settings = record.removal ?? NEVER_INSTALLED;
  // An interrupted removal asks again, as a dependent that was to leave with it may now stay.
  const dependents = isRemoved(record) ? [] : await request.guard.dependentsOf(record);
  if (dependents.length > 0) return dependents;
  const [newcomers, justRead] = await Promise.all([
    record.phase === "Removing" ? [] : begin(request, locked),
    observeAhead(cluster, record.inventory),
  ]);
  if (newcomers.length > 0) throw new OlmError(newcomers);
  const script = removalScript(record, { leaveTerminating, justRead });
  await runScript(script, new Run(cluster, locked, reporter, settings)).catch(async (error: unknown) => {
    await locked.save().catch(() => undefined);
    throw error;
  });
  return [];
}

/** Says in the record that the removal has begun. Takes that back, and says why, if an install has come to rely on it. */
async function begin({ guard }: Uninstall, locked: LockedRecord): Promise<string[]> {
  const { record: before } = locked;
  await locked.save({ is: "removal-started" });
  const objections = await guard.installsRelyingOn(before);
  if (objections.length > 0) await locked.save({ is: "removal-refused", before });
  return objections;
}

/** Locks only a record that concerns the token, so that a resource that lost it waits for nobody. */
async function whereHeld(
  { cluster, reporter, package: name }: Uninstall,
  holds: (record: ExtensionRecord) => boolean,
  work: (locked: LockedRecord) => Promise<void>,
): Promise<ExtensionRecord | undefined> {
  const object = await readRecordObject(cluster, name);
  if (object && holds(recordOf(object)))
    await withRecord(cluster, name, reporter, async (locked) => holds(locked.record) && work(locked), object);
  return object && recordOf(object);
}

/** Writes a rebuilt record, so that a removal which is cut short can go on from it. */
async function restore(request: Uninstall, rebuilt: ExtensionRecord): Promise<void> {
  const { cluster, reporter, package: name } = request;
  await request.guard.dependentsOf(rebuilt);
  await ensureSharedCrd(cluster, recordCrd);
  const created = await whenServed(cluster, reporter, () => createLocked(cluster, rebuilt));
  const replaceEmpty = async (locked: LockedRecord): Promise<void> => {
    const { claim, inventory } = locked.record;
    if (claim === rebuilt.claim && inventory.length === 0) await locked.save({ is: "restored", record: rebuilt });
  };
  await withRecord(cluster, name, reporter, replaceEmpty, created);
}

/**
 * Removes an extension's objects, unless another Installation or a newer Claim has taken it over. Kubernetes takes 5 s
 * or more over a namespace, and Pulumi runs only so many deletes at once, so that wait is left to the Claim. So is the
 * whole removal while dependents must go first. `rebuild` gives what a lost record held.
 */
export async function uninstall(
  request: Uninstall,
  rebuild?: (found: ExtensionRecord | undefined) => Promise<ExtensionRecord | undefined>,
): Promise<void> {
  const { token } = request;
  const holds = ({ installation, claim }: ExtensionRecord): boolean =>
    installation?.token === token && installation.claim === claim;
  const found = await whereHeld(request, holds, async (locked) => {
    if ((await sweep(request, locked, true)).length === 0) await locked.save({ is: "removal-ended" }, { unlock: true });
  });
  // A rebuilt record has no Claim but this Installation.
  if (found?.claim === token) return releaseClaim(request);
  const rebuilt = await rebuild?.(found);
  if (!rebuilt) return;
  await restore(request, rebuilt);
  await uninstall(request);
}

/** Removes the stack's extensions that have only stayed for dependents which are now gone. */
async function sweepAbandoned(request: Uninstall, owner: string): Promise<void> {
  const isAbandoned = (record: ExtensionRecord): boolean => record.abandoned === true && record.owner === owner;
  for (;;) {
    let hasRemoved = false;
    for (const record of await request.guard.unneeded(owner)) {
      const next = { ...request, package: record.package };
      await whereHeld(next, isAbandoned, async (locked) => {
        if ((await sweep(next, locked)).length > 0) return;
        await locked.delete();
        hasRemoved = true;
      });
    }
    if (!hasRemoved) return;
  }
}

/**
 * Deletes the record and whatever it still lists, unless another Claim stands for the extension. With `successor`, the
 * program declares one, which gets the record if its token is known.
 */
export async function releaseClaim(request: Uninstall, successor?: { readonly token?: string }): Promise<void> {
  const { cluster, token, package: name, reporter } = request;
  let dependents: string[] = [];
  const found = await whereHeld(
    request,
    ({ claim, installation }) => claim === token || installation?.claim === token,
    async (locked) => {
      const { claim, owner, installation } = locked.record;
      const end = (event: RecordEvent): Promise<void> => locked.save(event, { unlock: true });
      // A newer Claim will sweep.
      if (claim !== token) return end({ is: "installation-forgotten" });
      // We took over, and our install never succeeded: the extension goes back to whoever has it installed.
      if (installation && installation.claim !== token) return end({ is: "handed-over", ...installation });
      // Our Installation has left Pulumi's state, so the successor must never hand the extension back to it.
      if (successor && (successor.token ?? token) !== token) locked.note({ is: "installation-forgotten" });
      if (successor) return end({ is: "handed-over", owner, claim: successor.token ?? claim });
      if (locked.record.fromOlm) reporter.warn(warning("olm-takeover-unfinished", unfinishedTakeover(locked.record)));
      dependents = await sweep(request, locked);
      // Pulumi doesn't say whether it is about to delete them too, so the last of them to go removes this one.
      if (dependents.length > 0) return end({ is: "abandoned" });
      // First, so that Pulumi calls this delete again if one of those removals fails or is killed.
      if (locked.record.installed ?? locked.record.reliesOn) await locked.save({ is: "removal-ended" });
      await sweepAbandoned(request, owner);
      return locked.delete();
    },
  );
  if (!found || dependents.length === 0) return;
  // They may have gone meanwhile, without seeing the mark.
  await sweepAbandoned(request, found.owner);
  if (await readRecordObject(cluster, name))
    reporter.warn(
      warning(
        "object-kept",
        `${name} keeps running for ${dependents.join(" and ")}, and is removed when this stack removes that. If the program still declares ${name}, \`pulumi up\` takes it back.`,
      ),
    );
}
