import type { ChildProcess } from "node:child_process";
import { webcrypto } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { setImmediate } from "node:timers/promises";
import { install, type Clock } from "@sinonjs/fake-timers";

const START = Date.UTC(2030, 0, 1);

/** Far more than any run's timeouts add up to. */
const LONGEST_RUN = 3_600_000;

function isReadingFiles(): boolean {
  return process.getActiveResourcesInfo().some((resource) => resource.includes("Req"));
}

/** Node doesn't list the work of these among its active resources. */
const CRYPTO_CALLS = ["generateKey", "exportKey", "digest", "sign"] as const;

/** Time that passes only when everything waits for it. It stands in for the process's timers and `Date`. */
export class VirtualTime {
  private readonly clock: Clock;
  private readonly random = Math.random;
  private cryptoCalls = 0;
  private programs = 0;
  /** Time stands still while helm renders. */
  private readonly onSpawn = (message: unknown): void => {
    this.programs++;
    (message as { process: ChildProcess }).process.once("close", () => this.programs--);
  };

  constructor(now = START) {
    this.clock = install({ now, toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date"] });
    // Retries pause for a random time, which would make a seed's outcome vary.
    Math.random = () => 0.5;
    subscribe("child_process", this.onSpawn);
    const { subtle } = webcrypto;
    for (const name of CRYPTO_CALLS) {
      const call = subtle[name].bind(subtle) as (...args: unknown[]) => Promise<unknown>;
      const counted: typeof call = (...args) => {
        this.cryptoCalls++;
        return call(...args).finally(() => this.cryptoCalls--);
      };
      Object.assign(subtle, { [name]: counted });
    }
  }

  /** Waits for `work`, and then drops the timers that it left, as the end of its process would. */
  async run<T>(work: Promise<T>): Promise<T> {
    const { clock } = this;
    const deadline = clock.now + LONGEST_RUN;
    let finished = false;
    work.finally(() => (finished = true)).catch(() => undefined);
    for (await setImmediate(); !finished; await setImmediate()) {
      if (this.cryptoCalls + this.programs > 0 || isReadingFiles()) continue;
      if (clock.now > deadline || clock.countTimers() === 0) throw new Error("The run never ends.");
      clock.next();
    }
    const { now } = clock;
    clock.reset();
    clock.setSystemTime(now + 1000);
    return work;
  }

  end(): void {
    this.clock.uninstall();
    Math.random = this.random;
    unsubscribe("child_process", this.onSpawn);
    for (const name of CRYPTO_CALLS) Reflect.deleteProperty(webcrypto.subtle, name);
  }
}
