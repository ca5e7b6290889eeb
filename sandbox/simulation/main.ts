import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { messageOf, OlmError } from "../../provider/common/errors.js";
import { table } from "../table.js";
import { runTask } from "../task.js";
import { BRANCHES_PER_TRUNK, failureText, Simulation, type Result } from "./simulation.js";

const USAGE = `Usage: npm run -s simulate -- [--seed N] [--count N] [--jobs N]
Plays seeded histories of two stacks against an API server in memory, and checks that nothing is lost.
  --seed N   of the first history; each next one has the next number (default: 1)
  --count N  how many histories (default: 100000)
  --jobs N   how many threads (default: one per core)`;

interface Share {
  readonly seed: number;
  readonly count: number;
  /** Shared by all threads: how many histories have been handed out. */
  readonly taken: Int32Array;
}

function* seedsOf({ seed, count, taken }: Share): Generator<number> {
  for (let first; (first = Atomics.add(taken, 0, BRANCHES_PER_TRUNK)) < count;)
    for (let index = first; index < Math.min(first + BRANCHES_PER_TRUNK, count); index++) yield seed + index;
}

async function work(share: Share): Promise<void> {
  const result = await Simulation.using((simulation) => simulation.explore(seedsOf(share)));
  if (result.failure) Atomics.store(share.taken, 0, share.count);
  parentPort?.postMessage(result);
}

function optionsFrom(args: string[]): { seed: number; count: number; jobs: number; help?: boolean } {
  const number = (name: string, text: string): number => {
    if (!/^[1-9]\d{0,8}$/.test(text))
      throw new OlmError(`--${name} takes a whole number from 1 to 999999999, not "${text}".`);
    return Number(text);
  };
  try {
    const { seed, count, jobs, help } = parseArgs({
      args,
      options: {
        seed: { type: "string", default: "1" },
        count: { type: "string", default: "100000" },
        jobs: { type: "string", default: String(availableParallelism()) },
        help: { type: "boolean", short: "h" },
      },
    }).values;
    return { seed: number("seed", seed), count: number("count", count), jobs: number("jobs", jobs), help };
  } catch (error) {
    throw new OlmError(`${messageOf(error)}\n${USAGE}`);
  }
}

function report(results: readonly Result[]): number {
  const totals = Map.groupBy(
    results.flatMap(({ counts }) => Object.entries(counts)),
    ([what]) => what,
  );
  const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);
  const rows = [...totals].map(([what, entries]) => [what, String(sum(entries.map(([, times]) => times)))]);
  const [failure] = results.flatMap((result) => result.failure ?? []).sort((a, b) => a.seed - b.seed);
  const { user, system } = process.cpuUsage();
  console.log(failure ? failureText(failure) : table(["What occurred", "Times"], rows.sort()));
  console.log(
    `${sum(results.map(({ passed }) => passed))} histories passed, in ${Math.round((user + system) / 1e6)} s of CPU time.`,
  );
  return failure ? 1 : 0;
}

async function main(args: string[]): Promise<number> {
  const { seed, count, jobs, help } = optionsFrom(args);
  if (help) {
    console.log(USAGE);
    return 0;
  }
  const share: Share = { seed, count, taken: new Int32Array(new SharedArrayBuffer(4)) };
  const threads = Array.from({ length: Math.min(jobs, Math.ceil(count / BRANCHES_PER_TRUNK)) }, async () => {
    const [result] = (await once(
      new Worker(__filename, { workerData: share, resourceLimits: { maxYoungGenerationSizeMb: 96 } }),
      "message",
    )) as [Result];
    return result;
  });
  const progress = setInterval(
    () => console.error(`at history ${Math.min(Atomics.load(share.taken, 0), count)}`),
    60_000,
  );
  return report(await Promise.all(threads).finally(() => clearInterval(progress)));
}

if (isMainThread) runTask(main);
else void work(workerData as Share);
