import { once } from "../common/async.js";
import { gvkOf } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { MIRROR_SET_KINDS, rulesOfMirrorSet, type MirrorSetKind } from "../oci/mirror-sets.js";
import type { MirrorRule } from "../oci/options.js";
import type { PullOptions } from "../oci/session.js";

async function rulesOf(cluster: Cluster, type: MirrorSetKind): Promise<MirrorRule[]> {
  if (!(await cluster.discovery()).find(gvkOf(type))) return [];
  const sets = (await cluster.list({ apiVersion: type.apiVersion, kind: type.kind }).catch(ignoring(403))) ?? [];
  return sets.flatMap((set) => rulesOfMirrorSet(set, type));
}

/** The mirrors that an OpenShift cluster's own pulls use. They are read only if a pull needs the network. */
export function mirrorSetsOf(cluster: Cluster | undefined): PullOptions["clusterMirrors"] {
  return (
    cluster && once(async () => (await Promise.all(MIRROR_SET_KINDS.map((type) => rulesOf(cluster, type)))).flat())
  );
}
