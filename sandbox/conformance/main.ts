import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf, OlmError } from "../../provider/common/errors.js";
import { compareText } from "../../provider/common/json.js";
import { keyOf } from "../../provider/k8s/objects.js";
import { connectCluster } from "../../provider/kube/cluster.js";
import { operatorConditionCrd } from "../../provider/model/operator-condition.js";
import { recordCrd } from "../../provider/record/crd.js";
import { snapshotOf } from "../cluster/snapshot.js";
import { startSandbox, type Sandbox } from "../index.js";
import { obligingOperator } from "../obliging-operator.js";
import { table } from "../table.js";
import { runTask } from "../task.js";
import { chartsIn, tryChart } from "./charts.js";
import { newestBundles, type NewestBundle } from "./packages.js";
import { tryBundle, Turns, type Trial } from "./trial.js";

const USAGE = "Usage: npm run conformance -- <folder of packages or charts> [package…] [--parallel 12] [--timeout 120]";

/** An API server slows down as hundreds of CRDs come and go, so each cluster gets only this many packages. */
const PER_CLUSTER = 35;

interface Outcome {
  readonly trials: Trial[];
  /** The keys of the objects that a cluster gained, lost or had replaced. */
  readonly changed: string[];
}

function failed(folder: string): (error: unknown) => Trial {
  return (error) => ({ package: folder, version: "?", objects: 0, result: "FAILED", detail: messageOf(error) });
}

async function onNewCluster<T>(quiet: boolean, use: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const sandbox = await startSandbox({ kubernetesPlugin: false, quiet });
  Object.assign(process.env, { PULUMI_OLM_CACHE: sandbox.env.PULUMI_OLM_CACHE, PATH: sandbox.env.PATH });
  sandbox.node.attach(obligingOperator(sandbox.api));
  return use(sandbox).finally(() => sandbox.stop());
}

async function tryAll(
  sandbox: Sandbox,
  bundles: readonly NewestBundle[],
  parallel: number,
  timeoutSeconds: number,
): Promise<Outcome> {
  const { default: pLimit } = await import("p-limit");
  const before = await snapshotOf(sandbox.api);
  const context = {
    cluster: connectCluster({ kubeconfig: sandbox.kubeconfig }),
    turns: new Turns(),
    limit: pLimit(parallel),
    timeoutSeconds,
    before: new Set(Object.keys(before)),
  };
  let done = 0;
  const trials = await Promise.all(
    bundles.map(async (bundle) => {
      const trial = await tryBundle(context, bundle).catch(failed(bundle.folder));
      console.error(
        `[${++done}/${bundles.length}] ${trial.package}: ${trial.result} ${trial.result === "FAILED" ? trial.detail : ""}`,
      );
      return trial;
    }),
  );
  const after = await snapshotOf(sandbox.api);
  const shared = [recordCrd, operatorConditionCrd].map(keyOf);
  return {
    trials,
    changed: Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key] && !shared.includes(key)),
  };
}

interface Options {
  readonly folder: string;
  readonly only: readonly string[];
  readonly parallel: number;
  readonly timeoutSeconds: number;
}

function optionsFrom(args: string[]): Options {
  try {
    const { values, positionals } = parseArgs({
      args,
      allowPositionals: true,
      options: { parallel: { type: "string", default: "12" }, timeout: { type: "string", default: "120" } },
    });
    const [folder, ...only] = positionals;
    if (folder === undefined) throw new OlmError("Name a folder of packages.");
    for (const [flag, value] of Object.entries(values))
      if (!/^[1-9]\d*$/.test(value)) throw new OlmError(`--${flag} takes a whole number above 0, not "${value}".`);
    return { folder, only, parallel: Number(values.parallel), timeoutSeconds: Number(values.timeout) };
  } catch (error) {
    throw new OlmError(`${messageOf(error)}\n${USAGE}`);
  }
}

runTask(async (args) => {
  const { folder, only, parallel, timeoutSeconds } = optionsFrom(args);
  const root = resolve(process.env.INIT_CWD ?? ".", folder);
  const charts = chartsIn(root, only);
  const bundles = charts.length > 0 ? [] : await newestBundles(root, only);
  const clusters = Math.ceil(bundles.length / PER_CLUSTER);
  const { trials, changed }: Outcome = { trials: [], changed: [] };
  // Dealt out in turn, as neighbours in the alphabet often share objects and must wait for each other.
  for (const [index, share] of Map.groupBy(bundles, (_, position) => position % clusters)) {
    console.error(`Cluster ${index + 1} of ${clusters}`);
    const found = await onNewCluster(index > 0, (sandbox) => tryAll(sandbox, share, parallel, timeoutSeconds));
    trials.push(...found.trials);
    changed.push(...found.changed);
  }
  // A chart's webhooks often judge the whole cluster, so each gets its own.
  for (const chart of charts) {
    const trial = await onNewCluster(true, (sandbox) => tryChart(sandbox, chart, timeoutSeconds)).catch(
      failed(chart.folder),
    );
    console.error(`${trial.package}: ${trial.result} ${trial.detail}`);
    trials.push(trial);
  }
  trials.sort((a, b) => compareText(a.package, b.package));

  console.log(
    table(
      ["Package", "Version", "Objects", "Result", "Detail"],
      trials.map((trial) => [trial.package, trial.version, String(trial.objects || ""), trial.result, trial.detail]),
    ),
  );
  const count = (result: Trial["result"]): number => trials.filter((trial) => trial.result === result).length;
  console.log(
    `\n${trials.length} packages: ${count("ok")} installed and removed, ${count("ok with input")} likewise once given a Secret or ConfigMap of the user's, ${count("defect")} refused for a defect of the bundle, ${count("FAILED")} failed.`,
  );
  if (bundles.length > 0)
    console.log(
      changed.length === 0
        ? "The cluster is as it was, but for the two shared CRDs."
        : `The cluster has changed: ${changed.join(", ")}`,
    );
  return count("FAILED") + changed.length === 0 ? 0 : 1;
});
