import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { clusterPool, type Cluster } from "../kube/cluster.js";
import type { Connection } from "../kube/kubeconfig.js";
import { parseCommand, type CliCommand, type Declaration } from "../model/program.js";
import { readDeclarations } from "./declarations.js";
import { engineLog, type EngineLog } from "./engine.js";

/** All that the providers know of the world outside their calls. The simulation has its own. */
export interface Host {
  clusterFor(connection: Connection): Cluster;
  readonly log: EngineLog;
  /** None where no program runs. */
  declarations(): readonly Declaration[];
  command(): CliCommand;
}

/** The CLI starts a provider through a script or two. */
const GENERATIONS = 4;

function processOf(pid: number): { parent: number; args: string[] } {
  if (process.platform === "linux") {
    const [status, commandLine] = ["status", "cmdline"].map((file) => readFileSync(`/proc/${pid}/${file}`, "utf8"));
    return { parent: Number(/^PPid:\s*(\d+)/m.exec(status ?? "")?.[1]), args: commandLine?.split("\0") ?? [] };
  }
  const listed = execFileSync("ps", ["-ww", "-o", "ppid=,args=", "-p", String(pid)], { encoding: "utf8" });
  const [parent, ...args] = listed.trim().split(/\s+/);
  return { parent: Number(parent), args };
}

/** Only the CLI's arguments tell a `destroy --target` from a whole one. Where they can't be read, a run counts as whole. */
function cliArguments(): string[] {
  try {
    for (let [pid, left] = [process.ppid, GENERATIONS]; left > 0; left--) {
      const { parent, args } = processOf(pid);
      if (/(^|\/)pulumi$/.test(args[0] ?? "")) return args.slice(1);
      pid = parent;
    }
  } catch {
    // Windows has neither /proc nor ps.
  }
  return [];
}

export function processHost(): Host {
  // The engine's address is among a provider's arguments.
  const address = process.argv.findLast((argument) => /^[\w.-]+:\d+$/.test(argument));
  let command: CliCommand | undefined;
  return {
    clusterFor: clusterPool(),
    log: address === undefined ? () => Promise.resolve() : engineLog(address),
    declarations: () => (address === undefined ? [] : readDeclarations(address)),
    command: () => (command ??= parseCommand(cliArguments(), process.env)),
  };
}
