import type { CatalogBundle } from "../catalog/model.js";
import type { OpenedCatalog } from "../catalog/source.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson } from "../common/json.js";
import type { BundleSource } from "../model/properties.js";
import { imageOf, isPlain, placesOf } from "../model/sources.js";
import { SignatureError, type VerifyOptions } from "../signatures/options.js";
import type { ExtensionRequest } from "./request.js";

/** `undefined` where the catalog can't tell. */
export function bundlesIn(opened: OpenedCatalog, packageName: string): readonly CatalogBundle[] | undefined {
  try {
    return "index" in opened ? (opened.index.package(packageName)?.bundles ?? []) : undefined;
  } catch (error) {
    if (error instanceof OlmError) return undefined;
    throw error;
  }
}

function lists(opened: OpenedCatalog, packageName: string, source: BundleSource): boolean {
  return (bundlesIn(opened, packageName) ?? []).some((each) => canonicalJson(each.source) === canonicalJson(source));
}

/** The verifying catalogs that a bundle may come from. A lock doesn't say which it was, so in doubt they all count. */
function catalogsBehind(request: ExtensionRequest, source: BundleSource, catalog?: string): OpenedCatalog[] {
  if (!request.catalogs.some(({ spec }) => spec.verify)) return [];
  const guesses: ((opened: OpenedCatalog) => boolean)[] = [
    ({ spec }) => spec.name === catalog,
    (opened) => lists(opened, request.package, source),
    (opened) => bundlesIn(opened, request.package)?.length !== 0,
  ];
  const best = guesses.find((guess) => request.catalogs.some(guess)) ?? ((): boolean => true);
  return request.catalogs.filter((opened) => opened.spec.verify && best(opened));
}

/** Each of them must have signed the bundle. */
export function bundleSigners(request: ExtensionRequest, source: BundleSource, catalog?: string): VerifyOptions[] {
  const ofCatalogs = catalogsBehind(request, source, catalog)
    // A bundle that a catalog carries inline is covered by that catalog's signature.
    .filter((opened) => !("cached" in source && lists(opened, request.package, source)))
    .map(({ spec }) => (spec.verify?.bundles === false ? undefined : spec.verify));
  return [...ofCatalogs, request.options.verify].flat().filter((verify) => verify !== undefined);
}

/** Each of them must have signed the images of the bundle's pods. */
export function imageSigners(request: ExtensionRequest, source: BundleSource, catalog?: string): VerifyOptions[] {
  return [...catalogsBehind(request, source, catalog).map(({ spec }) => spec.verify), request.options.verify]
    .flat()
    .filter((verify): verify is VerifyOptions => verify?.images === true);
}

export function imageToVerify(source: BundleSource): string {
  const image = imageOf(source);
  if (image !== undefined) return image;
  if (isPlain(source))
    throw new SignatureError(
      `${placesOf(source)
        .join(", ")
        .replace(/[?#].*/, "")} can't be signed, as it is in no registry. Use an oci:// chart, or remove verify.`,
    );
  const what =
    "cached" in source
      ? `${source.cached} came inline with a catalog, and`
      : `in the folder ${placesOf(source).join()}`;
  throw new SignatureError(
    `The bundle ${what} can't be signed, as it is no image. Use a bundle image, or remove verify.`,
  );
}
