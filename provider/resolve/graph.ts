import type { CatalogBundle, CatalogPackage, Channel, ChannelEntry } from "../catalog/model.js";
import { compareText } from "../common/json.js";
import { byVersion, compareVersions, isPrerelease, type Versioned } from "../model/versions.js";
import { ALL_CHANNELS } from "./all-channels.js";
import { parseCatalogRange, type VersionTest } from "./catalog-range.js";
import { memoize } from "./memo.js";

export type EdgeKind = "replaces" | "skips" | "skipRange";

export interface UpgradeEdge {
  /** A bundle's name. For `replaces` and `skips`, the channel may lack that bundle. */
  readonly from: string;
  readonly to: string;
  readonly kind: EdgeKind;
}

type Origin = Versioned & { readonly name: string };

/** The names of the entries that no other entry replaces or skips. A sound channel has one. */
export function channelHeads(channel: Channel): string[] {
  const superseded = new Set(channel.entries.flatMap(supersededBy));
  return channel.entries.map(({ name }) => name).filter((name) => !superseded.has(name));
}

/** The channel's bundles, nearest the head first, with the skipped ones last. */
export function channelOrder(pkg: CatalogPackage, channel: Channel): readonly CatalogBundle[] {
  return graphOf(pkg, channel).order;
}

/** A skipRange has an edge from each version in it, so those edges grow with the square of the channel's size. */
export function upgradeEdges(pkg: CatalogPackage, channel: Channel, { skipRanges = true } = {}): UpgradeEdge[] {
  return graphOf(pkg, channel).edges(skipRanges);
}

const graphs = memoize((pkg: CatalogPackage) => memoize((channel: Channel) => new ChannelGraph(pkg, channel)));

export function graphOf(pkg: CatalogPackage, channel: Channel): ChannelGraph {
  return graphs(pkg)(channel);
}

/** Whether any channel has an edge from one bundle to the other. */
export function hasEdge(pkg: CatalogPackage, from: Origin, to: string): boolean {
  return pkg.channels.some((channel) => {
    const graph = graphOf(pkg, channel);
    const target = graph.bundle(to);
    return target && graph.edge(from, target);
  });
}

interface Node {
  readonly entry: ChannelEntry;
  readonly bundle: CatalogBundle;
}

export class ChannelGraph {
  readonly order: readonly CatalogBundle[];
  /** The order of preference: `order`, with deprecated bundles last. */
  readonly ranked: readonly CatalogBundle[];
  /** Those of `ranked` that may be chosen where no version is asked for. */
  readonly offered: readonly CatalogBundle[];
  private readonly isByVersion: boolean;
  readonly heads: readonly CatalogBundle[];
  private readonly nodes: ReadonlyMap<string, Node & { readonly depth: number; readonly skipRange?: VersionTest }>;

  constructor(pkg: CatalogPackage, channel: Channel) {
    const bundles = new Map(pkg.bundles.map((bundle) => [bundle.name, bundle]));
    const listed = channel.entries.flatMap((entry) => {
      const bundle = bundles.get(entry.name);
      return bundle ? [{ entry, bundle }] : [];
    });
    // Channels have no common head, so among all of them the highest version wins.
    const isMerged = channel.name === ALL_CHANNELS;
    this.isByVersion = channel.byVersion === true;
    const nodes =
      isMerged || this.isByVersion ? listed.sort((a, b) => byVersion(b.bundle, a.bundle)) : headFirst(listed);
    const skipped = new Set(
      isMerged ? [] : channel.entries.flatMap(({ name, skips = [] }) => skips.filter((other) => other !== name)),
    );
    const heads = new Set(isMerged ? nodes.slice(0, 1).map(({ entry }) => entry.name) : channelHeads(channel));
    this.nodes = new Map(
      nodes.map((node, depth) => [
        node.entry.name,
        { ...node, depth, skipRange: parseCatalogRange(node.entry.skipRange ?? "") },
      ]),
    );
    this.order = nodes
      .map(({ bundle }) => bundle)
      .sort((a, b) => Number(skipped.has(a.name)) - Number(skipped.has(b.name)));
    this.ranked = this.order.toSorted(
      (a, b) => Number(a.deprecation !== undefined) - Number(b.deprecation !== undefined),
    );
    this.offered = this.isByVersion ? this.ranked.filter((bundle) => !isPrerelease(bundle)) : this.ranked;
    this.heads = this.isByVersion
      ? [...this.offered, ...this.order].slice(0, 1)
      : this.order.filter(({ name }) => heads.has(name));
  }

