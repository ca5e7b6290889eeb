import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { clusterOver } from "../../../provider/kube/cluster.js";
import { ApiError, UnauthorizedError } from "../../../provider/kube/errors.js";
import { plannedCluster, reach } from "../../../provider/resources/connection.js";
import { Session } from "../../../provider/resources/session.js";
import { Driver } from "../../../sandbox/driver.js";
import { MemoryApiServer, memoryTransport } from "../../../sandbox/simulation/api-server/index.js";
import { crd, writeBundle } from "../../support/bundles.js";

const folder = mkdtempSync(join(tmpdir(), "environments-"));
process.env.PULUMI_OLM_CACHE = join(folder, "cache");
after(() => rmSync(folder, { recursive: true }));

/** A cluster in memory. `interfere` may answer a request in its place, or throw. */
function standIn(interfere: (request) => unknown = () => undefined) {
  const server = new MemoryApiServer();
  const as = (client) =>
    clusterOver(memoryTransport((request) => interfere(request) ?? server.handle(request, client)));
  const cluster = as("pulumi-olm");
  return { cluster, as, driver: new Driver(cluster, "widgets") };
}

const bundle = (options = {}) => ({
  bundle: { directory: writeBundle(mkdtempSync(join(folder, "bundle-")), options) },
});
const namespace = { apiVersion: "v1", kind: "Namespace", name: "widgets" };
const deployment = { apiVersion: "apps/v1", kind: "Deployment", name: "widgets", namespace: "widgets" };

async function serve(cluster, apiVersion: string, kind: string, name: string, rest: object) {
  const [group, version = ""] = apiVersion.split("/");
  const { spec, ...definition } = crd({ group, kind, scope: "Cluster", versions: [version] });
  await cluster.create({
    ...definition,
    spec: { ...spec, versions: [{ ...spec.versions[0], subresources: undefined }] },
  });
  await cluster.create({ apiVersion, kind, metadata: { name }, ...rest });
}

test("AKS's requirements on a webhook are no drift, and outlive an upgrade", async () => {
  const { cluster, as, driver } = standIn();
  const options = (timeoutSeconds) => ({
    ...bundle({ webhooks: [{ rules: [], timeoutSeconds }] }),
    config: { watchNamespace: "widgets" },
  });
  const { inventory } = await driver.up(options(5));
  const ref = inventory.find(({ kind }) => kind === "ValidatingWebhookConfiguration")!;
  const requirements = async () => ((await cluster.get(ref)) as any).webhooks[0].namespaceSelector.matchExpressions;
  const require = async (client, requirement) => {
    const { webhooks }: any = await cluster.get(ref);
    const namespaceSelector = { matchExpressions: [...(await requirements()), requirement] };
    await as(client).patch(ref, { webhooks: [{ ...webhooks[0], namespaceSelector }] });
  };
  await require("admissionsenforcer", { key: "control-plane", operator: "NotIn", values: ["true"] });
  const enforced = await requirements();
  assert.deepEqual(await driver.drift(), {});
  await driver.up(options(6));
  assert.deepEqual(await requirements(), enforced);
  await require("kubectl", { key: "team", operator: "Exists" });
  assert.deepEqual(Object.values(await driver.drift()), ["edited"]);
});

test("GKE's quota keeps no namespace, and any other does", async () => {
  for (const [name, isKept] of Object.entries({ "gke-resource-quotas": false, ours: true })) {
    const { cluster, driver } = standIn();
    await driver.up(bundle());
    await cluster.create({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name, namespace: "widgets" } });
    await driver.destroy();
    assert.equal((await cluster.get(namespace)) !== undefined, isKept);
  }
});

test("GKE Autopilot's refusal of a write to kube-system blocks the preview", async () => {
  const { driver } = standIn(({ method, path }) => {
    if (method === "PATCH" && path.includes("/namespaces/kube-system/"))
      throw new ApiError(403, { message: "GKE Warden authz [denied by managed-namespaces-limitation]" });
  });
  const { findings } = await driver.preview(bundle({ webhooks: [{ rules: [] }] }));
  assert.match(
    findings.find(({ severity }) => severity === "error")?.message ?? "",
    /RoleBinding kube-system.*GKE Warden/,
  );
});

