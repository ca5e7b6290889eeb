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
import { entryIn } from "./lock-file.js";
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

interface LockedHop {
  readonly name: string;
  readonly pin: Pin;
  /** Whether it is the version that the lock installs. */
  readonly isTarget: boolean;
}

/** Every hop of every package. */
export function pinsIn(packages: LockedPackages): LockedHop[] {
  return Object.entries(packages).flatMap(([name, { bundles }]) =>
    bundles.map((pin, at) => ({ name, pin, isTarget: at === bundles.length - 1 })),
  );
}

function configAdvice(name: string): string {
  return `Give the program's config as --config ${name}=@values.yaml, with any text in place of a secret.`;
}

/** Where a chart can't be rendered without `--config`, the images that its pin holds stand for it. */
export function standsForRender({ images = {} }: Pin, { options }: ExtensionRequest): boolean {
  return options.config === undefined && Object.keys(images).length > 0;
}

/** The images that a locked bundle names with the request's config, less those of `--skip-image`. */
export async function imagesOfPin(
  { name, pin, isTarget }: LockedHop,
  request: ExtensionRequest,
  invocation: Invocation,
): Promise<string[]> {
  const { images, fault } = await neededImages(await fetchPinned(request, pin), request.options.config);
  if (fault && !standsForRender(pin, request)) {
    const problem = `The images of ${pin.name} can't be listed. ${configAdvice(name)} ${fault}`;
    if (isTarget) throw new OlmError(problem);
    // Today's config need not suit a version that every cluster may have left.
    if (!pin.images) invocation.warn("images-incomplete", problem);
  }
  return images.filter((image) => !isSkipped(image, invocation) && isListable(image, pin.name, invocation));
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

/** A version that its publisher has withdrawn must not stop the lock from moving on. */
function noneIfGone(error: unknown): string[] {
  if (!(error instanceof OlmError) || error instanceof UnavailableError) throw error;
  return [];
}

/** The images of a pin that neither its defaults nor the request's config name, such as those of a program's patches. */
async function addedTo(pin: Pin, request: ExtensionRequest, invocation: Invocation): Promise<string[]> {
  const pinned = Object.keys(pin.images ?? {}).filter((image) => !isSkipped(image, invocation));
  if (pinned.length === 0) return [];
  const bundle = await fetchPinned(request, pin);
  const named = [await neededImages(bundle), await neededImages(bundle, request.options.config)];
  return pinned.filter((image) => !named.some(({ images }) => images.includes(image)));
}

/** What a new bundle takes over from the one that was locked. A chart's values may name other tags in each version. */
async function inheritedImages(former: Pin, request: ExtensionRequest, invocation: Invocation): Promise<string[]> {
  const added = await addedTo(former, request, invocation).catch(noneIfGone);
  if (added.length > 0 && "chart" in former.source && request.options.config === undefined)
    throw new OlmError(
      `The lock pins ${added.join(", ")} for ${former.name}, which its default values don't name, and a lock keeps no values. ${configAdvice(request.package)} If the program has none, give --config ${request.package}={}.`,
    );
  return added;
}

/** What a pin has to list: each tag, and each digest that `mirror` wouldn't find with the default config. */
async function imagesToPin(
  hop: LockedHop,
  former: Pin | undefined,
  request: ExtensionRequest,
  invocation: Invocation,
): Promise<string[]> {
  const named = await imagesOfPin(hop, request, invocation);
  const inherited = former ? await inheritedImages(former, request, invocation) : [];
  const { images: usual } = await neededImages(await fetchPinned(request, hop.pin));
  return [...named, ...inherited].filter((image) => !parseReference(image).digest || !usual.includes(image));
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
  const open = pinsIn(packages).filter(({ name, pin }) =>
    pin.images ? requestFor(name).options.config !== undefined : pinsAll || inheritsPinning(before, name, pin),
  );
  const missing = new Map(
    await mapReportingAll(open, async (hop) => {
      const { name, pin, isTarget } = hop;
      const locked = entryIn(before, name)?.bundles ?? [];
      const former = pin.images || locked.includes(pin) ? undefined : locked.at(-1);
      const listing = imagesToPin(hop, former, requestFor(name), invocation);
      const images = await (pin.images && !isTarget ? listing.catch(noneIfGone) : listing);
      return [pin, images.filter((image) => !Object.hasOwn(pin.images ?? {}, image))] as const;
    }),
  );
  const options = pullOptionsOf(invocation);
  const digests = await mapReportingAll([...new Set([...missing.values()].flat())], async (image) => {
    const digest = parseReference(image).digest ?? (await aboutImage(image, resolveImage(image, options))).digest;
    return [image, digest] as const;
  });
  const pinned = (pin: Pin): Pin => {
    const added = digests.filter(([image]) => missing.get(pin)?.includes(image));
    return missing.has(pin) ? { ...pin, images: { ...pin.images, ...Object.fromEntries(added) } } : pin;
  };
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
  await mapReportingAll(pinsIn(packages), async (hop) => {
    const { name, pin } = hop;
    // The request demands the bundle's own signature.
    if (!imageSigner) return void (await fetchPinned(requestFor(name), pin));
    const locked = Object.keys(pin.images ?? {}).filter((image) => !isSkipped(image, invocation));
    const images = new Set([...(await imagesOfPin(hop, requestFor(name), invocation)), ...locked]);
    const pinned = [...images].map((image) => ({ image, digest: pin.images?.[image] }));
    await requireSigned(pinned, imageSigner, pullOptionsOf(invocation));
  });
}
