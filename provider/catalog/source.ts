import type { RegistryOptions } from "../oci/options.js";
import type { CatalogVerifyOptions } from "../signatures/options.js";
import type { CatalogIndex } from "./model.js";

export type CatalogLocation =
  | { readonly image: string }
  | { readonly directory: string }
  | { readonly packagesDirectory: string }
  | { readonly grpc: string }
  | { readonly catalogSource: { readonly name: string; readonly namespace: string } }
  | { readonly url: string }
  | { readonly helmRepository: string };

export interface CatalogSpec {
  readonly name: string;
  readonly location: CatalogLocation;
  /** The default is a CatalogSource's own priority, or else 0. */
  readonly priority?: number;
  readonly onUnavailable?: "hold" | "useCache" | "skip";
  readonly registry?: RegistryOptions;
  readonly verify?: CatalogVerifyOptions;
}

/** What came of trying to read a catalog. */
export type OpenedCatalog = {
  readonly spec: CatalogSpec;
  readonly priority: number;
  /** Set where it can't list its packages: the same catalog, once it has been asked for these. */
  readonly withPackages?: (names: readonly string[]) => Promise<OpenedCatalog>;
} & (
  | { readonly state: "Ready"; readonly index: CatalogIndex }
  | { readonly state: "Stale"; readonly index: CatalogIndex; readonly reason: string; readonly readAt: Date }
  | { readonly state: "Unavailable" | "Skipped"; readonly reason: string }
);
