import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { createServer } from "node:https";
import { connect, type AddressInfo } from "node:net";
import { WebSocketServer, type WebSocket } from "ws";
import type { KeyPair } from "../cluster/certificates.js";
import type { PodRun } from "./pod-run.js";

const PROTOCOL = "v4.channel.k8s.io";
const WAITING: Record<string, string> = {
  ErrImagePull: "image can't be pulled",
  ImagePullBackOff: "trying and failing to pull image",
};

export interface Kubelet {
  readonly port: number;
  stop(): Promise<void>;
}

function readLog(run: PodRun, name: string | undefined, query: URLSearchParams): [status: number, text: string] {
  const container = run.containers.find(({ spec }) => spec.name === name);
  const subject = `container "${name}" in pod "${run.pod.metadata.name}"`;
  if (container === undefined) return [404, `${subject} not found`];
  const { waiting } = container.state;
  const lines = query.get("previous") === "true" ? container.previousLog : container.log;
  if (lines === undefined) return [400, `previous terminated ${subject} not found`];
  if (waiting && !container.lastState.terminated) {
    return [400, `${subject} is waiting to start: ${WAITING[waiting.reason] ?? waiting.reason}`];
  }
  const tail = lines.slice(Math.max(0, lines.length - Number(query.get("tailLines") ?? Infinity)));
  const text = Buffer.from(tail.map((line) => `${line}\n`).join(""));
  return [200, text.subarray(0, Number(query.get("limitBytes") ?? text.length)).toString()];
}

/** Each port has a data channel and an error channel, and each channel opens with the port's number. */
function forward(socket: WebSocket, run: PodRun, ports: readonly number[]): void {
  let open = ports.length;
  const finished = (): void => void (--open === 0 && socket.close());
  const send = (channel: number, data: Buffer): void => socket.send(Buffer.concat([Buffer.of(channel), data]));
  socket.on("error", () => socket.terminate());
  ports.forEach((port, index) => {
    const [data, errors] = [2 * index, 2 * index + 1];
    for (const channel of [data, errors]) send(channel, Buffer.of(port & 0xff, port >> 8));
    const { name, namespace } = run.pod.metadata;
    const fail = (cause: string): void =>
      send(errors, Buffer.from(`error forwarding port ${port} to pod ${name}_${namespace}, uid : ${cause}`));
    const target = run.ports.get(port);
    if (target === undefined) {
      fail(`dial tcp4 127.0.0.1:${port}: connect: connection refused`);
      return finished();
    }
    const upstream = connect({ port: target, host: "127.0.0.1", noDelay: true })
      .on("data", (chunk: Buffer) => send(data, chunk))
      .on("error", (error) => fail(error.message))
      .on("close", finished);
    socket.on("message", (message: Buffer) => message[0] === data && upstream.write(message.subarray(1)));
    socket.on("close", () => upstream.destroy());
  });
}

/** The part of a kubelet's API that serves `pods/log` and, over WebSocket, `pods/portforward`. */
export async function startKubelet(
  tls: KeyPair,
  find: (namespace: string, name: string) => PodRun | undefined,
): Promise<Kubelet> {
  const parse = (
    request: IncomingMessage,
  ): { action?: string; run?: PodRun; container?: string; query: URLSearchParams } => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "https://kubelet");
    const [, action, namespace = "", name = "", container] = pathname.split("/");
    return { action, run: find(namespace, name), container, query };
  };
  const sockets = new WebSocketServer({
    noServer: true,
    handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
  });
  const server = createServer(tls, (request, response) => {
    const { action, run, container, query } = parse(request);
    const [status, text] = action === "containerLogs" && run ? readLog(run, container, query) : [404, "not found"];
    response.writeHead(status, { "content-type": "text/plain" }).end(text);
  });
  server.on("upgrade", (request, socket, head) => {
    const { action, run, query } = parse(request);
    const ports = query.getAll("port").flatMap((list) => list.split(",").map(Number));
    if (action === "portForward" && run && ports.length > 0) {
      sockets.handleUpgrade(request, socket, head, (webSocket) => forward(webSocket, run, ports));
    } else {
      const text = `The simulated node only forwards the ports of its pods, over WebSocket (${PROTOCOL}).`;
      socket.on("error", () => socket.destroy());
      socket.end(`HTTP/1.1 400 Bad Request\r\nContent-Length: ${text.length}\r\n\r\n${text}`);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    async stop() {
      for (const socket of sockets.clients) socket.terminate();
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
