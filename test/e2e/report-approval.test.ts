import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { privilegeText } from "../../provider/review/privileges.js";
import { checkout } from "../../sandbox/checkout.js";
import { crd, writePackages, type BundleOptions } from "../support/bundles.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const SECRET = "s3cr3t-registry";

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
    assert.deepEqual(
      screen.slice(4).filter((line) => !ofUpdate.includes(line)),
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
    const { output, text } = await preview(stack, "last.md", "--diff", "--suppress-outputs");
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
