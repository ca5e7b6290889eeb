import { statSync } from "node:fs";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { cachePath, markUsed, writeAtomically } from "../common/cache.js";
import { messageOf, OlmError, UnavailableError } from "../common/errors.js";
import { compareText, mayHoldLargeInteger, parseJson, sha256 } from "../common/json.js";
import type { Property, RegistryV1Source } from "../model/properties.js";
import type { PullOptions } from "../oci/session.js";
import {
  ANNOTATION_PREFIX,
  checkSize,
  isBundleFile,
  parseContent,
  skimFile,
  type BundleContent,
  type BundleFiles,
} from "./content.js";
import type { Bundle, LoadedBundle } from "./model.js";
import { toBundle, toSummary, type BundleSummary } from "./read.js";

const DIGEST = /^sha256:[0-9a-f]{64}$/;

/** `content` holds parsed bundles. `image` and `files` hold the header of the content of what was read before. */
function entryPath(shelf: "content" | "image" | "files", digest: string): string {
  return cachePath("bundles-v1", shelf, digest.replace(":", "-"));
}

async function readEntry(...entry: Parameters<typeof entryPath>): Promise<string | undefined> {
  if (!DIGEST.test(entry[1])) return undefined;
  markUsed(entryPath(...entry));
  return readFile(entryPath(...entry), "utf8").catch(() => undefined);
}

/** An entry that holds large integers says that they are exact. One without that word may have them rounded. */
function headerOf(digest: string, json: string): string {
  return `${digest} ${sha256(json)}${mayHoldLargeInteger(json) ? " exact" : ""}`;
}

/** The bundle with this content digest, if the cache holds it undamaged, and with this `header` if one is given. */
export async function cachedBundle(digest: string, header = ""): Promise<Bundle | undefined> {
  const entry = (await readEntry("content", digest)) ?? "";
  const json = entry.slice(entry.indexOf("\n") + 1);
  if (entry.startsWith(`${headerOf(digest, json)}\n`))
    return entry.startsWith(header) ? toBundle(parseJson(json) as BundleContent, digest) : undefined;
  // A damaged entry is removed, because `isCached` doesn't read every entry and might vouch for it.
  if (entry !== "") await rm(entryPath("content", digest), { force: true }).catch(() => undefined);
  return undefined;
}

/** Whether `cachedBundle` would find it. An entry that nothing has written to since `soundAt` (in ms) isn't read. */
export async function isCached(digest: string, soundAt: number): Promise<boolean> {
  if (!DIGEST.test(digest)) return false;
  markUsed(entryPath("content", digest));
  const entry = statSync(entryPath("content", digest), { throwIfNoEntry: false });
  if (!entry?.size) return false;
  return entry.mtimeMs < soundAt || (await cachedBundle(digest)) !== undefined;
}

/** Reads a bundle once: `key` is a digest of where it comes from. */
async function throughCache(
  shelf: "image" | "files",
  key: string,
  read: () => Promise<BundleContent> | BundleContent,
): Promise<Bundle> {
  // Bundles that differ only in the last digits of a large integer share a digest, but not a header.
  const header = (await readEntry(shelf, key)) ?? "";
  const known = await cachedBundle(header.split(" ")[0] ?? "", header);
  if (known) return known;
  const content = await read();
  const bundle = toBundle(content);
  const json = JSON.stringify(content);
  const written = headerOf(bundle.digest, json);
  await writeAtomically(entryPath("content", bundle.digest), `${written}\n${json}`);
  await writeAtomically(entryPath(shelf, key), written);
  return bundle;
}

function readFiles(files: BundleFiles): Promise<Bundle> {
  const hashes = [...files].map(([path, bytes]) => `${sha256(bytes)} ${path}`).sort(compareText);
  return throughCache("files", sha256(hashes.join("\n")), () => parseContent(files));
}

async function naming<T>(bundle: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof OlmError) || error instanceof UnavailableError) throw error;
    throw new OlmError(
      error.problems.map((problem) => `Bundle ${bundle}: ${problem}`),
      { cause: error },
    );
  }
}

