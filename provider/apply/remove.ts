import { allFinished } from "../common/async.js";
import { messageOf, OlmError, problemsOf } from "../common/errors.js";
import { describe, groupKindOf, keyOf } from "../common/objects.js";
import { decideRemoval, wavesOf, type RemovalContext } from "../decide/remove.js";
import { ApiError } from "../kube/errors.js";
import type { Observed } from "../model/live.js";
import type { InventoryEntry } from "../model/record.js";
import { observeAll, observeObject, removalObserver } from "../observe/objects.js";
import { LostLockError } from "../record/lock.js";
import type { Run } from "./run.js";

export interface RemovalOptions extends Omit<RemovalContext, "record" | "deleted"> {
  /** A namespace that is still terminating stays in the inventory, for a later removal to wait for. */
  readonly leaveTerminating?: boolean;
}

/** Takes inventory entries out of the cluster, in order. What can't be removed stays in the inventory. */
export async function removeEntries(
  run: Run,
  entries: readonly InventoryEntry[],
  options: RemovalOptions,
): Promise<void> {
  const execution = { ...run.execution(), leaveTerminating: options.leaveTerminating };
  const observeForRemoval = removalObserver(run.cluster);
  const deleted = new Set<string>();
  // The order of roles depends on their content. One that can't be read fails when its turn comes.
  const roles = entries.filter((entry) => groupKindOf(entry) === "ClusterRole.rbac.authorization.k8s.io");
  const readAhead = await observeAll(roles, (role) =>
    observeObject(run.cluster, role).catch((error: unknown): Observed => ({
      live: { is: "unknown", why: messageOf(error) },
    })),
  );

  async function removeOne(entry: InventoryEntry): Promise<readonly string[]> {
    // It serves for one attempt: a delete fails with 409 if the object has changed since.
    const unread = [readAhead.get(keyOf(entry))];
    try {
      const { action } = await run.take(execution, {
        observe: async () => unread.pop() ?? observeForRemoval(entry),
        decide: (observed) => decideRemoval({ ...options, record: run.record, deleted }, entry, observed),
      });
      if (action.do === "delete") deleted.add(action.live.metadata.uid ?? "");
      return [];
    } catch (error) {
      if (error instanceof LostLockError) throw error;
      run.locked.note({ is: "delete-failed", ref: entry });
      return error instanceof ApiError
        ? [`${describe(entry)} can't be removed, and the next run will try again: ${error.message}`]
        : problemsOf(error);
    }
  }

  await run.endingExemptions(execution, async () => {
    for (const wave of wavesOf(entries, readAhead)) {
      run.reporter.progress(`removing ${[...new Set(wave.map(({ kind }) => kind))].join(", ")}`);
      const problems = (await allFinished(wave.map(removeOne))).flat();
      if (problems.length > 0) throw new OlmError(problems);
    }
  });
}
