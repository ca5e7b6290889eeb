import type { JsonObject } from "../../provider/common/json.js";
import { refusal, type Answer, type Interceptor, type Outcome } from "./proxy.js";
import { createsSharedCrd, writeOf, type Write } from "./writes.js";

export type Fault = "fail" | "kill";

/** The `nth` successful write with that action, within one command. */
export interface Step {
  readonly action: string;
  readonly nth: number;
}

export function refusalText(name: string): string {
  return `the proxy refuses this write of ${name}`;
}

/** Watches the writes of one command, and faults each package at the step that is planned for it. */
export class Injector {
  /** The writes that the API server accepted, by package. */
  readonly steps = new Map<string, Step[]>();
  /** Writes to objects that are no package's. */
  readonly strays: string[] = [];
  /** By package, the content of the write at which its fault fired. */
  readonly fired = new Map<string, string>();
  private readonly records = new Map<string, JsonObject>();
  private readonly queues = new Map<string, Promise<unknown>>();

  /** The first package answers for the shared CRDs. */
  constructor(
    private readonly packages: readonly string[],
    private readonly fault?: Fault,
    private readonly planned: ReadonlyMap<string, Step> = new Map(),
  ) {}

  get unfired(): string[] {
    return [...this.planned.keys()].filter((name) => !this.fired.has(name));
  }

  readonly intercept: Interceptor = (call, forward) => {
    const write = writeOf(call, this.records);
    if (!write) return forward();
    const name = createsSharedCrd(write.action) ? this.packages[0] : write.package;
    if (name === undefined || !this.packages.includes(name)) {
      this.strays.push(write.action);
      return forward();
    }
    // One write of a package at a time, so that a kill leaves exactly the writes before it.
    const outcome = (this.queues.get(name) ?? Promise.resolve()).then(() => this.decide(name, write, forward));
    this.queues.set(
      name,
      outcome.catch(() => undefined),
    );
    return outcome;
  };

  private async decide(name: string, write: Write, forward: () => Promise<Answer>): Promise<Outcome> {
    const done = this.steps.get(name) ?? [];
    const step = { action: write.action, nth: done.filter(({ action }) => action === write.action).length + 1 };
    const planned = this.planned.get(name);
    const isDue = !this.fired.has(name) && planned?.action === step.action && planned.nth === step.nth;
    if (isDue && this.fault === "fail") this.fired.set(name, write.content);
    const isRepeat = this.fired.get(name) === write.content;
    if (this.fault === "fail" && isRepeat) return refusal(403, refusalText(name));
    // To hold the writes that run beside a held one would use up the client's connections. It awaits them all anyway.
    if (this.fault === "kill" && this.fired.has(name)) return isRepeat ? "hold" : refusal(403, "about to be killed");
    const answer = await forward();
    if (answer.status >= 300) return answer;
    this.steps.set(name, [...done, step]);
    if (write.record) this.records.set(name, write.record);
    if (!isDue) return answer;
    this.fired.set(name, write.content);
    return "hold";
  }
}
