import { mkdtemp } from "node:fs/promises";
import { cpus, loadavg, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { OlmError } from "../../provider/common/errors.js";
import { connectCluster } from "../../provider/kube/cluster.js";
import { chartsIn } from "../conformance/charts.js";
import { corpusFolder, corpusSkip } from "../corpus.js";
import type { Sandbox } from "../index.js";
import { removeAtExit } from "../processes.js";
import { table } from "../table.js";
import { runTask } from "../task.js";
import { measureCatalog } from "./catalog.js";
import { compareCharts } from "./charts.js";
import { comparisonTable, type Comparison } from "./comparison.js";
import { withDistantCluster } from "./distant-cluster.js";
import { measureFeatures } from "./features.js";
import { measureLifecycle, type Contender } from "./lifecycle.js";
import { measureMirror } from "./mirror.js";
import { measureOperands } from "./operands.js";
import { chooseOperators, type Operator } from "./operators.js";
import { ours } from "./ours.js";
import { configGroup, emptyProgram, forPeers, helm, kubectl } from "./peers.js";
import { catalogRows, mirrorRows, operandRows, scaleRows, type Row } from "./rows.js";
import { measureScale } from "./scale.js";

const EXTENSIONS = 10;
/** No more, as the Pulumi CLI's memory grows with the square of their number: see docs/performance.md. */
const OPERANDS = 300;
const CATALOG_BYTES = 30e6;

const FLAGS = {
  only: { type: "string" },
  operators: { type: "string", default: "12" },
  delay: { type: "string", default: "40" },
  repeats: { type: "string", default: "3" },
  rounds: { type: "string", default: "1" },
  "config-group": { type: "boolean", default: false },
  quick: { type: "boolean", default: false },
  registry: { type: "string" },
  charts: { type: "string" },
} as const;

interface Settings {
  /** The folder of packages. The corpus is unpacked only for a part that needs it. */
  readonly packages: () => string;
  readonly scratch: string;
  readonly operators: number;
  readonly roundTripMs: number;
  readonly repeats: number;
  readonly rounds: number;
  readonly contenders: readonly (keyof Comparison)[];
}

function wholeNumber(flag: string, text: string, least: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new OlmError(`--${flag} takes a whole number, at least ${least}.`);
}

function given(path: string): string {
  return resolve(process.env.INIT_CWD ?? ".", path);
}

async function operatorsFor(sandbox: Sandbox, { packages, scratch }: Settings, count: number): Promise<Operator[]> {
  const discovery = await connectCluster({ kubeconfig: sandbox.kubeconfig }).discovery();
  return chooseOperators(packages(), count, (api) => discovery.find(api) !== undefined, scratch);
}

/** Each contender has a new cluster, so that none pays for what another has left, or gains by it. */
async function compare(settings: Settings): Promise<string> {
  const { roundTripMs, repeats, rounds, contenders } = settings;
  const [operators, trimmed] = await withDistantCluster(settings, async (sandbox) => {
    const chosen = await operatorsFor(sandbox, settings, settings.operators);
    return [chosen, await forPeers(sandbox, chosen)];
  });
  const objects = operators.flatMap((operator) => operator.objects);
  console.log(
    `\n${operators.length} operators, ${objects.length} objects, ${(JSON.stringify(objects).length / 1e6).toFixed(1)} MB, ${roundTripMs} ms away: ${operators.map((operator) => operator.package).join(", ")}`,
  );
  const makers: Record<keyof Comparison, (sandbox: Sandbox, all: readonly Operator[]) => Promise<Contender>> = {
    ours,
    helm,
    kubectl,
    empty: emptyProgram,
    configGroup,
  };
  const comparison: Comparison = { ours: [], helm: [], kubectl: [], empty: [], configGroup: [] };
  for (let round = 0; round < rounds; round++) {
    for (const name of contenders) {
      const own = name === "empty" ? [] : name === "ours" ? operators : trimmed;
      const kubernetesPlugin = name === "helm" || name === "configGroup";
      const samples = await withDistantCluster({ roundTripMs, kubernetesPlugin }, async (sandbox) =>
        measureLifecycle(sandbox, name, await makers[name](sandbox, own), own, repeats),
      );
      comparison[name].push(samples);
    }
  }
  return comparisonTable(comparison);
}

function tableOf(rows: readonly Row[]): string {
  return table(["Work", "Result", "Target", "Verdict"], rows);
}

function operands(settings: Settings): Promise<string> {
  return withDistantCluster(settings, async (sandbox) => {
    const [largest] = await operatorsFor(sandbox, settings, 1);
    if (!largest) throw new OlmError(`${settings.packages()} has no operator that can be installed unaided.`);
    return tableOf(operandRows(await measureOperands(sandbox, largest, OPERANDS)));
  });
}

function scale(settings: Settings): Promise<string> {
  return withDistantCluster(settings, async (sandbox) =>
    tableOf(scaleRows(await measureScale(sandbox, EXTENSIONS), await measureScale(sandbox, 10 * EXTENSIONS))),
  );
}

function features(settings: Settings): Promise<string> {
  return withDistantCluster(settings, async (sandbox) => {
    const [few, many] = [await measureFeatures(sandbox, EXTENSIONS), await measureFeatures(sandbox, 10 * EXTENSIONS)];
    const rows = [...few.keys()].map((work) => [work, ...[few, many].map((each) => `${each.get(work)?.toFixed(1)} s`)]);
    return table(["Work", `${EXTENSIONS} operators`, `${10 * EXTENSIONS} operators`], rows);
  });
}

runTask(async (args) => {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  const settings: Settings = {
    packages() {
      if (positionals[0] !== undefined) return given(positionals[0]);
      if (corpusSkip) throw new OlmError("Usage: npm run bench -- <folder of packages>. See docs/performance.md.");
      return corpusFolder("bundles");
    },
    operators: wholeNumber("operators", values.operators, 1),
    roundTripMs: wholeNumber("delay", values.delay, 0),
    repeats: wholeNumber("repeats", values.repeats, 1),
    rounds: wholeNumber("rounds", values.rounds, 1),
    contenders: [
      "ours",
      ...(values.quick ? [] : (["helm", "kubectl"] as const)),
      "empty",
      ...(values["config-group"] ? (["configGroup"] as const) : []),
    ],
    scratch: await mkdtemp(join(tmpdir(), "pulumi-olm-bench-")),
  };
  const removeScratch = removeAtExit(settings.scratch);
  process.env.PULUMI_OLM_CACHE = join(settings.scratch, "cache");
  const parts: Record<string, () => Promise<string>> = {
    lifecycle: () => compare(settings),
    operands: () => operands(settings),
    catalog: async () =>
      tableOf(catalogRows(await measureCatalog(CATALOG_BYTES), await measureCatalog(10 * CATALOG_BYTES))),
    scale: () => scale(settings),
    features: () => features(settings),
    ...(values.charts !== undefined && {
      charts: () =>
        compareCharts(
          chartsIn(given(values.charts ?? ""), []),
          [
            "pulumi-olm",
            ...(values.quick ? [] : (["Release"] as const)),
            ...(values["config-group"] ? (["Chart"] as const) : []),
          ],
          settings,
        ),
    }),
    mirror: async () => tableOf(mirrorRows(await measureMirror(values.registry && given(values.registry)))),
  };
  try {
    const wanted = values.only?.split(",") ?? Object.keys(parts);
    if (!wanted.every((name) => Object.hasOwn(parts, name)))
      throw new OlmError(`--only takes any of ${Object.keys(parts).join(", ")}, with commas between.`);
    console.log(
      `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}, load ${loadavg()[0]?.toFixed(1)}`,
    );
    for (const [name, measure] of Object.entries(parts))
      if (wanted.includes(name)) console.log(`\n${await measure()}\n`);
    return 0;
  } finally {
    await removeScratch();
  }
});
