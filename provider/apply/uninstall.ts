import type { Cluster } from "../kube/cluster.js";
import type { ExtensionRecord, InventoryEntry, RemovalSettings } from "../model/record.js";
import { withRecord, type LockedRecord } from "../record/lock.js";
import { readRecord } from "../record/store.js";
import { removeEntries } from "./remove.js";
import { Run, type Reporter } from "./run.js";

export interface Departure {
  readonly cluster: Cluster;
  readonly package: string;
  readonly token: string;
  readonly reporter: Reporter;
  /** Throws where the extension may not go. */
  readonly guard: (record: ExtensionRecord) => Promise<void>;
}

const NEVER_INSTALLED: RemovalSettings = { crdsOnRemove: "deleteIfUnused", timeoutSeconds: 600 };

/** Gives what is left of the inventory. */
async function sweep(
  { cluster, reporter, guard }: Departure,
  locked: LockedRecord,
  { leaveTerminating = false } = {},
): Promise<InventoryEntry[]> {
  const { record } = locked;
  if (record.inventory.length === 0) return [];
  const settings = record.removal ?? NEVER_INSTALLED;
  const run = new Run(cluster, locked, reporter, settings);
  if (record.phase !== "Removing") {
    await guard(record);
    await run.save({ phase: "Removing", conditions: [] });
  }
  try {
    await removeEntries(run, run.inventory, { crds: settings.crdsOnRemove, leaveTerminating });
    return run.inventory;
  } catch (error) {
    await run.save().catch(() => undefined);
    throw error;
  }
}

/** Locks only a record that concerns the token, so that a resource that lost it waits for nobody. */
async function whereHeld(
  departure: Departure,
  holds: (record: ExtensionRecord) => boolean,
  work: (locked: LockedRecord) => Promise<void>,
): Promise<void> {
  const { cluster, reporter } = departure;
  const record = await readRecord(cluster, departure.package);
  if (!record || !holds(record)) return;
  await withRecord(
    cluster,
    departure.package,
    (text) => reporter.progress(text),
    async (locked) => (holds(locked.record) ? work(locked) : undefined),
  );
}

/**
 * Removes an extension's objects, unless another Installation or a newer Claim has taken it over. Kubernetes takes 5 s
 * or more over a namespace, and Pulumi runs only so many deletes at once, so that wait is left to the Claim.
 */
export function uninstall(departure: Departure): Promise<void> {
  const holds = ({ installation, claim }: ExtensionRecord): boolean =>
    installation?.token === departure.token && installation.claim === claim;
  return whereHeld(departure, holds, async (locked) => {
    const inventory = await sweep(departure, locked, { leaveTerminating: true });
    const { format, package: name, owner, claim, removal } = locked.record;
    const cleared = Object.fromEntries(Object.keys(locked.record).map((key) => [key, undefined]));
    await locked.release({
      ...cleared,
      format,
      package: name,
      owner,
      claim,
      ...(inventory.length > 0 ? { phase: "Removing", removal } : { phase: "Claimed" }),
      inventory,
      conditions: [],
    });
  });
}

/**
 * Deletes the record and whatever it still lists, unless another Claim stands for the extension. With `stays`, one is
 * declared, and the record only forgets this one.
 */
export function releaseClaim(departure: Departure, { stays = false } = {}): Promise<void> {
  const { token } = departure;
  return whereHeld(
    departure,
    ({ claim, installation }) => claim === token || installation?.claim === token,
    async (locked) => {
      const { claim, installation } = locked.record;
      // A newer Claim will sweep.
      if (claim !== token) return locked.release({ installation: undefined });
      // We took over, and our install never succeeded: the extension goes back to whoever has it installed.
      if (installation && installation.claim !== token)
        return locked.release({ claim: installation.claim, owner: installation.owner });
      if (stays) return undefined;
      await sweep(departure, locked);
      return locked.delete();
    },
  );
}
