import { createHash, randomUUID } from "node:crypto";
import { createReadStream, statSync, utimesSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { messageOf, OlmError } from "./errors.js";
import { textAt } from "./json.js";
import { retry } from "./retry.js";

function userCacheFolder(): string {
  const { LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  if (process.platform === "win32") return LOCALAPPDATA || join(homedir(), "AppData", "Local");
  if (process.platform === "darwin") return join(homedir(), "Library", "Caches");
  return XDG_CACHE_HOME && isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), ".cache");
}

/** A path in the cache, which concurrent runs share and anyone may delete. Nothing secret belongs there. */
export function cachePath(...parts: readonly string[]): string {
  return join(resolve(process.env.PULUMI_OLM_CACHE || join(userCacheFolder(), "pulumi-olm")), ...parts);
}

/**
 * Call it before looking for an entry: eviction then spares the entry until this run ends. It sets the access time, which
 * file systems don't keep reliably by themselves, and keeps the modification time, which tells of damage.
 */
export function markUsed(path: string): void {
  try {
    const entry = statSync(path, { throwIfNoEntry: false });
    if (entry) utimesSync(path, new Date(), entry.mtimeMs / 1000);
  } catch {
    // Nothing is evicted from a read-only cache.
  }
}

class CacheError extends OlmError {}

/** Whether this machine's cache is at fault, rather than the content that was to go there. */
export function isCacheFailure(error: unknown): boolean {
  return error instanceof CacheError || (error instanceof Error && isCacheFailure(error.cause));
}

/** Runs a step that writes to the cache, and explains a full or read-only disk. */
export async function writingCache<T>(step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new CacheError(
      `Can't write to the cache (${messageOf(error)}). Set PULUMI_OLM_CACHE to a writable folder with free space.`,
      { cause: error },
    );
  }
}

/** Lends a path for a scratch file in the folder, and removes whatever is left there afterwards. */
export async function withScratchFile<T>(folder: string, use: (path: string) => Promise<T>): Promise<T> {
  await writingCache(() => mkdir(folder, { recursive: true, mode: 0o700 }));
  const path = join(folder, `${randomUUID()}.tmp`);
  try {
    return await use(path);
  } finally {
    await rm(path, { force: true });
  }
}

/** Such as `sha256:<hex>`; `undefined` for a file that can't be read. */
export async function digestOfFile(path: string, algorithm = "sha256"): Promise<string | undefined> {
  const hash = createHash(algorithm);
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  } catch {
    return undefined;
  }
  return `${algorithm}:${hash.digest("hex")}`;
}

/** Windows refuses a rename while another run or a virus scanner has either file open, so there it is tried for a minute. */
export async function moveIntoPlace(scratch: string, path: string, platform = process.platform): Promise<void> {
  if (platform !== "win32") return writingCache(() => rename(scratch, path));
  const isLocked = (error: unknown): boolean => ["EPERM", "EACCES", "EBUSY"].includes(textAt(error, "code") ?? "");
  const move = (): Promise<void> =>
    rename(scratch, path).catch(async (error: unknown) => {
      const present = isLocked(error) && (await digestOfFile(path));
      if (!present || present !== (await digestOfFile(scratch))) throw error;
    });
  await retry(move, { retries: 35, minTimeout: 20, maxTimeout: 2000, when: isLocked }).catch((error: unknown) => {
    if (!isLocked(error)) return writingCache(() => Promise.reject(error as Error));
    throw new CacheError(
      `Can't replace ${path} (${messageOf(error)}). Close the program that has it open, or exempt the cache from virus scans.`,
    );
  });
}

/** Readers see the old file or the whole new one. Nothing is written if `data` throws part-way. */
export async function writeAtomically(
  path: string,
  data: string | Uint8Array | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
): Promise<void> {
  await withScratchFile(dirname(path), async (scratch) => {
    await writingCache(() => writeFile(scratch, data));
    await moveIntoPlace(scratch, path);
  });
}
