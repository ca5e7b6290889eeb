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
  const program = (version, hasSecrets = false) => `
    const olm = require("pulumi-olm");
    const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
    const { secret } = require("@pulumi/pulumi");
    const env = (name) => (${hasSecrets} ? { deploymentConfig: { env: [{ name, value: secret("canary-value") }] } } : {});
    const upgradeReadiness = { podAnnotation: "example.com/busy" };
    exports.manual = new olm.Extension("manual", { catalogs, stableSeconds: 0, version: "${version}", upgradeReadiness, config: env("TOKEN") }).version;
    exports.automatic = new olm.Extension("automatic", { catalogs, stableSeconds: 0, updatePolicy: "automatic", config: env(secret("CANARY_NAME")) }).version;`;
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
    await stack.write(program(">=2.0.0", true));
    await stack.ok.up();
    assert.deepEqual(await stack.outputs(), { manual: "3.0.0", automatic: "3.0.0" });
  });

  await t.test("a preview names a field that was only removed, which a refresh can't", async () => {
    const removal = JSON.stringify([{ op: "remove", path: "/spec/template/spec/containers/0/env" }]);
    await sandbox.kubectl("patch", "deployment/manual", "--type=json", `--patch=${removal}`, "--namespace=manual");
    assert.match(await stack.ok.preview(), /manual\/manual \([^)]*containers\[manager\].env\[TOKEN\]/);
    // An update without a refresh leaves the edit, and must not spoil the repair's diff.
    await stack.ok.up("--expect-no-changes");
    assert.match(
      await stack.ok.refresh(),
      /manual\/manual was edited \(somebody removed a field, and `pulumi preview` names it/,
    );
    const diff = await stack.ok.preview("--diff");
    assert.match(diff, /~ repair: .*Deployment manual\/manual was edited/);
    assert.doesNotMatch(diff, /workloads/);
  });

  await t.test("refresh shows edited and deleted objects, and the next update repairs them", async () => {
    await sandbox.kubectl("set", "env", "deployment/manual", "TOKEN=other", "--namespace=manual");
    await sandbox.kubectl("set", "env", "deployment/automatic", "CANARY_NAME=other", "--namespace=automatic");
    await sandbox.kubectl("scale", "deployment/manual", "--replicas=0", "--namespace=manual");
    await sandbox.kubectl("delete", "serviceaccount/automatic", "--namespace=automatic");
    const output = await stack.ok.refresh("--diff");
    assert.match(output, /Deployment manual\/manual was edited \(.*wrote spec.replicas.*env\[TOKEN\]/);
    assert.match(output, /Deployment automatic\/automatic was edited \(.*env\[\*\].value/);
    assert.match(output, /ServiceAccount automatic\/automatic was deleted/);
    assert.doesNotMatch(output, /apiVersion/);
    const repair = (await stack.ok.preview("--diff")) + (await stack.ok.up("--diff"));
    assert.match(repair, /edited Deployment manual\/manual \(spec.replicas, .*env\[TOKEN\].value\)/);
    assert.match(repair, /edited Deployment automatic\/automatic \(\S+env\[\[secret\]\].value\)/);
    assert.doesNotMatch(output + repair, /canary|permissions/i);
    assert.equal((await sandbox.get(manual.deployment)).spec.replicas, 1);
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
    await sandbox.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "theirs", namespace: "manual" } });
    const output = await stack.ok.destroy();
    assert.match(
      output,
      /keeps CustomResourceDefinition widgets.manual.example.com, because it holds Widget default\/main/,
    );
    assert.match(output, /warning: - pulumi-olm keeps .*\n\s*- pulumi-olm keeps /);
  });
});
