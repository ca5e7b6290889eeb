import assert from "node:assert/strict";
import { test } from "node:test";
import { writePackages } from "../support/bundles.js";
import { useSandbox } from "../support/sandbox.js";
import { chainOf, Scenario } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

test("a failed second hop, drift and a removal, as Pulumi shows them", async (t) => {
  const operators = ["manual", "automatic"].map((name) => new Scenario(sandbox, name));
  const [manual] = operators as [Scenario];
  const packages = sandbox.tempFolder();
  const publish = (count) =>
    writePackages(
      packages,
      operators.flatMap((operator) => chainOf(operator.name, Array(count).fill({ crds: [operator.crd()] }))),
    );
  const program = (version) => `
    const olm = require("pulumi-olm");
    const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
    const upgradeReadiness = { podAnnotation: "example.com/busy" };
    exports.manual = new olm.Extension("manual", { catalogs, stableSeconds: 0, version: "${version}", upgradeReadiness }).version;
    exports.automatic = new olm.Extension("automatic", { catalogs, stableSeconds: 0, updatePolicy: "automatic" }).version;`;
  let broken = true;
  sandbox.node.attach({
    image: /:v3\.0\.0$/,
    start: () => (broken ? Promise.reject(new Error("cannot migrate")) : undefined),
  });
  const stack = await Stack.create(sandbox, program("1.0.0"));
  const installations = async () =>
    (await stack.state()).resources.filter(({ type }) => type.endsWith(":Installation")).map(({ outputs }) => outputs);
  publish(1);
  await stack.ok.up();

  await t.test("it rolls back to the first hop, and the state says so", async () => {
    publish(3);
    await stack.write(program(">=2.0.0"));
    const output = await stack.fails.up("--continue-on-error");
    for (const operator of operators) {
      assert.match(output, new RegExp(`Updating ${operator.name} to 3.0.0 failed[^]*cannot migrate[^]*back to 2.0.0`));
      assert.equal(await operator.image(), `example.com/${operator.name}:v2.0.0`);
    }
    const reported = (await installations()).map(({ version, conditions }) => [version, conditions[0].reason]);
    assert.deepEqual(reported, Array(2).fill(["2.0.0", "RolledBack"]));
    assert.ok(!Object.values(await stack.outputs()).includes("3.0.0"));
  });

  await t.test("the next preview offers the rest under both policies, and the next update takes it", async () => {
    const output = await stack.ok.preview();
    for (const { name } of operators) assert.ok(output.includes(`${name}: 2.0.0 -> 3.0.0`), output);
    assert.match(output, /says that it is ready to be upgraded/);
    broken = false;
    await stack.ok.up();
    assert.deepEqual(await stack.outputs(), { manual: "3.0.0", automatic: "3.0.0" });
  });

  await t.test("a preview names a field that was only removed, which a refresh can't", async () => {
    const removal = JSON.stringify([{ op: "remove", path: "/spec/template/spec/containers/0/env" }]);
    await sandbox.kubectl("patch", "deployment/manual", "--type=json", `--patch=${removal}`, "--namespace=manual");
    assert.match(await stack.ok.preview(), /manual\/manual \(which lacks spec.template.spec.containers\[0\].env\)/);
    assert.match(await stack.ok.refresh(), /manual\/manual was edited \(perhaps a field was removed/);
  });

  await t.test("refresh shows edited and deleted objects, and the next update repairs them", async () => {
    await sandbox.kubectl("set", "image", "deployment/manual", "manager=example.com/other:1", "--namespace=manual");
    await sandbox.delete(operators[1]!.deployment);
    const output = await stack.ok.refresh();
    assert.match(output, /Deployment manual\/manual was edited/);
    assert.match(output, /Deployment automatic\/automatic was deleted/);
    await stack.ok.up();
    for (const operator of operators) assert.equal(await operator.image(), `example.com/${operator.name}:v3.0.0`);
  });

  await t.test("a preview with read-only credentials finds nothing left to do", async () => {
    const reading = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] }];
    stack.env.KUBECONFIG = await sandbox.kubeconfigFor("viewer", reading);
    await stack.ok.preview("--expect-no-changes");
    publish(4);
    assert.match(await stack.ok.preview(), /automatic: 3.0.0 -> 4.0.0[^]*read-only, so two checks are left/);
    delete stack.env.KUBECONFIG;
  });

  await t.test("destroy names what it keeps", async () => {
    await sandbox.apply(manual.widget("main"));
    assert.match(await stack.ok.destroy(), /widgets.manual.example.com is kept, as it holds Widget default\/main/);
  });
});
