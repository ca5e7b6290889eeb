import { Duplex } from "node:stream";
import { UnavailableError } from "../common/errors.js";
import type { Target } from "./transport.js";

const DATA_CHANNEL = 0;
const PORT_PREFIX_BYTES = 2;

/** One TCP stream over the kubelet's WebSocket protocol: each frame starts with its channel, each channel with the port. */
export async function openPortForward({ url, headers, dispatcher }: Target): Promise<Duplex> {
  const { WebSocket } = await import("undici");
  const socket = new WebSocket(url.href.replace(/^http/, "ws"), {
    protocols: ["v4.channel.k8s.io"],
    headers: Object.entries(headers).flatMap(([name, value]) =>
      [value].flat().map((each): [string, string] => [name, each]),
    ),
    dispatcher,
  });
  socket.binaryType = "arraybuffer";
  const stream = new Duplex({
    read: () => undefined,
    write(chunk: Buffer, _encoding, done) {
      socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]));
      done();
    },
    destroy(error, done) {
      socket.close();
      done(error);
    },
  });
  const started = new Set<number | undefined>();
  socket.addEventListener("message", ({ data }) => {
    const frame = Buffer.from(data as ArrayBuffer);
    const payload = frame.subarray(started.has(frame[0]) ? 1 : 1 + PORT_PREFIX_BYTES);
    started.add(frame[0]);
    if (payload.length === 0) return;
    if (frame[0] === DATA_CHANNEL) stream.push(payload);
    else stream.destroy(new UnavailableError(`The port-forward failed: ${payload.toString()}`));
  });
  socket.addEventListener("close", () => stream.push(null));
  await new Promise((opened, failed) => {
    socket.addEventListener("open", opened);
    socket.addEventListener("error", () =>
      failed(
        new UnavailableError(
          `The API server refused a port-forward to ${url.pathname}. It needs "get" and "create" on pods/portforward.`,
        ),
      ),
    );
  });
  return stream;
}
