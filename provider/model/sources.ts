import type { BundleSource } from "./properties.js";

export const OCI = "oci://";

export function isUrl(text: string): boolean {
  return /^[a-z][a-z0-9+]+:\/\//i.test(text);
}

/** The reference of a bundle or a chart that is in a registry, and so can be signed and mirrored. */
export function imageOf(source: BundleSource): string | undefined {
  if ("image" in source) return source.image;
  if (!("chart" in source) || !source.chart.startsWith(OCI)) return undefined;
  // A tag can't hold the + of a version.
  return source.chart.slice(OCI.length).replaceAll("+", "_");
}

/** A source of the same format, at another reference. */
export function withImage(source: BundleSource, image: string): BundleSource {
  return "chart" in source ? { chart: OCI + image } : { image };
}

/** The source with each of its paths and URLs changed. */
export function withPlaces(source: BundleSource, change: (place: string) => string): BundleSource {
  if ("directory" in source) return { directory: change(source.directory) };
  if ("chart" in source) return { chart: change(source.chart) };
  return "manifests" in source ? { ...source, manifests: [source.manifests].flat().map(change) } : source;
}

/** Its paths, URLs or reference. */
export function placesOf(source: BundleSource): string[] {
  return "manifests" in source ? [source.manifests].flat() : Object.values<string>(source);
}

/** Whether it is read from this machine's files. */
export function isLocal(source: BundleSource): boolean {
  return !("image" in source || "cached" in source || placesOf(source).every(isUrl));
}

/** A chart or manifests. They have no upgrade edges, and only their objects tell which APIs they provide. */
export function isPlain(source: BundleSource): boolean {
  return "chart" in source || "manifests" in source;
}

/** The query parameters by which Git hosts and object stores choose a file. Any other may be a credential. */
export const STORABLE_PARAMETERS = ["alt", "api-version", "at", "inline", "path", "raw", "ref", "ref_type", "version"];

/** A path or URL, less the query parameters that locks and records may not hold. */
export function storablePlace(place: string): string {
  const url = isUrl(place) ? URL.parse(place) : null;
  const others = [...(url?.searchParams.keys() ?? [])].filter((name) => !STORABLE_PARAMETERS.includes(name));
  for (const name of others) url?.searchParams.delete(name);
  return url && others.length > 0 ? url.href : place;
}
