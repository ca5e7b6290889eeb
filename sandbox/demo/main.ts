import { copyFile, mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { styleText } from "node:util";
import { OlmError } from "../../provider/common/errors.js";
import { checkout } from "../checkout.js";
import { startSandbox, type Sandbox } from "../index.js";
import { start } from "../processes.js";
import { runTask } from "../task.js";
import { pushSampleCatalog } from "./catalog.js";

const NEXT = `
The sandbox is gone. To try things in one of your own:

  npm run -s sandbox -- bash
  catalog=$(push-sample-catalog)
  pulumi stack init dev
  pulumi up --config catalog=$catalog --config package=greeter

examples/README.md has more.`;

/** Each step's title and commands. No argument holds a space. */
function steps(catalog: string, chart: string): [string, ...string[]][] {
  return [
    [
      "Point the quickstart example at an OLM bundle of the sample catalog, and at a Helm chart",
      "pulumi stack init demo",
      `pulumi config set-all --plaintext catalog=${catalog} --plaintext package=greeter --plaintext version=1.0.0`,
      `pulumi config set chart ${chart}`,
    ],
    ["See what would be installed", "pulumi preview"],
    [
      "Install both, and wait until they are ready",
      "pulumi up --yes --skip-preview",
      "kubectl get extensions.pulumi-olm.dev",
      "kubectl get deployments --namespace greeter",
    ],
    ["Review an upgrade: this one wants to read Secrets", "pulumi config set version 1.1.0", "pulumi preview --diff"],
    ["Remove them", "pulumi destroy --yes --skip-preview", "kubectl get deployments --all-namespaces"],
  ];
}

/** Pulumi writes a stack's settings beside Pulumi.yaml, so the root project runs from a folder of the sandbox. */
async function rootProjectIn(sandbox: Sandbox): Promise<string> {
  const folder = join(sandbox.folder, "project");
  await mkdir(folder);
  await copyFile(join(checkout, "Pulumi.yaml"), join(folder, "Pulumi.yaml"));
  for (const name of ["examples", "node_modules"]) await symlink(join(checkout, name), join(folder, name));
  await symlink(join(checkout, "sandbox/demo/charts"), join(folder, "charts"));
  return folder;
}

async function show(line: string, cwd: string, env: NodeJS.ProcessEnv): Promise<void> {
  console.log(styleText("cyan", `$ ${line}`));
  const [command = "", ...args] = line.split(" ");
  const colour = command === "pulumi" && process.stdout.isTTY && process.stdout.hasColors() ? ["--color=always"] : [];
  const onOutput = (text: string): unknown => process.stdout.write(text);
  const { code } = await start(command, [...args, ...colour], { cwd, env, onOutput }).result;
  if (code !== 0) throw new OlmError(`\`${line}\` failed with status ${code}.`);
}

runTask(async (args) => {
  if (args.length > 0) throw new OlmError("Usage: npm run demo");
  const sandbox = await startSandbox({ kubernetesPlugin: false });
  try {
    const [catalog, project] = await Promise.all([pushSampleCatalog(sandbox.registry), rootProjectIn(sandbox)]);
    console.log("The control plane, the registry and Pulumi are real. The node is simulated: it runs no image.");
    for (const [title, ...commands] of steps(catalog, join(project, "charts/stamps"))) {
      console.log(`\n${styleText("bold", `# ${title}`)}`);
      for (const command of commands) await show(command, project, sandbox.env);
    }
  } finally {
    await sandbox.stop();
  }
  console.log(NEXT);
  return 0;
});
