import { once } from "../common/async.js";
import { objectsAt, textAt, textsAt } from "../common/json.js";
import { gvkOf } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import type { MirrorRule, PullOptions } from "../oci/options.js";

const MIRROR_SETS = [
  { kind: "ImageDigestMirrorSet", field: "imageDigestMirrors", only: "digest" },
  { kind: "ImageTagMirrorSet", field: "imageTagMirrors", only: "tag" },
] as const;

async function rulesOf(cluster: Cluster, { kind, field, only }: (typeof MIRROR_SETS)[number]): Promise<MirrorRule[]> {
  const type = { apiVersion: "config.openshift.io/v1", kind };
  if (!(await cluster.discovery()).find(gvkOf(type))) return [];
  const sets = (await cluster.list(type).catch(ignoring(403))) ?? [];
  const rules = sets.flatMap((set) =>
    objectsAt(set, "spec", field).map((entry) => ({
      origin: `${kind} ${set.metadata.name}`,
      prefix: textAt(entry, "source") ?? "",
      mirrors: textsAt(entry, "mirrors").map((location) => ({ location, only })),
      blocked: entry.mirrorSourcePolicy === "NeverContactSource",
    })),
  );
  // OpenShift passes over an entry that has no mirror, whatever its policy.
  return rules.filter(({ mirrors }) => mirrors.length > 0);
}

/** The mirrors that an OpenShift cluster's own pulls use. They are read only if a pull needs the network. */
export function mirrorSetsOf(cluster: Cluster | undefined): PullOptions["clusterMirrors"] {
  return cluster && once(async () => (await Promise.all(MIRROR_SETS.map((sets) => rulesOf(cluster, sets)))).flat());
}
