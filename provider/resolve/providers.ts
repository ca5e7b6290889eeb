import type { CatalogPackage } from "../catalog/model.js";
import { OlmError } from "../common/errors.js";
import { compareText } from "../common/json.js";
import { channelFor, lookUp, preferring, usablePackage, type Candidate, type Place } from "./candidate.js";
import { graphOf } from "./graph.js";
import { meets, scopeOf } from "./matching.js";
import type { InstalledPackage, Policy } from "./model.js";
import { Moves, type ClusterFacts, type Refusal } from "./offers.js";
import { aroundStay } from "./requests.js";
import type { Constraint } from "./requirements.js";
import { staying } from "./staying.js";

/** What the catalogs have for a requirement. */
export interface Providers {
  /** Bundles that meet it, as first installs, best first. */
  readonly candidates: readonly Candidate[];
  /** Bundles that meet it, but can't be had. */
  readonly refusals: readonly Refusal[];
  /** The faults of broken packages that might have met it. */
  readonly faults: readonly string[];
}

/**
 * In OLM v0's order: the dependent's catalog, priority, catalog name; then default channels, package name,
 * channel name and distance from the head. Deprecated bundles go last.
 */
export function providersOf(
  constraint: Constraint,
  policy: Policy,
  dependentCatalog: string | undefined,
  cluster: ClusterFacts,
): Providers {
  const candidates: Candidate[] = [];
  const refusals: Refusal[] = [];
  const faults: string[] = [];
  const broken = new Set<string>();

  for (const catalog of preferring(dependentCatalog, policy.catalogs)) {
    const scope = scopeOf(constraint, catalog.index);
    const places: Place[] = [];
    // A package that is broken in one catalog isn't quietly taken from a less preferred one.
    for (const name of (scope ?? catalog.index.packageNames()).filter((each) => !broken.has(each))) {
      const pkg = lookUp(catalog, name);
      if (pkg instanceof OlmError) {
        broken.add(name);
        if (scope) faults.push(pkg.message);
      } else if (pkg) places.push(...pkg.channels.map((channel) => ({ catalog, pkg, channel })));
    }

    const seen = new Set<object>();
    for (const place of places.sort(comparePlaces)) {
      const fitting = graphOf(place.pkg, place.channel).offered.filter(
        (bundle) => !seen.has(bundle) && meets(bundle, constraint),
      );
      for (const bundle of fitting) seen.add(bundle);
      const offer = new Moves(place, policy, cluster).offer(fitting);
      candidates.push(...offer.candidates);
      refusals.push(...offer.refusals);
    }
  }
  const rank = ({ entry }: Candidate): number => Number(entry?.deprecation !== undefined);
  return { candidates: candidates.sort((a, b) => rank(a) - rank(b)), refusals, faults };
}

/** Every way that a dependency which the set installed earlier can end up, best first. */
export function futuresOf(installed: InstalledPackage, policy: Policy, cluster: ClusterFacts): Candidate[] {
  const stay = staying({ ...policy, package: installed.package }, installed);
  if (!stay) return [];
  const places = preferring(installed.catalog, policy.catalogs).flatMap((catalog) => {
    const pkg = usablePackage(catalog, installed.package);
    return pkg ? channelsFrom(pkg, installed).map((channel) => ({ catalog, pkg, channel })) : [];
  });
  const movesIn = (place: Place): Moves => new Moves(place, policy, cluster, installed);
  const moves = places.flatMap((place) => {
    const others = graphOf(place.pkg, place.channel).offered.filter(({ name }) => name !== installed.name);
    return movesIn(place).offer(others).candidates;
  });

  const [home] = places;
  const preferred =
    policy.updatePolicy === "automatic" && home
      ? aroundStay(stay, home, movesIn(home)).candidates
      : moves.filter(({ bundle }) => bundle.name === installed.unfinishedTarget).slice(0, 1);
  const all = [...preferred, stay, ...moves];
  const firsts = Map.groupBy(all, ({ bundle }) => `${bundle.catalog ?? ""}/${bundle.name}`);
  return [...firsts.values()].flatMap((alike) => alike.slice(0, 1));
}

function channelsFrom(pkg: CatalogPackage, installed: InstalledPackage): CatalogPackage["channels"] {
  const own = channelFor(pkg, undefined, installed.channel)?.name;
  const rank = (name: string): number => (name === own ? 0 : name === pkg.defaultChannel ? 1 : 2);
  return pkg.channels.toSorted((a, b) => rank(a.name) - rank(b.name) || compareText(a.name, b.name));
}

function comparePlaces(a: Place, b: Place): number {
  const rank = ({ pkg, channel }: Place): number => Number(channel.name !== pkg.defaultChannel);
  return rank(a) - rank(b) || compareText(a.pkg.name, b.pkg.name) || compareText(a.channel.name, b.channel.name);
}
