import { unescape } from "node:querystring";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { messageOf, OlmError } from "../../common/errors.js";
import { retry } from "../../common/retry.js";
import { authorizationAt, conditionsIn, validatorOf } from "../../oci/download.js";
import type { RegistryOptions } from "../../oci/options.js";
import {
  basicAuthorization,
  retrying,
  send,
  TransientError,
  type HttpRequest,
  type HttpResponse,
} from "../../oci/transport.js";
import { buildIndex, type CatalogReader, type ReadContext } from "../reader.js";

const GZIP_FIRST_BYTE = 0x1f;

class NotFoundError extends OlmError {}

/** catalogd publishes a base address, and serves the content below it. */
function contentUrl(address: string): URL {
  const url = URL.parse(address.trim());
  if (!url || !/^https?:$/.test(url.protocol))
    throw new OlmError("Its url must be an http:// or https:// address, such as https://host/catalogs/name.");
  if (/\/catalogs\/[^/]+\/?$/.test(url.pathname) && !/\.(?:jsonl?|ndjson|ya?ml|gz)$/i.test(url.pathname))
    url.pathname = url.pathname.replace(/\/?$/, "/api/v1/all");
  return url;
}

function authorizationFor(url: URL, options: RegistryOptions = {}): string | undefined {
  if (url.username || url.password) return basicAuthorization(unescape(url.username), unescape(url.password));
  return authorizationAt(url, options);
}

/** The first byte decides, as a redirect may lose a file's name. No catalog's text starts with that one. */
async function* gunzippedIfGzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const rest = chunks[Symbol.asyncIterator]();
  const first = await rest.next();
  if (first.done) return;
  async function* all(head: Buffer): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  if (first.value[0] !== GZIP_FIRST_BYTE) yield* all(first.value);
  else yield* pipeline(all(first.value), createGunzip({ chunkSize: 1 << 18 }), () => undefined);
}

async function* contentOf(response: HttpResponse): AsyncGenerator<Buffer> {
  try {
    // Once for the transfer's encoding, and once for the file's own.
    yield* gunzippedIfGzip(gunzippedIfGzip(response.body));
  } catch (error) {
    if (error instanceof OlmError) throw error;
    throw new TransientError(`The download from ${response.url.host} is damaged or cut short (${messageOf(error)}).`);
  }
}

function refusal(url: URL, shown: string, status: number): OlmError {
  const fix =
    status === 401 || status === 403
      ? `Put credentials that it accepts in registry.credentials["${url.host}"].`
      : "Check the address; catalogd serves a catalog at /catalogs/<name>.";
  return new (status === 404 ? NotFoundError : OlmError)(`${shown} answers ${status}. ${fix}`);
}

/** Only catalogd's leader has the content, and its other replicas answer 404. Each new connection may reach another. */
function fetchContent(request: HttpRequest, shown: string, registry?: RegistryOptions): Promise<HttpResponse> {
  const isCatalogd = request.url.pathname.endsWith("/api/v1/all");
  const ask = async (): Promise<HttpResponse> => {
    const response = await send({ ...request, close: isCatalogd }, registry);
    if (response.status !== 404) return response;
    await response.discard();
    throw refusal(request.url, shown, response.status);
  };
  const when = (error: Error): boolean => isCatalogd && error instanceof NotFoundError;
  return retry(ask, { retries: 15, minTimeout: 50, factor: 1, when });
}

export function urlReader(address: string, { registry, onProgress }: ReadContext): CatalogReader {
  const url = contentUrl(address);
  // The user name, password and query may each be a credential.
  const shown = url.origin + url.pathname;
  return {
    key: `url ${shown}${url.search}`,
    read: (last) =>
      retrying(async () => {
        const headers = { "accept-encoding": "gzip", ...conditionsIn(last?.validator) };
        const response = await fetchContent(
          { url, headers, authorization: authorizationFor(url, registry) },
          shown,
          registry,
        );
        if (response.status !== 200) {
          await response.discard();
          if (response.status === 304 && last) return last;
          throw refusal(url, shown, response.status);
        }
        const validator = validatorOf(response);
        const index = await buildIndex({ onProgress }, (indexer) =>
          indexer.addFile("the response", contentOf(response)),
        ).finally(() => response.discard());
        return { index, validator };
      }, onProgress),
  };
}
