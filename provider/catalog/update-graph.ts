import { OlmError } from "../common/errors.js";
import type { ChannelEntry } from "./model.js";

export interface GraphBundle extends ChannelEntry {
  readonly version: string;
  readonly channels: readonly string[];
  readonly defaultChannel?: string;
}

/** Makes a channel's entries of its bundles, which come lowest version first. */
type Edges = (bundles: readonly GraphBundle[]) => ChannelEntry[];

const declaredEdges: Edges = (bundles) =>
  bundles.map(({ name, replaces, skips, skipRange }) => ({ name, replaces, skips, skipRange }));

const versionOrder: Edges = (bundles) =>
  bundles.map(({ name, skipRange }, position) => ({ name, replaces: bundles[position - 1]?.name, skipRange }));

const skippingPatches: Edges = (bundles) =>
  bundles.map(({ name, version, skipRange }, position) => {
    const earlier = bundles.slice(0, position);
    const patches = earlier.filter((other) => other.version.startsWith(`${version.split(".", 2).join(".")}.`));
    const replaces = earlier[position - patches.length - 1]?.name;
    return { name, replaces, skips: patches.map((patch) => patch.name), skipRange };
  });

const MODES = new Map([
  ["replaces", declaredEdges],
  ["semver", versionOrder],
  ["semver-skippatch", skippingPatches],
]);

/** A package's channels, by the `updateGraph` of its ci.yaml. `bundles` come lowest version first. */
export function channelsOf(
  bundles: readonly GraphBundle[],
  updateGraph: string | undefined,
): { name: string; entries: ChannelEntry[] }[] {
  const hasEdges = bundles.some(({ replaces, skips, skipRange }) => replaces || skips?.length || skipRange);
  const edges = MODES.get(updateGraph?.replace(/-mode$/, "") ?? (hasEdges ? "replaces" : "semver"));
  if (!edges)
    throw new OlmError(
      `ci.yaml has the updateGraph "${updateGraph}". Use replaces-mode, semver-mode or semver-skippatch.`,
    );
  return [...new Set(bundles.flatMap(({ channels }) => channels))].map((name) => ({
    name,
    entries: edges(bundles.filter(({ channels }) => channels.includes(name))),
  }));
}

/** A folder may hold only some of a package's versions, and so lack the channel that they name. */
export function defaultChannelOf(bundles: readonly GraphBundle[]): string | undefined {
  const present = new Set(bundles.flatMap(({ channels }) => channels));
  const naming = bundles.findLast(({ defaultChannel = "" }) => present.has(defaultChannel));
  return naming?.defaultChannel ?? bundles.at(-1)?.channels[0];
}
