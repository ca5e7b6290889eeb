import { readdirSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../checkout.js";
import { pushCatalogOf } from "../images.js";

/** Invented operators, laid out as a `packagesDirectory`. Their pods' images don't exist. */
export const samplePackages = join(checkout, "sandbox/demo/packages");

function foldersIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(folder, name));
}

/** Pushes the sample bundles and a catalog of them, and returns the catalog's image. */
export function pushSampleCatalog(registry: string): Promise<string> {
  return pushCatalogOf(registry, foldersIn(samplePackages).flatMap(foldersIn), "sample-catalog:latest");
}
