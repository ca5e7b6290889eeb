import { table } from "../table.js";
import type { Cost } from "./distant-cluster.js";
import type { Samples, Step } from "./lifecycle.js";
import { median } from "./median.js";

/** Each contender's rounds. */
export type Comparison = Record<"ours" | "helm" | "kubectl" | "empty" | "configGroup", Samples[]>;

interface Target {
  readonly step: Step;
  readonly work: string;
  readonly target: string;
  /** The most that our time may be, as a multiple of Helm's. */
  readonly atMost: number;
}

const TARGETS: readonly Target[] = [
  { step: "up", work: "First `up`", target: "2.5× faster", atMost: 1 / 2.5 },
  { step: "upgrade", work: "Upgrade of all by one hop", target: "2× faster", atMost: 1 / 2 },
  { step: "destroy", work: "`destroy`, with namespaces", target: "no slower", atMost: 1 },
  { step: "refresh", work: "Refresh", target: "no slower", atMost: 1 },
  { step: "preview", work: "No-change preview", target: "no slower", atMost: 1 },
  { step: "firstPreview", work: "First preview", target: "at most 1.5× slower", atMost: 1.5 },
];

const TITLES: Record<keyof Comparison, string> = {
  ours: "pulumi-olm",
  helm: "Helm",
  kubectl: "kubectl",
  empty: "Empty program",
  configGroup: "`ConfigGroup`",
};

function typical(rounds: readonly Samples[], step: Step): Cost | undefined {
  const costs = rounds.flatMap((samples) => samples[step]);
  if (costs.length === 0) return undefined;
  return {
    seconds: median(costs.map(({ seconds }) => seconds)),
    serverCpuSeconds: median(costs.map(({ serverCpuSeconds }) => serverCpuSeconds)),
  };
}

function verdictOn({ step, atMost }: Target, comparison: Comparison): string {
  const secondsOf = (name: keyof Comparison): number => typical(comparison[name], step)?.seconds ?? NaN;
  const [ours, helm] = [secondsOf("ours"), secondsOf("helm")];
  // A contender was left out.
  if (!(ours > 0 && helm > 0)) return "not compared";
  const ratio = ours <= helm ? `${(helm / ours).toFixed(2)}× faster` : `${(ours / helm).toFixed(2)}× slower`;
  return `${ratio}: ${ours <= atMost * helm ? "holds" : "MISSED"}`;
}

/** Each cell has the median time and, in brackets, the API server's CPU time. */
export function comparisonTable(comparison: Comparison): string {
  const names = (Object.keys(TITLES) as (keyof Comparison)[]).filter((name) => comparison[name].length > 0);
  const cell = (cost: Cost | undefined): string =>
    cost ? `${cost.seconds.toFixed(1)} s (${cost.serverCpuSeconds.toFixed(1)})` : "";
  return table(
    ["Work", ...names.map((name) => TITLES[name]), "Target, against Helm", "Result"],
    TARGETS.map((target) => [
      target.work,
      ...names.map((name) => cell(typical(comparison[name], target.step))),
      target.target,
      verdictOn(target, comparison),
    ]),
  );
}
