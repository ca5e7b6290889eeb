import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, Scenario } from "../support/scenario.js";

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

async function installBy(tool: "kubectl" | "helm", operator: Scenario, objects: object[]) {
  const folder = sandbox.tempFolder();
  const templates = join(folder, "templates");
  mkdirSync(templates);
  writeFileSync(join(folder, "Chart.yaml"), "apiVersion: v2\nname: chart\nversion: 0.9.0\n");
  objects.forEach((object, at) =>
    writeFileSync(join(templates, `${at}.yaml`), `---\n${JSON.stringify(object, null, 1)}`),
  );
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
    assert.match(await operator.fails("1.0.0"), /take it over with adopt: true/);
    assert.match((await operator.preview("1.0.0", { adopt: true })).notes, /applied\/applied exists and will be taken/);

    await operator.up("1.0.0", { adopt: true });
    const { metadata, spec } = await sandbox.get(operator.deployment);
    assert.deepEqual([metadata.uid, spec.template.spec.containers[0].args], [uid, undefined]);
    assert.equal(await uidOf(widget), widget.metadata.uid);
    await operator.driver.destroy();
    assert.deepEqual(await deploymentsOf(operator), []);
  });

  test("refuses to run beside a copy under another name", async () => {
    const operator = scenario("copied");
    await installBy("kubectl", operator.publish({ crds: [operator.crd()] }), manifests(operator, "controller"));
    assert.match(await operator.fails("1.0.0", { adopt: true }), /copied\/controller runs this operator's image/);
  });

  test("retires a Helm release and its workloads, but only once the operator is ready", async () => {
    const operator = scenario("charted");
    operator.publish({ crds: [operator.crd()], ...BROKEN }, { crds: [operator.crd()] });
    const widget = await installBy("helm", operator, manifests(operator, "legacy-controller"));
    assert.match((await operator.preview("2.0.0", { adopt: true })).warnings, /Helm release legacy still lists/);
    const adopt = { helmRelease: "legacy" };
    await operator.fails("1.0.0", { adopt });
    assert.deepEqual([await releasesOf(operator), await deploymentsOf(operator)], ["legacy", ["legacy-controller"]]);

    const { warnings } = await operator.preview("2.0.0", { adopt });
    assert.match(
      warnings,
      /Helm release legacy will be deleted, and so will its Deployment charted\/legacy-controller/,
    );
    await operator.up("2.0.0", { adopt });
    assert.deepEqual([await releasesOf(operator), await deploymentsOf(operator)], ["", ["charted"]]);
    assert.equal(await uidOf(widget), widget.metadata.uid);
    assert.deepEqual(Object.keys((await sandbox.get(operator.crd())).metadata.annotations), ["pulumi-olm.dev/digest"]);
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
