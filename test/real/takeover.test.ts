import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { RECORD_TYPE } from "../../provider/record/crd.js";
import { refusal, type Call } from "../../sandbox/faults/proxy.js";
import { program } from "../support/installed.js";
import { OlmOperator } from "../support/olm-operator.js";
import { isWrite, proxyFor } from "../support/proxy.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ olm: true, kubernetesPlugin: false });

async function assertUndisturbed(stopClient) {
  const { rounds, problems } = await stopClient();
  assert.deepEqual(problems, []);
  assert.ok(rounds > 20, `The client made only ${rounds} rounds.`);
}

test("pulumi takes an operator over with no gap, across a network that OLM always outruns", async (t) => {
  const proxy = await proxyFor(t, sandbox);
  const operator = await new OlmOperator(sandbox, "lamps").installWithOlm();
  const condition = operator.ref("OperatorCondition", "lamps.v1.0.0", "operators.coreos.com/v2");
  const overrides = [{ type: "Upgradeable", status: "True", reason: "Admin", message: "checked" }];
  await sandbox.patch(condition, { spec: { overrides } });
  const uids = await operator.uids();
  assert.ok((await operator.remainsOfOlm()).length > 20);
  const writes: string[] = [];
  proxy.intercept = async (call, forward) => {
    if (isWrite(call) && !call.url.pathname.includes("authorization.k8s.io/v1/self")) writes.push(call.url.pathname);
    await sleep(100);
    return forward();
  };
  const source = (options: object) =>
    program(`
      const catalog = new olm.Catalog("catalog", ${JSON.stringify(operator.options.catalog)});
      new olm.Extension("lamps", { package: "lamps", catalogs: [catalog], stableSeconds: 1, ...${JSON.stringify(options)} });`);
  const stack = await Stack.create(sandbox, source({}), { env: { KUBECONFIG: proxy.kubeconfig } });
  assert.match(await stack.fails.preview(), /Take it over with adopt: \{ olm: true \}/);

  await stack.write(source({ adopt: { olm: true } }));
  const preview = await stack.ok.preview();
  assert.match(preview, /lamps 1\.0\.0 is taken over from OLM, in place:.*\s+1\. Delete Subscription lamps\/lamps/);
  assert.match(preview, /delete OLM's .*ValidatingWebhookConfiguration validating\.lamps/);
  assert.deepEqual(writes, []);

  const stopClient = operator.startClient();
  t.after(stopClient);
  assert.doesNotMatch(await stack.ok.up(), /turned off the conversion/);
  // Wakes OLM for the namespace, so that it would fight back now.
  await sandbox.createNamespace("latecomer");
  await sleep(5000);
  await assertUndisturbed(stopClient);
  assert.deepEqual(await operator.uids(), uids);
  assert.deepEqual(await operator.remainsOfOlm(), []);
  assert.deepEqual((await sandbox.get(condition)).spec.overrides, overrides);
  await stack.write(source({ adopt: { olm: true }, version: "1.0.0" }));
  await stack.ok.up();
  await stack.ok.preview("--refresh", "--expect-no-changes");

  await stack.write(source({ version: "2.0.0" }));
  await stack.ok.up();
  assert.equal(await operator.image(), "example.com/lamps:v2.0.0");
  await sandbox.delete(operator.widget("first"));
  const output = await stack.ok.destroy();
  const isLeft = (key: string) =>
    key.includes("lamps") && !/^(Namespace|OperatorGroup|Event)|olm\.og\.|default$|root-ca/.test(key);
  const left = async () => Object.keys(await sandbox.snapshot()).filter(isLeft);
  await waitFor("it to be gone", async () => (await left()).length === 0, 30).catch(() => undefined);
  assert.deepEqual(await left(), [], output);
});

test("killed after any write, the next run finishes the job", async (t) => {
  const proxy = await proxyFor(t, sandbox);
  const operator = await new OlmOperator(sandbox, "clocks", proxy.kubeconfig).installWithOlm();
  const uids = await operator.uids();
  // A run repeats the writes that its record doesn't list, so each run dies after the first that is new.
  const made = new Set<string>();
  const signatureOf = ({ method, url, body }: Call) => {
    const { spec, metadata } = JSON.parse(body.toString());
    const record = url.pathname.includes("pulumi-olm.dev/") && [spec.phase, spec.fromOlm, spec.inventory.length];
    return JSON.stringify([method, url.pathname, url.search, record || [metadata?.labels, metadata?.finalizers]]);
  };
  let isDead = false;
  proxy.intercept = async (call, forward) => {
    if (isDead) return refusal(400, "killed");
    if (!isWrite(call) || call.url.pathname.includes("/self") || made.has(signatureOf(call))) return forward();
    isDead = true;
    if ((await forward()).status < 300) made.add(signatureOf(call));
    return refusal(400, "killed");
  };
  const stopClient = operator.startClient();
  t.after(stopClient);
  let kills = 0;
  // Its version is left to the takeover, which must remember it once the CSV is gone.
  const wanted = async () => ((await operator.driver.record())?.installed ? "1.0.0" : undefined);
  for (let finished = false; !finished; isDead = false) {
    assert.ok(kills < 150, "The runs make no progress.");
    finished = await operator.driver.up({ ...operator.options, version: await wanted() }).then(
      () => true,
      (error) => (assert.ok(isDead, error.message), kills++, false),
    );
    // Spares the wait for the lock of a process that is still alive.
    await sandbox.patch({ ...RECORD_TYPE, name: "clocks" }, { spec: { lock: null } }).catch(() => undefined);
  }
  t.diagnostic(`${kills} kills`);
  assert.ok(kills > 40, `Only ${kills} runs were killed.`);
  await assertUndisturbed(stopClient);
  assert.equal((await operator.driver.record())?.installed?.version, "1.0.0");
  assert.deepEqual(await operator.uids(), uids);
  assert.deepEqual(await operator.remainsOfOlm(), []);
  assert.deepEqual(await operator.driver.drift(), {});
});
