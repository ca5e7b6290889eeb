import type { CatalogIndex } from "../provider/catalog/model.js";
import { openCatalog } from "../provider/catalog/open.js";
import type { CatalogLocation, OpenedCatalog } from "../provider/catalog/source.js";
import { allFinished } from "../provider/common/async.js";
import { OlmError, UnavailableError } from "../provider/common/errors.js";
import type { RegistryOptions } from "../provider/oci/options.js";
import type { PullOptions } from "../provider/oci/session.js";
import type { ExtensionOptions } from "../provider/plan/options.js";
import type { ExtensionRequest } from "../provider/plan/request.js";
import type { Invocation } from "./command.js";
import { pairsOf } from "./flags.js";
import { locationOf, nameOf } from "./locations.js";
import { readText } from "./read-text.js";
import { signerOf } from "./verify.js";

export const DEFAULT_CATALOG = "quay.io/operatorhubio/catalog:latest";

export type ReadCatalog = OpenedCatalog & { readonly index: CatalogIndex };

function certificatesIn(path: string): string {
  const text = readText(path, "--ca");
  if (text.includes("-----BEGIN CERTIFICATE-----")) return text;
  throw new OlmError(`${path} holds no PEM certificate. Give --ca a file that has a "BEGIN CERTIFICATE" line.`);
}

export function registryOf({ flags }: Invocation): RegistryOptions {
  return {
    ca: flags.ca && certificatesIn(flags.ca),
    insecureHosts: flags["insecure-host"],
    mirrors: pairsOf(flags["registry-mirror"]),
    mirrorSets: flags["mirror-set"],
  };
}

export function pullOptionsOf(invocation: Invocation): PullOptions {
  return { registry: registryOf(invocation), onProgress: invocation.progress, session: invocation.registries };
}

/** Each place once, under a name of its own: the resolver tells catalogs apart by name. */
function byName(locations: readonly CatalogLocation[]): Map<string, CatalogLocation> {
  const named = new Map<string, CatalogLocation>();
  for (const location of new Map(locations.map((one) => [JSON.stringify(one), one])).values()) {
    const name = nameOf(location);
    named.set(named.has(name) ? `${name} (${named.size + 1})` : name, location);
  }
  return named;
}

export function namesCatalog({ sources, env }: Invocation): boolean {
  return sources.length > 0 || Boolean(env.PULUMI_OLM_CATALOG);
}

/** In the order given, which is the order of priority. A registry of charts is asked for the `packages` alone. */
export async function openCatalogs(invocation: Invocation, packages: readonly string[]): Promise<ReadCatalog[]> {
  const { sources, env, progress } = invocation;
  const given = sources.length > 0 ? sources : [{ flag: "catalog", value: env.PULUMI_OLM_CATALOG || DEFAULT_CATALOG }];
  const locations = byName(given.map(({ flag, value }) => locationOf(flag, value)));
  const registry = registryOf(invocation);
  const signer = signerOf(invocation, "catalog");
  const opening = [...locations].map(async ([name, location], position) => {
    const cluster = "catalogSource" in location ? (await import("./cluster.js")).clusterOf(invocation) : undefined;
    const priority = locations.size - 1 - position;
    // Bundles are checked whichever catalog they come from. A Helm repository has nothing else that could be signed.
    const verify = signer && { ...signer, bundles: "helmRepository" in location };
    const whole = await openCatalog(
      { name, location, priority, registry, verify },
      { cluster, onProgress: progress, session: invocation.registries },
    );
    const opened = (await whole.withPackages?.(packages)) ?? whole;
    if (!("index" in opened)) throw new UnavailableError(`Catalog "${name}" is unavailable: ${opened.reason}`);
    return opened;
  });
  return allFinished(opening);
}

export function requestFor(
  name: string,
  options: ExtensionOptions,
  catalogs: readonly OpenedCatalog[],
  { progress, registries }: Invocation,
): ExtensionRequest {
  return { package: name, options, catalogs, onProgress: progress, session: registries };
}
