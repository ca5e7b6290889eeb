import assert from "node:assert/strict";
import { test } from "node:test";
import { crd, writePackages } from "../support/bundles.js";
import { schemaOf } from "../support/ledger-operator.js";
import { useSandbox } from "../support/sandbox.js";
import { chainOf } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

test("an operand may keep an invalid field that the API server lets stand, but not change it", async () => {
  const stack = await Stack.create(sandbox);
  const definition = (size: object) =>
    crd({ kind: "Gadget", schema: schemaOf({ colour: { type: "string" }, size: { type: "integer", ...size } }) });
  const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name: "a\u001b[2Jb" } };
  const packages = writePackages(sandbox.tempFolder(), [
    { package: "gadgets", crds: [definition({})], objects: [role] },
    { package: "gadgets", version: "2.0.0", replaces: "1.0.0", crds: [definition({ maximum: 5 })] },
  ]);
  const write = (version: string, spec: object, patches = "[]") =>
    stack.write(`
      const olm = require("pulumi-olm");
      const catalogs = [new olm.Catalog("local", { packagesDirectory: ${JSON.stringify(packages)} })];
      const extension = new olm.Extension("gadgets", {
        catalogs, version: "${version}", stableSeconds: 0, force: ["crdSafety"], patches: ${patches},
      });
      new olm.Operand("big", { extension, object: { kind: "Gadget", metadata: { name: "big" }, spec: ${JSON.stringify(spec)} } });`);
  await write(
    "1.0.0",
    { size: 9 },
    "((patch) => [{ target: { kind: 'Deployment' }, patch: (patch.spec = patch) }])({})",
  );
  assert.match(await stack.fails.preview(), /patches\[0]\.patch\.spec contains itself/);
  await write("1.0.0", { size: 9 });
  const { output: diff } = await stack.preview("--diff");
  assert.ok(diff.includes("u001b[2Jb") && !diff.includes("\u001b[2J"), diff);
  await stack.up();
  await write("2.0.0", { size: 9, colour: "red" });
  await stack.up();
  const live = await sandbox.get({ apiVersion: "example.com/v1", kind: "Gadget", name: "big", namespace: "gadgets" });
  assert.deepEqual(live.spec, { size: 9, colour: "red" });
  await write("2.0.0", { size: 8, colour: "red" });
  assert.match(await stack.fails.preview(), /spec\.size must be at most 5/);
});

test("an upgrade that stops serving an operand's apiVersion is refused in its own preview", async () => {
  const stack = await Stack.create(sandbox);
  const serving = (...versions: string[]) => ({
    crds: [crd({ group: "topics.example.com", kind: "Topic", versions })],
  });
  const packages = writePackages(
    sandbox.tempFolder(),
    chainOf("topics", [serving("v1", "v1beta2"), serving("v1", "v1beta2"), serving("v1")]),
  );
  const write = (version: string, api: string) =>
    stack.write(`
      const olm = require("pulumi-olm");
      const catalogs = [new olm.Catalog("local", { packagesDirectory: ${JSON.stringify(packages)} })];
      const set = new olm.ExtensionSet("set", { catalogs, extensions: { topics: { version: "${version}", stableSeconds: 0 } } });
      const object = { apiVersion: "topics.example.com/${api}", kind: "Topic", metadata: { name: "t" }, spec: { size: 1 } };
      new olm.Operand("t", { extension: set.extensions.topics, object });`);
  await write("1.0.0", "v1beta2");
  await stack.up();
  await write("3.0.0", "v1beta2");
  const refusal = /apiVersion must be a version that the CRD serves: topics\.example\.com\/v1\./;
  assert.match(await stack.fails.preview(), refusal);
  await write("3.0.0", "v1");
  await stack.up();
  const live = await sandbox.get({
    apiVersion: "topics.example.com/v1",
    kind: "Topic",
    name: "t",
    namespace: "topics",
  });
  assert.deepEqual(live.spec, { size: 1 });
});
