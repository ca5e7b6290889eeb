import assert from "node:assert/strict";
import { cp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { pushCatalogOf } from "../../sandbox/images.js";
import { writeBundle } from "../support/bundles.js";
import { contentsOf } from "../support/installed.js";
import { assertNoCanary, LEDGER, ledgerBundle, playLedgerOperator } from "../support/ledger-operator.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();
const main = { ...LEDGER, name: "main", namespace: "ledger" };
const job = { apiVersion: "batch/v1", kind: "Job", name: "keygen", namespace: "ledger" };
const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", name: "keygen", namespace: "ledger" };
let seen: ReturnType<typeof playLedgerOperator>;

async function open(example: string) {
  const env = { PULUMI_NODEJS_TRANSPILE_ONLY: "true" };
  const stack = await Stack.create(sandbox, "", { language: "typescript", env });
  seen ??= playLedgerOperator(sandbox);
  for (const list of Object.values(seen)) list.length = 0;
  await cp(join(checkout, "examples", example), stack.folder, {
    recursive: true,
    filter: (path) => !/Pulumi\.yaml$/.test(path),
  });
  const catalog = await pushCatalogOf(sandbox.registry, [writeBundle(sandbox.tempFolder(), ledgerBundle())]);
  await configure(stack, 1, "--plaintext", `catalog=${catalog}`);
  return stack;
}

function configure(stack: Stack, round: number, ...more: string[]) {
  const secrets = ["licence", "password"].flatMap((key) => ["--secret", `${key}=canary-${key}-${round}`]);
  return stack.pulumi("config", "set-all", ...secrets, ...more);
}

async function edit(stack: Stack, file: string, ...changes: [string | RegExp, string][]) {
  let text = await readFile(join(stack.folder, file), "utf8");
  for (const [from, to] of changes) {
    assert.notEqual(text.replace(from, to), text, `${file} lacks ${from}`);
    text = text.replace(from, to);
  }
  await stack.writeFile(file, text);
}

async function assertInstalled() {
  assert.equal(seen.keygens.length, 1);
  assert.deepEqual(
    seen.starts.map(({ LICENCE, KEY }) => [LICENCE, KEY]),
    [["canary-licence-1", seen.keygens[0].key]],
  );
  assert.deepEqual(seen.admitted, ["main"]);
  const { spec, status } = await sandbox.get(main);
  assert.deepEqual(spec, { size: 3, audit: true, password: "canary-password-1" });
  assert.equal(status.conditions[0].status, "True");
  await waitFor("the Job's TTL", async () => !(await sandbox.get(job)));
}

function assertRotated() {
  assert.equal(seen.starts.at(-1).LICENCE, "canary-licence-2");
  assert.equal(seen.keygens.length, 1);
}

test("examples/operands", async (t) => {
  const stack = await open("operands");
  const before = await contentsOf(sandbox);

  await t.test("one up brings a Secret, a Job, the operator and its ready custom resource", async () => {
    const preview = await stack.ok.preview("--diff");
    assert.deepEqual(await contentsOf(sandbox), before);
    const output = await stack.ok.up();
    await assertInstalled();
    assert.deepEqual(await stack.outputsWithSecrets(), { endpoint: "main:3", token: "canary-token-3" });
    await assertNoCanary(stack, preview, output);
  });

  await t.test("nothing is left to do, though the Job is gone", async () => {
    await stack.ok.preview("--expect-no-changes");
  });

  await t.test("new secrets take effect, a removed field leaves, and another's field stays", async () => {
    await sandbox.patch(main, { spec: { tier: "gold" } });
    await configure(stack, 2);
    await edit(stack, "index.ts", ["size: 3, audit: true", "size: 4"]);
    const output = await stack.ok.up("--diff");
    assertRotated();
    assert.deepEqual((await sandbox.get(main)).spec, { size: 4, tier: "gold", password: "canary-password-2" });
    assert.deepEqual(await stack.outputsWithSecrets(), { endpoint: "main:4", token: "canary-token-4" });
    await assertNoCanary(stack, output);
  });

  await t.test("refresh shows drift and reads the Secret again", async () => {
    await sandbox.patch(main, { spec: { size: 7 } });
    await waitFor("the operator", async () => (await sandbox.get(main)).status.endpoint === "main:7");
    const output = await stack.ok.refresh("--diff");
    assert.match(output, /Ledger.*main was edited/);
    const state = await stack.pulumi("stack", "export", "--show-secrets");
    for (const refreshed of [/main:7/, /canary-token-7/]) assert.match(state, refreshed);
    await assertNoCanary(stack, output);
  });

  await t.test("up repairs the drift, and a changed Job runs again", async () => {
    await edit(stack, "index.ts", ["--bits=2048", "--bits=4096"]);
    const diff = await stack.ok.up("--diff");
    assert.match(diff, /\+ repair: "Ledger \S+main was edited/);
    assert.match(diff, /main was edited, and will be repaired\. \[repair-planned\]/);
    assert.doesNotMatch(diff, /size|settings/);
    assert.equal((await sandbox.get(main)).spec.size, 4);
    assert.deepEqual(
      seen.keygens.map(({ args }) => args),
      [["--bits=2048"], ["--bits=4096"]],
    );
  });

  await t.test("one destroy leaves nothing", async () => {
    await stack.ok.destroy();
    assert.ok(seen.finalized.includes("main"));
    assert.deepEqual(await contentsOf(sandbox), before);
  });
});

/** A package for each of OLM v0 and v1, with a version beyond the one that the manifests ask for. */
async function olmManifests() {
  const bundles = [
    { package: "subscribed", channels: ["lts"], defaultChannel: null },
    { package: "subscribed", version: "2.0.0" },
    { package: "extended" },
    { package: "extended", version: "2.0.0", replaces: "1.0.0" },
  ].map((options) => writeBundle(sandbox.tempFolder(), options));
  const image = await pushCatalogOf(sandbox.registry, bundles, "olm-catalog:latest");
  return `
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: { name: classic, namespace: olm }
spec: { sourceType: grpc, image: "${image}" }
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: { name: shop, namespace: shop }
spec: { targetNamespaces: [shop] }
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: { name: mine, namespace: shop }
spec:
  name: subscribed
  channel: lts
  source: classic
  sourceNamespace: olm
  config: { env: [{ name: LEVEL, value: debug }] }
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata: { name: modern, labels: { tier: gold } }
spec: { source: { type: Image, image: { ref: "${image}" } } }
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: { name: yours }
spec:
  namespace: depot
  config: { configType: Inline, inline: { watchNamespace: default } }
  source:
    sourceType: Catalog
    catalog: { packageName: extended, version: "<2.0.0", selector: { matchLabels: { tier: gold } } }
`;
}

test("examples/from-yaml", async (t) => {
  const stack = await open("from-yaml");
  const before = await contentsOf(sandbox);
  const file = "manifests/config.yaml";
  await stack.writeFile("manifests/olm.yaml", await olmManifests());

  await t.test("one up brings a Secret, a Job, the operator and its ready custom resource", async () => {
    const output = await stack.ok.up();
    await assertInstalled();
    assert.match(output, /the example's fields spec\.retired are left out/);
    assert.deepEqual(await stack.outputsWithSecrets(), { endpoint: "main:3" });
    await assertNoCanary(stack, output);
  });

  await t.test("a Subscription and a ClusterExtension in the same folder are installed as they say", async () => {
    const podOf = async (namespace: string, name: string) => {
      const { spec } = await sandbox.get({ apiVersion: "apps/v1", kind: "Deployment", namespace, name });
      const [{ image, env }] = spec.template.spec.containers;
      const watches = spec.template.metadata.annotations["olm.targetNamespaces"];
      return [image, watches, env.find((variable) => variable.name === "LEVEL")?.value];
    };
    assert.deepEqual(await podOf("shop", "subscribed"), ["example.com/subscribed:v1.0.0", "shop", "debug"]);
    assert.deepEqual(await podOf("depot", "extended"), ["example.com/extended:v1.0.0", "default", undefined]);
  });

  await t.test("refresh masks what a reference has read, and nothing is left to do", async () => {
    const output = await stack.ok.refresh("--diff");
    await assertNoCanary(stack, output);
    assert.doesNotMatch(await stack.ok.preview("--expect-no-changes"), /left out/);
  });

  await t.test("a rotated Secret reaches the operator, and the operand that refers to it", async () => {
    await configure(stack, 2);
    const output = await stack.ok.up("--diff");
    assertRotated();
    assert.equal((await sandbox.get(main)).spec.password, "canary-password-2");
    await assertNoCanary(stack, output);
  });

  await t.test("a field and resources that leave the file leave the cluster", async () => {
    assert.ok(await sandbox.get(role));
    await edit(stack, file, [/ +audit: true\n/, ""], [/ +- apiVersion: v1\n +kind: ServiceAccount[^]*2048\]\n/, ""]);
    await stack.ok.up();
    assert.deepEqual((await sandbox.get(main)).spec, { size: 3, password: "canary-password-2" });
    assert.equal(await sandbox.get(role), undefined);
  });

  await t.test("one destroy leaves nothing", async () => {
    await stack.ok.destroy();
    assert.ok(seen.finalized.includes("main"));
    assert.deepEqual(await contentsOf(sandbox), before);
  });
});
