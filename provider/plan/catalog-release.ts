import type { CatalogBundle } from "../catalog/model.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson } from "../common/json.js";
import type { Property } from "../model/properties.js";
import type { Pin, Release } from "../model/record.js";
import { apisExpectedOf } from "../resolve/index.js";
import { fetchBundle, releaseOf } from "./bundles.js";
import { usable } from "./catalog-states.js";
import type { ExtensionRequest } from "./request.js";
import type { Stop } from "./selection.js";

/** The property types that a dependency can ask for or be asked by, besides the package's own. */
const BEARS_ON_DEPENDENCIES = /^olm\.(gvk|label|constraint|(package|gvk|label)\.required)$/;

/** What the catalog says of a bundle's dependencies, and the bundle itself doesn't. */
function addedProperties(listed: readonly Property[], own: readonly Property[]): Pin["addedProperties"] {
  const declared = new Set(own.map((property) => canonicalJson(property)));
  const added = listed.filter(
    (property) => BEARS_ON_DEPENDENCIES.test(property.type) && !declared.has(canonicalJson(property)),
  );
  return added.length > 0 ? added : undefined;
}

/** The required APIs that each package in `provided` stands for. What was `known` stays, as catalogs come and go. */
export function providedApisFor(
  { options, catalogs }: ExtensionRequest,
  properties: readonly Property[],
  known: Pin["providedApis"] = {},
): Pin["providedApis"] {
  const entries = (options.provided ?? [])
    .map((name) => [name, known[name] ?? apisExpectedOf(name, properties, usable(catalogs))] as const)
    .filter(([, apis]) => apis.length > 0);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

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
