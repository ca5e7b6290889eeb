import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Driver } from "../../sandbox/driver.js";
import { crd, writePackages } from "../support/bundles.js";
import { gvk } from "../support/catalogs.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { contentsOf, packagesOn, recordOn } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { playIssuers } from "../support/serving.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

const needs = (packageName: string, version = ">=1.0.0") => ({
  dependencies: [{ type: "olm.package", value: { packageName, version } }],
});
const needsApi = (kind: string) => ({ dependencies: [{ type: "olm.gvk", value: gvk(kind) }] });
const hooked = (name: string) => ({ package: name, crds: [crd({ group: `${name}.test` })], webhooks: [{}] });

const program = (catalog: string, body: string) => `
  const pulumi = require("@pulumi/pulumi");
  const olm = require("pulumi-olm");
  const catalogs = [new olm.Catalog("hub", { packagesDirectory: ${JSON.stringify(catalog)} })];
  const lone = (name, args, opts) => new olm.Extension(name, { catalogs, stableSeconds: 0, namespace: "default", ...args }, opts);
  const set = (name, extensions) => new olm.ExtensionSet(name, { catalogs, extensions, defaults: { namespace: "default", stableSeconds: 0 } });
  ${body}`;

const inDefault = (apiVersion: string, kind: string, name: string) =>
  sandbox.get({ apiVersion, kind, name, namespace: "default" });
const deployment = (name: string) => inDefault("apps/v1", "Deployment", name);

test("a set and its neighbours", async (t) => {
  const catalog = writePackages(sandbox.tempFolder(), [
    { package: "db", installModes: ["OwnNamespace"] },
    { package: "app", ...needs("db") },
    { package: "app", version: "2.0.0" },
    { package: "queue", crds: [crd({ kind: "Topic" })] },
    { package: "worker", ...needs("queue") },
    { package: "audit", ...needsApi("Topic") },
    { package: "issuer", crds: ["Certificate", "Issuer"].map((kind) => crd({ group: "cert-manager.io", kind })) },
    hooked("guard"),
    hooked("mover"),
    { package: "base" },
    { package: "user", ...needs("base") },
  ]);
  const events: string[] = [];
  sandbox.node.attach({
    image: /^example\.com\//,
    async start({ metadata }) {
      events.push(`${metadata.labels?.app} starts`);
      // Long enough for a dependent that didn't wait to get ahead.
      await sleep(2000);
      events.push(`${metadata.labels?.app} is ready`);
    },
  });
  const stopIssuing = playIssuers(sandbox, "default");
  t.after(stopIssuing);
  const stack = await Stack.create(
    sandbox,
    program(
      catalog,
      `const all = set("all", { app: { version: "1.0.0" }, worker: {}, issuer: {}, guard: { certificates: "cert-manager" } });
       lone("audit", {}, { dependsOn: all });
       lone("mover");
       lone("user", {}, { dependsOn: lone("base") });
       exports.versions = all.versions;`,
    ),
  );

  await t.test("the preview says why each dependency is there, and what it watches", async () => {
    const output = await stack.ok.preview();
    assert.match(output, /db 1\.0\.0 is a dependency: app 1\.0\.0 needs db >=1\.0\.0/);
    assert.match(output, /gives it watchNamespace: "default"/);
    assert.match(output, /queue *: "1\.0\.0"/);
    assert.doesNotMatch(output, /is not installed/);
  });

  await t.test("each is ready before what needs it starts", async () => {
    await stack.ok.up();
    await stopIssuing();
    for (const [first, then] of Object.entries({
      db: "app",
      queue: "worker",
      issuer: "guard",
      worker: "audit",
      base: "user",
    })) {
      const [ready, starts] = [events.indexOf(`${first} is ready`), events.indexOf(`${then} starts`)];
      assert.ok(ready >= 0 && ready < starts, `${first} before ${then}: ${events.join(", ")}`);
    }
    assert.equal((await deployment("db")).spec.template.metadata.annotations["olm.targetNamespaces"], "default");
    await stack.ok.preview("--expect-no-changes");
  });

  const certificate = async () => (await inDefault("v1", "Secret", "mover-service-cert")).data;

  await t.test("no certificate or key is in the state", async () => {
    const state = await stack.pulumi("stack", "export", "--show-secrets");
    assert.match(state, /mover-service-cert/);
    for (const encoded of Object.values<string>(await certificate())) {
      const line = Buffer.from(encoded, "base64").toString().split("\n")[2]!;
      assert.ok(!state.includes(line) && !state.includes(encoded));
    }
  });

  const second = `set("all", { app: { version: "2.0.0" }, mover: {} }); lone("audit"); lone("user");`;

  await t.test("members and unneeded dependencies leave, and an extension moves in untouched", async () => {
    const identity = async () => [(await deployment("mover")).metadata.uid, await certificate()];
    const before = await identity();
    await stack.write(program(catalog, `${second} lone("base");`));
    await stack.ok.up();
    // The set keeps the queue, which the audit outside it needs.
    assert.deepEqual(await packagesOn(sandbox), ["app", "audit", "base", "mover", "queue", "user"]);
    for (const name of ["db", "worker", "issuer", "guard"]) assert.equal(await deployment(name), undefined);
    assert.deepEqual(await identity(), before);
    assert.equal(events.filter((event) => event === "mover starts").length, 1);
  });

  await t.test("an extension can't be removed while another needs it", async () => {
    await stack.write(program(catalog, second));
    assert.match(await stack.fails.up(), /base can't be removed while user .* needs base >=1\.0\.0/);
    assert.ok(await deployment("base"));
  });

  await t.test("extensions that leave together don't block each other", async () => {
    await stack.write(program(catalog, ""));
    await stack.ok.up();
    assert.deepEqual(await packagesOn(sandbox), []);
    assert.deepEqual(await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace: "default" }), []);
  });
});

