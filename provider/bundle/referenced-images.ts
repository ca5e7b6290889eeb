import { objectsAt, textAt, textsAt, type JsonObject } from "../common/json.js";
import { isWorkload } from "../k8s/kinds.js";
import type { KubeObject } from "../k8s/objects.js";
import { podOf, uncheckedContainersOf } from "../k8s/pods.js";
import { isImageReference, parseReference } from "../oci/reference.js";

/** A time of day or an address has a colon too, and starts with a digit. So does a host of ECR, but it has a path. */
const TAGGED = /^([a-z].*|\d.*\/.*):[\w.-]+$/;

/** A word counts if it has a digest, if it has a tag and its setting's name says "image", or by OLM's convention. */
function namesImage(setting: string, word: string): boolean {
  return (
    word.includes("@sha256:") ||
    setting.startsWith("RELATED_IMAGE_") ||
    (/image|img/i.test(setting) && TAGGED.test(word))
  );
}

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
      .filter((word) => namesImage(name, word))
      .filter(isImageReference),
  );
}

/** The images that the workloads' containers are told of, which are those that an operator starts. */
export function referencedImages(objects: readonly KubeObject[]): string[] {
  const containers = objects.filter(isWorkload).flatMap((workload) => uncheckedContainersOf(podOf(workload)?.spec));
  return [...new Set(containers.flatMap(referencedBy))];
}

/** Those of `images` that differ from one of `others` in tag or digest at most. A masked value matches none. */
export function sharingRepository(images: readonly string[], others: readonly string[]): string[] {
  const names = new Set(others.filter(isImageReference).map((image) => parseReference(image).name));
  return images.filter((image) => names.has(parseReference(image).name));
}
