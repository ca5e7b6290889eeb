import { emptyingPatch, objectsOfRelease, releaseIn } from "../../chart/releases.js";
import { isWorkload, routesToPods } from "../../k8s/kinds.js";
import { keyOf, refOf, type KubeObject } from "../../k8s/objects.js";
import type { Deployment } from "../../k8s/types.js";
import type { Cluster } from "../../kube/cluster.js";
import type { Change, Hop } from "../../model/change.js";
import { foreignOwner, ownersOf } from "../../model/marks.js";
import { runsImageOf } from "../operator-images.js";
import { helmReleaseOf, type HelmRelease } from "./release.js";

/** The `namespace/name` of the release that `adopt` names. */
export function namedRelease({ adopt, hops }: Change): string | undefined {
  const name = adopt?.helmRelease;
  return name === undefined || name.includes("/") ? name : `${hops.at(-1)?.namespace}/${name}`;
}

/** The Deployments that nothing but a person or Helm has made, and that run the image of one of `ours`. */
export async function operatorCopies(cluster: Cluster, ours: readonly object[]): Promise<Deployment[]> {
  const all: Deployment[] = await cluster.list({ apiVersion: "apps/v1", kind: "Deployment" });
  return all.filter(
    (other) =>
      !foreignOwner(other) &&
      !other.metadata.ownerReferences?.length &&
      ownersOf(other).length === 0 &&
      runsImageOf(ours, other),
  );
}

export async function findHelmRelease(cluster: Cluster, id: string, hop: Hop): Promise<HelmRelease> {
  const [namespace, name] = id.split("/");
  const stored = (kind: string): Promise<KubeObject[]> =>
    cluster.list({ apiVersion: "v1", kind, namespace, labelSelector: `owner=helm,name=${name}` });
  const secrets = await stored("Secret");
  const revisions = (secrets.length > 0 ? secrets : await stored("ConfigMap")).filter(emptyingPatch);
  const listed = revisions.map(releaseIn).flatMap(objectsOfRelease);
  const candidates = [
    ...listed.filter(isWorkload).map((object) => ({ namespace, ...refOf(object) })),
    ...listed.filter(routesToPods).map((object) => ({ ...refOf(object), namespace: undefined })),
  ];
  const refs = new Map(candidates.map((ref) => [keyOf(ref), ref]));
  for (const { object } of hop.objects) refs.delete(keyOf(object));
  const live = (await Promise.all([...refs.values()].map((ref) => cluster.get(ref)))).flatMap((each) => each ?? []);
  return { id, revisions, leftovers: live.filter((each) => helmReleaseOf(each) === id && ownersOf(each).length === 0) };
}
