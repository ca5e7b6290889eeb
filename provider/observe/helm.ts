import { gunzipSync } from "node:zlib";
import { textAt } from "../common/json.js";
import { describe, keyOf, refOf, type KubeObject } from "../common/objects.js";
import { parseYamlDocuments } from "../common/yaml.js";
import type { HelmRelease } from "../decide/change.js";
import type { Cluster } from "../kube/cluster.js";
import type { Hop } from "../model/change.js";
import { isWorkload, routesToPods } from "../model/kinds.js";
import type { Secret } from "../model/kubernetes.js";
import { ownersOf } from "../model/marks.js";

export const HELM_RELEASE_NAME = "meta.helm.sh/release-name";

function manifestOf(secret: Secret): KubeObject[] {
  const packed = Buffer.from(Buffer.from(secret.data?.release ?? "", "base64").toString(), "base64");
  const manifest = textAt(JSON.parse(gunzipSync(packed).toString()), "manifest") ?? "";
  return parseYamlDocuments(manifest, describe(secret)).filter(
    (object) => textAt(object, "kind") && textAt(object, "metadata", "name"),
  ) as KubeObject[];
}

/** `release` is `name`, in the operator's namespace, or `namespace/name`. */
export async function findHelmRelease(cluster: Cluster, release: string, hop: Hop): Promise<HelmRelease> {
  const [name = "", namespace = hop.namespace] = release.split("/").reverse();
  const records = await cluster.list({
    apiVersion: "v1",
    kind: "Secret",
    namespace,
    labelSelector: `owner=helm,name=${name}`,
  });
  const candidates = records.flatMap(manifestOf).filter((object) => isWorkload(object) || routesToPods(object));
  const refs = new Map(
    candidates
      .map((object) =>
        isWorkload(object) ? { namespace, ...refOf(object) } : { ...refOf(object), namespace: undefined },
      )
      .map((ref) => [keyOf(ref), ref]),
  );
  for (const { object } of hop.objects) refs.delete(keyOf(object));
  const live = await Promise.all([...refs.values()].map((ref) => cluster.get(ref)));
  return {
    records,
    leftovers: live.filter(
      (object): object is KubeObject =>
        object?.metadata.annotations?.[HELM_RELEASE_NAME] === name && ownersOf(object).length === 0,
    ),
  };
}
