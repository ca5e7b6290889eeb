import { allFinished } from "../common/async.js";
import { ImageContent, type Descriptor } from "../oci/content.js";
import { parseReference } from "../oci/reference.js";
import type { PullOptions } from "../oci/session.js";
import { ImageSources } from "../oci/sources.js";
import { TransientError, type HttpResponse } from "../oci/transport.js";
import { signatureArtifacts } from "../signatures/artifacts.js";
import { manifestsIn, readManifest, type Artifact, type Content } from "./model.js";

/** An image that is to be copied. */
export interface WantedImage {
  readonly image: string;
  /** What a lock has pinned its tag to. */
  readonly digest?: string;
}

/** A broken download goes on from where it stopped, so that the upload which it feeds needn't start again. */
async function* download(sources: ImageSources, { digest, size }: Descriptor, offset: number): AsyncGenerator<Buffer> {
  for (let next = offset; next < size;) {
    const start = next;
    const get = (headers?: Record<string, string>): Promise<HttpResponse> =>
      sources.ask((from) => from.get(`blobs/${digest}`, `blob ${digest}`, { headers }));
    let response = await get(start > 0 ? { range: `bytes=${start}-${size - 1}` } : undefined);
    // Some registries refuse a range that has no end, and a refusal's body is no part of the blob.
    if (response.status === 416) response = await response.discard().then(() => get());
    // A server that knows no ranges sends all of it.
    let position = response.status === 200 ? 0 : start;
    try {
      for await (const chunk of response.body) {
        const fresh = chunk.subarray(next - position);
        position += chunk.length;
        next += fresh.length;
        if (fresh.length > 0) yield fresh;
      }
    } catch (error) {
      if (!(error instanceof TransientError) || next === start) throw error;
    }
    if (next === start)
      throw new TransientError(`${response.url.host} sends only ${next} of the ${size} bytes of ${digest}.`);
  }
}

/** Reads an image's manifests, and leaves its blobs until they are copied. They bypass the cache. */
export async function readImage({ image, digest: locked }: WantedImage, options: PullOptions): Promise<Artifact> {
  const { name, registry, repository, tag, digest: written } = parseReference(image);
  const digest = written ?? locked ?? (await new ImageContent(image, options).digestOfTag());
  const pinned = `${name}@${digest}`;
  const [manifests, sources] = [new ImageContent(pinned, options), new ImageSources(pinned, options)];
  const content: Content = {
    manifest: (wanted) => manifests.manifest(wanted),
    blob: (blob, offset) => download(sources, blob, offset),
  };
  const manifest = await readManifest(content, digest, image);
  // Beside a digest, a tag is only a comment.
  return { registry, repository, tag: written ? undefined : tag, manifest, content };
}

/** Those of each platform too, as these are the ones that a node's runtime checks. */
export async function readSignatures(image: Artifact, options: PullOptions): Promise<Artifact[]> {
  const name = `${image.registry}/${image.repository}`;
  const found = await allFinished(
    manifestsIn(image.manifest).map(({ digest }) => signatureArtifacts(`${name}@${digest}`, options)),
  );
  const signatures = found.flat().map(async ({ tag, digest, manifest: bytes }) => {
    const manifest = await readManifest({ manifest: () => Promise.resolve(bytes) }, digest, name);
    return { ...image, tag, manifest };
  });
  return allFinished(signatures);
}
