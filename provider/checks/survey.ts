import { keyOf, refOf, type KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import { distinctObjects, type Change, type Declared } from "../model/change.js";
import { fingerprint } from "../model/fingerprint.js";
import type { ExtensionRecord, InventoryEntry } from "../model/record.js";
import { hasReferences, withReferencesRead } from "./value-from.js";

/** What every check works from. */
export interface Situation {
  readonly cluster: Cluster;
  readonly change: Change;
  readonly record?: ExtensionRecord;
  /** The other packages that this stack owns. */
  readonly siblings: readonly string[];
}

export interface Survey extends Situation {
  /** The declared objects that exist, by key. */
  readonly live: ReadonlyMap<string, KubeObject>;
  /** The keys of those that we may not read. */
  readonly hidden: ReadonlySet<string>;
}

export function siblingsOf(change: Change, records: readonly ExtensionRecord[]): string[] {
  return records.filter(({ owner }) => owner === change.owner).map((record) => record.package);
}

export function entryFor(record: ExtensionRecord | undefined, object: KubeObject): InventoryEntry | undefined {
  const key = keyOf(object);
  return record?.inventory.find((entry) => entry.name === object.metadata.name && keyOf(entry) === key);
}

export async function saltFor(cluster: Cluster, subject: string): Promise<string> {
  return `${await cluster.identity()} ${subject}`;
}

/** `object` is the declared one with its references read. */
export async function fingerprintOf(cluster: Cluster, declared: Declared, object = declared.object): Promise<string> {
  const secret = declared.secret === true || object !== declared.object;
  return fingerprint(object, secret ? await saltFor(cluster, keyOf(object)) : undefined);
}

/** The fingerprint that an apply would give now. A reference that can't be read yet counts as changed. */
export async function presentFingerprint(cluster: Cluster, declared: Declared, namespace: string): Promise<string> {
  const readable = declared.prerequisite ?? declared.extended;
  const object =
    readable && hasReferences(declared.object)
      ? await withReferencesRead(cluster, declared.object, namespace).catch(() => undefined)
      : undefined;
  return fingerprintOf(cluster, declared, object);
}

export async function survey(situation: Situation): Promise<Survey> {
  const { cluster, change } = situation;
  const live = new Map<string, KubeObject>();
  const hidden = new Set<string>();
  await Promise.all(
    distinctObjects(change.hops).map(async ({ object }) => {
      try {
        const found = await cluster.get(refOf(object));
        if (found) live.set(keyOf(object), found);
      } catch (error) {
        if (!hasCode(error, 403)) throw error;
        hidden.add(keyOf(object));
      }
    }),
  );
  return { ...situation, live, hidden };
}
