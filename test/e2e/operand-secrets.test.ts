import assert from "node:assert/strict";
import { test } from "node:test";
import { crd, writePackages } from "../support/bundles.js";
import { assertNoCanary, schemaOf } from "../support/ledger-operator.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

const widget = (name: string, namespace = "shop") => ({
  apiVersion: "example.com/v1",
  kind: "Widget",
  name,
  namespace,
});
const generated = (password: string) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "generated", namespace: "shop" },
  data: { password: btoa(password), seed: "/wD+" },
});

test("operands, their secrets and their policies", async (t) => {
  const schema = schemaOf({ password: { type: "string" } });
  const packages = writePackages(sandbox.tempFolder(), [{ package: "widgets", crds: [crd({ schema })] }]);
  const programWith = (password: string, more = "") => `
    const pulumi = require("@pulumi/pulumi");
    const olm = require("pulumi-olm");
    const catalogs = [new olm.Catalog("local", { packagesDirectory: ${JSON.stringify(packages)} })];
    const policy = olm.podSecurity("baseline");
    const extension = new olm.Extension("widgets", { catalogs, namespace: "shop", stableSeconds: 0, policy });
    const declare = (name, kind, spec, apiVersion, namespace) =>
      new olm.Operand(name, { extension, object: { apiVersion, kind, metadata: { name, namespace }, spec } });
    const env = [${JSON.stringify(password)}, ${JSON.stringify(`${password}\u00a0x`)}].map((value, at) => ({ name: "V" + at, value: pulumi.secret(value) }));
    const pod = { restartPolicy: "Never", containers: [{ name: "main", image: "example.com/main", env }] };
    declare("job", "Job", { template: { spec: pod } }, "batch/v1", "default");
    declare("pod", "Pod", pod, "v1", "default");
    exports.given = declare("given", "Widget", { password: pulumi.secret("canary:a&b") }).status;
    exports.open = declare("open", "Widget", {}).status;
    const reading = declare("reading", "Widget", {});
    exports.reading = reading.status;
    exports.keys = reading.readSecret("generated");
    exports.encoded = reading.readSecret("generated", { base64: true });
    ${more}`;
  const first = "db://app:canary-old@db?a=1&b=2";
  await sandbox.createNamespace("shop");
  await sandbox.apply(generated("canary-first"));
  const stack = await Stack.create(sandbox, programWith(first));
  await stack.ok.up();

  await t.test("a status that may repeat a secret is one, and any other is plain", async () => {
    const statuses = {
      given: { url: `db://${encodeURIComponent("canary:a&b")}` },
      reading: { url: "db://canary-first" },
      open: { url: "db://public" },
    };
    for (const [name, status] of Object.entries(statuses)) await sandbox.patch(widget(name), { status }, "status");
    await assertNoCanary(stack, await stack.ok.up("--refresh", "--diff"));
    const { given, reading, open } = await stack.outputsWithSecrets();
    assert.deepEqual({ given, reading, open }, statuses);
    assert.deepEqual((await stack.outputs()).open, statuses.open);
    await stack.ok.preview("--expect-no-changes");
  });

  await t.test(
    "a plain update follows a rotation, and puts only new operands into the provider's namespace",
    async () => {
      await sandbox.apply(generated("canary-second"));
      await stack.setConfig("kubernetes:namespace", "default");
      const added = `
        declare("new", "Widget", {});
        const provider = new (require("@pulumi/kubernetes/provider").Provider)("own", { namespace: "kube-public" });
        new olm.Operand("own", { extension, object: { kind: "Widget", metadata: { name: "own" } } }, { provider });`;
      await stack.write(programWith(first, added));
      await assertNoCanary(stack, await stack.ok.up("--diff"));
      const { keys, encoded } = await stack.outputsWithSecrets();
      assert.deepEqual([keys, encoded], [{ password: "canary-second", seed: "/wD+" }, generated("canary-second").data]);
      const widgets = await sandbox.list({ apiVersion: "example.com/v1", kind: "Widget" });
      assert.deepEqual(
        widgets.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
        ["default/new", "kube-public/own", "shop/given", "shop/open", "shop/reading"],
      );
      await stack.ok.preview("--expect-no-changes");
    },
  );

  await t.test("a refusal names the field, and shows neither the old secret nor the new", async () => {
    await stack.write(programWith("db://app:canary-new@db?a=1&b=2"));
    for (const output of [await stack.fails.preview(), await stack.fails.up("--continue-on-error")]) {
      assert.match(output, /Job default\/job.*spec\.template: Invalid value: \[secret\] field is immutable/);
      assert.match(output, /Pod default\/pod.*pod updates may not change fields/);
      await assertNoCanary(stack, output);
    }
  });

  await t.test("the extension's policy refuses an operand, also with no preview", async () => {
    await stack.write(programWith(first, 'declare("prying", "Pod", { ...pod, hostPID: true }, "v1", "default");'));
    assert.match(await stack.fails.up(), /Pod default\/prying isn't "baseline": hostPID is true/);
    assert.equal(await sandbox.get({ apiVersion: "v1", kind: "Pod", name: "prying", namespace: "default" }), undefined);
  });
});
