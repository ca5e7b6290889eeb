import { messageOf, OlmError } from "../common/errors.js";
import { isOurApply } from "../k8s/managed-fields.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Cluster, ListQuery } from "../kube/cluster.js";
import { OWNER_PREFIX } from "../model/marks.js";
import { listableKinds } from "./contents.js";

/** Copies that controllers or people make of our objects have the label too, but not our field manager. */
export function isOriginal({ metadata }: KubeObject): boolean {
  return metadata.managedFields?.some(isOurApply) === true;
}

/** The metadata of every object that has the package's label. With `mustList`, a kind that it accepts may not fail. */
export async function labelledObjects(
  cluster: Cluster,
  name: string,
  mustList?: (kind: ListQuery) => boolean,
): Promise<KubeObject[]> {
  const { resources } = await cluster.discovery({ fresh: true });
  const lists = listableKinds(resources).map((query) =>
    cluster.list({ ...query, labelSelector: OWNER_PREFIX + name }).catch((error: unknown) => {
      // What isn't found stays on the cluster.
      if (!mustList?.(query)) return [];
      throw new OlmError(`The objects of ${name} can't be found. Allow the list, and run again: ${messageOf(error)}`);
    }),
  );
  return (await Promise.all(lists)).flat().filter(isOriginal);
}
