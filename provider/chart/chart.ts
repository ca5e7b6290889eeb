import { existsSync } from "node:fs";
import valid from "semver/functions/valid.js";
import { scalarAt } from "../bundle/csv.js";
import { cachePath, markUsed, writeAtomically } from "../common/cache.js";
import { OlmError } from "../common/errors.js";
import { compareText, isObject, objectsAt, sha256, textAt, textsAt, type JsonObject } from "../common/json.js";
import { decodeText } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";
import { archiveOf, readChartFiles, type ChartFiles } from "./files.js";

export interface Dependency {
  readonly name: string;
  readonly alias?: string;
  readonly condition?: string;
  readonly tags?: readonly string[];
}

/** A chart, or one of its subcharts. */
export interface ChartFolder {
  /** Empty, or ending in `/`. */
  readonly path: string;
  readonly name: string;
  readonly version: string;
  readonly dependencies: readonly Dependency[];
}

export interface Chart extends ChartFolder {
  readonly files: ChartFiles;
  /** Locks and records hold it, so it is a stored format: of each file's path and content. */
  readonly digest: string;
}

export function documentIn(files: ChartFiles, path: string): JsonObject | undefined {
  const bytes = files.get(path);
  const [document] = bytes ? parseYamlDocuments(decodeText(bytes, path), path) : [];
  return isObject(document) ? document : undefined;
}

function folderAt(files: ChartFiles, path: string): ChartFolder {
  const metadata = documentIn(files, `${path}Chart.yaml`);
  const listed = [metadata, documentIn(files, `${path}requirements.yaml`)].flatMap((each) =>
    objectsAt(each, "dependencies"),
  );
  const dependencies = listed.map((each) => ({
    name: scalarAt(each, "name"),
    alias: textAt(each, "alias"),
    condition: textAt(each, "condition"),
    tags: textsAt(each, "tags"),
  }));
  return { path, name: scalarAt(metadata, "name"), version: scalarAt(metadata, "version"), dependencies };
}

export function subchartsOf(files: ChartFiles, { path }: ChartFolder): ChartFolder[] {
  return [...files.keys()]
    .filter((file) => file.startsWith(path) && /^charts\/[^/_.][^/]*\/Chart\.yaml$/.test(file.slice(path.length)))
    .map((file) => folderAt(files, file.slice(0, -"Chart.yaml".length)));
}

export function toChart(files: ChartFiles): Chart {
  const top = folderAt(files, "");
  const version = valid(top.version) && top.version.replace(/^v/, "");
  if (!top.name || !version) throw new OlmError(`Chart.yaml needs a name, and a version such as "1.2.3".`);
  const present = subchartsOf(files, top).map(({ name }) => name);
  const missing = top.dependencies.map(({ name }) => name).filter((name) => !present.includes(name));
  if (missing.length > 0)
    throw new OlmError(
      `Chart ${top.name} lacks its dependencies ${[...new Set(missing)].join(", ")}. Run \`helm dependency build\` in its folder.`,
    );
  // Git may check a folder's files out with other line endings on another machine.
  const withLineFeeds = (bytes: Buffer): Buffer =>
    bytes.includes("\r") ? Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1") : bytes;
  const hashes = [...files].map(([path, bytes]) => `${sha256(withLineFeeds(bytes))} ${path}`);
  return { ...top, version, files, digest: sha256(hashes.sort(compareText).join("\n")) };
}

function usedEntry(digest: string): string {
  const path = cachePath("bundles-v1", "charts", digest.replace(/\W/g, "-"));
  markUsed(path);
  return path;
}

/** Keeps a chart for a lock or a history that names it after its source has changed. */
export async function cacheChart({ files, digest }: Chart): Promise<void> {
  const path = usedEntry(digest);
  if (!existsSync(path)) await writeAtomically(path, await archiveOf(files));
}

/** The chart with this digest, if the cache holds it undamaged. */
export async function cachedChart(digest: string): Promise<Chart | undefined> {
  const chart = await readChartFiles(usedEntry(digest))
    .then(toChart)
    .catch(() => undefined);
  return chart?.digest === digest ? chart : undefined;
}
