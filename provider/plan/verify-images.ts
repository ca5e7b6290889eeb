import { podImagesOf, type PodImage } from "../bundle/pod-images.js";
import { inBatches } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { UNKNOWN } from "../common/unknown.js";
import { blocker } from "../model/findings.js";
import type { Release } from "../model/record.js";
import { isImageReference } from "../oci/reference.js";
import type { PullOptions } from "../oci/session.js";
import { pullOptionsFor } from "./bundles.js";
import type { RenderedHop } from "./hop.js";
import type { ExtensionRequest } from "./request.js";
import { imageSigners } from "./signers.js";

/** Says why, for each image that isn't signed as `verify.images` demands. It is asked for by the name that the pod pulls. */
export async function unsignedImages(
  podImages: readonly PodImage[],
  { name, source, catalog }: Release,
  request: ExtensionRequest,
): Promise<string[]> {
  const signers = imageSigners(request, source, catalog);
  if (signers.length === 0) return [];
  const { verifyImage } = await import("../signatures/verify.js");
  const mirrors = Object.values(request.options.imageMirrors ?? {}).map((prefix) => prefix.replace(/\/?$/, "/"));
  // A mirror may lie under the prefix that it stands for, and must not be applied twice.
  const optionsFor = (image: string): PullOptions =>
    pullOptionsFor(request, catalog, mirrors.some((prefix) => image.startsWith(prefix)) ? { mirrors: undefined } : {});
  // The update checks what a preview doesn't know yet.
  const images = podImages
    .filter(({ image, variable }) => !image.includes(UNKNOWN) && (!variable || isImageReference(image)))
    .map(({ image }) => image);
  const problems = await inBatches([...new Set(images)], async (image) => {
    try {
      for (const signer of signers) await verifyImage(image, signer, optionsFor(image));
      return [];
    } catch (error) {
      if (!(error instanceof OlmError)) throw error;
      return [`An image of ${name} is refused: ${error.message}`];
    }
  });
  return problems.flat();
}

/** Takes the hop as it will be applied: after `postRender`, and pinned. */
export async function withVerifiedImages(rendered: RenderedHop, request: ExtensionRequest): Promise<RenderedHop> {
  const { hop, findings } = rendered;
  // A tag that couldn't be pinned has stopped the run already, and has been named.
  const isStopped = findings.some(({ code }) => code === "image-unresolved");
  const images = podImagesOf(hop.objects.map(({ object }) => object)).filter(
    ({ image }) => !isStopped || image.includes("@"),
  );
  const problems = await unsignedImages(images, hop.release, request);
  return { ...rendered, findings: [...findings, ...problems.map((problem) => blocker("image-unsigned", problem))] };
}
