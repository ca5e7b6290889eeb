// The routes to a bundle that `bundle`, `lock` or the cluster's history names, so that the resolver doesn't choose it.
import { allFinished } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { forcedWarning, note, type Finding } from "../model/findings.js";
import type { BundleSource } from "../model/properties.js";
import type { ExtensionRecord, FormerPin, Pin } from "../model/record.js";
import { formerPins } from "../model/runs.js";
import { isPlain, placesOf, STORABLE_PARAMETERS, storablePlace } from "../model/sources.js";
import { compareVersions, versionText, type Versioned } from "../model/versions.js";
import { forceLine } from "../model/waivers.js";
import { channelFor, holds, usablePackage } from "../resolve/candidate.js";
import { hasEdge } from "../resolve/graph.js";
import { ALL_CHANNELS, exclusionsIn, satisfiesRequest } from "../resolve/index.js";
import { fetchBundle, fetchPinned, releaseOf } from "./bundles.js";
import { usable } from "./catalog-states.js";
import { parseLock, skippedBy, type LockedPackage } from "./lock.js";
import { waivedFor } from "./options.js";
import type { ExtensionRequest } from "./request.js";
import type { Route, Stop } from "./selection.js";

function hasRun(record: ExtensionRecord, version: Versioned): boolean {
  return formerPins(record).some((pin) => compareVersions(pin, version) === 0);
}

/** The versions that have run here between the installed one and a higher one, lowest first. */
function formerHopsTo(record: ExtensionRecord, target: Versioned): FormerPin[] {
  const { installed = target } = record;
  const between = formerPins(record).filter(
    (pin) => compareVersions(pin, installed) > 0 && compareVersions(pin, target) < 0,
  );
  return [...new Map(between.map((pin) => [pin.name, pin])).values()].sort(compareVersions);
}

/** Refuses a move that no edge leads to, unless `force` waives that for `version`. */
function forcedJump({ options }: ExtensionRequest, version: string, problem: string, otherFix: string): Finding {
  if (!waivedFor(options.force, version).includes("upgradeEdges"))
    throw new OlmError(`${problem} ${otherFix}, or set ${forceLine("upgradeEdges", version)}.`);
  return forcedWarning("upgrade-edge-missing", `Waived by force "upgradeEdges": ${problem}`);
}

/** A version that has run on this cluster may come back. Any other lower one must be forced. */
function checkDowngrade(request: ExtensionRequest, record: ExtensionRecord | undefined, target: Versioned): Finding[] {
  if (!record?.installed || compareVersions(target, record.installed) >= 0 || hasRun(record, target)) return [];
  const problem = `Going from ${request.package} ${versionText(record.installed)} to ${versionText(target)} is a downgrade to a version that hasn't run on this cluster.`;
  return [
    forcedJump(request, target.version, problem, `Choose one that \`pulumi-olm history ${request.package}\` lists`),
  ];
}

function checkVersion(
  { package: name, options }: ExtensionRequest,
  pin: Pick<Pin, "version" | "release">,
  option: string,
): void {
  if (options.version !== undefined && !satisfiesRequest(pin, options.version)) {
    throw new OlmError(
      `${option} holds ${name} ${pin.version}, which conflicts with version: "${options.version}". Remove one of the two.`,
    );
  }
}

/** A pin would have to leave such a query out, and no other machine could then fetch it. */
function checkQueries(source: BundleSource): void {
  const place = placesOf(source).find((each) => storablePlace(each) !== each);
  if (place === undefined) return;
  const { host, pathname } = new URL(place);
  throw new OlmError(
    `The query of ${host}${pathname} may hold a credential, and locks would store it. Move a token to registry.credentials["${host}"], or download the file into the project. A query may only have ${STORABLE_PARAMETERS.join(", ")}.`,
  );
}

export async function bundleRoute(
  request: ExtensionRequest,
  source: BundleSource,
  record?: ExtensionRecord,
): Promise<Route> {
  checkQueries(source);
  const loaded = await fetchBundle(request, source);
  if (loaded.bundle.package !== request.package) {
    throw new OlmError(
      `The bundle is of package ${loaded.bundle.package}, not ${request.package}. Correct the package option, or leave it out.`,
    );
  }
  checkVersion(request, loaded.bundle, "bundle");
  return {
    steps: [{ release: releaseOf(loaded, source), bundle: loaded.bundle, byEdge: false }],
    findings: checkDowngrade(request, record, loaded.bundle),
  };
}

export function lockedPackage(request: ExtensionRequest): LockedPackage & { target: Pin } {
  const packages = parseLock(request.options.lock);
  const locked = packages[request.package];
  const target = locked?.bundles.at(-1);
  if (!locked || !target) {
    throw new OlmError(
      `lock has no ${request.package}, only ${Object.keys(packages).join(", ") || "nothing"}. Use the lock of a stack that has it installed.`,
    );
  }
  checkVersion(request, target, "lock");
  return { ...locked, target };
}

