import { randomUUID } from "node:crypto";
import { deadlineIn, pollUntil, queueOf } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson } from "../common/json.js";
import { hasDied, machineId } from "../common/processes.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import type { ExtensionRecord } from "../model/record.js";
import { next, type RecordEvent } from "./next.js";
import { readRecordObject, recordObject, recordOf } from "./store.js";

const LIFETIME = 15_000;
const RENEWAL = 4000;
const PATIENCE_SECONDS = 45;

/** Another run has taken the record. Nothing more may be written, not even a rollback. */
export class LostLockError extends OlmError {}

/** A record that this run alone may change, for as long as it keeps renewing its lock. */
export class LockedRecord {
  private readonly holder = randomUUID();
  private readonly machine = machineId();
  private readonly inTurn = queueOf(1);
  private renewedAt = 0;
  private open = true;
  /** As the cluster has it. */
  private saved: ExtensionRecord;
  /** With the events that are still to be saved. */
  private current: ExtensionRecord;

  constructor(
    private readonly cluster: Cluster,
    private object: KubeObject,
  ) {
    const { lock: _lock, ...record } = recordOf(object);
    this.saved = this.current = record;
  }

  get record(): ExtensionRecord {
    return this.current;
  }

  /** For what a later run would find out by itself, so that it can wait for the next save. */
  note(event: RecordEvent): void {
    this.current = next(this.current, event);
  }

  /** The event counts only once it is written. With `unlock`, this is the last write. */
  save(event?: RecordEvent, { unlock = false } = {}): Promise<void> {
    return this.inTurn(async () => {
      await this.write(event ? next(this.current, event) : this.current, unlock);
      if (event) this.note(event);
    });
  }

  renew({ unlock = false } = {}): Promise<void> {
    return this.inTurn(() => this.write(this.saved, unlock));
  }

  /** Call before each write to the cluster: after a pause, the lock may be someone else's. */
  async confirm(): Promise<void> {
    if (Date.now() - this.renewedAt > LIFETIME - RENEWAL) await this.renew();
  }

  async delete(): Promise<void> {
    await this.confirm();
    this.open = false;
    // eslint-disable-next-line no-restricted-syntax -- The record is ours alone, and no managed object.
    await this.inTurn(() => this.cluster.deleteObject(this.object));
  }

  private async write(record: ExtensionRecord, unlock: boolean): Promise<void> {
    while (this.open) {
      const now = new Date();
      const lock = { holder: this.holder, renewedAt: now.toISOString(), machine: this.machine, pid: process.pid };
      const spec = unlock ? record : { ...record, lock };
      const written = await (this.object.metadata.resourceVersion === undefined
        ? this.cluster.create({ ...this.object, spec }).catch(ignoring(409))
        : this.cluster.replace({ ...this.object, spec }).catch(ignoring(404, 409)));
      const current = written ?? (await readRecordObject(this.cluster, record.package));
      const found = written ? undefined : current && recordOf(current);
      const isHeld = found?.lock?.holder === this.holder;
      // A conflict may be with our own write, whose answer was lost. The next run may have locked the record already.
      const released =
        unlock && found && !isHeld && canonicalJson({ ...found, lock: undefined }) === canonicalJson(spec);
      if (!current || !(written || released || isHeld)) {
        this.renewedAt = 0;
        throw new LostLockError(
          `Another run took over the record of ${record.package}. Let it finish, then run again.`,
        );
      }
      this.object = current;
      if (isHeld) continue;
      [this.saved, this.renewedAt, this.open] = [record, now.getTime(), !unlock];
      return;
    }
  }
}

/** `undefined` where the record has changed since it was read, or a new one turns out to exist. */
function tryLock(cluster: Cluster, object: KubeObject): Promise<LockedRecord | undefined> {
  const locked = new LockedRecord(cluster, object);
  return locked.renew().then(
    () => locked,
    (error: unknown) => {
      if (error instanceof LostLockError) return undefined;
      throw error;
    },
  );
}

/** Creates a record that is locked from the start, for `withRecord`. `undefined` where the package has one. */
export function createLocked(cluster: Cluster, record: ExtensionRecord): Promise<LockedRecord | undefined> {
  return tryLock(cluster, recordObject(record));
}

async function acquire(
  cluster: Cluster,
  name: string,
  reporter: { progress(text: string): void },
  justRead?: KubeObject,
): Promise<LockedRecord | "absent"> {
  // A lock has expired when we have watched it stand still, so the two machines' clocks needn't agree.
  let watched = { renewedAt: "", since: 0 };
  const unused = [justRead];
  const acquired = await pollUntil(deadlineIn(PATIENCE_SECONDS), async () => {
    const object = unused.pop() ?? (await readRecordObject(cluster, name));
    if (!object) return "absent" as const;
    const { lock } = recordOf(object);
    if (lock && !hasDied(lock)) {
      if (lock.renewedAt !== watched.renewedAt) watched = { renewedAt: lock.renewedAt, since: Date.now() };
      reporter.progress("waiting for another run to release the record");
      if (Date.now() - watched.since < LIFETIME) return undefined;
    }
    return tryLock(cluster, object);
  });
  if (acquired) return acquired;
  throw new OlmError(`Another run is changing ${name} on this cluster. Let it finish, then run again.`);
}

/**
 * Runs `work` under the record's lock. Gives `undefined` where the package has no record. `known` is the record as the
 * caller has just read or created it.
 */
export async function withRecord<T>(
  cluster: Cluster,
  name: string,
  reporter: { progress(text: string): void },
  work: (locked: LockedRecord) => Promise<T>,
  known?: KubeObject | LockedRecord,
): Promise<T | undefined> {
  const locked = known instanceof LockedRecord ? known : await acquire(cluster, name, reporter, known);
  if (locked === "absent") return undefined;
  // A failed renewal shows at the next write, and a lock that we fail to release expires.
  const heartbeat = setInterval(() => void locked.renew().catch(() => undefined), RENEWAL);
  try {
    return await work(locked);
  } finally {
    clearInterval(heartbeat);
    await locked.renew({ unlock: true }).catch(() => undefined);
  }
}
