import { defaultConfig, defaultNamespace, renderBundle } from "./index.js";
import type { Bundle } from "./model.js";
import { podImagesOf } from "./pod-images.js";
import { referencedImages } from "./referenced-images.js";

/**
 * What a bundle with its default config runs, lists as related, or tells its operator of. A value that its author
 * meant as an image may be no image reference.
 */
export function neededImages(bundle: Bundle): string[] {
  const namespace = defaultNamespace(bundle);
  const { objects } = renderBundle(bundle, { namespace, config: defaultConfig(bundle, namespace) });
  const pods = podImagesOf(objects).map(({ image }) => image);
  return [...new Set([...pods, ...bundle.relatedImages, ...referencedImages(objects)])];
}
