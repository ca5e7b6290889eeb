import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { OlmError } from "../../provider/common/errors.js";
import type { Sandbox } from "../index.js";
import { start } from "../processes.js";
import { writeProject } from "../pulumi/project.js";
import { medianOf } from "./median.js";

export interface Timing {
  readonly seconds: number;
  /** The peak of the CLI, the program and the providers together; 0 unless asked for. */
  readonly residentBytes: number;
}

const COMMANDS = {
  up: ["up", "--yes", "--skip-preview"],
  preview: ["preview", "--expect-no-changes"],
  anyPreview: ["preview"],
  destroy: ["destroy", "--yes", "--skip-preview"],
};
const PAGE_BYTES = 4096;
const PREVIEWS = 5;

function residentBytesOfSession(session: number | undefined): number {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .reduce((sum, pid) => {
      try {
        const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
          .replace(/^.*\) /s, "")
          .split(" ");
        return Number(fields[3]) === session ? sum + Number(fields[21]) * PAGE_BYTES : sum;
      } catch {
        return sum;
      }
    }, 0);
}

/** A JavaScript program's stack, whose commands are timed by the wall clock. */
export class TimedStack {
  private constructor(
    private readonly sandbox: Sandbox,
    private readonly name: string,
    readonly folder: string,
  ) {}

  static async create(sandbox: Sandbox, name: string, program: string): Promise<TimedStack> {
    const stack = new TimedStack(sandbox, name, join(sandbox.folder, name));
    await writeProject(stack.folder, name, program);
    await stack.pulumi(["stack", "init", "bench"], false);
    return stack;
  }

  async run(command: keyof typeof COMMANDS, { memory = false } = {}): Promise<Timing> {
    const timing = await this.pulumi(COMMANDS[command], memory);
    console.error(`${this.name}: ${command} took ${timing.seconds.toFixed(1)} s`);
    return timing;
  }

  /** The median of a few, in seconds. */
  typicalPreview(): Promise<number> {
    return medianOf(PREVIEWS, async () => (await this.run("preview")).seconds);
  }

  get stateBytes(): number {
    return statSync(join(this.sandbox.folder, "state/.pulumi/stacks", this.name, "bench.json")).size;
  }

  private async pulumi(args: readonly string[], memory: boolean): Promise<Timing> {
    const began = performance.now();
    // Extra certificates are a matter of the machine, and slow the start of every Node process.
    const env = { ...this.sandbox.env, NODE_EXTRA_CA_CERTS: undefined };
    const running = start("pulumi", ["--non-interactive", "--color=never", ...args], {
      cwd: this.folder,
      env,
      keep: 8000,
    });
    let residentBytes = 0;
    const sampler = setInterval(
      () => memory && (residentBytes = Math.max(residentBytes, residentBytesOfSession(running.pid))),
      200,
    );
    const { code, output } = await running.result.finally(() => clearInterval(sampler));
    if (code !== 0) throw new OlmError(`pulumi ${args.join(" ")} failed in ${this.name}:\n${output}`);
    return { seconds: (performance.now() - began) / 1000, residentBytes };
  }
}
