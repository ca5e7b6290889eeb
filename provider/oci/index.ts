import { ImageContent } from "./content.js";
import { filesOf, ImageFile, readWhole } from "./filesystem.js";
import { checkSize, IMAGE_LIMITS } from "./limits.js";
import { describeImage, Labels } from "./manifest.js";
import { parseReference } from "./reference.js";
import type { PullOptions } from "./session.js";

export { applyMirrors, type ImageReference, parseReference } from "./reference.js";
export { type ImageFile, type Labels, readWhole };

export interface ResolvedImage {
  readonly digest: string;
  /** `repository@digest`, with the repository as it was given, before any mirror. */
  readonly pinned: string;
}

export interface OpenedImage {
  readonly labels: Labels;
  /** Downloads the layers that the cache lacks and streams the wanted files. Trust them only once it has ended. */
  files(wanted: (path: string) => boolean): AsyncIterable<ImageFile>;
}

/** Pins a reference. One that has a digest needs no network. */
export async function resolveImage(reference: string, options: PullOptions = {}): Promise<ResolvedImage> {
  const parsed = parseReference(reference);
  const digest = parsed.digest ?? (await new ImageContent(reference, options).digestOfTag());
  return { digest, pinned: `${parsed.name}@${digest}` };
}

/** Reads an image's labels, and leaves its layers until they are asked for. */
export async function openImage(reference: string, options: PullOptions = {}): Promise<OpenedImage> {
  const content = new ImageContent(reference, options);
  const digest = parseReference(reference).digest ?? (await content.digestOfTag());
  const { labels, layers } = await describeImage(content, reference, digest);
  return {
    labels,
    async *files(wanted) {
      const stored = await Promise.all(layers.map(async (layer) => ({ ...layer, path: await content.blob(layer) })));
      yield* filesOf(stored, reference, wanted);
    },
  };
}

/** Reads the wanted files of a small image into memory. Paths have no leading slash. */
export async function readImageFiles(
  pinned: string,
  options: PullOptions,
  wanted: (path: string, labels: Labels) => boolean,
): Promise<{ labels: Labels; files: Map<string, Uint8Array> }> {
  const image = await openImage(pinned, options);
  const files = new Map<string, Uint8Array>();
  let held = 0;
  for await (const file of image.files((path) => wanted(path, image.labels))) {
    files.set(file.path, await readWhole(file, pinned));
    checkSize(`The content of ${pinned}`, (held += file.size), IMAGE_LIMITS.heldBytes);
  }
  return { labels: image.labels, files };
}
