import { spawn } from "node:child_process";
import { messageOf, OlmError } from "../provider/common/errors.js";
import { startSandbox } from "./index.js";
import { obligingOperator } from "./obliging-operator.js";
import { enterPrivateNetwork } from "./private-network.js";
import { exitStatus } from "./processes.js";
import { runTask } from "./task.js";

function isOn(variable: string, byDefault: "on" | "off"): boolean {
  const value = process.env[variable] || byDefault;
  if (value !== "on" && value !== "off") throw new OlmError(`${variable} is "${value}". Set it to "on" or "off".`);
  return value === "on";
}

runTask(async ([command, ...args]) => {
  if (command === undefined || command.startsWith("-")) {
    console.error("Usage: npm run -s sandbox -- <command> [arguments]\nFor a shell: npm run -s sandbox -- bash");
    return command === "--help" || command === "-h" ? 0 : 2;
  }
  const options = { olm: isOn("SANDBOX_OLM", "off"), kubernetesPlugin: isOn("SANDBOX_KUBERNETES_PLUGIN", "on") };
  if (options.olm) enterPrivateNetwork(options);
  const sandbox = await startSandbox({ ...options, attachments: (api) => [obligingOperator(api, /^(?!.*:deaf$)/)] });
  try {
    // npm has moved to the package's folder; the command belongs where the user typed it.
    const child = spawn(command, args, { env: sandbox.env, cwd: process.env.INIT_CWD, stdio: "inherit" });
    for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
    // A terminal sends Ctrl-C to the command itself, and Pulumi takes a second one as "terminate now".
    process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
    return await exitStatus(child);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    console.error(`sandbox: can't run ${command}: ${isMissing ? "command not found" : messageOf(error)}`);
    return isMissing ? 127 : 126;
  } finally {
    await sandbox.stop();
  }
});
