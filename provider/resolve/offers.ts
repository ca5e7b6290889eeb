import type { CatalogBundle } from "../catalog/model.js";
import { forcedWarning, warning, type Finding } from "../model/findings.js";
import { compareVersions, labelOf, meetsKubeVersion, versionText, type Versioned } from "../model/versions.js";
import { forceLine } from "../model/waivers.js";
import { adviceFor } from "./advice.js";
import { channelOf, type Candidate, type Place } from "./candidate.js";
import { graphOf } from "./graph.js";
import { lazy } from "./memo.js";
import type { InstalledPackage, PackageRequest, Policy, ResolutionInput } from "./model.js";
import { isExcluded } from "./user-range.js";
import { listOf } from "./words.js";

export type ClusterFacts = Pick<ResolutionInput, "kubeVersion" | "minKubeVersions">;

/** A bundle that fits the request, but can't be had. */
export interface Refusal {
  readonly bundle: CatalogBundle;
  readonly cause: "kubernetes" | "edges" | "excluded" | "withdrawn";
  /** Says why the bundle is refused, and what the user can do about it. */
  readonly explain: () => string;
}

export interface Offer {
  readonly candidates: readonly Candidate[];
  readonly refusals: readonly Refusal[];
}

/** Judges the moves into one channel: from the installed bundle, or from nothing. */
export class Moves {
  private readonly safePaths = lazy(() => this.paths((bundle) => !this.tooNew(bundle) && !this.excludes(bundle)));
  private readonly allPaths = lazy(() => this.paths((bundle) => !this.excludes(bundle)));
  private readonly pathsDespiteRange = lazy(() => this.paths(() => true));

  constructor(
    private readonly place: Place,
    private readonly policy: Policy & Pick<PackageRequest, "version">,
    private readonly cluster: ClusterFacts,
    private readonly installed?: InstalledPackage,
  ) {}

  /** Sorts targets, given best first, into candidates and refusals. A candidate warns of the better targets that were refused. */
  offer(targets: readonly CatalogBundle[]): Offer {
    const candidates: Candidate[] = [];
    const refusals: Refusal[] = [];
    for (const target of targets) {
      const verdict = this.judge(target);
      if ("cause" in verdict) refusals.push(verdict);
      else candidates.push({ ...verdict, findings: [...verdict.findings, ...passedOver(refusals)] });
    }
    return { candidates, refusals };
  }

  /** Whether a move to the bundle is a step forward. */
  advances(bundle: CatalogBundle): boolean {
    const { installed } = this;
    if (!installed) return true;
    const graph = graphOf(this.place.pkg, this.place.channel);
    return graph.isAhead(bundle, installed) || (!graph.bundle(installed.name) && this.allPaths().has(bundle.name));
  }

  private judge(bundle: CatalogBundle): Candidate | Refusal {
    const { installed, policy } = this;
    if (isWithdrawn(bundle)) {
      const explain = (): string => `${labelOf(bundle)} was withdrawn (olm.deprecated). Choose another version.`;
      return { bundle, cause: "withdrawn", explain };
    }
    const anyKubernetes = policy.forces("clusterRequirements", bundle.version);
    if (this.tooNew(bundle) && !anyKubernetes) return this.refuseForKubernetes(bundle, bundle);
    if (!installed) return this.candidate(bundle, [bundle]);

    const anyPath = (): readonly CatalogBundle[] | undefined => this.allPaths().get(bundle.name);
    const path = this.safePaths().get(bundle.name) ?? (anyKubernetes ? anyPath() : undefined);
    if (path) return this.candidate(bundle, [...this.stopsBefore(installed, bundle), ...path]);
    const former = this.hasRun(bundle) ? this.formerPath(installed, bundle) : undefined;
    if (former && !former.some((hop) => this.excludes(hop))) return { ...this.candidate(bundle, former), jumps: true };
    if (policy.forces("upgradeEdges", bundle.version)) {
      const how = this.advances(bundle) ? "goes straight" : "is downgraded";
      const jump = `${labelOf(installed)} ${how} to ${versionText(bundle)}, with no upgrade edge, as forced.`;
      return {
        ...this.candidate(bundle, [bundle], [forcedWarning("upgrade-edge-missing", jump)]),
        jumps: true,
      };
    }
    const hop = anyPath()?.find((each) => this.tooNew(each));
    if (hop) return this.refuseForKubernetes(bundle, hop);
    const excluded = (former ?? this.pathsDespiteRange().get(bundle.name))?.find((each) => this.excludes(each));
    if (excluded)
      return { bundle, cause: "excluded", explain: () => this.explainExcluded(installed, bundle, excluded) };
    return { bundle, cause: "edges", explain: lazy(() => this.explainNoPath(installed, bundle)) };
  }

  /** What `upgradeThrough` adds: the last release of each minor or major version between the two, lowest first. */
  private stopsBefore(installed: InstalledPackage, target: CatalogBundle): CatalogBundle[] {
    const { upgradeThrough } = this.policy;
    if (!upgradeThrough || !this.place.channel.byVersion) return [];
    const seriesOf = ({ version }: Versioned): string =>
      version.split(".", upgradeThrough === "minors" ? 2 : 1).join(".");
    const graph = graphOf(this.place.pkg, this.place.channel);
    const between = graph.offered.filter(
      (each) => graph.isAhead(each, installed) && graph.isAhead(target, each) && !this.excludes(each),
    );
    const lasts = new Map(between.toReversed().map((each) => [seriesOf(each), each]));
    for (const end of [installed, target]) lasts.delete(seriesOf(end));
    return [...lasts.values()];
  }

