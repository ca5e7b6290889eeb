import { gvkOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "./cluster.js";

/**
 * An apply converts the object to each manager's API version, and so fails or prunes nothing once one of those is gone.
 * This moves such managers to the version of `live`. Throws 409 if `live` is out of date.
 */
export async function withManagersAtServedVersions(
  cluster: Cluster,
  live: KubeObject,
): Promise<KubeObject | undefined> {
  const { managedFields: managers = [], resourceVersion } = live.metadata;
  if (managers.every(({ apiVersion }) => apiVersion === live.apiVersion)) return live;
  const discovery = await cluster.discovery({ fresh: true });
  const dropped = managers.filter(({ apiVersion = "" }) => !discovery.find(gvkOf({ apiVersion, kind: live.kind })));
  if (dropped.length === 0) return live;
  const managedFields = managers.map((entry) =>
    dropped.includes(entry) ? { ...entry, apiVersion: live.apiVersion } : entry,
  );
  return cluster.patch(refOf(live), { metadata: { managedFields, resourceVersion } });
}
