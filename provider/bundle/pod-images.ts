import { cloneJson, isObject, objectsAt, textAt, type JsonObject } from "../common/json.js";
import type { KubeObject } from "../k8s/objects.js";
import { podOf, uncheckedContainersOf } from "../k8s/pods.js";

/** An image that a pod template names. */
export interface PodImage {
  readonly image: string;
  /** Set for a `RELATED_IMAGE_*` variable, by which an operator is told of the images that it starts. */
  readonly variable?: string;
}

interface Place extends PodImage {
  readonly owner: JsonObject;
  readonly field: string;
}

function placesIn(object: KubeObject): Place[] {
  const spec = podOf(object)?.spec;
  const at = (owner: unknown, field: string, variable?: string): Place[] => {
    const image = textAt(owner, field);
    return image && isObject(owner) ? [{ image, variable, owner, field }] : [];
  };
  const containers = uncheckedContainersOf(spec);
  return [
    ...containers.flatMap((container) => at(container, "image")),
    ...objectsAt(spec, "volumes").flatMap((volume) => at(volume.image, "reference")),
    ...containers
      .flatMap((container) => objectsAt(container, "env"))
      .flatMap((variable) => {
        const name = textAt(variable, "name");
        return name?.startsWith("RELATED_IMAGE_") ? at(variable, "value", name) : [];
      }),
  ];
}

/** The images of containers and image volumes, and the `RELATED_IMAGE_*` values, in every kind of workload. */
export function podImagesOf(objects: readonly KubeObject[]): PodImage[] {
  return objects.flatMap(placesIn).map(({ image, variable }) => ({ image, variable }));
}

/** A copy in which those of its pod images that `replacements` lists are replaced. */
export function withPodImages(object: KubeObject, replacements: ReadonlyMap<string, string>): KubeObject {
  if (!placesIn(object).some(({ image }) => replacements.has(image))) return object;
  const copy = cloneJson(object);
  for (const { owner, field, image } of placesIn(copy)) owner[field] = replacements.get(image) ?? image;
  return copy;
}
