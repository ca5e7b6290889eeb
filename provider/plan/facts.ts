import { olmInstallations, type OlmInstallation } from "../checks/live-olm.js";
import { OlmError } from "../common/errors.js";
import type { Cluster } from "../kube/cluster.js";
import type { Discovery } from "../kube/discovery.js";
import { hasCode, ignoring } from "../kube/errors.js";
import type { ExtensionRecord } from "../model/record.js";
import { readRecords } from "../record/store.js";

/** What planning needs to know of a cluster, read once for all its extensions. */
export interface ClusterFacts {
  readonly cluster: Cluster;
  readonly identity?: string;
  readonly kubeVersion: string;
  readonly discovery: Discovery;
  readonly records: readonly ExtensionRecord[];
  readonly olm: readonly OlmInstallation[];
}

function unreadable(error: unknown): never {
  if (!hasCode(error, 403)) throw error;
  throw new OlmError(
    `These credentials can't tell what is installed. Allow them to get and list extensions.pulumi-olm.dev. ${error.message}`,
  );
}

export async function readFacts(cluster: Cluster): Promise<ClusterFacts> {
  const [identity, kubeVersion, discovery] = await Promise.all([
    cluster.identity(),
    cluster.version(),
    cluster.discovery({ fresh: true }),
  ]);
  const [records, olm] = await Promise.all([
    readRecords(cluster).catch(unreadable),
    olmInstallations(cluster).catch(ignoring(403)),
  ]);
  return { cluster, identity, kubeVersion, discovery, records, olm: olm ?? [] };
}

export function recordIn(facts: ClusterFacts | undefined, name: string): ExtensionRecord | undefined {
  return facts?.records.find((record) => record.package === name);
}
