import { describe, groupKindOf } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { isJob, isWorkload } from "../model/kinds.js";
import { fieldsDigest, hasRecordedFields, pullSecretsOf } from "../model/managed-fields.js";
import { Annotation, annotationOf, isOwnedBy, otherOwners } from "../model/marks.js";
import type { ExtensionRecord, InventoryEntry } from "../model/record.js";
import { isAutoscaled } from "./workloads.js";

export type Drift = "deleted" | "edited";

async function driftOfEntry(cluster: Cluster, owner: string, entry: InventoryEntry): Promise<Drift | undefined> {
  const live = await cluster.get(entry, { metadataOnly: groupKindOf(entry) !== "ServiceAccount" });
  if (!live || live.metadata.deletionTimestamp) return "deleted";
  if (entry.state === "Existing") return undefined;
  if (!isOwnedBy(live, owner)) return "edited";
  const rewrittenByCoOwner =
    otherOwners(live, owner).length > 0 && annotationOf(live, Annotation.digest) !== entry.digest;
  if (entry.fields === undefined || rewrittenByCoOwner) return undefined;
  if (entry.pullSecrets?.some((name) => !pullSecretsOf(live).includes(name))) return "edited";
  if (hasRecordedFields(live, entry)) return undefined;
  const onlyScaled = isWorkload(entry) && fieldsDigest(live, { withReplicas: true }) === entry.fields;
  return onlyScaled && (await isAutoscaled(cluster, entry)) ? undefined : "edited";
}

/** The objects that are no longer as we applied them. It needs no bundle: an edit takes its fields from our manager. */
export async function driftOf(cluster: Cluster, record: ExtensionRecord): Promise<Record<string, Drift>> {
  const watched = record.inventory.filter(
    (entry) => !isJob(entry) && (entry.state === "Ready" || entry.state === "Existing"),
  );
  const found = await Promise.all(
    watched.map(async (entry) => [describe(entry), await driftOfEntry(cluster, record.package, entry)] as const),
  );
  return Object.fromEntries(found.filter((pair): pair is [string, Drift] => pair[1] !== undefined));
}
