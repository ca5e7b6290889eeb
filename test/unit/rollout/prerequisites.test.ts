import assert from "node:assert/strict";
import { test } from "node:test";
import { Driver } from "../../../sandbox/driver.js";
import { writeBundle, type BundleOptions } from "../../support/bundles.js";
import { useMemoryCluster } from "../../support/memory-cluster.js";
import { core, extensionOn, settings } from "../../support/prerequisites.js";

const cluster = useMemoryCluster();
const extension = (name: string, bundle?: BundleOptions) => extensionOn(cluster, name, bundle);

test("waitFor holds for an object that we didn't create, too", async () => {
  const ours = await extension("patient");
  const theirs = await cluster.apply(settings("closed", "patient"));
  const list = [{ object: settings("open"), createOnly: true, waitFor: { jsonPath: "{.data.value}", equals: "open" } }];
  await assert.rejects(ours.up(list, { timeoutSeconds: 1 }), /settings wasn't ready in time: .*"closed", not "open"/);
  await cluster.patch(theirs, { data: { value: "open" } });
  assert.equal((await ours.up(list)).phase, "Installed");
});

test("a change to what the pods use rolls them, as the preview says; another change doesn't", async () => {
  const ours = await extension("rolling", {
    edit: (csv) => {
      csv.spec.install.spec.deployments[0].spec.template.spec.containers[0].envFrom = [
        { configMapRef: { name: "settings" } },
        { secretRef: { name: "login" } },
      ];
    },
  });
  const list = (config: string, password: string, account: string, unused: string) => [
    settings(config),
    core("Secret", "login", { stringData: { password } }),
    core("ServiceAccount", "rolling", { imagePullSecrets: [{ name: account }] }),
    core("ConfigMap", "unused", { data: { unused } }),
  ];
  const template = async () => JSON.stringify((await ours.deployment()).spec.template);
  await ours.up(list("a", "first-password", "a", "a"));
  for (const [next, cause] of [
    [list("b", "first-password", "a", "a"), /ConfigMap.*settings changes/],
    [list("b", "other-password", "a", "a"), /Secret.*login changes/],
    [list("b", "other-password", "b", "a"), /ServiceAccount.*rolling changes/],
    [list("b", "other-password", "b", "b"), undefined],
  ] as const) {
    const [before, preview] = [await template(), await ours.preview(next)];
    if (cause) assert.match(preview, cause);
    else assert.doesNotMatch(preview, /changes/);
    await ours.up(next);
    assert.equal((await template()) !== before, cause !== undefined);
  }
});

test("ours is kept as declared, unless it is createOnly", async () => {
  const ours = await extension("declared");
  const seed = (value: string) => ({ object: core("ConfigMap", "seed", { data: { value } }), createOnly: true });
  await ours.up([settings("a"), seed("a")]);
  for (const object of [settings(""), seed("").object])
    await cluster.patch(await ours.get(object), { data: { value: "edited" } });
  assert.deepEqual(Object.keys(await ours.driver.drift()), ["ConfigMap declared/settings"]);
  await ours.up([settings("a"), seed("b")]);
  assert.equal((await ours.get(settings(""))).data.value, "a");
  assert.equal((await ours.get(seed("").object)).data.value, "edited");
  await ours.driver.destroy();
  assert.equal(await ours.get(settings("")), undefined);
  assert.equal(await ours.get(seed("").object), undefined);
});

test("an object that we didn't create is left as it is if it is as declared, and refused if it isn't", async () => {
  const ours = await extension("guest");
  const theirs = await cluster.apply(settings("theirs", "guest"));
  await assert.rejects(ours.up([settings("a")]), /already exists, and differs from the prerequisite in data\.value\./);
  await ours.up([settings("theirs")], { adopt: true });
  assert.equal(await ours.stateOf("ConfigMap"), "Existing");
  await ours.up([]);
  await ours.up([settings("theirs")]);
  await ours.driver.destroy();
  assert.equal((await cluster.get(theirs)).metadata.resourceVersion, theirs.metadata.resourceVersion);
  await ours.up([settings("a")], { adopt: true });
  assert.equal((await cluster.get(theirs)).data.value, "a");
});

test("two extensions share one that they declare alike, and it leaves with the last", async () => {
  const [first, second] = await Promise.all([extension("first"), extension("second")]);
  const shared = (token: string) => core("Secret", "shared", { stringData: { token } }, "default");
  await Promise.all([first.up([shared("same-token")]), second.up([shared("same-token")])]);
  const third = new Driver(cluster.kubeconfig, "third", "organization/other/test");
  const bundle = { directory: writeBundle(cluster.tempFolder(), { package: "third" }) };
  await assert.rejects(third.up({ bundle, prerequisites: [{ object: shared("other") }] }), /declares it differently/);
  await first.up([]);
  assert.ok(await cluster.get(shared("")));
  await second.driver.destroy();
  assert.equal(await cluster.get(shared("")), undefined);
});

test("a deletion that fails stays in the inventory, and is retried", async () => {
  const ours = await extension("sticky");
  await ours.up([settings("a")]);
  const live = await cluster.patch(await ours.get(settings("")), { metadata: { finalizers: ["example.com/hold"] } });
  await assert.rejects(ours.up([], { timeoutSeconds: 1 }), /held by the finalizer example\.com\/hold/);
  assert.equal(await ours.stateOf("ConfigMap"), "DeleteFailed");
  await cluster.patch(live, { metadata: { finalizers: null } });
  assert.match((await ours.plan([])).work ?? "", /didn't finish/);
  await ours.up([]);
  assert.equal(await ours.stateOf("ConfigMap"), undefined);
});

test("a reference is read after the earlier prerequisites, and followed when its source changes", async () => {
  const ours = await extension("referring");
  const source = await cluster.apply(settings("a", "referring"));
  const from = (key: string, name: string) => ({ $valueFrom: { [key]: { name, key: "value" }, required: true } });
  const copy = core("Secret", "copy", {
    stringData: { outer: from("configMapKeyRef", "settings"), inner: from("secretKeyRef", "origin") },
  });
  const list = [core("Secret", "origin", { stringData: { value: "b" } }), copy];
  assert.doesNotMatch(await ours.preview(list), /error: /);
  await ours.up(list);
  assert.deepEqual((await ours.get(copy)).data, { outer: btoa("a"), inner: btoa("b") });
  assert.equal((await ours.plan(list)).work, undefined);
  await cluster.patch(source, { data: { value: "c" } });
  assert.ok((await ours.plan(list)).work);
  await ours.up(list);
  assert.equal((await ours.get(copy)).data.outer, btoa("c"));
});

test("allowedKinds is judged at preview", async () => {
  const ours = await extension("limited");
  assert.match(await ours.preview([settings("a")], { allowedKinds: ["Secret"] }), /error: .*ConfigMap.*allowedKinds/);
  assert.doesNotMatch(await ours.preview([settings("a")], { allowedKinds: ["ConfigMap"] }), /error: /);
});
