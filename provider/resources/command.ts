import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { parseCommand, type CliCommand } from "../model/program.js";

/** The CLI starts a provider or a program through a script or two. */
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

/** How the Pulumi CLI that started this process was called. */
export function cliCommand(): CliCommand {
  return parseCommand(cliArguments(), process.env);
}
