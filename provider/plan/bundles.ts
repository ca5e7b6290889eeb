import { relative, resolve, sep } from "node:path";
import { OlmError, problemsOf } from "../common/errors.js";
import type { Installable, Loaded } from "../formats/installable.js";
import { cachedContent, loadSource } from "../formats/load.js";
import type { BundleSource } from "../model/properties.js";
import type { Pin, Release } from "../model/record.js";
import { imageOf, isUrl, placesOf, storablePlace, withImage, withPlaces } from "../model/sources.js";
import type { RegistryOptions } from "../oci/options.js";
import type { PullOptions } from "../oci/session.js";
import { SignatureError, type VerifyOptions } from "../signatures/options.js";
import type { ExtensionRequest } from "./request.js";
import { bundleSigners, bundlesIn, imageSigners, imageToVerify } from "./signers.js";

function mergedRegistry(all: readonly (RegistryOptions | undefined)[]): RegistryOptions {
  const given = all.filter((registry) => registry !== undefined);
  return {
    credentials: Object.fromEntries(given.flatMap(({ credentials = {} }) => Object.entries(credentials))),
    mirrors: Object.fromEntries(given.flatMap(({ mirrors = {} }) => Object.entries(mirrors))),
    mirrorSets: given.flatMap(({ mirrorSets = [] }) => mirrorSets),
    insecureHosts: given.flatMap(({ insecureHosts = [] }) => insecureHosts),
    ca: given.flatMap(({ ca }) => ca ?? []).join("\n") || undefined,
  };
}

/** An image is pulled with its catalog's registry options, or all the catalogs' where it has none, and then the extension's. */
export function pullOptionsFor(request: ExtensionRequest, catalog?: string, overrides?: RegistryOptions): PullOptions {
  const { catalogs, options, onProgress, clusterMirrors, session } = request;
  const own = catalogs.filter(({ spec }) => spec.name === catalog);
  const all = [...(own.length > 0 ? own : catalogs).map(({ spec }) => spec.registry), options.registry];
  return { registry: { ...mergedRegistry(all), ...overrides }, onProgress, clusterMirrors, session };
}

/** The digest is verified first, so that nothing of an unsigned image is unpacked. */
async function loadSigned(
  source: BundleSource,
  signers: readonly VerifyOptions[],
  options: PullOptions,
  name: string,
): Promise<Loaded> {
  if (signers.length === 0) return loadSource(source, options, name);
  const image = imageToVerify(source);
  const { pinSigned } = await import("../signatures/verify.js");
  return loadSource(withImage(source, await pinSigned(image, signers, options)), options);
}

export async function fetchBundle(
  request: ExtensionRequest,
  source: BundleSource,
  catalog?: string,
  signers = bundleSigners(request, source, catalog),
): Promise<Loaded> {
  const { imageMirrors: mirrors = {} } = request.options;
  const routes = [pullOptionsFor(request, catalog)];
  // Where pod images are mirrored, bundles often are too.
  if (Object.keys(mirrors).some((prefix) => imageOf(source)?.startsWith(prefix)))
    routes.push({ ...pullOptionsFor(request, catalog, { mirrors }), clusterMirrors: undefined });
  const failures: unknown[] = [];
  for (const route of routes) {
    try {
      return await loadSigned(source, signers, route, request.package);
    } catch (error) {
      failures.push(error);
    }
  }
  // An outage leaves an installed bundle as it is, but not one that has to be verified.
  throw signers.length > 0 ? new SignatureError([...new Set(failures.flatMap(problemsOf))]) : failures[0];
}

/** Exactly the pinned content: from the cache, its own source, or a catalog that has it under the same name. */
export async function fetchPinned(request: ExtensionRequest, pin: Pin, catalog?: string): Promise<Installable> {
  const signers = bundleSigners(request, pin.source, catalog);
  // Only reading the signed image shows that the pinned content is what it holds.
  const cached = signers.length === 0 && (await cachedContent(pin.digest));
  if (cached) return cached;
  const elsewhere = (): BundleSource[] =>
    request.catalogs
      .flatMap((opened) => bundlesIn(opened, request.package) ?? [])
      .filter(({ name }) => name === pin.name)
      .map(({ source }) => source);
  let failure: unknown;
  for (const sources of [(): BundleSource[] => [pin.source], elsewhere]) {
    for (const source of sources()) {
      const loaded = await fetchBundle(request, source, catalog, signers).catch(
        (error: unknown) => void (failure ??= error),
      );
      if (loaded?.bundle.digest === pin.digest) return loaded.bundle;
      failure ??= new OlmError(
        `The content of ${pin.name} at ${placesOf(source).join(", ")} is no longer what was pinned (${pin.digest}). Restore it.`,
      );
    }
  }
  // Without the bundle, neither it nor its pods' images can be vouched for.
  const isVerified = signers.length + imageSigners(request, pin.source, catalog).length > 0;
  throw isVerified ? new SignatureError(problemsOf(failure), { cause: failure }) : failure;
}

export function releaseOf({ bundle, image }: Loaded, source: BundleSource, origin: Partial<Release> = {}): Release {
  const inProject = (path: string): string => relative(process.cwd(), resolve(path)).replaceAll(sep, "/") || ".";
  // A repository's index may sign its addresses. Such a pin is fetched through the catalog, which signs anew.
  const stored = (place: string): string => (isUrl(place) ? storablePlace(place) : inProject(place));
  const { name, version, release, digest, properties, upgradeReadiness } = bundle;
  return {
    name,
    version,
    release,
    properties,
    ...origin,
    digest,
    source: image ? withImage(source, image) : withPlaces(source, stored),
    readiness: upgradeReadiness,
  };
}
