import { readFileSync } from "node:fs";
import type { CatalogIndex } from "../provider/catalog/model.js";
import { openCatalog } from "../provider/catalog/open.js";
import type { OpenedCatalog } from "../provider/catalog/source.js";
import { allFinished } from "../provider/common/async.js";
import { messageOf, OlmError, UnavailableError } from "../provider/common/errors.js";
import { decodeText } from "../provider/common/yaml.js";
import type { RegistryOptions } from "../provider/oci/options.js";
import type { Invocation } from "./command.js";

import { pairsOf } from "./flags.js";
import { locationOf, nameOf } from "./locations.js";

export const DEFAULT_CATALOG = "quay.io/operatorhubio/catalog:latest";

export type ReadCatalog = OpenedCatalog & { readonly index: CatalogIndex };

export function readText(path: string, flag: string): string {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    throw new OlmError(`The file of ${flag} can't be read: ${messageOf(error)}`);
  }
}

export function registryOf({ flags }: Invocation): RegistryOptions {
  return {
    ca: flags.ca && readText(flags.ca, "--ca"),
    insecureHosts: flags["insecure-host"],
    mirrors: pairsOf(flags["registry-mirror"]),
  };
}

/** In the order given, which is the order of priority. */
export async function openCatalogs(invocation: Invocation): Promise<ReadCatalog[]> {
  const { sources, env, progress } = invocation;
  const given = sources.length > 0 ? sources : [{ flag: "catalog", value: env.PULUMI_OLM_CATALOG || DEFAULT_CATALOG }];
  const locations = new Map(given.map(({ flag, value }) => locationOf(flag, value)).map((one) => [nameOf(one), one]));
  const registry = registryOf(invocation);
  const opening = [...locations].map(async ([name, location], position) => {
    const cluster =
      "catalogSource" in location ? (await import("../provider/kube/cluster.js")).connectCluster({}) : undefined;
    const priority = locations.size - 1 - position;
    const opened = await openCatalog({ name, location, priority, registry }, { cluster, onProgress: progress });
    if (!("index" in opened)) throw new UnavailableError(`Catalog "${name}" is unavailable: ${opened.reason}`);
    return opened;
  });
  return allFinished(opening);
}
