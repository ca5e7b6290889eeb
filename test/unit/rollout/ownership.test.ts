import assert from "node:assert/strict";
import { test } from "node:test";
import { RECORD_TYPE } from "../../../provider/record/crd.js";
import { Driver } from "../../../sandbox/driver.js";
import { crd, writeBundle, type BundleOptions } from "../../support/bundles.js";
import { podsIn } from "../../support/installed.js";
import { useMemoryCluster } from "../../support/memory-cluster.js";
import { configMap, Scenario } from "../../support/scenario.js";

const cluster = useMemoryCluster();

const scenario = (name: string) => new Scenario(cluster, name);
const driver = (name: string) => new Driver(cluster.kubeconfig, name);
const bundle = (name: string, options: BundleOptions = {}) => ({
  directory: writeBundle(cluster.tempFolder(name), { package: name, ...options }),
});
const namespace = (name: string) => cluster.get({ apiVersion: "v1", kind: "Namespace", name });
const uidOf = async (target) => (await cluster.get(target))?.metadata.uid;
const BUNDLED = { from: "bundle" };
const OLM = "operators.coreos.com";

test("an update applies what changed, prunes what is gone and leaves the rest alone", async () => {
  const pruned = driver("pruned");
  await pruned.up({
    bundle: bundle("pruned", { objects: ["same", "changed", "dropped"].map((name) => configMap(name, BUNDLED)) }),
  });
  const same = await cluster.get(configMap("same", {}, "pruned"));
  const objects = [configMap("same", BUNDLED), configMap("changed", { from: "update" })];
  await pruned.up({ bundle: bundle("pruned", { objects }) });
  assert.deepEqual(await cluster.get(same), same);
  assert.deepEqual((await cluster.get(configMap("changed", {}, "pruned"))).data, { from: "update" });
  assert.equal(await cluster.get(configMap("dropped", {}, "pruned")), undefined);
});

test("a namespace that holds something of somebody else's stays, with a warning", async () => {
  const host = driver("host");
  await host.up({ bundle: bundle("host") });
  const theirs = await cluster.apply(configMap("theirs", {}, "host"));
  await host.destroy();
  assert.deepEqual(await cluster.get(theirs), theirs);
  assert.deepEqual(await podsIn(cluster, "host"), []);
  assert.match(host.warnings.join(), /keeps Namespace host, because it holds .*theirs/);
});

test("a namespace that was there before stays untouched, even if it is empty", async () => {
  await cluster.createNamespace("guest");
  const before = await namespace("guest");
  const guest = driver("guest");
  await guest.up({ bundle: bundle("guest") });
  await guest.destroy();
  assert.deepEqual(await namespace("guest"), before);
});

test("existing objects are all named, and none is overwritten or deleted", async () => {
  await cluster.createNamespace("clash");
  const definition = crd({ group: "clash.example.com" });
  await cluster.apply(definition);
  await cluster.apply(configMap("settings", { from: "somebody" }, "clash"));
  const read = () => Promise.all([definition, configMap("settings", {}, "clash")].map((object) => cluster.get(object)));
  const before = await read();
  const clash = driver("clash");
  await assert.rejects(
    clash.up({ bundle: bundle("clash", { crds: [definition], objects: [configMap("settings", BUNDLED)] }) }),
    (error: Error) => {
      assert.match(error.message, /ConfigMap clash\/settings already exists and isn't ours/);
      assert.match(error.message, /widgets\.clash\.example\.com already exists and isn't ours/);
      return true;
    },
  );
  await clash.destroy();
  assert.deepEqual(await read(), before);
  assert.equal(await clash.record(), undefined);
});

test("a namesake that somebody put in the place of our object is not deleted", async () => {
  const swapped = driver("swapped");
  await swapped.up({ bundle: bundle("swapped", { objects: [configMap("settings", BUNDLED)] }) });
  await cluster.delete(configMap("settings", {}, "swapped"));
  const theirs = await cluster.apply(configMap("settings", { from: "somebody" }, "swapped"));
  await swapped.destroy();
  assert.deepEqual(await cluster.get(theirs), theirs);
});

test("an account that is both shipped and named by the CSV is one object, and goes", async () => {
  const imagePullSecrets = [{ name: "pull" }];
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "twice" }, imagePullSecrets };
  const operator = scenario("twice").publish({ objects: [account] });
  await cluster.createNamespace("twice");
  await operator.up("1.0.0");
  assert.deepEqual((await cluster.get(operator.ref("ServiceAccount"))).imagePullSecrets, imagePullSecrets);
  await operator.driver.destroy();
  assert.equal(await uidOf(operator.ref("ServiceAccount")), undefined);
});

test("a record that a newer release wrote is neither read nor removed", async () => {
  const future = driver("future");
  const options = { bundle: bundle("future") };
  await future.up(options);
  await cluster.patch({ ...RECORD_TYPE, name: "future" }, { spec: { format: 99 } });
  await assert.rejects(future.preview(options), /record of future has format 99.*Upgrade pulumi-olm/);
  await assert.rejects(future.destroy(), /format 99/);
  assert.equal((await podsIn(cluster, "future")).length, 1);
});

test("refuses a package, or a CRD, that a live OLM has", async () => {
  const olmObject = (kind, name, spec) => ({ apiVersion: `${OLM}/v1alpha1`, kind, metadata: { name }, spec });
  for (const kind of ["ClusterServiceVersion", "Subscription"])
    await cluster.apply(crd({ group: OLM, kind, versions: ["v1alpha1"] }));
  const operator = scenario("managed");
  operator.publish({ crds: [operator.crd()] });
  const owned = [{ name: `widgets.${operator.group}`, kind: "Widget", version: "v1" }];
  await cluster.apply(olmObject("Subscription", "sub", { name: "managed" }));
  await cluster.apply(olmObject("ClusterServiceVersion", "rival.v1", { customresourcedefinitions: { owned } }));
  const failure = await operator.fails("1.0.0", { force: true, adopt: true });
  assert.match(failure, /OLM already manages managed here, through Subscription default\/sub/);
  assert.match(failure, /rival.v1 owns widgets.managed.example.com/);
});

test("an adoption refuses to run beside a copy under another name", async () => {
  const labels = { app: "controller" };
  const containers = [{ name: "manager", image: "mirror.test/copied:v0.9.0" }];
  await cluster.createNamespace("copied");
  await cluster.apply({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "controller", namespace: "copied" },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
  });
  const failure = await scenario("copied").publish({}).fails("1.0.0", { adopt: true });
  assert.match(failure, /copied\/controller runs this operator's image/);
});
