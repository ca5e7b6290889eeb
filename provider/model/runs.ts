import type { Change } from "./change.js";
import { pinOf } from "./history.js";
import type { ExtensionRecord, FormerPin, RunEntry } from "./record.js";

/** Bounds both the runs and the former bundles in a record. */
const KEPT = 20;

/** A run's entry rides on the writes that it makes anyway, so one that is killed stays `Unfinished`. */
export function withRunStarted(record: ExtensionRecord, { startedAt: at, owner, hops }: Change): readonly RunEntry[] {
  const { runs = [], installed } = record;
  const last = runs.at(-1);
  if (last && last.at === at && last.result === "Unfinished") return runs;
  const to = hops.at(-1)?.release.version ?? "";
  return [...runs, { at, stack: owner, from: installed?.version, to, result: "Unfinished" as const }].slice(-KEPT);
}

/** Only the run that is under way: an earlier one that was killed keeps its entry as it is. */
export function withRunUpdated(
  { runs }: ExtensionRecord,
  { startedAt }: Pick<Change, "startedAt">,
  facts: Partial<RunEntry>,
): ExtensionRecord["runs"] {
  return runs?.map((run) => (run.at === startedAt && run.result === "Unfinished" ? { ...run, ...facts } : run));
}

/** The bundles that have run before the installed one, oldest first. A record from release 0.1.0 has no `former`. */
export function formerPins({ installed, path = [], previous, former = [] }: ExtensionRecord): FormerPin[] {
  const all: FormerPin[] = [...path, ...(previous ? [previous] : []), ...former];
  return all.filter(
    ({ digest }, at) => digest !== installed?.digest && all.findLastIndex((pin) => pin.digest === digest) === at,
  );
}

/** `path` forgets what a step back or a jump leaves behind, so each bundle that is replaced is also noted here. */
export function formerAfter(record: ExtensionRecord, digest: string): ExtensionRecord["former"] {
  const { installed, former } = record;
  if (!installed || installed.digest === digest) return former;
  const all = [...formerPins(record), { ...pinOf(installed), channel: installed.channel }];
  return all.filter((pin) => pin.digest !== digest).slice(-KEPT);
}
