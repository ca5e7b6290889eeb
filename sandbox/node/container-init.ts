// The first process in a container's network namespace. It joins that network to the sandbox's, and runs the program.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { exitStatus } from "../processes.js";
import { relay, type Endpoint } from "./relay.js";

export interface ContainerConfig {
  /** The folder that the program sees as `/`. */
  readonly root: string;
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly relays: readonly (readonly [from: Endpoint, to: Endpoint])[];
}

async function main(configFile: string): Promise<number> {
  const { root, command, env, relays } = JSON.parse(readFileSync(configFile, "utf8")) as ContainerConfig;
  await Promise.all(relays.map(([from, to]) => relay(from, to)));
  // Leader election names a Lease's holder after its host, which in a pod has the pod's name.
  const script = 'hostname "$HOSTNAME" && exec unshare --root="$0" -- "$@"';
  const child = spawn("unshare", ["--uts", "sh", "-c", script, root, ...command], { env, stdio: "inherit" });
  process.on("SIGTERM", () => child.kill("SIGTERM"));
  return exitStatus(child);
}

void main(process.argv[2] ?? "").then((status) => process.exit(status));
