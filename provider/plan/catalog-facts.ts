import { canonicalJson } from "../common/json.js";
import type { Property } from "../model/properties.js";
import type { Pin } from "../model/record.js";
import { apisExpectedOf } from "../resolve/index.js";
import { usable } from "./catalog-states.js";
import type { ExtensionRequest } from "./request.js";

/** The property types that a dependency can ask for or be asked by, besides the package's own. */
const BEARS_ON_DEPENDENCIES = /^olm\.(gvk|label|constraint|(package|gvk|label)\.required)$/;

/** What the catalog says of a bundle's dependencies, and the bundle itself doesn't. */
export function addedProperties(listed: readonly Property[], own: readonly Property[]): Pin["addedProperties"] {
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
