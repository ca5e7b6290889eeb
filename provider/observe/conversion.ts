import { storageVersion } from "../checks/schema/crd.js";
import { pathsMissingFrom, pathsNotMoved, type Loss } from "../checks/schema/losses.js";
import { refOf, type KubeObject } from "../common/objects.js";
import type { Cluster, ListQuery } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import type { Crd } from "../model/kubernetes.js";

/** The arguments with which `listAt` and `pagesAt` read a CRD's objects in one version, or only the one that is named. */
export function inVersion(crd: KubeObject, version: string, only?: KubeObject): Parameters<Cluster["pagesAt"]> {
  const { group, names } = (crd as Crd).spec;
  const { name, namespace } = only?.metadata ?? {};
  const query: ListQuery = {
    apiVersion: `${group}/${version}`,
    kind: names.kind,
    fieldSelector: name && `metadata.name=${name}${namespace ? `,metadata.namespace=${namespace}` : ""}`,
  };
  return [{ group, version, ...names }, query];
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
