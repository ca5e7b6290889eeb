import { connect } from "node:net";
import { pipeline } from "node:stream";
import type { TestContext } from "node:test";
import timers from "node:timers/promises";
import { serve } from "./registry.js";

/** Ends each pause between retries at once. Returns a reader of how many ms were skipped since it was last called. */
export function skipPauses(t: TestContext) {
  let skipped = 0;
  const real = globalThis.setTimeout;
  t.mock.method(timers, "setTimeout", (ms: number) => Promise.resolve((skipped += ms)));
  t.mock.method(globalThis, "setTimeout", (run: (...args: unknown[]) => void, ms: number, ...args: unknown[]) => {
    const timer = real(run, ms, ...args);
    queueMicrotask(() => {
      // The HTTP client's own timers don't keep a process alive, and stay as they are.
      if (!timer.hasRef()) return;
      clearTimeout(timer);
      skipped += ms;
      run(...args);
    });
    return timer;
  });
  return () => {
    const ms = skipped;
    skipped = 0;
    return ms;
  };
}

/** Sets variables for one test, and clears the machine's proxies. */
export function useEnv(t: TestContext, variables: NodeJS.ProcessEnv = {}) {
  const before = { ...process.env };
  const assign = (values: NodeJS.ProcessEnv) => {
    for (const [name, value] of Object.entries(values))
      if (value === undefined) Reflect.deleteProperty(process.env, name);
      else process.env[name] = value;
  };
  const proxies = Object.keys(before).filter((name) => /_proxy$/i.test(name));
  const changes = { ...Object.fromEntries(proxies.map((name) => [name, undefined])), ...variables };
  assign(changes);
  t.after(() => assign(Object.fromEntries(Object.keys(changes).map((name) => [name, before[name]]))));
}

/** A proxy whose every tunnel ends at one loopback port. `tunnels` lists what was asked for, and with which login. */
export async function startTunnel(t: TestContext, port: number) {
  const tunnels: unknown[][] = [];
  const { server, host, stop } = await serve((_request, response) => response.writeHead(400).end());
  server.on("connect", ({ url, headers }, socket) => {
    tunnels.push([url, headers["proxy-authorization"]]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => undefined);
    t.signal.addEventListener("abort", () => socket.destroy());
  });
  t.after(() => void stop());
  return { host, tunnels };
}
