import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Driver } from "../../sandbox/driver.js";
import { crd, writeBundle, type BundleOptions } from "../support/bundles.js";
import { useSandbox, waitFor } from "../support/sandbox.js";

const sandbox = useSandbox();

const core = (kind: string, name: string, body = {}, namespace?: string) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace },
  ...body,
});
const settings = (value: string, namespace?: string) => core("ConfigMap", "settings", { data: { value } }, namespace);
const job = (image: string, spec = {}, name = "setup") => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: { backoffLimit: 0, ...spec, template: { spec: { restartPolicy: "Never", containers: [{ name, image }] } } },
});
const widget = (apiVersion: string, spec = {}) => ({ apiVersion, kind: "Widget", metadata: { name: "main" }, spec });

/** One package, in an existing namespace of its name. */
async function extension(name: string, bundle: BundleOptions = {}, kubeconfig = sandbox.kubeconfig) {
  await sandbox.createNamespace(name);
  const driver = new Driver(kubeconfig, name);
  const directory = writeBundle(sandbox.tempFolder(), { package: name, ...bundle });
  const options = (list: any[], more = {}) => ({
    bundle: { directory },
    prerequisites: list.map((item) => (item.object ? item : { object: item })),
    ...more,
  });
  const get = (object) => sandbox.get({ ...object, metadata: { ...object.metadata, namespace: name } });
  return {
    driver,
    get,
    up: (list: any[], more = {}) => driver.up(options(list, more)),
    plan: (list: any[], more = {}) => driver.preview(options(list, more)),
    async preview(list: any[], more = {}) {
      return (await this.plan(list, more)).findings
        .map(({ severity, message }) => `${severity}: ${message}`)
        .join("\n");
    },
    deployment: () => get({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name } }),
    stateOf: async (kind: string) => (await driver.record())?.inventory.find((entry) => entry.kind === kind)?.state,
  };
}

function imagesStarted(image: RegExp) {
  const started: string[] = [];
  sandbox.node.attach({ image, start: (_pod, { container }) => void started.push(container.image) });
  return started;
}

