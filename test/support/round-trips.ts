import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isTrue } from "../../provider/k8s/types.js";
import { ignoring } from "../../sandbox/cluster/api.js";
import { passThrough, type Answer, type Call, type FaultProxy } from "../../sandbox/faults/proxy.js";
import { writeOf } from "../../sandbox/faults/writes.js";
import type { Running } from "../../sandbox/processes.js";
import { waitFor, type TestSandbox } from "./sandbox.js";

const LOOK_EVERY = 20;
/** Together longer than the first pause of a poll, so that a request which follows one joins its wave. */
const QUIET_LOOKS = 5;

function ifAlive<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Whether any thread of the process, or of one below it, runs or waits for a core or a disk. Linux only. */
function isBusy(pid: string): boolean {
  return (ifAlive(() => readdirSync(`/proc/${pid}/task`)) ?? []).some((thread) => {
    const read = (file) => ifAlive(() => readFileSync(`/proc/${pid}/task/${thread}/${file}`, "utf8")) ?? "";
    return /\) [RD] /.test(read("stat")) || read("children").split(" ").filter(Boolean).some(isBusy);
  });
}

const titleOf = ({ method, url }: Call) =>
  `${method} ${url.pathname}${url.searchParams.has("dryRun") ? "?dryRun" : ""}`;

/** Waits until Kubernetes has done what a write asks of it, so that whoever waits for that has to look just once. */
async function settled({ api }: TestSandbox, { method, url }: Call, answer: Answer) {
  if (method === "GET" || answer.status >= 300 || url.searchParams.has("dryRun")) return;
  const read = (path) => api.request<any>("GET", path).catch(ignoring(404, 429));
  const { kind, metadata, spec } = JSON.parse(answer.body.toString());
  const path = method === "POST" ? `${url.pathname}/${metadata?.name}` : url.pathname;
  // The API server's cache is the last to know.
  const cached = () => read(`${path}?resourceVersion=0`);
  if (method === "DELETE") return waitFor(`${path} to go`, async () => !(await cached()));
  if (kind === "Deployment")
    return waitFor(`the pods of ${path}`, async () => {
      const { status } = await read(path);
      const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
      return status.observedGeneration === metadata.generation && counts.every((count) => count === spec.replicas);
    });
  if (kind !== "CustomResourceDefinition") return;
  await waitFor(`${path} to be established`, async () => isTrue((await cached()) ?? {}, "Established"));
  for (const { name } of spec.versions.filter(({ served }) => served))
    for (const served of [`/apis/${spec.group}/${name}`, `/apis/${spec.group}/${name}/${spec.names.plural}`])
      await waitFor(served, () => read(served));
}

/**
 * The requests of one command, in waves. Each request is held until the command has nothing left to do but wait, and
 * then all are answered together. So the number of waves is that of the round trips which follow one another, however
 * slow the machine is. Left out are a lock's heartbeats, and the look at a Deployment that waits for its pods.
 */
export async function wavesOf(sandbox: TestSandbox, proxy: FaultProxy, command: Running): Promise<string[][]> {
  const waves: string[][] = [];
  const held: { call: Call; forward: () => Promise<Answer>; release: (answer: Answer) => void }[] = [];
  const records = new Map();
  const rollingOut = new Set<string>();
  let [quiet, ended] = [0, false];
  proxy.intercept = (call, forward) => {
    quiet = 0;
    const write = writeOf(call, records);
    if (write?.record) records.set(write.package, write.record);
    const isHeartbeat = call.method === "PUT" && !write;
    return isHeartbeat ? forward() : new Promise((release) => held.push({ call, forward, release }));
  };
  const result = command.result.finally(() => (ended = true));
  while (!ended) {
    await sleep(LOOK_EVERY);
    quiet = held.length === 0 || isBusy(String(command.pid)) ? 0 : quiet + 1;
    if (quiet < QUIET_LOOKS) continue;
    const wave = held.splice(0);
    const counted = wave.filter(({ call }) => !(call.method === "GET" && rollingOut.delete(call.url.pathname)));
    if (counted.length > 0) waves.push(counted.map(({ call }) => titleOf(call)).sort());
    const answered = wave.map(async ({ call, forward, release }) => {
      const answer = await forward();
      await settled(sandbox, call, answer);
      if (answer.status < 300 && writeOf(call, records)?.action.includes(" deployments "))
        rollingOut.add(call.url.pathname);
      return () => release(answer);
    });
    for (const release of await Promise.all(answered)) release();
  }
  proxy.intercept = passThrough;
  const { code, output } = await result;
  assert.equal(code, 0, output);
  return waves;
}
