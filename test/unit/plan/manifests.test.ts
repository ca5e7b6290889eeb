import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { blockersFrom } from "../../../provider/model/findings.js";
import { lockOf, lockText } from "../../../provider/plan/lock.js";
import { EXTENSION_OPTIONS, shapesOf, type ExtensionOptions } from "../../../provider/plan/options.js";
import { planExtension } from "../../../provider/plan/plan.js";
import { renderAlone, selectAlone } from "../../../provider/plan/standalone.js";
import { VIEW_KEYS } from "../../../provider/plan/view.js";
import { crd, writePackages } from "../../support/bundles.js";
import { useScratch } from "../../support/catalog-servers-suite.js";
import { serve } from "../../support/registry.js";
import { terminalWith } from "../cli/terminal.js";
import { planOf } from "./planning.js";

const { folder, emptyCache } = useScratch();

const json = JSON.stringify;
const map = (name: string, data = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
const deployment = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "app", namespace: "system" },
  spec: { template: { spec: { containers: [{ name: "main", image: "example.com/app:1" }] } } },
};
const requestOf = (options: ExtensionOptions) => ({ package: "app", options, catalogs: [] });
const fileOf = (text: string) => join(folder({ "install.yaml": text }), "install.yaml");

const object = (apiVersion: string, kind: string, metadata: object, more = {}) => ({
  apiVersion,
  kind,
  metadata,
  ...more,
});
const bundleOf = (...objects: object[]) => ({
  manifests: fileOf(json({ kind: "List", items: objects })),
  version: "1.0.0",
});

async function planned(bundle: ExtensionOptions["bundle"]) {
  const selection = await selectAlone(requestOf({ bundle }));
  return planExtension(selection, { owner: "o/p/s", startedAt: "", secrets: new Secrets(), preview: true });
}

async function rendered(manifests: string | string[], more: ExtensionOptions = {}) {
  const { objects } = await renderAlone(requestOf({ bundle: { manifests, version: "v1.0.0" }, ...more }));
  return objects.map(({ kind, metadata }) => [kind, metadata.namespace, metadata.name].filter(Boolean).join(" "));
}

test("files, folders, lists, Kustomize folders and URLs are read, and placed where the operator runs", async (t) => {
  const server = await serve((_request, response) => response.end(json(map("remote"))));
  t.after(server.stop);
  const plain = folder({ "a.json": json({ kind: "List", items: [map("listed"), deployment] }), "README.md": "# Hi" });
  const kustomized = folder({
    "kustomization.yaml": "resources: [in.yaml]",
    "in.yaml": json(map("in")),
    "out.yaml": json(map("out")),
  });
  assert.deepEqual(await rendered([plain, kustomized, `http://${server.host}/install.yaml`]), [
    "Namespace system",
    "ConfigMap system listed",
    "Deployment system app",
    "ConfigMap system in",
    "ConfigMap system remote",
  ]);
  assert.deepEqual(await rendered(kustomized), ["Namespace default", "ConfigMap default in"]);
  assert.deepEqual(await rendered(kustomized, { namespace: "mine" }), ["Namespace mine", "ConfigMap mine in"]);
});

test("references follow the accounts and Services that are placed, and no others", async () => {
  const subjects = [
    ["ServiceAccount", "app", "default", "mine"],
    ["ServiceAccount", "app", undefined, "mine"],
    ["ServiceAccount", "default", "default", "mine"],
    ["ServiceAccount", "app", "monitoring", "monitoring"],
    ["ServiceAccount", "fixed", "default", "default"],
    ["ServiceAccount", "foreign", "default", "default"],
    ["User", "app", undefined, undefined],
  ];
  const service = (name: string) => ({ service: { name, namespace: "system" } });
  const bundle = bundleOf(
    { ...deployment, metadata: { name: "app" } },
    ...[{ name: "app" }, { name: "fixed" }, { name: "fixed", namespace: "default" }].map((metadata) =>
      object("v1", "ServiceAccount", metadata),
    ),
    object("v1", "Service", { name: "app" }),
    object(
      "rbac.authorization.k8s.io/v1",
      "ClusterRoleBinding",
      { name: "app" },
      { subjects: subjects.map(([kind, name, namespace]) => ({ kind, name, namespace })) },
    ),
    object(
      "admissionregistration.k8s.io/v1",
      "MutatingWebhookConfiguration",
      { name: "app" },
      { webhooks: ["app", "foreign"].map((name) => ({ name, clientConfig: service(name) })) },
    ),
    object("apiregistration.k8s.io/v1", "APIService", { name: "v1.example.com" }, { spec: service("app") }),
    {
      ...crd(),
      spec: { ...crd().spec, conversion: { strategy: "Webhook", webhook: { clientConfig: service("app") } } },
    },
  );
  const { objects } = await renderAlone(requestOf({ bundle, namespace: "mine" }));
  const [binding, webhooks, api, converted]: any[] = objects.slice(-4);
  assert.deepEqual(
    binding.subjects.map(({ namespace }) => namespace),
    subjects.map((row) => row[3]),
  );
  const clients = [
    ...webhooks.webhooks.map(({ clientConfig }) => clientConfig),
    api.spec,
    converted.spec.conversion.webhook.clientConfig,
  ];
  assert.deepEqual(
    clients.map((client) => client.service.namespace),
    ["mine", "system", "mine", "mine"],
  );
});

