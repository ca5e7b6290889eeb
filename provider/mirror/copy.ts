import { allFinished, queueOf, type Queue } from "../common/async.js";
import { hashFor, matches, type Descriptor } from "../oci/content.js";
import { sizeText } from "../oci/limits.js";
import { DamagedError, isSignature, manifestsIn, nameOf, type Artifact, type Manifest, type Target } from "./model.js";

const PROGRESS_INTERVAL_MS = 2000;

export interface CopyOptions {
  /** How many blobs are sent at once. Each holds a few chunks in memory. */
  readonly parallel: number;
  readonly onProgress: (line: string) => void;
}

/** A manifest doesn't queue behind other images' blobs, as a registry may collect the blobs that nothing refers to yet. */
type Queues = Readonly<Record<"blobs" | "manifests", Queue>>;

/** The last chunk is held back until the digest matches, so that no target ever gets the whole of a damaged blob. */
async function* checked(chunks: AsyncIterable<Buffer>, blob: Descriptor, image: string): AsyncGenerator<Buffer> {
  const hash = hashFor(blob.digest);
  let bytes = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
    if (bytes >= blob.size && !(bytes === blob.size && matches(hash, blob.digest))) break;
    yield chunk;
    if (bytes === blob.size) return;
  }
  if (blob.size > 0 || !matches(hashFor(blob.digest), blob.digest)) throw new DamagedError(blob.digest, image);
}

class Copier {
  /** By digest, how much of each blob the target has. */
  private readonly done = new Map<string, number>();
  private readonly transfers = new Map<string, Promise<void>>();
  private readonly failed = new AbortController();
  private reportedAt = Date.now();
  readonly totalBytes: number;
  copiedBytes = 0;

  constructor(
    artifacts: readonly Artifact[],
    private readonly target: Target,
    private readonly queues: Queues,
    private readonly onProgress: CopyOptions["onProgress"],
  ) {
    const blobs = artifacts.flatMap(({ manifest }) => manifestsIn(manifest)).flatMap((manifest) => manifest.blobs);
    this.totalBytes = sum(new Map(blobs.map(({ digest, size }) => [digest, size])).values());
  }

  /** After a failure nothing new starts, while what is under way may finish and be kept for the next run. */
  private step<T>(queue: keyof Queues, work: () => Promise<T>): Promise<T> {
    return this.queues[queue](async () => {
      this.failed.signal.throwIfAborted();
      return work().catch((error: unknown) => {
        this.failed.abort(error);
        throw error;
      });
    });
  }

  /** Images share layers and platforms. Those who want one take turns, so that all but the first find it there. */
  private inTurn(queue: keyof Queues, digest: string, work: () => Promise<void>): Promise<void> {
    const transfer = (this.transfers.get(digest) ?? Promise.resolve()).then(() => this.step(queue, work));
    this.transfers.set(digest, transfer);
    return transfer;
  }

  async copy(artifact: Artifact, manifest: Manifest = artifact.manifest): Promise<void> {
    const { repository } = artifact;
    if (await this.step("manifests", () => this.target.hasManifest(repository, manifest))) {
      for (const { digest, size } of manifest.blobs) this.done.set(digest, size);
      // An earlier source may have lacked some platforms.
      await allFinished(manifest.children.map((child) => this.copy(artifact, child)));
      return;
    }
    await allFinished([
      ...manifest.children.map((child) => this.copy(artifact, child)),
      ...manifest.blobs.map((blob) =>
        this.inTurn("blobs", blob.digest, async () => {
          await this.target.putBlob(repository, blob, (offset) => this.read(artifact, blob, offset));
          this.done.set(blob.digest, blob.size);
        }),
      ),
    ]);
    await this.inTurn("manifests", manifest.digest, () => this.target.putManifest(repository, manifest));
  }

  private async *read(artifact: Artifact, blob: Descriptor, offset: number): AsyncGenerator<Buffer> {
    const chunks = artifact.content.blob(blob, offset);
    let position = offset;
    for await (const chunk of offset === 0 ? checked(chunks, blob, nameOf(artifact)) : chunks) {
      yield chunk;
      this.copiedBytes += chunk.length;
      this.done.set(blob.digest, (position += chunk.length));
      if (Date.now() - this.reportedAt < PROGRESS_INTERVAL_MS) continue;
      this.reportedAt = Date.now();
      this.onProgress(`Copying: ${sizeText(sum(this.done.values()))} of ${sizeText(this.totalBytes)}`);
    }
  }
}

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((total, number) => total + number, 0);
}

/** Copies what the target lacks. A run that is stopped leaves only whole blobs and manifests, which the next one skips. */
export async function copyArtifacts(
  artifacts: readonly Artifact[],
  target: Target,
  { parallel, onProgress }: CopyOptions,
): Promise<{ copiedBytes: number; totalBytes: number }> {
  const copier = new Copier(artifacts, target, { blobs: queueOf(parallel), manifests: queueOf(parallel) }, onProgress);
  const { images = [], signatures = [] } = Object.groupBy(artifacts, (one) =>
    isSignature(one) ? "signatures" : "images",
  );
  let finished = 0;
  await allFinished(
    images.map(async (image) => {
      await copier.copy(image);
      onProgress(`${++finished} of ${images.length}: ${nameOf(image)}`);
    }),
  );
  // Some registries refuse a referrer whose subject they lack.
  await allFinished(signatures.map((signature) => copier.copy(signature)));
  await target.publish([...images, ...signatures]);
  return { copiedBytes: copier.copiedBytes, totalBytes: copier.totalBytes };
}
