import { OlmError } from "../common/errors.js";
import { isObject, parseQuietly } from "../common/json.js";
import { checkSize } from "./limits.js";
import type { RegistryOptions } from "./options.js";
import type { PullOptions } from "./session.js";
import { basicAuthorization, retrying, send, type HttpResponse } from "./transport.js";

/** The header for the `credentials` of a URL's host. */
export function authorizationAt(url: URL, options: RegistryOptions = {}): string | undefined {
  const { token, username = "", password = "" } = options.credentials?.[url.host] ?? {};
  if (token) return `Bearer ${token.trim()}`;
  return username || password ? basicAuthorization(username, password) : undefined;
}

/** What a later request sends to learn that nothing has changed. */
export function validatorOf(response: HttpResponse): string {
  return JSON.stringify({
    "if-none-match": response.header("etag"),
    "if-modified-since": response.header("last-modified"),
  });
}

export function conditionsIn(validator = ""): object {
  const conditions = parseQuietly(validator);
  return isObject(conditions) ? conditions : {};
}

/** An address that locks and records may hold. */
export function storableUrl(address: string): URL {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new OlmError(`A ${address.replace(/:.*/s, "")}:// address can't be read. Give a valid https:// address.`);
  if (url.username || url.password)
    throw new OlmError(`The address at ${url.host} holds a login. Move that to registry.credentials["${url.host}"].`);
  return url;
}

export interface Download {
  /** Unset where `validator` says that it hasn't changed. */
  readonly bytes?: Buffer;
  readonly validator: string;
}

interface DownloadOptions extends PullOptions {
  readonly limit: number;
  /** Of an earlier download. */
  readonly validator?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/** One file, whole. Messages leave out the URL's query, which may be a credential. */
export function download(url: URL, options: DownloadOptions): Promise<Download> {
  const { registry, session, onProgress, limit, validator } = options;
  const shown = url.origin + url.pathname;
  const headers = { ...options.headers, ...conditionsIn(validator) };
  return retrying(async () => {
    const request = { url, headers, authorization: authorizationAt(url, registry) };
    const response = await send(request, { ...registry, pools: session?.pools });
    const { status } = response;
    if (status !== 200) {
      await response.discard();
      if (status === 304 && validator) return { validator };
      const fix = [401, 403].includes(status)
        ? `Put credentials that it accepts in registry.credentials["${url.host}"].`
        : "Check the address.";
      throw new OlmError(`${shown} answers ${status}. ${fix}`);
    }
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response.body) {
      checkSize(shown, (size += chunk.length), limit);
      chunks.push(chunk);
    }
    return { bytes: Buffer.concat(chunks), validator: validatorOf(response) };
  }, onProgress);
}
