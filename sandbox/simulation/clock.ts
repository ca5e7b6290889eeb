import { setImmediate } from "node:timers/promises";
import { install, type Clock } from "@sinonjs/fake-timers";

const START = Date.UTC(2030, 0, 1);

/** Far more than any run's timeouts add up to. */
const LONGEST_RUN = 3_600_000;

function isReadingFiles(): boolean {
  return process.getActiveResourcesInfo().some((resource) => resource.includes("Req"));
}

/** Time that passes only when everything waits for it. It stands in for the process's timers and `Date`. */
export class VirtualTime {
  private readonly clock: Clock;
  private readonly random = Math.random;

  constructor(now = START) {
    this.clock = install({ now, toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date"] });
    // Retries pause for a random time, which would make a seed's outcome vary.
    Math.random = () => 0.5;
  }

  /** Waits for `work`, and then drops the timers that it left, as the end of its process would. */
  async run<T>(work: Promise<T>): Promise<T> {
    const { clock } = this;
    const deadline = clock.now + LONGEST_RUN;
    let finished = false;
    work.finally(() => (finished = true)).catch(() => undefined);
    for (await setImmediate(); !finished; await setImmediate()) {
      if (isReadingFiles()) continue;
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
  }
}
