import { inBatches } from "../common/async.js";
import { OlmError, UnavailableError } from "../common/errors.js";
import { canonicalJson, dig, objectsAt, parseQuietly, sha256, textAt, type JsonObject } from "../common/json.js";
import { ACCEPT_MANIFESTS, type Descriptor } from "../oci/content.js";
import { parseReference } from "../oci/reference.js";
import { Repository } from "../oci/repository.js";
import { RegistrySession, type PullOptions } from "../oci/session.js";
import { locationOf, retrying, type HttpResponse } from "../oci/transport.js";
import { manifestIfAny, OCI_INDEX, referrersTag } from "../signatures/artifacts.js";
import { isSignature, nameOf, type Artifact, type BlobReader, type Manifest, type Target } from "./model.js";

type Document = Pick<Manifest, "mediaType" | "bytes"> & Partial<Pick<Manifest, "absent">>;

async function expect(status: number, response: HttpResponse, { target }: Repository, what: string): Promise<void> {
  if (response.status === status) return response.discard();
  throw new OlmError(
    `${target.name} answers ${response.status} when given ${what}. ` +
      `Check that the repository may be created there, and that your login may push to it.${await response.explanation()}`,
  );
}

async function head(to: Repository, path: string): Promise<{ digest?: string } | undefined> {
  const response = await to.request(path, { method: "HEAD", headers: ACCEPT_MANIFESTS });
  await response.discard();
  return response.status === 200 ? { digest: response.header("docker-content-digest") } : undefined;
}

async function put(to: Repository, reference: string, { mediaType, bytes, absent = [] }: Document): Promise<void> {
  const request = { method: "PUT", headers: { "content-type": mediaType }, body: bytes } as const;
  const response = await to.request(`manifests/${reference}`, request);
  if (absent.length > 0 && [400, 404].includes(response.status))
    throw new OlmError(
      `${to.target.name} refuses the index ${reference}, some of whose platforms the source lacks. ` +
        `Let that registry accept sparse indexes, or copy from a source that has every platform.${await response.explanation()}`,
    );
  await expect(201, response, to, `the manifest ${reference}`);
  const stored = response.header("docker-content-digest");
  if (stored?.startsWith("sha256:") && stored !== sha256(bytes))
    throw new OlmError(`${to.target.name} rewrites manifests, so they lose their digests. Mirror to another registry.`);
}

async function tag(to: Repository, name: string, manifest: Manifest): Promise<void> {
  if ((await head(to, `manifests/${name}`))?.digest !== manifest.digest) await put(to, name, manifest);
}

/** One tag holds all of an image's signatures, and the far side may have added its own. */
async function addSignatures(to: Repository, name: string, manifest: Manifest): Promise<void> {
  const layersOf = (bytes?: Buffer): Map<string, JsonObject> =>
    new Map(objectsAt(parseQuietly(bytes?.toString() ?? ""), "layers").map((layer) => [canonicalJson(layer), layer]));
  const [present, ours] = [layersOf(await manifestIfAny(to, name)), layersOf(manifest.bytes)];
  const all = new Map([...present, ...ours]);
  if (all.size === present.size) return;
  const merged = { ...(parseQuietly(manifest.bytes.toString()) as JsonObject), layers: [...all.values()] };
  await put(to, name, all.size === ours.size ? manifest : { ...manifest, bytes: Buffer.from(JSON.stringify(merged)) });
}

function referrerEntry({ mediaType, digest, size, bytes }: Manifest): JsonObject {
  const parsed = parseQuietly(bytes.toString());
  const artifactType = textAt(parsed, "artifactType") ?? textAt(parsed, "config", "mediaType");
  return { mediaType, digest, size, artifactType, annotations: dig(parsed, "annotations") };
}

/** Where a registry has no referrers API, whoever pushes keeps the list, under a tag. */
async function addReferrer(to: Repository, subject: string, referrer: Manifest): Promise<void> {
  const api = await to.request(`referrers/${subject}`, { headers: { accept: OCI_INDEX } });
  await api.discard();
  if (api.status === 200) return;
  const index = await manifestIfAny(to, referrersTag(subject));
  // oc-mirror gives this very tag to the image itself.
  const listed = index && sha256(index) !== subject ? objectsAt(parseQuietly(index.toString()), "manifests") : [];
  if (listed.some(({ digest }) => digest === referrer.digest)) return;
  const next = { schemaVersion: 2, mediaType: OCI_INDEX, manifests: [...listed, referrerEntry(referrer)] };
  await put(to, referrersTag(subject), { mediaType: OCI_INDEX, bytes: Buffer.from(JSON.stringify(next)) });
}

