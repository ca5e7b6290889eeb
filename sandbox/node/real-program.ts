import { copyFile, cp, link, mkdir, mkdtemp, readFile, realpath, rename, writeFile } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { assertCanMakeNetwork, withOnlyLoopback } from "../namespaces.js";
import { start, type Running } from "../processes.js";
import type { ContainerConfig } from "./container-init.js";
import { expand } from "./inputs.js";
import type { AttachContext, Attached, Attachment, Container, Pod } from "./model.js";
import { relay } from "./relay.js";

export interface RealProgram {
  readonly image: Attachment["image"];
  /** The executable, which takes the place of the first word of the container's command. */
  readonly path: string;
  /** What an executable that isn't static needs of this machine's files, such as its loader. It sees no others. */
  readonly libraries?: readonly string[];
  /** Holds each container's files, and is the caller's to remove. */
  readonly folder: string;
  /** Gets each line that any of its containers logs, which outlives the pod's own log. */
  readonly onLog?: (line: string, pod: Pod) => unknown;
}

/** Writes what has changed, each file at once, as the program may be watching it. */
async function writeFiles(root: string, files: Readonly<Record<string, string>>): Promise<void> {
  const draft = join(root, "../draft");
  for (const [path, content] of Object.entries(files)) {
    const target = join(root, resolve("/", path));
    if ((await readFile(target, "utf8").catch(() => undefined)) === content) continue;
    await mkdir(dirname(target), { recursive: true });
    await writeFile(draft, content);
    await rename(draft, target);
  }
}

function probedPort({ readinessProbe, ports = [] }: Container): number | undefined {
  const port = readinessProbe?.httpGet?.port;
  return typeof port === "string" ? ports.find(({ name }) => name === port)?.containerPort : port;
}

async function untilReady({ readinessProbe }: Container, port: number | undefined, signal: AbortSignal): Promise<void> {
  await sleep((readinessProbe?.initialDelaySeconds ?? 0) * 1000, undefined, { signal });
  if (port === undefined) return;
  const url = `http://127.0.0.1:${port}${resolve("/", readinessProbe?.httpGet?.path ?? "")}`;
  while (!(await fetch(url, { signal }).catch(() => undefined))?.ok) await sleep(250, undefined, { signal });
}

async function terminate(running: Running, graceSeconds: number): Promise<void> {
  if (running.pid !== undefined) process.kill(running.pid, "SIGTERM");
  await Promise.race([running.result, sleep(graceSeconds * 1000, undefined, { ref: false })]);
  await running.kill();
}

async function makeRoot(root: string, { path, libraries = [] }: RealProgram): Promise<void> {
  await mkdir(join(root, "tmp"), { recursive: true });
  const [source, target] = [await realpath(path), join(root, "program")];
  await link(source, target).catch(() => copyFile(source, target));
  for (const library of libraries) await cp(library, join(root, library), { dereference: true });
}

async function startContainer(program: RealProgram, pod: Pod, context: AttachContext): Promise<Attached> {
  const { container } = context;
  const folder = await mkdtemp(join(program.folder, "container-"));
  const root = join(folder, "root");
  await makeRoot(root, program);
  await writeFiles(root, context.files);

  const socket = (port: number): { path: string } => ({ path: join(folder, `${port}.sock`) });
  const apiPort = Number(new URL(context.api.credentials.server).port);
  const probed = probedPort(container);
  const declared = (container.ports ?? []).map(({ containerPort }) => containerPort);
  const served = [...new Set(probed === undefined ? declared : [...declared, probed])];
  const relays = [await relay(socket(apiPort), { port: apiPort })];
  const ports: Record<number, number> = {};
  for (const port of served) {
    const server = await relay({ port: 0 }, socket(port));
    relays.push(server);
    ports[port] = (server.address() as AddressInfo).port;
  }

  const service = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(apiPort) };
  // A container runtime sets HOME, to the root folder where the image has no passwd entry.
  const env = { HOSTNAME: pod.metadata.name, HOME: "/", ...service, ...context.env };
  const args = [...(container.command?.slice(1) ?? []), ...(container.args ?? [])].map((arg) => expand(arg, env));
  const config: ContainerConfig = {
    root,
    command: ["/program", ...args],
    env,
    relays: [[{ port: apiPort }, socket(apiPort)], ...served.map((port) => [socket(port), { port }] as const)],
  };
  await writeFile(join(folder, "config.json"), JSON.stringify(config));

  const output = new PassThrough();
  createInterface({ input: output }).on("line", (line) => {
    context.log(line);
    program.onLog?.(line, pod);
  });
  const init = [process.execPath, join(__dirname, "container-init.js"), join(folder, "config.json")];
  const [command, ...rest] = withOnlyLoopback(init);
  const onOutput = (text: string): unknown => output.write(text);
  const running = start(command, rest, { env: { PATH: process.env.PATH }, keep: 1000, onOutput });
  const ended = new AbortController();
  context.watchFiles((files) => writeFiles(root, files), ended.signal);
  const exited = running.result.then(({ code }) => {
    output.end();
    for (const server of relays) server.close();
    ended.abort();
    return `exit status ${code}`;
  });
  const stop = (): unknown => ended.signal.aborted || terminate(running, pod.spec.terminationGracePeriodSeconds ?? 30);
  try {
    await untilReady(container, probed && ports[probed], AbortSignal.any([ended.signal, context.signal]));
  } catch {
    await stop();
    throw new Error(await exited);
  }
  return { ports, exited, stop };
}

/**
 * Runs a real program for the serving containers of an image. Each has a root folder and a network namespace of its
 * own, from which only the API server can be reached, and is ready once its HTTP readiness probe has passed.
 */
export function realProgram(program: RealProgram): Attachment {
  assertCanMakeNetwork("A real operator listens on every interface");
  return { image: program.image, start: (pod, context) => startContainer(program, pod, context) };
}
