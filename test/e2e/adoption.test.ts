import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { program } from "../support/installed.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, Scenario } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();
const scenario = (name) => new Scenario(sandbox, name);

const uidOf = async (target) => (await sandbox.get(target))?.metadata.uid;

/** The operator as its makers ship it for kubectl or Helm. */
function manifests(operator: Scenario, deployment = operator.name, labels: object = { app: deployment }) {
  const readinessProbe = { exec: { command: ["true"] } };
  const containers = [
    { name: "manager", image: `mirror.test/${operator.name}:v0.9.0`, args: ["--old"], readinessProbe },
  ];
  return [
    operator.crd(),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: operator.name, namespace: operator.name } },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: deployment, namespace: operator.name },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
    },
  ];
}

function chartOf(objects: object[]) {
  const folder = sandbox.tempFolder();
  const templates = join(folder, "templates");
  mkdirSync(templates);
  writeFileSync(join(folder, "Chart.yaml"), "apiVersion: v2\nname: chart\nversion: 0.9.0\n");
  objects.forEach((object, at) =>
    writeFileSync(join(templates, `${at}.yaml`), `---\n${JSON.stringify(object, null, 1)}`),
  );
  return { folder, templates };
}

async function installBy(tool: "kubectl" | "helm", operator: Scenario, objects: object[]) {
  const { folder, templates } = chartOf(objects);
  await sandbox.createNamespace(operator.name);
  const args = tool === "helm" ? ["install", "legacy", folder] : ["apply", "--filename", templates];
  const { code, output } = await sandbox.run(tool, [...args, "--namespace", operator.name]);
  assert.equal(code, 0, output);
  return waitFor("a custom resource", () => sandbox.apply(operator.widget("main")).catch(() => undefined));
}

const deploymentsOf = async ({ name: namespace }: Scenario) =>
  (await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace })).map(({ metadata }) => metadata.name);
const releasesOf = async ({ name }: Scenario) =>
  (await sandbox.run("helm", ["list", "--short", "--namespace", name])).stdout.trim();

