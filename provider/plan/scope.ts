import { didYouMean } from "../common/suggest.js";
import { groupKindOf, gvkOf, type ObjectRef } from "../k8s/objects.js";

type Typed = Pick<ObjectRef, "apiVersion" | "kind">;

/** `allowedKinds` takes `Kind`, `Kind.group`, `group/Kind` and `group/version/Kind`. */
export function kindRefusal(object: Typed, allowedKinds: readonly string[] | undefined): string | undefined {
  const { group, kind } = gvkOf(object);
  const spellings = [kind, groupKindOf(object), `${group}/${kind}`, `${object.apiVersion}/${kind}`];
  if (!allowedKinds || allowedKinds.some((allowed) => spellings.includes(allowed))) return undefined;
  return `its kind isn't in the extension's allowedKinds (${allowedKinds.join(", ")}). Add "${kind}" there, and in its set's defaults if they have the option, or remove the object.${didYouMean(kind, allowedKinds)}`;
}
