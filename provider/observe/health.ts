import { isJob } from "../k8s/kinds.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, groupKindOf, isDeployment, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { serverWords } from "../k8s/server-words.js";
import { conditionOf, isTrue, type Deployment } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { warning, type Finding } from "../model/findings.js";
import { valueOf } from "../model/live.js";
import type { ExtensionRecord, InventoryEntry } from "../model/record.js";
import { restartCounter, troubleOf } from "./diagnose.js";
import { isEdited } from "./drift.js";
import { MetadataCache, orUnreadable } from "./metadata-cache.js";
import { podsOf } from "./workloads.js";

export interface Health {
  /** `unknown`: nothing is known to be wrong, and something can't be read. */
  readonly state: "healthy" | "unhealthy" | "unknown";
  /** Gone, or being deleted. */
  readonly missing: readonly ObjectRef[];
  readonly unreadable: readonly ObjectRef[];
  /** An edit is no ill health, and has no finding here. */
  readonly edited: readonly ObjectRef[];
  /** A warning for each thing that is wrong, the missing objects included. */
  readonly findings: readonly Finding[];
}

function isApiService(ref: ObjectRef | KubeObject): boolean {
  return groupKindOf(ref) === "APIService.apiregistration.k8s.io";
}

async function deploymentFindings(cluster: Cluster, live: Deployment, holdsSecret?: boolean): Promise<Finding[]> {
  const [wanted, available] = [live.spec?.replicas ?? 1, live.status?.availableReplicas ?? 0];
  // Some bundles ship a Deployment with no replicas, for the operator to scale.
  if (wanted === 0 && (ownedPart(live) as Deployment).spec?.replicas !== 0) {
    const fix = "Scale it up again, or run `pulumi up --refresh` to restore the replicas that it declares.";
    return [warning("operator-scaled-to-zero", `${describe(live)} is scaled to zero, so it does nothing. ${fix}`)];
  }
  if (available >= wanted) return [];
  const cause = isTrue(live, "ReplicaFailure")
    ? serverWords(conditionOf(live, "ReplicaFailure")?.message ?? "", { declared: live, holdsSecret })
    : troubleOf(await podsOf(cluster, live).catch(() => []), restartCounter())?.text;
  const text = `${describe(live)} is unhealthy: ${available} of ${wanted} pods are ready. ${cause ?? ""}`;
  return [warning("operator-unhealthy", text.trim())];
}

async function findingsFor(cluster: Cluster, live: KubeObject, entry: InventoryEntry): Promise<Finding[]> {
  if (isDeployment(live)) return deploymentFindings(cluster, live, entry.secret);
  if (!isApiService(live) || isTrue(live, "Available")) return [];
  const cause = conditionOf(live, "Available")?.message ?? "it isn't available";
  return [warning("operator-unhealthy", `${describe(live)} is unhealthy: ${cause}`)];
}

/** Whether an extension's objects exist and its pods run. Pass one `cache` to the calls for several extensions. */
export async function healthOf(
  cluster: Cluster,
  record: ExtensionRecord,
  cache = new MetadataCache(cluster, [record]),
): Promise<Health> {
  // A Job that has run may be cleaned up.
  const entries = record.inventory.filter(
    (entry) => !isJob(entry) && (entry.state === "Ready" || entry.state === "Existing"),
  );
  const looks = entries.map(async (entry) => {
    const ref = refOf(entry);
    const hasStatus = entry.state === "Ready" && (isDeployment(ref) || isApiService(ref));
    const read = await (hasStatus || entry.pullSecrets ? orUnreadable(cluster.get(ref)) : cache.find(ref));
    const live = valueOf(read);
    if (read.is === "unknown") return { ref, is: "unreadable", findings: [] };
    if (live && !live.metadata.deletionTimestamp) {
      const edited = await isEdited(cluster, record.package, entry, live).catch(ignoring(403));
      return {
        ref,
        is: edited ? "edited" : "present",
        findings: hasStatus ? await findingsFor(cluster, live, entry) : [],
      };
    }
    const text = `${describe(ref)} ${live ? "is being deleted" : "was deleted"}.`;
    return { ref, is: "missing", findings: [warning("object-missing", text)] };
  });
  const found = await Promise.all(looks);
  const refs = (state: string): ObjectRef[] => found.filter(({ is }) => is === state).map(({ ref }) => ref);
  const [findings, unreadable] = [found.flatMap((each) => each.findings), refs("unreadable")];
  const state = findings.length > 0 ? "unhealthy" : unreadable.length > 0 ? "unknown" : "healthy";
  return { state, missing: refs("missing"), unreadable, edited: refs("edited"), findings };
}
