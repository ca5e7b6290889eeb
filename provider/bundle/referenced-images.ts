import { objectsAt, textAt, textsAt, type JsonObject } from "../common/json.js";
import { isDeployment, type KubeObject } from "../common/objects.js";
import { isImageReference, parseReference } from "../oci/reference.js";

/** A value counts if it has a digest, or if its name says "image". */
function referencedBy(container: JsonObject): string[] {
  const args = [...textsAt(container, "command"), ...textsAt(container, "args")];
  const settings = [
    ...objectsAt(container, "env").map((variable) => [textAt(variable, "name"), textAt(variable, "value")]),
    ...args.map(
      (arg, index) => /^(-[\w-]+)=(.*)/.exec(arg)?.slice(1) ?? [args[index - 1]?.match(/^-[\w-]+$/)?.[0], arg],
    ),
  ];
  return settings.flatMap(([name = "", value = ""]) =>
    value
      .split(/[\s,;=]+/)
      .filter((word) => word.includes("@sha256:") || (/image/i.test(name) && /^[a-z].*:[\w.-]+$/.test(word)))
      .filter(isImageReference),
  );
}

/** The images that the Deployments' containers are told of, which are those that an operator starts. */
export function referencedImages(objects: readonly KubeObject[]): string[] {
  const containersOf = (deployment: KubeObject): JsonObject[] =>
    ["initContainers", "containers"].flatMap((list) => objectsAt(deployment, "spec", "template", "spec", list));
  return [...new Set(objects.filter(isDeployment).flatMap(containersOf).flatMap(referencedBy))];
}

/** Those of `images` that differ from one of `others` in tag or digest at most. A masked value matches none. */
export function sharingRepository(images: readonly string[], others: readonly string[]): string[] {
  const names = new Set(others.filter(isImageReference).map((image) => parseReference(image).name));
  return images.filter((image) => names.has(parseReference(image).name));
}