/** Images lose their registry under a prefix, so two of them may want one tag. */
export function tagCollisions(artifacts: readonly Artifact[]): string[] {
  const tagged = artifacts.filter((artifact) => artifact.tag && !isSignature(artifact));
  return [...Map.groupBy(tagged, (artifact) => `${artifact.repository}:${artifact.tag}`)]
    .filter(([, same]) => new Set(same.map(({ manifest }) => manifest.digest)).size > 1)
    .map(([path, same]) => `${same.map(nameOf).join(" and ")} differ, and both would become ${path}.`);
}

/** The repositories under a prefix. Mirrors play no part in a push. */
export class RegistryTarget implements Target {
  /** By digest, a repository that has the blob, from which others can mount it. */
  private readonly holders = new Map<string, string>();

  constructor(
    private readonly prefix: string,
    private readonly options: PullOptions,
    private readonly session = options.session ?? new RegistrySession(),
  ) {}

  private exchange<T>(repository: string, work: (to: Repository) => Promise<T>): Promise<T> {
    const { registry, onProgress } = this.options;
    const to = Repository.of(parseReference(`${this.prefix}/${repository}`), registry, this.session, "push");
    return retrying(() => work(to), onProgress);
  }

  /** A registry accepts an image's manifest only after its blobs. */
  hasManifest(repository: string, { digest }: Manifest): Promise<boolean> {
    return this.exchange(repository, async (to) => (await head(to, `manifests/${digest}`)) !== undefined);
  }

  putBlob(repository: string, blob: Descriptor, read: BlobReader): Promise<void> {
    return this.exchange(repository, async (to) => {
      if (!(await head(to, `blobs/${blob.digest}`))) await this.upload(to, blob, read);
      this.holders.set(blob.digest, to.target.repository);
    });
  }

  /** Answers 201 where the blob was mounted, and 202 where it has to be sent. */
  private async startUpload(to: Repository, digest: string): Promise<HttpResponse> {
    const from = this.holders.get(digest);
    if (from !== undefined) {
      const query = new URLSearchParams({ mount: digest, from }).toString();
      // A login that may push need not be allowed to mount.
      const mounted = await to.request(`blobs/uploads/?${query}`, { method: "POST" }).catch((error: unknown) => {
        if (error instanceof UnavailableError || !(error instanceof OlmError)) throw error;
      });
      if (mounted && [201, 202].includes(mounted.status)) return mounted;
      await mounted?.discard();
    }
    return to.request("blobs/uploads/", { method: "POST" });
  }

  private async upload(to: Repository, { digest, size }: Descriptor, read: BlobReader): Promise<void> {
    const started = await this.startUpload(to, digest);
    if (started.status === 201) return started.discard();
    await expect(202, started, to, "a new upload");
    const url = locationOf(started.url, started.header("location") ?? "", this.options.registry);
    // The registry's own parameters may be signed, so they stay as it spelled them.
    url.search += `${url.search ? "&" : ""}digest=${digest}`;
    const headers = { "content-type": "application/octet-stream", "content-length": String(size) };
    await expect(201, await to.request(url, { method: "PUT", headers, body: () => read(0) }), to, `the blob ${digest}`);
  }

  putManifest(repository: string, manifest: Manifest): Promise<void> {
    return this.exchange(repository, (to) => put(to, manifest.digest, manifest));
  }

  async publish(artifacts: readonly Artifact[]): Promise<void> {
    const byRepository = [...Map.groupBy(artifacts, ({ repository }) => repository)];
    await inBatches(byRepository, async ([repository, own]) => {
      for (const artifact of own) await this.exchange(repository, (to) => this.name(to, artifact));
    });
  }

  private async name(to: Repository, artifact: Artifact): Promise<void> {
    const { manifest } = artifact;
    if (manifest.subject) return addReferrer(to, manifest.subject, manifest);
    if (artifact.tag && isSignature(artifact)) return addSignatures(to, artifact.tag, manifest);
    // Registries collect what has no tag, and an image's own tag may move on while a cluster still runs it.
    await tag(to, `pinned-${referrersTag(manifest.digest)}`, manifest);
    if (artifact.tag) await tag(to, artifact.tag, manifest);
  }
}
