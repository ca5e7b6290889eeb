import { spawn, type ChildProcess } from "node:child_process";
import { constants } from "node:os";

/**
 * Runs a command as the leader of a new session, beside a watcher that kills the session once stdin closes. The kernel
 * closes it if we die, so nothing outlives us even after a SIGKILL. Pulumi gives each plugin a process group of its
 * own, hence the search of /proc; the leader is frozen first, so that it can't react to their death.
 */
const TETHER = `
exec 3<&0 </dev/null
(
  read -r _ <&3
  kill -s STOP $$
  for stat in /proc/[0-9]*/stat; do
    read -r line <"$stat" || continue
    set -- \${line##*") "}
    [ "$4" = $$ ] && [ "$3" != $$ ] && kill -s KILL -- "-$3"
  done
  kill -s KILL -- -$$
) >/dev/null 2>&1 &
exec "$@" 3<&-
`;

export interface Result {
  /** As a shell reports it: 128 and the signal's number for a killed command. */
  readonly code: number;
  /** Both streams, interleaved. */
  readonly output: string;
  readonly stdout: string;
}

export interface Running {
  readonly pid: number | undefined;
  readonly result: Promise<Result>;
  /** What it has printed so far. */
  output(): string;
  /** Sends SIGKILL to the command and to everything that it started. */
  kill(): Promise<Result>;
}

export interface StartOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Keep only about this many of the last characters. */
  readonly keep?: number;
  /** Gets both streams as they come. */
  readonly onOutput?: (text: string) => unknown;
}

export function exitStatus(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });
}

/** Starts a command that can't outlive this process. */
export function start(command: string, args: readonly string[], options: StartOptions = {}): Running {
  const { cwd, env, keep, onOutput } = options;
  const child = spawn("/bin/sh", ["-c", TETHER, "sh", command, ...args], { cwd, env, detached: true });
  const trimmed = (text: string): string => (keep !== undefined && text.length > 2 * keep ? text.slice(-keep) : text);
  let output = "";
  let stdout = "";
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    stdout = trimmed(stdout + text);
    output = trimmed(output + text);
  });
  child.stderr.setEncoding("utf8").on("data", (text: string) => (output = trimmed(output + text)));
  if (onOutput) for (const stream of [child.stdout, child.stderr]) stream.on("data", onOutput);
  const result = exitStatus(child).then((code) => ({ code, output, stdout }));
  return {
    pid: child.pid,
    result,
    output: () => output,
    kill() {
      child.stdin.destroy();
      return result;
    },
  };
}

/** Removes a folder when the returned function is called, or soon after this process dies. */
export function removeAtExit(folder: string): () => Promise<void> {
  // Without the line that says all is stopped, give the other watchers time to end what still writes there.
  const script = 'read -r _ || sleep 1; rm -rf -- "$1"';
  const janitor = spawn("/bin/sh", ["-c", script, "sh", folder], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const done = exitStatus(janitor);
  return async () => {
    janitor.stdin.end("stopped\n");
    await done;
  };
}
