import type { CatalogBundle } from "../catalog/model.js";
import { OlmError } from "../common/errors.js";
import type { Release } from "../model/record.js";
import { fetchBundle, releaseOf, type Stop } from "./bundles.js";
import { addedProperties, providedApisFor } from "./catalog-facts.js";
import type { ExtensionRequest } from "./request.js";

/** Reads the bundle that a catalog lists, and pins it. */
export async function fetchListed(
  request: ExtensionRequest,
  { name, version, release, properties, source }: CatalogBundle,
  { catalog, channel }: Pick<Release, "catalog" | "channel">,
): Promise<Omit<Stop, "byEdge">> {
  const loaded = await fetchBundle(request, source, catalog);
  const { bundle } = loaded;
  if (bundle.package !== request.package || bundle.version.replace(/\+.*/, "") !== version.replace(/\+.*/, "")) {
    throw new OlmError(
      `Catalog "${catalog}" lists ${name} as ${request.package} ${version}, but its bundle is ${bundle.package} ${bundle.version}. Tell the catalog's publisher, or choose another version.`,
    );
  }
  const fromCatalog = {
    addedProperties: addedProperties(properties, bundle.properties),
    providedApis: providedApisFor(request, properties),
  };
  const origin = { name, version, release, properties, catalog, channel, ...fromCatalog };
  return { release: releaseOf(loaded, source, origin), bundle };
}
