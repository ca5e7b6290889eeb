import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import type { Catalog } from "../../components/catalog.js";
import { messageOf } from "../../provider/common/errors.js";
import { describe } from "../../provider/k8s/objects.js";
import { sharedCatalog } from "./catalog.js";
import { VirtualTime } from "./clock.js";
import { branches, OPENINGS, trunks, type Branch, type History, type Trunk } from "./history.js";
import { Monitor } from "./monitor.js";
import type { Witnessed } from "./oracle.js";
import { Violation, World, type Surroundings } from "./world.js";

export interface Failure {
  readonly seed: number;
  /** The smallest that was found to fail. */
  readonly history: History;
  readonly problem: string;
  /** What each of its runs wrote and answered. */
  readonly trace: readonly string[];
}

export interface Result {
  readonly passed: number;
  readonly counts: Readonly<Record<string, number>>;
  readonly failure?: Failure;
}

type Listeners = Partial<Pick<Surroundings, "count" | "trace">>;

/** So many consecutive seeds share a trunk, which is played once. Every step is checked, so none needs playing twice. */
export const BRANCHES_PER_TRUNK = 10;

/** Negative, so that a trunk and a branch never draw the same random numbers. */
function trunkSeedOf(seed: number): number {
  return -Math.ceil(seed / BRANCHES_PER_TRUNK);
}

async function generate<T>(arbitrary: fc.Arbitrary<T>, seed: number): Promise<T> {
  return (await fc.sample(arbitrary, { seed, numRuns: 1 }))[0] as T;
}

async function smallestFailing<T>(
  arbitrary: fc.Arbitrary<T>,
  seed: number,
  play: (value: T) => Promise<unknown>,
): Promise<T> {
  let smallest: T = await generate(arbitrary, seed);
  // Shrinking only goes on from a value that fails, so the last to fail is the smallest.
  const property = fc.property(arbitrary, (value) =>
    play(value).then(
      () => true,
      () => ((smallest = value), false),
    ),
  );
  await fc.assert(property, { seed, numRuns: 1 }).catch(() => undefined);
  return smallest;
}

function traceOf({ stack, calls, errors, writes }: Witnessed): string[] {
  const direct = writes.filter(({ indirect }) => !indirect);
  return [
    `A run of ${stack}:`,
    ...direct.map(({ by, object, before }) => {
      const verb = !before ? "creates" : object.metadata.deletionTimestamp ? "deletes" : "changes";
      return `  ${by} ${verb} ${describe(object)}`;
    }),
    ...calls.map(({ method, resource, outcome = "killed" }) => `  ${method} ${resource.urn}: ${outcome}`),
    ...errors.map((error) => `  error: ${error}`),
  ];
}

/** Runs histories. It replaces the process's clock and its cache folder, so a process has one at a time. */
export class Simulation {
  private readonly openings = new Map<string, World>();

  private constructor(private readonly catalog: Catalog) {}

  static async using<T>(work: (simulation: Simulation) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(join(tmpdir(), "olm-simulation-"));
    const { stackTraceLimit } = Error;
    process.env.PULUMI_OLM_CACHE = join(folder, "cache");
    // Every 404 is an error, and its stack would cost more than the request.
    Error.stackTraceLimit = 0;
    const uninstall = Monitor.install();
    try {
      return await work(new Simulation(await sharedCatalog(join(folder, "packages"))));
    } finally {
      uninstall();
      Error.stackTraceLimit = stackTraceLimit;
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Throws `Violation` where an invariant doesn't hold. */
  async play({ opening, ...rest }: History, listeners: Listeners = {}): Promise<World> {
    const start =
      this.openings.get(opening) ?? (await this.continue(undefined, { steps: OPENINGS[opening], ending: "none" }));
    this.openings.set(opening, start);
    return this.continue(start, rest, listeners);
  }

  /** Each seed gives one history. It stops at the first that fails. */
  async explore(seeds: Iterable<number>): Promise<Result> {
    const counts: Record<string, number> = {};
    const count = (what: string): void => void (counts[what] = (counts[what] ?? 0) + 1);
    let passed = 0;
    let shared: { seed: number; world: World } | undefined;
    for (const seed of seeds) {
      const trunkSeed = trunkSeedOf(seed);
      try {
        if (shared?.seed !== trunkSeed) {
          const trunk = await generate(trunks, trunkSeed);
          shared = { seed: trunkSeed, world: await this.play({ ...trunk, ending: "none" }, { count }) };
        }
        await this.continue(shared.world, await generate(branches, seed), { count });
      } catch {
        return { passed, counts, failure: await this.explain(seed, await this.shrink(seed)) };
      }
      passed++;
    }
    return { passed, counts };
  }

  private async continue(
    start: World | undefined,
    { steps, ending }: Branch,
    listeners: Listeners = {},
  ): Promise<World> {
    const time = new VirtualTime(start?.endedAt);
    try {
      const world = new World({ catalog: this.catalog, time, count: () => undefined, ...listeners }, start);
      for (const step of steps) await world.take(step);
      await world.end(ending);
      return world;
    } finally {
      time.end();
    }
  }

  private async shrink(seed: number): Promise<History> {
    const joined = (trunk: Trunk, { steps, ending }: Branch): History => ({
      ...trunk,
      steps: [...trunk.steps, ...steps],
      ending,
    });
    const whole = await generate(branches, seed);
    const trunk = await smallestFailing(trunks, trunkSeedOf(seed), (each) => this.play(joined(each, whole)));
    const branch = await smallestFailing(branches, seed, (each) => this.play(joined(trunk, each)));
    const alone: History = { ...trunk, ending: "none" };
    return this.play(alone).then(
      () => joined(trunk, branch),
      () => alone,
    );
  }

  private async explain(seed: number, history: History): Promise<Failure> {
    const trace: string[] = [];
    Error.stackTraceLimit = 20;
    const problem = await this.play(history, { trace: (run) => trace.push(...traceOf(run)) }).then(
      () => "It passed when it was played again, so the simulation isn't deterministic.",
      (error: unknown) => (error instanceof Error && !(error instanceof Violation) && error.stack) || messageOf(error),
    );
    Error.stackTraceLimit = 0;
    return { seed, history, problem, trace };
  }
}

export function failureText({ seed, history, problem, trace }: Failure): string {
  const { opening, steps, ending } = history;
  return [
    ...trace,
    `\nSeed ${seed} fails: ${problem}`,
    `Shrunk, it starts from "${opening}", takes these steps, and ends with "${ending}":`,
    ...steps.map((step) => `  ${JSON.stringify(step)}`),
    `To see it again: npm run simulate -- --seed ${seed} --count 1`,
  ].join("\n");
}
