import type { Snapshot } from "../decide/rollback.js";
import { isJob } from "../k8s/kinds.js";
import { keyOf, type KubeObject } from "../k8s/objects.js";
import { isApply, type Action } from "../model/action.js";
import type { Desired } from "../model/change.js";
import { valueOf, type Seen } from "../model/live.js";
import { Annotation, annotationOf, isOwnedBy, otherOwners } from "../model/marks.js";
import type { InventoryEntry } from "../model/record.js";

/** What a hop has written to, which is all that its rollback may touch. */
export class Journal {
  readonly snapshots = new Map<string, Snapshot>();
  /** The keys of what this run saw absent, and then created. */
  readonly created = new Set<string>();
  /** Objects of the installed version that were missing, so that a rollback has nothing to restore them from. */
  readonly replacedMissing = new Set<string>();

  add(action: Action, entry: InventoryEntry | undefined): void {
    const key = keyOf(action.ref);
    if (!isApply(action) || this.snapshots.has(key)) return;
    if (action.do === "create") {
      this.created.add(key);
      if (entry?.uid !== undefined && !entry.fresh && !entry.prerequisite && !isJob(entry))
        this.replacedMissing.add(key);
    } else if (action.live && !(this.created.has(key) && action.do === "update")) {
      this.snapshots.set(key, { before: action.live, entry });
    }
  }

  has(key: string): boolean {
    return this.snapshots.has(key) || this.created.has(key);
  }

  forget(key: string): void {
    for (const kept of [this.snapshots, this.created, this.replacedMissing]) kept.delete(key);
  }
}

/**
 * Lets a hop's first write to an object rest on an earlier sight of it. Where that was out of date, the write is taken
 * out of the journal again, so that a rollback neither undoes an edit nor deletes what somebody else has created.
 */
export class Presumption {
  private readonly key: string;
  private unused?: Seen<KubeObject>;
  private open?: Seen<KubeObject>;

  constructor(
    private readonly journal: Journal,
    private readonly owner: string,
    private readonly desired: Desired,
    lastSeen: Seen<KubeObject> | undefined,
  ) {
    this.key = keyOf(desired.object);
    const live = valueOf(lastSeen);
    // A 409 may also answer the repeat of our own write, so the object must show whether that has arrived.
    const willShow = !live || (!this.hasOurWrite(live) && otherOwners(live, owner).length === 0);
    this.unused = willShow && !journal.has(this.key) ? lastSeen : undefined;
  }

  /** Whether it was taken, and no read has followed. */
  get isOpen(): boolean {
    return this.open !== undefined;
  }

  /** It serves for one attempt. */
  take(): Seen<KubeObject> | undefined {
    const presumed = this.unused;
    this.unused = undefined;
    this.open ??= presumed;
    return presumed;
  }

  /** Hears of each read that follows. */
  settle(read: Seen<KubeObject>): void {
    if (!this.open || read.is === "unknown") return;
    const live = valueOf(read);
    const hasChanged = live?.metadata.resourceVersion !== valueOf(this.open)?.metadata.resourceVersion;
    if (hasChanged && !(live && this.hasOurWrite(live))) this.journal.forget(this.key);
    this.open = undefined;
  }

  private hasOurWrite(live: KubeObject): boolean {
    return annotationOf(live, Annotation.digest) === this.desired.digest && isOwnedBy(live, this.owner);
  }
}
