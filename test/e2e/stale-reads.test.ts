import assert from "node:assert/strict";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { packageName } from "../../sandbox/faults/operator.js";
import { FaultProxy, refusal, type Interceptor } from "../../sandbox/faults/proxy.js";
import { writeOf } from "../../sandbox/faults/writes.js";
import { useSandbox } from "../support/sandbox.js";
import { BROKEN, configMap, Scenario } from "../support/scenario.js";

const sandbox = useSandbox({ kubernetesPlugin: false });
const proxies: FaultProxy[] = [];
let serial = 0;
after(() => proxies.forEach((proxy) => proxy.stop()));

/** An operator at 1.0.0 with a ConfigMap, which its broken 2.0.0 changes. */
async function installed() {
  const name = packageName(++serial);
  const proxy = await FaultProxy.start(sandbox.api.credentials, join(sandbox.tempFolder(), "kubeconfig"));
  proxies.push(proxy);
  const shipping = (mode) => ({ objects: [configMap(name, { mode })] });
  const operator = new Scenario(sandbox, name, proxy.kubeconfig).publish(shipping("old"), {
    ...shipping("new"),
    ...BROKEN,
  });
  operator.options = { ...operator.options, namespace: "default", graceSeconds: 1 };
  await operator.up("1.0.0");
  const settings = configMap(name, {}, "default");
  /** Stands in for the first such write to the ConfigMap. */
  const atFirst = (verb: string, intercept: Interceptor) => {
    let isFirst = true;
    proxy.intercept = (call, forward) => {
      if (!isFirst || !writeOf(call, new Map())?.action.startsWith(`${verb} configmaps `)) return forward();
      isFirst = false;
      return intercept(call, forward);
    };
  };
  return { operator, settings, atFirst };
}

describe("a write that rests on an earlier read", { concurrency: true }, () => {
  const outcomes: Record<string, Interceptor> = {
    "meets a conflict": (_call, forward) => forward(),
    "is refused": () => Promise.resolve(refusal(403, "a policy forbids it")),
  };
  for (const [outcome, intercept] of Object.entries(outcomes))
    test(`and ${outcome} is rolled back to the edit that was made since`, async () => {
      const { operator, settings, atFirst } = await installed();
      atFirst("apply", async (call, forward) => {
        await sandbox.patch(settings, { data: { mode: "edited" } });
        return intercept(call, forward);
      });
      assert.match(await operator.fails("2.0.0"), /rolled back to 1\.0\.0/);
      assert.deepEqual((await sandbox.get(settings)).data, { mode: "edited" });
    });

  test("and whose answer is lost is still rolled back", async () => {
    const { operator, settings, atFirst } = await installed();
    atFirst("apply", (_call, forward) => forward().then(() => "drop"));
    assert.match(await operator.fails("2.0.0"), /rolled back to 1\.0\.0/);
    assert.deepEqual((await sandbox.get(settings)).data, { mode: "old" });
  });

  test("deletes nothing that has gained an owner since", async () => {
    const { operator, settings, atFirst } = await installed();
    const labels = { "owner.pulumi-olm.dev/another": "true" };
    atFirst("delete", async (_call, forward) => {
      await sandbox.patch(settings, { metadata: { labels } });
      return forward();
    });
    await operator.driver.destroy();
    const owners = Object.keys((await sandbox.get(settings)).metadata.labels).filter((key) => key.startsWith("owner."));
    assert.deepEqual(owners, Object.keys(labels));
  });
});
