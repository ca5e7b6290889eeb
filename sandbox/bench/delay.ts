import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

export interface DelayedPort {
  readonly port: number;
  close(): void;
}

/** Timers of one length fire in the order in which they were set, so the bytes keep theirs. */
function relay(from: Socket, to: Socket, milliseconds: number): void {
  from.on("data", (chunk) => setTimeout(() => to.writable && to.write(chunk), milliseconds));
  from.on("end", () => setTimeout(() => to.end(), milliseconds));
}

/**
 * Puts a loopback port a round trip away. It relays TCP, so TLS, HTTP/2 and watches pass as they are. It doesn't limit
 * bandwidth, and loses no packet.
 */
export async function delayPort(target: number, roundTripMs: number): Promise<DelayedPort> {
  const sockets = new Set<Socket>();
  const options = { allowHalfOpen: true, noDelay: true };
  const server = createServer(options, (client) => {
    const upstream = connect({ ...options, host: "127.0.0.1", port: target });
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on("close", () => sockets.delete(socket));
      socket.on("error", () => setTimeout(() => [client, upstream].map((each) => each.destroy()), roundTripMs / 2));
    }
    // The kernel has answered TCP's handshake at once, which would have taken a round trip.
    setTimeout(() => relay(client, upstream, roundTripMs / 2), roundTripMs);
    relay(upstream, client, roundTripMs / 2);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
