import { setTimeout as sleep } from "node:timers/promises";
import type { Dispatcher } from "undici";
import { messageOf, type OlmError, UnavailableError } from "../common/errors.js";
import { dispatcherFor } from "../common/http.js";
import { parseJson, textAt, textsAt } from "../common/json.js";
import { credentialsOf, type Credentials } from "./credentials.js";
import { ApiError, isSchemaMismatch, isWebhookDown, UnauthorizedError } from "./errors.js";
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

function isPassing(error: ApiError): boolean {
  return (error.code === 429 || error.code >= 500) && !isSchemaMismatch(error) && !isWebhookDown(error);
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

  async send(request: ApiRequest): Promise<unknown> {
    let renewed = false;
    for (let attempt = 1; ; attempt++) {
      const opening = await this.currentSession();
      const outcome = await this.attempt(await opening.session, request);
      if ("body" in outcome) return outcome.body;
      const { error, retryAfter = 0 } = outcome;
      if (error instanceof ApiError && error.code === 401) {
        // A probe's 401 may be the answer of a pod or an aggregated server.
        if (renewed) throw request.probe ? error : new UnauthorizedError();
        if (this.session === opening.session) this.session = undefined;
        renewed = true;
        continue;
      }
      const passing = !(error instanceof ApiError) || isPassing(error);
      if (!passing || request.probe || attempt >= ATTEMPTS[this.answered ? "known" : "stranger"]) throw error;
      await sleep(
        Math.max(Math.min(retryAfter, 10) * 1000, Math.min(100 * 2 ** attempt, 5000) * (0.75 + Math.random() / 2)),
      );
    }
  }

  /** Where and how to send a request, for a caller that speaks another protocol. */
  async target(request: ApiRequest): Promise<Target> {
    return targetOf(await (await this.currentSession()).session, request);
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

  private async attempt(
    session: Session,
    request: ApiRequest,
  ): Promise<{ body: unknown } | { error: OlmError; retryAfter?: number }> {
    const { url, headers, dispatcher } = targetOf(session, request);
    try {
      const response = await dispatcher.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: request.method ?? "GET",
        headers,
        body: request.body === undefined ? undefined : JSON.stringify(request.body),
        signal: request.probe ? AbortSignal.timeout(PROBE_TIMEOUT) : undefined,
      });
      const body = decode(await response.body.text(), response.headers["content-type"]);
      this.answered = true;
      if (response.statusCode < 300) return { body };
      return {
        error: new ApiError(response.statusCode, body),
        retryAfter: Number(response.headers["retry-after"]) || 0,
      };
    } catch (cause) {
      const message = `The cluster at ${url.origin} can't be reached: ${messageOf(cause)}. Check the network and the kubeconfig.`;
      return { error: new UnavailableError(message) };
    }
  }
}

function targetOf({ endpoint, credentials, dispatcher }: Session, request: ApiRequest): Target {
  const url = new URL(endpoint.server.pathname.replace(/\/$/, "") + request.path, endpoint.server);
  for (const [name, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(name, value);
  const headers: Target["headers"] = { accept: request.accept ?? "application/json", "user-agent": "pulumi-olm" };
  if (request.body !== undefined) headers["content-type"] = request.contentType ?? "application/json";
  if (credentials.authorization) headers.authorization = credentials.authorization;
  const user = request.impersonate ?? textAt(endpoint.user.fields, "as");
  const groups = request.impersonate ? [] : textsAt(endpoint.user.fields, "as-groups");
  if (user) headers["impersonate-user"] = user;
  if (groups.length > 0) headers["impersonate-group"] = groups;
  return { url, headers, dispatcher };
}
