import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import type { Duplex } from "node:stream";

/** The loopback port that stands for an address in the cluster, if any does. */
export type Router = (host: string, port: number) => number | undefined;

/** Takes every connection that the API server makes, and joins it to a loopback port or refuses it. */
export async function startEgress(socketPath: string, route: Router): Promise<() => Promise<void>> {
  const clients = new Set<Duplex>();
  const server = createServer().on("connect", (request, client: Duplex, head: Buffer) => {
    clients.add(client);
    client.on("close", () => clients.delete(client)).on("error", () => client.destroy());
    const refuse = (): void => void client.end("HTTP/1.1 502 connection refused\r\nContent-Length: 0\r\n\r\n");
    const [, host = "", port] = /^(.*):(\d+)$/.exec(request.url ?? "") ?? [];
    // A webhook may name a test's server by URL.
    const target = host === "127.0.0.1" || host === "localhost" ? Number(port) : route(host, Number(port));
    if (target === undefined) return refuse();
    const upstream = connect({ port: target, host: "127.0.0.1", noDelay: true }).once("error", refuse);
    client.on("close", () => upstream.destroy());
    upstream.on("connect", () => {
      upstream.off("error", refuse).on("error", () => client.destroy());
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      upstream.write(head);
      client.pipe(upstream).pipe(client);
    });
  });
  await once(server.listen(socketPath), "listening");
  return async () => {
    for (const client of clients) client.destroy();
    await once(server.close(), "close");
  };
}
