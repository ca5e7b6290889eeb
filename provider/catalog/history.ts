import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import { writeAtomically } from "../common/cache.js";
import { sha256, textAt } from "../common/json.js";
import { catalogCachePath, type IndexFile, openIndexFile } from "./index-file.js";

export interface Reading {
  readonly index: IndexFile;
  /** What tells the source that nothing has changed since: a folder's fingerprint, or HTTP's validators. */
  readonly validator?: string;
}

export interface PastReading extends Reading {
  readonly readAt: Date;
}

function historyPath(key: string): string {
  return catalogCachePath("sources", sha256(key).replace(":", "-"));
}

/** Whether the cache still has the bundles that came with the index. If not, indexing again brings them back. */
export async function isComplete(index: IndexFile): Promise<boolean> {
  if (index.inline.length === 0) return true;
  const { isCached } = await import("../bundle/load.js");
  for (const digest of index.inline) if (!(await isCached(digest, index.stamp * 1000))) return false;
  return true;
}

function entryOf(key: string): unknown {
  try {
    return JSON.parse(readFileSync(historyPath(key), "utf8"));
  } catch {
    return undefined;
  }
}

/** The last time that this machine read a source, if the cache still has what it read. */
export async function lastReading(key: string): Promise<PastReading | undefined> {
  const entry = entryOf(key);
  const [digest, readAt] = [textAt(entry, "digest"), new Date(textAt(entry, "readAt") ?? "")];
  const index = digest && !Number.isNaN(readAt.getTime()) ? await openIndexFile(digest) : undefined;
  if (!index) return undefined;
  const validator = textAt(entry, "validator");
  return { index, readAt, validator: validator && (await isComplete(index)) ? validator : undefined };
}

/**
 * Rewrites an entry in place if only its time differs, and says whether it did. Replacing a file makes ext4 flush it,
 * so every warm run would wait for a busy disk.
 */
function renewed(path: string, entry: string): boolean {
  const withoutTime = (text: string): string => text.replace(/"readAt":"[^"]{24}"\}$/, "");
  try {
    const descriptor = openSync(path, "r+");
    try {
      return (
        withoutTime(readFileSync(descriptor, "utf8")) === withoutTime(entry) && writeSync(descriptor, entry, 0) > 0
      );
    } finally {
      closeSync(descriptor);
    }
  } catch {
    return false;
  }
}

export async function recordReading(key: string, { index, validator }: Reading): Promise<void> {
  const entry = JSON.stringify({ digest: index.digest, validator, readAt: new Date() });
  if (renewed(historyPath(key), entry)) return;
  // A filled cache is of use even when it is read-only.
  await writeAtomically(historyPath(key), entry).catch(() => undefined);
}