test("what helm template marks as a hook is one, and a test never runs", async () => {
  const marked = (hook: string, name: string) => ({ name, annotations: { "helm.sh/hook": hook } });
  const job = (hook: string, name: string) => object("batch/v1", "Job", marked(hook, name), { spec: deployment.spec });
  const { change } = await planned(
    bundleOf(
      deployment,
      { ...crd(), metadata: marked("crd-install", crd().metadata.name) },
      job("pre-delete", "scale-down"),
      job("pre-install", "migrate"),
      job("pre-upgrade", "migrate"),
      object("v1", "Pod", marked("test", "probe"), deployment.spec.template),
    ),
  );
  assert.deepEqual(
    change.hops[0]!.objects.flatMap(({ object: { kind }, hook, early }) =>
      kind === "Secret" ? [] : `${kind} ${hook?.events.join() ?? (early ? "early" : "-")}`,
    ),
    ["Namespace -", "Deployment -", "CustomResourceDefinition early", "Job pre-delete", "Job pre-install,pre-upgrade"],
  );
});

test("bad input gets one clear error", async () => {
  const good = fileOf(json(deployment));
  const cases: [string, ExtensionOptions, RegExp][] = [
    [good, { config: { replicas: 2 } }, /take no config.*patches/],
    [good, { namespace: "other" }, /in the namespace system, not other/],
    [good, { version: "2.0.0" }, /conflicts with version/],
    [good, { verify: { keys: ["key"] } }, /can't be signed/],
    [good, { bundle: { manifests: good, version: "latest" } }, /version must be one such as/],
    ["ftp://127.0.0.1/install.yaml", {}, /Give a valid https/],
  ];
  for (const [manifests, options, message] of cases) await assert.rejects(rendered(manifests, options), message);
  const faultyFiles: [string, RegExp][] = [
    [fileOf(""), /holds no object/],
    [fileOf("replicas: 2"), /object 1 has no apiVersion, kind, metadata\.name/],
    [fileOf("a: ["), /install\.yaml, line \d: not valid YAML/],
    [join(folder(), "none.yaml"), /Can't read .*none\.yaml.* not patterns\.$/],
  ];
  for (const [path, message] of faultyFiles) {
    const [finding] = await rendered(path).then(() => [], blockersFrom);
    assert.equal(finding?.code, "manifest-invalid");
    assert.match(finding.message, message);
  }
  assert.deepEqual(shapesOf(EXTENSION_OPTIONS).bundle({ manifests: ["a"] }, "bundle"), ["bundle.version is required."]);
  assert.match(
    shapesOf(EXTENSION_OPTIONS).bundle({ chart: "a", version: "1" }, "bundle").join(),
    /Unknown option "bundle.version"/,
  );
});

test("each source must hold an object, and only a folder may have a file of comments", async (t) => {
  const server = await serve((_request, response) => response.end("# Nothing"));
  t.after(server.stop);
  const [good, comments, list] = [json(deployment), "---\n# Source: a.yaml\n", json({ kind: "List", items: [] })];
  const sources = [
    ...["", comments, list].map(fileOf),
    ...["", "---", list].map((text) => folder({ "a.yaml": json(map("a")), "b.yaml": text })),
    folder({ "a.yaml": comments }),
    `http://${server.host}/install.yaml`,
  ];
  for (const source of sources)
    await assert.rejects(
      rendered([fileOf(good), source]),
      ({ message }) => message.startsWith(source) && /holds no object/.test(message),
    );
  await assert.rejects(rendered([]), /manifests is empty/);
  assert.deepEqual(await rendered(folder({ "a.yaml": comments, "b.yaml": good })), [
    "Namespace system",
    "Deployment system app",
  ]);
});

test("two files may repeat an object, but not differ on it", async () => {
  const placed = (size: string, namespace: string) =>
    json({ ...map("a", { size }), metadata: { name: "a", namespace } });
  const first = fileOf(`${json(map("a", { size: "0" }))}\n---\n${json(map("a", { size: "1" }))}`);
  assert.deepEqual(await rendered([first, fileOf(placed("1", "default"))]), [
    "Namespace default",
    "ConfigMap default a",
  ]);
  const second = fileOf(placed("2", "default"));
  await assert.rejects(rendered([first, second]), ({ message }) =>
    message.includes(`${first} and ${second} define ConfigMap default/a differently`),
  );
  assert.deepEqual((await rendered([first, second], { namespace: "mine" })).slice(1), [
    "ConfigMap mine a",
    "ConfigMap default a",
  ]);
});

test("a lock pins their content, however it is laid out", async () => {
  const manifests = fileOf(json(map("a", { size: "1" })));
  const { target } = await selectAlone(requestOf({ bundle: { manifests, version: "1.0.0" } }));
  const lock = lockText({ app: lockOf({ installed: target }) });
  const size = async () => ((await renderAlone(requestOf({ lock }))).objects[1] as any).data.size;
  writeFileSync(manifests, json(map("a", { size: "2" })));
  assert.equal(await size(), "1");
  emptyCache();
  await assert.rejects(size(), /is no longer what was pinned/);
  writeFileSync(manifests, `# Restored\r\n${json(map("a", { size: "1" }), undefined, 2)}`);
  assert.equal(await size(), "1");

  const path = join(folder({ "lock.json": lock }), "lock.json");
  for (const command of ["update", "outdated"]) {
    const { status, stderr } = await terminalWith(writePackages(folder(), [{ package: "other" }]))(
      command,
      "--lock",
      path,
    );
    assert.equal(status, 0, stderr);
  }
  assert.equal(readFileSync(path, "utf8"), lock);
});

test("a URL's query may choose the file, and one that may hold a credential is refused", async (t) => {
  const asked: unknown[] = [];
  const server = await serve(({ url }, response) => (asked.push(url), response.end(json(map("remote")))));
  t.after(server.stop);
  const url = `http://${server.host}/install.yaml`;
  for (const query of ["token=canary", "ref=v1&X-Amz-Signature=canary", "canary"])
    for (const bundle of [{ manifests: `${url}?${query}`, version: "1.0.0" }, { chart: `${url}?${query}` }])
      await assert.rejects(selectAlone(requestOf({ bundle })), /^(?!.*canary).*Move a token to registry\.credentials/s);
  const { target } = await selectAlone(requestOf({ bundle: { manifests: `${url}?ref=a/b&raw`, version: "1.0.0" } }));
  emptyCache();
  await renderAlone(requestOf({ lock: lockText({ app: lockOf({ installed: target }) }) }));
  assert.deepEqual(asked, ["/install.yaml?ref=a/b&raw", "/install.yaml?ref=a/b&raw"]);
});

test("render, types and images take --manifests", async () => {
  const flags = [crd(), deployment].flatMap((object) => ["--manifests", fileOf(json(object))]);
  const run = terminalWith(folder());
  assert.match((await run("render", ...flags)).stdout, /kind: Deployment/);
  assert.match((await run("types", ...flags)).stdout, /Widget/);
  assert.equal((await run("images", ...flags)).stdout.trim(), "example.com/app:1");
  assert.match((await run("render", ...flags, "--chart", "a")).stderr, /Give either --chart or --manifests/);
});

test("the diff names the format, and a bundle keeps its key", async () => {
  const plan = await planned(bundleOf(deployment));
  const formatsOf = ({ view }) => ["bundle", "chart", "manifests"].filter((key) => key in view.inputs);
  assert.deepEqual([plan, await planOf({})].map(formatsOf), [["manifests"], ["bundle"]]);
  assert.deepEqual(
    Object.keys(plan.view!.inputs).filter((key) => !VIEW_KEYS.includes(key)),
    [],
  );
});
