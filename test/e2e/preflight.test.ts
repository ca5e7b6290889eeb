import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { load } from "js-yaml";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { crd, writeBundle } from "../support/bundles.js";
import { RBAC, useSandbox, waitFor } from "../support/sandbox.js";
import { BROKEN, configMap, deploymentOf, Scenario } from "../support/scenario.js";

const sandbox = useSandbox();
const scenario = (name, kubeconfig?) => new Scenario(sandbox, name, kubeconfig);

const OLM = "operators.coreos.com";
const READ_RECORDS = { apiGroups: ["pulumi-olm.dev"], resources: ["extensions"], verbs: ["get", "list"] };
const specOf = (properties, more = {}) => ({
  type: "object",
  properties: { spec: { type: "object", properties, ...more } },
});
const [text, number] = [{ type: "string" }, { type: "integer" }];

/** Applies the ClusterRole in a message as it is printed, and binds it. */
async function grantPrinted(message: string, account: string) {
  const role: any = load(/^apiVersion: rbac[^]*?\nrules:(\n {2}- .*)+/m.exec(message)?.[0] ?? assert.fail(message));
  await sandbox.apply(role);
  await sandbox.apply({
    apiVersion: `${RBAC}/v1`,
    kind: "ClusterRoleBinding",
    metadata: { name: role.metadata.name },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role.metadata.name },
    subjects: [{ kind: "ServiceAccount", name: account, namespace: "default" }],
  });
  // This waits until the authorizer has caught up.
  await sandbox.kubeconfigFor(account, account === "caller" ? [READ_RECORDS] : []);
  return role;
}

/** Three versions that need ever more rights; the last can't start. */
function publishDemanding(operator: Scenario) {
  const common = { crds: [operator.crd()], webhooks: [{ failurePolicy: "Ignore" }], objects: [configMap("settings")] };
  const reading = (...resources) => ({
    clusterPermissions: [
      { apiGroups: [""], resources, verbs: ["get", "watch"] },
      { nonResourceURLs: ["/metrics"], verbs: ["get"] },
    ],
  });
  const wider = { ...common, ...reading("nodes", "persistentvolumes") };
  return operator.publish({ ...common, ...reading("nodes") }, wider, { ...wider, ...BROKEN });
}

