import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { OlmError } from "../../provider/common/errors.js";
import type { KubeObject } from "../../provider/k8s/objects.js";
import { checkout } from "../checkout.js";
import { pushCatalogOf } from "../images.js";
import type { Sandbox } from "../index.js";
import { start } from "../processes.js";
import { cosign } from "../tools/definitions.js";
import { provide, settingsFrom } from "../tools/provisioner.js";
import { writeSmallBundle } from "./scale.js";
import { TimedStack } from "./timed-stack.js";

const each = (options: string): string =>
  `for (const name of names) new olm.Extension(name, { stableSeconds: 0, ${options} });`;

/** A program's last statement, with `names`, `catalogs` and `keys` in scope. */
const FEATURES = {
  Extensions: each("catalogs"),
  "A set":
    'new olm.ExtensionSet("all", { catalogs, extensions: Object.fromEntries(names.map((name) => [name, {}])) });',
  "`fromYaml`": 'olm.fromYaml("all", { files: ["olm.json"], catalogs: { catalog: catalogs[0] } });',
  "The report": `process.env.PULUMI_OLM_REPORT = "report"; ${each("catalogs")}`,
  Policies: each('catalogs, policy: [olm.podSecurity("baseline"), olm.noRiskyRbac()]'),
  Signatures: each("catalogs, verify: { keys }"),
  Charts: each('bundle: { chart: "charts/" + name }'),
};

function writeInputs(stack: TimedStack, names: readonly string[]): void {
  for (const name of names) {
    writeSmallBundle(join(stack.folder, "packages"), name);
    stack.write(`charts/${name}/Chart.yaml`, JSON.stringify({ apiVersion: "v2", name, version: "1.0.0" }));
    const template = readFileSync(join(checkout, "sandbox/demo/charts/stamps/templates/operator.yaml"), "utf8");
    stack.write(`charts/${name}/templates/operator.yaml`, template);
  }
  const subscriptions = names.map((name) => ({
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "Subscription",
    metadata: { name, namespace: "operators" },
    spec: { name, source: "catalog", sourceNamespace: "olm" },
  }));
  stack.write("olm.json", JSON.stringify({ apiVersion: "v1", kind: "List", items: subscriptions }));
}

/** The record that Helm keeps of a release whose chart ships CRDs. */
function helmReleaseOf(name: string): KubeObject {
  const chart = { metadata: { name, version: "1.0.0" }, files: [{ name: "crds/all.yaml" }] };
  const manifest = JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
  const release = gzipSync(JSON.stringify({ name, version: 1, chart, manifest, config: { replicas: 2 } }));
  const labels = { owner: "helm", name, status: "deployed", version: "1" };
  const metadata = { name: `sh.helm.release.v1.${name}.v1`, namespace: "default", labels };
  return { apiVersion: "v1", kind: "Secret", metadata, data: { release: btoa(release.toString("base64")) } };
}

/** The seconds of a first preview with each feature, and of each command, for this many small operators. */
export async function measureFeatures(sandbox: Sandbox, count: number): Promise<Map<string, number>> {
  const names = Array.from({ length: count }, (_, index) => `of-${count}-number-${index}`);
  const stack = await TimedStack.create(sandbox, `features-${count}`, "");
  writeInputs(stack, names);
  const folders = names.map((name) => join(stack.folder, "packages", name, "1.0.0"));
  const image = await pushCatalogOf(sandbox.registry, folders, `features:${count}`);
  const run = async (command: string, ...args: string[]): Promise<string> => {
    const env = { ...sandbox.env, PULUMI_OLM_CATALOG: image, COSIGN_PASSWORD: "" };
    const { code, output, stdout } = await start(command, args, { cwd: stack.folder, env }).result;
    if (code !== 0) throw new OlmError(`${command} ${args[0]} failed:\n${output}`);
    return stdout;
  };
  const seconds = new Map<string, number>();
  const time = async (title: string, work: () => Promise<unknown>): Promise<void> => {
    const began = performance.now();
    await work();
    seconds.set(title, (performance.now() - began) / 1000);
  };
  const timeCommands = async (...commands: string[][]): Promise<void> => {
    for (const args of commands) await time(`\`${args[0]}\``, () => run("pulumi-olm", ...args));
  };

  const signer = (await provide(cosign, settingsFrom(process.env))).path;
  const bundles = (await run("pulumi-olm", "images", ...names))
    .split("\n")
    .filter((line) => line.includes("/bundles/"));
  await run(signer, "generate-key-pair");
  await run(
    signer,
    "sign",
    "--yes",
    "--key=cosign.key",
    "--use-signing-config=false",
    "--tlog-upload=false",
    ...bundles,
  );
  const head = `const olm = require("pulumi-olm"), names = ${JSON.stringify(names)};
const catalogs = [new olm.Catalog("catalog", { image: "${image}" })], keys = [require("fs").readFileSync("cosign.pub", "utf8")];\n`;
  for (const [title, statement] of Object.entries(FEATURES)) {
    stack.write("index.js", head + statement);
    await time(title, () => stack.run("firstPreview"));
  }
  const [first = ""] = names;
  await timeCommands(["search", "number"], ["show", first], ["render", first], ["types", first], ["images", ...names]);
  await timeCommands(["update", ...names, "--lock=olm.lock.json"], ["outdated", "--lock=olm.lock.json"]);
  stack.write("index.js", head + FEATURES.Extensions);
  await stack.run("up");
  for (const name of names) await sandbox.api.apply(helmReleaseOf(name));
  await timeCommands(["status"], ["history", first], ["import", ...names]);
  return seconds;
}
