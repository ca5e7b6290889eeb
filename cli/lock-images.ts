import { mapReportingAll } from "../provider/common/async.js";
import { OlmError, UnavailableError } from "../provider/common/errors.js";
import { neededImages } from "../provider/formats/needed-images.js";
import type { Pin } from "../provider/model/record.js";
import { resolveImage } from "../provider/oci/index.js";
import { isImageReference, mirrorOf, parseReference } from "../provider/oci/reference.js";
import { fetchPinned } from "../provider/plan/bundles.js";
import { hasPinnedImages, type LockedPackages } from "../provider/plan/lock.js";
import type { ExtensionRequest } from "../provider/plan/request.js";
import type { Invocation } from "./command.js";
import { pullOptionsOf } from "./sources.js";
import { requireSigned, signerOf } from "./verify.js";

export function isSkipped(image: string, { flags }: Invocation): boolean {
  const prefixes = Object.fromEntries((flags["skip-image"] ?? []).map((prefix) => [prefix, prefix]));
  return mirrorOf(image, prefixes) !== undefined;
}

/** Lists are fed to scripts, so nothing but an image reference may get into one. `by` is the bundle that names it. */
export function isListable(image: string, by: string | undefined, { warn }: Invocation): boolean {
  if (isImageReference(image)) return true;
  warn("images-incomplete", `${by} lists ${JSON.stringify(image)}, which is no image. It is left out.`);
  return false;
}

/** Every hop of every package. */
export function pinsIn(packages: LockedPackages): { name: string; pin: Pin }[] {
  return Object.entries(packages).flatMap(([name, { bundles }]) => bundles.map((pin) => ({ name, pin })));
}

/** The images that a locked bundle names, less those of `--skip-image`. */
export async function imagesOfPin(pin: Pin, request: ExtensionRequest, invocation: Invocation): Promise<string[]> {
  const onMissing = (reason: string): void =>
    invocation.warn(
      "images-incomplete",
      `The images of ${pin.name} are left out. List them with \`images --config\`, and give them to mirror as --add-image. ${reason}`,
    );
  const named = (await neededImages(await fetchPinned(request, pin), onMissing)).filter(
    (image) => !isSkipped(image, invocation),
  );
  return named.filter((image) => isListable(image, pin.name, invocation));
}

/** Says which image is at fault, and how to do without it. */
export async function aboutImage<T>(image: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    const Failure = error instanceof UnavailableError ? UnavailableError : OlmError;
    throw new Failure(`${image}: ${error.message}\nIf nothing needs it, add --skip-image ${image}.`, { cause: error });
  }
}

/** A new bundle is pinned where its package was. A new package is where any was. */
function inheritsPinning(before: LockedPackages, name: string, pin: Pin): boolean {
  if (!Object.hasOwn(before, name)) return hasPinnedImages(before);
  const bundles = before[name]?.bundles ?? [];
  return bundles.at(-1)?.images !== undefined && !bundles.includes(pin);
}

/** Gives image digests to the bundles that should have them. A digest that the lock holds never moves. */
export async function withPinnedImages(
  packages: LockedPackages,
  before: LockedPackages,
  requestFor: (name: string) => ExtensionRequest,
  invocation: Invocation,
): Promise<LockedPackages> {
  // A signature vouches for a digest, and not for what a tag will be later.
  const pinsAll = invocation.flags["pin-images"] === true || signerOf(invocation, "images") !== undefined;
  const open = pinsIn(packages).filter(
    ({ name, pin }) => !pin.images && (pinsAll || inheritsPinning(before, name, pin)),
  );
  const tags = new Map(
    await mapReportingAll(open, async ({ name, pin }) => {
      const images = await imagesOfPin(pin, requestFor(name), invocation);
      return [pin, images.filter((image) => !parseReference(image).digest)] as const;
    }),
  );
  const options = pullOptionsOf(invocation);
  const digests = new Map(
    await mapReportingAll([...new Set([...tags.values()].flat())], async (image) => {
      const { digest } = await aboutImage(image, resolveImage(image, options));
      return [image, digest] as const;
    }),
  );
  const pinned = (pin: Pin): Pin =>
    !tags.has(pin)
      ? pin
      : { ...pin, images: Object.fromEntries([...digests].filter(([image]) => tags.get(pin)?.includes(image))) };
  return Object.fromEntries(
    Object.entries(packages).map(([name, locked]) => [name, { ...locked, bundles: locked.bundles.map(pinned) }]),
  );
}

/** Checks every hop of the lock, also those that were there before, as a cluster may still have to take them. */
export async function verifyLock(
  packages: LockedPackages,
  requestFor: (name: string) => ExtensionRequest,
  invocation: Invocation,
): Promise<void> {
  const imageSigner = signerOf(invocation, "images");
  if (!imageSigner && !signerOf(invocation, "bundles")) return;
  await mapReportingAll(pinsIn(packages), async ({ name, pin }) => {
    // The request demands the bundle's own signature.
    if (!imageSigner) return void (await fetchPinned(requestFor(name), pin));
    const images = await imagesOfPin(pin, requestFor(name), invocation);
    const pinned = images.map((image) => ({ image, digest: pin.images?.[image] }));
    await requireSigned(pinned, imageSigner, pullOptionsOf(invocation));
  });
}
