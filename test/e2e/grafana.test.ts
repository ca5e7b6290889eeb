import assert from "node:assert/strict";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { pushCatalogOf } from "../../sandbox/images.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { program, recordOn } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

test("grafana-operator is installed, upgraded and destroyed", { skip: corpusSkip }, async (t) => {
  const folders = ["5.20.0", "5.21.1", "5.21.2", "5.24.0"].map((version) =>
    join(corpusFolder("bundles"), "operators/grafana-operator", version),
  );
  const image = await pushCatalogOf(sandbox.registry, folders);
  const programWith = (options: string) =>
    program(`
      const hub = new olm.Catalog("hub", { image: "${image}" });
      const grafana = new olm.Extension("grafana-operator", { catalogs: [hub], stableSeconds: 0, namespace: "monitoring", ${options} });
      exports.version = grafana.version;
      exports.latestVersion = grafana.latestVersion;
      exports.images = grafana.images;`);
  const latest = programWith(`updatePolicy: "automatic"`);
  const stack = await Stack.create(sandbox, programWith(`version: "5.20.0"`));
  const deployment = async () =>
    (await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace: "monitoring" }))[0];
  await sandbox.createNamespace("default");
  const before = await sandbox.snapshot();

  await t.test("a preview shows what it would install, and writes nothing", async () => {
    const output = await stack.ok.preview("--diff");
    assert.match(output, /version\s*: "5\.20\.0"/);
    assert.match(output, /channel\s*: "v5"/);
    assert.match(output, /\[0\]: "ghcr\.io\/grafana\/grafana-operator/);
    assert.match(output, /cluster: apps\/deployments"?\s*: "create, delete, get, list/);
    assert.match(output, /grafanas\.grafana\.integreatly\.org"?\s*: "v1beta1 \(stored\)/);
    assert.doesNotMatch(output, /openAPIV3Schema|handoff|admin_password|crdview/);
    assert.match(output, /ClusterRoles for users of its CRDs\s*: "48 roles/);
    assert.deepEqual(await sandbox.snapshot(), before);
  });

  await t.test("an older version is installed in stages, and is ready when the update ends", async () => {
    const output = await stack.ok.up();
    assert.match(output, /5\.20\.0: applying [^]*waiting for Deployment monitoring\/grafana-operator/);
    const { spec, status } = await deployment();
    assert.equal(status.availableReplicas, 1);
    const images = spec.template.spec.containers.map((container) => container.image);
    assert.deepEqual(await stack.outputs(), { version: "5.20.0", latestVersion: "5.24.0", images });
    const size = JSON.stringify(await stack.state()).length;
    assert.ok(size < 40_000, `The state of one operator takes ${size} bytes.`);
  });

  await t.test("an upgrade's diff shows the way, the images and the permissions that change", async () => {
    await stack.write(latest);
    const output = await stack.ok.preview("--diff");
    assert.match(output, /~ version\s*: "5\.20\.0" => "5\.24\.0"/);
    assert.match(output, /\+ upgrade\s*: "5\.20\.0 -> 5\.21\.1 -> 5\.21\.2 -> 5\.24\.0"/);
    assert.match(output, /~ \[0\]: "ghcr\.io\/grafana\/grafana-operator.*" => "ghcr\.io/);
    assert.match(output, /\+ "?cluster: gateway\.networking\.k8s\.io\/httproutes/);
    assert.match(output, /~ "?Deployment monitoring\/grafana-operator/);
    assert.doesNotMatch(output, /to (replace|delete)/);
  });

  await t.test("the upgrade changes the operator in place", async () => {
    const old = await deployment();
    await stack.ok.up();
    const { metadata, spec, status } = await deployment();
    assert.equal(metadata.uid, old.metadata.uid);
    assert.equal(status.updatedReplicas, 1);
    assert.notEqual(spec.template.spec.containers[0].image, old.spec.template.spec.containers[0].image);
    const { phase, installed } = await recordOn(sandbox, "grafana-operator");
    assert.deepEqual([phase, installed.version], ["Installed", "5.24.0"]);
  });

  await t.test("a preview from another folder, with an empty cache and another kubeconfig path, is empty", async () => {
    const KUBECONFIG = join(sandbox.tempFolder(), "config");
    await copyFile(sandbox.kubeconfig, KUBECONFIG);
    const env = { KUBECONFIG, PULUMI_OLM_CACHE: sandbox.tempFolder("cache") };
    const elsewhere = await Stack.create(sandbox, latest, { project: stack.project, env });
    await copyFile(join(stack.folder, "Pulumi.test.yaml"), join(elsewhere.folder, "Pulumi.test.yaml"));
    assert.match(await elsewhere.ok.preview("--expect-no-changes"), /6 unchanged/);
  });

  await t.test("destroy leaves the cluster as it was, but for the two shared CRDs", async () => {
    await stack.ok.destroy();
    const after = await sandbox.snapshot();
    for (const name of ["extensions.pulumi-olm.dev", "operatorconditions.operators.coreos.com"]) {
      const key = `CustomResourceDefinition.apiextensions.k8s.io//${name}`;
      assert.ok(key in after, key);
      delete after[key];
    }
    assert.deepEqual(after, before);
  });
});
