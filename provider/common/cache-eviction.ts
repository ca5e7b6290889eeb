// Synchronous throughout, because a program shrinks the cache as its process exits.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync, type Dirent } from "node:fs";
import { dirname, join } from "node:path";
import { cachePath } from "./cache.js";
import { messageOf, OlmError } from "./errors.js";
import { hasDied, machineId } from "./processes.js";

const HOUR = 3_600_000;
const DEFAULT_LIMIT = 2e9;
/** A lease that no process is known to have given up, such as one from another machine, ends after this long. */
const LONGEST_RUN = 12 * HOUR;
/** Some file systems round times to two seconds. */
const CLOCK_SLACK = 2000;
/** The folder may hold other people's files too. Only names of these forms are ours to delete. */
const SHELF = /^(blobs|bundles|catalogs|signatures)(?:-v\d+)?$/;
const ENTRY = /^(?:sha\d+-)?[0-9a-f]{64,128}$/;
const SCRATCH = /^[0-9a-f-]{36}\.tmp$/;
const LEASE = /^([0-9a-f]{16})-(\d+)-[0-9a-f-]{36}$/;

export interface CacheEntry {
  /** `blobs`, `bundles`, `catalogs` or `signatures`. */
  readonly shelf: string;
  readonly path: string;
  readonly bytes: number;
  /** In ms since the epoch. */
  readonly usedAt: number;
  readonly isScratch: boolean;
}

export interface Eviction {
  readonly removedEntries: number;
  readonly removedBytes: number;
  readonly remainingBytes: number;
}

/** Reads a size such as `500MB` or `1.5GiB`. `what` names the setting that it comes from. */
export function parseSize(size: string, what: string): number {
  const [, number, prefix = "", binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(size.trim()) ?? [];
  if (number === undefined) throw new OlmError(`${what} must be a size such as 500MB or 2GiB, not "${size}".`);
  return Math.floor(Number(number) * (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0));
}

export function cacheLimit({ PULUMI_OLM_CACHE_LIMIT: limit }: NodeJS.ProcessEnv): number {
  return limit ? parseSize(limit, "PULUMI_OLM_CACHE_LIMIT") : DEFAULT_LIMIT;
}

/** Other runs add and remove files meanwhile, and a shared cache may be read-only. */
function ifPossible<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

function contentsOf(folder: string): Dirent[] {
  return ifPossible(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

function usageOf(path: string): Pick<CacheEntry, "bytes" | "usedAt"> | undefined {
  const stats = ifPossible(() => statSync(path));
  return stats && { bytes: stats.size, usedAt: Math.max(stats.atimeMs, stats.mtimeMs) };
}

/** Links are not followed. */
function entriesBelow(folder: string, shelf: string): CacheEntry[] {
  return contentsOf(folder).flatMap((item) => {
    const [path, isScratch] = [join(folder, item.name), SCRATCH.test(item.name)];
    if (item.isDirectory()) return entriesBelow(path, shelf);
    const usage = item.isFile() && (isScratch || ENTRY.test(item.name)) && usageOf(path);
    return usage ? { shelf, path, isScratch, ...usage } : [];
  });
}

export function cacheEntries(): CacheEntry[] {
  return contentsOf(cachePath()).flatMap((item) => {
    const shelf = item.isDirectory() && SHELF.exec(item.name)?.[1];
    return shelf ? entriesBelow(cachePath(item.name), shelf) : [];
  });
}

export function bytesOf(entries: readonly CacheEntry[]): number {
  return entries.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** When the oldest run that is still going began, or else `Infinity`. It clears away the leases of the others. */
function oldestRunStart(): number {
  const starts = contentsOf(cachePath("runs")).flatMap(({ name }) => {
    const [, machine, pid] = LEASE.exec(name) ?? [];
    const startedAt = machine && ifPossible(() => statSync(cachePath("runs", name)).mtimeMs);
    if (!startedAt) return [];
    if (Date.now() - startedAt < LONGEST_RUN && !hasDied({ machine, pid: Number(pid) })) return startedAt - CLOCK_SLACK;
    ifPossible(() => rmSync(cachePath("runs", name)));
    return [];
  });
  return Math.min(...starts);
}

/** A run may take up the entry just as it goes. So it is moved aside first, and put back if it was used after all. */
function removeIfUnused({ path, usedAt }: CacheEntry): boolean {
  if (usageOf(path)?.usedAt !== usedAt) return false;
  const aside = join(dirname(path), `${randomUUID()}.tmp`);
  renameSync(path, aside);
  const isUnused = usageOf(aside)?.usedAt === usedAt;
  if (isUnused) rmSync(aside);
  else renameSync(aside, path);
  return isUnused;
}

/** Removes the least recently used entries until the rest fit the limit, but none that a running process may have used. */
export function shrinkCache(limit: number): Eviction {
  const entries = cacheEntries().sort((a, b) => a.usedAt - b.usedAt);
  // A run takes its lease before it uses an entry, so the leases are read after the entries.
  const inUseSince = oldestRunStart();
  const total = bytesOf(entries);
  const removed = { removedEntries: 0, removedBytes: 0 };
  for (const entry of entries.filter(({ usedAt }) => usedAt < inUseSince)) {
    // A killed run leaves its scratch files behind.
    const isDue = entry.isScratch ? Date.now() - entry.usedAt > HOUR : total - removed.removedBytes > limit;
    if (!isDue || !ifPossible(() => removeIfUnused(entry))) continue;
    removed.removedEntries++;
    removed.removedBytes += entry.bytes;
  }
  return { ...removed, remainingBytes: total - removed.removedBytes };
}

/** Until the lease is released, no process evicts what has been used since it was taken. Gives its release. */
export function leaseCache(id: string = randomUUID()): () => void {
  const path = cachePath("runs", `${machineId()}-${process.pid}-${id}`);
  ifPossible(() => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, "", { flag: "wx" });
  });
  return () => ifPossible(() => rmSync(path));
}

/** For a run whose end nothing tells of. Those that a process starts in one hour share a lease, which runs out by itself. */
export function leaseCacheForHours(): void {
  leaseCache(String(Math.floor(Date.now() / HOUR)).padStart(36, "0"));
}

/** For a run that has other work to do: a faulty setting only warns, and then nothing is evicted. */
export function cacheLimitOrNone(env: NodeJS.ProcessEnv, warn: (message: string) => void): number {
  try {
    return cacheLimit(env);
  } catch (error) {
    warn(`${messageOf(error)} Until it is corrected, the cache doesn't shrink.`);
    return Infinity;
  }
}