async function filesIn(directory: string): Promise<BundleFiles> {
  const files = new Map<string, Uint8Array>();
  let totalBytes = 0;
  try {
    const folders = await readdir(directory);
    if (!folders.includes("manifests"))
      throw new OlmError("There is no manifests/ folder. Name the folder that holds manifests/ and metadata/.");
    for (const folder of ["manifests", "metadata"].filter((name) => folders.includes(name))) {
      for (const name of await readdir(join(directory, folder), { recursive: true })) {
        const path = `${folder}/${name.replaceAll("\\", "/")}`;
        const entry = isBundleFile(path) ? await stat(join(directory, path)) : undefined;
        if (!entry?.isFile()) continue;
        checkSize(path, entry.size, (totalBytes += entry.size));
        files.set(path, await readFile(join(directory, path)));
      }
    }
  } catch (error) {
    throw error instanceof OlmError ? error : new OlmError(`It can't be read: ${messageOf(error)}`, { cause: error });
  }
  return files;
}

export function readBundleDirectory(directory: string): Promise<Bundle> {
  return naming(directory, async () => readFiles(await filesIn(directory)));
}

/** What a catalog needs to know of a bundle's folder. Far quicker than reading all of it, and caches nothing. */
export function readBundleSummary(directory: string): Promise<BundleSummary> {
  return naming(directory, async () => toSummary(parseContent(await filesIn(directory), skimFile)));
}

/** Caches a bundle that its catalog carries inline, and returns its content digest. */
export function storeBundle(
  packageName: string,
  manifests: readonly Uint8Array[],
  properties: readonly Property[],
): Promise<string> {
  const metadata = {
    annotations: { [`${ANNOTATION_PREFIX}package.v1`]: packageName },
    properties: properties.filter(({ type }) => type !== "olm.bundle.object" && type !== "olm.csv.metadata"),
  };
  const files = new Map(
    manifests.map((bytes, index) => [`manifests/object ${String(index + 1).padStart(4, "0")}`, bytes]),
  );
  files.set("metadata/annotations.json", Buffer.from(JSON.stringify(metadata)));
  return naming(`of ${packageName}`, async () => (await readFiles(files)).digest);
}

/** Where an image's file belongs in the bundle. Labels may move the two folders. */
function pathInBundle(path: string, labels: Readonly<Record<string, string>>): string | undefined {
  for (const folder of ["metadata", "manifests"]) {
    const prefix = `${(labels[`${ANNOTATION_PREFIX}${folder}.v1`] || folder).replace(/^\.?\/+|\/+$/g, "")}/`;
    // Real images carry labels that point nowhere, and OLM v1 reads the usual folders regardless.
    const found = [`${folder}/`, prefix].find((candidate) => path.startsWith(candidate));
    if (found !== undefined) return `${folder}/${path.slice(found.length)}`;
  }
  return undefined;
}

async function pullContent(pinned: string, options: PullOptions): Promise<BundleContent> {
  const { readImageFiles } = await import("../oci/index.js");
  const { labels, files } = await readImageFiles(pinned, options, (path, imageLabels) =>
    isBundleFile(pathInBundle(path, imageLabels) ?? ""),
  );
  if (
    files.size === 0 &&
    Object.keys(labels).some((label) => label.startsWith("operators.operatorframework.io.index."))
  )
    throw new OlmError("This image is a catalog, not a bundle. Give it to a Catalog.");
  const content = parseContent(new Map([...files].map(([path, bytes]) => [pathInBundle(path, labels) ?? "", bytes])));
  if (Object.keys(content.annotations).length > 0) return content;
  const annotations = Object.fromEntries(
    Object.entries(labels).filter(([label]) => label.startsWith(ANNOTATION_PREFIX)),
  );
  return { ...content, annotations };
}

async function loadImage(reference: string, options: PullOptions): Promise<LoadedBundle> {
  const { resolveImage } = await import("../oci/index.js");
  const { digest, pinned } = await resolveImage(reference, options);
  const bundle = await naming(reference, () => throughCache("image", digest, () => pullContent(pinned, options)));
  return { bundle, image: pinned };
}

export async function loadBundle(source: RegistryV1Source, options: PullOptions = {}): Promise<LoadedBundle> {
  if ("image" in source) return loadImage(source.image, options);
  if ("directory" in source) return { bundle: await readBundleDirectory(source.directory) };
  const bundle = await cachedBundle(source.cached);
  if (!bundle)
    throw new UnavailableError(
      `The bundle ${source.cached} came inline with its catalog and is not in the cache. List that catalog, and run again.`,
    );
  return { bundle };
}
