import { gunzipSync } from "node:zlib";
import { messageOf, OlmError } from "../../common/errors.js";
import { dig, isObject, objectsAt, sha256, textAt, textsAt, type JsonObject } from "../../common/json.js";
import { decodeText } from "../../common/text.js";
import { loadYaml } from "../../common/yaml.js";
import { OCI } from "../../model/sources.js";
import { download, storableUrl } from "../../oci/download.js";
import { withHelmLogin } from "../../oci/helm-logins.js";
import { indexCharts, type ListedChart } from "../chart-index.js";
import { openIndexFile } from "../index-file.js";
import { CATALOG_LIMITS } from "../limits.js";
import type { CatalogReader, ReadContext } from "../reader.js";

const GZIP_FIRST_BYTE = 0x1f;
/** Longer texts and lists are cut or passed over, as an alias could repeat one without end. */
const LONGEST = { text: 2048, list: 50 };

/** An index can name only what is on a server, never a file of this machine. */
function addressOf(entry: JsonObject, base: URL): string | undefined {
  const given = textAt(entry, "urls", 0) ?? "";
  if (given === "" || given.length > LONGEST.text) return undefined;
  if (given.startsWith(OCI)) return /[:@][^/]+$/.test(given) ? given : `${given}:${textAt(entry, "version")}`;
  const url = URL.parse(given, base.href);
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  // The repository's login must not travel in the clear.
  if (url.host === base.host) url.protocol = base.protocol;
  const digest = /^(?:sha256:)?([0-9a-f]{64})$/i.exec(textAt(entry, "digest") ?? "")?.[1];
  return Object.assign(url, { username: "", password: "", hash: digest ? `sha256:${digest.toLowerCase()}` : "" }).href;
}

function listedIn(entry: JsonObject, base: URL): ListedChart | [] {
  const [version, chart] = [textAt(entry, "version"), addressOf(entry, base)];
  if (!version || !chart) return [];
  const words = Array.isArray(entry.keywords) ? entry.keywords.slice(0, LONGEST.list) : [];
  return {
    version,
    chart,
    description: textAt(entry, "description")?.slice(0, LONGEST.text),
    keywords: textsAt(words).filter(({ length }) => length < LONGEST.list),
    deprecated: entry.deprecated === true,
  };
}

function chartsIn(text: string, base: URL): Map<string, ListedChart[]> {
  const tooLarge = (limit: number, what: string): never => {
    throw new OlmError(`Its index.yaml is over the limit of ${limit} ${what}. Ask its publisher for a smaller one.`);
  };
  const { helmIndexValues, objects } = CATALOG_LIMITS;
  let [nodes, versions] = [0, 0];
  const [index] = loadYaml(text, "index.yaml", (event) => {
    if (event === "open" && ++nodes > helmIndexValues) tooLarge(helmIndexValues, "keys and values");
  });
  if (!textAt(index, "apiVersion") || !isObject(index) || !("entries" in index))
    throw new OlmError(
      `${base.href}index.yaml is not a Helm repository's index. Give the address that "helm repo add" takes.`,
    );
  const names = Object.keys(isObject(index.entries) ? index.entries : {});
  return new Map(
    names.map((name) => {
      const entries = objectsAt(dig(index, "entries"), name);
      if ((versions += entries.length) > objects) tooLarge(objects, "versions");
      return [name, entries.flatMap((entry) => listedIn(entry, base))];
    }),
  );
}

function unpacked(bytes: Buffer): Buffer {
  try {
    return bytes[0] === GZIP_FIRST_BYTE ? gunzipSync(bytes, { maxOutputLength: CATALOG_LIMITS.helmIndexBytes }) : bytes;
  } catch (error) {
    throw new OlmError(`Its index.yaml is damaged or too large (${messageOf(error)}). Tell its publisher.`);
  }
}

export function helmIndexReader(address: string, context: ReadContext): CatalogReader {
  const base = storableUrl(address);
  if (base.search)
    throw new OlmError(
      `Its address has a query, which locks would hold. Put a token in registry.credentials["${base.host}"].`,
    );
  base.pathname = base.pathname.replace(/(\/index\.yaml|\/*)$/, "/");
  const url = new URL("index.yaml", base);
  return {
    key: `helm ${url.href}`,
    async read(last) {
      const { bytes, validator } = await download(url, {
        ...context,
        registry: await withHelmLogin(url, context.registry),
        limit: CATALOG_LIMITS.helmIndexBytes,
        validator: last?.validator,
        headers: { "accept-encoding": "gzip" },
      });
      if (!bytes && last) return last;
      const content = unpacked(bytes ?? Buffer.alloc(0));
      // The address counts, as the archives' may be relative to it.
      const digest = sha256(`${url.href} ${sha256(content)}`);
      const known = await openIndexFile(digest);
      return {
        index: known ?? (await indexCharts(digest, chartsIn(decodeText(content, "index.yaml"), base))),
        validator,
      };
    },
  };
}
