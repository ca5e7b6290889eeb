import { once } from "node:events";
import { connect, createServer, type Server } from "node:net";

/** A port of loopback, or a Unix socket. Only the socket can be reached from another network namespace. */
export type Endpoint = { readonly port: number } | { readonly path: string };

/** Joins each connection that `from` accepts to a new one to `to`. */
export async function relay(from: Endpoint, to: Endpoint): Promise<Server> {
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", noDelay: true, ...to });
    client.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => client.destroy()).pipe(client);
  });
  await once(server.listen({ host: "127.0.0.1", ...from }), "listening");
  return server;
}
