import { podImagesOf } from "../bundle/pod-images.js";
import { referencedImages } from "../bundle/referenced-images.js";
import { renderDefault, type Installable } from "./installable.js";

/**
 * What a bundle with its default config runs, lists as related, or tells its operator of. A value that its author
 * meant as an image may be no image reference.
 */
export async function neededImages(bundle: Installable): Promise<string[]> {
  const { objects } = await renderDefault(bundle);
  const pods = podImagesOf(objects).map(({ image }) => image);
  return [...new Set([...pods, ...bundle.relatedImages, ...referencedImages(objects)])];
}
