import { didYouMean } from "../common/suggest.js";
import { scopeOf } from "../crd/crd.js";
import { rulesFor } from "../k8s/kinds.js";
import { groupKindOf, gvkOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { crdFor } from "../k8s/types.js";
import type { Discovery } from "../kube/discovery.js";

type Typed = Pick<ObjectRef, "apiVersion" | "kind">;

export function isNamespaced(
  object: Typed,
  candidates: readonly KubeObject[],
  discovery: Discovery | undefined,
): boolean {
  const crd = crdFor(object, candidates);
  if (crd) return scopeOf(crd) !== "Cluster";
  return discovery?.versionsOf(gvkOf(object))[0]?.namespaced ?? !rulesFor(object).clusterScoped;
}

/** `allowedKinds` takes `Kind`, `Kind.group`, `group/Kind` and `group/version/Kind`. */
export function kindRefusal(object: Typed, allowedKinds: readonly string[] | undefined): string | undefined {
  const { group, kind } = gvkOf(object);
  const spellings = [kind, groupKindOf(object), `${group}/${kind}`, `${object.apiVersion}/${kind}`];
  if (!allowedKinds || allowedKinds.some((allowed) => spellings.includes(allowed))) return undefined;
  return `its kind isn't in the extension's allowedKinds (${allowedKinds.join(", ")}). Add "${kind}" there, and in its set's defaults if they have the option, or remove the object.${didYouMean(kind, allowedKinds)}`;
}
