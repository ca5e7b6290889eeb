import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { Catalog, Extension } from "../../../components/index.js";
import { settle } from "../../../components/inputs.js";
import { ProgramRun } from "../../../components/program-run.js";
import { targetOf } from "../../../components/target.js";
import { writePackages } from "../../support/bundles.js";
import { serve } from "../../support/registry.js";

const folder = mkdtempSync(join(tmpdir(), "olm-mocks-"));
process.env.PULUMI_OLM_CACHE = join(folder, "cache");
after(() => rmSync(folder, { recursive: true }));

const types = new Set<string>();
const mocking = pulumi.runtime.setMocks({
  newResource({ type, name, inputs }) {
    types.add(type);
    return { id: name, state: inputs };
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

test("inputs are secret leaf by leaf, and a secret name is warned of", async () => {
  const { value, secrets, findings } = await settle({
    namespace: pulumi.secret("hush"),
    imagePullSecrets: [pulumi.secret("puller")],
    config: Promise.resolve({ list: ["open", pulumi.secret({ deep: "closed" })] }),
    registry: { credentials: { "quay.io": { username: "robot", password: "unmarked" } } },
  });
  assert.deepEqual((value as any).config, { list: ["open", { deep: "closed" }] });
  assert.deepEqual(secrets.list(), ["closed", "unmarked"]);
  assert.deepEqual(findings.map(({ message }) => message.split(" is a secret, but")[0]).sort(), [
    "imagePullSecrets[0]",
    "namespace",
  ]);
});
