import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { lockOf, lockText } from "../../provider/plan/lock.js";
import { renderAlone, selectAlone } from "../../provider/plan/standalone.js";
import { crd, writePackages } from "../support/bundles.js";
import { needsApi } from "../support/catalogs.js";
import { chartArchive, startChartRepository } from "../support/chart-repository.js";
import { deployment } from "../support/charts.js";
import { startCosign } from "../support/cosign.js";
import { startCraneRegistry } from "../support/crane-registry.js";
import { packagesOn, program } from "../support/installed.js";
import { useEnv } from "../support/network.js";
import { assertGone, assertKept, coreObject, crdOf } from "../support/programs.js";
import { useSandbox } from "../support/sandbox.js";
import { BROKEN, configMap } from "../support/scenario.js";
import { Stack } from "../support/stack.js";
import { folder, terminalWith } from "../unit/cli/terminal.js";

const sandbox = useSandbox();
const json = JSON.stringify;

const chartOf = (version: string, metadata = {}) => ({
  name: "db",
  version,
  metadata,
  files: {
    "values.yaml": "crds: false",
    "templates/crd.yaml": `{{ if .Values.crds }}\n${json(crd(), undefined, 1)}\n{{ end }}`,
    "templates/deployment.yaml": json(deployment("db", "example.com/db:{{ .Chart.Version }}"), undefined, 1),
  },
});

async function imageOf(name: string) {
  const live = await sandbox.get({ apiVersion: "apps/v1", kind: "Deployment", name, namespace: "default" });
  return live.spec.template.spec.containers[0].image;
}

test("a chart from a repository meets a bundle's need, upgrades through each minor, and goes back by lock", async (t) => {
  const charts = [
    ...["1.0.0", "1.1.0", "1.1.1", "1.2.0"].map((version) => chartOf(version)),
    chartOf("2.0.0", { kubeVersion: ">=9.0.0-0" }),
  ];
  const repository = await startChartRepository(charts);
  t.after(repository.stop);
  const packagesDirectory = writePackages(sandbox.tempFolder(), [
    { package: "app", crds: [], properties: [needsApi("Widget")] },
  ]);
  const set = (db: object, more = {}) =>
    program(`
      const catalogs = [new olm.Catalog("hub", ${json({ packagesDirectory })}), new olm.Catalog("charts", { helmRepository: "${repository.url}" })];
      const extensions = { app: {}, db: { config: { crds: true }, ...${json(db)} } };
      const defaults = { namespace: "default", stableSeconds: 0, upgradeThrough: "minors" };
      const set = new olm.ExtensionSet("set", { catalogs, extensions, defaults, ...${json(more)} });
      exports.lock = set.lock;`);
  const stack = await Stack.create(sandbox, set({ version: "1.0.0" }));
  await stack.ok.up();
  const { lock } = await stack.outputs();

  await stack.write(set({ version: "2.0.0" }));
  assert.match(await stack.fails.up(), /kubeVersion: >=9\.0\.0-0 which is incompatible/);
  assert.equal(await imageOf("db"), "example.com/db:1.0.0");

  await stack.write(set({ version: "^1.2" }));
  await stack.ok.up();
  const hops = JSON.parse((await stack.outputs()).lock).packages.db.bundles;
  assert.deepEqual(
    hops.map(({ version }) => version),
    ["1.0.0", "1.1.1", "1.2.0"],
  );
  assert.equal(await imageOf("db"), "example.com/db:1.2.0");
  await stack.ok.preview("--expect-no-changes");

  await stack.write(set({}, { lock }));
  await stack.ok.up();
  assert.equal(await imageOf("db"), "example.com/db:1.0.0");
  const history = await terminalWith(folder)("history", "db", "--kubeconfig", sandbox.kubeconfig);
  assert.match(history.stdout, /1\.2\.0/, history.stderr);
  await stack.ok.destroy();
  assert.deepEqual(await packagesOn(sandbox), []);
});

test("update lets a chart meet a bundle's need, and nothing lists a chart's images as none where it can't be rendered", async (t) => {
  const db = chartOf("1.0.0");
  const repository = await startChartRepository([
    { ...db, files: { ...db.files, "values.yaml": "crds: true" } },
    { name: "needy", version: "1.0.0", files: { "templates/a.yaml": '{{ required "Set cluster" .Values.cluster }}' } },
  ]);
  t.after(repository.stop);
  useEnv(t, { PATH: sandbox.env.PATH });
  const hub = writePackages(sandbox.tempFolder(), [{ package: "app", crds: [], properties: [needsApi("Widget")] }]);
  const run = (...args: string[]) => terminalWith(hub)(...args, "--catalog", hub, "--helm-repository", repository.url);
  const lock = ["--lock", join(folder, "mixed.json")];
  for (const words of [["update", "app", "db", "needy"], ["update"], ["outdated"]]) {
    const { status, stderr } = await run(...words, ...lock);
    assert.equal(status, 0, stderr);
  }
  const images = await run("images", "needy");
  assert.deepEqual([images.status, /Set cluster/.test(images.stderr)], [1, true]);
  const mirror = ["mirror", ...lock, "--to-dir", join(folder, "carried"), "--skip-image", "example.com"];
  const refused = await run(...mirror);
  assert.deepEqual([refused.status, /--config needy=@values\.yaml.*Set cluster/s.test(refused.stderr)], [1, true]);
  const { status, stderr } = await run(...mirror, "--config", 'needy={"cluster":"# any"}');
  assert.equal(status, 0, stderr);
  assert.match(stderr, /db\.v1\.0\.0 comes from a repository over HTTP/);
});