  private hasRun(bundle: CatalogBundle): boolean {
    return this.installed?.former?.some((version) => compareVersions(version, bundle) === 0) === true;
  }

  /** Going back takes one hop. Going forward again stops at each version that has run here on the way. */
  private formerPath(installed: InstalledPackage, target: CatalogBundle): CatalogBundle[] {
    const isBetween = (hop: CatalogBundle): boolean =>
      compareVersions(hop, installed) > 0 && compareVersions(hop, target) < 0;
    return [
      ...this.place.pkg.bundles.filter((hop) => isBetween(hop) && this.hasRun(hop)).sort(compareVersions),
      target,
    ];
  }

  private candidate(entry: CatalogBundle, path: readonly CatalogBundle[], findings: Finding[] = []): Candidate {
    const { place, policy, installed } = this;
    const forced = path
      .filter((hop) => this.tooNew(hop))
      .map((hop) =>
        forcedWarning("kubernetes-too-old", `${this.needs(hop)}. The update goes ahead, as force waives this.`),
      );
    return {
      bundle: { ...entry, catalog: place.catalog.name, channel: channelOf(place, entry.name, installed?.channel) },
      policy,
      path,
      stays: false,
      place,
      entry,
      findings: [...findings, ...forced, ...(installed ? catalogChange(installed, place.catalog.name) : [])],
    };
  }

  private refuseForKubernetes(bundle: CatalogBundle, hop: CatalogBundle): Refusal {
    const explain = (): string =>
      (hop === bundle ? "" : `The way to ${labelOf(bundle)} leads through ${versionText(hop)}. `) +
      `${this.needs(hop)}. Upgrade the cluster, or accept the risk with ` +
      `${forceLine("clusterRequirements", bundle.version)}.`;
    return { bundle, cause: "kubernetes", explain };
  }

  private explainExcluded(installed: InstalledPackage, bundle: CatalogBundle, hop: CatalogBundle): string {
    const force = adviceFor(this.policy).force("upgradeEdges", { ...bundle, channel: this.place.channel.name });
    return (
      `Every upgrade path from ${labelOf(installed)} to ${versionText(bundle)} leads through an excluded version, such as ${versionText(hop)}. ` +
      `Stay at ${versionText(installed)} until a release skips it, or take it out of the range.${force ? ` To jump over it, ${force}.` : ""}`
    );
  }

  private excludes(bundle: CatalogBundle): boolean {
    return isExcluded(bundle, this.policy.version);
  }

  private explainNoPath(installed: InstalledPackage, bundle: CatalogBundle): string {
    const { pkg, channel } = this.place;
    const reachable = graphOf(pkg, channel).order.filter(({ name }) => this.safePaths().has(name));
    const force = adviceFor(this.policy).force("upgradeEdges", { ...bundle, channel: channel.name });
    const move = `from ${labelOf(installed)} to ${versionText(bundle)}`;
    return [
      this.advances(bundle)
        ? `Channel "${channel.name}" has no upgrade path ${move}.`
        : `Going ${move} is a downgrade to a version that hasn't run on this cluster.`,
      reachable.length > 0
        ? `It can reach ${listOf(reachable.map(versionText))}.`
        : "No other version can be reached from it.",
      ...(installed.former?.length
        ? [`It can return to ${listOf(installed.former.toReversed().map(versionText))}.`]
        : []),
      ...(force ? [`To go there anyway, ${force}.`] : []),
    ].join(" ");
  }

  private paths(usable: (bundle: CatalogBundle) => boolean): ReadonlyMap<string, readonly CatalogBundle[]> {
    const graph = graphOf(this.place.pkg, this.place.channel);
    return this.installed ? graph.pathsFrom(this.installed, (hop) => !isWithdrawn(hop) && usable(hop)) : new Map();
  }

  private minKubeVersion(bundle: CatalogBundle): string | undefined {
    return bundle.minKubeVersion || this.cluster.minKubeVersions?.get(bundle.name);
  }

  private tooNew(bundle: CatalogBundle): boolean {
    return !meetsKubeVersion(this.minKubeVersion(bundle), this.cluster.kubeVersion);
  }

  private needs(bundle: CatalogBundle): string {
    const [needed = "", running = ""] = [this.minKubeVersion(bundle), this.cluster.kubeVersion];
    return `${labelOf(bundle)} needs Kubernetes ${needed} or later, and the cluster runs ${running}`;
  }
}

/** One warning for each cause, which explains the best bundle that it held back. */
export function passedOver(refusals: readonly Refusal[]): Finding[] {
  return [...Map.groupBy(refusals, ({ cause }) => cause).values()].flatMap((group) => {
    const versions = listOf(group.map(({ bundle }) => versionText(bundle)));
    return group
      .slice(0, 1)
      .map((best) =>
        warning("version-passed-over", `Passed over ${best.bundle.package} ${versions}. ${best.explain()}`),
      );
  });
}

export function catalogChange(installed: InstalledPackage, catalog: string): Finding[] {
  if (installed.catalog === undefined || installed.catalog === catalog) return [];
  return [
    warning(
      "catalog-changed",
      `${installed.package} came from catalog "${installed.catalog}", and now comes from "${catalog}".`,
    ),
  ];
}

function isWithdrawn(bundle: CatalogBundle): boolean {
  return bundle.properties.some(({ type }) => type === "olm.deprecated");
}
