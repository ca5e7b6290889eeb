import { readFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { readBundleSummary } from "../bundle/load.js";
import type { BundleSummary } from "../bundle/read.js";
import { OlmError, problemsOf } from "../common/errors.js";
import { dig, type JsonObject } from "../common/json.js";
import { decodeText } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";
import { byVersion, isRelease, parseVersion } from "../model/versions.js";
import { listFolder, unreadable } from "./folder.js";
import { channelsOf, defaultChannelOf, type GraphBundle } from "./update-graph.js";

export interface FolderBundle extends GraphBundle {
  readonly package: string;
  readonly release?: string;
  /** `<package>/<version>`, relative to the packages folder. */
  readonly directory: string;
  /** Its `olm.bundle` object, without an `image`. */
  readonly blob: JsonObject;
}

export interface FolderPackage {
  readonly name: string;
  /** Its `olm.package` and `olm.channel` objects. */
  readonly blobs: readonly JsonObject[];
  readonly bundles: readonly FolderBundle[];
  /** A package with any of these can't be used. */
  readonly problems: readonly string[];
}

export interface FolderOptions {
  /** The files under the folder, if they are listed already. */
  readonly paths?: readonly string[];
  readonly onProgress?: (line: string) => void;
}

const BUNDLES_PER_PROGRESS_LINE = 100;

function folderOf(directory: string): string {
  return directory.slice(0, directory.indexOf("/"));
}

function folderBundle(summary: BundleSummary, directory: string): FolderBundle {
  const { package: packageName, name, version, release, channels, defaultChannel, csv } = summary;
  if (channels.length === 0)
    throw new OlmError(`Bundle ${directory}: It names no channel. Set the channels in metadata/annotations.yaml.`);
  if (!parseVersion(version) || (release !== undefined && !isRelease(release)))
    throw new OlmError(`Bundle ${directory}: Its version or release doesn't follow semantic versioning.`);
  const metadata = {
    annotations: { description: dig(csv, "metadata", "annotations", "description") },
    displayName: dig(csv, "spec", "displayName"),
    keywords: dig(csv, "spec", "keywords"),
    minKubeVersion: summary.minKubeVersion,
  };
  const blob = {
    schema: "olm.bundle",
    package: packageName,
    name,
    properties: [...summary.properties, { type: "olm.csv.metadata", value: metadata }],
    relatedImages: summary.relatedImages.map((image) => ({ name: "", image })),
  };
  const edges = { replaces: summary.replaces, skips: summary.skips, skipRange: summary.skipRange };
  const bundle = { package: packageName, name, version, release, channels, defaultChannel, ...edges, directory, blob };
  // The result is copied, because a parsed string keeps the whole text of its file in memory.
  return JSON.parse(JSON.stringify(bundle)) as FolderBundle;
}

/** Of folders that hold the same CSV name and version, the one named after that version counts. */
function withoutCopies(bundles: readonly FolderBundle[]): FolderBundle[] {
  const groups = Map.groupBy(bundles, (bundle) => `${bundle.package} ${bundle.name} ${bundle.version}`);
  return [...groups.values()].flatMap(
    (copies) => copies.find(({ directory, version }) => directory.endsWith(`/${version}`)) ?? copies,
  );
}

async function updateGraphIn(root: string, path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  const bytes = await readFile(join(root, path)).catch((error: unknown) => Promise.reject(unreadable(error)));
  const mode = dig(parseYamlDocuments(decodeText(bytes, path), path), 0, "updateGraph") ?? "";
  return (typeof mode === "string" ? mode.trim() : JSON.stringify(mode)) || undefined;
}

/** Reads a folder of `<package>/<version>/{manifests,metadata}` as the objects of a file-based catalog. */
export async function readPackagesDirectory(root: string, options: FolderOptions = {}): Promise<FolderPackage[]> {
  const paths = (options.paths ?? listFolder(root).paths).filter((path) => !/(?:^|\/)\./.test(path));
  const directories = [
    ...new Set(paths.flatMap((path) => /^[^/]+\/[^/]+(?=\/(?:manifests|metadata)\/)/.exec(path)?.[0] ?? [])),
  ];
  if (directories.length === 0 && paths.some((path) => /(?<!\/ci)\.(?:json|ya?ml)$/.test(path)))
    throw new OlmError(
      `${root} holds no <package>/<version>/manifests. Name the folder that holds the packages' folders, ` +
        "or use directory for a file-based catalog.",
    );

  const bundles: FolderBundle[] = [];
  const failures: { folder: string; problem: string }[] = [];
  for (const [position, directory] of directories.entries()) {
    if (position > 0 && position % BUNDLES_PER_PROGRESS_LINE === 0)
      options.onProgress?.(`Reading bundles: ${position} of ${directories.length}`);
    try {
      bundles.push(folderBundle(await readBundleSummary(join(root, directory)), directory));
    } catch (error) {
      for (const problem of problemsOf(error))
        failures.push({ folder: folderOf(directory), problem: problem.replaceAll(join(root, sep), "") });
    }
  }

  // A bundle's content says which package it is of. Only an unreadable one goes by its neighbours or its folder.
  const byPackage = Map.groupBy(withoutCopies(bundles).sort(byVersion), (bundle) => bundle.package);
  const readableFolders = new Set(bundles.map(({ directory }) => folderOf(directory)));
  for (const { folder } of failures)
    if (!readableFolders.has(folder) && !byPackage.has(folder)) byPackage.set(folder, []);
  const ciFiles = new Map(
    paths.filter((path) => /^[^/]+\/ci\.ya?ml$/.test(path)).map((path) => [folderOf(path), path]),
  );

  const packages: FolderPackage[] = [];
  for (const [name, own] of byPackage) {
    const folders = [...own.map(({ directory }) => folderOf(directory)), ...(readableFolders.has(name) ? [] : [name])];
    const problems = failures.filter(({ folder }) => folders.includes(folder)).map(({ problem }) => problem);
    const blobs: JsonObject[] = [{ schema: "olm.package", name, defaultChannel: defaultChannelOf(own) }];
    try {
      const ciFile = folders.flatMap((folder) => ciFiles.get(folder) ?? []).at(-1);
      for (const channel of channelsOf(own, await updateGraphIn(root, ciFile)))
        blobs.push({ schema: "olm.channel", package: name, ...channel });
    } catch (error) {
      problems.push(...problemsOf(error));
    }
    packages.push({ name, blobs, bundles: own, problems });
  }
  return packages;
}
