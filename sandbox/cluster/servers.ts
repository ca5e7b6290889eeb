import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { OlmError } from "../../provider/common/errors.js";
import { start, type Running } from "../processes.js";
import { waitFor } from "../wait.js";

/** The long-running programs of one sandbox. They run in its folder, and take their files by relative path. */
export class Servers {
  private readonly running = new Map<string, Running>();
  private stopping = false;

  constructor(
    readonly folder: string,
    private readonly tools: ReadonlyMap<string, string>,
  ) {}

  /** Resolves to the probe's first truthy answer; fails with the program's last words if it exits before. */
  async start<T>(
    name: string,
    args: readonly string[],
    probe: (log: string) => Promise<T | false | undefined>,
    { variables, alias }: { variables?: NodeJS.ProcessEnv; alias?: string } = {},
  ): Promise<T> {
    // None of the user's proxy or ETCD_* variables. Rarer garbage collection saves a third of the start-up's CPU time.
    const env = { PATH: process.env.PATH, HOME: this.folder, GOGC: "300", ...variables };
    const program = this.tools.get(name) ?? name;
    if (alias) await symlink(program, join(this.folder, alias));
    const server = start(alias ? join(this.folder, alias) : program, args, { cwd: this.folder, env, keep: 100_000 });
    this.running.set(name, server);
    let exited = false;
    void server.result.then(() => (exited = true));
    try {
      return await waitFor("it to get ready", () => {
        if (exited) throw new Error("It exited.");
        return probe(server.output()).catch(() => undefined);
      });
    } catch (cause) {
      const lastWords = server.output().trim().split("\n").slice(-15).join("\n");
      throw new OlmError(`The sandbox's ${name} didn't start. ${(cause as Error).message}\n${lastWords}`);
    }
  }

  /** Starts a program again whenever it exits, as a real control plane's kubelet would. */
  keepRunning(name: string, restart: () => Promise<unknown>): void {
    void this.running.get(name)?.result.then(async ({ output }) => {
      if (this.stopping) return;
      console.error(
        `sandbox: ${name} exited, and is started again: ${/^(panic|fatal error):.*/m.exec(output)?.[0] ?? output.trim().split("\n").at(-1)}`,
      );
      await restart().then(
        () => this.keepRunning(name, restart),
        (error: unknown) => this.stopping || console.error(error),
      );
    });
  }

  /** The end of a program's log. */
  log(name: string): string {
    return this.running.get(name)?.output() ?? "";
  }

  pid(name: string): number | undefined {
    return this.running.get(name)?.pid;
  }

  async stop(): Promise<void> {
    this.stopping = true;
    await Promise.all([...this.running.values()].map((server) => server.kill()));
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Returns its `host:port`. */
export async function startRegistry(servers: Servers): Promise<string> {
  const port = await servers.start("crane", ["registry", "serve", "--address=127.0.0.1:0"], (log) =>
    Promise.resolve(/serving on port (\d+)\s/.exec(log)?.[1]),
  );
  return `127.0.0.1:${port}`;
}
