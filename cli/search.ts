import type { PackageSummary } from "../provider/catalog/model.js";
import { compareText } from "../provider/common/json.js";
import { didYouMean } from "../provider/common/suggest.js";
import { graphOf } from "../provider/resolve/graph.js";
import { channelOrder, versionText } from "../provider/resolve/index.js";
import { Exit, type Answer, type Invocation } from "./command.js";
import { openCatalogs, type ReadCatalog } from "./sources.js";
import { oneLine, table } from "./text.js";

interface Hit extends PackageSummary {
  readonly catalog: string;
  /** The head of the default channel. */
  readonly version?: string;
}

/** Lower is better; `undefined` where a word is missing. */
function rankOf(
  { name, displayName, keywords = [], description }: PackageSummary,
  words: string[],
): number | undefined {
  if (name.toLowerCase() === words.join("-")) return -1;
  const places = [name, displayName, keywords.join(" "), description].map((text = "") => text.toLowerCase());
  const found = words.map((word) => places.findIndex((text) => text.includes(word)));
  return found.includes(-1) ? undefined : Math.max(0, ...found);
}

function hitOf(summary: PackageSummary, { spec, index }: ReadCatalog): Hit {
  const pkg = summary.broken === undefined ? index.package(summary.name) : undefined;
  const channel = pkg?.channels.find(({ name }) => name === pkg.defaultChannel);
  const head = pkg && channel && (graphOf(pkg, channel).heads[0] ?? channelOrder(pkg, channel)[0]);
  return { ...summary, version: head && versionText(head), catalog: spec.name };
}

function tableOf(hits: readonly Hit[], withCatalog: boolean): string {
  const rows = hits.map(({ name, version, defaultChannel, catalog, broken, description, displayName }) => [
    name,
    version,
    defaultChannel,
    ...(withCatalog ? [catalog] : []),
    oneLine(broken === undefined ? description || displayName || "" : `Broken: ${broken}`, 70),
  ]);
  return table([["NAME", "VERSION", "CHANNEL", ...(withCatalog ? ["CATALOG"] : []), "DESCRIPTION"], ...rows]).join(
    "\n",
  );
}

export async function search(invocation: Invocation): Promise<Answer> {
  const words = invocation.words.flatMap((word) => word.toLowerCase().match(/\S+/g) ?? []);
  const catalogs = await openCatalogs(invocation, words.length > 0 ? [words.join("-")] : []);
  for (const { spec } of catalogs.filter((catalog) => catalog.withPackages))
    invocation.warn(
      "catalog-not-listable",
      `${spec.name} is a registry, which can't list its charts. Only a chart's whole name is found there.`,
    );
  const hits = catalogs
    .flatMap((catalog) =>
      catalog.index.summaries().flatMap((summary) => {
        const rank = rankOf(summary, words);
        return rank === undefined ? [] : [{ rank, hit: hitOf(summary, catalog) }];
      }),
    )
    .sort((a, b) => a.rank - b.rank || compareText(a.hit.name, b.hit.name))
    .map(({ hit }) => hit);
  if (hits.length > 0) return { data: hits, text: () => tableOf(hits, catalogs.length > 1) };
  const names = catalogs.flatMap(({ index }) => index.packageNames());
  invocation.progress(
    names.length === 0
      ? "The catalog has no packages."
      : `No package matches "${words.join(" ")}".${didYouMean(words.join("-"), names)}`,
  );
  return { data: [], text: () => "", status: Exit.failed };
}
