import { podImagesOf } from "../bundle/pod-images.js";
import { referencedImages } from "../bundle/referenced-images.js";
import { errorsOf } from "../model/findings.js";
import { renderDefault, type Installable } from "./installable.js";

/**
 * What a bundle with its default config runs, lists as related, or tells its operator of. A value that its author
 * meant as an image may be no image reference.
 */
export async function neededImages(bundle: Installable, onMissing?: (reason: string) => void): Promise<string[]> {
  const { objects, findings } = await renderDefault(bundle);
  const [fault] = errorsOf(findings);
  if (fault && !bundle.registryV1) onMissing?.(fault.message);
  const pods = podImagesOf(objects).map(({ image }) => image);
  return [...new Set([...pods, ...bundle.relatedImages, ...referencedImages(objects)])];
}
