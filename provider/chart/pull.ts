import { cachePath, markUsed, writeAtomically } from "../common/cache.js";
import { OlmError } from "../common/errors.js";
import { objectsAt, parseQuietly, sha256, textAt } from "../common/json.js";
import { holds, ImageContent } from "../oci/content.js";
import { download, storableUrl } from "../oci/download.js";
import { withHelmLogin } from "../oci/helm-logins.js";
import { resolveImage } from "../oci/index.js";
import { checkSize } from "../oci/limits.js";
import { descriptorOf } from "../oci/manifest.js";
import { isDigest } from "../oci/reference.js";
import type { PullOptions } from "../oci/session.js";
import { CHART_LIMITS } from "./files.js";

const CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json";
const CHART_LAYERS = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

export interface PulledChart {
  /** Of its archive, in the cache. */
  readonly path: string;
  /** `repository@digest`, where it came from a registry. */
  readonly image?: string;
}

export async function pullChart(reference: string, options: PullOptions): Promise<PulledChart> {
  if (!/[:@][^/]+$/.test(reference))
    throw new OlmError("An oci:// chart needs a version. Write it like oci://quay.io/example/charts/name:1.2.3.");
  const { digest, pinned } = await resolveImage(reference, options);
  const content = new ImageContent(pinned, options);
  const manifest = parseQuietly((await content.manifest(digest)).toString());
  const layer = objectsAt(manifest, "layers").find((each) => CHART_LAYERS.includes(textAt(each, "mediaType") ?? ""));
  if (!layer || textAt(manifest, "config", "mediaType") !== CHART_CONFIG)
    throw new OlmError(`${reference} is not a Helm chart. Name one that "helm push" has pushed.`);
  const archive = descriptorOf(layer, reference);
  checkSize(`Chart ${reference}`, archive.size, CHART_LIMITS.totalBytes);
  return { path: await content.blob(archive), image: pinned };
}

/** The address may end in `#sha256:…`, which the archive must then match. */
export async function downloadChart(address: string, options: PullOptions): Promise<PulledChart> {
  const url = storableUrl(address);
  const expected = url.hash.slice(1);
  const pathOf = (digest: string): string => cachePath("blobs", ...digest.split(":"));
  if (isDigest(expected)) {
    markUsed(pathOf(expected));
    if (await holds(pathOf(expected), expected)) return { path: pathOf(expected) };
  }
  const registry = await withHelmLogin(url, options.registry);
  const { bytes = Buffer.alloc(0) } = await download(url, { ...options, registry, limit: CHART_LIMITS.totalBytes });
  const digest = sha256(bytes);
  if (expected && digest !== expected)
    throw new OlmError(
      `${url.origin}${url.pathname} has the digest ${digest}, and not ${expected} as listed. Tell the repository's publisher, or choose another version.`,
    );
  await writeAtomically(pathOf(digest), bytes);
  return { path: pathOf(digest) };
}
