import { createHash, type Hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { cachePath, writeAtomically } from "../common/cache.js";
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

async function isCached(digest: string): Promise<boolean> {
  const hash = hashFor(digest);
  try {
    for await (const chunk of createReadStream(pathOf(digest), { highWaterMark: 1 << 20 }))
      hash.update(chunk as Buffer);
  } catch {
    return false;
  }
  return matches(hash, digest);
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
    });
  }

  async manifest(digest: string): Promise<Buffer> {
    const cached = await readFile(pathOf(digest)).catch(() => undefined);
    if (cached && matches(hashFor(digest).update(cached), digest)) return cached;
    const manifest = await retrying(() => this.fetchManifest(digest, `manifest ${digest}`));
    if (!matches(hashFor(digest).update(manifest), digest)) throw this.mismatch(digest);
    await writeAtomically(pathOf(digest), manifest);
    return manifest;
  }

  /** The path of the blob in the cache. */
  async blob(blob: Descriptor): Promise<string> {
    const path = pathOf(blob.digest);
    if (await isCached(blob.digest)) return path;
    const key = JSON.stringify([path, this.source.name, this.options.registry]);
    const download =
      downloads.get(key) ??
      retrying(() => writeAtomically(path, this.download(blob))).finally(() => downloads.delete(key));
    downloads.set(key, download);
    await download;
    return path;
  }

  private async fetchManifest(reference: string, what: string): Promise<Buffer> {
    const response = await this.repository.get(`manifests/${reference}`, what, { headers: ACCEPT_MANIFESTS });
    return readDocument(response, `The manifest of ${this.source.name}`);
  }

  private async *download({ digest, size }: Descriptor): AsyncGenerator<Buffer> {
    const response = await this.repository.get(`blobs/${digest}`, `blob ${digest}`);
    const hash = hashFor(digest);
    let received = 0;
    let reportedAt = Date.now();
    for await (const chunk of response.body) {
      received += chunk.length;
      if (received > size) throw this.mismatch(digest);
      hash.update(chunk);
      yield chunk;
      if (Date.now() - reportedAt < PROGRESS_INTERVAL_MS) continue;
      reportedAt = Date.now();
      this.options.onProgress?.(`Pulling ${this.source.name}: ${sizeText(received)} of ${sizeText(size)}`);
    }
    if (received < size)
      throw new TransientError(`The download of ${this.source.name} was cut short at ${received} of ${size} bytes.`);
    if (!matches(hash, digest)) throw this.mismatch(digest);
  }

  private mismatch(digest: string): OlmError {
    return new OlmError(
      `What ${this.source.name} sent for ${digest} doesn't match that digest. ` +
        "The registry or a proxy has damaged it: push or mirror the image again.",
    );
  }
}
