import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, configMap, Scenario } from "../support/scenario.js";

const sandbox = useSandbox();
const scenario = (name) => new Scenario(sandbox, name);

const FINALIZER = "example.com/cleanup";
const uidOf = async (target) => (await sandbox.get(target))?.metadata.uid;
const hold = (target, finalizers: string[] | null = [FINALIZER]) => sandbox.patch(target, { metadata: { finalizers } });

describe("removal", { concurrency: 4 }, () => {
  test("goes from CRDs to webhooks, workloads and the rest, each only when the one before is gone", async () => {
    const operator = scenario("ordered");
    operator.publish({ crds: [operator.crd()], webhooks: [{ rules: [] }] });
    const { inventory } = await operator.up("1.0.0", { crdsOnRemove: "delete" });
    const entries = ["ValidatingWebhookConfiguration", "Deployment", "ServiceAccount", "Namespace"].map(
      (kind) => inventory.find((entry) => entry.kind === kind) ?? assert.fail(kind),
    );
    const order = [await sandbox.apply(operator.widget("main")), ...entries];
    for (const target of order) await hold(target);

    const removal = operator.driver.destroy();
    for (const [index, target] of order.entries()) {
      await waitFor(`the turn of ${target.kind}`, async () => (await sandbox.get(target)).metadata.deletionTimestamp);
      for (const later of order.slice(index + 1))
        assert.equal((await sandbox.get(later)).metadata.deletionTimestamp, undefined, later.kind);
      await hold(target, null);
    }
    await removal;
    for (const entry of inventory) assert.equal(await sandbox.get(entry), undefined, entry.name);
  });

  test("a CRD in use is kept, stays readable without its webhook, and is taken back by a reinstall", async () => {
    const operator = scenario("kept");
    sandbox.node.attach(obligingOperator(sandbox.api, "example.com/kept"));
    const versions = [{ name: "v2", schema: { type: "object" } }, "v1"];
    const [used, unused] = [operator.crd({ versions }), operator.crd({ kind: "Gadget" })];
    const webhooks = [{ type: "conversion", conversionCRDs: [used.metadata.name] }];
    await operator.publish({ crds: [used, unused], webhooks }).up("1.0.0");
    const { metadata } = await waitFor("the webhook", () => sandbox.apply(operator.widget("main")).catch(() => false));
    await operator.driver.destroy();
    assert.match(
      operator.warnings,
      /widgets.kept.example.com is kept, as it holds Widget default\/main. Its conversion/,
    );
    assert.equal(await sandbox.get(unused), undefined);
    assert.equal(await uidOf(operator.widget("main", {}, "v2")), metadata.uid);

    await operator.up("1.0.0");
    const live = await sandbox.get(used);
    assert.equal(live.spec.conversion.strategy, "Webhook");
    assert.equal(live.metadata.annotations["pulumi-olm.dev/kept-for"], undefined);
    await sandbox.delete(operator.widget("main"));
    await operator.driver.destroy();
    assert.equal(await sandbox.get(used), undefined);
  });

  test('"keep" keeps an empty CRD, and the default keeps one whose objects are hidden', async () => {
    const [keeping, hidden] = [scenario("keeping"), scenario("hidden")];
    await keeping.publish({ crds: [keeping.crd()] }).up("1.0.0", { crdsOnRemove: "keep" });
    await hidden.publish({ crds: [hidden.crd()] }).up("1.0.0");
    await sandbox.apply(hidden.widget("main"));
    await sandbox.patch(hidden.crd(), [{ op: "replace", path: "/spec/versions/0/served", value: false }]);
    await Promise.all([keeping.driver.destroy(), hidden.driver.destroy()]);
    assert.ok((await uidOf(keeping.crd())) && (await uidOf(hidden.crd())));
    assert.match(hidden.warnings, /can't tell whether it is empty: it serves no version/);
  });

  test("a stuck finalizer is named and left, with the operator still running", async () => {
    const operator = scenario("stuck");
    operator.publish({ crds: [operator.crd()] });
    operator.options = { ...operator.options, crdsOnRemove: "delete" };
    await operator.up("1.0.0");
    await operator.up("1.0.0", { timeoutSeconds: 2 });
    const widget = await hold(await sandbox.apply(operator.widget("main")));
    await assert.rejects(
      operator.driver.destroy(),
      /Widget default\/main is held by the finalizer example.com\/cleanup/,
    );
    assert.deepEqual((await sandbox.get(widget)).metadata.finalizers, [FINALIZER]);
    assert.equal((await operator.pods()).length, 1);
    await hold(widget, null);
    await waitFor("the removal", () =>
      operator.driver.destroy().then(
        () => true,
        () => false,
      ),
    );
    assert.equal(await operator.driver.record(), undefined);
  });

  test("an upgrade leaves a dropped CRD that is in use, and data that the operator wrote", async () => {
    const operator = scenario("pruned");
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "keys" } };
    const gadgets = operator.crd({ kind: "Gadget" });
    const objects = [configMap("state", { a: "1" }), configMap("plain", { a: "1" }), secret];
    await operator.publish({ crds: [operator.crd(), gadgets], objects }, {}).up("1.0.0", { crdsOnRemove: "delete" });
    const widget = await sandbox.apply(operator.widget("main"));
    await sandbox.patch(operator.ref("ConfigMap", "state"), { data: { cursor: "42" } });
    await sandbox.patch(operator.ref("Secret", "keys"), { stringData: { key: "generated" } });
    await sandbox.patch(operator.ref("ConfigMap", "plain"), { metadata: { labels: { seen: "yes" } } });
    assert.match((await operator.preview("2.0.0")).warnings, /no longer ships CRD widgets.*holds Widget default\/main/);

    const { inventory } = await operator.up("2.0.0", { crdsOnRemove: "delete" });
    for (const kept of ["ConfigMap pruned/state", "Secret pruned/keys"])
      assert.ok(operator.warnings.includes(`${kept} is kept, as something else has written to it`), operator.warnings);
    assert.deepEqual((await sandbox.get(operator.ref("ConfigMap", "state"))).data, { a: "1", cursor: "42" });
    assert.equal(await uidOf(widget), widget.metadata.uid);
    assert.deepEqual(await Promise.all([gadgets, operator.ref("ConfigMap", "plain")].map(uidOf)), [
      undefined,
      undefined,
    ]);
    assert.ok(!inventory.some(({ kind }) => /ConfigMap|Secret|Definition/.test(kind)));
  });

  test("an object that can't be pruned stays in the record until a later run succeeds", async () => {
    const operator = scenario("retried").publish({});
    await operator.up("1.0.0", { prerequisites: [{ object: configMap("held") }] });
    const held = await hold(operator.ref("ConfigMap", "held"));
    assert.match(await operator.fails("1.0.0", { timeoutSeconds: 2 }), /retried\/held is held by the finalizer/);
    const entry = async () => (await operator.driver.record())?.inventory.find(({ name }) => name === "held");
    assert.equal((await entry())?.state, "DeleteFailed");
    assert.match((await operator.driver.preview(operator.options)).work ?? "", /didn't finish/);
    await hold(held, null);
    await operator.up("1.0.0");
    assert.equal(await entry(), undefined);
  });

  test("an account that is both shipped and named by the CSV is one object, and goes", async () => {
    const imagePullSecrets = [{ name: "pull" }];
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "twice" }, imagePullSecrets };
    const operator = scenario("twice").publish({ objects: [account] });
    await sandbox.createNamespace("twice");
    await operator.up("1.0.0");
    assert.deepEqual((await sandbox.get(operator.ref("ServiceAccount"))).imagePullSecrets, imagePullSecrets);
    await operator.driver.destroy();
    assert.equal(await uidOf(operator.ref("ServiceAccount")), undefined);
  });
});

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
