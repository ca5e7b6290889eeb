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
  const map = (name) => ({ object: { apiVersion: "v1", kind: "ConfigMap", metadata: { name } } });
  const first = new olm.Catalog("first", { packagesDirectory: "packages" });
  new olm.ExtensionSet("set", {
    catalogs,
    defaults: { namespace: "default", patches: [shared], config: { watchNamespace: "default" }, prerequisites: [map("shared")] },
    extensions: {
      both: { patches: [own], config: { deploymentConfig: { annotations: { a: "b" } } }, prerequisites: [map("own")] },
      meant: { patches: [own], inheritPatches: false },
      unsaid: { patches: null, config: { watchNamespace: null } },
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
  await stack.ok.up();

  await t.test("a member's options add to the defaults, unless it drops them", async () => {
    const deployments = await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace: "default" });
    assert.deepEqual(
      deployments.map(({ metadata: { name, labels } }) => [name, labels.shared, labels.last]),
      [
        ["both", "yes", "member"],
        ["meant", undefined, "member"],
        ["unsaid", undefined, undefined],
      ],
    );
    const watched = deployments.map(({ spec }) => spec.template.metadata.annotations["olm.targetNamespaces"]);
    assert.deepEqual(watched, ["default", "default", ""]);
    for (const name of ["shared", "own"]) {
      const map = await sandbox.get({ apiVersion: "v1", kind: "ConfigMap", namespace: "default", name });
      assert.ok("owner.pulumi-olm.dev/both" in map.metadata.labels, name);
    }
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
});
