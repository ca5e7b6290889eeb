import { isOurApply } from "../k8s/managed-fields.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { OWNER_PREFIX } from "../model/marks.js";
import { listableKinds } from "./contents.js";

/** Copies that controllers or people make of our objects have the label too, but not our field manager. */
export function isOriginal({ metadata }: KubeObject): boolean {
  return metadata.managedFields?.some(isOurApply) === true;
}

/** The metadata of every object that has the package's label. */
export async function labelledObjects(cluster: Cluster, name: string): Promise<KubeObject[]> {
  const { resources } = await cluster.discovery({ fresh: true });
  const lists = listableKinds(resources).map((query) =>
    // What isn't found stays on the cluster, so a kind that can't be listed costs nobody anything.
    cluster.list({ ...query, labelSelector: OWNER_PREFIX + name }).catch(() => []),
  );
  return (await Promise.all(lists)).flat().filter(isOriginal);
}
