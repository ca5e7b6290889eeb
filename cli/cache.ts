import { cachePath } from "../provider/common/cache.js";
import { bytesOf, cacheEntries, cacheLimit, parseSize, shrinkCache } from "../provider/common/cache-eviction.js";
import { messageOf } from "../provider/common/errors.js";
import { printable } from "../provider/common/printable.js";
import type { Answer, Invocation } from "./command.js";
import { UsageError } from "./flags.js";
import { columns, indented } from "./text.js";

const SHELVES = {
  blobs: "Image content",
  bundles: "Parsed bundles",
  catalogs: "Catalog indexes",
  signatures: "Signatures",
};

function sizeText(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${+(bytes / 1000 ** power).toFixed(1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function overview(limitBytes: number): Answer {
  const entries = cacheEntries();
  const parts = Object.entries(SHELVES).map(([name, title]) => {
    const own = entries.filter(({ shelf }) => shelf === name);
    return { name, title, entries: own.length, bytes: bytesOf(own) };
  });
  const [folder, bytes] = [cachePath(), bytesOf(entries)];
  return {
    data: { folder, bytes, limitBytes, parts: parts.map(({ title: _title, ...part }) => part) },
    text: () =>
      `${printable(folder)} holds ${sizeText(bytes)}, and its limit is ${sizeText(limitBytes)}.\n` +
      indented(columns(parts.map((part) => [part.title, sizeText(part.bytes)]))),
  };
}

function prune(limitBytes: number): Answer {
  const eviction = shrinkCache(limitBytes);
  const { removedBytes, remainingBytes } = eviction;
  const outlook =
    remainingBytes > limitBytes
      ? ` That is over ${sizeText(limitBytes)}, as the rest may be in use by a run, or can't be deleted.`
      : removedBytes === 0 && remainingBytes > 0
        ? ` That is within ${sizeText(limitBytes)}. To keep less, give --max-size.`
        : "";
  return {
    data: { folder: cachePath(), limitBytes, ...eviction },
    text: () => `Removed ${sizeText(removedBytes)}, which leaves ${sizeText(remainingBytes)}.${outlook}`,
  };
}

function maxSize(given: string): number {
  try {
    return parseSize(given, "--max-size");
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function cache({ words, flags: { "max-size": given }, env }: Invocation): Promise<Answer> {
  if (words.join(" ") === "prune") return Promise.resolve(prune(given ? maxSize(given) : cacheLimit(env)));
  if (words.length > 0) throw new UsageError('Write "cache" to see the cache, or "cache prune" to shrink it.');
  if (given) throw new UsageError('--max-size belongs to "cache prune".');
  return Promise.resolve(overview(cacheLimit(env)));
}
