import assert from "node:assert/strict";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { FaultProxy, type Call } from "../../sandbox/faults/proxy.js";
import { waitFor, type TestSandbox } from "./sandbox.js";
import type { Stack } from "./stack.js";

/** A proxy before the sandbox's API server, which stops with the test. */
export async function proxyFor(t: TestContext, sandbox: TestSandbox) {
  const proxy = await FaultProxy.start(sandbox.api.credentials, join(sandbox.tempFolder("proxy"), "kubeconfig"));
  t.after(() => proxy.stop());
  return proxy;
}

/** A delete asks for its dry run in the body, and any other write in the query. */
export function isWrite({ method, url, body }: Call) {
  return method !== "GET" && !url.searchParams.has("dryRun") && !(method === "DELETE" && body.includes('"dryRun"'));
}

/** Runs a command until a chosen write has reached the API server, and kills it before the answer. */
export async function killAt(
  stack: Stack,
  command: "up" | "destroy",
  proxy: FaultProxy,
  isChosen: (call: Call) => boolean,
) {
  let [held, ended] = [false, false];
  proxy.intercept = async (call, forward) => {
    const answer = await forward();
    if (!isWrite(call) || answer.status >= 300 || !isChosen(call)) return answer;
    held = true;
    return "hold";
  };
  const running = stack.spawn(command, "--yes", "--skip-preview");
  void running.result.then(() => (ended = true));
  await waitFor("the chosen write", () => held || ended);
  const { output } = await running.kill();
  assert.ok(held, `The chosen write never came:\n${output}`);
  proxy.intercept = (_call, forward) => forward();
  await stack.pulumi("cancel", "--yes");
}
