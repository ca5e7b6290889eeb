import { podImagesOf } from "../bundle/pod-images.js";
import { referencedImages } from "../bundle/referenced-images.js";
import { errorsOf } from "../model/findings.js";
import { renderDefault, type Installable } from "./installable.js";

/**
 * What a bundle runs, lists as related, or tells its operator of, with its default config unless another is given. A
 * value that its author meant as an image may be no image reference. `fault` says why it can't be rendered.
 */
export async function neededImages(
  bundle: Installable,
  config?: unknown,
): Promise<{ images: string[]; fault?: string }> {
  const { objects, findings } = await renderDefault(bundle, undefined, config);
  const pods = podImagesOf(objects).map(({ image }) => image);
  return {
    images: [...new Set([...pods, ...bundle.relatedImages, ...referencedImages(objects)])],
    fault: bundle.registryV1 && config === undefined ? undefined : errorsOf(findings)[0]?.message,
  };
}
