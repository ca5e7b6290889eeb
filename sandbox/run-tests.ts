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

const SLOWEST = /^test\/e2e\/(package|faults|released|report|round-trips|resilience|operand|safety|sets)/;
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

/** The long files start first, so that no core waits for one of them at the end. */
function longestFirst(files: readonly string[]): string[] {
  const rank = (file: string): number => (SLOWEST.test(file) ? 0 : isInside(file, "test/e2e") ? 1 : 2);
  return files.toSorted((a, b) => rank(a) - rank(b));
}

function filesAtOnce(files: readonly string[]): number {
  // A file of the real suite builds the programs that it needs, and two of them would do that work twice.
  if (files.some((file) => isInside(file, REAL_SUITE))) return 1;
  // An end-to-end file spends about half its time waiting for Kubernetes. Each has a cluster, which takes memory.
  const perCore = files.some((file) => isInside(file, "test/e2e")) ? 2 : 1;
  return Math.min(perCore * availableParallelism(), MOST_FILES_AT_ONCE);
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
  const files = longestFirst(sources).map((file) => join(checkout, "dist", file.replace(/\.ts$/, ".js")));
  let failed = false;
  const events = run({ files, concurrency: filesAtOnce(sources), testNamePatterns: patterns });
  events.on("test:fail", ({ todo }) => (failed ||= !todo));
  await pipeline(events, new spec(), process.stdout, { end: false });
  return failed ? 1 : 0;
});
