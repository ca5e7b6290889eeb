import { storageVersion } from "../crd/crd.js";
import { pathsMissingFrom, pathsNotMoved, type Loss } from "../crd/losses.js";
import { refOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode, isWebhookDown } from "../kube/errors.js";
import type { Migration } from "../model/migration.js";
import { inVersion, probeVersion } from "./contents.js";

/**
 * Whether the conversion webhook is down and every object reads as `to` all the same, which proves that each is stored
 * so. That is how a version whose pods never ran leaves them.
 */
export async function isAlreadyMigrated(cluster: Cluster, migration: Migration): Promise<boolean> {
  const { bridge, converter, to } = migration;
  const [source] = migration.sources;
  if (converter !== "webhook" || source === undefined) return false;
  const isDown = (): Promise<boolean> => probeVersion(cluster, bridge, source, 1).then(() => false, isWebhookDown);
  if (!(await isDown())) return false;
  await cluster.listAt(...inVersion(bridge, to));
  return isDown();
}

/**
 * What the running webhook loses of `object`, which it has turned into `converted`. A field that isn't in its place may
 * have been renamed or recast. Where the CRD already stores the new version, a dry run settles that, as the API server
 * converts its result to the storage version and back. Otherwise the value must show somewhere in the new form.
 */
export async function lostByWebhook(
  writer: Cluster,
  crd: KubeObject,
  object: KubeObject,
  converted: KubeObject,
): Promise<Loss[]> {
  const displaced = pathsMissingFrom(converted, object);
  if (displaced.length === 0) return [];
  let unproven = false;
  if (converted.apiVersion.endsWith(`/${storageVersion(crd)}`)) {
    const unchanged = { metadata: { resourceVersion: object.metadata.resourceVersion } };
    const back = await writer.patch(refOf(object), unchanged, undefined, { dryRun: true }).catch((error: unknown) => {
      if (!hasCode(error, 400, 403, 409, 422)) throw error;
      return void (unproven = hasCode(error, 403, 409));
    });
    if (back?.apiVersion === object.apiVersion)
      return pathsMissingFrom(back, object).flatMap((path) => (displaced.includes(path) ? { object, path } : []));
  }
  return pathsNotMoved(converted, object).map((path) => ({ object, path, unproven }));
}
