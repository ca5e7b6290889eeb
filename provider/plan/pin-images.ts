import { podImagesOf, withPodImages, type PodImage } from "../bundle/pod-images.js";
import { inBatches } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { compareText } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";
import { neededImages } from "../formats/needed-images.js";
import type { Hop } from "../model/change.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { applyMirrors, isImageReference, parseReference } from "../oci/reference.js";
import { pullOptionsFor } from "./bundles.js";
import type { HopContext } from "./context.js";
import { renderedSecrets, renderHop, type RenderedHop } from "./hop.js";
import type { Selection, Stop } from "./selection.js";
import { imageSigners } from "./signers.js";

/** An image of a hop's pods. */
interface HopImage extends PodImage {
  /** Its name before `imageMirrors`, which is what a lock keeps. */
  readonly original: string;
}

interface Pinning {
  readonly digest?: string;
  /** Whether the lock has to list it. */
  readonly isKept?: boolean;
  readonly finding?: Finding;
}

/** A lock that holds digests is meant to be followed, unless the program says otherwise. */
function pinsImages({ request, steps, target }: Selection): boolean {
  const { options } = request;
  if (steps.some(({ release }) => imageSigners(request, release.source, release.catalog).length > 0)) return true;
  return options.pinImages ?? (options.lock !== undefined && target.images !== undefined);
}

function podImagesIn({ objects }: Hop): PodImage[] {
  return podImagesOf(objects.map(({ object }) => object)).filter(({ image }) => !image.includes(UNKNOWN));
}

/** Several registries may share one mirror, so only rendering without mirrors tells what an image was called. */
async function imagesOfHop(hop: Hop, step: Stop, context: HopContext): Promise<HopImage[]> {
  const { imageMirrors, postRender: _postRender, ...options } = context.options;
  const unmirrored = imageMirrors ? podImagesIn((await renderHop(step, { ...context, options })).hop) : [];
  const originals = new Map(unmirrored.map(({ image }) => [applyMirrors(image, imageMirrors), image]));
  // A value that is both a container's image and a variable's counts as the container's.
  return [...Map.groupBy(podImagesIn(hop), ({ image }) => image)].map(([image, uses]) => ({
    image,
    variable: uses.every(({ variable }) => variable) ? uses[0]?.variable : undefined,
    original: originals.get(image) ?? image,
  }));
}

function notAnImage({ image, variable }: HopImage, bundleName: string): Finding {
  return variable
    ? warning("image-not-pinned", `${variable} of ${bundleName} is "${image}", which is no image, so it isn't pinned.`)
    : blocker("image-unresolved", `${bundleName} runs "${image}", which is no image. Correct it with a patch.`);
}

function digestIn(pins: Readonly<Record<string, string>> | undefined, image: string): string | undefined {
  return pins && Object.hasOwn(pins, image) ? pins[image] : undefined;
}

function holdsSecret(image: string, { options, secrets }: HopContext): boolean {
  const ofPrerequisites = podImagesOf(options.prerequisites?.map(({ object }) => object) ?? []);
  return (ofPrerequisites.some((used) => used.image === image) ? secrets : renderedSecrets(options, secrets)).areIn(
    image,
  );
}

async function pinningOf(used: HopImage, { release, bundle }: Stop, context: HopContext): Promise<Pinning> {
  const [{ request }, installed] = [context.selection, context.record?.installed];
  const { image, original, variable } = used;
  if (!isImageReference(image)) return { finding: notAnImage(used, release.name) };
  const isSecret = holdsSecret(original, context);
  const written = parseReference(image).digest;
  // The lock lists a digest that the program brought in, so that `mirror` knows of that image.
  if (written) return { digest: written, isKept: !isSecret && !(await neededImages(bundle)).images.includes(original) };
  if (isSecret) {
    const message = `The image ${original} is secret, so a lock can't keep its digest. Write it with a digest.`;
    return { finding: blocker("image-unresolved", message) };
  }
  const locked = request.options.lock === undefined ? undefined : release.images;
  const running = installed?.digest === release.digest ? installed.images : undefined;
  const known = digestIn(locked, original) ?? digestIn(running, original);
  if (known) return { digest: known, isKept: true };
  if (locked) {
    const gap = `lock has no digest for ${original}, so each stack would get whatever its tag names that day. If \`config\` brings it in, save that as values.yaml, and add \`--config ${request.package}=@values.yaml\` to \`pulumi-olm update\`. Otherwise write it with a digest, or take the lock output of a stack that has \`pinImages\` and no \`lock\`.`;
    return { finding: blocker("image-unresolved", gap) };
  }
  try {
    const { resolveImage } = await import("../oci/index.js");
    // Where the pods pull from a mirror, that mirror is asked.
    const mirrored = image === original ? {} : { mirrors: request.options.imageMirrors };
    const { digest } = await resolveImage(original, pullOptionsFor(request, release.catalog, mirrored));
    return { digest, isKept: true };
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    const message = `The image ${image}${variable ? ` (${variable})` : ""} of ${release.name} can't be pinned: ${error.message}\nIf it is out of this machine's reach, patch in its digest, or use a lock from \`pulumi-olm update --pin-images\`.`;
    return { finding: { ...blocker("image-unresolved", message), curable: true } };
  }
}

/** Replaces each tag with a digest: the lock's, else the one that already runs, else the registry's. */
export async function pinHop(rendered: RenderedHop, step: Stop, context: HopContext): Promise<RenderedHop> {
  const { hop, findings } = rendered;
  const { images: former, ...release } = hop.release;
  if (!pinsImages(context.selection)) return { ...rendered, hop: { ...hop, release } };
  const pinnings = await inBatches(await imagesOfHop(hop, step, context), async (used) => ({
    ...used,
    ...(await pinningOf(used, step, context)),
  }));
  const replacements = new Map(
    pinnings.flatMap(({ image, digest }) =>
      digest && !image.includes("@") ? [[image, `${parseReference(image).name}@${digest}`]] : [],
    ),
  );
  const kept = pinnings.flatMap(({ original, digest, isKept }) =>
    digest && isKept ? [[original, digest] as const] : [],
  );
  // A lock also pins related images that no pod template names.
  const images = { ...(context.options.lock === undefined ? {} : former), ...Object.fromEntries(kept) };
  return {
    ...rendered,
    hop: {
      ...hop,
      release: { ...release, images },
      objects: hop.objects.map((declared) => ({ ...declared, object: withPodImages(declared.object, replacements) })),
      images: [...new Set(hop.images.map((image) => replacements.get(image) ?? image))].sort(compareText),
    },
    findings: [...findings, ...pinnings.flatMap(({ finding }) => finding ?? [])],
  };
}
