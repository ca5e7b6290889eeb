import type { CatalogBundle, CatalogIndex } from "../catalog/model.js";
import type { Gvk } from "../k8s/objects.js";
import type { Condition, Finding } from "../model/findings.js";
import type { ForceName } from "../model/findings-table.js";
import type { Property } from "../model/properties.js";
import type { Versioned } from "../model/versions.js";
import type { Advice } from "./advice.js";

export interface RankedCatalog {
  readonly name: string;
  readonly priority: number;
  readonly index: CatalogIndex;
}

/** A bundle known without a catalog: from a cluster record, a lock or the `bundle` option. */
export interface KnownBundle {
  readonly package: string;
  readonly name: string;
  readonly version: string;
  readonly release?: string;
  readonly properties: readonly Property[];
  readonly channel?: string;
  readonly catalog?: string;
}

export interface Policy {
  /** The package and its dependencies come from these catalogs. */
  readonly catalogs: readonly RankedCatalog[];
  readonly updatePolicy: "manual" | "automatic";
  /** For charts: the way stops at the last version of each of these. */
  readonly upgradeThrough?: "minors" | "majors";
  /** Packages or `group/version/Kind`s that something else supplies. */
  readonly provided: readonly string[];
  /** Whether `force` waives a check when this version is the target. */
  readonly forces: (check: ForceName, version: string) => boolean;
  /** Unset: messages advise the author of a program. */
  readonly advice?: Advice;
}

export interface PackageRequest extends Policy {
  readonly package: string;
  readonly channel?: string;
  readonly version?: string;
  /** Exactly this bundle: only its dependencies are resolved. */
  readonly fixed?: KnownBundle;
  /** The `olm.gvk` properties of a chart, which no catalog lists. */
  readonly apis?: readonly Property[];
}

export interface InstalledPackage extends KnownBundle {
  /** The bundle that an unfinished upgrade was heading for. It is offered again while it satisfies the request. */
  readonly unfinishedTarget?: string;
  /** The versions that have run on this cluster before. It may return to one without an edge. */
  readonly former?: readonly Versioned[];
  /** The resolving set brought it in earlier: it is a member again if something needs it, else it leaves. */
  readonly ownDependency?: boolean;
  /** Requirements that it met through `provided`, which bind nobody else. */
  readonly provided?: readonly string[];
}

export interface ResolutionInput {
  readonly requests: readonly PackageRequest[];
  /** Extensions on the cluster, and those in `dependsOn` at their planned versions. Unrequested ones can't move. */
  readonly installed: readonly InstalledPackage[];
  /** What Succeeded CSVs of a live OLM supply. */
  readonly external: readonly KnownBundle[];
  /** Missing dependencies are added under this policy, from their dependent's catalogs. Without it, they are errors. */
  readonly dependencyPolicy?: Omit<Policy, "catalogs">;
  /** The version as the API server reports it, with any vendor's suffix. */
  readonly kubeVersion?: string;
  /** `minKubeVersion`s learnt from bundles whose catalog doesn't state them, by bundle name. */
  readonly minKubeVersions?: ReadonlyMap<string, string>;
  /** Whether the cluster serves an API. It satisfies nothing, but lets an error offer `provided`. */
  readonly serves?: (api: Gvk) => boolean;
}

export interface ResolvedPackage {
  readonly package: string;
  readonly catalog?: string;
  readonly channel?: string;
  /** The bundles to install, in order. It is empty when the installed or fixed bundle is the answer. */
  readonly path: readonly CatalogBundle[];
  /** No upgrade edge leads along `path`. */
  readonly jumps?: boolean;
  /** The catalog's entry for the final bundle, where it has one. */
  readonly entry?: CatalogBundle;
  /** The channel's head. */
  readonly latestVersion?: string;
  /** Why a dependency is there, in plain words. Empty for a requested package. */
  readonly reasons: readonly string[];
  /** The members that must be installed first. Cycles are already broken. */
  readonly after: readonly string[];
  /** `Deprecated` and `RemovedFromCatalog`, where true. */
  readonly conditions: readonly Condition[];
  readonly findings: readonly Finding[];
}
