import { setTimeout as sleep } from "node:timers/promises";
import { oneAtATime } from "../common/async.js";
import { keyOf, refOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import type { ExtensionRecord, InventoryEntry, RemovalSettings } from "../model/record.js";
import type { LockedRecord } from "../record/lock.js";

export interface Reporter {
  /** Replaces the last line of progress. */
  progress(text: string): void;
  warn(text: string): void;
  /** A value that was read from a Secret, and must not show in any message. */
  conceal(value: string): void;
}

/** One run's hold on one extension: its lock, its clients and the inventory as it stands. */
export class Run {
  readonly package: string;
  readonly timeoutSeconds: number;
  /** Reading a CRD is costly, and they settle in about the order of their writes, so only one is polled at a time. */
  readonly crdWaits = oneAtATime();
  private readonly account: Cluster;
  private readonly entries: Map<string, InventoryEntry>;

  constructor(
    readonly cluster: Cluster,
    readonly locked: LockedRecord,
    readonly reporter: Reporter,
    settings: RemovalSettings,
  ) {
    this.package = locked.record.package;
    this.timeoutSeconds = settings.timeoutSeconds;
    this.account = cluster.as(settings.installAs);
    this.entries = new Map(locked.record.inventory.map((entry) => [keyOf(entry), entry]));
  }

  /** The client for one write to the extension's objects. */
  async writer(): Promise<Cluster> {
    await this.locked.confirm();
    return this.account;
  }

  get inventory(): InventoryEntry[] {
    return [...this.entries.values()];
  }

  entry(object: KubeObject | ObjectRef): InventoryEntry | undefined {
    return this.entries.get(keyOf(object));
  }

  track(object: KubeObject | ObjectRef, facts: Partial<InventoryEntry>): void {
    this.entries.set(keyOf(object), { state: "Pending", ...this.entry(object), ...refOf(object), ...facts });
  }

  forget(ref: ObjectRef): void {
    this.entries.delete(keyOf(ref));
  }

  /** Writes the inventory to the record, with any other change. */
  save(change: Partial<ExtensionRecord> = {}): Promise<void> {
    return this.locked.update({ ...change, inventory: this.inventory });
  }
}

const CONFLICT_ATTEMPTS = 30;

/** Repeats a read-decide-write for as long as someone else writes in between. */
export async function despiteConflicts<T>(attempt: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, 409) || tries >= CONFLICT_ATTEMPTS) throw error;
      await sleep(Math.random() * 20 * tries);
    }
  }
}
