import type { CatalogPackage, Channel } from "../provider/catalog/model.js";
import { channelOrder, upgradeEdges, versionText, type UpgradeEdge } from "../provider/resolve/index.js";
import { columns, oneLine } from "./text.js";

/** A channel's upgrade graph, by version. An edge from a bundle that the catalog lacks starts at that bundle's name. */
export interface Graph {
  readonly channel: string;
  /** Nearest a head first. */
  readonly versions: readonly {
    readonly version: string;
    readonly skipRange?: string;
    readonly deprecation?: string;
  }[];
  readonly edges: readonly UpgradeEdge[];
}

/** Only JSON lists the edges of `skipRanges`. Text and Mermaid show the range itself. */
export function graphOf(pkg: CatalogPackage, channel: Channel, skipRanges = false): Graph {
  const entries = new Map(channel.entries.map((entry) => [entry.name, entry]));
  const versions = new Map(pkg.bundles.map((bundle) => [bundle.name, versionText(bundle)]));
  const label = (name: string): string => versions.get(name) ?? name;
  return {
    channel: channel.name,
    versions: channelOrder(pkg, channel).map(({ name, deprecation }) => ({
      version: label(name),
      skipRange: entries.get(name)?.skipRange,
      deprecation,
    })),
    edges: upgradeEdges(pkg, channel, { skipRanges }).map(({ from, to, kind }) => ({
      from: label(from),
      to: label(to),
      kind,
    })),
  };
}

export function graphLines({ versions, edges }: Graph): string[] {
  const leadingTo = Map.groupBy(edges, ({ to }) => to);
  const rows = versions.map(({ version, skipRange, deprecation }) => {
    const named = ["replaces", "skips"].flatMap((kind) => {
      const origins = (leadingTo.get(version) ?? []).filter((edge) => edge.kind === kind).map(({ from }) => from);
      return origins.length > 0 ? `${kind} ${origins.join(", ")}` : [];
    });
    const facts = [...named, skipRange && `skipRange ${skipRange}`, deprecation !== undefined && "deprecated"];
    return [oneLine(version), oneLine(facts.filter(Boolean).join("; "))];
  });
  return columns(rows);
}

/** Anything that Mermaid could read as markup becomes an entity. */
function quoted(text: string): string {
  return `"${oneLine(text).replace(/[^A-Za-z0-9 .+=-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
}

/** A skipRange is one node, since an arrow from each version in it soon passes Mermaid's limit of 500. */
export function mermaidOf({ versions, edges }: Graph): string {
  const named = edges.filter(({ kind }) => kind !== "skipRange");
  const nodes = [...new Set([...versions.map(({ version }) => version), ...named.map(({ from }) => from)])];
  const positions = new Map(nodes.map((version, position) => [version, position]));
  const id = (version: string): string => `v${positions.get(version)}`;
  return [
    "flowchart BT",
    ...nodes.map((version) => `${id(version)}[${quoted(version)}]`),
    ...named.map(({ from, to, kind }) => `${id(from)} ${kind === "replaces" ? "-->" : "-.->|skips|"} ${id(to)}`),
    ...versions.flatMap(({ version, skipRange }, index) =>
      skipRange ? `r${index}([${quoted(skipRange)}]) -.->|skipRange| ${id(version)}` : [],
    ),
  ].join("\n  ");
}