  bundle(name: string): CatalogBundle | undefined {
    return this.nodes.get(name)?.bundle;
  }

  /** Whether `to` is nearer the head. Versions decide only where the channel lacks `from`. */
  isAhead(to: CatalogBundle, from: Origin): boolean {
    const [target, origin] = [this.nodes.get(to.name), this.nodes.get(from.name)];
    return target && origin ? target.depth < origin.depth : compareVersions(to, from) >= 0;
  }

  edges(skipRanges: boolean): UpgradeEdge[] {
    return [...this.nodes.values()].flatMap(({ entry, bundle }) => {
      const origins = new Set([...supersededBy(entry), ...(skipRanges && entry.skipRange ? this.nodes.keys() : [])]);
      return [...origins].flatMap((from) => {
        const origin = this.bundle(from);
        const kind = origin ? this.edge(origin, bundle) : namedEdge(entry, from);
        return kind ? [{ from, to: entry.name, kind }] : [];
      });
    });
  }

  /** The shortest path to each bundle that can be reached over usable ones, by the bundle's name. */
  pathsFrom(start: Origin, usable: (bundle: CatalogBundle) => boolean): Map<string, readonly CatalogBundle[]> {
    const paths = new Map<string, readonly CatalogBundle[]>();
    const unreached = new Set(this.ranked.filter((bundle) => bundle.name !== start.name && usable(bundle)));
    let frontier: readonly Origin[] = [start];
    while (frontier.length > 0) {
      const reached: CatalogBundle[] = [];
      for (const bundle of unreached) {
        const previous = frontier.find((origin) => this.edge(origin, bundle));
        if (!previous) continue;
        paths.set(bundle.name, [...(paths.get(previous.name) ?? []), bundle]);
        unreached.delete(bundle);
        reached.push(bundle);
      }
      frontier = reached;
    }
    return paths;
  }

  edge(from: Origin, to: CatalogBundle): EdgeKind | undefined {
    const { entry, skipRange } = this.nodes.get(to.name) ?? {};
    if (!entry || from.name === to.name) return undefined;
    if (this.isByVersion) return this.isAhead(to, from) ? (namedEdge(entry, from.name) ?? "skipRange") : undefined;
    // An open-ended skipRange also covers later bundles, and must not lead back from them.
    const inRange = (): boolean => skipRange !== undefined && this.isAhead(to, from) && skipRange(from.version);
    return namedEdge(entry, from.name) ?? (inRange() ? "skipRange" : undefined);
  }
}

function namedEdge(entry: ChannelEntry, from: string): EdgeKind | undefined {
  return entry.replaces === from ? "replaces" : entry.skips?.includes(from) ? "skips" : undefined;
}

function supersededBy({ name, replaces, skips = [] }: ChannelEntry): string[] {
  return [...(replaces ? [replaces] : []), ...skips].filter((other) => other !== name);
}

/** Puts each entry before those that it supersedes. Versions settle what the edges leave open, and break cycles. */
function headFirst(nodes: readonly Node[]): Node[] {
  const waiting = nodes.toSorted(
    (a, b) => compareVersions(b.bundle, a.bundle) || compareText(a.entry.name, b.entry.name),
  );
  const successors = new Map<string, number>();
  const count = ({ entry }: Node, change: number): void => {
    for (const name of supersededBy(entry)) successors.set(name, (successors.get(name) ?? 0) + change);
  };
  for (const node of nodes) count(node, 1);

  const ordered: Node[] = [];
  while (waiting.length > 0) {
    const free = waiting.findIndex(({ entry }) => !successors.get(entry.name));
    for (const node of waiting.splice(Math.max(free, 0), 1)) {
      count(node, -1);
      ordered.push(node);
    }
  }
  return ordered;
}
