import { inBatches } from "../common/async.js";
import { isCacheFailure } from "../common/cache.js";
import { OlmError } from "../common/errors.js";
import { objectsAt, parseQuietly, sha256, textAt, type JsonObject } from "../common/json.js";
import { hashFor, matches } from "../oci/content.js";
import { isDigest, parseReference } from "../oci/reference.js";
import type { Repository } from "../oci/repository.js";
import type { PullOptions } from "../oci/session.js";
import { ImageSources } from "../oci/sources.js";
import { readDocument } from "../oci/transport.js";

export const OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json";
export const OCI_INDEX = "application/vnd.oci.image.index.v1+json";
const ACCEPT = { accept: `${OCI_MANIFEST}, ${OCI_INDEX}, application/vnd.docker.distribution.manifest.v2+json` };
export const SIMPLE_SIGNING = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIGSTORE_BUNDLE = "application/vnd.dev.sigstore.bundle";
const MOST_REFERRERS = 1000;
const MOST_PAGES = 100;

/** A manifest that holds signatures of an image, in the image's own repository. */
export interface SignatureArtifact {
  /** `sha256-<hex>.sig` in the tag layout. A referrer has none: it names the image as its `subject`. */
  readonly tag?: string;
  readonly digest: string;
  readonly manifest: Buffer;
}

/** The tag of the index that lists an image's referrers, in a registry without the referrers API. */
export function referrersTag(digest: string): string {
  // The distribution specification cuts a longer hash to 64 characters.
  return digest.replace(/:(.{64}).*/, "-$1");
}

export function signatureLayers(manifest: Buffer): JsonObject[] {
  return objectsAt(parseQuietly(manifest.toString()), "layers").filter((layer) => {
    const mediaType = textAt(layer, "mediaType") ?? "";
    return mediaType === SIMPLE_SIGNING || mediaType.startsWith(SIGSTORE_BUNDLE);
  });
}

export async function manifestIfAny(from: Repository, reference: string): Promise<Buffer | undefined> {
  const path = `manifests/${reference}`;
  let response = await from.request(path, { headers: ACCEPT });
  if (response.status !== 200) {
    await response.discard();
    if (response.status === 404) return undefined;
    // `get` explains any other refusal.
    response = await from.get(path, `signature ${reference}`, { headers: ACCEPT });
  }
  return readDocument(response, `A signature's manifest in ${from.target.name}`);
}

/** Registries without the API answer 404, and some 400, 405 or 406. */
async function listedByApi(from: Repository, digest: string): Promise<JsonObject[]> {
  const listed: JsonObject[] = [];
  let query: string | undefined = "";
  for (let page = 0; query !== undefined && page < MOST_PAGES; page++) {
    const response = await from.request(`referrers/${digest}${query}`, { headers: { accept: OCI_INDEX } });
    if (response.status !== 200) return response.discard().then(() => listed);
    const index = await readDocument(response, `The list of referrers in ${from.target.name}`);
    listed.push(...objectsAt(parseQuietly(index.toString()), "manifests"));
    query = /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next/.exec(response.header("link") ?? "")?.[1];
  }
  return listed;
}

function artifactOf(manifest: Buffer, digest: string, tag?: string): SignatureArtifact[] {
  return signatureLayers(manifest).length > 0 ? [{ tag, digest, manifest }] : [];
}

/**
 * Reads the fallback tag even where the API answers, as a copy from another registry may have brought it along. It looks
 * into every referrer, because clients fill in `artifactType` in different ways.
 */
export async function artifactsIn(from: Repository, digest: string): Promise<SignatureArtifact[]> {
  const tag = `${digest.replace(":", "-")}.sig`;
  // The first request learns the scheme and logs in, for the others too.
  const tagged = await manifestIfAny(from, tag);
  const [byApi, fallback] = await Promise.all([listedByApi(from, digest), manifestIfAny(from, referrersTag(digest))]);
  const listed = [...byApi, ...objectsAt(parseQuietly(fallback?.toString() ?? ""), "manifests")];
  const digests = [...new Set(listed.map((entry) => textAt(entry, "digest") ?? ""))].filter(isDigest);
  if (digests.length > MOST_REFERRERS)
    throw new OlmError(`${from.target.name}@${digest} has over ${MOST_REFERRERS} referrers. Delete the old ones.`);
  const referrers = await inBatches(digests, async (referrer) => {
    const manifest = await manifestIfAny(from, referrer);
    return manifest && matches(hashFor(referrer).update(manifest), referrer) ? artifactOf(manifest, referrer) : [];
  });
  return [...(tagged ? artifactOf(tagged, sha256(tagged), tag) : []), ...referrers.flat()];
}

/** What a copy of `repository@digest` needs to stay signed, from the first of its sources that has any. Nothing is verified. */
export async function signatureArtifacts(pinned: string, options: PullOptions = {}): Promise<SignatureArtifact[]> {
  const { digest } = parseReference(pinned);
  if (digest === undefined) throw new OlmError(`${pinned} has no digest, and signatures belong to one.`);
  const unsigned = new Set<Repository>();
  try {
    return await new ImageSources(pinned, options).ask(async (from) => {
      const artifacts = await artifactsIn(from, digest);
      if (artifacts.length > 0) return artifacts;
      unsigned.add(from);
      throw new OlmError(`${from.target.name} has no signature of ${digest}.`);
    });
  } catch (error) {
    if (unsigned.size > 0 && error instanceof OlmError && !isCacheFailure(error)) return [];
    throw error;
  }
}
