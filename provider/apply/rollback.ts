import { droppedStoredVersions } from "../checks/crd-safety.js";
import { mayRecreate } from "../checks/dry-run.js";
import { irreversibleChange } from "../checks/schema/index.js";
import { allFinished, deadlineIn } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { dig } from "../common/json.js";
import { mergePlain } from "../common/merge.js";
import { describe, isCrd, isDeployment, refOf, type KubeObject } from "../common/objects.js";
import { isImmutableChange } from "../kube/errors.js";
import { isJob } from "../kube/workloads.js";
import { hasConversionWebhook, NO_CONVERSION } from "../model/apply-quirks.js";
import { FIELD_MANAGER, ownedFields, ownedPart } from "../model/managed-fields.js";
import { ownersOf } from "../model/marks.js";
import { LostLockError } from "../record/lock.js";
import type { Snapshot } from "./hop.js";
import { fieldsDigest } from "./others-fields.js";
import { removeEntries } from "./remove.js";
import { despiteConflicts, type Run } from "./run.js";
import { waitUntilReady } from "./wait.js";
import { deleteAndWait, patchIfUnchanged, write } from "./write.js";

/** Gives an adopted object back as we found it, down to who manages its fields. */
async function giveBack(run: Run, before: KubeObject, live: KubeObject | undefined, deadline: number): Promise<void> {
  const { status: _status, ...body } = before;
  const like = ({ uid, resourceVersion }: Partial<KubeObject["metadata"]>): KubeObject => ({
    ...body,
    metadata: { ...body.metadata, uid, resourceVersion },
  });
  let restored: KubeObject | undefined;
  try {
    restored = live && (await (await run.writer()).replace(like(live.metadata)));
  } catch (error) {
    if (!live || !isImmutableChange(error) || !mayRecreate(live)) throw error;
    await deleteAndWait(run, live, deadline);
  }
  restored ??= await (await run.writer()).create(like({}));
  await (await run.writer()).patch(refOf(restored), { metadata: { managedFields: before.metadata.managedFields } });
  run.forget(refOf(before));
}

async function keepCrd(run: Run, before: KubeObject, live: KubeObject, reason: string): Promise<void> {
  // The failed version's conversion webhook is about to go.
  if (hasConversionWebhook(live)) {
    await patchIfUnchanged(run, live, {
      spec: hasConversionWebhook(before) ? { conversion: dig(before, "spec", "conversion") } : NO_CONVERSION,
    });
  }
  run.track(live, { fields: undefined });
  run.reporter.warn(`${describe(live)} keeps its new form: ${reason}`);
}

/** What we had applied, and the edited fields that the hop has since taken back, at their edited values. */
function withEdits(before: KubeObject, live: KubeObject): KubeObject {
  const fieldsV1 = mergePlain(ownedFields(before), ownedFields(live));
  const managedFields = [{ manager: FIELD_MANAGER, operation: "Apply", fieldsV1 }];
  return ownedPart({ ...before, metadata: { ...before.metadata, managedFields } });
}

async function restore(run: Run, { live: before, entry }: Snapshot, deadline: number): Promise<KubeObject | undefined> {
  const live = await run.cluster.get(refOf(before));
  const irreversible =
    live &&
    isCrd(live) &&
    (irreversibleChange(before, live) ??
      (droppedStoredVersions(live, before).length > 0 && "it has a new stored version."));
  if (live && irreversible) return void (await keepCrd(run, before, live, irreversible));
  if (entry?.adopted && ownersOf(before).length === 0) return void (await giveBack(run, before, live, deadline));
  const edited = entry?.fields !== undefined && entry.fields !== fieldsDigest(before, entry);
  const restored = await write(run, live && edited ? withEdits(before, live) : ownedPart(before), live, { deadline });
  run.track(restored, {
    digest: undefined,
    template: undefined,
    pullSecrets: undefined,
    ...entry,
    uid: restored.metadata.uid,
    // The edits are now fields of ours, and must still count as drift.
    fields: edited ? fieldsDigest(before, entry) : fieldsDigest(restored, entry),
  });
  return restored;
}

/** Undoes a hop: what it changed is restored and running again, and what it added is removed. */
export async function rollBack(run: Run, snapshots: Iterable<Snapshot>): Promise<void> {
  const deadline = deadlineIn(run.timeoutSeconds);
  const problems: string[] = [];
  const noting = (subject: KubeObject) => (error: unknown) => {
    if (error instanceof LostLockError) throw error;
    problems.push(`${describe(subject)}: ${messageOf(error)}`);
    return undefined;
  };
  run.reporter.progress("rolling back");
  // In the order of the apply, so that restored pods find their old Secrets. A Job is not run again.
  const changed = [...snapshots].filter(({ live, entry }) => !isJob(live) && (!entry?.fresh || entry.adopted));
  const wasRunning: KubeObject[] = [];
  for (const snapshot of changed) {
    const restored = await despiteConflicts(() => restore(run, snapshot, deadline)).catch(noting(snapshot.live));
    if (restored && isDeployment(restored) && Number(dig(snapshot.live, "status", "availableReplicas")) > 0)
      wasRunning.push(restored);
  }
  await allFinished(
    wasRunning.map((deployment) =>
      waitUntilReady({ cluster: run.cluster, reporter: run.reporter, deadline }, deployment).catch(noting(deployment)),
    ),
  );
  // Half-restored objects may still depend on what the hop added.
  if (problems.length > 0) throw new OlmError(problems);
  await removeEntries(
    run,
    run.inventory.filter(({ fresh }) => fresh),
    { crds: "deleteIfUnused" },
  );
}
