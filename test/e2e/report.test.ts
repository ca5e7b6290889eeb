import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { permissionText } from "../../provider/review/permissions.js";
import { privilegeText } from "../../provider/review/privileges.js";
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
});

const sensor = crd({ kind: "Sensor" });
const deploymentOf = (csv) => csv.spec.install.spec.deployments[0].spec;
const AGENTS: BundleOptions[] = [
  { package: "agent", crds: [sensor, crd({ kind: "Relic", group: "old.example" })] },
  {
    package: "agent",
    version: "1.1.0",
    replaces: "1.0.0",
    crds: [sensor, crd({ kind: "Relic", group: "old.example" })],
    edit: (csv) => (deploymentOf(csv).template.spec.hostPID = true),
  },
  {
    package: "agent",
    version: "2.0.0",
    replaces: "1.1.0",
    crds: [sensor],
    webhooks: [{ failurePolicy: "Ignore" }],
    edit(csv) {
      const { selector, template } = deploymentOf(csv);
      selector.matchLabels.tier = template.metadata.labels.tier = "node";
      template.spec.volumes = [{ name: "runtime", hostPath: { path: "/run/containerd" } }];
      template.spec.containers[0].volumeMounts = [{ name: "runtime", mountPath: "/runtime" }];
    },
  },
  { package: "backup", crds: [crd({ kind: "Schedule" })] },
  { package: "backup", version: "1.1.0", replaces: "1.0.0", crds: [crd({ kind: "Schedule" })] },
  { package: "schemas", edit: (csv) => (csv.spec.install.spec.deployments = []) },
];

