// Makes real stacks with a built release, and stores them for test/e2e/released.test.ts.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { cp, glob, mkdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { OlmError } from "../../provider/common/errors.js";
import { keyOf, type KubeObject } from "../../provider/k8s/objects.js";
import { everythingIn, snapshotOf } from "../cluster/snapshot.js";
import { startSandbox, type Sandbox } from "../index.js";
import { start, type Running } from "../processes.js";
import { writeProject } from "../pulumi/project.js";
import { runTask } from "../task.js";
import { waitFor } from "../wait.js";
import { FROZEN, frozenVersions, PASSPHRASE, PROJECTS, STACK, stateFileOf } from "./layout.js";
import { ledgerOperator } from "./operator.js";

/** Each cluster makes its own in every namespace. */
const CLUSTERS_OWN = ["ServiceAccount/default", "ConfigMap/kube-root-ca.crt"];
const UP = ["up", "--yes", "--skip-preview"];

type Pulumi = (args: readonly string[], env?: NodeJS.ProcessEnv) => Running;

async function succeed({ result }: Running): Promise<void> {
  if ((await result).code !== 0) throw new OlmError("Pulumi failed, and nothing was stored. Its output is above.");
}

/** Returns the means to run the project's next command. */
async function installFirstVersion(sandbox: Sandbox, release: string, sources: string, name: string): Promise<Pulumi> {
  const cwd = join(sandbox.folder, name);
  await writeProject(cwd, name, await readFile(join(sources, `${name}.js`), "utf8"), release);
  await cp(join(sources, "packages"), join(cwd, "packages"), { recursive: true });
  const pulumi: Pulumi = (args, env) =>
    start("pulumi", ["--non-interactive", "--color=never", ...args], {
      cwd,
      onOutput: (text) => process.stderr.write(text),
      env: { ...sandbox.env, PULUMI_CONFIG_PASSPHRASE: PASSPHRASE, NODE_EXTRA_CA_CERTS: undefined, ...env },
    });
  await succeed(pulumi(["stack", "init", STACK]));
  await succeed(pulumi(UP, { VERSION: "1.0.0" }));
  return pulumi;
}

/** Kills the run while an upgrade and a first install both wait for their pods. */
async function interrupt(sandbox: Sandbox, pulumi: Pulumi): Promise<void> {
  const waiting = new Set<string>();
  sandbox.node.attach({
    image: /^example\.com\/(mailer:v2|archive:)/,
    async start(_pod, { container, signal }) {
      waiting.add(container.image);
      await once(signal, "abort");
    },
  });
  const run = pulumi(UP);
  await waitFor("both pods to start", () => waiting.size === 2);
  await run.kill();
}

/** Leaves out what only the recording machine knows: etcd's revisions, and the machine in a killed run's lock. */
function portable(object: KubeObject): KubeObject {
  const { resourceVersion, ...metadata } = object.metadata;
  const text = JSON.stringify({ ...object, metadata }, (key, value: unknown) =>
    key === "machine" ? "another" : value,
  );
  return JSON.parse(text) as KubeObject;
}

/** One object to a line: the file is for a program to read, and managed fields would run to thousands of lines. */
async function clusterText(sandbox: Sandbox, before: Readonly<Record<string, string>>): Promise<string> {
  const objects = (await everythingIn(sandbox.api)).filter((object) => {
    const name = `${object.kind}/${object.metadata.name}`;
    // The UID of kube-system is the cluster's identity.
    return name === "Namespace/kube-system" || !(keyOf(object) in before || CLUSTERS_OWN.includes(name));
  });
  const lines = await Promise.all(
    objects.map(async (object) => `"${await sandbox.api.pathOf(object)}": ${JSON.stringify(portable(object))}`),
  );
  return `{\n${lines.sort().join(",\n")}\n}\n`;
}

/** Pulumi notes where in the code each resource was made, with this machine's paths. It never reads that back. */
async function stateText(file: string): Promise<string> {
  const state: unknown = JSON.parse(await readFile(file, "utf8"), (key, value: unknown) =>
    ["sourcePosition", "stackTrace"].includes(key) ? undefined : value,
  );
  return `${JSON.stringify(state, undefined, 1)}\n`;
}

async function record(sandbox: Sandbox, release: string, folder: string): Promise<void> {
  const before = await snapshotOf(sandbox.api);
  const sources = join(folder, "project");
  const settled = await installFirstVersion(sandbox, release, sources, "settled");
  await succeed(settled(UP));
  await interrupt(sandbox, await installFirstVersion(sandbox, release, sources, "interrupted"));

  await mkdir(join(folder, "state"), { recursive: true });
  for (const name of PROJECTS)
    await writeFile(join(folder, "state", `${name}.json`), await stateText(stateFileOf(sandbox, name)));
  for await (const path of glob("examples/*/*.ts", { cwd: release })) await cp(join(release, path), join(folder, path));
  await writeFile(join(folder, "cluster.json"), await clusterText(sandbox, before));
}

runTask(async ([given]) => {
  if (given === undefined || !existsSync(join(given, "dist")))
    throw new OlmError("Give the folder of a release that is installed and built: npm run freeze -- <folder>");
  const release = resolve(given);
  const { version } = JSON.parse(await readFile(join(release, "package.json"), "utf8")) as { version: string };
  const folder = join(FROZEN, version);
  if (existsSync(join(folder, "cluster.json")))
    throw new OlmError(`${version} is frozen already, in ${folder}. What a release stored must stay as it is.`);
  if (!existsSync(folder))
    await cp(join(FROZEN, frozenVersions().at(-1) ?? "", "project"), join(folder, "project"), { recursive: true });

  const sandbox = await startSandbox({ kubernetesPlugin: false, attachments: (api) => [ledgerOperator(api)] });
  await record(sandbox, release, folder).finally(() => sandbox.stop());
  console.log(`Froze ${version} in ${folder}.`);
  return 0;
});
