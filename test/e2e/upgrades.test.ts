import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { RBAC, useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, configMap, deploymentOf, Scenario } from "../support/scenario.js";

const sandbox = useSandbox();
const scenario = (name) => new Scenario(sandbox, name);

const uidOf = async (target) => (await sandbox.get(target))?.metadata.uid;
const setImage = (operator: Scenario, value) =>
  sandbox.patch(operator.deployment, [{ op: "replace", path: "/spec/template/spec/containers/0/image", value }]);
const reselect = (csv) => {
  deploymentOf(csv).selector.matchLabels.tier = deploymentOf(csv).template.metadata.labels.tier = "operator";
};
const claim = (storageClassName) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name: "data" },
  spec: { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
});

describe("rollback", { concurrency: 4 }, () => {
  test("restores what a hop changed or recreated, and removes what it added", async () => {
    const operator = scenario("restored");
    const gadgets = operator.crd({ kind: "Gadget" });
    operator.publish(
      { crds: [operator.crd()], objects: [configMap("settings", { a: "1" }), configMap("old")] },
      {
        ...BROKEN,
        crds: [operator.crd({ versions: ["v2", "v1"] }), gadgets],
        objects: [configMap("settings", { b: "2" }), configMap("new")],
        edit: reselect,
      },
    );
    const { inventory } = await operator.up("1.0.0");
    const widget = await sandbox.apply(operator.widget("main"));
    assert.match(await operator.fails("2.0.0"), /can't pull[^]*rolled back to 1.0.0/);

    assert.equal(await operator.image(), "example.com/restored:v1.0.0");
    assert.equal((await sandbox.get(operator.deployment)).status.availableReplicas, 1);
    assert.deepEqual((await sandbox.get(operator.ref("ConfigMap", "settings"))).data, { a: "1" });
    assert.equal((await sandbox.get(operator.crd())).spec.versions.length, 1);
    assert.deepEqual(await Promise.all([operator.ref("ConfigMap", "new"), gadgets].map(uidOf)), [undefined, undefined]);
    assert.equal(await uidOf(widget), widget.metadata.uid);
    const record = await operator.driver.record();
    assert.deepEqual([record?.phase, record?.installed?.version], ["RolledBack", "1.0.0"]);
    const digests = (entries) => entries.map(({ name, digest }) => [name, digest]);
    assert.deepEqual(digests(record?.inventory), digests(inventory));
    assert.deepEqual(await operator.driver.drift(), {});
  });

  test("takes a new storage version's webhook away again, and can stay at the old version", async () => {
    const operator = scenario("one-way");
    const next = { crds: [operator.crd({ versions: ["v1", "v2"] })], webhooks: [{ type: "conversion" }], ...BROKEN };
    await operator.publish({ crds: [operator.crd()] }, next).up("1.0.0");
    const widget = await sandbox.apply(operator.widget("main"));
    assert.match(await operator.fails("2.0.0"), /rolled back to 1.0.0/);
    assert.equal(await uidOf(widget), widget.metadata.uid);

    assert.equal((await operator.up("1.0.0")).phase, "Installed");
    const { spec } = await sandbox.get(operator.crd());
    assert.deepEqual([spec.versions.length, spec.conversion], [2, { strategy: "None" }]);
    assert.deepEqual(await operator.driver.drift(), {});
  });

  test("goes back to a hand-edited Deployment, which still counts as drift", async () => {
    const operator = scenario("hotfixed").publish({}, BROKEN);
    await operator.up("1.0.0");
    await setImage(operator, "example.com/hotfix:1");
    assert.match(await operator.fails("2.0.0"), /rolled back to 1.0.0/);
    assert.equal(await operator.image(), "example.com/hotfix:1");
    assert.deepEqual(await operator.driver.drift(), { "Deployment hotfixed/hotfixed": "edited" });
    const { work } = await operator.driver.preview({ ...operator.options, version: "1.0.0" });
    assert.equal(work, "the last update was rolled back");
    await operator.up("1.0.0");
    assert.equal(await operator.image(), "example.com/hotfixed:v1.0.0");
  });

  test("doesn't claim to have restored an operator that was missing", async () => {
    const operator = scenario("absent").publish({}, BROKEN);
    await operator.up("1.0.0");
    await sandbox.delete(operator.deployment);
    assert.match(await operator.fails("2.0.0"), /1.0.0 wasn't intact before this run/);
    assert.equal((await operator.driver.record())?.conditions[0]?.status, "False");
    await operator.up("1.0.0");
    assert.equal(await operator.image(), "example.com/absent:v1.0.0");
  });

  test("doesn't claim to have restored an operator whose removal had begun", async () => {
    const operator = scenario("halfway");
    operator.publish({ crds: [operator.crd()] }, { ...BROKEN, crds: [operator.crd()] });
    await operator.up("1.0.0");
    await operator.up("1.0.0", { crdsOnRemove: "delete", timeoutSeconds: 2 });
    const widget = await sandbox.apply(operator.widget("main"));
    await sandbox.patch(widget, { metadata: { finalizers: ["example.com/cleanup"] } });
    await assert.rejects(operator.driver.destroy(), /is held by the finalizer/);
    assert.match(await operator.fails("2.0.0", { timeoutSeconds: 5 }), /1.0.0 wasn't intact before this run/);
  });

  test("is left out on request, where a pod that never gets ready times out with its log", async () => {
    const operator = scenario("slow").publish({ image: "example.com/slow:hang" });
    assert.match(
      await operator.fails("1.0.0", { timeoutSeconds: 30, rollback: false }),
      /wasn't ready in time[^]*runs but isn't ready[^]*\| starting manager[^]*raise timeoutSeconds/,
    );
    assert.equal((await operator.pods()).length, 1);
  });

  test("works for a bundle over 1 MiB, whose CRDs are too large for an annotation", async () => {
    const operator = scenario("large");
    const crds = (letter) =>
      ["A", "B", "C", "D"].map((kind) =>
        operator.crd({ kind: `Kind${kind}`, schema: { type: "object", description: letter.repeat(300_000) } }),
      );
    await operator.publish({ crds: crds("a") }, { crds: crds("b"), ...BROKEN }).up("1.0.0");
    assert.match(await operator.fails("2.0.0"), /rolled back to 1.0.0/);
    const { metadata, spec } = await sandbox.get(crds("a")[0]);
    assert.ok(spec.versions[0].schema.openAPIV3Schema.description === "a".repeat(300_000));
    assert.deepEqual(Object.keys(metadata.annotations), ["pulumi-olm.dev/digest"]);
    assert.ok(JSON.stringify(await operator.driver.record()).length < 20_000);
  });
});

describe("immutable fields and moves", { concurrency: 4 }, () => {
  test("a selector, a role reference and a Job are recreated, as the preview says", async () => {
    const operator = scenario("recreated");
    const binding = (name) => ({
      apiVersion: `${RBAC}/v1`,
      kind: "RoleBinding",
      metadata: { name: "bound" },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
    });
    const job = (image) => {
      const template = { spec: { restartPolicy: "Never", containers: [{ name: "main", image }] } };
      const object = { apiVersion: "batch/v1", kind: "Job", metadata: { name: "setup" }, spec: { template } };
      return { prerequisites: [{ object }] };
    };
    const frozen = (value) => ({ ...configMap("frozen", { value }), immutable: true });
    operator.publish(
      { objects: [binding("view"), frozen("1")] },
      { objects: [binding("edit"), frozen("2")], edit: reselect },
    );
    await operator.up("1.0.0", job("task:1"));
    const refs = [
      operator.deployment,
      operator.ref("RoleBinding", "bound", `${RBAC}/v1`),
      operator.ref("Job", "setup", "batch/v1"),
      operator.ref("ConfigMap", "frozen"),
    ];
    const before = await Promise.all(refs.map(uidOf));
    assert.doesNotMatch((await operator.preview("2.0.0", job("task:1"))).warnings, /Job/);
    const { warnings } = await operator.preview("2.0.0", job("task:2"));
    for (const { kind, name } of refs)
      assert.match(warnings, new RegExp(`${kind} recreated/${name} will be deleted and`));
    await operator.up("2.0.0", job("task:2"));
    for (const uid of await Promise.all(refs.map(uidOf))) assert.ok(uid && !before.includes(uid));
  });

  test("a volume claim is never recreated, nor deleted by a move", async () => {
    const operator = scenario("claimed").publish({});
    await operator.up("1.0.0", { prerequisites: [{ object: claim("slow") }] });
    const uid = await uidOf(operator.ref("PersistentVolumeClaim", "data"));
    const failure = await operator.fails("1.0.0", { prerequisites: [{ object: claim("fast") }], force: true });
    assert.match(failure, /recreating it would lose data/);
    await operator.up("1.0.0", { prerequisites: [{ object: claim("slow") }], namespace: "claimed-2" });
    assert.match(operator.warnings, /keeps PersistentVolumeClaim claimed\/data, because/);
    assert.equal(await uidOf(operator.ref("PersistentVolumeClaim", "data")), uid);
  });

  test("a change of namespace moves the operator and keeps its custom resources", async () => {
    const operator = scenario("moved");
    sandbox.node.attach(obligingOperator(sandbox.api, "example.com/moved"));
    operator.publish({ crds: [operator.crd({ versions: ["v2", "v1"] })], webhooks: [{}, { type: "conversion" }] });
    await operator.up("1.0.0");
    const admitted = (widget) => waitFor("the webhook", () => sandbox.apply(widget).catch(() => undefined));
    const widget = await admitted(operator.widget("main", {}, "v1", "moved"));
    await operator.up("1.0.0", { namespace: "moved-2" });
    assert.match(operator.warnings, /keeps Namespace moved, because it holds Widget moved\/main/);
    assert.equal(await uidOf(operator.deployment), undefined);
    assert.equal(await uidOf(widget), widget.metadata.uid);

    await operator.up("1.0.0", { namespace: "moved-3" });
    assert.equal(await uidOf(operator.ref("Namespace", "moved-2")), undefined);
    await admitted(operator.widget("second", {}, "v2"));
    assert.equal((await operator.up("1.0.0", { namespace: undefined })).namespace, "moved-3");
  });
});

describe("drift", { concurrency: 4 }, () => {
  test("what we declare is forced back, and other fields are neither drift nor overwritten", async () => {
    const operator = scenario("edited");
    const objects = [configMap("changed", { a: "1" }), configMap("cut", { a: "1", b: "2" }), configMap("gone")];
    await operator.publish({ objects: [...objects, configMap("added", { a: "1" })] }).up("1.0.0");
    const map = (name) => operator.ref("ConfigMap", name);
    await sandbox.patch(map("changed"), { data: { a: "x", extra: "theirs" } });
    await sandbox.patch(map("cut"), { data: { b: null } });
    await sandbox.patch(map("added"), { data: { b: "theirs" }, metadata: { labels: { team: "a" } } });
    await sandbox.delete(map("gone"));
    await sandbox.patch(operator.deployment, { spec: { replicas: 2 } });
    assert.deepEqual(await operator.driver.drift(), {
      "ConfigMap edited/cut": "edited",
      "ConfigMap edited/gone": "deleted",
      "Deployment edited/edited": "edited",
    });

    await operator.up("1.0.0");
    assert.deepEqual(await operator.driver.drift(), {});
    const data = await Promise.all(
      ["changed", "cut", "added"].map(async (name) => (await sandbox.get(map(name))).data),
    );
    assert.deepEqual(data, [
      { a: "x", extra: "theirs" },
      { a: "1", b: "2" },
      { a: "1", b: "theirs" },
    ]);
    assert.equal((await sandbox.get(operator.deployment)).spec.replicas, 1);
  });

  test("autoscaled replicas, injected CA bundles, aggregated rules and added pull secrets stay", async () => {
    const operator = scenario("shared");
    const rule = { apiGroups: [""], resources: ["pods"], verbs: ["get"] };
    const role = (name, rest) => ({ apiVersion: `${RBAC}/v1`, kind: "ClusterRole", metadata: { name }, ...rest });
    const aggregated = role("sum", {
      rules: [],
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: "b" } }] },
    });
    const clientConfig = { url: "https://hook.invalid/", caBundle: "Cg==" };
    const hooks = (timeoutSeconds) => ({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "injected" },
      webhooks: [
        { name: "a.example.com", clientConfig, sideEffects: "None", admissionReviewVersions: ["v1"], timeoutSeconds },
      ],
    });
    operator.publish({ objects: [aggregated] }, { objects: [aggregated] });
    const account = operator.ref("ServiceAccount");
    const pulling = (name) => ({
      object: { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "shared" }, imagePullSecrets: [{ name }] },
    });
    await operator.up("1.0.0", { prerequisites: [{ object: hooks(5) }, pulling("ours")] });

    await sandbox.apply(role("part", { metadata: { name: "part", labels: { a: "b" } }, rules: [rule] }));
    await waitFor("aggregation", async () => (await sandbox.get(aggregated)).rules?.length);
    await sandbox.patch(hooks(5), [{ op: "replace", path: "/webhooks/0/clientConfig/caBundle", value: "Y2E=" }]);
    await sandbox.patch(account, [{ op: "add", path: "/imagePullSecrets/-", value: { name: "theirs" } }]);
    await sandbox.apply({
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { name: "scaler", namespace: "shared" },
      spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "shared" }, maxReplicas: 3 },
    });
    await sandbox.patch(operator.deployment, { spec: { replicas: 2 } }, "scale");
    assert.deepEqual(await operator.driver.drift(), {});

    await operator.up("2.0.0", { prerequisites: [{ object: hooks(6) }, pulling("newer")] });
    assert.equal((await sandbox.get(operator.deployment)).spec.replicas, 2);
    assert.equal((await sandbox.get(hooks(6))).webhooks[0].clientConfig.caBundle, "Y2E=");
    assert.deepEqual((await sandbox.get(aggregated)).rules, [rule]);
    assert.deepEqual((await sandbox.get(account)).imagePullSecrets, [{ name: "newer" }, { name: "theirs" }]);
    assert.deepEqual(await operator.driver.drift(), {});
  });

  test("a CA bundle that we issued is ours to repair", async () => {
    const operator = scenario("trusting").publish({ webhooks: [{ rules: [] }] });
    const { inventory } = await operator.up("1.0.0");
    const hook = inventory.find(({ kind }) => kind === "ValidatingWebhookConfiguration") ?? assert.fail();
    const { webhooks } = await sandbox.get(hook);
    await sandbox.patch(hook, [{ op: "replace", path: "/webhooks/0/clientConfig/caBundle", value: "Y2E=" }]);
    assert.deepEqual(Object.values(await operator.driver.drift()), ["edited"]);
    await operator.up("1.0.0");
    assert.deepEqual((await sandbox.get(hook)).webhooks, webhooks);
  });
});

test("a hop that fails on the way says how to go around it, and that works", async () => {
  const operator = scenario("detour").publish(
    {},
    {},
    BROKEN,
    { replaces: "2.0.0", version: "2.5.0" },
    { replaces: "3.0.0", skips: ["detour.v2.5.0"] },
  );
  const options = { graceSeconds: 0, timeoutSeconds: 2 };
  await operator.up("2.0.0");
  assert.doesNotMatch(await operator.fails("3.0.0", options), /only a hop/);
  const failure = await operator.fails("5.0.0", options);
  assert.match(failure, /3\.0\.0 is only a hop on the way to 5\.0\.0.* add !=3\.0\.0 to .*update 'detour@!=3\.0\.0'/);
  await operator.up("5.0.0, !=3.0.0");
  assert.match(await operator.image(), /5\.0\.0/);
});
