import { posix } from "node:path";
import { OlmError } from "../../common/errors.js";
import { type Labels, openImage, parseReference, readWhole, resolveImage } from "../../oci/index.js";
import { isComplete } from "../history.js";
import { ignoredBy, isIgnoreFile } from "../ignore-rules.js";
import { openIndexFile } from "../index-file.js";
import type { Indexer } from "../indexer.js";
import { buildIndex, type CatalogReader, type ReadContext } from "../reader.js";

const LABEL = "operators.operatorframework.io.";

/** The catalog's folder in the image, as a prefix of paths. */
function configsPrefix(image: string, labels: Labels): string {
  const folder = labels[`${LABEL}index.configs.v1`];
  if (folder) return posix.join("/", folder, "/").slice(1);
  if (labels[`${LABEL}index.database.v1`])
    throw new OlmError(
      `${image} is a SQLite catalog, which only its own server can read. Run the image and use ` +
        'grpc: "host:50051" or catalogSource, or convert it with "opm migrate".',
    );
  if (labels[`${LABEL}bundle.package.v1`])
    throw new OlmError(`${image} is a bundle, not a catalog. Give it to an Extension as bundle: { image }.`);
  throw new OlmError(
    `${image} is not a catalog: it lacks the label ${LABEL}index.configs.v1, which names the catalog's folder.`,
  );
}

async function addImage(indexer: Indexer, name: string, pinned: string, context: ReadContext): Promise<void> {
  const image = await openImage(pinned, context);
  const prefix = configsPrefix(name, image.labels);
  const ignoreFiles = new Map<string, Uint8Array>();
  let isEmpty = true;
  for await (const file of image.files((path) => `${path}/`.startsWith(prefix))) {
    const path = file.path.slice(prefix.length) || posix.basename(file.path);
    if (isIgnoreFile(path)) ignoreFiles.set(path, await readWhole(file, name));
    else await indexer.addFile(path, file.content);
    isEmpty = false;
  }
  if (isEmpty) throw new OlmError(`${name} has no files in /${prefix}, where its label puts the catalog. Rebuild it.`);
  indexer.dropFiles(ignoredBy(ignoreFiles));
}

export function imageReader(image: string, context: ReadContext): CatalogReader {
  const verified = async (digest: string): Promise<void> => {
    if (!context.verify) return;
    const { verifyImage } = await import("../../signatures/verify.js");
    await verifyImage(`${parseReference(image).name}@${digest}`, context.verify, context);
  };
  return {
    key: `image ${image}`,
    accept: ({ index }) => verified(index.digest),
    async read(last) {
      const { digest, pinned } = await resolveImage(image, context);
      await verified(digest);
      const cached = last?.index.digest === digest ? last.index : await openIndexFile(digest);
      if (cached && (await isComplete(cached))) return { index: cached };
      const options = { digest, onProgress: context.onProgress };
      return { index: await buildIndex(options, (indexer) => addImage(indexer, image, pinned, context)) };
    },
  };
}
