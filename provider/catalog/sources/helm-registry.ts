import { sha256 } from "../../common/json.js";
import { OCI } from "../../model/sources.js";
import { listTags } from "../../oci/tags.js";
import { indexCharts } from "../chart-index.js";
import { openIndexFile } from "../index-file.js";
import type { CatalogReader, ReadContext } from "../reader.js";

/** Reads one chart of a registry, whose versions are its tags. `prefix` is `host/path`. */
export function chartTagsReader(prefix: string, name: string, context: ReadContext): CatalogReader {
  const repository = `${prefix}/${name}`;
  return {
    key: `helm ${OCI}${repository}`,
    async read() {
      const tags = (await listTags(repository, context)).sort();
      const digest = sha256(JSON.stringify([repository, tags]));
      const listed = tags.map((tag) => ({ version: tag.replaceAll("_", "+"), chart: `${OCI}${repository}:${tag}` }));
      return { index: (await openIndexFile(digest)) ?? (await indexCharts(digest, new Map([[name, listed]]))) };
    },
  };
}
