import type { CatalogMeasurements } from "./catalog.js";
import type { Lifecycle } from "./lifecycle.js";
import { median } from "./median.js";
import type { CopyTiming, MirrorMeasurements } from "./mirror.js";
import type { Timing } from "./timed-stack.js";

/** Work, result, target, and whether it holds. */
export type Row = [string, string, string, string];

const seconds = (value: number): string => `${value.toFixed(1)} s`;
const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(bytes < 1e8 ? 2 : 0)} MB`;
const times = (ratio: number): string => `${ratio.toFixed(1)}×`;
const verdict = (holds: boolean): string => (holds ? "holds" : "MISSED");

export function lifecycleRows(ours: Lifecycle, floor: number, peer: Lifecycle | undefined): Row[] {
  const against = (work: string, key: keyof Lifecycle, target: number): Row => {
    const [show, better] = key === "stateBytes" ? [megabytes, "smaller"] : [seconds, "faster"];
    const goal = `${target}× ${better} than the peer`;
    if (!peer) return [work, show(ours[key]), goal, "not compared"];
    const ratio = peer[key] / ours[key];
    return [work, `${show(ours[key])}; peer ${show(peer[key])} (${times(ratio)})`, goal, verdict(ratio >= target)];
  };
  const limit = 2 * floor + 2;
  return [
    against("No-change preview", "preview", 25),
    [
      "No-change preview",
      `${seconds(ours.preview)}; floor ${seconds(floor)}`,
      `2× the floor plus 2 s: ${seconds(limit)}`,
      verdict(ours.preview <= limit),
    ],
    against("First `up`", "up", 8),
    against("`destroy`", "destroy", 15),
    against("Stack state", "stateBytes", 20),
  ];
}

function growth(work: string, time: number, memory: number, detail: string): Row {
  return [
    work,
    `${detail} (${times(time)}); memory ${times(memory)}`,
    "11× the time and memory",
    verdict(time <= 11 && memory <= 11),
  ];
}

export function scaleRows(few: Record<"up" | "preview", Timing>, many: Record<"up" | "preview", Timing>): Row[] {
  return (["preview", "up"] as const).map((command) => {
    const [a, b] = [few[command], many[command]];
    return growth(
      `10× the extensions, \`${command}\``,
      b.seconds / a.seconds,
      b.residentBytes / a.residentBytes,
      `${seconds(a.seconds)} to ${seconds(b.seconds)}`,
    );
  });
}

export function catalogRows(small: CatalogMeasurements, large: CatalogMeasurements): Row[] {
  const { indexMs, bareParseMs, indexPeakRssBytes: peak } = large;
  const warm = [small, large].map(({ warmPackageMs }) => warmPackageMs);
  return [
    [
      `Indexing a ${megabytes(large.bytes)} catalog`,
      `${seconds(indexMs / 1000)} (${times(indexMs / bareParseMs)} \`JSON.parse\`), ${megabytes(peak)}`,
      "3× `JSON.parse`, under 400 MB",
      verdict(indexMs <= 3 * bareParseMs && peak < 400e6),
    ],
    [
      "Resolving one package, warm",
      warm.map((ms) => `${ms.toFixed(0)} ms`).join(", and at 10× the size "),
      "under 50 ms",
      verdict(Math.max(...warm) < 50),
    ],
    growth(
      "10× the catalog",
      indexMs / small.indexMs,
      peak / small.indexPeakRssBytes,
      `${seconds(small.indexMs / 1000)} to ${seconds(indexMs / 1000)}`,
    ),
  ];
}

export function mirrorRows({ ours, craneInTurn, craneAtOnce }: MirrorMeasurements): Row[] {
  const typical = (runs: readonly CopyTiming[], key: keyof CopyTiming): number => median(runs.map((run) => run[key]));
  const summary = (runs: readonly CopyTiming[]): string =>
    `${seconds(typical(runs, "seconds"))} (CPU ${seconds(typical(runs, "cpuSeconds"))}, load ${typical(runs, "load").toFixed(0)})`;
  const against = (how: string, peer: readonly CopyTiming[]): Row => [
    "Mirroring 2 GB",
    `${summary(ours)}; crane ${summary(peer)}`,
    `no slower than \`crane copy\`, ${how}`,
    verdict(typical(ours, "seconds") <= typical(peer, "seconds")),
  ];
  const peak = Math.max(...ours.map(({ residentBytes }) => residentBytes));
  return [
    against("image by image", craneInTurn),
    against("all images at once", craneAtOnce),
    ["Mirroring 2 GB", megabytes(peak), "under 200 MB resident", verdict(peak < 200e6)],
  ];
}
