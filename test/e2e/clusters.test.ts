import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { writePackages } from "../support/bundles.js";
import { assertNoStackTrace, packagesOn, podsIn, program, recordOn } from "../support/installed.js";
import { useSandbox, writeKubeconfig } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const one = useSandbox();
const two = useSandbox({ kubernetesPlugin: false });

test("an extension goes to the cluster that @pulumi/kubernetes would use", async (t) => {
  const names = ["by-config", "by-ambient", "by-context", "by-parent", "twice", "mover", "newcomer", "undecided"];
  const packages = writePackages(one.tempFolder(), [
    ...names.map((name) => ({ package: name })),
    { package: "by-parent", version: "2.0.0", replaces: "1.0.0" },
  ]);
  const KUBECONFIG = join(one.tempFolder(), "config");
  writeKubeconfig(KUBECONFIG, { one, two, configured: two });
  const programWith = ({ kubeconfig = "process.env.SECOND", mover = "ambient", version = "1.0.0", more = "" }) =>
    program(`
      const k8s = require("@pulumi/kubernetes");
      const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(packages)} })];
      const ambient = new k8s.Provider("ambient", {});
      const pending = (value) => new k8s.core.v1.ConfigMap("for-" + value.length, {}, { provider: ambient }).id.apply(() => value);
      const context = new k8s.Provider("context", { context: "two", deleteUnreachable: true });
      const inline = new k8s.Provider("inline", { kubeconfig: pulumi.secret(${kubeconfig}) });
      const parent = new pulumi.ComponentResource("test:index:Group", "group", {}, { providers: [inline] });
      const optionsOf = {
        "by-config": {},
        "by-ambient": { provider: ambient },
        "by-context": { provider: context },
        "by-parent": { parent },
      };
      for (const [name, opts] of Object.entries(optionsOf)) {
        new olm.Extension(name, { catalogs, stableSeconds: 0, version: name === "by-parent" ? "${version}" : undefined }, opts);
        if (name !== "by-parent" && process.env.WITNESS)
          new k8s.core.v1.ConfigMap(name, { metadata: { name, namespace: "default" } }, { ...opts, retainOnDelete: true });
      }
      new olm.Extension("twice-1", { catalogs, stableSeconds: 0, package: "twice" }, { provider: ambient });
      new olm.Extension("twice-2", { catalogs, stableSeconds: 0, package: "twice" }, { providers: { kubernetes: context } });
      new olm.Extension("mover", { catalogs, stableSeconds: 0 }, { provider: ${mover} });
      ${more}`);
  const env = { KUBECONFIG, SECOND: readFileSync(two.kubeconfig, "utf8"), WITNESS: "yes" };
  const stack = await Stack.create(one, programWith({}), { env });
  await stack.setConfig("kubernetes:context", "configured");

  await t.test("stack config, the ambient kubeconfig, a context and a parent's provider all choose it", async () => {
    await stack.ok.up();
    assert.deepEqual(await packagesOn(one), ["by-ambient", "mover", "twice"]);
    assert.deepEqual(await packagesOn(two), ["by-config", "by-context", "by-parent", "twice"]);
    for (const name of ["by-config", "by-ambient", "by-context"]) {
      for (const cluster of [one, two]) {
        const witness = await cluster.get({ apiVersion: "v1", kind: "ConfigMap", namespace: "default", name });
        assert.equal(witness !== undefined, (await recordOn(cluster, name)) !== undefined, name);
      }
    }
  });

  const pods = await podsIn(two, "by-parent");
  const { installation } = await recordOn(two, "by-parent");
  const everything = [
    { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
    { nonResourceURLs: ["*"], verbs: ["*"] },
  ];
  const renewed = readFileSync(await two.kubeconfigFor("deployer", everything), "utf8");
  Object.assign(stack.env, { SECOND: renewed, WITNESS: undefined });
  await stack.write(programWith({ mover: "context" }));
  const moved = await stack.ok.up("--diff");

  await t.test("new credentials replace nothing, and no credential is shown or stored in plain text", async () => {
    assert.equal(pods.length, 1);
    assert.deepEqual(await podsIn(two, "by-parent"), pods);
    assert.deepEqual((await recordOn(two, "by-parent")).installation, installation);
    const written = moved + JSON.stringify(await stack.state());
    for (const text of [env.SECOND, renewed]) assert.ok(!written.includes(JSON.parse(text).users[0].user.token));
  });

  await t.test("another cluster is a replacement: installed there, and removed here", async () => {
    assert.deepEqual(await packagesOn(one), ["by-ambient", "twice"]);
    assert.deepEqual(await podsIn(one, "mover"), []);
    assert.equal((await recordOn(two, "mover")).phase, "Installed");
  });

  await t.test("a preview with unknowns is tentative, and shows no false delete or replace", async () => {
    const more = `
      new olm.Extension("newcomer", { catalogs, stableSeconds: 0 }, { provider: inline });
      new olm.Extension("undecided", { catalogs, stableSeconds: 0, version: pending("1.0.0") }, { provider: ambient });`;
    await stack.write(
      programWith({ kubeconfig: "pending(process.env.SECOND)", mover: "context", version: ">=1.0.0", more }),
    );
    const { steps, diagnostics } = JSON.parse(await stack.pulumi("preview", "--json"));
    const ours = steps.filter(({ urn }) => urn.includes("dynamic/olm:"));
    const step = (name: string) => ours.find(({ urn }) => urn.endsWith(`Installation::${name}`));
    const said = (name: string) =>
      diagnostics
        .filter(({ urn }) => urn?.endsWith(`::${name}`))
        .map(({ message }) => message)
        .join();
    assert.deepEqual(
      ours.filter(({ op }) => /replace|delete/.test(op)),
      [],
    );
    assert.equal(step("by-parent").newState.inputs.version, "1.0.0");
    assert.deepEqual(step("newcomer").newState.inputs.images, ["example.com/newcomer:v1.0.0"]);
    assert.match(said("newcomer"), /tentative, as it doesn't know the cluster yet.*would install newcomer 1\.0\.0/);
    assert.match(said("undecided"), /tentative, as it doesn't know version yet/);
    assert.equal(step("undecided").op, "create");
  });

  await t.test("a kubeconfig that now reaches another cluster is an error, never a sign that it is gone", async () => {
    writeKubeconfig(KUBECONFIG, { one: two, two, configured: two });
    const output = await stack.fails.destroy("--target", "**olm:Installation::twice-1");
    writeKubeconfig(KUBECONFIG, { one, two, configured: two });
    assert.match(output, /reaches another cluster than the one that this was installed on/);
    assertNoStackTrace(output);
    for (const cluster of [one, two]) assert.equal((await podsIn(cluster, "twice")).length, 1);
  });

  await t.test("a cluster that is gone or replaced is forgotten only with deleteUnreachable", async () => {
    const installations = async () =>
      (await stack.state()).resources
        .filter(({ type }) => type.endsWith("olm:Installation"))
        .map(({ id }) => id)
        .sort();
    // As if the cluster had been made anew: it answers, and has no record of by-config.
    writeKubeconfig(KUBECONFIG, { one, two, configured: one });
    await two.stop();
    const output = await stack.fails.refresh();
    assert.match(output, /Installation \(by-config\):\s+error: .*reaches another cluster than the one/);
    assert.match(output, /can't be reached[^]*PULUMI_K8S_DELETE_UNREACHABLE=true/);
    assertNoStackTrace(output);
    assert.deepEqual(await installations(), ["by-ambient", "by-config", "by-parent", "twice"]);
    stack.env.PULUMI_K8S_DELETE_UNREACHABLE = "true";
    assert.match(await stack.ok.destroy(), /drops it from the state, as deleteUnreachable is set/);
    assert.deepEqual(await installations(), []);
    assert.deepEqual(await packagesOn(one), []);
  });
});
