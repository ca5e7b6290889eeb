import { hasHealthRule, healthOf } from "../k8s/health.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, isCrd, isDeployment, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Deployment } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { warning, type Finding } from "../model/findings.js";
import { orUnreadable, valueOf } from "../model/live.js";
import { lastingEntries, type ExtensionRecord, type InventoryEntry } from "../model/record.js";
import { isEdited } from "./drift.js";
import { MetadataCache } from "./metadata-cache.js";
import { diagnose, diagnosisText, type Diagnosis } from "./object-health.js";

export interface ExtensionHealth {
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

async function findingsFor(cluster: Cluster, live: KubeObject, entry: InventoryEntry): Promise<Finding[]> {
  const replicasOf = (object: Deployment): number | undefined => object.spec?.replicas;
  // Some bundles ship a Deployment with no replicas, for the operator to scale.
  if (isDeployment(live) && replicasOf(live) === 0 && replicasOf(ownedPart(live)) !== 0) {
    const fix = "Scale it up again, or run `pulumi up --refresh` to restore the replicas that it declares.";
    return [warning("operator-scaled-to-zero", `${describe(live)} is scaled to zero, so it does nothing. ${fix}`)];
  }
  const diagnosis = await diagnose(cluster, live).catch((): Diagnosis => ({ ...healthOf(live), pods: [] }));
  if (diagnosis.state === "current") return [];
  const text = `${describe(live)} is unhealthy: ${diagnosisText(live, diagnosis, entry.secret)}. ${diagnosis.trouble?.text ?? ""}`;
  return [warning("operator-unhealthy", text.trim())];
}

/** Whether an extension's objects exist and its pods run. Pass one `cache` to the calls for several extensions. */
export async function extensionHealth(
  cluster: Cluster,
  record: ExtensionRecord,
  cache = new MetadataCache(cluster),
): Promise<ExtensionHealth> {
  const entries = lastingEntries(record);
  const looks = entries.map(async (entry) => {
    const ref = refOf(entry);
    const hasStatus = entry.state === "Ready" && hasHealthRule(ref) && !isCrd(ref) && ref.kind !== "Service";
    const read = await orUnreadable((hasStatus || entry.pullSecrets ? cluster : cache).get(ref));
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
