import type { CatalogBundle, CatalogPackage, Channel } from "../catalog/model.js";
import { OlmError } from "../common/errors.js";
import { compareText } from "../common/json.js";
import type { Condition, Finding } from "../model/findings.js";
import { ALL_CHANNELS, allChannelsOf } from "./all-channels.js";
import type { KnownBundle, Policy, RankedCatalog } from "./model.js";

/** A channel of a package in a catalog. */
export interface Place {
  readonly catalog: RankedCatalog;
  readonly pkg: CatalogPackage;
  readonly channel: Channel;
}

/** One way that a package can end up. */
export interface Candidate {
  readonly bundle: KnownBundle;
  readonly policy: Policy;
  readonly path: readonly CatalogBundle[];
  /** Whether this candidate is the installed bundle. */
  readonly stays: boolean;
  /** No upgrade edge leads to it: it is forced, or has run here before. */
  readonly jumps?: boolean;
  readonly place?: Place;
  readonly entry?: CatalogBundle;
  /** What to tell the user if this one is chosen. */
  readonly findings: readonly Finding[];
  readonly conditions?: readonly Condition[];
}

/** Each catalog once, with the highest priority first. */
export function byPriority(catalogs: readonly RankedCatalog[]): RankedCatalog[] {
  return [...new Map(catalogs.map((catalog) => [catalog.name, catalog])).values()].sort(
    (a, b) => b.priority - a.priority || compareText(a.name, b.name),
  );
}

/** The catalogs by priority, but with the named one in front. */
export function preferring(name: string | undefined, catalogs: readonly RankedCatalog[]): RankedCatalog[] {
  return byPriority(catalogs).sort((a, b) => Number(b.name === name) - Number(a.name === name));
}

/** A broken package comes back as its error, for the caller to decide whom it fails. */
export function lookUp(catalog: RankedCatalog, name: string): CatalogPackage | OlmError | undefined {
  try {
    return catalog.index.package(name);
  } catch (error) {
    if (error instanceof OlmError) return error;
    throw error;
  }
}

export function usablePackage(catalog: RankedCatalog, name: string): CatalogPackage | undefined {
  const found = lookUp(catalog, name);
  return found instanceof OlmError ? undefined : found;
}

function channelNamed(pkg: CatalogPackage, name: string | undefined): Channel | undefined {
  return pkg.channels.find((channel) => channel.name === name);
}

/** The requested channel; else the installed one while it exists; else the default. */
export function channelFor(pkg: CatalogPackage, requested?: string, installed?: string): Channel | undefined {
  if (requested === ALL_CHANNELS) return allChannelsOf(pkg);
  if (requested !== undefined) return channelNamed(pkg, requested);
  return channelNamed(pkg, installed) ?? channelNamed(pkg, pkg.defaultChannel);
}

export function holds(channel: Channel, bundleName: string): boolean {
  return channel.entries.some(({ name }) => name === bundleName);
}

/** The channel to record for a bundle. After a search of them all, that is a real one, and the installed one if it can be. */
export function channelOf({ pkg, channel }: Place, bundleName: string, installed?: string): string {
  if (channel.name !== ALL_CHANNELS) return channel.name;
  const preferred = [channelNamed(pkg, installed), channelNamed(pkg, pkg.defaultChannel), ...pkg.channels];
  return preferred.find((each) => each && holds(each, bundleName))?.name ?? pkg.defaultChannel;
}
