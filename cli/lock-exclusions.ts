// Takes the versions that a range excludes with `!=` off a lock's path.
import type { CatalogBundle } from "../provider/catalog/model.js";
import { allFinished } from "../provider/common/async.js";
import { OlmError } from "../provider/common/errors.js";
import { note, warning } from "../provider/model/findings.js";
import { pinOf } from "../provider/model/history.js";
import type { Pin } from "../provider/model/record.js";
import { isPlain } from "../provider/model/sources.js";
import { compareVersions, versionText } from "../provider/model/versions.js";
import { fetchListed } from "../provider/plan/catalog-release.js";
import { skippedBy, skipping, type LockedPackage } from "../provider/plan/lock.js";
import { byPriority, usablePackage, type Candidate } from "../provider/resolve/candidate.js";
import { hasEdge } from "../provider/resolve/graph.js";
import { isExcluded, satisfiesRequest } from "../provider/resolve/index.js";
import { Moves } from "../provider/resolve/offers.js";
import { commandLine, lockAdvice } from "./advice.js";
import type { Invocation } from "./command.js";
import type { LockedBundles } from "./locked-bundles.js";

export class Exclusions {
  constructor(
    private readonly name: string,
    private readonly range: string | undefined,
    private readonly bundles: LockedBundles,
    private readonly invocation: Invocation,
  ) {}

  /** Where the locked version is excluded: whether the last version that stays leads to another. */
  leadsAround({ bundles: path }: LockedPackage, version: string): boolean {
    const from = path.findLast((pin) => !isExcluded(pin, this.range));
    if (!from || from === path.at(-1)) return false;
    return this.bundles.listed(this.name).some((to) => to.version === version && this.way(from, to.name));
  }

  /** For an excluded chart: the highest release of its minor version that may take its place between two pins. */
  standInFor(pin: Pin, from: Pin, to?: Pin): CatalogBundle | undefined {
    if (!("chart" in pin.source) || !isExcluded(pin, this.range)) return undefined;
    const minor = `${pin.version.split(".", 2).join(".")}.x`;
    return this.bundles
      .listed(this.name)
      .filter((each) => satisfiesRequest(each, minor) && !isExcluded(each, this.range))
      .filter((each) => compareVersions(each, from) > 0 && (!to || compareVersions(each, to) < 0))
      .sort(compareVersions)
      .at(-1);
  }

  /** `before` is the path that was locked, each of whose hops a cluster could take. */
  async applyTo(entry: LockedPackage, before: readonly Pin[]): Promise<LockedPackage> {
    const excluded = entry.bundles.slice(0, -1).filter((pin) => isExcluded(pin, this.range));
    if (excluded.length === 0) return entry;
    const path: Pin[] = [];
    const ahead = await this.withStandIns(entry, excluded);
    for (let next = ahead[0]; next; next = ahead[0]) {
      const from = path.at(-1);
      const hasGap = from && entry.bundles[entry.bundles.indexOf(next) - 1] !== from;
      const pins = hasGap ? await this.bridge(from, ahead, entry.channel) : [next];
      path.push(...pins);
      ahead.splice(0, ahead.indexOf(pins.at(-1) ?? next) + 1);
    }
    const text = `The lock's path for ${this.name} leaves out ${excluded.map(versionText).join(", ")}, and is now ${path.map(versionText).join(" -> ")}.`;
    this.invocation.show([note("upgrade-path", text)]);
    const dropped = entry.bundles.filter((pin) => !path.some(({ name }) => name === pin.name));
    const skipped = this.bundles.listed(this.name).filter(({ name }) => dropped.flatMap(skippedBy).includes(name));
    return {
      ...entry,
      bundles: [...dropped, ...skipped].reduce((pins, off) => this.joinedBy(off, pins, before), path),
    };
  }

  /** A lock doesn't remember `--upgrade-through`, so a minor version that had a stop keeps one. */
  private async withStandIns({ bundles, channel }: LockedPackage, excluded: readonly Pin[]): Promise<Pin[]> {
    const pins: Pin[] = [];
    for (const [at, pin] of bundles.entries()) {
      const [from, to] = [pins.at(-1), bundles.slice(at).find((each) => !excluded.includes(each))];
      if (to === pin) pins.push(pin);
      else if (from) {
        const standIn = this.standInFor(pin, from, to);
        const way = standIn && this.way(from, standIn.name);
        if (way) pins.push(...(await this.pinsOf(way.path.slice(-1), way, from, channel)));
      }
    }
    return pins;
  }

  private pinsOf(hops: readonly CatalogBundle[], way: Candidate, from: Pin, channel?: string): Promise<Pin[]> {
    const [request, place] = [this.bundles.requestFor(this.name, from), { catalog: way.bundle.catalog, channel }];
    return allFinished(hops.map(async (hop) => pinOf((await fetchListed(request, hop, place)).release)));
  }

  /** The catalogs' way over versions that aren't excluded. A lock may have changed channels, so any will do. */
  private way(from: Pin, to: string): Candidate | undefined {
    const { catalogs } = this.bundles;
    const policy = {
      catalogs,
      updatePolicy: "automatic" as const,
      upgradeThrough: this.invocation.flags["upgrade-through"],
      provided: [],
      forces: () => false,
      version: this.range,
    };
    const installed = { ...from, package: this.name, properties: [] };
    return byPriority(catalogs).flatMap((catalog) => {
      const pkg = usablePackage(catalog, this.name);
      const targets = pkg?.bundles.filter(({ name }) => name === to) ?? [];
      const places = pkg?.channels.map((channel) => ({ catalog, pkg, channel })) ?? [];
      return places.flatMap((place) => new Moves(place, policy, {}, installed).offer(targets).candidates);
    })[0];
  }

  /** The hops from a pin to the first of those ahead that can be reached. */
  private async bridge(from: Pin, ahead: readonly Pin[], channel: string | undefined): Promise<Pin[]> {
    const { name, invocation } = this;
    for (const to of ahead) {
      const way = this.way(from, to.name);
      if (way) return [...(await this.pinsOf(way.path.slice(0, -1), way, from, channel)), to];
      if (isPlain(to.source)) return [to];
    }
    const [start, version] = [versionText(from), versionText(ahead.at(-1) ?? from)];
    const force = lockAdvice(invocation).force("upgradeEdges", { package: name, version, channel });
    throw new OlmError(
      `The catalogs have no upgrade path from ${name} ${start} to ${version} around what the range ${this.range} excludes. ` +
        `To stay at ${start}, run \`${commandLine(invocation, "update", `${name}@${start}`)}\`. To jump, ${force}.`,
    );
  }

  /** Marks the pin at which a cluster that runs a bundle off the path joins it, so that it needs no catalog. */
  private joinedBy(off: Pin | CatalogBundle, path: Pin[], before: readonly Pin[]): Pin[] {
    const packages = this.bundles.catalogs.flatMap((catalog) => usablePackage(catalog, this.name) ?? []);
    const follows = (to: Pin): boolean =>
      before.some(({ name }, at) => name === off.name && before[at + 1]?.name === to.name) ||
      packages.some((pkg) => hasEdge(pkg, off, to.name));
    const next = path.find(follows);
    if (next) return path.with(path.indexOf(next), skipping(next, off.name));
    const text = `No upgrade edge leads from ${this.name} ${versionText(off)} to the lock's path. A cluster that runs it needs catalogs that have a path, or \`force\`.`;
    this.invocation.show([warning("upgrade-edge-missing", text)]);
    return path;
  }
}
