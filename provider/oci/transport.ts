import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { messageOf, OlmError, UnavailableError } from "../common/errors.js";
import { dispatcherFor, isLoopback, proxyFor } from "../common/http.js";
import { textAt } from "../common/json.js";
import { retry } from "../common/retry.js";
import { quoteErrors } from "./error-body.js";
import { checkSize, IMAGE_LIMITS } from "./limits.js";
import type { RegistryOptions } from "./options.js";

export interface HttpRequest {
  readonly url: URL;
  readonly method?: "GET" | "HEAD" | "POST" | "PUT";
  readonly headers?: Readonly<Record<string, string>>;
  /** Sent to the URL's own origin only, as is a body of text, which is a login form. */
  readonly authorization?: string;
  /** A function streams it, anew for each attempt. */
  readonly body?: string | Uint8Array | (() => AsyncIterable<Uint8Array>);
  /** Closes the connection afterwards, so that a load balancer chooses anew for the next request. */
  readonly close?: boolean;
}

export interface HttpResponse {
  /** Who answered, after redirects. */
  readonly url: URL;
  readonly status: number;
  header(name: string): string | undefined;
  /** Read it or call `discard`, to free the connection. */
  readonly body: AsyncIterable<Buffer>;
  discard(): Promise<void>;
  /** Reads a refusal's body. The cause that it gives, as a sentence to append to a message; else empty. */
  explanation(): Promise<string>;
}

/** A failure that the same request may not meet a moment later. */
export class TransientError extends UnavailableError {}

/** The server was reached, and answered 408, 429 or 5xx. */
export class BusyError extends TransientError {
  constructor(
    message: string,
    readonly status: number,
    readonly retryAfterMs: number,
  ) {
    super(message);
  }
}

const ATTEMPTS = { rateLimited: 5, otherwise: 4 };
const LONGEST_RETRY_AFTER_MS = 60_000;
const MOST_REDIRECTS = 10;
const BROKEN_CONNECTION = /^(?:ECONNRESET|EPIPE|EAI_AGAIN|ETIMEDOUT|UND_ERR_SOCKET|UND_ERR_CONNECT_TIMEOUT)$/;
const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY|INVALID_CA|INVALID_PURPOSE/;

export interface SendOptions extends RegistryOptions {
  readonly pools?: Map<string, Promise<Dispatcher>>;
}

function isInsecure(url: URL, options: RegistryOptions = {}): boolean {
  // A URL drops its scheme's default port, which the user may have written.
  const spellings = [url.hostname, `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`];
  return (options.insecureHosts ?? []).some((host) => spellings.includes(host.toLowerCase()));
}

export function allowsPlainHttp(url: URL, options?: RegistryOptions): boolean {
  return isLoopback(url.hostname) || isInsecure(url, options);
}

function certificatesIn(ca: string): string {
  if (!ca.includes("-----BEGIN CERTIFICATE-----"))
    throw new OlmError("registry.ca holds no PEM certificate. Pass the file's content, not its path.");
  return ca.slice(ca.indexOf("-----BEGIN"));
}

function poolFor(url: URL, options: SendOptions = {}): Promise<Dispatcher> {
  const rejectUnauthorized = !isInsecure(url, options);
  const key = JSON.stringify([url.origin, proxyFor(url), rejectUnauthorized, options.ca]);
  const pool =
    options.pools?.get(key) ??
    dispatcherFor(url, { rejectUnauthorized, extraCa: options.ca ? certificatesIn(options.ca) : undefined });
  options.pools?.set(key, pool);
  return pool;
}

function connectionFailure(url: URL, error: unknown): OlmError {
  const code = textAt(error, "code") ?? "";
  if (BAD_CERTIFICATE.test(code))
    return new OlmError(
      `The certificate of ${url.host} is not trusted (${messageOf(error)}). ` +
        "Put its CA in registry.ca, or list the host in registry.insecureHosts. " +
        "The CLI takes a CA as --ca <file> and a host as --insecure-host <host>.",
    );
  const route = proxyFor(url) === undefined ? "" : " through the proxy";
  const reason = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)
    ? "it doesn't speak TLS. To use plain HTTP, list it in registry.insecureHosts (CLI: --insecure-host)"
    : messageOf(error).trim();
  const message = `Can't reach ${url.host}${route}: ${reason}.`;
  return BROKEN_CONNECTION.test(code) ? new TransientError(message) : new UnavailableError(message);
}

