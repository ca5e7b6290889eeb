import { createHash, type Hash } from "node:crypto";
import { readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import {
  cachePath,
  digestOfFile,
  moveIntoPlace,
  withScratchFile,
  writeAtomically,
  writingCache,
} from "../common/cache.js";
import { OlmError } from "../common/errors.js";
import { sha256 } from "../common/json.js";
import { sizeText } from "./limits.js";
import type { PullOptions } from "./options.js";
import { applyMirrors, type ImageReference, isDigest, parseReference } from "./reference.js";
import { Repository } from "./repository.js";
import { readDocument, retrying, TransientError } from "./transport.js";

export interface Descriptor {
  readonly digest: string;
  readonly size: number;
}

const ACCEPT_MANIFESTS = {
  accept: [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
  ].join(", "),
};
const PROGRESS_INTERVAL_MS = 1000;

/** Bundles of one publisher share layers, and are pulled at the same time. */
const downloads = new Map<string, Promise<void>>();

export function hashFor(digest: string): Hash {
  return createHash(digest.slice(0, digest.indexOf(":")));
}

export function matches(hash: Hash, digest: string): boolean {
  return digest.endsWith(`:${hash.digest("hex")}`);
}

function pathOf(digest: string): string {
  return cachePath("blobs", ...digest.split(":"));
}

async function holds(path: string, digest: string): Promise<boolean> {
  return (await digestOfFile(path, digest.slice(0, digest.indexOf(":")))) === digest;
}

/** An image's manifests and blobs: from the cache where it has them intact, and always checked against their digest. */
export class ImageContent {
  /** After mirrors. */
  private readonly source: ImageReference;
  private readonly repository: Repository;

  constructor(
    image: string,
    private readonly options: PullOptions,
  ) {
    this.source = parseReference(applyMirrors(image, options.registry?.mirrors));
    this.repository = Repository.of(this.source, options.registry);
  }

  /** Docker Hub doesn't count a HEAD against its rate limit. Not every registry answers one with the digest. */
  digestOfTag(): Promise<string> {
    const { tag = "latest" } = this.source;
    return retrying(async () => {
      const head = await this.repository.request(`manifests/${tag}`, { method: "HEAD", headers: ACCEPT_MANIFESTS });
      await head.discard();
      const announced = head.header("docker-content-digest") ?? "";
      if (head.status === 200 && isDigest(announced)) return announced;
      const manifest = await this.fetchManifest(tag, `tag "${tag}"`);
      const digest = sha256(manifest);
      await writeAtomically(pathOf(digest), manifest);
      return digest;
    }, this.options.onProgress);
  }

  async manifest(digest: string): Promise<Buffer> {
    const cached = await readFile(pathOf(digest)).catch(() => undefined);
    if (cached && matches(hashFor(digest).update(cached), digest)) return cached;
    const manifest = await retrying(() => this.fetchManifest(digest, `manifest ${digest}`), this.options.onProgress);
    if (!matches(hashFor(digest).update(manifest), digest)) throw this.mismatch(digest);
    await writeAtomically(pathOf(digest), manifest);
    return manifest;
  }

  /** The path of the blob in the cache. */
  async blob(blob: Descriptor): Promise<string> {
    const path = pathOf(blob.digest);
    if (await holds(path, blob.digest)) return path;
    const key = JSON.stringify([path, this.source.name, this.options.registry]);
    const download =
      downloads.get(key) ??
      withScratchFile(dirname(path), async (scratch) => {
        await retrying(() => this.download(blob, scratch), this.options.onProgress);
        await moveIntoPlace(scratch, path);
      }).finally(() => downloads.delete(key));
    downloads.set(key, download);
    await download;
    return path;
  }

  private async fetchManifest(reference: string, what: string): Promise<Buffer> {
    const response = await this.repository.get(`manifests/${reference}`, what, { headers: ACCEPT_MANIFESTS });
    return readDocument(response, `The manifest of ${this.source.name}`);
  }

  /** Goes on from what an earlier attempt left in the file, if the registry serves that range. */
  private async download(blob: Descriptor, file: string): Promise<void> {
    const { digest } = blob;
    const held = (await stat(file).catch(() => undefined))?.size ?? 0;
    const headers = held > 0 ? { range: `bytes=${held}-` } : undefined;
    const response = await this.repository.get(`blobs/${digest}`, `blob ${digest}`, { headers });
    const offset = response.status === 200 ? 0 : held;
    try {
      if (offset === 0 || response.header("content-range")?.startsWith(`bytes ${offset}-`)) {
        const chunks = this.counted(response.body, blob, offset);
        await writingCache(() => writeFile(file, chunks, { flag: offset === 0 ? "w" : "a" }));
      }
    } finally {
      await response.discard();
    }
    if (await holds(file, digest)) return;
    await rm(file, { force: true });
    throw offset === 0
      ? this.mismatch(digest)
      : new TransientError(`The download of ${this.source.name} can't be resumed.`);
  }

  private async *counted(
    body: AsyncIterable<Buffer>,
    { digest, size }: Descriptor,
    offset: number,
  ): AsyncGenerator<Buffer> {
    let received = offset;
    let reportedAt = Date.now();
    for await (const chunk of body) {
      received += chunk.length;
      if (received > size) throw this.mismatch(digest);
      yield chunk;
      if (Date.now() - reportedAt < PROGRESS_INTERVAL_MS) continue;
      reportedAt = Date.now();
      this.options.onProgress?.(`Pulling ${this.source.name}: ${sizeText(received)} of ${sizeText(size)}`);
    }
    if (received < size)
      throw new TransientError(`The download of ${this.source.name} was cut short at ${received} of ${size} bytes.`);
  }

  private mismatch(digest: string): OlmError {
    return new OlmError(
      `What ${this.source.name} sent for ${digest} doesn't match that digest. ` +
        "The registry or a proxy has damaged it: push or mirror the image again.",
    );
  }
}
