import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Driver } from "../../sandbox/driver.js";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { writeBundle, type BundleOptions } from "../support/bundles.js";
import { podsIn } from "../support/installed.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { configMap, Scenario } from "../support/scenario.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const scenario = (name) => new Scenario(sandbox, name);
const driver = (name: string) => new Driver(sandbox.kubeconfig, name);
const bundle = (name: string, options: BundleOptions = {}) => ({
  directory: writeBundle(sandbox.tempFolder(name), { package: name, ...options }),
});
const namespace = (name: string) => sandbox.get({ apiVersion: "v1", kind: "Namespace", name });
const FINALIZER = "example.com/cleanup";
const uidOf = async (target) => (await sandbox.get(target))?.metadata.uid;
const hold = (target, finalizers: string[] | null = [FINALIZER]) => sandbox.patch(target, { metadata: { finalizers } });

describe("a namespace", { concurrency: true }, () => {
  test("a namespace that we created goes with its last extension, Leases and Events and all", async () => {
    const [creator, joiner] = [driver("creator"), driver("joiner")];
    for (const each of [creator, joiner]) await each.up({ bundle: bundle(each.name), namespace: "common" });
    const metadata = { name: "leader", namespace: "common" };
    await sandbox.apply({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata });
    await sandbox.apply({ apiVersion: "v1", kind: "Event", metadata, involvedObject: { kind: "Lease", ...metadata } });
    await creator.destroy();
    assert.equal((await podsIn(sandbox, "common")).length, 1);
    await joiner.destroy();
    assert.equal(await namespace("common"), undefined);
  });

  test("two extensions that come and go at once leave no namespace behind", async () => {
    const twins = [driver("castor"), driver("pollux")];
    await Promise.all(twins.map((each) => each.up({ bundle: bundle(each.name), namespace: "twins" })));
    await Promise.all(twins.map((each) => each.destroy()));
    assert.equal(await namespace("twins"), undefined);
  });
});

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
      /keeps CustomResourceDefinition widgets.kept.example.com, because it holds Widget default\/main. It no longer serves v2/,
    );
    assert.equal(await sandbox.get(unused), undefined);
    assert.equal(await uidOf(operator.widget("main")), metadata.uid);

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

  test("a namespace that is still terminating stays in the record, and a reinstall waits for it", async () => {
    const operator = scenario("lingering").publish({});
    await operator.up("1.0.0");
    const old = await hold(await namespace("lingering"));
    await operator.driver.destroy({ keepClaim: true });
    const { phase, inventory } = await operator.driver.record();
    assert.deepEqual([phase, inventory.map(({ kind }) => kind)], ["Removing", ["Namespace"]]);

    const reinstall = operator.up("1.0.0");
    await waitFor("the reinstall to begin", async () => (await operator.driver.record()).phase !== "Removing");
    await hold(old, null);
    assert.equal((await reinstall).phase, "Installed");
    assert.notEqual(await uidOf(old), old.metadata.uid);
    await operator.driver.destroy();
    assert.equal(await namespace("lingering"), undefined);
  });

  test("an upgrade leaves a dropped CRD that is in use, and data that the operator wrote", async () => {
    const operator = scenario("dropping");
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "keys" } };
    const gadgets = operator.crd({ kind: "Gadget" });
    const objects = [configMap("state", { a: "1" }), configMap("plain", { a: "1" }), secret];
    await operator.publish({ crds: [operator.crd(), gadgets], objects }, {}).up("1.0.0", { crdsOnRemove: "delete" });
    const widget = await sandbox.apply(operator.widget("main"));
    await sandbox.patch(operator.ref("ConfigMap", "state"), { data: { cursor: "42" } });
    await sandbox.patch(operator.ref("Secret", "keys"), { stringData: { key: "generated" } });
    await sandbox.patch(operator.ref("ConfigMap", "plain"), { metadata: { labels: { seen: "yes" } } });
    assert.match(
      (await operator.preview("2.0.0")).warnings,
      /no longer ships it, pulumi-olm keeps \S+ widgets.*holds Widget default\/main/,
    );

    const { inventory } = await operator.up("2.0.0", { crdsOnRemove: "delete" });
    for (const kept of ["ConfigMap dropping/state", "Secret dropping/keys"])
      assert.ok(
        operator.warnings.includes(`keeps ${kept}, because something else has written to it`),
        operator.warnings,
      );
    assert.deepEqual((await sandbox.get(operator.ref("ConfigMap", "state"))).data, { a: "1", cursor: "42" });
    assert.equal(await uidOf(widget), widget.metadata.uid);
    assert.deepEqual(await Promise.all([gadgets, operator.ref("ConfigMap", "plain")].map(uidOf)), [
      undefined,
      undefined,
    ]);
    assert.ok(!inventory.some(({ kind }) => /ConfigMap|Secret|Definition/.test(kind)));
  });
});
