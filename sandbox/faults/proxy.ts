import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { Agent, request } from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { kubeconfigText, type Credentials } from "../cluster/api.js";

export interface Call {
  readonly method: string;
  readonly url: URL;
  readonly body: Buffer;
}

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer | string;
}

/** `"drop"` cuts the connection, and `"hold"` leaves it open with no answer. */
export type Outcome = Answer | "drop" | "hold";

/** Decides what becomes of one call. It reaches the API server only through `forward`. */
export type Interceptor = (call: Call, forward: () => Promise<Answer>) => Promise<Outcome>;

export const passThrough: Interceptor = (_call, forward) => forward();

/** A failure as the API server would word it. */
export function refusal(status: number, message: string, headers: IncomingHttpHeaders = {}): Answer {
  const body = JSON.stringify({ apiVersion: "v1", kind: "Status", status: "Failure", code: status, message });
  return { status, headers: { "content-type": "application/json", ...headers }, body };
}

/** Stands before an API server, on loopback. It adds no credentials, and carries no watches. */
export class FaultProxy {
  intercept = passThrough;
  private readonly agent: Agent;
  private readonly server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (incoming, response) => {
    this.serve(incoming, response).catch(() => response.destroy());
  });

  private constructor(
    private readonly upstream: Credentials,
    readonly kubeconfig: string,
  ) {
    this.agent = new Agent({ ca: upstream.ca, keepAlive: true, timeout: 30_000 });
  }

  /** Writes a kubeconfig that leads through the proxy to the given path. */
  static async start(upstream: Credentials, kubeconfig: string): Promise<FaultProxy> {
    const proxy = new FaultProxy(upstream, kubeconfig);
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    const server = `http://127.0.0.1:${(proxy.server.address() as AddressInfo).port}`;
    await writeFile(kubeconfig, kubeconfigText({ ...upstream, server }), { mode: 0o600 });
    return proxy;
  }

  stop(): void {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    // Only the path is the caller's: the host is always the API server.
    const { pathname, search } = new URL(incoming.url ?? "/", this.upstream.server);
    const url = Object.assign(new URL(this.upstream.server), { pathname, search });
    const call = { method: incoming.method ?? "GET", url, body: await buffer(incoming) };
    const outcome = await this.intercept(call, () => this.forward(call, incoming.headers));
    if (outcome === "drop") response.destroy();
    else if (outcome !== "hold") response.writeHead(outcome.status, outcome.headers).end(outcome.body);
  }

  private async forward({ method, url, body }: Call, given: IncomingHttpHeaders): Promise<Answer> {
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      const headers = { ...given, host: url.host };
      request(url, { method, headers, agent: this.agent }, resolve).on("error", reject).end(body);
    });
    return { status: answer.statusCode ?? 502, headers: answer.headers, body: await buffer(answer) };
  }
}
