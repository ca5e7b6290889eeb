import { supplyInputs, type ChartVersions } from "../conformance/charts.js";
import { obligingOperator } from "../obliging-operator.js";
import { table } from "../table.js";
import { costOf, withDistantCluster } from "./distant-cluster.js";
import type { Step } from "./lifecycle.js";
import { median } from "./median.js";
import { TimedStack } from "./timed-stack.js";

const K8S = 'const k8s = require("@pulumi/kubernetes");';

/** How each contender declares the chart at `chart`, with `name` and `values` in scope. */
const CONTENDERS = {
  "pulumi-olm": 'new (require("pulumi-olm").Extension)(name, { bundle: { chart }, config: values, stableSeconds: 0 });',
  Release: `${K8S} new k8s.helm.v3.Release(name, { name, chart, values, namespace: name, createNamespace: true });`,
  Chart: `${K8S} const namespace = new k8s.core.v1.Namespace(name, { metadata: { name } }).metadata.name;
    new k8s.helm.v4.Chart(name, { name, chart, values, namespace, skipAwait: true });`,
};

export type ChartContender = keyof typeof CONTENDERS;

interface Settings {
  readonly roundTripMs: number;
  readonly repeats: number;
}

/** The seconds of a first `up`, a preview with no change, and an upgrade. */
function measure(
  contender: ChartContender,
  charts: readonly ChartVersions[],
  { roundTripMs, repeats }: Settings,
): Promise<number[]> {
  const programAt = (index: number): string => {
    const all = charts.map(({ folder, paths, values }) => ({ name: folder, chart: paths.at(index), values }));
    return `for (const { name, chart, values } of ${JSON.stringify(all)}) { ${CONTENDERS[contender]} }`;
  };
  return withDistantCluster({ roundTripMs, kubernetesPlugin: contender !== "pulumi-olm" }, async (sandbox) => {
    sandbox.node.attach(obligingOperator(sandbox.api));
    const stack = await TimedStack.create(sandbox, contender.toLowerCase(), programAt(0));
    const timed = async (step: Step): Promise<number> => {
      const { seconds } = await costOf(sandbox, () => stack.run(step));
      console.error(`${contender}: ${step} took ${seconds.toFixed(1)} s`);
      return seconds;
    };
    const stopSupplying = supplyInputs(sandbox);
    try {
      const [up, previews] = [await timed("up"), [] as number[]];
      // A peer shows changes to what a chart generates, so only ours must find none.
      while (previews.length < repeats)
        previews.push(await timed(contender === "pulumi-olm" ? "preview" : "firstPreview"));
      stack.write("index.js", programAt(-1));
      return [up, median(previews), await timed("upgrade")];
    } finally {
      stopSupplying();
    }
  });
}

/** All the charts in one stack, on a new cluster for each contender. */
export async function compareCharts(
  charts: readonly ChartVersions[],
  contenders: readonly ChartContender[],
  settings: Settings,
): Promise<string> {
  const rows: string[][] = [];
  for (const contender of contenders) {
    const seconds = await measure(contender, charts, settings);
    rows.push([contender, ...seconds.map((each) => `${each.toFixed(1)} s`)]);
  }
  return table([`${charts.length} charts`, "First `up`", "No-change preview", "Upgrade"], rows);
}
