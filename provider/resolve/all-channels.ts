import type { CatalogPackage, Channel, ChannelEntry } from "../catalog/model.js";
import { memoize } from "./memo.js";

/** As a request's `channel`: search every channel, as OLM v1 does for a ClusterExtension that names none. */
export const ALL_CHANNELS = "*";

function mergedEntry(name: string, same: readonly ChannelEntry[]): ChannelEntry {
  const skips = same.flatMap(({ replaces, skips: skipped = [] }) => [replaces ?? [], skipped].flat());
  return { name, skips, skipRange: [...new Set(same.flatMap(({ skipRange }) => skipRange || []))].join(" || ") };
}

/** One channel with the bundles and the upgrade edges of them all. */
export const allChannelsOf = memoize((pkg: CatalogPackage): Channel => {
  const byName = Map.groupBy(
    pkg.channels.flatMap(({ entries }) => entries),
    ({ name }) => name,
  );
  return {
    name: ALL_CHANNELS,
    entries: [...byName].map(([name, same]) => mergedEntry(name, same)),
    ...(pkg.channels[0]?.byVersion && { byVersion: true }),
  };
});