async function* bodyOf(url: URL, body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    throw new TransientError(`The download from ${url.host} was cut short (${messageOf(error)}).`);
  }
}

async function sendOnce(request: HttpRequest, options?: SendOptions): Promise<HttpResponse> {
  const { url, method = "GET", authorization } = request;
  const pool = await poolFor(url, options);
  try {
    const { statusCode, headers, body } = await pool.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: { "user-agent": "pulumi-olm", ...request.headers, ...(authorization ? { authorization } : {}) },
      body: typeof request.body === "function" ? Readable.from(request.body(), { objectMode: false }) : request.body,
      reset: request.close,
    });
    // A connection may break before anyone reads the body. The reader still gets the error.
    body.on("error", () => undefined);
    return {
      url,
      status: statusCode,
      header: (name) => (headers[name] === undefined ? undefined : [headers[name]].flat().join(", ")),
      body: bodyOf(url, body),
      discard: () => body.dump().catch(() => undefined),
      explanation: () => quoteErrors(body, request),
    };
  } catch (error) {
    // An `OlmError` comes from the source of a streamed body.
    throw error instanceof OlmError ? error : connectionFailure(url, error);
  }
}

function retryAfterMs(header = ""): number {
  return (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()) || 0;
}

/** Where a `Location` header leads. */
export function locationOf(from: URL, location: string, options?: RegistryOptions): URL {
  const url = URL.parse(location, from.href);
  const mayBePlain = url && (from.protocol === "http:" || allowsPlainHttp(url, options));
  if (!url || !(url.protocol === "https:" || (url.protocol === "http:" && mayBePlain)))
    throw new OlmError(
      `${from.host} redirects to ${url?.host || "an address"}, which is not HTTPS. ` +
        "To allow plain HTTP, list that host in registry.insecureHosts (CLI: --insecure-host).",
    );
  return url;
}

function redirected(request: HttpRequest, location: string, options?: RegistryOptions): HttpRequest {
  const url = locationOf(request.url, location, options);
  if (url.origin === request.url.origin) return { ...request, url };
  const { method, headers, body } = request;
  return { url, method, headers, body: typeof body === "string" ? undefined : body };
}

/** One attempt at a request, following redirects. A server that is failing or busy throws `BusyError`. */
export async function send(request: HttpRequest, options?: SendOptions): Promise<HttpResponse> {
  let next = request;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await sendOnce(next, options);
    const { status } = response;
    if (status === 408 || status === 429 || status >= 500) {
      const meaning = status === 429 ? "too many requests; logging in may raise the limit" : "a fault on its side";
      const delay = retryAfterMs(response.header("retry-after"));
      throw new BusyError(
        `${next.url.host} answers ${status} (${meaning}).${await response.explanation()}`,
        status,
        delay,
      );
    }
    const location = [301, 302, 303, 307, 308].includes(status) ? response.header("location") : undefined;
    if (location === undefined) return response;
    await response.discard();
    next = redirected(next, location, options);
  }
  throw new OlmError(`${request.url.host} redirects more than ${MOST_REDIRECTS} times. Check the address.`);
}

function isRateLimit(error: Error): boolean {
  return error instanceof BusyError && error.status === 429;
}

/** Repeats a whole exchange, download included. A rate limit gets as much patience as Podman has; an outage gets little. */
export function retrying<T>(exchange: () => Promise<T>, onProgress?: (line: string) => void): Promise<T> {
  return retry(exchange, {
    retries: ATTEMPTS.rateLimited - 1,
    minTimeout: 80,
    factor: 3,
    when: (error, attempt) => error instanceof TransientError && (isRateLimit(error) || attempt < ATTEMPTS.otherwise),
    atLeast(error, attempt) {
      const asked = error instanceof BusyError ? Math.min(error.retryAfterMs, LONGEST_RETRY_AFTER_MS) : 0;
      return asked > 0 || !isRateLimit(error) ? asked : 1000 * 2 ** attempt;
    },
    onPause: (error, ms) => onProgress?.(`${error.message} Trying again in ${Math.ceil(ms / 1000)} s.`),
  });
}

/** A small response, whole. */
export async function readDocument(response: HttpResponse, what: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response.body) {
    checkSize(what, (bytes += chunk.length), IMAGE_LIMITS.documentBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}