describe("preflight", { concurrency: 4 }, () => {
  before(async () => {
    await sandbox.start();
    for (const kind of ["ClusterServiceVersion", "Subscription"])
      await sandbox.apply(crd({ group: OLM, kind, versions: ["v1alpha1"] }));
  });

  test("reports all findings at once, and force waives all but ownership", async () => {
    const operator = scenario("crowded");
    const service = {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "bad" },
      spec: { ports: [{ port: 99999 }] },
    };
    const folder = sandbox.tempFolder();
    writeBundle(folder, {
      package: "crowded",
      minKubeVersion: "9.0.0",
      objects: [configMap("taken"), configMap("controlled"), service],
      edit: (csv) => (csv.spec.nativeAPIs = [{ group: "absent.example.com", version: "v1", kind: "Thing" }]),
    });
    operator.options = { ...operator.options, bundle: { directory: folder } };
    await sandbox.createNamespace("crowded");
    const taken = await sandbox.apply(configMap("taken", {}, "crowded"));
    const controlled = await sandbox.apply(configMap("controlled", {}, "crowded"));
    const owner = { apiVersion: "v1", kind: "ConfigMap", name: "taken", uid: taken.metadata.uid, controller: true };
    await sandbox.patch(controlled, { metadata: { ownerReferences: [owner] } });

    const waivable = [/needs Kubernetes 9.0.0/, /needs the API absent.example.com/, /rejects Service crowded\/bad/];
    const owned = [
      /crowded\/taken already exists and isn't ours/,
      /controlled already exists and belongs to ConfigMap/,
    ];
    const { errors } = await operator.preview("1.0.0");
    for (const finding of [...waivable, ...owned]) assert.match(errors, finding);
    const forced = await operator.preview("1.0.0", { force: true });
    for (const finding of waivable) assert.match(forced.warnings, finding);
    assert.equal(forced.errors.split("\n").length, owned.length);
    assert.equal(await operator.driver.record(), undefined);

    const failure = await operator.fails("1.0.0", { force: true });
    for (const finding of owned) assert.match(failure, finding);
    assert.deepEqual((await operator.driver.record())?.inventory, []);
    assert.deepEqual(await sandbox.get(taken), taken);
  });

  test("the printed ClusterRoles are enough to install, upgrade, roll back, repair and remove", async () => {
    const operator = publishDemanding(scenario("limited", await sandbox.kubeconfigFor("caller", [READ_RECORDS])));
    operator.options = { ...operator.options, upgradeReadiness: { podAnnotation: "busy" } };
    await grantPrinted((await operator.preview("1.0.0")).warnings, "caller");
    assert.deepEqual((await operator.preview("1.0.0")).errors, "");
    await operator.up("1.0.0");

    const failure = await operator.fails("2.0.0");
    assert.match(failure, /nobody may grant what they don't hold[^]*checks: \["permissions"\]/);
    const { rules } = await grantPrinted(failure, "caller");
    assert.deepEqual(rules, [{ apiGroups: [""], resources: ["persistentvolumes"], verbs: ["get", "watch"] }]);
    assert.match(await operator.fails("3.0.0"), /rolled back to 2.0.0/);

    await sandbox.patch(operator.deployment, { spec: { replicas: 2 } });
    assert.deepEqual(await operator.driver.drift(), { "Deployment limited/limited": "edited" });
    await operator.up("2.0.0");
    await operator.driver.destroy();
    assert.equal(await sandbox.get(operator.crd()), undefined);
    assert.match(operator.warnings, /keeps Namespace limited, because we can't tell whether it is empty/);
  });

  test("with installAs, the bundle is applied with that account's rights alone", async () => {
    const operator = publishDemanding(scenario("delegated"));
    operator.options = { ...operator.options, installAs: "default/installer" };
    const { errors } = await operator.preview("1.0.0");
    assert.match(errors, /installAs account system:serviceaccount:default:installer lacks permissions/);
    assert.match(await operator.fails("1.0.0", { force: ["permissions"] }), /default:installer" cannot/);
    await grantPrinted(errors, "installer");
    await operator.up("1.0.0");
    assert.match(await operator.fails("2.0.0", { force: ["permissions"] }), /not currently held[^]*rolled back/);
    await operator.driver.destroy();
    assert.equal(await sandbox.get(operator.ref("Namespace")), undefined);
  });

  test("a preview with read-only credentials says what it leaves for the update", async () => {
    const admin = scenario("viewed");
    const withSize = (size) => ({ crds: [admin.crd({ schema: specOf({ size }) })], webhooks: [{ rules: [] }] });
    await admin.publish(withSize(number), withSize({ ...number, maximum: 3 })).up("1.0.0");
    await sandbox.apply(admin.widget("big", { spec: { size: 5 } }));
    const core = { apiGroups: [""], resources: ["namespaces", "serviceaccounts", "services", "pods"] };
    const groups = ["apps", "autoscaling", RBAC, OLM, admin.group, "pulumi-olm.dev"];
    const others = { apiGroups: [...groups, "apiextensions.k8s.io", "admissionregistration.k8s.io"], resources: ["*"] };
    const rules = [core, others].map((rule) => ({ ...rule, verbs: ["get", "list"] }));
    const viewer = scenario("viewed", await sandbox.kubeconfigFor("viewer", rules));
    viewer.options = admin.options;

    const { errors, warnings } = await viewer.preview("2.0.0");
    assert.match(errors, /^CRD widgets.viewed.example.com.*\n {2}Widget default\/big/);
    assert.doesNotMatch(errors + warnings, /ClusterRole/);
    assert.match(warnings, /read-only, so two checks are left for the update/);
    assert.match(warnings, /Left for the update: the ownership check of Secret objects/);
    const asking = await viewer.preview("2.0.0", { upgradeReadiness: { http: { port: 80, path: "/" } } });
    assert.match(asking.warnings, /Left for the update: the upgrade readiness check/);
    assert.match(await viewer.fails("2.0.0"), /lacks permissions[^]*kind: ClusterRole/);
  });

  test("the ClusterRole that is printed once is enough to install, roll back, reinstall, repair and remove", async () => {
    const operator = scenario("exact", await sandbox.kubeconfigFor("exact", [READ_RECORDS]));
    const bundle = { crds: [operator.crd()], objects: [configMap("settings")] };
    operator.publish(bundle, { ...bundle, ...BROKEN });
    const widget = operator.widget("kept");
    const admin = scenario("exact").publish(bundle);
    await admin.up("1.0.0");
    await sandbox.apply(widget);
    await admin.driver.destroy();
    await grantPrinted((await operator.fails("2.0.0")).replaceAll("\n  ", "\n"), "exact");
    await sandbox.kubeconfigFor("exact", [READ_RECORDS]);

    assert.match(await operator.fails("2.0.0", { graceSeconds: 1 }), /and what it changed was restored\.$/);
    const { metadata } = await sandbox.get(operator.crd());
    assert.equal(metadata.labels?.["owner.pulumi-olm.dev/exact"], undefined);
    await operator.up("1.0.0");
    assert.match(await operator.fails("2.0.0", { graceSeconds: 1 }), /It was rolled back to 1\.0\.0\.$/);
    await sandbox.delete(operator.ref("ConfigMap", "settings"));
    await operator.up("1.0.0");
    assert.deepEqual(await operator.driver.drift(), {});
    await sandbox.delete(widget);
    await operator.driver.destroy();
    assert.deepEqual(
      [await sandbox.get(operator.crd()), await sandbox.get(operator.deployment)],
      [undefined, undefined],
    );
  });

  test("blocks a schema that would reject live objects or drop their fields, until they are migrated", async () => {
    const operator = scenario("stricter");
    const version = (properties) => ({ crds: [operator.crd({ schema: specOf(properties) })] });
    await operator
      .publish(version({ size: number, note: text }), version({ size: { ...number, maximum: 3 } }))
      .up("1.0.0");
    const big = await sandbox.apply(operator.widget("big", { spec: { size: 5 } }));
    const noted = await sandbox.apply(operator.widget("noted", { spec: { note: "keep" } }, "v1", "kube-public"));
    const before = await operator.fingerprints();
    const failure = await operator.fails("2.0.0");
    for (const part of [/default\/big: spec.size/, /kube-public\/noted: spec.note/, /kubectl edit/, /"crdSafety"/])
      assert.match(failure, part);
    assert.deepEqual(await operator.fingerprints(), before);

    await sandbox.patch(big, { spec: { size: 3 } });
    await sandbox.patch(noted, { spec: { note: null } });
    await operator.up("2.0.0");
    assert.match(operator.warnings, /gets stricter/);
  });

  test("a changed scope is blocked, and the CRD is never recreated", async () => {
    const operator = scenario("scoped");
    await operator.publish({ crds: [operator.crd()] }, { crds: [operator.crd({ scope: "Cluster" })] }).up("1.0.0");
    const widget = await sandbox.apply(operator.widget("main"));
    assert.match((await operator.preview("2.0.0")).errors, /changes its scope from Namespaced to Cluster/);
    assert.match(await operator.fails("2.0.0", { force: true }), /recreating it would lose data/);
    assert.deepEqual(await sandbox.get(widget), widget);
  });

  test("a dropped stored version is blocked where a field would be lost, and migrated where forced", async () => {
    const operator = scenario("forced");
    const [old, next] = [
      { name: "v1alpha1", schema: specOf({ size: number, note: text }) },
      { name: "v1", schema: specOf({ size: number }) },
    ];
    const serving = (...versions) => ({ crds: [operator.crd({ versions })] });
    await operator.publish(serving(old), serving(old, next), serving(next)).up("1.0.0");
    const { metadata } = await sandbox.apply(operator.widget("old", { spec: { size: 1, note: "go" } }, "v1alpha1"));
    assert.match(await operator.fails("3.0.0"), /as v1 would lose fields.*\n +Widget default\/old: spec\.note/);
    assert.equal(await operator.image(), "example.com/forced:v1.0.0");
    await operator.up("3.0.0", { force: ["crdSafety"] });
    const widget = await waitFor("the widget", () => sandbox.get(operator.widget("old")));
    assert.deepEqual([widget.metadata.uid, widget.spec], [metadata.uid, { size: 1 }]);
    assert.notEqual(widget.metadata.resourceVersion, metadata.resourceVersion);
    assert.deepEqual((await sandbox.get(operator.crd())).status.storedVersions, ["v1"]);
    assert.deepEqual(await operator.driver.drift(), {});
  });

  test("a new served version that old objects don't fit is a warning, checked through its webhook", async () => {
    const upgraded = async (name, webhooks?, options = {}) => {
      const operator = scenario(name);
      const demanding = { name: "v2", schema: specOf({ size: number, tier: text }, { required: ["tier"] }) };
      const stored = { name: "v1", storage: true, schema: specOf({ size: number }) };
      const crds = (...versions) => [operator.crd({ versions })];
      await operator.publish({ crds: crds(stored) }, { crds: crds(stored, demanding), webhooks }).up("1.0.0");
      await sandbox.apply(operator.widget("old", { spec: { size: 1 } }));
      return operator.up("2.0.0", options).then(() => operator.warnings, String);
    };
    sandbox.node.attach(obligingOperator(sandbox.api, "example.com/converting"));
    const [plain, converting, deaf] = await Promise.all([
      upgraded("plain"),
      upgraded("converting", [{ type: "conversion" }]),
      upgraded("deaf", [{ type: "conversion" }], { stableSeconds: 1, graceSeconds: 1 }),
    ]);
    assert.match(plain, /don't fit v2, which is served but not stored/);
    assert.match(converting, /only the operator's conversion webhook can make/);
    assert.doesNotMatch(converting, /can't be read/);
    assert.match(deaf, /(can't be read at every served version|doesn't answer)[^]*rolled back to 1\.0\.0/);
  });

  test("the dry run stops an upgrade that the API server would refuse", async () => {
    const edit = (csv) => (deploymentOf(csv).template.spec.containers[0].resources = { limits: { cpu: "-1" } });
    const operator = scenario("invalid").publish({}, { edit });
    await operator.up("1.0.0");
    const before = await operator.fingerprints();
    assert.match(await operator.fails("2.0.0"), /API server rejects Deployment invalid\/invalid.*limits/);
    assert.deepEqual(await operator.fingerprints(), before);
  });
});
