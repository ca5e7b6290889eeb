import type { Dispatcher } from "undici";
import { messageOf, UnavailableError } from "../common/errors.js";
import { dispatcherFor } from "../common/http.js";
import { isObject, parseJson, textAt, textsAt, type JsonObject } from "../common/json.js";
import { unicodeEscape } from "../common/printable.js";
import { retry } from "../common/retry.js";
import { credentialsOf, type Credentials } from "./credentials.js";
import { ApiError, hasCode, isSchemaMismatch, isWebhookDown, UnauthorizedError } from "./errors.js";
import { endpointOf, pemOf, type Connection, type Endpoint } from "./kubeconfig.js";

export interface ApiRequest {
  readonly method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
  readonly impersonate?: string;
  /** For a question whose failure is itself the answer: one attempt, and a short wait. */
  readonly probe?: boolean;
  /** That wait, in ms. */
  readonly probeTimeout?: number;
}

interface Session {
  readonly endpoint: Endpoint;
  readonly credentials: Credentials;
  readonly dispatcher: Dispatcher;
}

export interface Target {
  readonly url: URL;
  readonly headers: Record<string, string | string[]>;
  readonly dispatcher: Dispatcher;
}

/** About 20 s of retries in all; a cluster that has never answered gets about 1.5 s. */
const ATTEMPTS = { known: 9, stranger: 4 };
const PROBE_TIMEOUT = 10_000;

function isPassing(error: Error): boolean {
  if (!(error instanceof ApiError)) return error instanceof UnavailableError;
  return (error.code === 429 || error.code >= 500) && !isSchemaMismatch(error) && !isWebhookDown(error);
}

/** The API server reads an apply as YAML, which folds the line breaks among these characters and refuses the others. */
function encode(body: unknown): string {
  return JSON.stringify(body).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}

function decode(text: string, contentType: unknown): unknown {
  if (!String(contentType).includes("json")) return text;
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/** Authenticated requests to one API server, with retries and renewal of credentials. */
export class Transport {
  private session?: Promise<Session>;
  private answered = false;

  constructor(private readonly connection: Connection) {}

  send(request: ApiRequest): Promise<unknown> {
    return retry(() => this.authenticated(request), {
      retries: request.probe ? 0 : ATTEMPTS.known - 1,
      minTimeout: 140,
      maxTimeout: 5000,
      when: (error, attempt) => isPassing(error) && (this.answered || attempt < ATTEMPTS.stranger),
      atLeast: (error) => (error instanceof ApiError ? Math.min(error.retryAfterSeconds, 10) * 1000 : 0),
    });
  }

  /** The server's URL, without any credentials that it holds. */
  async address(): Promise<string> {
    const { origin, pathname } = (await (await this.currentSession()).session).endpoint.server;
    return origin + pathname;
  }

  /** Where and how to send a request, for a caller that speaks another protocol. */
  async target(request: ApiRequest): Promise<Target> {
    return targetOf(await (await this.currentSession()).session, request);
  }

  private async authenticated(request: ApiRequest, renewed = false): Promise<unknown> {
    const { session } = await this.currentSession();
    try {
      return await this.attempt(await session, request);
    } catch (error) {
      if (!hasCode(error, 401)) throw error;
      // A probe's 401 may be the answer of a pod or an aggregated server.
      if (renewed) throw request.probe ? error : new UnauthorizedError();
      if (this.session === session) this.session = undefined;
      return this.authenticated(request, true);
    }
  }

  private async currentSession(): Promise<{ session: Promise<Session> }> {
    const held = this.session;
    const expires = await held?.then(
      ({ credentials }) => credentials.expires ?? Infinity,
      () => 0,
    );
    if (this.session === held && (expires ?? 0) <= Date.now()) this.session = undefined;
    return { session: (this.session ??= this.open()) };
  }

  private async open(): Promise<Session> {
    const endpoint = endpointOf(this.connection);
    const credentials = await credentialsOf(endpoint);
    const { fields } = endpoint.cluster;
    const tls = {
      ca: pemOf(endpoint.cluster, "certificate-authority"),
      cert: credentials.cert,
      key: credentials.key,
      servername: textAt(fields, "tls-server-name"),
      rejectUnauthorized: fields["insecure-skip-tls-verify"] !== true,
    };
    return {
      endpoint,
      credentials,
      dispatcher: await dispatcherFor(endpoint.server, tls, textAt(fields, "proxy-url") || undefined),
    };
  }

  private async attempt(session: Session, request: ApiRequest): Promise<unknown> {
    const { url, headers, dispatcher } = targetOf(session, request);
    try {
      const response = await dispatcher.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: request.method ?? "GET",
        headers,
        body: request.body === undefined ? undefined : encode(request.body),
        signal: request.probe ? AbortSignal.timeout(request.probeTimeout ?? PROBE_TIMEOUT) : undefined,
      });
      const body = decode(await response.body.text(), response.headers["content-type"]);
      this.answered = true;
      if (response.statusCode < 300) return body;
      throw new ApiError(response.statusCode, body, Number(response.headers["retry-after"]) || 0);
    } catch (cause) {
      if (cause instanceof ApiError) throw cause;
      const message = `The cluster at ${url.origin} can't be reached: ${messageOf(cause)}. Check the network and the kubeconfig.`;
      throw new UnavailableError(message);
    }
  }
}

/** Whom a kubeconfig's user acts as. The keys of extras hold characters that a header's name can't. */
function impersonationOf(user: JsonObject): Target["headers"] {
  const extra = user["as-user-extra"];
  const escaped = (key: string): string => encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
  const headers: [string, string | string[]][] = [
    ["impersonate-user", textAt(user, "as") ?? ""],
    ["impersonate-uid", textAt(user, "as-uid") ?? ""],
    ["impersonate-group", textsAt(user, "as-groups")],
  ];
  for (const key of isObject(extra) ? Object.keys(extra) : [])
    headers.push([`impersonate-extra-${escaped(key)}`, textsAt(extra, key)]);
  return Object.fromEntries(headers.filter(([, value]) => value.length > 0));
}

function targetOf({ endpoint, credentials, dispatcher }: Session, request: ApiRequest): Target {
  const url = new URL(endpoint.server.pathname.replace(/\/$/, "") + request.path, endpoint.server);
  for (const [name, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(name, value);
  const headers: Target["headers"] = { accept: request.accept ?? "application/json", "user-agent": "pulumi-olm" };
  if (request.body !== undefined) headers["content-type"] = request.contentType ?? "application/json";
  if (credentials.authorization) headers.authorization = credentials.authorization;
  const actingAs = impersonationOf(request.impersonate ? { as: request.impersonate } : endpoint.user.fields);
  return { url, headers: { ...headers, ...actingAs }, dispatcher };
}

/** How requests reach an API server. The simulation has one in memory. */
export type ApiTransport = Pick<Transport, "send" | "target" | "address">;
