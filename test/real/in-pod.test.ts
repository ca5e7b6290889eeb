import assert from "node:assert/strict";
import { test } from "node:test";
import { crd, writePackages } from "../support/bundles.js";
import { podEnvironment } from "../support/in-pod.js";
import { contentsOf, packagesOn, program } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

test("a program in a pod works with the pod's ServiceAccount, and with its rights alone", async () => {
  await sandbox.createNamespace("ci");
  const rule = (...verbs) => [{ apiGroups: ["*"], resources: ["*"], verbs }];
  await sandbox.kubeconfigFor("ci/deployer", rule("get", "list"));
  const before = await contentsOf(sandbox);
  const packagesDirectory = writePackages(sandbox.tempFolder(), [{ crds: [crd()] }]);
  const body = `
    const catalog = new olm.Catalog("catalog", ${JSON.stringify({ packagesDirectory })});
    const extension = new olm.Extension("widgets", { catalogs: [catalog], namespace: "widgets" });
    new olm.Operand("first", { extension, object: { kind: "Widget", metadata: { name: "first" } } });`;
  const stack = await Stack.create(sandbox, program(body), { env: await podEnvironment(sandbox, "ci", "deployer") });

  assert.match(await stack.fails.up(), /may not|forbidden|permission/i);
  assert.deepEqual(await contentsOf(sandbox), before);

  await sandbox.kubeconfigFor("ci/deployer", rule("*"));
  await stack.ok.up();
  assert.deepEqual(await packagesOn(sandbox), ["widgets"]);
  assert.ok(await sandbox.get({ apiVersion: "example.com/v1", kind: "Widget", namespace: "widgets", name: "first" }));

  // The next job runs in a new pod, which has another token.
  Object.assign(stack.env, await podEnvironment(sandbox, "ci", "deployer"));
  await stack.ok.preview("--refresh", "--expect-no-changes");
  await stack.ok.destroy();
  assert.deepEqual(await contentsOf(sandbox), before);
});