describe("adoption", { concurrency: 4 }, () => {
  test("takes over what kubectl applied, and drops the fields that the bundle lacks", async () => {
    const operator = scenario("applied");
    const readinessProbe = { tcpSocket: { port: 8081 } };
    const edit = (csv) =>
      Object.assign(csv.spec.install.spec.deployments[0].spec.template.spec.containers[0], { readinessProbe });
    operator.publish({ crds: [operator.crd()], edit });
    const widget = await installBy("kubectl", operator, manifests(operator));
    const uid = await uidOf(operator.deployment);
    assert.match(await operator.fails("1.0.0"), /Take it over with adopt: true/);
    assert.match((await operator.preview("1.0.0", { adopt: true })).notes, /applied\/applied exists and will be taken/);

    await operator.up("1.0.0", { adopt: true });
    const { metadata, spec } = await sandbox.get(operator.deployment);
    assert.deepEqual([metadata.uid, spec.template.spec.containers[0].args], [uid, undefined]);
    assert.equal(await uidOf(widget), widget.metadata.uid);
    await operator.driver.destroy();
    assert.deepEqual(await deploymentsOf(operator), []);
  });

  test("retires a Helm release and its workloads, but only once the operator is ready", async () => {
    const operator = scenario("charted");
    operator.publish({ crds: [operator.crd()], ...BROKEN }, { crds: [operator.crd()] });
    const widget = await installBy("helm", operator, manifests(operator, "legacy-controller"));
    const adopt = true;
    await operator.fails("1.0.0", { adopt });
    assert.deepEqual([await releasesOf(operator), await deploymentsOf(operator)], ["legacy", ["legacy-controller"]]);

    const { notes } = await operator.preview("2.0.0", { adopt });
    assert.match(notes, /Helm release charted\/legacy, .* We delete its Deployment charted\/legacy-controller/);
    assert.match(notes, /upgrades charted from 0\.9\.0 to 2\.0\.0/);
    await operator.up("2.0.0", { adopt });
    const uninstall = await sandbox.run("helm", ["uninstall", "legacy", "--namespace", operator.name]);
    assert.equal(uninstall.code, 0, uninstall.output);
    assert.deepEqual([await releasesOf(operator), await deploymentsOf(operator)], ["", ["charted"]]);
    assert.equal(await uidOf(widget), widget.metadata.uid);
    assert.deepEqual(Object.keys((await sandbox.get(operator.crd())).metadata.annotations), ["pulumi-olm.dev/digest"]);
  });

  test("leaves a release that runs more than the operator alone, until it is named", async () => {
    const operator = scenario("umbrella").publish({});
    const shop = JSON.parse(JSON.stringify(manifests(operator, "shop")[2]).replace("umbrella:v0.9.0", "shop:v1"));
    await installBy("helm", operator, [...manifests(operator), shop]);
    assert.match(await operator.fails("1.0.0", { adopt: true }), /also runs Deployment umbrella\/shop/);
    await operator.up("1.0.0", { adopt: { helmRelease: "legacy" } });
    assert.deepEqual(await deploymentsOf(operator), ["umbrella"]);
  });

  test("stays at the running version, and keeps a Secret's other keys", async () => {
    const operator = scenario("steady");
    const secret = (stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData });
    const bundle = { crds: [operator.crd()], objects: [secret({ token: "" })] };
    operator.publish(bundle, bundle, bundle);
    const running = JSON.parse(JSON.stringify(manifests(operator)).replace("v0.9.0", "v2.0.0"));
    await installBy("kubectl", operator, [...running, secret({ token: "real", extra: "mine" })]);
    assert.match(
      await operator.fails("1.0.0", { adopt: true }),
      /runs steady 2\.0\.0, so the adoption would downgrade/,
    );
    assert.match(await operator.fails("3.0.0", { adopt: true }), /Adopt it with version: "2\.0\.0"/);
    assert.equal((await operator.up(">=1", { adopt: true })).installed?.version, "2.0.0");
    await operator.up("3.0.0");
    const { data } = await sandbox.get(operator.ref("Secret", "login"));
    assert.deepEqual(data, { token: btoa("real"), extra: btoa("mine") });
  });

  /** A stack that has installed the operator with `former`, and whose program now adopts it. */
  async function replacing(name: string, former: (objects: object[]) => string) {
    const operator = scenario(name);
    operator.publish({ crds: [operator.crd()] });
    await sandbox.createNamespace(name);
    const k8s = 'const k8s = require("@pulumi/kubernetes");';
    const stack = await Stack.create(sandbox, program(k8s + former(manifests(operator))));
    await stack.ok.up();
    const widget = await sandbox.apply(operator.widget("main"));
    const adopting = (adopt) =>
      stack.write(
        program(`new olm.Extension("${name}", { namespace: "${name}", stableSeconds: 0, adopt: ${JSON.stringify(adopt)},
          catalogs: [new olm.Catalog("hub", ${JSON.stringify(operator.options.catalog)})] });`),
      );
    await adopting(true);
    const assertIntact = async () =>
      assert.deepEqual([await uidOf(widget), await deploymentsOf(operator)], [widget.metadata.uid, [name]]);
    return { stack, adopting, assertIntact };
  }

  test("replaces Pulumi's Helm Release in one update", async () => {
    const { stack, assertIntact } = await replacing(
      "released",
      (objects) =>
        `new k8s.helm.v3.Release("legacy", { chart: ${JSON.stringify(chartOf(objects).folder)}, namespace: "released", skipAwait: true });`,
    );
    assert.match(await stack.ok.preview("--diff"), /upgrade *: "0\.9\.0 -> 1\.0\.0"/);
    assert.match(await stack.ok.up(), /Release legacy deleted/);
    await assertIntact();
  });

  test("refuses what Pulumi's own provider manages, until its steps are taken and confirmed", async () => {
    const { stack, adopting, assertIntact } = await replacing(
      "grouped",
      (objects) => `new k8s.yaml.v2.ConfigGroup("legacy", { objs: ${JSON.stringify(objects)}, skipAwait: true });`,
    );
    assert.match(await stack.fails.up(), /pulumi state delete --target-dependents[^]*releasedBy: \["pulumi"\]/);
    await assertIntact();
    const { urn } = (await stack.state()).resources.find(({ type }) => type.endsWith(":ConfigGroup"));
    await stack.pulumi("state", "delete", "--yes", "--target-dependents", urn);
    await adopting({ releasedBy: ["pulumi"] });
    await stack.ok.up();
    await assertIntact();
  });

  for (const [name, labels] of Object.entries({ returned: undefined, reselected: { control: "plane" } })) {
    test(`a failed adoption gives everything back${labels ? ", even a recreated Deployment" : ""}`, async () => {
      const operator = scenario(name);
      operator.publish({ crds: [operator.crd()], ...BROKEN });
      const objects = manifests(operator, name, labels);
      const widget = await installBy("kubectl", operator, objects);
      const state = async () =>
        (await Promise.all([...objects, widget].map((object) => sandbox.get(object)))).map(
          ({ kind, metadata, spec }) => [
            labels && kind === "Deployment" ? "" : metadata.uid,
            metadata.labels,
            metadata.annotations?.["kubectl.kubernetes.io/last-applied-configuration"],
            spec,
          ],
        );
      const before = await state();
      assert.match(await operator.fails("1.0.0", { adopt: true }), /can't pull[^]*What it created was removed/);
      await operator.driver.destroy();
      assert.deepEqual(await state(), before);
    });
  }
});