/** The channel that the request names, if it names one. */
export function namedChannel({ options: { channel } }: ExtensionRequest): string | undefined {
  return channel === ALL_CHANNELS ? undefined : channel;
}

export async function stepTo(request: ExtensionRequest, pin: Pin, channel?: string, byEdge = false): Promise<Stop> {
  const bundle = await fetchPinned(request, pin);
  const properties = [...bundle.properties, ...(pin.addedProperties ?? [])];
  const origin = { ...pin, properties, channel: namedChannel(request) ?? channel };
  return { release: { ...releaseOf({ bundle }, pin.source, origin), source: pin.source }, bundle, byEdge };
}

/** Goes back to a `version` that has run here and that the channel doesn't offer. The resolver finds those that it does. */
export async function formerRoute(request: ExtensionRequest, record?: ExtensionRecord): Promise<Route | undefined> {
  const { version, channel: asked } = request.options;
  const installed = record?.installed;
  if (version === undefined || !installed) return undefined;
  const isOffered = usable(request.catalogs).some((catalog) => {
    const pkg = usablePackage(catalog, request.package);
    const channel = pkg && channelFor(pkg, asked, installed.channel);
    return channel && pkg.bundles.some((bundle) => satisfiesRequest(bundle, version) && holds(channel, bundle.name));
  });
  if (isOffered || satisfiesRequest(installed, version)) return undefined;
  const pin = formerPins(record)
    .filter((each) => satisfiesRequest(each, version) && compareVersions(each, installed) < 0)
    .sort(compareVersions)
    .at(-1);
  if (!pin) return undefined;
  const step = await stepTo(request, pin, pin.channel ?? installed.channel);
  return { steps: [{ ...step, release: { ...step.release, catalog: installed.catalog } }], findings: [] };
}

/** A lock doesn't say which of its hops were forced, but a catalog that lists a hop can tell that no edge leads to it. */
function jumpsIn(request: ExtensionRequest, path: readonly Pin[]): Finding[] {
  const packages = usable(request.catalogs).flatMap((catalog) => usablePackage(catalog, request.package) ?? []);
  const jumps = path.flatMap((from, at) => {
    const to = path[at + 1];
    const listing = packages.filter(({ bundles }) => bundles.some(({ name }) => name === to?.name));
    if (!to || listing.length === 0 || listing.some((pkg) => hasEdge(pkg, from, to.name))) return [];
    return `from ${versionText(from)} to ${versionText(to)}`;
  });
  const text = `The lock takes ${request.package} ${jumps.join(" and ")}, where the catalogs have no upgrade edge. The stack that wrote it may have forced that.`;
  return jumps.length > 0 ? [note("upgrade-edge-missing", text)] : [];
}

/**
 * A cluster on the lock's path takes the hops that remain. Any other joins that path as early as it can.
 * `viaCatalogs` gives the steps to a version, where the catalogs' edges lead there.
 */
export async function lockRoute(
  request: ExtensionRequest,
  record: ExtensionRecord | undefined,
  viaCatalogs: (version: string) => Promise<readonly Stop[] | undefined>,
): Promise<Route> {
  const { bundles, target, channel, range } = lockedPackage(request);
  const along = (pins: readonly Pin[], byEdge = true): Promise<Stop[]> =>
    allFinished(pins.map((pin) => stepTo(request, pin, channel, byEdge)));
  const installed = record?.installed;
  if (!installed || installed.name === target.name) return { steps: await along([target], false), findings: [] };
  const position = bundles.findLastIndex(({ name }) => name === installed.name);
  const next = position >= 0 ? position + 1 : bundles.findIndex((pin) => skippedBy(pin).includes(installed.name));
  if (next >= 0) {
    const remaining = bundles.slice(next);
    return { steps: await along(remaining), findings: jumpsIn(request, [installed, ...remaining]) };
  }

  const isLower = compareVersions(target, installed) < 0;
  const ahead = isLower ? [target] : bundles.filter((pin) => compareVersions(pin, installed) >= 0);
  for (const [at, pin] of isLower && hasRun(record, target) ? [] : ahead.entries()) {
    const steps = await viaCatalogs([versionText(pin), ...exclusionsIn(range)].join(", "));
    if (steps)
      return {
        steps: [...steps.slice(0, -1), ...(await along(ahead.slice(at)))],
        findings: jumpsIn(request, ahead.slice(at)),
      };
  }
  if (isLower) return { findings: checkDowngrade(request, record, target), steps: await along([target], false) };
  const [first = target] = ahead;
  if (isPlain(first.source) && !request.options.upgradeThrough) return { steps: await along(ahead), findings: [] };
  if (hasRun(record, first) || hasRun(record, target))
    return { steps: await along([...formerHopsTo(record, first), ...ahead]), findings: [] };
  const gap = `The lock knows no upgrade path from the installed ${request.package} ${installed.version} to ${first.version}.`;
  const fix = `Run \`pulumi-olm update\` on the lock that installed ${installed.version}, list catalogs that have a path`;
  return { findings: [forcedJump(request, target.version, gap, fix)], steps: await along(ahead) };
}
