import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, relative, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { run } from "node:test";
import { spec } from "node:test/reporters";
import { parseArgs } from "node:util";
import { messageOf, OlmError } from "../provider/common/errors.js";
import { checkout } from "./checkout.js";
import { runTask } from "./task.js";
import { provideTools } from "./tools/index.js";

const SUITES = ["test/unit", "test/corpus", "test/e2e"];
/** Runs only when asked for, as its first run builds OLM and real operators. */
const REAL_SUITE = "test/real";

/** These mostly wait for Kubernetes, which leaves the cores to the unit tests that run beside them. */
const WAITING = /^test\/e2e\/(air-gap|chart-faults|clusters|migration|resilience|round-trips|safety|unreachable)/;
const SLOWEST = /^test\/e2e\/(examples|faults|operand|package|released|report|sets|status|upgrades)/;
const MOST_FILES_AT_ONCE = 3;

const isInside = (file: string, path: string): boolean => file === path || file.startsWith(`${path}/`);

/** Lists the sources, not dist/, where the output of a deleted test lingers. */
function selectFiles(paths: readonly string[]): string[] {
  const sources = readdirSync(join(checkout, "test"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".test.ts"))
    .map((file) => `test/${file}`)
    .sort();
  const suites = paths.length === 0 ? SUITES : [...SUITES, REAL_SUITE];
  const all = suites.flatMap((suite) => sources.filter((file) => isInside(file, suite)));
  const wanted = paths.map((path) =>
    relative(checkout, resolve(path))
      .replace(/^dist\//, "")
      .replace(/\.js$/, ".ts"),
  );
  const unmatched = wanted.filter((path) => !all.some((file) => isInside(file, path)));
  if (unmatched.length > 0) throw new OlmError(unmatched.map((path) => `There are no tests at ${path}.`));
  return wanted.length === 0 ? all : all.filter((file) => wanted.some((path) => isInside(file, path)));
}

/** The long files start early, so that no core waits for one of them at the end. */
function inStartOrder(files: readonly string[]): string[] {
  const rank = (file: string): number => [WAITING, SLOWEST, /./].findIndex((group) => group.test(file));
  return files.toSorted((a, b) => rank(a) - rank(b));
}

/** The lists of files that run side by side, each with so many of its files at once. */
function lanesOf(files: readonly string[]): [files: readonly string[], atOnce: number][] {
  // A file of the real suite builds the programs that it needs, and two of them would do that work twice.
  if (files.some((file) => isInside(file, REAL_SUITE))) return [[files, 1]];
  const { e2e = [], others = [] } = Object.groupBy(files, (file) => (isInside(file, "test/e2e") ? "e2e" : "others"));
  if (e2e.length === 0) return [[others, Math.min(availableParallelism(), MOST_FILES_AT_ONCE)]];
  // An end-to-end file has a cluster, which takes memory. The other files use the time that it waits for Kubernetes.
  const ofClusters = Math.min(2 * availableParallelism(), MOST_FILES_AT_ONCE);
  return others.length === 0
    ? [[inStartOrder(e2e), ofClusters]]
    : [
        [others, 1],
        [inStartOrder(e2e), ofClusters],
      ];
}

function parse(args: string[]): { paths: string[]; patterns?: string[] } {
  try {
    const options = { "test-name-pattern": { type: "string", multiple: true }, default: { type: "string" } } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const paths = positionals.length === 0 && values.default ? [values.default] : positionals;
    return { paths, patterns: values["test-name-pattern"] };
  } catch (error) {
    throw new OlmError(`${messageOf(error)}\nUsage: npm test -- [--test-name-pattern=<regex>] [file or folder]...`);
  }
}

runTask(async (args) => {
  const { paths, patterns } = parse(args);
  const sources = selectFiles(paths);
  // Once, here, so that no test waits for a build.
  if (sources.some((file) => isInside(file, "test/e2e"))) await provideTools();
  const built = (file: string): string => join(checkout, "dist", file.replace(/\.ts$/, ".js"));
  const lanes = lanesOf(sources).map(([files, concurrency]) =>
    run({ files: files.map(built), concurrency, testNamePatterns: patterns }),
  );
  let failed = false;
  for (const events of lanes) events.on("test:fail", ({ todo }) => (failed ||= !todo));
  for (const events of lanes) await pipeline(events, new spec(), process.stdout, { end: false });
  return failed ? 1 : 0;
});
