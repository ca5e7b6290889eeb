import { posix } from "node:path";
import { Readable } from "node:stream";
import { messageOf, OlmError } from "../common/errors.js";
import { INPUT_LIMITS } from "../common/limits.js";
import { hashFor, matches } from "./content.js";
import { decompressed } from "./decompress.js";
import { checkSize, IMAGE_LIMITS } from "./limits.js";

export interface ArchiveEntry {
  /** Without a leading `/` or `./`. */
  readonly path: string;
  readonly type: "file" | "directory" | "link" | "other";
  readonly size: number;
  /** What a link points to, from the archive's root. */
  readonly target?: string;
  /** Readable until the next entry is asked for. */
  readonly content: AsyncIterable<Uint8Array>;
}

export interface LayerFile {
  readonly path: string;
  readonly diffId?: string;
}

/** What one image has unpacked to so far, over all its layers. */
export interface Unpacked {
  bytes: number;
  entries: number;
  pathBytes: number;
}

function fromRoot(path: string): string {
  return posix.resolve("/", path).slice(1);
}

function insidePath(name: string, image: string): string {
  if (name.length > IMAGE_LIMITS.pathLength || name.split("/").length > INPUT_LIMITS.depth)
    throw new OlmError(
      `${image} holds a path over the limit of ${IMAGE_LIMITS.pathLength} characters or ${INPUT_LIMITS.depth} folders. Rebuild the image.`,
    );
  if (posix.normalize(name.replace(/^\/+/, "")).split("/")[0] === "..")
    throw new OlmError(`${image} holds the path ${JSON.stringify(name)}, which leaves the image. Rebuild the image.`);
  return fromRoot(name);
}

async function* verifiedTar({ path, diffId }: LayerFile, image: string, unpacked: Unpacked): AsyncGenerator<Buffer> {
  const hash = diffId === undefined ? undefined : hashFor(diffId);
  for await (const chunk of decompressed(path)) {
    checkSize(`${image}, unpacked,`, (unpacked.bytes += chunk.length), IMAGE_LIMITS.unpackedBytes);
    hash?.update(chunk);
    yield chunk;
  }
  if (hash && diffId && !matches(hash, diffId)) throw new Error(`its content doesn't match the digest ${diffId}`);
}

/** The entries of one layer, in order. The layer is known to be intact only once the last has been read. */
export async function* archiveEntries(
  layer: LayerFile,
  image: string,
  unpacked: Unpacked,
): AsyncGenerator<ArchiveEntry> {
  const extract = (await import("tar-stream")).extract();
  const tar = Readable.from(verifiedTar(layer, image, unpacked), { highWaterMark: 2 });
  let failure: unknown;
  tar.on("error", (error) => extract.destroy(error)).pipe(extract);
  extract.on("error", (error) => (failure = error));
  const damaged = (error: unknown): OlmError => {
    const cause = failure ?? error;
    if (cause instanceof OlmError) return cause;
    return new OlmError(`A layer of ${image} is damaged (${messageOf(cause)}). Build and push the image again.`);
  };

  try {
    for await (const entry of extract) {
      const { name, type, size = 0, linkname } = entry.header;
      checkSize(`${image}, unpacked,`, size, IMAGE_LIMITS.unpackedBytes);
      if (++unpacked.entries > IMAGE_LIMITS.entries)
        throw new OlmError(`${image} is over the limit of ${IMAGE_LIMITS.entries} files.`);
      const path = insidePath(name, image);
      checkSize(
        `The list of files in ${image}`,
        (unpacked.pathBytes += name.length + (linkname?.length ?? 0)),
        IMAGE_LIMITS.pathBytes,
      );
      const chunks = entry[Symbol.asyncIterator]() as AsyncIterator<Uint8Array>;
      // It has no `return`, because a reader that stops early would destroy the whole archive's stream.
      const next = (): Promise<IteratorResult<Uint8Array>> =>
        chunks.next().catch((error: unknown) => Promise.reject(damaged(error)));
      const common = { path, size, content: { [Symbol.asyncIterator]: () => ({ next }) } };

      if (type === "link") yield { ...common, type, target: insidePath(linkname ?? "", image) };
      else if (type === "symlink")
        yield { ...common, type: "link", target: posix.resolve("/", posix.dirname(path), linkname ?? "").slice(1) };
      else if (type === "file" || type === "contiguous-file") yield { ...common, type: "file" };
      else yield { ...common, type: type === "directory" ? type : "other" };
      if (type === "directory") entry.resume();
      else while (!(await next()).done);
    }
  } catch (error) {
    throw damaged(error);
  } finally {
    tar.destroy();
  }
}
