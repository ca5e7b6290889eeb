import { posix } from "node:path";
import { OlmError } from "../common/errors.js";
import { archiveEntries, type ArchiveEntry, type LayerFile } from "./archive.js";
import { checkSize, IMAGE_LIMITS } from "./limits.js";

export interface ImageFile {
  /** Without a leading slash. An archive may hold a path twice: the later file replaces the earlier. */
  readonly path: string;
  readonly size: number;
  /** Readable until the next file is asked for. */
  readonly content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

interface Link {
  readonly path: string;
  readonly target: string;
}

const WHITEOUT = ".wh.";
const OPAQUE_WHITEOUT = ".wh..wh..opq";
const LONGEST_LINK_CHAIN = 8;

/** `""`, `a` and `a/b` for `a/b/c`. */
function foldersOf(path: string): string[] {
  return ["", ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index))];
}

/** The entries that a container would see. Going from the top layer down, nothing has to be taken back. */
async function* visibleEntries(layers: readonly LayerFile[], image: string): AsyncGenerator<ArchiveEntry> {
  const unpacked = { bytes: 0, entries: 0, pathBytes: 0 };
  const taken = new Set<string>();
  const emptied = new Set<string>();
  for (const layer of layers.toReversed()) {
    // A layer hides what is in lower layers only, never its own entries.
    const takes: string[] = [];
    const empties: string[] = [];
    for await (const entry of archiveEntries(layer, image, unpacked)) {
      const { dir, base } = posix.parse(entry.path);
      if (base === OPAQUE_WHITEOUT) {
        empties.push(dir);
        continue;
      }
      const isWhiteout = base.startsWith(WHITEOUT);
      const path = isWhiteout ? posix.join(dir, base.slice(WHITEOUT.length)) : entry.path;
      takes.push(path);
      if (isWhiteout || entry.type !== "directory") empties.push(path);
      if (!isWhiteout && !taken.has(path) && !foldersOf(path).some((folder) => emptied.has(folder))) yield entry;
    }
    for (const path of takes) taken.add(path);
    for (const path of empties) emptied.add(path);
  }
}

/** A file's whole content. */
export async function readWhole({ path, size, content }: ImageFile, image: string): Promise<Uint8Array> {
  checkSize(`${path} in ${image}`, size, IMAGE_LIMITS.fileBytes);
  const chunks: Uint8Array[] = [];
  for await (const chunk of content) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** The wanted files of an image. Nothing is written to disk, and links are followed inside the image only. */
export async function* filesOf(
  layers: readonly LayerFile[],
  image: string,
  wanted: (path: string) => boolean,
): AsyncGenerator<ImageFile> {
  let links: Link[] = [];
  for await (const entry of visibleEntries(layers, image)) {
    if (entry.type === "file" && wanted(entry.path)) yield entry;
    else if (entry.target !== undefined && wanted(entry.path)) links.push({ path: entry.path, target: entry.target });
  }

  // A link's target may have gone by already, so each step along links takes another pass.
  for (let step = 0; links.length > 0; step++) {
    if (step === LONGEST_LINK_CHAIN || links.length > IMAGE_LIMITS.links)
      throw new OlmError(`The links at ${links[0]?.path} in ${image} form a loop or are too many. Use plain files.`);
    const byTarget = Map.groupBy(links, ({ target }) => target);
    links = [];
    for await (const entry of visibleEntries(layers, image)) {
      const paths = [...foldersOf(entry.path), entry.path]
        .flatMap((target) => byTarget.get(target) ?? [])
        .map(({ path, target }) => posix.join(path, entry.path.slice(target.length)))
        .filter(wanted);
      const { target } = entry;
      if (target !== undefined) for (const path of paths) links.push({ path, target });
      if (entry.type !== "file" || paths.length === 0) continue;
      const content = [await readWhole(entry, image)];
      for (const path of paths) yield { path, size: entry.size, content };
    }
  }
}
