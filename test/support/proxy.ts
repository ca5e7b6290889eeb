import { join } from "node:path";
import type { TestContext } from "node:test";
import { FaultProxy, type Call } from "../../sandbox/faults/proxy.js";
import type { TestSandbox } from "./sandbox.js";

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
