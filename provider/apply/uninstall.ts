import { warning } from "../common/findings.js";
import type { Cluster } from "../kube/cluster.js";
import { OWNER_PREFIX } from "../model/marks.js";
import { isRemoved, type ExtensionRecord, type RemovalSettings } from "../model/record.js";
import { observeAhead } from "../observe/objects.js";
import { withRecord, type LockedRecord } from "../record/lock.js";
import type { RecordEvent } from "../record/next.js";
import { readRecordObject, recordOf } from "../record/store.js";
import { unfinishedTakeover } from "./olm-handover.js";
import { removeEntries } from "./remove.js";
import { Run, type Reporter } from "./run.js";

export interface Uninstall {
  readonly cluster: Cluster;
  readonly package: string;
  readonly token: string;
  readonly reporter: Reporter;
  /** Throws where the extension may not go. */
  readonly guard: (record: ExtensionRecord) => Promise<void>;
}

const NEVER_INSTALLED: RemovalSettings = { crdsOnRemove: "deleteIfUnused", timeoutSeconds: 600 };

async function sweep(
  { cluster, reporter, guard }: Uninstall,
  locked: LockedRecord,
  leaveTerminating = false,
): Promise<void> {
  const { record } = locked;
  if (record.inventory.length === 0) return;
  const settings = record.removal ?? NEVER_INSTALLED;
  // An interrupted removal asks again, as a dependent that was to leave with it may now stay.
  if (!isRemoved(record)) await guard(record);
  const [, justRead] = await Promise.all([
    record.phase !== "Removing" && locked.save({ is: "removal-started" }),
    observeAhead(cluster, record.inventory),
  ]);
  const options = { reason: "uninstall", crds: settings.crdsOnRemove, leaveTerminating, justRead } as const;
  await removeEntries(new Run(cluster, locked, reporter, settings), record.inventory, options).catch(
    async (error: unknown) => {
      await locked.save().catch(() => undefined);
      throw error;
    },
  );
}

/** Locks only a record that concerns the token, so that a resource that lost it waits for nobody. */
async function whereHeld(
  { cluster, reporter, package: name }: Uninstall,
  holds: (record: ExtensionRecord) => boolean,
  work: (locked: LockedRecord) => Promise<void>,
): Promise<"no record" | void> {
  const object = await readRecordObject(cluster, name);
  if (!object) return "no record";
  if (holds(recordOf(object)))
    await withRecord(cluster, name, reporter, async (locked) => holds(locked.record) && work(locked), object);
}

/**
 * Removes an extension's objects, unless another Installation or a newer Claim has taken it over. Kubernetes takes 5 s
 * or more over a namespace, and Pulumi runs only so many deletes at once, so that wait is left to the Claim.
 */
export async function uninstall(request: Uninstall): Promise<void> {
  const holds = ({ installation, claim }: ExtensionRecord): boolean =>
    installation?.token === request.token && installation.claim === claim;
  const outcome = await whereHeld(request, holds, async (locked) => {
    await sweep(request, locked, true);
    await locked.save({ is: "removal-ended" }, { unlock: true });
  });
  if (outcome === "no record")
    request.reporter.warn(
      warning(
        "record-missing",
        `The cluster has no record of ${request.package}, so nothing is removed. Whatever is left of it has the label ${OWNER_PREFIX}${request.package}, by which a new install takes it back.`,
      ),
    );
}

/**
 * Deletes the record and whatever it still lists, unless another Claim stands for the extension. With `successor`, the
 * program declares one, which gets the record if its token is known.
 */
export async function releaseClaim(request: Uninstall, successor?: { readonly token?: string }): Promise<void> {
  const { token } = request;
  await whereHeld(
    request,
    ({ claim, installation }) => claim === token || installation?.claim === token,
    async (locked) => {
      const { claim, owner, installation } = locked.record;
      const end = (event: RecordEvent): Promise<void> => locked.save(event, { unlock: true });
      // A newer Claim will sweep.
      if (claim !== token) return end({ is: "installation-forgotten" });
      // We took over, and our install never succeeded: the extension goes back to whoever has it installed.
      if (installation && installation.claim !== token) return end({ is: "handed-over", ...installation });
      if (successor) return end({ is: "handed-over", owner, claim: successor.token ?? claim });
      if (locked.record.fromOlm)
        request.reporter.warn(warning("olm-takeover-unfinished", unfinishedTakeover(locked.record)));
      await sweep(request, locked);
      return locked.delete();
    },
  );
}
