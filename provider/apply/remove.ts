import { allFinished } from "../common/async.js";
import { OlmError, problemsOf } from "../common/errors.js";
import { decideRemoval, wavesOf, type RemovalContext } from "../decide/remove.js";
import { describe, isCrd, keyOf } from "../k8s/objects.js";
import { ApiError } from "../kube/errors.js";
import { seen, valueOf, type LiveState, type Observed } from "../model/live.js";
import type { InventoryEntry } from "../model/record.js";
import { observeAhead, removalObserver } from "../observe/objects.js";
import { LostLockError } from "../record/lock.js";
import type { Run } from "./run.js";

export interface RemovalOptions extends Omit<RemovalContext, "record" | "deleted"> {
  /** A namespace that is still terminating stays in the inventory, for a later removal to wait for. */
  readonly leaveTerminating?: boolean;
  /** The entries as the caller has just read them. */
  readonly justRead?: LiveState;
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
  // A CRD says at which version its objects are listed, so an old sight of it won't do.
  const unseen = entries.filter((entry) => isCrd(entry) || !valueOf(run.lastSeen.of(entry)));
  const justRead = options.justRead ?? (await observeAhead(run.cluster, unseen));
  const known = new Map(
    entries.map((entry): [string, Observed] => [
      keyOf(entry),
      justRead.get(keyOf(entry)) ?? { live: seen(valueOf(run.lastSeen.of(entry))) },
    ]),
  );

  async function removeOne(entry: InventoryEntry): Promise<readonly string[]> {
    const live = known.get(keyOf(entry))?.live;
    const presumptions = live?.is === "present" ? [live] : [];
    try {
      const { action } = await run.take(execution, {
        presume: () => presumptions.pop(),
        observe: async (presumed) => (live?.is === "absent" ? { live } : observeForRemoval(entry, presumed)),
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
    for (const wave of wavesOf(entries, known)) {
      // Not "removing", as some of them may turn out to stay.
      run.reporter.progress(`cleaning up ${[...new Set(wave.map(({ kind }) => kind))].join(", ")}`);
      const problems = (await allFinished(wave.map(removeOne))).flat();
      if (problems.length > 0) throw new OlmError(problems);
    }
  });
}
