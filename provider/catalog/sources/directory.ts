import { createReadStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { listFolder, unreadable } from "../folder.js";
import { buildIndex, type CatalogReader, type ReadContext } from "../reader.js";

async function* contentOf(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path, { highWaterMark: 1 << 20 });
  } catch (error) {
    throw unreadable(error);
  }
}

export function directoryReader(folder: string, { onProgress }: ReadContext): CatalogReader {
  const root = resolve(folder);
  return {
    key: `directory ${root}`,
    async read(last) {
      const { paths, fingerprint } = listFolder(root);
      if (last?.validator === fingerprint) return last;
      const { ignoredBy, isIgnoreFile } = await import("../ignore-rules.js");
      const ignoreFiles = new Map<string, Uint8Array>();
      for (const path of paths.filter(isIgnoreFile))
        ignoreFiles.set(
          path,
          await readFile(join(root, path)).catch((error: unknown) => Promise.reject(unreadable(error))),
        );
      const isIgnored = ignoredBy(ignoreFiles);
      const index = await buildIndex({ onProgress }, async (indexer) => {
        for (const path of paths)
          if (!isIgnoreFile(path) && !isIgnored(path)) await indexer.addFile(path, contentOf(join(root, path)));
      });
      return { index, validator: fingerprint };
    },
  };
}
