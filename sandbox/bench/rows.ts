import type { CatalogMeasurements } from "./catalog.js";
import { median } from "./median.js";
import type { CopyTiming, MirrorMeasurements } from "./mirror.js";
import type { OperandMeasurements } from "./operands.js";
import type { Timing } from "./timed-stack.js";

/** Work, result, target, and whether it holds. */
export type Row = [string, string, string, string];

const seconds = (value: number): string => `${value.toFixed(1)} s`;
const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(bytes < 1e8 ? 2 : 0)} MB`;
const times = (ratio: number): string => `${ratio.toFixed(1)}×`;
const verdict = (holds: boolean): string => (holds ? "holds" : "MISSED");

/** Linear, with a tenth to spare, for `factor` times the work. */
function growth(work: string, time: number, memory: number, detail: string, factor = 10): Row {
  const most = (factor * 11) / 10;
  return [
    work,
    `${detail} (${times(time)}); memory ${times(memory)}`,
    `${most}× the time and memory`,
    verdict(time <= most && memory <= most),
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

export function operandRows({ kind, crdBytes, count, ours, idle, idleBeside }: OperandMeasurements): Row[] {
  const row = (what: string, key: keyof Timing, text: (value: number) => string): Row => [
    `${what} of a preview with ${count} operands (${kind}, a CRD of ${megabytes(crdBytes)})`,
    `${text(ours[key])}, against ${text(idle[key])} (${times(ours[key] / idle[key])}), or ${text(idleBeside[key])} beside the extension`,
    "1.2× as many dynamic resources that do nothing",
    verdict(ours[key] <= 1.2 * idle[key]),
  ];
  return [row("Time", "seconds", seconds), row("Memory", "residentBytes", megabytes)];
}

export function catalogRows(small: CatalogMeasurements, large: CatalogMeasurements): Row[] {
  const { indexMs, bareParseMs, indexPeakRssBytes: peak } = large;
  const warm = [small, large].map(({ warmPackageMs }) => warmPackageMs);
  return [
    [
      `Indexing a ${megabytes(large.bytes)} catalog from a gzip image`,
      `${seconds(indexMs / 1000)} (${times(indexMs / bareParseMs)} \`JSON.parse\`), ${megabytes(peak)}`,
      "2.5× `JSON.parse`, under 400 MB",
      verdict(indexMs <= 2.5 * bareParseMs && peak < 400e6),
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