test("a report to approve from", async (t) => {
  const programOf = (body: string) => `
    const pulumi = require("@pulumi/pulumi");
    const olm = require("pulumi-olm");
    const catalogs = [new olm.Catalog("local", { packagesDirectory: "packages" })];
    const operand = (name, extension, kind, object, opts, args) =>
      new olm.Operand(name, { extension, object: { kind, metadata: { name }, ...object }, ...args }, opts);
    ${body}`;
  const worker = (path: string) => `operand("worker", agent, "Deployment", { apiVersion: "apps/v1", spec: {
    replicas: 0, selector: { matchLabels: { app: "w" } }, template: { metadata: { labels: { app: "w" } }, spec: {
      containers: [{ name: "w", image: "example.com/w" }], volumes: [{ name: "v", hostPath: { path: ${path} } }] } } } });`;
  const upgraded = ({ read = true, backup = 'version: "1.0.0"', path = `pulumi.secret("/${SECRET}")` } = {}) => {
    const acknowledge = (code: string) => (read ? `acknowledge: ["${code}"]` : "");
    return programOf(`
      const agent = new olm.Extension("agent", { catalogs, version: "2.0.0", ${acknowledge("crd-no-longer-shipped")} });
      const backup = new olm.Extension("backups", { catalogs, package: "backup", ${backup} });
      new olm.ExtensionSet("base", {
        catalogs, extensions: { schemas: {} }, defaults: { ${acknowledge("bundle-has-no-deployments")} } });
      operand("cpu", agent, "Sensor", { spec: { interval: 5, token: pulumi.secret("new-${SECRET}") } });
      operand("network", agent, "Sensor", { metadata: { name: "network", namespace: "default" } });
      operand("ram", agent, "Sensor", { metadata: { name: "memory" } });
      operand("heat", agent, "Sensor", { metadata: { name: "fan" } }, { aliases: [{ name: "fan" }] });
      operand("nightly", backup, "Schedule");
      ${worker(path)}`);
  };
  const stack = await Stack.create(
    sandbox,
    programOf(`
      const agent = new olm.Extension("agent", { catalogs, version: "1.0.0" });
      const backup = new olm.Extension("backup", { catalogs, version: "1.0.0" });
      operand("cpu", agent, "Sensor", { spec: { interval: 60, unit: "s", token: pulumi.secret("old-${SECRET}") } });
      for (const name of ["disk", "memory", "fan"]) operand(name, agent, "Sensor");
      operand("archive", agent, "Relic", {}, { retainOnDelete: true });
      operand("nightly", backup, "Schedule");
      ${worker(`pulumi.secret("/${SECRET}")`)}`),
  );
  writePackages(join(stack.folder, "packages"), AGENTS);
  await stack.ok.up();
  const preview = async (of: Stack, name: string, ...flags: string[]) => {
    of.env.PULUMI_OLM_REPORT = name;
    const output = await of.ok.preview(...flags);
    const text = readFileSync(join(of.folder, name), "utf8");
    assert.ok(!text.includes(SECRET), text);
    return { output, text, json: name.endsWith(".json") ? JSON.parse(text) : undefined };
  };
  const fatesIn = ({ operands }) => operands.map(({ action, object }) => `${action} ${object}`);
  const assertOnlyUnreadWarnings = (output: string) => {
    assert.match(output, /warning: Deployment agent\/agent will be deleted and recreated.* \[object-recreated\]/);
    assert.doesNotMatch(output, /pulumi-olm keeps|no operator will run/);
  };

  await t.test("has the risks in its first screen, and the update does as it says", async () => {
    await stack.write(upgraded());
    const { output, text } = await preview(stack, "report.md");
    const screen = text.slice(0, text.indexOf("###")).trimEnd().split("\n");
    assert.ok(screen.length <= 25, text);
    assert.deepEqual(screen.slice(4), [
      "- **Deletes the operand** `Sensor agent/disk`",
      "- **New high-risk access:** `Deployment agent/agent` mounts a host path, writable: `/run/containerd`; only during the upgrade, sees the host's processes",
      ...screen.filter((line) => line.startsWith("- **New risky permissions** for `agent`")),
      "- **Takes over** `backup` in place, as a renamed or replaced resource",
      "- **Takes over existing objects:** `Sensor agent/memory`",
      ...screen.filter((line) => line.startsWith("- **New access:**")),
      "- **Deletes and recreates:** `Deployment agent/agent`",
      "- **Upgrades:** `agent 1.0.0 → 1.1.0 → 2.0.0`",
      ...screen.filter((line) => line.startsWith("- **Changes** `Deployment agent/agent`")),
      "- **Installs:** `schemas 1.0.0`",
      "- **Changes operands:** `Sensor agent/cpu`",
      "- **Creates operands:** `Sensor default/network`",
      "- **Keeps, though no longer declared:** `Relic agent/archive`, `CustomResourceDefinition relics.old.example`",
      "- **Available, and not taken:** `backup 1.1.0`",
      "- **Warnings:** 1 to read (`object-recreated`), 2 acknowledged",
    ]);
    assert.match(
      screen.join("\n"),
      /`ValidatingWebhookConfiguration .*may refuse requests: `CREATE example.com\/sensors`/,
    );
    assert.match(text, /! update: Sensor agent\/cpu: spec\.interval, spec\.token, spec\.unit\n/);
    assert.match(text, /CustomResourceDefinition relics.old.example, as it holds Relic agent\/archive/);
    assert.doesNotMatch(text, /^- CustomResourceDefinition/m, "a kept CRD isn't pruned");
    assertOnlyUnreadWarnings(output);

    assertOnlyUnreadWarnings(await stack.ok.up());
    const ofUpdate = readFileSync(join(stack.folder, "report.md"), "utf8").split("\n");
    // Only a preview can tell a renamed resource from its predecessor.
    assert.deepEqual(
      screen.slice(4).filter((line) => !ofUpdate.includes(line) && !line.startsWith("- **Takes over")),
      [],
      ofUpdate.join("\n"),
    );
    const left = await sandbox.kubectl(
      "get",
      "sensors,relics",
      "-n",
      "agent",
      "-o",
      "jsonpath={.items[*].metadata.name}",
    );
    assert.equal(left.trim(), "cpu fan memory archive");
  });

  await t.test("acknowledge is no diff", async () => {
    await stack.write(upgraded({ read: false }));
    const { output, json } = await preview(stack, "report.json", "--expect-no-changes");
    assert.match(output, /no operator will run.* \[bundle-has-no-deployments\]/);
    assert.deepEqual(fatesIn(json), ["keep Relic agent/archive"]);
  });

  await t.test("knows an operand by its first defaults, and says what it can't search", async () => {
    const [role] = parseYamlDocuments(readFileSync(join(checkout, "examples/ci/preview-role.yaml"), "utf8"), "role");
    stack.env.KUBECONFIG = await sandbox.kubeconfigFor("reviewer", (role as any).rules);
    await stack.write(upgraded({ backup: 'version: "1.0.0", namespace: "vault"', path: '"/etc"' }));
    const { json } = await preview(stack, "report.json");
    stack.env.KUBECONFIG = sandbox.kubeconfig;
    assert.deepEqual(fatesIn(json), ["update Deployment agent/worker"]);
    const { gained, lost } = json.operands[0].privileges;
    assert.deepEqual([...gained, ...lost].map(privilegeText), [
      "[high] Deployment agent/worker mounts a host path, read-only: /etc",
      "[high] Deployment agent/worker mounts a host path, read-only",
    ]);
    assert.ok(["Relic.old.example", "Secret"].every((kind) => json.unlisted.kinds.includes(kind)));
    assert.equal(json.extensions[1].movedFrom, "backup");
    assert.ok(json.extensions[1].objects.maybePruned.includes("Namespace backup"));
  });

  await t.test("tells of another stack's extension that is taken over, and of operands of any kind", async () => {
    const reference = `const agent = olm.Extension.get("agent");`;
    const guest = await Stack.create(
      sandbox,
      programOf(
        `${reference} operand("gpu", agent, "Sensor"); operand("tuning", agent, "ConfigMap", { apiVersion: "v1" });`,
      ),
    );
    writePackages(join(guest.folder, "packages"), AGENTS);
    await guest.ok.up();
    await guest.write(
      programOf(`${reference} new olm.Extension("backup", { catalogs, takeOverFrom: "${stack.project}/test" });`),
    );
    const { json } = await preview(guest, "report.json", "--target", "**");
    assert.deepEqual(fatesIn(json), ["delete ConfigMap agent/tuning", "delete Sensor agent/gpu"]);
    assert.deepEqual(json.extensions[0].takeover, { by: "takeOverFrom", from: `organization/${stack.project}/test` });

    // Only the provider can tell that this is no renamed stack.
    await guest.write(programOf(`for (const name of ["backup", "schemas"]) new olm.Extension(name, { catalogs });`));
    await guest.fails.preview();
    const { extensions } = JSON.parse(readFileSync(join(guest.folder, guest.env.PULUMI_OLM_REPORT!), "utf8"));
    assert.deepEqual(
      extensions.map(({ blocked, findings }) => blocked && findings.at(-1).code),
      ["package-of-other-stack", "package-of-other-stack"],
    );
  });

  await t.test("up --target changes the extension that it names, and nothing else", async () => {
    await stack.write(upgraded({ backup: 'version: "1.1.0"', path: '"/etc"' }));
    await stack.ok.up("--target", "**::backups");
    const deployment = (namespace: string, name: string) =>
      sandbox.get({ apiVersion: "apps/v1", kind: "Deployment", namespace, name });
    assert.equal(
      (await deployment("backup", "backup")).spec.template.spec.containers[0].image,
      "example.com/backup:v1.1.0",
    );
    assert.equal((await deployment("agent", "worker")).spec.template.spec.volumes[0].hostPath.path, `/${SECRET}`);
  });

  await t.test("an update's report also knows an operand by its first defaults", async () => {
    await stack.write(upgraded({ backup: 'version: "1.1.0", namespace: "vault"', path: '"/etc"' }));
    await stack.ok.up();
    const json = JSON.parse(readFileSync(join(stack.folder, "report.json"), "utf8"));
    assert.deepEqual(fatesIn(json), ["update Deployment agent/worker", "keep Relic agent/archive"]);
  });

  await t.test("tells of the removal of a cluster's last extensions, as does the workflow without it", async () => {
    await stack.write(`require("pulumi-olm");`);
    const { output, text } = await preview(stack, "last.md", "--diff");
    assert.match(text, /Operators: \*\*1 blocked\*\*, 2 to remove\. .*: 6 to delete, 1 to keep\./);
    assert.match(text, /agent can't be removed while it looks after Operands of stack/);
    assert.match(text, /\*\*Removes the operator\*\* `agent`, this stack's last one on its cluster/);
    assert.match(text, /CustomResourceDefinition sensors.example.com, as it holds Sensor agent\/gpu/);

    const folder = sandbox.tempFolder();
    writeFileSync(join(folder, "preview.log"), output);
    const [workflow] = parseYamlDocuments(readFileSync(join(checkout, "examples/ci/preview.yml"), "utf8"), "workflow");
    const step = (workflow as any).jobs.preview.steps.find(({ name }) => name === "Add what Pulumi deletes");
    assert.equal((await sandbox.run("bash", ["-e", "-c", step.run], { cwd: folder })).code, 0);
    const comment = readFileSync(join(folder, "report.md"), "utf8");
    assert.match(comment, /wrote no report[^]*by Pulumi: 9\*\*[^]*^ {4}Extension backups$/m);
    assert.match(comment, /^ {4}Operand nightly$/m);
  });
});
