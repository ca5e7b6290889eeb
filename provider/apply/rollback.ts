import type { DaemonSetStatus, DeploymentStatus } from "kubernetes-types/apps/v1.js";
import { allFinished } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { decideRestore } from "../decide/rollback.js";
import { isWorkload } from "../k8s/kinds.js";
import { describe, refOf, type KubeObject } from "../k8s/objects.js";
import { LostLockError } from "../record/lock.js";
import type { Journal } from "./journal.js";
import { removeEntries } from "./remove.js";
import type { Run } from "./run.js";
import { waitUntilReady } from "./wait.js";

function hasAvailablePods(workload: KubeObject): boolean {
  const { availableReplicas, numberAvailable } = (workload.status ?? {}) as Partial<DeploymentStatus & DaemonSetStatus>;
  return isWorkload(workload) && Boolean(availableReplicas ?? numberAvailable);
}

/** Undoes a hop: what it changed is restored and running again, and what it created is removed. */
export async function rollBack(run: Run, { snapshots, created }: Journal): Promise<void> {
  const execution = run.execution();
  const problems: string[] = [];
  const noting = (subject: KubeObject) => (error: unknown) => {
    if (error instanceof LostLockError) throw error;
    return void problems.push(`${describe(subject)}: ${messageOf(error)}`);
  };
  run.reporter.progress("rolling back");
  await run.endingExemptions(execution, async () => {
    const wereRunning: KubeObject[] = [];
    // In the order of the apply, so that restored pods find their old Secrets.
    for (const snapshot of snapshots.values()) {
      const { before } = snapshot;
      const restoring = run.takeOn(execution, refOf(before), (now) => decideRestore(run.package, snapshot, now));
      const { result } = (await restoring.catch(noting(before))) ?? {};
      if (typeof result === "object" && hasAvailablePods(before)) wereRunning.push(result);
    }
    await allFinished(wereRunning.map((each) => waitUntilReady(execution, each).catch(noting(each))));
  });
  // Half-restored objects may still depend on what the hop added.
  if (problems.length > 0) throw new OlmError(problems);
  const added = run.record.inventory.filter(({ fresh }) => fresh);
  await removeEntries(run, added, { reason: "rollback", crds: "deleteIfUnused", created });
}
