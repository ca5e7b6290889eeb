import { mayKeepRecord } from "../checks/permissions.js";
import { OlmError } from "../common/errors.js";
import type { Cluster } from "../kube/cluster.js";
import type { Discovery } from "../kube/discovery.js";
import { hasCode, ignoring } from "../kube/errors.js";
import type { ClusterId } from "../model/live.js";
import type { ExtensionRecord } from "../model/record.js";
import { olmInstallations, type OlmInstallation } from "../observe/olm.js";
import { readOpenShift, type OpenShiftFacts } from "../observe/openshift.js";
import { readRecords, type Records } from "../record/store.js";

/** What planning needs to know of a cluster, read once for all its extensions. */
export interface ClusterFacts extends ClusterId, Records {
  readonly cluster: Cluster;
  readonly kubeVersion: string;
  readonly discovery: Discovery;
  readonly openShift?: OpenShiftFacts;
  readonly olm: readonly OlmInstallation[];
  /** Unset where it wasn't asked, or got no answer. */
  readonly mayKeepRecords?: boolean;
}

function unreadable(error: unknown): never {
  if (!hasCode(error, 403)) throw error;
  throw new OlmError(
    `These credentials can't tell what is installed. Allow them to get and list extensions.pulumi-olm.dev. ${error.message}`,
  );
}

export async function installedByOlm(cluster: Cluster): Promise<readonly OlmInstallation[]> {
  return (await olmInstallations(cluster).catch(ignoring(403))) ?? [];
}

export async function readFacts(cluster: Cluster, { forUpdate = false } = {}): Promise<ClusterFacts> {
  const [id, kubeVersion, discovery, records, mayKeepRecords] = await Promise.all([
    cluster.id(),
    cluster.version(),
    cluster.discovery({ fresh: true }),
    readRecords(cluster).catch(unreadable),
    forUpdate ? mayKeepRecord(cluster).catch(() => undefined) : undefined,
  ]);
  const [olm, openShift] = await Promise.all([installedByOlm(cluster), readOpenShift(cluster, discovery)]);
  return { cluster, ...id, kubeVersion, discovery, ...records, olm, openShift, mayKeepRecords };
}

export function recordIn(facts: ClusterFacts | undefined, name: string): ExtensionRecord | undefined {
  const problem = facts?.damaged?.get(name);
  if (problem) throw new OlmError(problem);
  return facts?.records.find((record) => record.package === name);
}
