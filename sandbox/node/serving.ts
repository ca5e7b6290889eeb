import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Attached } from "./model.js";

/** Where a rendered pod has its webhooks' key pair, less `.crt` and `.key`. */
export const WEBHOOK_FILES = "/tmp/k8s-webhook-server/serving-certs/tls";

/** Starts a server on loopback, and gives what an attachment returns to have it answer at these ports of its pod. */
export async function serveAt(
  server: Server,
  ...containerPorts: number[]
): Promise<Required<Omit<Attached, "exited">>> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    ports: Object.fromEntries(containerPorts.map((containerPort) => [containerPort, port])),
    stop: () => server.close().closeAllConnections(),
  };
}