test("the first record waits for an API server that doesn't know its CRD yet", async () => {
  let refusals = 2;
  const { driver } = standIn(({ method, path }) => {
    if (method === "POST" && path.endsWith("/extensions") && refusals-- > 0)
      throw new ApiError(404, { message: "the server could not find the requested resource" });
  });
  assert.equal((await driver.up(bundle())).phase, "Installed");
  assert.ok(refusals < 0);
});

test("a CRD that a CSV of a live OLM owns too is kept", async () => {
  const { cluster, driver } = standIn();
  await driver.up({ ...bundle({ crds: [crd()] }), crdsOnRemove: "delete" });
  const spec = { customresourcedefinitions: { owned: [{ name: crd().metadata.name }] } };
  await serve(cluster, "operators.coreos.com/v1alpha1", "ClusterServiceVersion", "other.v1", { spec });
  await driver.destroy();
  assert.match(
    driver.warnings.join(),
    /keeps CustomResourceDefinition widgets.example.com, because OLM's ClusterServiceVersion other.v1 owns it too/,
  );
});

test("OpenShift's proxy reaches the operator unless config sets one, and its password shows nowhere", async () => {
  const { cluster, driver } = standIn();
  const status = { httpsProxy: "http://user:canary@proxy.test", noProxy: ".svc" };
  await serve(cluster, "config.openshift.io/v1", "Proxy", "cluster", { status });
  const proxyEnv = async () =>
    ((await cluster.get(deployment)) as any).spec.template.spec.containers[0].env.filter(({ name }) =>
      /PROXY/.test(name),
    );
  assert.doesNotMatch(JSON.stringify((await driver.preview(bundle())).view?.inputs), /canary/);
  await driver.up(bundle());
  assert.deepEqual(await proxyEnv(), [
    { name: "HTTPS_PROXY", value: status.httpsProxy },
    { name: "NO_PROXY", value: ".svc" },
  ]);
  const env = [{ name: "HTTP_PROXY", value: "http://own.test" }];
  await driver.up({ ...bundle(), config: { deploymentConfig: { env } } });
  assert.deepEqual(await proxyEnv(), env);
});

for (const [version, limit, warns] of [
  ["4.15.3", "4.16", false],
  ["4.16.0", '"4.16"', true],
  ["4.9.1", 4.8, true],
  ["5.0.0", "4.23", true],
  ["4.22.0", "5.0", false],
  ["4.16.0", undefined, false],
] as const) {
  test(`OpenShift ${version} with olm.maxOpenShiftVersion ${limit} ${warns ? "warns" : "is quiet"}`, async () => {
    const { cluster, driver } = standIn();
    await serve(cluster, "config.openshift.io/v1", "ClusterVersion", "version", { status: { desired: { version } } });
    const properties = limit === undefined ? [] : [{ type: "olm.maxOpenShiftVersion", value: limit }];
    const { findings } = await driver.preview(bundle({ properties }));
    assert.equal(
      findings.some(({ code }) => code === "openshift-version-limit"),
      warns,
    );
  });
}

const sessionWith = (clusterFor) => new Session({ clusterFor } as any);
const reporter: any = { warn: assert.fail };

test("nothing is written to another cluster than the program planned on", async () => {
  const { cluster } = standIn();
  const open = (planned) =>
    plannedCluster(
      sessionWith(() => cluster),
      { connection: "{}" },
      { cluster: planned } as any,
    );
  assert.equal(await open(await cluster.id()), cluster);
  await assert.rejects(open({ ...(await cluster.id()), identity: "other" }), /the provider reaches another/);
  await assert.rejects(open({ server: "https://other.invalid" }), /planned this on the cluster at https:..other/);
});

test("expired credentials give way to ambient ones for the same cluster, and never mean that it is gone", async () => {
  const { cluster } = standIn();
  const expired = standIn(() => {
    throw new UnauthorizedError();
  }).cluster;
  const session = sessionWith(({ kubeconfig }) => (kubeconfig ? expired : cluster));
  const state = { connection: JSON.stringify({ kubeconfig: "stored", deleteUnreachable: true }), messagesTo: "" };
  assert.equal(await reach(session, { ...state, clusterIdentity: await cluster.identity() }, reporter), cluster);
  await assert.rejects(reach(session, { ...state, clusterIdentity: "other" }, reporter), /401/);
});
