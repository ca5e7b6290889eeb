import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { Catalog, Extension, ExtensionSet, fromYaml, Operand, render } from "../../../components/index.js";
import { settle } from "../../../components/inputs.js";
import { ProgramRun } from "../../../components/program-run.js";
import { referenceOutcome } from "../../../components/reference.js";
import { targetOf } from "../../../components/target.js";
import { crd, writePackages } from "../../support/bundles.js";
import { serve } from "../../support/registry.js";

const folder = mkdtempSync(join(tmpdir(), "olm-mocks-"));
process.env.PULUMI_OLM_CACHE = join(folder, "cache");
after(() => rmSync(folder, { recursive: true }));

const STATES = {
  books: { status: { phase: "Open" } },
  "books/login": { keys: { password: "hunter2" } },
};

const types = new Set<string>();
const mocking = pulumi.runtime.setMocks({
  newResource({ type, name, inputs }) {
    types.add(type);
    return { id: name, state: { ...inputs, ...STATES[name] } };
  },
  call: ({ inputs }) => inputs,
});

/** Registers as a k8s.Provider does, without the seconds that its package takes to load. */
class Provider extends pulumi.ProviderResource {
  constructor(name: string, settings: object) {
    super("kubernetes", name, { kubeconfig: undefined, ...settings });
  }
}

test("under mocks an extension resolves, and no cluster is contacted", async (t) => {
  await mocking;
  let connections = 0;
  const { server, host, stop } = await serve((_request, response) => response.writeHead(404).end());
  server.on("connection", () => connections++);
  t.after(stop);
  const kubeconfig = JSON.stringify({
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c" } }],
    clusters: [{ name: "c", cluster: { server: `http://${host}` } }],
  });
  writeFileSync((process.env.KUBECONFIG = join(folder, "kubeconfig")), kubeconfig);
  const packagesDirectory = writePackages(join(folder, "packages"), [
    {},
    { version: "1.1.0", replaces: "1.0.0" },
    { package: "gadgets" },
  ]);
  const catalogs = [new Catalog("hub", { packagesDirectory })];
  const widgets = new Extension("widgets", { catalogs });
  const gadgets = new Extension("gadgets", { catalogs }, { provider: new Provider("explicit", { kubeconfig }) });
  const { value } = await settle([widgets.version, widgets.channel, widgets.namespace, gadgets.images]);
  assert.deepEqual(value, ["1.1.0", "stable", "widgets", ["example.com/gadgets:v1.0.0"]]);
  assert.equal(connections, 0);
  // These are part of every URN in users' state.
  assert.deepEqual([...types].filter((type) => type.startsWith("pulumi-olm:")).sort(), [
    "pulumi-olm:index:Catalog",
    "pulumi-olm:index:Extension",
  ]);
});

test("a provider that renders YAML is refused, with a pointer to render()", async () => {
  await mocking;
  const providers = [new Provider("renderer", { renderYamlToDirectory: "out" })];
  const component = new pulumi.ComponentResource("test:index:Group", "group", {}, { providers });
  await assert.rejects(targetOf(component, new ProgramRun(true)), /renderYamlToDirectory.*Use render\(\)/);
});

test("inputs are secret leaf by leaf, and a secret name is refused", async () => {
  const { value, secrets, findings } = await settle({
    namespace: pulumi.secret("hush"),
    imagePullSecrets: [pulumi.secret("puller")],
    config: Promise.resolve({ list: ["open", pulumi.secret({ deep: "closed" })] }),
    registry: { credentials: { "quay.io": { username: "robot", password: "unmarked" } } },
  });
  assert.deepEqual((value as any).config, { list: ["open", { deep: "closed" }] });
  assert.deepEqual(secrets.list(), ["closed", "puller", "hush", "unmarked"]);
  assert.ok(findings.every(({ severity }) => severity === "error"));
  assert.deepEqual(findings.map(({ message }) => message.split(" is a secret, but")[0]).sort(), [
    "imagePullSecrets[0]",
    "namespace",
  ]);
});

test("Extension.get refuses a secret name, and doesn't print it", async () => {
  await mocking;
  const resource = new pulumi.ComponentResource("test:index:Group", "theirs");
  const component = { resource, name: "theirs", opts: {}, run: new ProgramRun(true) };
  await assert.rejects(referenceOutcome(component, { package: pulumi.secret("hush") }), ({ message }) => {
    assert.match(message, /^Extension\.get\("theirs"\) failed\. package is a secret, but names are recorded/);
    return !message.includes("hush");
  });
});

