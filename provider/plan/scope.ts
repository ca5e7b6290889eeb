import { dig } from "../common/json.js";
import { groupKindOf, gvkOf, isCrd, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { didYouMean } from "../common/suggest.js";
import type { Discovery } from "../kube/discovery.js";
import { rulesFor } from "../k8s/kinds.js";

type Typed = Pick<ObjectRef, "apiVersion" | "kind">;

export function crdFor(object: Typed, candidates: readonly KubeObject[]): KubeObject | undefined {
  const { group, kind } = gvkOf(object);
  return candidates.find(
    (crd) => isCrd(crd) && dig(crd, "spec", "group") === group && dig(crd, "spec", "names", "kind") === kind,
  );
}

export function isNamespaced(
  object: Typed,
  candidates: readonly KubeObject[],
  discovery: Discovery | undefined,
): boolean {
  const crd = crdFor(object, candidates);
  if (crd) return dig(crd, "spec", "scope") !== "Cluster";
  return discovery?.versionsOf(gvkOf(object))[0]?.namespaced ?? !rulesFor(object).clusterScoped;
}

/** `allowedKinds` takes `Kind`, `Kind.group`, `group/Kind` and `group/version/Kind`. */
export function kindRefusal(object: Typed, allowedKinds: readonly string[] | undefined): string | undefined {
  const { group, kind } = gvkOf(object);
  const spellings = [kind, groupKindOf(object), `${group}/${kind}`, `${object.apiVersion}/${kind}`];
  if (!allowedKinds || allowedKinds.some((allowed) => spellings.includes(allowed))) return undefined;
  return `its kind isn't in the extension's allowedKinds (${allowedKinds.join(", ")}). Add "${kind}" there, and in its set's defaults if they have the option, or remove the object.${didYouMean(kind, allowedKinds)}`;
}
