import { webcrypto } from "node:crypto";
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

  constructor(now = START) {
    this.clock = install({ now, toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date"] });
    // Retries pause for a random time, which would make a seed's outcome vary.
    Math.random = () => 0.5;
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
      if (this.cryptoCalls > 0 || isReadingFiles()) continue;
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
    for (const name of CRYPTO_CALLS) Reflect.deleteProperty(webcrypto.subtle, name);
  }
}
