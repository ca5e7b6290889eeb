import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { OlmError } from "../../provider/common/errors.js";
import type { Sandbox } from "../index.js";
import { start, type Running } from "../processes.js";
import { writeProject } from "../pulumi/project.js";
import type { Contender, Step } from "./lifecycle.js";

export interface Timing {
  readonly seconds: number;
  /** The peak of the CLI, the program and the providers together. */
  readonly residentBytes: number;
  /** The peak of the largest of them. */
  readonly largestProcessBytes: number;
}

const UP = ["up", "--yes", "--skip-preview"];
const COMMANDS: Record<Step, readonly string[]> = {
  firstPreview: ["preview"],
  up: UP,
  preview: ["preview", "--expect-no-changes"],
  refresh: ["refresh", "--yes", "--skip-preview"],
  upgrade: UP,
  destroy: ["destroy", "--yes", "--skip-preview"],
};
const PAGE_BYTES = 4096;

function residentBytesInSession(session: number | undefined): number[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
          .replace(/^.*\) /s, "")
          .split(" ");
        return Number(fields[3]) === session ? Number(fields[21]) * PAGE_BYTES : [];
      } catch {
        return [];
      }
    });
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
    await stack.succeeded(stack.start(["stack", "init", "bench"]), "stack init");
    return stack;
  }

  get steps(): Contender["steps"] {
    return Object.fromEntries((Object.keys(COMMANDS) as Step[]).map((step) => [step, () => this.run(step)]));
  }

  write(path: string, content: string): void {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), content);
  }

  run(step: Step): Promise<void> {
    return this.succeeded(this.start(COMMANDS[step]), step);
  }

  /** Runs a step, and samples its memory. */
  async measure(step: Step): Promise<Timing> {
    const began = performance.now();
    const running = this.start(COMMANDS[step]);
    const peaks = { residentBytes: 0, largestProcessBytes: 0 };
    const sampler = setInterval(() => {
      const sizes = residentBytesInSession(running.pid);
      peaks.residentBytes = Math.max(
        peaks.residentBytes,
        sizes.reduce((sum, size) => sum + size, 0),
      );
      peaks.largestProcessBytes = Math.max(peaks.largestProcessBytes, ...sizes);
    }, 200);
    await this.succeeded(running, step).finally(() => clearInterval(sampler));
    const seconds = (performance.now() - began) / 1000;
    console.error(`${this.name}: ${step} took ${seconds.toFixed(1)} s and ${Math.round(peaks.residentBytes / 1e6)} MB`);
    return { seconds, ...peaks };
  }

  private start(args: readonly string[]): Running {
    // Extra certificates are a matter of the machine, and slow the start of every Node process.
    const env = { ...this.sandbox.env, NODE_EXTRA_CA_CERTS: undefined };
    return start("pulumi", ["--non-interactive", "--color=never", ...args], { cwd: this.folder, env, keep: 8000 });
  }

  private async succeeded({ result }: Running, what: string): Promise<void> {
    const { code, output } = await result;
    if (code !== 0) throw new OlmError(`Pulumi failed in ${this.name}, at ${what}:\n${output}`);
  }
}
