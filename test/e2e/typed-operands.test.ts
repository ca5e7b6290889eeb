import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { crd, writePackages } from "../support/bundles.js";
import { widgetOf } from "../support/programs.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

test("Pulumi's own compiler refuses a misspelt field of a typed operand, and takes an Output", async () => {
  const spec = { type: "object", properties: { size: { type: "integer" } } };
  const crds = [crd({ group: "widgets.test", schema: { type: "object", properties: { spec } } })];
  const packages = writePackages(sandbox.tempFolder("packages"), [{ package: "widgets", crds }]);
  const programWith = (field: string) => `
    import * as pulumi from "@pulumi/pulumi";
    import * as olm from "pulumi-olm";
    import type { Widget } from "./widgets";
    const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
    const extension = new olm.Extension("widgets", { catalogs, namespace: "default", stableSeconds: 0 });
    new olm.Operand<Widget>("small", {
      extension,
      object: { kind: "Widget", metadata: { name: "small" }, spec: { ${field}: pulumi.output(3) } },
    });`;
  const stack = await Stack.create(sandbox, programWith("sise"), { language: "typescript" });
  const command = [join(checkout, "dist/package/cli.js"), "types", "widgets", "--catalog", packages];
  const types = await sandbox.spawn(process.execPath, command).result;
  assert.equal(types.code, 0, types.output);
  await stack.writeFile("widgets.ts", types.stdout);

  assert.match(await stack.fails.preview(), /Unable to compile TypeScript[^]*\bsise\b/);

  await stack.write(programWith("size"));
  await stack.ok.up();
  assert.deepEqual((await sandbox.get(widgetOf("widgets", "small"))).spec, { size: 3 });
});
