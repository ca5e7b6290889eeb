import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { permissionText } from "../../provider/review/permissions.js";
import { checkout } from "../../sandbox/checkout.js";
import { crd, writePackages, type BundleOptions } from "../support/bundles.js";
import { useSandbox } from "../support/sandbox.js";
import { configMap } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const SECRET = "s3cr3t-registry";
const rule = (resource: string, ...verbs: string[]) => ({ apiGroups: [""], resources: [resource], verbs });
const widget = (properties: object) =>
  crd({ schema: { type: "object", properties: { spec: { type: "object", properties } } } });

const withEnv = (env: Record<string, string>) => (csv) =>
  (csv.spec.install.spec.deployments[0].spec.template.spec.containers[0].env = Object.entries(env).map(
    ([name, value]) => ({ name, value }),
  ));

const BUNDLES: BundleOptions[] = [
  {
    crds: [widget({ size: { type: "integer" }, colour: { type: "string" } })],
    clusterPermissions: [rule("nodes", "get"), rule("events", "create")],
    objects: [configMap("old")],
    edit: withEnv({ DB_IMAGE: "example.com/db:1", AGENT_IMAGE: "example.com/agent:1", IMAGE_LOGIN: "user:hunter2" }),
  },
  { version: "1.1.0", replaces: "1.0.0", crds: [widget({ size: { type: "integer" } })] },
  {
    version: "1.2.0",
    replaces: "1.1.0",
    crds: [widget({ size: { type: "integer", maximum: 9 }, shape: { type: "string" } })],
    clusterPermissions: [rule("events", "create", "patch"), rule("secrets", "get")],
    objects: [configMap("new")],
    edit: withEnv({ DB_IMAGE: "example.com/db:2", AGENT_IMAGE: "example.com/agent:1" }),
  },
  {
    package: "steady",
    crds: [crd({ kind: "Rock", schema: { type: "object", properties: { n: { type: "integer" } } } })],
  },
  { package: "leaving", clusterPermissions: [rule("pods", "delete")] },
  { package: "fresh" },
  { package: "member", dependencies: [{ type: "olm.package", value: { packageName: "helper", version: ">=1.0.0" } }] },
  { package: "helper" },
  { package: "needy", dependencies: [{ type: "olm.package", value: { packageName: "leaving", version: ">=1.0.0" } }] },
];

const program = (body: string) => `
  const pulumi = require("@pulumi/pulumi");
  const olm = require("pulumi-olm");
  const catalogs = [new olm.Catalog("local", { packagesDirectory: "packages" })];
  const steady = new olm.Extension("steady", { catalogs, stableSeconds: 0 });
  ${body}`;
const set = (options = "") =>
  `new olm.ExtensionSet("group", { catalogs, extensions: { member: { stableSeconds: 0, ${options} } } });`;
const upgrade = `new olm.Extension("widgets", { catalogs, stableSeconds: 0, version: "1.2.0" });`;

test("kubectl applies what the command line renders, and reads its strings as strings", async () => {
  const data = { yes: "no", mode: "0644", hex: "0X1F", big: "1_000", tab: "\ta\n b\n" };
  const packages = writePackages(sandbox.tempFolder(), [{ package: "plain", crds: [crd({ kind: "Plain" })] }]);
  // As JSON, since the fixtures' YAML writer leaves some of these unquoted.
  writeFileSync(join(packages, "plain/1.0.0/manifests/tricky.json"), JSON.stringify(configMap("tricky", data)));
  const apply = async (flags: string) => {
    const script = `"$0" "$1" render plain --catalog "$2" ${flags} | kubectl apply --server-side -f -`;
    const args = ["-c", script, process.execPath, join(checkout, "dist/package/cli.js"), packages];
    const { code, output } = await sandbox.run("sh", args, { env: { PULUMI_OLM_CACHE: sandbox.tempFolder() } });
    assert.equal(code, 0, output);
  };
  await apply("");
  assert.deepEqual(
    (await sandbox.get({ apiVersion: "v1", kind: "ConfigMap", namespace: "plain", name: "tricky" })).data,
    data,
  );
  await apply("--operator-condition --crds");
  await apply("--operator-condition");
  assert.match(await sandbox.kubectl("get", "operatorconditions", "-n", "plain"), /plain\.v1\.0\.0/);
});

