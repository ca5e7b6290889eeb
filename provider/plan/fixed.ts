import { allFinished } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import type { Finding } from "../model/findings.js";
import type { ExtensionRecord, Pin } from "../model/record.js";
import { formerPins } from "../model/runs.js";
import { isPlain } from "../model/sources.js";
import { compareVersions, versionText } from "../model/versions.js";
import { channelFor, holds, usablePackage } from "../resolve/candidate.js";
import { ALL_CHANNELS, satisfiesRequest } from "../resolve/index.js";
import { fetchBundle, fetchPinned, releaseOf, type Stop } from "./bundles.js";
import { usable } from "./catalog-states.js";
import { checkDowngrade, forcedJump, formerHopsTo, hasRun } from "./going-back.js";
import { parseLock, type LockedPackage } from "./lock.js";
import type { ExtensionRequest } from "./request.js";

/** The steps to a bundle that `bundle`, `lock` or the cluster's history names. */
export interface FixedRoute {
  readonly steps: readonly Stop[];
  readonly findings: readonly Finding[];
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

export async function bundleRoute(
  request: ExtensionRequest,
  source: NonNullable<ExtensionRequest["options"]["bundle"]>,
  record: ExtensionRecord | undefined,
): Promise<FixedRoute> {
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

async function stepTo(
  request: ExtensionRequest,
  pin: Pin,
  channel: string | undefined,
  byEdge: boolean,
): Promise<Stop> {
  const bundle = await fetchPinned(request, pin);
  const properties = [...bundle.properties, ...(pin.addedProperties ?? [])];
  const origin = { ...pin, properties, channel: namedChannel(request) ?? channel };
  return { release: { ...releaseOf({ bundle }, pin.source, origin), source: pin.source }, bundle, byEdge };
}

/** Goes back to a `version` that has run here and that the channel doesn't offer. The resolver finds those that it does. */
export async function formerRoute(
  request: ExtensionRequest,
  record?: ExtensionRecord,
): Promise<FixedRoute | undefined> {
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
  const step = await stepTo(request, pin, pin.channel ?? installed.channel, false);
  return { steps: [{ ...step, release: { ...step.release, catalog: installed.catalog } }], findings: [] };
}

/**
 * A cluster on the lock's path takes the hops that remain. Any other joins that path as early as it can.
 * `viaCatalogs` gives the steps to a version, where the catalogs' edges lead there.
 */
export async function lockRoute(
  request: ExtensionRequest,
  record: ExtensionRecord | undefined,
  viaCatalogs: (version: string) => Promise<readonly Stop[] | undefined>,
): Promise<FixedRoute> {
  const { bundles, target, channel } = lockedPackage(request);
  const along = (pins: readonly Pin[], byEdge = true): Promise<Stop[]> =>
    allFinished(pins.map((pin) => stepTo(request, pin, channel, byEdge)));
  const installed = record?.installed;
  if (!installed || installed.name === target.name) return { steps: await along([target], false), findings: [] };
  const position = bundles.findLastIndex(({ name }) => name === installed.name);
  if (position >= 0) return { steps: await along(bundles.slice(position + 1)), findings: [] };

  const isLower = compareVersions(target, installed) < 0;
  const ahead = isLower ? [target] : bundles.filter((pin) => compareVersions(pin, installed) >= 0);
  for (const [at, pin] of isLower && hasRun(record, target) ? [] : ahead.entries()) {
    const steps = await viaCatalogs(versionText(pin));
    if (steps) return { steps: [...steps.slice(0, -1), ...(await along(ahead.slice(at)))], findings: [] };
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