test("a CRD that is marked for Helm 2 counts in crds/, and not among the templates", async (t) => {
  useEnv(t, { PATH: sandbox.env.PATH });
  const marked = (name: string) => {
    const { metadata, ...rest } = crdOf(name);
    return json({ ...rest, metadata: { ...metadata, annotations: { "helm.sh/hook": "crd-install" } } }, undefined, 1);
  };
  const chart = join(folder, "old.tgz");
  const files = { "crds/a.yaml": marked("kept"), "templates/b.yaml": marked("skipped") };
  writeFileSync(chart, await chartArchive({ name: "old", version: "1.0.0", files }));
  const { objects } = await renderAlone({ package: "old", options: { bundle: { chart } }, catalogs: [] });
  assert.deepEqual(
    objects.map(({ metadata }) => metadata.name),
    ["old", crdOf("kept").metadata.name],
  );
});

test("manifests are installed, rolled back, upgraded, pruned and removed", async () => {
  const stack = await Stack.create(sandbox);
  const declare = async (version: string, image: string, ...more: object[]) => {
    await stack.writeFile(
      "install.yaml",
      [crdOf("queue"), deployment("queue", image), ...more].map((each) => json(each)).join("\n---\n"),
    );
    const args = { bundle: { manifests: "install.yaml", version }, stableSeconds: 0, timeoutSeconds: 60 };
    await stack.write(program(`new olm.Extension("queue", ${json(args)});`));
  };
  const hook = {
    ...configMap("at-delete"),
    metadata: { name: "at-delete", annotations: { "helm.sh/hook": "pre-delete" } },
  };
  await declare("1.0.0", "example.com/queue:1", configMap("old"), hook);
  await stack.ok.up();
  await stack.ok.preview("--expect-no-changes");
  const old = await sandbox.get(coreObject("ConfigMap", "old", "default"));
  assert.equal(await sandbox.get(coreObject("ConfigMap", "at-delete", "default")), undefined);

  await declare("2.0.0", BROKEN.image);
  assert.match(await stack.fails.up(), /rolled back/i);
  assert.equal(await imageOf("queue"), "example.com/queue:1");
  await assertKept(sandbox, [old]);

  // This lock's path doesn't start at the installed version, and manifests need no edge to it.
  await declare("2.0.1", "example.com/queue:2");
  const bundle = { manifests: join(stack.folder, "install.yaml"), version: "2.0.1" };
  const { target } = await selectAlone({ package: "queue", options: { bundle }, catalogs: [] });
  const lock = lockText({ queue: lockOf({ installed: target }) });
  await stack.write(program(`new olm.Extension("queue", ${json({ lock, stableSeconds: 0 })});`));
  await stack.ok.up();
  assert.equal(await imageOf("queue"), "example.com/queue:2");
  await assertGone(sandbox, [old]);
  await stack.ok.destroy();
  await assertGone(sandbox, [
    crdOf("queue"),
    { ...deployment("queue", ""), metadata: { name: "queue", namespace: "default" } },
  ]);
});

test("a chart that Helm pushed and cosign signed is verified, rendered and mirrored", async (t) => {
  const [cosign, source, far] = await Promise.all([startCosign(), startCraneRegistry(), startCraneRegistry()]);
  t.after(() => Promise.all([cosign.stop(), source.stop(), far.stop()]));
  const [archive, lock, url] = [join(folder, "db.tgz"), join(folder, "lock.json"), `oci://${source.host}/charts`];
  writeFileSync(archive, await chartArchive(chartOf("1.0.0")));
  const pushed = await sandbox.run("helm", ["push", archive, url, "--plain-http"]);
  assert.match(json(pushed), /Pushed/);
  useEnv(t, { PATH: sandbox.env.PATH });
  const run = async (...args: string[]) => {
    const { status, stdout, stderr } = await terminalWith(url)(...args);
    if (status !== 0) throw new Error(stderr);
    return stdout;
  };
  assert.match(await run("render", "--chart", `${url}/db:1.0.0`, "--config", '{"crds":true}', "--crds"), /widgets/);
  assert.equal((await run("images", "db")).trim(), `${source.host}/charts/db:1.0.0\nexample.com/db:1.0.0`);
  assert.match(await run("types", "db", "--config", '{"crds":true}'), /Widget/);
  assert.match(await run("show", "db"), /^ *Chart\b[^]*helmRepository: "oci:/m);
  const withCrds = chartOf("0.9.0");
  withCrds.files["values.yaml"] = "crds: true";
  writeFileSync(archive, await chartArchive(withCrds));
  await sandbox.run("helm", ["push", archive, `${url}/older`, "--plain-http"]);
  assert.match((await terminalWith(`${url}/older`)("show", "db")).stdout, /Provides\n.*Widget/);

  const key = await cosign.keyPair();
  const signed = ["--lock", lock, "--verify-key", key.privateKeyFile.replace(/key$/, "pub")];
  await assert.rejects(run("update", "db", ...signed), /signature/);
  await cosign.sign(`${source.host}/charts/db:1.0.0`, key, "bundle");
  await run("update", "db", ...signed);
  const { settings } = JSON.parse(
    await run("mirror", ...signed, "--to", `${far.host}/far`, "--skip-image", "example.com", "--json"),
  );
  await source.stop();

  const args = {
    package: "db",
    lock: readFileSync(lock, "utf8"),
    registry: settings.registry,
    verify: { keys: [key.publicKey] },
  };
  const stack = await Stack.create(
    sandbox,
    program(`exports.kinds = olm.render(${json(args)}).apply((all) => all.map(({ kind }) => kind));`),
    { env: { PULUMI_OLM_CACHE: sandbox.tempFolder() } },
  );
  await stack.ok.up();
  assert.deepEqual((await stack.outputs()).kinds, ["Namespace", "Deployment"]);
});
