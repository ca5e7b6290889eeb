import { OlmError } from "../common/errors.js";
import { warning, type Condition } from "../model/findings.js";
import { labelOf } from "../model/versions.js";
import { ALL_CHANNELS } from "./all-channels.js";
import {
  channelFor,
  channelOf,
  holds,
  lookUp,
  preferring,
  usablePackage,
  type Candidate,
  type Place,
} from "./candidate.js";
import type { InstalledPackage, KnownBundle, PackageRequest, RankedCatalog } from "./model.js";
import { catalogChange } from "./offers.js";
import { describeRequirements } from "./requirements.js";
import { named } from "./words.js";

/** The installed bundle as a candidate, unless the request names a channel that it isn't part of. */
export function staying(request: PackageRequest, installed: InstalledPackage): Candidate | undefined {
  const catalog = homeOf(request, installed);
  const found = catalog && lookUp(catalog, installed.package);
  const pkg = found instanceof OlmError ? undefined : found;
  const channel = pkg && channelFor(pkg, request.channel, installed.channel);
  const place = catalog && pkg && channel && { catalog, pkg, channel };
  const listed = channel !== undefined && holds(channel, installed.name);
  if (![undefined, ALL_CHANNELS, installed.channel].includes(request.channel) && !listed) {
    return stayingElsewhere(request, installed);
  }

  const entry = pkg?.bundles.find(({ name }) => name === installed.name);
  const bundle = {
    ...installed,
    catalog: entry ? catalog?.name : installed.catalog,
    channel: listed && place ? channelOf(place, installed.name, installed.channel) : installed.channel,
  };
  const candidate = { bundle, policy: request, path: [], stays: true, place, entry };
  if (found instanceof OlmError) {
    return {
      ...candidate,
      findings: [warning("installed-package-unreadable", `${labelOf(installed)} stays as it is. ${found.message}`)],
    };
  }

  const changed = entry && catalog ? catalogChange(installed, catalog.name) : [];
  if (listed || request.catalogs.length === 0 || (entry && installed.channel === undefined)) {
    return { ...candidate, findings: changed };
  }
  const from = named("catalog", catalog ? [catalog] : request.catalogs);
  const removed = !pkg
    ? removal("PackageRemoved", `${installed.package} is no longer in ${from}`, installed)
    : !entry
      ? removal("BundleRemoved", `${labelOf(installed)} is no longer in ${from}`, installed)
      : removal(
          "ChannelRemoved",
          `${labelOf(installed)} is no longer in channel "${bundle.channel}" of ${from}`,
          installed,
        );
  return {
    ...candidate,
    findings: [...changed, warning("installed-version-removed", removed.message)],
    conditions: [removed],
  };
}

/** The bundle of a lock or of the `bundle` option. */
export function fixedCandidate(request: PackageRequest, fixed: KnownBundle, installed?: InstalledPackage): Candidate {
  const before = describeRequirements(installed?.properties ?? []);
  const stays =
    installed?.name === fixed.name &&
    installed.version === fixed.version &&
    // A bundle in a folder can gain a requirement without a new version.
    describeRequirements(fixed.properties).every((text) => before.includes(text));
  const place = placeOf(fixed, preferring(fixed.catalog, request.catalogs), fixed.channel ?? request.channel);
  const entry = place?.pkg.bundles.find(({ name }) => name === fixed.name);
  return { bundle: fixed, policy: request, path: [], stays, place, entry, findings: [] };
}

/** The installed bundle's catalog if that is still listed, else one that has the bundle, else one that has the package. */
export function homeOf({ catalogs }: PackageRequest, installed: InstalledPackage): RankedCatalog | undefined {
  const ordered = preferring(installed.catalog, catalogs);
  const has = (catalog: RankedCatalog): boolean =>
    usablePackage(catalog, installed.package)?.bundles.some(({ name }) => name === installed.name) === true;
  return (
    ordered.find(({ name }) => name === installed.catalog) ??
    ordered.find(has) ??
    ordered.find((catalog) => lookUp(catalog, installed.package))
  );
}

/** The requested channel may list the installed bundle in another catalog than its own. */
function stayingElsewhere(request: PackageRequest, installed: InstalledPackage): Candidate | undefined {
  const place = placeOf(installed, preferring(installed.catalog, request.catalogs), request.channel);
  if (!place) return undefined;
  return {
    bundle: { ...installed, catalog: place.catalog.name, channel: place.channel.name },
    policy: request,
    path: [],
    stays: true,
    place,
    entry: place.pkg.bundles.find(({ name }) => name === installed.name),
    findings: catalogChange(installed, place.catalog.name),
  };
}

function placeOf(bundle: KnownBundle, catalogs: readonly RankedCatalog[], channelName?: string): Place | undefined {
  for (const catalog of catalogs) {
    const pkg = usablePackage(catalog, bundle.package);
    const channel = pkg && channelFor(pkg, channelName);
    if (pkg && channel && holds(channel, bundle.name)) return { catalog, pkg, channel };
  }
  return undefined;
}

function removal(reason: string, fact: string, installed: InstalledPackage): Condition {
  const message = `${fact}. Version ${installed.version} stays installed.`;
  return { type: "RemovedFromCatalog", status: "True", reason, message };
}
