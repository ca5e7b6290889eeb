import { cachedBundle, loadBundle } from "../bundle/load.js";
import { cacheChart, cachedChart, toChart } from "../chart/chart.js";
import { readChartFiles } from "../chart/files.js";
import type { BundleSource } from "../model/properties.js";
import type { PullOptions } from "../oci/session.js";
import { fromChart } from "./chart.js";
import type { Installable, Loaded } from "./installable.js";
import { fromBundle } from "./registry-v1.js";

export async function loadSource(source: BundleSource, options: PullOptions = {}): Promise<Loaded> {
  if ("chart" in source) {
    const chart = toChart(await readChartFiles(source.chart));
    await cacheChart(chart);
    return { bundle: fromChart(chart) };
  }
  const { bundle, image } = await loadBundle(source, options);
  return { bundle: fromBundle(bundle), image };
}

/** The content with this digest, if the cache holds it. */
export async function cachedContent(digest: string): Promise<Installable | undefined> {
  const bundle = await cachedBundle(digest);
  if (bundle) return fromBundle(bundle);
  const chart = await cachedChart(digest);
  return chart && fromChart(chart);
}
