import { createHash } from "node:crypto";
import { storeBundle } from "../bundle/load.js";
import { isCacheFailure, withScratchFile, writingCache } from "../common/cache.js";
import { OlmError } from "../common/errors.js";
import { compareText } from "../common/json.js";
import { isLeftover } from "../common/leftovers.js";
import { gvkText, type Gvk } from "../k8s/objects.js";
import { BlobReader, type Chunks } from "./blobs.js";
import { catalogCachePath, openIndexFile, writeIndexFile, type IndexFile } from "./index-file.js";
import { CATALOG_LIMITS, tooManyObjects } from "./limits.js";
import { inlineManifests, packageOf, recordOf, type BundleRecord, type CatalogRecord } from "./records.js";
import { Spool, type Extent } from "./spool.js";
import { blame, isForeign, type Stray } from "./strays.js";

interface Spooled extends Extent {
  readonly package: string;
  readonly isFault: boolean;
  /** The APIs that a bundle provides, as a JSON list. */
  readonly provides?: string;
  readonly inline?: string;
}

interface FileState {
  readonly path: string;
  readonly packages: Set<string>;
  readonly records: Spooled[];
  readonly strays: Stray[];
}

const MOST_PROBLEMS = 10;
const PROGRESS_INTERVAL_MS = 1000;

/** Takes the objects of a catalog from any source, in any order. */
export class Indexer {
  private readonly files = new Map<string, FileState>();
  /** The versions of a package mostly provide the same APIs, so each list is held once. */
  private readonly apiLists = new Map<string, string>();
  private readonly reader = new BlobReader();
  private objects = 0;
  private reportedAt = Date.now();

  constructor(
    private readonly spool: Spool,
    private readonly onProgress?: (line: string) => void,
  ) {}

  /** Reads a file of JSON or YAML, in place of any earlier one with that path. */
  async addFile(path: string, chunks: Chunks): Promise<void> {
    // A backup would declare its package a second time.
    if (isLeftover(path) || /\.(bak|orig)$/i.test(path)) return;
    this.files.delete(path);
    const file = this.file(path);
    for await (const parsed of this.reader.read(chunks, path)) {
      if ("value" in parsed) await this.addBlob(path, parsed.value);
      else if (parsed.package === undefined || parsed.cutShort)
        this.addStray(file, { ...parsed, message: parsed.fault });
      else this.addFault(path, parsed.package, parsed.fault);
    }
  }

  /** `directory` holds the files of a bundle, and is relative to the catalog. */
  async addBlob(path: string, blob: unknown, directory?: string): Promise<void> {
    const name = packageOf(blob);
    const record = recordOf(blob, path);
    if (record === undefined) return;
    if (name === undefined) {
      if (record.kind === "fault") this.addStray(this.file(path), record);
    } else if (record.kind !== "bundle" || record.source) this.add(path, name, record);
    else if (directory !== undefined) this.add(path, name, { ...record, source: { directory } });
    else this.add(path, name, await withInlineSource(name, record, blob));
  }

  addFault(path: string, packageName: string, message: string): void {
    this.add(path, packageName, { kind: "fault", message });
  }

  /** Takes files back. In an image, a file may come before the `.indexignore` that excludes it. */
  dropFiles(unwanted: (path: string) => boolean): void {
    for (const path of this.files.keys()) if (unwanted(path)) this.files.delete(path);
  }

  /** Without a digest, the index gets one of its content, whatever the order, format and place of the files. */
  async finish(givenDigest?: string): Promise<IndexFile> {
    this.settleStrays();
    const records = [...this.files.values()].flatMap((file) => file.records);
    const packages = [...Map.groupBy(records, (record) => record.package)].sort(([a], [b]) => compareText(a, b));
    const { spool } = this;
    function* sections(): Generator<[string, Buffer]> {
      for (const [name, own] of packages)
        yield [name, Buffer.concat(own.map((record) => spool.read(record)).sort((a, b) => a.compare(b)))];
    }
    const digest = givenDigest ?? digestOf(sections());
    const providers: Record<string, string[]> = {};
    for (const [name, own] of packages) {
      const lists = [...new Set(own.flatMap(({ provides }) => provides || []))];
      for (const api of new Set(lists.flatMap((list) => JSON.parse(list) as string[]).sort(compareText)))
        (providers[api] ??= []).push(name);
    }
    const inline = records.flatMap((record) => record.inline ?? []).sort(compareText);
    return (await openIndexFile(digest)) ?? writeIndexFile({ digest, packages: sections(), providers, inline });
  }

