import { compareText } from "../common/json.js";
import { compareVersions, parseVersion } from "../model/versions.js";
import { writeIndexFile, type IndexFile } from "./index-file.js";
import type { CatalogRecord } from "./records.js";

/** A Helm repository has no channels, so each chart gets this one. */
const CHANNEL = "stable";

/** One version of a chart, as its repository lists it. */
export interface ListedChart {
  readonly version: string;
  /** The address of its archive, or `oci://…`. */
  readonly chart: string;
  readonly description?: string;
  readonly keywords?: readonly string[];
  readonly deprecated?: boolean;
}

/** Lowest first. What is no semantic version is left out, and of two equal ones the first counts. */
function inOrder(listed: readonly ListedChart[]): ListedChart[] {
  const versions = listed.map((each) => ({ ...each, version: each.version.replace(/^v/, "") }));
  const distinct = new Map(versions.toReversed().map((each) => [each.version, each]));
  return [...distinct.values()]
    .flatMap((each) => {
      const parsed = parseVersion(each.version);
      return parsed ? { each, parsed } : [];
    })
    .sort((a, b) => a.parsed.compare(b.parsed) || compareVersions(a.each, b.each))
    .map(({ each }) => each);
}

function recordsOf(name: string, versions: readonly ListedChart[]): CatalogRecord[] {
  const names = versions.map(({ version }) => `${name}.v${version}`);
  const { description, keywords, deprecated } = versions.at(-1) ?? {};
  const entries = names.map((each, at) => ({ name: each, replaces: names[at - 1] }));
  // In Helm, the latest version deprecates the whole chart.
  const deprecations = deprecated
    ? [{ schema: "olm.package", message: "Its publisher has deprecated this chart." }]
    : [];
  return [
    { kind: "package", defaultChannel: CHANNEL, description },
    { kind: "channel", name: CHANNEL, entries, byVersion: true },
    { kind: "deprecations", entries: deprecations },
    ...versions.map(({ version, chart }, at): CatalogRecord => ({
      kind: "bundle",
      name: `${name}.v${version}`,
      source: { chart },
      properties: [{ type: "olm.package", value: { packageName: name, version } }],
      relatedImages: [],
      ...(at === versions.length - 1 && { summary: description, keywords }),
    })),
  ];
}

/** Stores charts as a catalog's packages. */
export function indexCharts(digest: string, charts: ReadonlyMap<string, readonly ListedChart[]>): Promise<IndexFile> {
  function* packages(): Generator<[string, Buffer]> {
    for (const [name, listed] of [...charts].sort(([a], [b]) => compareText(a, b))) {
      const versions = inOrder(listed);
      const lines = recordsOf(name, versions).map((record) => `${JSON.stringify(record)}\n`);
      if (versions.length > 0) yield [name, Buffer.from(lines.join(""))];
    }
  }
  return writeIndexFile({ digest, packages: packages(), providers: {}, inline: [] });
}
