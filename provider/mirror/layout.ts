import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { inBatches } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { dig, objectsAt, parseQuietly, textAt, type JsonObject } from "../common/json.js";
import { decodeText } from "../common/text.js";
import { hashFor, holds, matches, type Descriptor } from "../oci/content.js";
import { descriptorOf } from "../oci/manifest.js";
import { isImageReference, parseReference, type ImageReference } from "../oci/reference.js";
import { NotHeldError } from "../oci/repository.js";
import { OCI_INDEX } from "../signatures/artifacts.js";
import {
  absentIn,
  DamagedError,
  isSignature,
  nameOf,
  readManifest,
  type Artifact,
  type BlobReader,
  type Content,
  type Manifest,
  type Target,
} from "./model.js";

const REF_NAME = "org.opencontainers.image.ref.name";
/** Tells the platforms that the source lacked from files that were lost on the way. */
const ABSENT = "dev.pulumi-olm.absent-manifests";
const CHUNK_BYTES = 256 * 1024;

function blobPath(folder: string, digest: string): string {
  return join(folder, "blobs", ...digest.split(":"));
}

async function entriesIn(folder: string): Promise<JsonObject[]> {
  const path = join(folder, "index.json");
  const index = parseQuietly(decodeText(await readFile(path), path));
  if (!Array.isArray(dig(index, "manifests")))
    throw new OlmError(`${path} is no OCI index. Delete it, and run mirror --to-dir again.`);
  return objectsAt(index, "manifests");
}

/** Other tools name an entry by its tag alone, which doesn't say where it belongs. */
function referenceOf(entry: JsonObject): ImageReference | undefined {
  const name = textAt(entry, "annotations", REF_NAME) ?? "";
  const reference = isImageReference(name) ? parseReference(name) : undefined;
  return reference?.name === `${reference?.registry}/${reference?.repository}` ? reference : undefined;
}

function contentOf(folder: string, absent: readonly string[]): Content {
  const unreadable = (error: unknown): OlmError =>
    new OlmError(
      `${folder} is incomplete (${messageOf(error)}). Run mirror --to-dir again, and carry all of the folder.`,
    );
  return {
    async manifest(digest) {
      if (absent.includes(digest)) throw new NotHeldError(`${folder} has no manifest ${digest}.`);
      const bytes = await readFile(blobPath(folder, digest)).catch((error) => Promise.reject(unreadable(error)));
      if (!matches(hashFor(digest).update(bytes), digest)) throw new DamagedError(digest, folder);
      return bytes;
    },
    async *blob({ digest }, start) {
      try {
        yield* createReadStream(blobPath(folder, digest), { start, highWaterMark: CHUNK_BYTES });
      } catch (error) {
        throw unreadable(error);
      }
    },
  };
}

/** What an OCI layout holds, and the number of its entries that name no registry. */
export async function readLayout(folder: string): Promise<{ artifacts: Artifact[]; unnamed: number }> {
  if (!existsSync(join(folder, "index.json")))
    throw new OlmError(`${folder} has no index.json. Name a folder that mirror --to-dir has finished writing.`);
  const entries = await entriesIn(folder);
  const read = await inBatches(entries, async (entry): Promise<Artifact[]> => {
    const reference = referenceOf(entry);
    if (!reference) return [];
    const { name, registry, repository, tag } = reference;
    const content = contentOf(folder, textAt(entry, "annotations", ABSENT)?.split(",") ?? []);
    const manifest = await readManifest(content, descriptorOf(entry, name).digest, name);
    return [{ registry, repository, tag, manifest, content }];
  });
  const artifacts = read.flat();
  return { artifacts, unnamed: entries.length - artifacts.length };
}

async function writing<T>(folder: string, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new OlmError(`Can't write to ${folder} (${messageOf(error)}). Name a writable folder with free space.`);
  }
}

/** An OCI image layout. A blob gets its name only once it is whole, and `index.json` is written last. */
export class LayoutTarget implements Target {
  private constructor(private readonly folder: string) {}

  static open(folder: string): Promise<LayoutTarget> {
    return writing(folder, async () => {
      await mkdir(folder, { recursive: true });
      const names = await readdir(folder);
      if (names.includes("index.json") && !names.includes("oci-layout"))
        throw new OlmError(`${folder} has an index.json, and is no OCI layout. Name another folder.`);
      await writeFile(join(folder, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
      return new LayoutTarget(folder);
    });
  }

  /** Files can go missing one by one, so each blob is looked at. */
  hasManifest(): Promise<boolean> {
    return Promise.resolve(false);
  }

  async putBlob(_repository: string, blob: Descriptor, read: BlobReader): Promise<void> {
    const path = blobPath(this.folder, blob.digest);
    if (await holds(path, blob.digest)) return;
    const partial = join(this.folder, ".partial", blob.digest.replace(":", "-"));
    const append = (offset: number): Promise<void> =>
      pipeline(read(offset), createWriteStream(partial, { flags: offset > 0 ? "a" : "w", flush: true }));
    await writing(this.folder, async () => {
      for (const parent of [dirname(path), dirname(partial)]) await mkdir(parent, { recursive: true });
      const held = (await stat(partial).catch(() => undefined))?.size ?? 0;
      if (held > 0 && held < blob.size) await append(held);
      // The reader can vouch only for a blob that it reads from the start.
      if (held === 0 || !(await holds(partial, blob.digest))) await append(0);
      await rename(partial, path);
    });
  }

  putManifest(repository: string, manifest: Manifest): Promise<void> {
    return this.putBlob(repository, manifest, (offset) => Readable.from([manifest.bytes.subarray(offset)]));
  }

  async publish(artifacts: readonly Artifact[]): Promise<void> {
    const path = join(this.folder, "index.json");
    const entries = new Map<string, JsonObject>();
    const add = (name: string, entry: JsonObject, absent?: string): void =>
      void entries.set(name, { ...entry, annotations: { [REF_NAME]: name, [ABSENT]: absent || undefined } });
    for (const entry of existsSync(path) ? await entriesIn(this.folder) : [])
      entries.set(textAt(entry, "annotations", REF_NAME) ?? JSON.stringify(entry), entry);
    for (const artifact of artifacts) {
      const { registry, repository, manifest } = artifact;
      const former = entries.get(nameOf(artifact));
      // An earlier lock may still need the image that the tag has left.
      if (former && former.digest !== manifest.digest && !isSignature(artifact))
        add(`${registry}/${repository}@${String(former.digest)}`, former, textAt(former, "annotations", ABSENT));
      add(
        nameOf(artifact),
        { mediaType: manifest.mediaType, digest: manifest.digest, size: manifest.size },
        absentIn(manifest).join(),
      );
    }
    const index = { schemaVersion: 2, mediaType: OCI_INDEX, manifests: [...entries.values()] };
    await writing(this.folder, async () => {
      await writeFile(`${path}.tmp`, JSON.stringify(index, undefined, 2), { flush: true });
      await rename(`${path}.tmp`, path);
      await rm(join(this.folder, ".partial"), { recursive: true, force: true });
    });
  }
}