test("what is missing at preview", async (t) => {
  const catalog = writePackages(sandbox.tempFolder(), [
    { package: "lib" },
    { package: "lib", version: "2.0.0" },
    { package: "hopeful", ...needs("lib") },
    { package: "vouched", ...needsApi("Bare") },
    { package: "neighbour", ...needsApi("Managed") },
  ]);
  await sandbox.apply(crd({ kind: "Bare" }));
  const body = `
    const coming = new pulumi.dynamic.Resource({ create: async () => ({ id: "one" }) }, "coming", {});
    const catalogSource = { name: "later", namespace: "default" };
    lone("waiting", { catalogs: [new olm.Catalog("later", { catalogSource }, { dependsOn: coming })] });
    lone("hopeful", {}, { dependsOn: coming });
    lone("vouched", { provided: ["example.com/v1/Bare"] });`;
  const stack = await Stack.create(sandbox, program(catalog, body));

  await t.test("is a warning where dependsOn is still to be created", async () => {
    const output = await stack.ok.preview();
    assert.match(output, /warning: .*no CatalogSource default\/later/);
    assert.match(output, /warning: hopeful 1\.0\.0 needs lib.*\n.*may be there by the update/);
    assert.doesNotMatch(output, /The update goes ahead, as force waives this/);
  });

  await t.test("may come from a live OLM, once its CSV has succeeded", async () => {
    const kind = "ClusterServiceVersion";
    await sandbox.apply(crd({ group: "operators.coreos.com", kind, versions: ["v1alpha1"] }));
    const owned = [{ name: "manageds.example.com", version: "v1", kind: "Managed" }];
    const csv = await sandbox.apply({
      apiVersion: "operators.coreos.com/v1alpha1",
      kind,
      metadata: { name: "theirs.v1.0.0", namespace: "default" },
      spec: { version: "1.0.0", customresourcedefinitions: { owned } },
    });
    const preview = () =>
      new Driver(sandbox.kubeconfig, "neighbour").preview({ catalog: { packagesDirectory: catalog } });
    await assert.rejects(preview(), /needs the API example\.com\/v1\/Managed/);
    await sandbox.patch(csv, { status: { phase: "Succeeded" } }, "status");
    assert.deepEqual((await preview()).findings, []);
  });
});

test("RabbitMQ's topology operator comes and goes with its dependency", { skip: corpusSkip }, async () => {
  const packages = ["rabbitmq-cluster-operator", "rabbitmq-messaging-topology-operator"];
  const catalog = sandbox.tempFolder();
  for (const name of packages)
    cpSync(join(corpusFolder("bundles"), "operators", name), join(catalog, name), { recursive: true });
  const body = `new olm.ExtensionSet("messaging", { catalogs, defaults: { stableSeconds: 0 }, extensions: { "${packages[1]}": {} } });`;
  const stack = await Stack.create(sandbox, program(catalog, body));
  const before = await sandbox.snapshot();

  assert.match(await stack.ok.up(), /rabbitmq-cluster-operator \S+ is a dependency: rabbitmq-messaging/);
  assert.deepEqual(await packagesOn(sandbox), packages);
  for (const name of packages) assert.equal((await recordOn(sandbox, name)).phase, "Installed");

  await stack.ok.destroy();
  assert.deepEqual(
    (await contentsOf(sandbox)).filter((key) => !(key in before)),
    [],
  );
});
