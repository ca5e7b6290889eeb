import { keyOf, type ObjectRef } from "../k8s/objects.js";
import { settingsDigest, type Change, type Hop } from "../model/change.js";
import { isRenewalDue, isUnfinished, type ExtensionRecord } from "../model/record.js";

/** Why an update has something to do, whatever Pulumi's state says. */
export interface Work {
  /** It follows "because". */
  readonly reason: string;
  /** Only the record changes, unless something has drifted. */
  readonly isBookkeeping?: boolean;
}

/** What only a look at the cluster shows. */
export interface ClusterChanges {
  readonly missing?: readonly ObjectRef[];
  readonly hasChangedReference?: boolean;
}

function rolloutReason(record: ExtensionRecord, change: Change, hop: Hop, found: ClusterChanges): string | undefined {
  if (record.phase === "RolledBack") return "the last update was rolled back";
  if (isUnfinished(record)) return `the last run didn't finish (its phase is ${record.phase})`;
  if (record.installed?.digest !== hop.release.digest) return `the cluster has ${record.installed?.name}`;
  if (record.request !== change.request) return "the program has changed its options";
  if (record.content !== change.content) return "the same options now give other objects";
  if (isRenewalDue(record)) return "a certificate is due for renewal";
  if (found.hasChangedReference) return "a value that a prerequisite refers to has changed";
  // Only what the hop declares can be restored.
  const isRestorable = found.missing?.some((ref) => hop.objects.some(({ object }) => keyOf(object) === keyOf(ref)));
  return isRestorable ? "some of its objects are missing" : undefined;
}

function bookkeepingReason(record: ExtensionRecord, change: Change): string | undefined {
  if (record.set !== change.set) return "it has moved into or out of a set";
  if ((record.dependency ?? change.dependency) !== change.dependency) return "its set has begun or ceased to list it";
  if (record.owner !== change.owner) return `stack ${record.owner} has it`;
  const hasNewSettings =
    change.hops.length > 0 && (record.settings ?? settingsDigest(change)) !== settingsDigest(change);
  return hasNewSettings ? "the program has changed its settings" : undefined;
}

/** The one answer to whether a change will change anything. */
export function workOf(
  record: ExtensionRecord | undefined,
  change: Change,
  found: ClusterChanges = {},
): Work | undefined {
  if (!record?.installed) return { reason: "it isn't installed on the cluster" };
  if (change.rebuilt) return { reason: "its record was lost" };
  const hop = change.hops.at(-1);
  const rollout = hop && rolloutReason(record, change, hop, found);
  if (rollout) return { reason: rollout };
  const reason = bookkeepingReason(record, change);
  return reason ? { reason, isBookkeeping: true } : undefined;
}
