import { closeSync, fstatSync, openSync, readSync, rmSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { cachePath, markUsed, writeAtomically } from "../common/cache.js";
import { OlmError } from "../common/errors.js";
import { sha256 } from "../common/json.js";

/** Part of the path, so that releases with different formats can share a cache. */
const INDEX_FORMAT = "catalogs-v1";
const TRAILER_BYTES = 128;

export type Section = readonly [offset: number, length: number, checksum: string];

/** An index file is one section per package, the API providers, this table, and a trailer that locates the table. */
export interface Table {
  readonly digest: string;
  readonly packages: readonly (readonly [name: string, section: Section])[];
  readonly providers: Section;
  /** The bundles that the catalog carried inline, which the bundle cache holds. */
  readonly inline: readonly string[];
  /** The file's modification time, in seconds, for as long as nothing else has touched it. */
  readonly stamp: number;
}

export interface IndexFile extends Table {
  read(section: Section): string;
}

export function catalogCachePath(...parts: readonly string[]): string {
  return cachePath(INDEX_FORMAT, ...parts);
}

function indexPath(digest: string): string {
  return catalogCachePath("index", digest.replace(/\W/g, "-"));
}

export function readAt(descriptor: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
}

function readSection(descriptor: number, [offset, length, checksum]: Section): string {
  const bytes = readAt(descriptor, offset, length);
  if (sha256(bytes) !== checksum) throw new Error("checksum mismatch");
  return bytes.toString();
}

function using<T>(path: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, "r");
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Checking a whole index would take time in proportion to the catalog, so only one that was touched gets that. */
function readTable(descriptor: number): { table: Table; touched: boolean } {
  const { size, mtimeMs } = fstatSync(descriptor);
  const trailer = readAt(descriptor, size - TRAILER_BYTES, TRAILER_BYTES).toString();
  const table = JSON.parse(readSection(descriptor, JSON.parse(trailer) as Section)) as Table;
  const touched = mtimeMs !== table.stamp * 1000;
  if (touched)
    for (const section of [table.providers, ...table.packages.map(([, section]) => section)])
      readSection(descriptor, section);
  return { table, touched };
}

async function stamp(path: string, seconds: number): Promise<void> {
  // Without the stamp the index is merely slower to open.
  await utimes(path, new Date(), seconds).catch(() => undefined);
}

function opened(table: Table, path: string): IndexFile {
  return {
    ...table,
    read(section) {
      try {
        return using(path, (descriptor) => readSection(descriptor, section));
      } catch (cause) {
        rmSync(path, { force: true });
        throw new OlmError(`The cached index ${path} was damaged or removed. Run again to rebuild it.`, { cause });
      }
    },
  };
}

/** `undefined` where the cache has no intact index for the digest. */
export async function openIndexFile(digest: string): Promise<IndexFile | undefined> {
  const path = indexPath(digest);
  markUsed(path);
  try {
    const { table, touched } = using(path, readTable);
    if (touched) await stamp(path, table.stamp);
    return table.digest === digest ? opened(table, path) : undefined;
  } catch {
    return undefined;
  }
}

export interface IndexContent {
  readonly digest: string;
  readonly packages: Iterable<readonly [name: string, content: Uint8Array]>;
  readonly providers: Readonly<Record<string, readonly string[]>>;
  readonly inline: readonly string[];
}

/** Equal content gives equal sections, so a concurrent run may replace a file that another is reading. */
export async function writeIndexFile({ digest, packages, providers, inline }: IndexContent): Promise<IndexFile> {
  let offset = 0;
  const place = (bytes: Uint8Array): Section => [(offset += bytes.length) - bytes.length, bytes.length, sha256(bytes)];
  const table = {
    digest,
    packages: [] as [string, Section][],
    providers: [0, 0, ""] as Section,
    inline,
    stamp: Math.floor(Date.now() / 1000) - 2,
  };
  function* content(): Generator<Uint8Array | string> {
    for (const [name, bytes] of packages) {
      table.packages.push([name, place(bytes)]);
      yield bytes;
    }
    const providerBytes = Buffer.from(JSON.stringify(providers));
    table.providers = place(providerBytes);
    yield providerBytes;
    const tableBytes = Buffer.from(JSON.stringify(table));
    yield tableBytes;
    yield JSON.stringify(place(tableBytes)).padEnd(TRAILER_BYTES);
  }
  const path = indexPath(digest);
  await writeAtomically(path, content());
  await stamp(path, table.stamp);
  return opened(table, path);
}
