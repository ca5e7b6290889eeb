import { createHash, type Hash } from "node:crypto";
import { readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import {
  cachePath,
  digestOfFile,
  markUsed,
  moveIntoPlace,
  withScratchFile,
  writeAtomically,
  writingCache,
} from "../common/cache.js";
import { OlmError } from "../common/errors.js";
import { sha256 } from "../common/json.js";
import { sizeText } from "./limits.js";
import { isDigest, parseReference, type ImageReference } from "./reference.js";
import type { Repository } from "./repository.js";
import type { PullOptions } from "./session.js";
import { ImageSources } from "./sources.js";
import { readDocument, TransientError } from "./transport.js";

export interface Descriptor {
  readonly digest: string;
  readonly size: number;
}

export const ACCEPT_MANIFESTS = {
  accept: [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
  ].join(", "),
};
const PROGRESS_INTERVAL_MS = 1000;

export function hashFor(digest: string): Hash {
  return createHash(digest.slice(0, digest.indexOf(":")));
}

export function matches(hash: Hash, digest: string): boolean {
  return digest.endsWith(`:${hash.digest("hex")}`);
}

function pathOf(digest: string): string {
  return cachePath("blobs", ...digest.split(":"));
}

export async function holds(path: string, digest: string): Promise<boolean> {
  return (await digestOfFile(path, digest.slice(0, digest.indexOf(":")))) === digest;
}

function mismatch({ target }: Repository, digest: string): OlmError {
  return new OlmError(
    `What ${target.name} sent for ${digest} doesn't match that digest. ` +
      "The registry or a proxy has damaged it: push or mirror the image again.",
  );
}

async function fetchManifest(from: Repository, reference: string, what: string): Promise<Buffer> {
  const response = await from.get(`manifests/${reference}`, what, { headers: ACCEPT_MANIFESTS });
  return readDocument(response, `The manifest of ${from.target.name}`);
}

/** An image's manifests and blobs: from the cache where it has them intact, and always checked against their digest. */
export class ImageContent {
  private readonly reference: ImageReference;
  private readonly sources: ImageSources;

  constructor(
    image: string,
    private readonly options: PullOptions,
  ) {
    this.reference = parseReference(image);
    this.sources = new ImageSources(image, options);
  }

  /** Docker Hub doesn't count a HEAD against its rate limit. Not every registry answers one with the digest. */
  digestOfTag(): Promise<string> {
    return this.sources.ask(async (from, { tag = "latest" }) => {
      const head = await from.request(`manifests/${tag}`, { method: "HEAD", headers: ACCEPT_MANIFESTS });
      await head.discard();
      const announced = head.header("docker-content-digest") ?? "";
      if (head.status === 200 && isDigest(announced)) return announced;
      const manifest = await fetchManifest(from, tag, `tag "${tag}"`);
      const digest = sha256(manifest);
      await writeAtomically(pathOf(digest), manifest);
      return digest;
    });
  }

  async manifest(digest: string): Promise<Buffer> {
    markUsed(pathOf(digest));
    const cached = await readFile(pathOf(digest)).catch(() => undefined);
    if (cached && matches(hashFor(digest).update(cached), digest)) return cached;
    return this.sources.ask(async (from) => {
      const manifest = await fetchManifest(from, digest, `manifest ${digest}`);
      if (!matches(hashFor(digest).update(manifest), digest)) throw mismatch(from, digest);
      await writeAtomically(pathOf(digest), manifest);
      return manifest;
    });
  }

  /** The path of the blob in the cache. */
  async blob(blob: Descriptor): Promise<string> {
    const path = pathOf(blob.digest);
    markUsed(path);
    if (await holds(path, blob.digest)) return path;
    const key = JSON.stringify([path, this.reference.name, this.options.registry]);
    const { downloads } = this.sources.session;
    const download =
      downloads.get(key) ??
      withScratchFile(dirname(path), async (scratch) => {
        await this.sources.ask((from) => this.download(from, blob, scratch));
        await moveIntoPlace(scratch, path);
      }).finally(() => downloads.delete(key));
    downloads.set(key, download);
    await download;
    return path;
  }

  /** Goes on from what an earlier attempt left in the file, if the registry serves that range. */
  private async download(from: Repository, blob: Descriptor, file: string): Promise<void> {
    const { digest } = blob;
    const held = (await stat(file).catch(() => undefined))?.size ?? 0;
    const headers = held > 0 ? { range: `bytes=${held}-` } : undefined;
    const response = await from.get(`blobs/${digest}`, `blob ${digest}`, { headers });
    const offset = response.status === 200 ? 0 : held;
    try {
      if (offset === 0 || response.header("content-range")?.startsWith(`bytes ${offset}-`)) {
        const chunks = this.counted(from, response.body, blob, offset);
        await writingCache(() => writeFile(file, chunks, { flag: offset === 0 ? "w" : "a" }));
      }
    } finally {
      await response.discard();
    }
    if (await holds(file, digest)) return;
    await rm(file, { force: true });
    throw offset === 0
      ? mismatch(from, digest)
      : new TransientError(`The download of ${from.target.name} can't be resumed.`);
  }

  private async *counted(
    from: Repository,
    body: AsyncIterable<Buffer>,
    { digest, size }: Descriptor,
    offset: number,
  ): AsyncGenerator<Buffer> {
    const { name } = from.target;
    let received = offset;
    let reportedAt = Date.now();
    for await (const chunk of body) {
      received += chunk.length;
      if (received > size) throw mismatch(from, digest);
      yield chunk;
      if (Date.now() - reportedAt < PROGRESS_INTERVAL_MS) continue;
      reportedAt = Date.now();
      this.options.onProgress?.(`Pulling ${name}: ${sizeText(received)} of ${sizeText(size)}`);
    }
    if (received < size)
      throw new TransientError(`The download of ${name} was cut short at ${received} of ${size} bytes.`);
  }
}
