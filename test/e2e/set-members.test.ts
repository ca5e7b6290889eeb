import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { writePackages } from "../support/bundles.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const program = (resourceOptions: string) => `
  const olm = require("pulumi-olm");
  const catalogs = [new olm.Catalog("hub", { packagesDirectory: "packages" })];
  const label = (labels) => ({ target: { kind: "Deployment" }, patch: { metadata: { labels } } });
  const [shared, own] = [label({ shared: "yes", last: "defaults" }), label({ last: "member" })];
  const first = new olm.Catalog("first", { packagesDirectory: "packages" });
  new olm.ExtensionSet("set", {
    catalogs,
    defaults: { namespace: "default", patches: [shared] },
    extensions: {
      both: { patches: [own], inheritPatches: true },
      meant: { patches: [own], inheritPatches: false },
      unsaid: { patches: [own] },
    },
    resourceOptions: ${resourceOptions},
  }, { retainOnDelete: true });`;

test("a set's members have patches and resource options of their own", async (t) => {
  const stack = await Stack.create(
    sandbox,
    program("{ both: { protect: true, dependsOn: first }, meant: { retainOnDelete: false } }"),
  );
  const names = ["both", "meant", "unsaid"];
  writePackages(
    join(stack.folder, "packages"),
    names.map((name) => ({ package: name })),
  );
  const output = await stack.ok.up();

  await t.test("the defaults' patches come first on request, and dropping them unasked is warned of", async () => {
    const deployments = await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace: "default" });
    assert.deepEqual(
      deployments.map(({ metadata: { name, labels } }) => [name, labels.shared, labels.last]),
      [
        ["both", "yes", "member"],
        ["meant", undefined, "member"],
        ["unsaid", undefined, "member"],
      ],
    );
    assert.deepEqual([...new Set(output.match(/\w+(?= has patches of its own)/g))], ["unsaid"]);
  });

  await t.test("resource options reach that member's resources alone", async () => {
    const installations = (await stack.state()).resources.filter(({ type }) => type.endsWith(":Installation"));
    const having = (has: (resource: any) => unknown) =>
      installations
        .filter(has)
        .map(({ inputs }) => inputs.package)
        .sort();
    assert.deepEqual(
      having(({ protect }) => protect),
      ["both"],
    );
    assert.deepEqual(
      having(({ retainOnDelete }) => retainOnDelete),
      ["both", "unsaid"],
    );
    assert.deepEqual(
      having(({ dependencies }) => dependencies.some((urn) => urn.endsWith("::first"))),
      ["both"],
    );
  });

  await t.test("an option or a member that doesn't exist is named", async () => {
    await stack.write(program("{ both: { protect: true, provider: first }, maent: {} }"));
    const errors = await stack.fails.preview();
    assert.match(errors, /resourceOptions\.both.*provider/);
    assert.match(errors, /resourceOptions names "maent".*Did you mean "meant"/);
  });
});
