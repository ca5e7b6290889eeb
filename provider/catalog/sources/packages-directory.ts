import { resolve } from "node:path";
import { listFolder } from "../folder.js";
import { buildIndex, type CatalogReader, type ReadContext } from "../reader.js";

export function packagesReader(folder: string, { onProgress }: ReadContext): CatalogReader {
  const root = resolve(folder);
  return {
    key: `packagesDirectory ${root}`,
    root,
    async read(last) {
      const { paths, fingerprint } = listFolder(root);
      if (last?.validator === fingerprint) return last;
      const { readPackagesDirectory } = await import("../packages-folder.js");
      const index = await buildIndex({}, async (indexer) => {
        for (const { name, blobs, bundles, problems } of await readPackagesDirectory(root, { paths, onProgress })) {
          for (const blob of blobs) await indexer.addBlob(name, blob);
          for (const { blob, directory } of bundles) await indexer.addBlob(directory, blob, directory);
          for (const problem of problems) indexer.addFault(name, name, problem);
        }
      });
      return { index, validator: fingerprint };
    },
  };
}
