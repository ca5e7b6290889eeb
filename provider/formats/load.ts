import { cachedBundle, loadBundle } from "../bundle/load.js";
import { cacheChart, cachedChart, toChart } from "../chart/chart.js";
import { readChartFiles } from "../chart/files.js";
import type { PulledChart } from "../chart/pull.js";
import type { BundleSource } from "../model/properties.js";
import { imageOf, isUrl } from "../model/sources.js";
import type { PullOptions } from "../oci/session.js";
import { fromChart } from "./chart.js";
import type { Installable, Loaded } from "./installable.js";
import { cachedManifests, loadManifests } from "./manifests.js";
import { fromBundle } from "./registry-v1.js";

async function pulled(place: string, options: PullOptions): Promise<PulledChart> {
  if (!isUrl(place)) return { path: place };
  const { downloadChart, pullChart } = await import("../chart/pull.js");
  const reference = imageOf({ chart: place });
  return reference === undefined ? downloadChart(place, options) : pullChart(reference, options);
}

async function loadChart(place: string, options: PullOptions): Promise<Loaded> {
  const { path, image } = await pulled(place, options);
  const chart = toChart(await readChartFiles(path, isUrl(place) ? place.replace(/[?#].*/, "") : place));
  await cacheChart(chart);
  return { bundle: fromChart(chart), image };
}

/** `name` is the package of manifests, which name none themselves. */
export async function loadSource(source: BundleSource, options: PullOptions = {}, name = "manifests"): Promise<Loaded> {
  if ("chart" in source) return loadChart(source.chart, options);
  if ("manifests" in source) return { bundle: await loadManifests(source, name, options) };
  const { bundle, image } = await loadBundle(source, options);
  return { bundle: fromBundle(bundle), image };
}

/** The content with this digest, if the cache holds it. */
export async function cachedContent(digest: string): Promise<Installable | undefined> {
  const bundle = await cachedBundle(digest);
  if (bundle) return fromBundle(bundle);
  const chart = await cachedChart(digest);
  return chart ? fromChart(chart) : cachedManifests(digest);
}
