import { allFinished } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { dig, objectsAt, parseQuietly, textAt, textsAt } from "../common/json.js";
import type { Descriptor } from "../oci/content.js";
import { DEEPEST_INDEX, descriptorOf, notAnImage } from "../oci/manifest.js";
import { NotHeldError } from "../oci/repository.js";
import { OCI_INDEX, OCI_MANIFEST } from "../signatures/artifacts.js";

/** Streams a blob from an offset. */
export type BlobReader = (offset: number) => AsyncIterable<Buffer>;

/** Where an artifact's bytes come from. */
export interface Content {
  /** Checked against the digest. */
  manifest(digest: string): Promise<Buffer>;
  /** Unchecked. */
  blob(blob: Descriptor, offset: number): AsyncIterable<Buffer>;
}

/** A manifest with all that it refers to. Its bytes are copied as they are, which keeps its digest. */
export interface Manifest extends Descriptor {
  readonly mediaType: string;
  readonly bytes: Buffer;
  readonly blobs: readonly Descriptor[];
  readonly children: readonly Manifest[];
  /** The digests that an index lists and its source lacks, as after a copy of some platforms only. */
  readonly absent: readonly string[];
  /** The digest of the image that it is a referrer of. */
  readonly subject?: string;
}

/** An image, or a manifest of signatures. */
export interface Artifact {
  /** Its original registry and repository, before any mirror. */
  readonly registry: string;
  readonly repository: string;
  readonly tag?: string;
  readonly manifest: Manifest;
  readonly content: Content;
}

/** A registry or an OCI layout. */
export interface Target {
  /** Whether the manifest is there with its blobs. */
  hasManifest(repository: string, manifest: Manifest): Promise<boolean>;
  /** Calls `read` only for bytes that are missing. */
  putBlob(repository: string, blob: Descriptor, read: BlobReader): Promise<void>;
  putManifest(repository: string, manifest: Manifest): Promise<void>;
  /** Makes artifacts whose content is there findable, by tag or as referrers. */
  publish(artifacts: readonly Artifact[]): Promise<void>;
}

export function nameOf({ registry, repository, tag, manifest }: Artifact): string {
  return `${registry}/${repository}${tag ? `:${tag}` : `@${manifest.digest}`}`;
}

export function isSignature({ tag = "", manifest }: Artifact): boolean {
  return manifest.subject !== undefined || /^sha\d+-[0-9a-f]+\.sig$/.test(tag);
}

/** The manifest and those below it. */
export function manifestsIn(manifest: Manifest): Manifest[] {
  return [manifest, ...manifest.children.flatMap(manifestsIn)];
}

export function absentIn(manifest: Manifest): string[] {
  return manifestsIn(manifest).flatMap(({ absent }) => absent);
}

/** Its licence keeps such a layer, as of Windows, at its own address. */
function isForeign(layer: unknown): boolean {
  return /foreign|nondistributable/.test(textAt(layer, "mediaType") ?? "") && textsAt(layer, "urls").length > 0;
}

/** Reads a manifest, and for an index those of every platform that the source has. `image` is for messages. */
export async function readManifest(
  content: Pick<Content, "manifest">,
  digest: string,
  image: string,
  depth = 0,
): Promise<Manifest> {
  if (depth >= DEEPEST_INDEX) throw notAnImage(image, `its indexes nest more than ${DEEPEST_INDEX} deep`);
  const bytes = await content.manifest(digest);
  const parsed = parseQuietly(bytes.toString());
  if (dig(parsed, "schemaVersion") !== 2) throw notAnImage(image, "its manifest is not of schema version 2");
  const isIndex = dig(parsed, "manifests") !== undefined;
  const blobs = isIndex ? [] : [dig(parsed, "config"), ...objectsAt(parsed, "layers").filter((one) => !isForeign(one))];
  const listed = objectsAt(parsed, "manifests").map((child) => descriptorOf(child, image).digest);
  const read = await allFinished(
    listed.map((child) =>
      readManifest(content, child, image, depth + 1).catch((error: unknown) => {
        if (error instanceof NotHeldError) return error;
        throw error;
      }),
    ),
  );
  const children = read.filter((child): child is Manifest => !(child instanceof NotHeldError));
  if (read[0] instanceof NotHeldError && children.length === 0) throw read[0];
  return {
    digest,
    size: bytes.length,
    mediaType: textAt(parsed, "mediaType") ?? (isIndex ? OCI_INDEX : OCI_MANIFEST),
    bytes,
    blobs: blobs.map((blob) => descriptorOf(blob, image)),
    children,
    absent: listed.filter((_, position) => read[position] instanceof NotHeldError),
    subject: dig(parsed, "subject") === undefined ? undefined : descriptorOf(dig(parsed, "subject"), image).digest,
  };
}

export class DamagedError extends OlmError {
  constructor(digest: string, image: string) {
    super(
      `The content ${digest} of ${image} doesn't match its digest, so it is not copied. Push or carry that image again.`,
    );
  }
}
