import type { Reporter } from "../apply/reporter.js";
import { Run } from "../apply/run.js";
import { preflight } from "../checks/preflight.js";
import { OlmError } from "../common/errors.js";
import { ownedElsewhere } from "../decide/stacks.js";
import type { Cluster } from "../kube/cluster.js";
import type { Change, Hop } from "../model/change.js";
import { refuseOn } from "../model/findings.js";
import type { ExtensionRecord } from "../model/record.js";
import { observeChange, siblingsOf } from "../observe/change.js";
import { withRecord, type LockedRecord } from "../record/lock.js";
import { readRecords } from "../record/store.js";
import { runScript } from "../rollout/update.js";

/** Another run may have taken some of the hops since they were planned. */
function remainingHops({ hops, from, package: name }: Change, { installed }: ExtensionRecord): readonly Hop[] {
  if (installed?.digest === from || hops.length === 0) return hops;
  if (!installed) return hops.slice(-1);
  const reached = hops.findIndex(({ release }) => release.digest === installed.digest);
  if (reached < 0)
    throw new OlmError(`${name} has moved to ${installed.version} since this run was planned. Run again.`);
  return hops.slice(Math.min(reached + 1, hops.length - 1));
}

async function takeHops(run: Run, change: Change): Promise<void> {
  const { cluster, reporter } = run;
  await holdDependencies(run, change);
  const context = { cluster, change, record: run.record };
  const [{ records }, observed] = await Promise.all([readRecords(cluster), observeChange(context)]);
  const { survey, findings } = await preflight(
    { ...context, siblings: siblingsOf(change, records) },
    "update",
    observed,
  );
  reporter.warn(...findings.filter(({ severity }) => severity === "warning"));
  refuseOn(findings);
  await runScript(
    survey.steps.map(({ step }) => step),
    run,
    survey.actions,
  );
}

/** Brings the cluster to the change's last hop, under the record's lock, and gives the record. */
export async function install(
  cluster: Cluster,
  planned: Change,
  token: string,
  reporter: Reporter,
  created?: LockedRecord,
): Promise<ExtensionRecord> {
  const update = async (locked: LockedRecord): Promise<ExtensionRecord> => {
    const { owner } = locked.record;
    if (owner !== planned.owner) throw new OlmError(ownedElsewhere(planned.package, owner));
    if (planned.rebuilt) locked.note({ is: "rebuilt", rebuilt: planned.rebuilt });
    const change = { ...planned, hops: remainingHops(planned, locked.record) };
    try {
      if (change.hops.length > 0) await takeHops(new Run(cluster, locked, reporter, change.removal), change);
    } catch (error) {
      await locked.save({ is: "update-stopped", change }).catch(() => undefined);
      throw error;
    }
    await locked.save({ is: "update-succeeded", change, token }, { unlock: true });
    return locked.record;
  };
  const result = await withRecord(cluster, planned.package, reporter, update, created);
  if (!result) throw new OlmError(`The cluster record of ${planned.package} was deleted during this run. Run again.`);
  return result;
}

/**
 * Says in the record which extensions the run relies on, and then sees that they are still there. A removal does the
 * same from its side, so of two runs at once at least one sees the other.
 */
async function holdDependencies(run: Run, { package: name, reliesOn = [] }: Change): Promise<void> {
  if (reliesOn.length === 0) return;
  await run.locked.save({ is: "dependencies-held", packages: reliesOn });
  const { records } = await readRecords(run.cluster);
  const gone = reliesOn.filter(
    (needed) => !records.some((each) => each.package === needed && each.installed && each.phase !== "Removing"),
  );
  if (gone.length > 0)
    throw new OlmError(
      `${name} needs ${gone.join(" and ")}, which another run has begun to remove since this one was planned. Install that again first.`,
    );
}