describe("prerequisites", { concurrency: 4 }, () => {
  test("run in order before the operator's pods", async () => {
    const started = imagesStarted(/ordered/);
    const ours = await extension("ordered");
    await ours.up([job("ordered:z", {}, "z"), job("ordered:a", {}, "a")]);
    assert.deepEqual(started, ["ordered:z", "ordered:a", "example.com/ordered:v1.0.0"]);
    assert.equal(await ours.stateOf("Job"), "Ready");
  });

  test("waitFor holds back the next one and the operator's pods", async () => {
    const ours = await extension("awaiting", { crds: [crd({ group: "awaiting.test" })] });
    const awaited = widget("awaiting.test/v1");
    const update = ours.up([{ object: awaited, waitFor: "Ready" }, settings("a")]);
    const live = await waitFor("the Widget", () => Promise.race([ours.get(awaited), update]));
    const report = (status) => sandbox.patch(live, { status: { conditions: [{ type: "Ready", status }] } }, "status");
    await report("False");
    // Long enough for an update that didn't wait to get ahead.
    await sleep(2000);
    assert.deepEqual([await ours.get(settings("a")), await ours.deployment()], [undefined, undefined]);
    await report("True");
    await update;
    assert.ok(await ours.get(settings("a")));
  });

  test("waitFor holds for an object that we didn't create, too", async () => {
    const ours = await extension("patient");
    const theirs = await sandbox.apply(settings("closed", "patient"));
    const list = [
      { object: settings("open"), createOnly: true, waitFor: { jsonPath: "{.data.value}", equals: "open" } },
    ];
    await assert.rejects(ours.up(list, { timeoutSeconds: 5 }), /settings wasn't ready in time: .*"closed", not "open"/);
    await sandbox.patch(theirs, { data: { value: "open" } });
    assert.equal((await ours.up(list)).phase, "Installed");
  });

  test("one that was applied at an API version which an upgrade drops is updated in place", async () => {
    const group = "graduating.test";
    const ours = await extension("graduating", { crds: [crd({ group, versions: ["v1alpha1", "v1"] })] });
    await ours.up([widget(`${group}/v1alpha1`, { size: 1, colour: "red" })]);
    const next = widget(`${group}/v1`, { size: 2 });
    const { uid } = (await ours.get(next)).metadata;
    const upgrade = { package: "graduating", version: "2.0.0", crds: [crd({ group })] };
    await ours.up([next], { bundle: { directory: writeBundle(sandbox.tempFolder(), upgrade) } });
    const { metadata, spec } = await ours.get(next);
    assert.deepEqual([metadata.uid, spec], [uid, { size: 2 }]);
    assert.deepEqual(await ours.driver.drift(), {});
  });

  test("one whose API version somebody else has dropped is no drift, and is still removed", async () => {
    const group = "outdated.test";
    await sandbox.apply(crd({ group, versions: ["v1alpha1", "v1"] }));
    const ours = await extension("outdated");
    const [old, current] = [widget(`${group}/v1alpha1`, { size: 1 }), widget(`${group}/v1`)];
    await ours.up([old]);
    await sandbox.apply(crd({ group }));
    await waitFor("v1alpha1 to go", async () => !(await ours.get(old)));
    assert.ok(await ours.get(current));
    assert.deepEqual(await ours.driver.drift(), {});
    await ours.up([]);
    assert.equal(await ours.get(current), undefined);
  });

  test("a failed Job fails the install with its log, and takes the rest back", async () => {
    sandbox.node.attach({ image: "doomed", start: () => Promise.reject(new Error("no entropy left")) });
    const ours = await extension("failing");
    await assert.rejects(ours.up([settings("a"), job("doomed:1")]), /Job.*setup failed[^]*no entropy left/);
    assert.equal(await ours.get(settings("a")), undefined);
    assert.equal(await ours.deployment(), undefined);
  });

  test("a Job runs again only when its content changes, with or without a TTL", async () => {
    const started = imagesStarted(/^once:/);
    const ours = await extension("jobs");
    const brief = job("once:1", { ttlSecondsAfterFinished: 0 });
    await ours.up([brief]);
    await waitFor("the TTL", async () => !(await ours.get(brief)));
    assert.deepEqual(await ours.driver.drift(), {});
    assert.equal((await ours.plan([brief])).work, undefined);
    await ours.up([brief, settings("a")]);
    await ours.up([job("once:2")]);
    await ours.up([job("once:2"), settings("b")]);
    await ours.up([job("once:3")]);
    assert.deepEqual(started, ["once:1", "once:2", "once:3"]);
  });

  test("a failed update doesn't make the earlier Job run again", async () => {
    const started = imagesStarted(/^kept:1/);
    const ours = await extension("retried");
    await ours.up([job("kept:1")]);
    await assert.rejects(ours.up([job("kept:1"), job("kept:crash", {}, "second")]), /rolled back/);
    await ours.up([job("kept:1"), settings("a")]);
    assert.deepEqual(started, ["kept:1"]);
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
      await sandbox.patch(await ours.get(object), { data: { value: "edited" } });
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
    const theirs = await sandbox.apply(settings("theirs", "guest"));
    await assert.rejects(
      ours.up([settings("a")]),
      /already exists, and differs from the prerequisite in data\.value\./,
    );
    await ours.up([settings("theirs")], { adopt: true });
    assert.equal(await ours.stateOf("ConfigMap"), "Existing");
    await ours.up([]);
    await ours.up([settings("theirs")]);
    await ours.driver.destroy();
    assert.equal((await sandbox.get(theirs)).metadata.resourceVersion, theirs.metadata.resourceVersion);
    await ours.up([settings("a")], { adopt: true });
    assert.equal((await sandbox.get(theirs)).data.value, "a");
  });

  test("two extensions share one that they declare alike, and it leaves with the last", async () => {
    const [first, second] = await Promise.all([extension("first"), extension("second")]);
    const shared = (token: string) => core("Secret", "shared", { stringData: { token } }, "default");
    await Promise.all([first.up([shared("same-token")]), second.up([shared("same-token")])]);
    const third = new Driver(sandbox.kubeconfig, "third", "organization/other/test");
    const bundle = { directory: writeBundle(sandbox.tempFolder(), { package: "third" }) };
    await assert.rejects(third.up({ bundle, prerequisites: [{ object: shared("other") }] }), /declares it differently/);
    await first.up([]);
    assert.ok(await sandbox.get(shared("")));
    await second.driver.destroy();
    assert.equal(await sandbox.get(shared("")), undefined);
  });

  test("a deletion that fails stays in the inventory, and is retried", async () => {
    const ours = await extension("sticky");
    await ours.up([settings("a")]);
    const live = await sandbox.patch(await ours.get(settings("")), { metadata: { finalizers: ["example.com/hold"] } });
    await assert.rejects(ours.up([], { timeoutSeconds: 5 }), /held by the finalizer example\.com\/hold/);
    assert.equal(await ours.stateOf("ConfigMap"), "DeleteFailed");
    await sandbox.patch(live, { metadata: { finalizers: null } });
    assert.match((await ours.plan([])).work ?? "", /didn't finish/);
    await ours.up([]);
    assert.equal(await ours.stateOf("ConfigMap"), undefined);
  });

  test("allowedKinds and missing permissions are reported at preview", async () => {
    const groups = [
      "",
      "apps",
      "autoscaling",
      "coordination.k8s.io",
      "rbac.authorization.k8s.io",
      "apiextensions.k8s.io",
      "operators.coreos.com",
      "pulumi-olm.dev",
    ];
    const rules = [{ apiGroups: groups, resources: ["*"], verbs: ["*"] }];
    const ours = await extension("limited", {}, await sandbox.kubeconfigFor("no-jobs", rules));
    assert.match(await ours.preview([job("any:1")]), /error: [^]*jobs/);
    assert.match(await ours.preview([settings("a")], { allowedKinds: ["Secret"] }), /error: .*ConfigMap.*allowedKinds/);
    assert.doesNotMatch(await ours.preview([settings("a")], { allowedKinds: ["ConfigMap"] }), /error: /);
  });

  test("a reference is read after the earlier prerequisites, and followed when its source changes", async () => {
    const ours = await extension("referring");
    const source = await sandbox.apply(settings("a", "referring"));
    const from = (key: string, name: string) => ({ $valueFrom: { [key]: { name, key: "value" }, required: true } });
    const copy = core("Secret", "copy", {
      stringData: { outer: from("configMapKeyRef", "settings"), inner: from("secretKeyRef", "origin") },
    });
    const list = [core("Secret", "origin", { stringData: { value: "b" } }), copy];
    assert.doesNotMatch(await ours.preview(list), /error: /);
    await ours.up(list);
    assert.deepEqual((await ours.get(copy)).data, { outer: btoa("a"), inner: btoa("b") });
    assert.equal((await ours.plan(list)).work, undefined);
    await sandbox.patch(source, { data: { value: "c" } });
    assert.ok((await ours.plan(list)).work);
    await ours.up(list);
    assert.equal((await ours.get(copy)).data.outer, btoa("c"));
  });
});
