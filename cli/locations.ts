import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { CatalogLocation } from "../provider/catalog/source.js";
import { OlmError } from "../provider/common/errors.js";
import { OCI } from "../provider/model/sources.js";
import { UsageError } from "./flags.js";

/** A mistyped folder must not become a pull from Docker Hub, so an image has to name its registry. */
const IMAGE = /^(localhost(:\d+)?|[a-z0-9-]+((\.[a-z0-9-]+)+(:\d+)?|:\d+)|\[[0-9a-f:]+\](:\d+)?)\/./i;
const HOST_AND_PORT = /^(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+|\[[0-9a-f:]+\]):\d+$/i;

function kindAt(path: string): "folder" | "file" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

function foldersIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith("."))
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function isBundle(folder: string): boolean {
  return kindAt(join(folder, "manifests")) === "folder" && kindAt(join(folder, "metadata")) === "folder";
}

export function imageOrFolder(value: string): { image: string } | { directory: string } {
  const kind = kindAt(value);
  if (kind === "folder") return { directory: value };
  if (kind === "file") throw new OlmError(`${value} is a file. Name the folder that holds it.`);
  // The image reader explains a scheme or a login, and keeps the password out of its message.
  if (IMAGE.test(value) || /:\/\/|@.*\//.test(value)) return { image: value };
  throw new OlmError(`There is no folder ${value}. If it is an image, start with its registry, such as docker.io/.`);
}

function guessed(value: string): CatalogLocation {
  if (value.startsWith(OCI)) return { helmRepository: value };
  if (/^https?:\/\//i.test(value)) return { url: value };
  if (HOST_AND_PORT.test(value)) return { grpc: value };
  const location = imageOrFolder(value);
  if ("image" in location) return location;
  if (isBundle(value))
    throw new OlmError(`${value} is a bundle, not a catalog. Give it to render or images as --bundle.`);
  if (foldersIn(value).some(isBundle))
    throw new OlmError(`${value} holds the bundles of one package. Name the folder above it as the catalog.`);
  return foldersIn(value).some((folder) => foldersIn(folder).some(isBundle)) ? { packagesDirectory: value } : location;
}

/** The catalog that a flag names. `--catalog` tells the kind from its value. */
export function locationOf(flag: string, value: string): CatalogLocation {
  if (flag === "catalog") return guessed(value);
  if (flag === "packages-directory") return { packagesDirectory: value };
  if (flag === "helm-repository") return { helmRepository: value };
  if (flag !== "catalog-source") return { [flag]: value } as CatalogLocation;
  const [, namespace, name] = /^([^/]+)\/([^/]+)$/.exec(value) ?? [];
  if (!namespace || !name) throw new UsageError("--catalog-source must be written as namespace/name.");
  return { catalogSource: { name, namespace } };
}

/** Without a URL's login and query, which may be credentials. */
export function shownLocation(location: CatalogLocation): CatalogLocation {
  const shown = (url: string): string => url.replace(/\/\/[^/]*@/, "//").replace(/\?.*/, "");
  if ("helmRepository" in location) return { helmRepository: shown(location.helmRepository) };
  return "url" in location ? { url: shown(location.url) } : location;
}

/** What messages call a catalog. Two catalogs may get the same name. */
export function nameOf(location: CatalogLocation): string {
  if ("catalogSource" in location) return `${location.catalogSource.namespace}/${location.catalogSource.name}`;
  const text = Object.values(shownLocation(location)).join();
  const isFolder = "directory" in location || "packagesDirectory" in location;
  // In an address, what comes before an "@" may be a login.
  return isFolder ? text : text.replace(/^.*@(?=.*\/)/, "");
}
