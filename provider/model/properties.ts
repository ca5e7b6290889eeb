/** A typed fact about a bundle, as file-based catalogs spell it: `olm.gvk`, `olm.package.required` and so on. */
export interface Property {
  readonly type: string;
  readonly value: unknown;
}

/** Where a bundle's files are. `cached` is the content digest of a bundle that its catalog carried inline. */
export type BundleSource = RegistryV1Source | { readonly chart: string } | ManifestsSource;

export interface ManifestsSource {
  readonly manifests: string | readonly string[];
  readonly version: string;
}

export type RegistryV1Source =
  { readonly image: string } | { readonly directory: string } | { readonly cached: string };

/** The bundle with these `olm.gvk` properties in place of its own. */
export function withApis<T extends { readonly properties: readonly Property[] }>(
  bundle: T,
  apis: readonly Property[],
): T {
  return { ...bundle, properties: [...bundle.properties.filter(({ type }) => type !== "olm.gvk"), ...apis] };
}