test("the report", async (t) => {
  const stack = await Stack.create(
    sandbox,
    program(`${set()}
      new olm.Extension("widgets", { catalogs, stableSeconds: 0, version: "1.0.0" });
      new olm.Extension("leaving", { catalogs, stableSeconds: 0 });`),
  );
  writePackages(join(stack.folder, "packages"), BUNDLES);
  const path = (name: string) => join(stack.folder, (stack.env.PULUMI_OLM_REPORT = `reports/${name}`));
  const [role] = parseYamlDocuments(readFileSync(join(checkout, "examples/ci/preview-role.yaml"), "utf8"), "role");
  const { rules } = role as any;

  await t.test("is written by an update without a preview", async () => {
    const file = path("../up.md");
    await stack.ok.up();
    assert.match(readFileSync(file, "utf8"), /Operators: 5 to install\.\n[^]*^\+ cluster: nodes: get$/m);
  });

  await t.test("has every change, with the example's read-only role", async () => {
    const file = path("report.json");
    stack.env.KUBECONFIG = await sandbox.kubeconfigFor("reader", rules);
    const mirrors = `{ "example.com": pulumi.secret("${SECRET}.example") }`;
    await stack.write(
      program(
        `${set()} ${upgrade} new olm.Extension("fresh", { catalogs, stableSeconds: 0, imageMirrors: ${mirrors} });`,
      ),
    );
    await stack.ok.preview();
    const text = readFileSync(file, "utf8");
    const { extensions, failed, unplanned } = JSON.parse(text);
    assert.deepEqual([failed, unplanned], [false, []]);
    assert.deepEqual(
      extensions.map((each) => `${each.package} ${each.action}`),
      ["fresh install", "helper none", "leaving remove", "member none", "steady none", "widgets upgrade"],
    );
    const { versions, permissions, crds, images, objects, workloads, warnings, notes } = extensions.at(-1);
    assert.deepEqual(
      workloads.flatMap(({ fields }) => fields.map((field) => field.path.replace(/.*\./, ""))),
      ["env[IMAGE_LOGIN]"],
    );
    assert.ok(objects.renamed.some(({ to }) => to === "OperatorCondition widgets/widgets.v1.2.0"));
    assert.deepEqual(versions, ["1.0.0", "1.1.0", "1.2.0"]);
    assert.deepEqual(permissions.gained.map(permissionText), [
      "[secrets] cluster: secrets: get",
      "cluster: events: patch",
    ]);
    assert.deepEqual(permissions.lost.map(permissionText), ["cluster: nodes: get"]);
    assert.deepEqual(crds[0].fields.map((field) => `${field.path} ${field.change}`).sort(), [
      "spec.colour removed",
      "spec.shape added",
      "spec.size changed",
    ]);
    assert.deepEqual(images, {
      added: ["example.com/widgets:v1.2.0", "example.com/db:2"],
      removed: ["example.com/widgets:v1.0.0", "example.com/db:1"],
    });
    assert.ok(objects.added.includes("ConfigMap widgets/new") && objects.pruned.includes("ConfigMap widgets/old"));
    assert.ok(![...objects.added, ...objects.pruned].includes("Deployment widgets/widgets"));
    assert.match(warnings.join("\n"), /read-only/);
    assert.doesNotMatch(warnings.join("\n"), /Left for the update/);
    assert.match(notes.join("\n"), /^After each hop, the update waits until the objects of widgets\.example\.com.*$/);
    assert.ok(extensions[2].permissions.lost.map(permissionText).includes("cluster: pods: delete"));
    assert.deepEqual(extensions[0].images.added, ["[secret]"]);
    assert.ok(!text.includes(SECRET));
    assert.deepEqual(readdirSync(join(file, "..")), ["report.json"]);
  });

  await t.test("names all that blocks a failed preview, and what the credentials can't read", async () => {
    const file = path("report.md");
    stack.env.KUBECONFIG = await sandbox.kubeconfigFor("reader", rules.slice(0, 2));
    await stack.write(
      program(`${set('channel: "absent"')} ${upgrade}
        new olm.Catalog("lost", { directory: "nowhere" });
        new olm.Extension("fresh", { catalogs, stableSeconds: 0, config: { watchNamespace: pulumi.secret("${SECRET}!") } });`),
    );
    await stack.fails.preview();
    const text = readFileSync(file, "utf8");
    assert.match(text, /### `lost` \(`Catalog`\)\s+\*\*Blockers[^#]*nowhere/);
    assert.match(text, /### `group` \(`ExtensionSet`\)\s+\*\*Blockers[^#]*absent/);
    assert.match(text, /### `fresh`[^#]*blocked[^#]*watchNamespace is a secret/);
    assert.match(text, /### `widgets`: upgrade\s+`1.0.0` → `1.1.0` → `1.2.0`[^#]*roles and bindings can't be read/);
    assert.match(text, /### `leaving`: remove/);
    assert.doesNotMatch(text, /`helper`/, "a blocked set's dependency is no removal");
    assert.ok(!text.includes(SECRET));
  });

  await t.test("names the blockers of all operands, and of a name that is no package", async () => {
    const file = path("report.md");
    stack.env.KUBECONFIG = sandbox.kubeconfig;
    const object = `{ kind: "Rock", metadata: { name: "r" }, n: "many" }`;
    await stack.write(
      program(`new olm.Operand("rock", { extension: steady, object: ${object} });
        new olm.Operand("typo", { extension: steady, object: { kind: "Rok", metadata: { name: "r" } } });
        new olm.Extension("my-name", { catalogs });
        new olm.Extension("fresh", { catalogs, acknowledge: ["depreciated", "options-invalid"] });`),
    );
    await stack.fails.preview();
    const text = readFileSync(file, "utf8");
    assert.match(text, /^Operators: \*\*2 blocked\*\*.* look after: \*\*2 blocked\*\*\./m);
    assert.match(text, /### `rock` \(`Operand`\)\s+\*\*Blockers[^#]*integer/);
    assert.match(text, /### `typo` \(`Operand`\)\s+\*\*Blockers[^#]*Did you mean "Rock"/);
    assert.match(text, /### `my-name`: blocked[^#]*There is no package[^#]*unless you set `package`/);
    assert.match(text, /### `fresh`: blocked[^#]*Did you mean "deprecated"/);
  });

  await t.test("foresees a removal that a new dependent forbids, and explains a rename and a move", async () => {
    const file = path("report.md");
    await stack.write(
      program(`new olm.Extension("needy", { catalogs, stableSeconds: 0 });
        new olm.Extension("renamed", { catalogs, stableSeconds: 0, package: "widgets", namespace: "elsewhere" });`),
    );
    const output = await stack.ok.preview();
    assert.match(output, /The update will refuse a removal.*leaving can't be removed while needy/);
    assert.doesNotMatch(output, /helper can't be removed/, "it leaves with its dependent");
    assert.match(output, /already has widgets, and takes it over in place/);
    const text = readFileSync(file, "utf8");
    assert.match(text, /### `leaving`: remove blocked[^#]*while needy/);
    assert.match(text, /### `helper`: remove\n/);
    assert.match(text, /moves from the namespace widgets to elsewhere/);
    assert.match(text, /Takes over\*\* `widgets` in place, as a renamed[^]*\[taken-over-in-place\] This stack already/);
  });

  await t.test("replaces an earlier one, and takes a crash for no removal", async () => {
    const file = path("report.md");
    await stack.write(program(`steady.version.apply(() => { throw new Error("a bug in the program"); });`));
    await stack.fails.preview();
    const text = readFileSync(file, "utf8");
    assert.match(text, /1 unchanged\. \*\*The preview didn't finish/);
    assert.doesNotMatch(text, /remove|rock/);
  });

  await t.test("has the warnings of an update's deletes, which come after the program's end", async () => {
    const file = path("report.md");
    await sandbox.kubectl("create", "configmap", "theirs", "--namespace=leaving");
    await stack.write(
      program(`${set()} new olm.Extension("widgets", { catalogs, stableSeconds: 0, version: "1.0.0" });`),
    );
    await stack.ok.up();
    assert.match(readFileSync(file, "utf8"), /\[object-kept\] pulumi-olm keeps Namespace leaving, because it holds/);
  });
});