const shop = () => {
  const dependencies = [{ type: "olm.package", value: { packageName: "db", version: ">=1.0.0" } }];
  const examples = [{ apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "sample" }, spec: {} }];
  const crds = [crd(), crd({ kind: "Region", scope: "Cluster" })];
  const bundles = [{ package: "store", crds, examples }, { package: "app", dependencies }, { package: "db" }];
  return new Catalog("shop", { packagesDirectory: writePackages(join(folder, "shop"), bundles) });
};

/** Every output that a component has, so that a new one can't go unchecked. */
async function outputsOf(component: object) {
  const outputs = Object.entries(component).filter(([key, value]) => key !== "urn" && pulumi.Output.isInstance(value));
  return (await settle<any>(Object.fromEntries(outputs))).value;
}

test("under mocks every output of a catalog, an extension and a set has its value", async () => {
  await mocking;
  const catalog = shop();
  const { digest, ...ofCatalog } = await outputsOf(catalog);
  assert.match(digest, /^sha256:/);
  assert.deepEqual(ofCatalog, { packageCount: 3, state: "Ready" });

  const { lock, objects, ...rest } = await outputsOf(new Extension("store", { catalogs: [catalog] }));
  assert.deepEqual(rest, {
    ...{ package: "store", version: "1.0.0", latestVersion: "1.0.0", channel: "stable", bundle: "store.v1.0.0" },
    ...{ namespace: "store", images: ["example.com/store:v1.0.0"] },
    crds: ["regions.example.com", "widgets.example.com"],
    conditions: [{ type: "Ready", status: "True", reason: "Installed", message: "store.v1.0.0 is running" }],
  });
  assert.equal(JSON.parse(lock).packages.store.bundles[0].version, "1.0.0");
  const deployment = { apiVersion: "apps/v1", kind: "Deployment", name: "store", namespace: "store", state: "Ready" };
  assert.deepEqual(
    objects.filter(({ kind }) => kind === "Deployment"),
    [deployment],
  );

  const set = new ExtensionSet("set", { catalogs: [catalog], extensions: { app: {} } });
  const { lock: setLock, ...ofSet } = await outputsOf(set);
  assert.deepEqual(ofSet, { versions: { app: "1.0.0", db: "1.0.0" } });
  assert.deepEqual(Object.keys(JSON.parse(setLock).packages), ["app", "db"]);
  assert.equal((await outputsOf(set.extensions.app!)).version, "1.0.0");
  const { value: rendered } = await settle<any[]>([render({ catalogs: [catalog], package: "db" })]);
  assert.ok(rendered[0].some(({ kind }) => kind === "Deployment"));
});

test("under mocks an operand has its ref, and the status and Secrets that the mocks give it", async () => {
  await mocking;
  const catalogs = [shop()];
  const extension = new Extension("store", { catalogs, namespace: "retail" });
  const books = new Operand("books", { extension, object: { kind: "Widget", metadata: { name: "b" } } });
  const widget = { apiVersion: "example.com/v1", kind: "Widget" };
  assert.deepEqual(await outputsOf(books), {
    ref: { ...widget, name: "b", namespace: "retail" },
    status: { phase: "Open" },
  });
  const [login, other] = [books.readSecret("login"), books.readSecret(pulumi.output("other"), { namespace: "x" })];
  assert.deepEqual((await settle([login, other])).value, [{ password: "hunter2" }, {}]);
  assert.equal(await pulumi.isSecret(login), true);

  const refOf = async (name: string, args) => (await outputsOf(new Operand(name, { extension, ...args }))).ref;
  assert.equal((await refOf("sample", { object: { kind: "Widget" }, fromExample: true })).name, "sample");
  const region = { apiVersion: "example.com/v1", kind: "Region", name: "eu" };
  assert.deepEqual(await refOf("eu", { object: { kind: "Region", metadata: { name: "eu" } } }), region);

  const theirs = Extension.get("theirs");
  assert.equal((await outputsOf(theirs)).package, "theirs");
  const object = { ...widget, metadata: { name: "c", namespace: "team" } };
  assert.deepEqual(await refOf("c", { extension: theirs, object }), { ...widget, ...object.metadata });

  const yaml = JSON.stringify({
    ...{ apiVersion: "olm.operatorframework.io/v1", kind: "ClusterExtension", metadata: { name: "db" } },
    spec: { namespace: "data", source: { sourceType: "Catalog", catalog: { packageName: "db" } } },
  });
  assert.equal((await outputsOf(fromYaml("manifests", { yaml, catalogs }).extensions.db!)).namespace, "data");
});
