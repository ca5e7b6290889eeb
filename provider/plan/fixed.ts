import { forceLine } from "../checks/waivers.js";
import { allFinished } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { warning, type Finding } from "../common/findings.js";
import type { ExtensionRecord, Pin } from "../model/record.js";
import { satisfiesRequest } from "../resolve/index.js";
import { fetchBundle, fetchPinned, releaseOf, type ExtensionRequest, type Step } from "./bundles.js";
import { parseLock, type LockedPackage } from "./lock.js";
import { waivedFor } from "./options.js";

/** The steps to a bundle that `bundle` or `lock` names. */
export interface FixedRoute {
  readonly steps: readonly Step[];
  readonly findings: readonly Finding[];
}

function checkVersion({ options }: ExtensionRequest, pin: Pick<Pin, "version" | "release">, option: string): void {
  if (options.version !== undefined && !satisfiesRequest(pin, options.version)) {
    throw new OlmError(
      `${option} holds version ${pin.version}, which conflicts with version: "${options.version}". Remove one of the two.`,
    );
  }
}

export async function bundleRoute(
  request: ExtensionRequest,
  source: NonNullable<ExtensionRequest["options"]["bundle"]>,
): Promise<FixedRoute> {
  const loaded = await fetchBundle(request, source);
  if (loaded.bundle.package !== request.package) {
    throw new OlmError(
      `The bundle is of package ${loaded.bundle.package}, not ${request.package}. Correct the package option, or leave it out.`,
    );
  }
  checkVersion(request, loaded.bundle, "bundle");
  return { steps: [{ release: releaseOf(loaded, source), bundle: loaded.bundle, byEdge: false }], findings: [] };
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

/** `viaCatalogs` gives the steps to a version where the lock doesn't know the way from the installed one. */
export async function lockRoute(
  request: ExtensionRequest,
  record: ExtensionRecord | undefined,
  viaCatalogs: (version: string) => Promise<readonly Step[] | undefined>,
): Promise<FixedRoute> {
  const { bundles, target, backFrom, channel } = lockedPackage(request);
  const stepTo = async (pin: Pin, byEdge: boolean): Promise<Step> => {
    const bundle = await fetchPinned(request, pin);
    const properties = [...bundle.properties, ...(pin.addedProperties ?? [])];
    const origin = { ...pin, properties, channel: request.options.channel ?? channel };
    return { release: { ...releaseOf({ bundle }, pin.source, origin), source: pin.source }, bundle, byEdge };
  };
  const installed = record?.installed;
  const direct = async (findings: Finding[] = []): Promise<FixedRoute> => ({
    steps: [await stepTo(target, false)],
    findings,
  });
  if (!installed || installed.name === target.name) return direct();
  const position = bundles.findIndex(({ name }) => name === installed.name);
  if (position >= 0)
    return { steps: await allFinished(bundles.slice(position + 1).map((pin) => stepTo(pin, true))), findings: [] };
  if (installed.name === backFrom || record.previous?.digest === target.digest) return direct();
  const gap = `The lock knows no upgrade path from the installed ${installed.version} to ${target.version}`;
  if (waivedFor(request.options.force, target.version).includes("upgradeEdges"))
    return direct([warning("upgrade-edge-missing", `Waived by force "upgradeEdges": ${gap}.`)]);
  const steps = await viaCatalogs(target.version);
  if (!steps)
    throw new OlmError(
      `${gap}. Run \`pulumi-olm update\` on the lock that installed ${installed.version}, list catalogs that have a path, or set ${forceLine("upgradeEdges", target.version)}.`,
    );
  return { steps: [...steps.slice(0, -1), await stepTo(target, true)], findings: [] };
}
