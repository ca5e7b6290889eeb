import type { Gvk } from "../k8s/objects.js";
import type { BundleSource, Property } from "../model/properties.js";

export interface CatalogBundle {
  readonly package: string;
  readonly name: string;
  readonly version: string;
  readonly release?: string;
  readonly source: BundleSource;
  /** Without the bulky `olm.bundle.object` and `olm.csv.metadata`. */
  readonly properties: readonly Property[];
  readonly relatedImages: readonly string[];
  /** Absent where the catalog doesn't say; the bundle itself may still have one. */
  readonly minKubeVersion?: string;
  readonly deprecation?: string;
}

export interface ChannelEntry {
  readonly name: string;
  readonly replaces?: string;
  readonly skips?: readonly string[];
  readonly skipRange?: string;
}

export interface Channel {
  readonly name: string;
  readonly entries: readonly ChannelEntry[];
  /** As in Helm: any higher version is an upgrade, and a prerelease is only for whoever asks for one. */
  readonly byVersion?: boolean;
  readonly deprecation?: string;
}

export interface CatalogPackage {
  readonly name: string;
  readonly defaultChannel: string;
  readonly description?: string;
  readonly channels: readonly Channel[];
  readonly bundles: readonly CatalogBundle[];
  readonly deprecation?: string;
}

export interface PackageSummary {
  readonly name: string;
  readonly displayName?: string;
  readonly description?: string;
  readonly defaultChannel?: string;
  readonly keywords?: readonly string[];
  /** Why the package can't be used. */
  readonly broken?: string;
}

/** One catalog's content at one digest. It answers from a local index, so that resolution needs no `await`. */
export interface CatalogIndex {
  readonly digest: string;
  readonly packageCount: number;
  packageNames(): readonly string[];
  summaries(): readonly PackageSummary[];
  /** `undefined` for a package that the catalog lacks; throws `OlmError` for a broken one. */
  package(name: string): CatalogPackage | undefined;
  /** The packages with a bundle that provides the API. */
  providersOf(api: Gvk): readonly string[];
}
