import { once } from "node:events";
import { messageOf } from "./errors.js";
import { textAt } from "./json.js";

export interface RunOptions {
  readonly timeoutMs: number;
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
  readonly onStderr?: (text: string) => void;
}

export interface RunResult {
  readonly stdout: string;
  readonly stderr: string;
  /** Unset after exit code 0. It never quotes the arguments, which may hold secrets. */
  readonly failure?: string;
  readonly notFound?: boolean;
}

/** Runs a credential plugin or helper. On Windows those are often `.cmd` files, which Node's own `spawn` refuses. */
export async function runProgram(command: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
  const { spawn } = await import("cross-spawn");
  const signal = AbortSignal.timeout(options.timeoutMs);
  const child = spawn(command, args, { env: options.env, signal });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text: string) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    output.stderr += text;
    options.onStderr?.(text);
  });
  child.stdin.on("error", () => undefined).end(options.input);
  try {
    const [code, stoppedBy] = (await once(child, "close")) as [number | null, string | null];
    return code === 0
      ? output
      : { ...output, failure: stoppedBy ? `it was stopped by ${stoppedBy}` : `exit code ${code}` };
  } catch (error) {
    // A process that it started may hold the pipes open.
    for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
    const failure = signal.aborted ? `it gave no answer in ${options.timeoutMs / 1000} s` : messageOf(error);
    return { ...output, failure, notFound: textAt(error, "code") === "ENOENT" };
  }
}
