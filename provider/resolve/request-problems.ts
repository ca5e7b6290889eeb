import type { CatalogPackage } from "../catalog/model.js";
import { OlmError } from "../common/errors.js";
import { didYouMean } from "../common/suggest.js";
import { warning, type Finding } from "../model/findings.js";
import { compareVersions, versionText, type Versioned } from "../model/versions.js";
import { adviceFor, sentence } from "./advice.js";
import { usablePackage, type Place } from "./candidate.js";
import { channelOrder, graphOf } from "./graph.js";
import type { InstalledPackage, PackageRequest, RankedCatalog } from "./model.js";
import { homeOf } from "./staying.js";
import { parseUserRange } from "./user-range.js";
import { listOf, named, quoted } from "./words.js";

/** Every problem is a requested package that none of its catalogs has. */
export class UnknownPackageError extends OlmError {}

const NEAR_VERSIONS = 6;

export function unknownPackage(request: PackageRequest): OlmError {
  const { package: name, catalogs } = request;
  if (catalogs.length === 0) return new OlmError(`The request for ${name} can't be resolved: no catalog is available.`);
  const hint = didYouMean(
    name,
    catalogs.flatMap(({ index }) => index.packageNames()),
  );
  return new UnknownPackageError(
    `There is no package "${name}" in ${named("catalog", catalogs)}.${hint || ` ${adviceFor(request).search} lists packages.`}`,
  );
}

export function unknownChannel(catalog: RankedCatalog, pkg: CatalogPackage, request: PackageRequest): string {
  const wanted = request.channel ?? pkg.defaultChannel;
  const names = pkg.channels.map(({ name }) => name);
  return (
    `${pkg.name} has no channel "${wanted}" in catalog "${catalog.name}".${didYouMean(wanted, names)} ` +
    sentence(adviceFor(request).channel(names, request))
  );
}

/** Where a catalog still has the installed package, and no longer its channel. */
export function channelGone(request: PackageRequest, installed: InstalledPackage, place: Place | undefined): Finding[] {
  const catalog = place?.catalog ?? homeOf(request, installed);
  const names = (catalog && usablePackage(catalog, installed.package))?.channels.map(({ name }) => name);
  const { channel } = installed;
  if (!names || channel === undefined || names.includes(channel) || (request.channel ?? channel) !== channel) return [];
  const outcome = place ? `It follows the default channel "${place.channel.name}" now` : "It gets no upgrades";
  const text = `Channel "${channel}" of ${installed.package} is gone from catalog "${catalog?.name}". ${outcome}. To choose one that exists, ${adviceFor(request).channel(names, request)}.`;
  return [warning("channel-removed", text)];
}

export function unknownVersion({ catalog, pkg, channel }: Place, request: PackageRequest): string {
  const { version = "*" } = request;
  const range = parseUserRange(version);
  const bundles = channelOrder(pkg, channel);
  const elsewhere = pkg.channels.filter((other) => channelOrder(pkg, other).some(range.test));
  const prerelease = bundles.find((bundle) => range.test({ version: bundle.version.replace(/-.*/, "") }));
  return [
    `${pkg.name} has no version ${range.exact ? version : `that satisfies "${version}"`}`,
    `in channel "${channel.name}" of catalog "${catalog.name}".`,
    ...elsewhere
      .slice(0, 1)
      .map(({ name }) => `It is in ${named("channel", elsewhere)}: ${adviceFor(request).channel([name], request)}.`),
    `Nearest in "${channel.name}": ${listOf(nearestVersions(bundles, version))}.`,
    ...(prerelease
      ? [
          `A prerelease such as ${prerelease.version} matches only a range that names a prerelease, such as "~${prerelease.version.replace(/[-+].*/, "")}-0".`,
        ]
      : []),
  ].join(" ");
}

export function noSingleHead({ catalog, pkg, channel }: Place): string {
  const { heads, order } = graphOf(pkg, channel);
  const fault =
    heads.length === 0
      ? "has no head, since its entries replace each other in a circle"
      : `has ${heads.length} heads, ${listOf(heads.map(({ name }) => name))}`;
  return (
    `Channel "${channel.name}" of ${pkg.name} in catalog "${catalog.name}" ${fault}, so it has no latest version. ` +
    `Set an exact \`version\`, such as ${listOf(quoted(order.slice(0, 1).map(versionText)))}.`
  );
}

/** The versions on either side of the first one that the range mentions. */
function nearestVersions(bundles: readonly Versioned[], range: string): string[] {
  const [, major = "0", minor = "0", patch = "0"] = /(\d+)(?:\.(\d+))?(?:\.(\d+))?/.exec(range) ?? [];
  const sorted = bundles.toSorted(compareVersions);
  const below = sorted.filter((bundle) => compareVersions(bundle, `${major}.${minor}.${patch}`) < 0).length;
  const start = Math.max(0, Math.min(below - NEAR_VERSIONS / 2, sorted.length - NEAR_VERSIONS));
  return sorted.slice(start, start + NEAR_VERSIONS).map(versionText);
}
