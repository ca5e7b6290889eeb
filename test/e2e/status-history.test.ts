import assert from "node:assert/strict";
import { test } from "node:test";
import { RECORD_TYPE } from "../../provider/record/crd.js";
import { crd, writePackages } from "../support/bundles.js";
import { program } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { BROKEN, chainOf } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

test("status and history tell what runs did, and history's locks go back several hops", async (t) => {
  const stack = await Stack.create(sandbox);
  const packages = writePackages(sandbox.tempFolder(), [
    ...chainOf("solo", [{}, {}, {}, BROKEN]),
    ...chainOf("app", [{}, {}, {}]),
    { package: "other", crds: [crd()] },
  ]);
  const write = (solo: object, app: object, set = {}) =>
    stack.write(
      program(`const catalogs = [new olm.Catalog("hub", { packagesDirectory: "${packages}" })];
        const defaults = { namespace: "default" };
        const set = new olm.ExtensionSet("set", { catalogs, defaults, ...${JSON.stringify(set)},
          extensions: { app: ${JSON.stringify(app)}, other: {} } });
        const solo = new olm.Extension("solo", { catalogs, ...defaults, ...${JSON.stringify(solo)} });
        new olm.Operand("w", { extension: set.extensions.other, object: { kind: "Widget", metadata: { name: "w" }, spec: { size: 1 } } });
        exports.versions = { solo: solo.version, set: set.versions };`),
    );
  const cli = (...args: string[]) =>
    sandbox.run("pulumi-olm", [...args, "--kubeconfig", sandbox.kubeconfig], { env: { KUBECONFIG: "absent" } });
  const json = async (...args: string[]) => {
    const { stdout, output } = await cli(...args, "--json");
    return JSON.parse(stdout || assert.fail(output));
  };
  const owner = `organization/${stack.project}/test`;

  await write({ version: "1.0.0" }, { version: "1.0.0" });
  await stack.ok.up();
  await write({ version: "4.0.0" }, { version: "3.0.0" });
  await stack.fails.up("--continue-on-error");

  await t.test("history lists the runs and no cause", async () => {
    const { stdout } = await cli("history", "solo");
    assert.match(stdout, /Z +1.0.0 +4.0.0 +RolledBack, reached 3.0.0 +\S+\n\S+Z +- +1.0.0 +Succeeded +organization/);
    assert.match(stdout, /can return to 2.0.0, 1.0.0/);
    assert.doesNotMatch(JSON.stringify(await sandbox.get({ ...RECORD_TYPE, name: "solo" })), /ImagePull/);
    assert.match((await cli("history", "solo", "--lock", "4.0.0")).output, /Choose one of 2.0.0, 1.0.0/);
  });

  await t.test(
    "`version` leads an Extension back, and its lock a set's member, also from a record without runs",
    async () => {
      await sandbox.patch({ ...RECORD_TYPE, name: "app" }, { spec: { runs: null, former: null } });
      const [solo, set] = await Promise.all(["solo", "app"].map((name) => json("history", name, "--lock", "1.0.0")));
      assert.deepEqual([solo.format, set.format], [1, 1]);
      await write({ version: "1.0.0" }, {}, { lock: set });
      const output = await stack.ok.up("--diff");
      assert.match(output, /solo: downgrade 3.0.0 -> 1.0.0/);
      assert.equal(new Set(output.match(/^ *\+ downgrade *: "3.0.0 -> 1.0.0"/gm)).size, 1);
      assert.deepEqual((await stack.outputs()).versions, { solo: "1.0.0", set: { app: "1.0.0", other: "1.0.0" } });
      const [{ runs, versions }, app, other] = await Promise.all(
        ["solo", "app", "other"].map((name) => json("history", name)),
      );
      assert.deepEqual([runs.length, runs[0].from, runs[0].to, runs[0].stack], [3, "3.0.0", "1.0.0", owner]);
      for (const left of [versions, app.versions]) assert.deepEqual(left, ["3.0.0", "2.0.0"]);
      assert.equal(other.runs.length, 1, "runs that changed nothing of it have no entry");
    },
  );

  await t.test("status shows health, drift and updates beside a damaged record", async () => {
    const deployment = { apiVersion: "apps/v1", kind: "Deployment", name: "other", namespace: "default" };
    const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "w", namespace: "default" } };
    await sandbox.apply({ ...widget, spec: { colour: "red" } }, "its-operator");
    assert.deepEqual((await json("status", "other"))[0].operandEdits, {});
    await sandbox.apply({ ...widget, spec: { size: 2 } }, "kubectl");
    const byHand = await cli("status", "--check");
    assert.match(byHand.stdout, /Widget default\/w, an Operand, was edited \(kubectl wrote spec\.size\)\./);
    assert.equal(byHand.code, 0);
    await sandbox.patch(deployment, { spec: { replicas: 0 } });
    const checked = await cli("status", "--check");
    assert.equal(checked.code, 4);
    assert.match(checked.stdout, /Deployment default\/other was edited \(\S+ wrote spec\.replicas\)\./);
    await sandbox.apply({ ...RECORD_TYPE, metadata: { name: "broken" }, spec: { format: 1 } });
    const { code, stdout } = await cli("status", "--catalog", packages);
    assert.equal(code, 1);
    assert.match(stdout, new RegExp(`^app +1.0.0 +Installed +${owner} +healthy +- +none +3.0.0$`, "m"));
    assert.match(stdout, /^other .* unhealthy +- +1 +none$/m);
    assert.match(stdout, /record of broken is damaged[^]*scaled to zero[^]*Deployment default\/other was edited/);
    const [only, ...rest] = await json("status", "solo");
    assert.deepEqual([only.version, only.health, only.update, rest], ["1.0.0", "healthy", undefined, []]);
  });
});