  private file(path: string): FileState {
    const file = this.files.get(path) ?? { path, packages: new Set(), records: [], strays: [] };
    this.files.set(path, file);
    return file;
  }

  private addStray(file: FileState, stray: Stray): void {
    if (file.strays.length < MOST_PROBLEMS || stray.cutShort) file.strays.push(stray);
  }

  private add(path: string, name: string, record: CatalogRecord): void {
    if (++this.objects > CATALOG_LIMITS.objects) throw tooManyObjects();
    const file = this.file(path);
    const bundle = record.kind === "bundle" ? record : undefined;
    file.packages.add(name);
    const { offset, length } = this.spool.append(JSON.stringify(record));
    file.records.push({
      offset,
      length,
      package: name,
      isFault: record.kind === "fault",
      provides: bundle && this.apiListOf(bundle),
      inline: bundle?.source && "cached" in bundle.source ? bundle.source.cached : undefined,
    });
    if (Date.now() - this.reportedAt < PROGRESS_INTERVAL_MS) return;
    this.reportedAt = Date.now();
    this.onProgress?.(`Indexing: ${this.objects} objects`);
  }

  private apiListOf({ properties }: BundleRecord): string {
    const list = JSON.stringify(
      properties.filter(({ type }) => type === "olm.gvk").map(({ value }) => gvkText(value as Gvk)),
    );
    const known = this.apiLists.get(list);
    if (known === undefined) this.apiLists.set(list, list);
    return known ?? list;
  }

  /** Gives each fault that names no package to the one that it most likely breaks, or else fails the catalog. */
  private settleStrays(): void {
    const files = [...this.files.values()];
    const known = new Set(files.flatMap((file) => [...file.packages]));
    const isCatalog = files.some((file) => file.records.some(({ isFault }) => !isFault));
    const strays = files
      .filter((file) => !isCatalog || !isForeign(file))
      .flatMap((file) => file.strays.map((stray) => ({ ...stray, file, culprit: blame(stray, file, known) })));
    const fatal = strays.filter(({ culprit }) => !isCatalog || culprit === undefined);
    if (fatal.length > 0) {
      const isBundles = fatal.some(({ file }) => /(?:^|\/)manifests\//.test(file.path));
      throw new OlmError([
        ...(isBundles
          ? [
              "It holds bundles. Name the folder that holds <package>/<version>/manifests, and use packagesDirectory (in the CLI, --packages-directory).",
            ]
          : []),
        ...[...new Set(fatal.map(({ message }) => message))].slice(0, isBundles ? 1 : MOST_PROBLEMS),
      ]);
    }
    for (const { file, culprit = "", message } of strays)
      this.addFault(file.path, culprit, `${message} If the file is no part of the catalog, list it in .indexignore.`);
  }
}

function digestOf(sections: Iterable<[string, Buffer]>): string {
  const hash = createHash("sha256");
  for (const [name, bytes] of sections) hash.update(JSON.stringify(name)).update(bytes);
  return `sha256:${hash.digest("hex")}`;
}

async function withInlineSource(packageName: string, bundle: BundleRecord, blob: unknown): Promise<CatalogRecord> {
  try {
    const manifests = inlineManifests(blob);
    if (manifests.length === 0) return bundle;
    return { ...bundle, source: { cached: await storeBundle(packageName, manifests, bundle.properties) } };
  } catch (error) {
    if (!(error instanceof OlmError) || isCacheFailure(error)) throw error;
    return { kind: "fault", message: `${bundle.name}: ${error.message}` };
  }
}

export interface BuildOptions {
  readonly digest?: string;
  readonly onProgress?: (line: string) => void;
}

/** Indexes what `fill` adds. If it throws, the cache stays as it was. */
export function buildIndex(options: BuildOptions, fill: (indexer: Indexer) => Promise<void>): Promise<IndexFile> {
  return withScratchFile(catalogCachePath("index"), (path) =>
    writingCache(async () => {
      const spool = new Spool(path);
      try {
        const indexer = new Indexer(spool, options.onProgress);
        await fill(indexer);
        return await indexer.finish(options.digest);
      } finally {
        spool.close();
      }
    }),
  );
}
