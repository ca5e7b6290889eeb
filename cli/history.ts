import { OlmError } from "../provider/common/errors.js";
import type { ExtensionRecord, Pin, RunEntry } from "../provider/model/record.js";
import { formerPins } from "../provider/model/runs.js";
import { versionText } from "../provider/model/versions.js";
import { lockBackTo, lockOf, lockText, type LockedPackage } from "../provider/plan/lock.js";
import { readRecords } from "../provider/record/store.js";
import { commandLine } from "./advice.js";
import { clusterOf, notInstalled } from "./cluster.js";
import type { Answer, Invocation } from "./command.js";
import { UsageError } from "./flags.js";
import { jsonText, oneLine, table } from "./text.js";

/** Newest first. A record from release 0.1.0 has no runs, and knows only its last move. */
function runsOf({ runs, installed, previous, movedAt, owner }: ExtensionRecord): RunEntry[] {
  if (runs) return runs.toReversed();
  if (!installed || !previous || !movedAt) return [];
  const to = installed.version;
  return [{ at: movedAt, stack: owner, from: previous.version, to, reached: to, result: "Succeeded" }];
}

function versionsOf(record: ExtensionRecord): string[] {
  return [...new Set(formerPins(record).toReversed().map(versionText))];
}

function tableOf(runs: readonly RunEntry[]): string {
  const rows = runs.map(({ at, from = "-", to, reached, result, stack }) => {
    const outcome = result === "Succeeded" || reached === undefined ? result : `${result}, reached ${reached}`;
    return [at.replace(/\.\d+Z$/, "Z"), from, to, outcome, stack];
  });
  return table([["WHEN", "FROM", "TO", "RESULT", "STACK"], ...rows]).join("\n");
}

function lockTo(record: ExtensionRecord, version: string): LockedPackage {
  const { installed, package: name } = record;
  const isWanted = (pin: Pin): boolean => [pin.version, versionText(pin), pin.name].includes(version);
  if (installed && isWanted(installed)) return lockOf(record);
  const pin = formerPins(record).findLast(isWanted);
  if (!pin || !installed) {
    const known = versionsOf(record).join(", ");
    const choice = known ? `Choose one of ${known}.` : "It has no earlier version.";
    throw new OlmError(`${version} isn't among the recent versions of ${name} on this cluster. ${choice}`);
  }
  return lockBackTo(record, pin);
}

export async function history(invocation: Invocation): Promise<Answer> {
  const { words, flags, warn } = invocation;
  const [name] = words;
  if (name === undefined || words.length > 1)
    throw new UsageError(`Name one package. \`${commandLine(invocation, "status")}\` lists them.`);
  const all = await readRecords(clusterOf(invocation));
  const record = all.records.find((each) => each.package === name);
  const damage = all.damaged?.get(name);
  if (!record) throw damage ? new OlmError(damage) : notInstalled(name, all, invocation);
  if (flags.lock === undefined) {
    const [runs, versions] = [runsOf(record), versionsOf(record)];
    const table = runs.length > 0 ? tableOf(runs) : "No runs are recorded.";
    const choice = versions.length > 0 ? `\n\n--lock can return to ${oneLine(versions.join(", "))}.` : "";
    return {
      data: { package: name, installed: record.installed?.version, runs, versions },
      text: () => table + choice,
    };
  }
  // A set's lock must name all its members, so the others are pinned where they are.
  const isFellow = ({ set, owner, installed }: ExtensionRecord): boolean =>
    set !== undefined && set === record.set && owner === record.owner && installed !== undefined;
  if (record.set !== undefined)
    all.damaged?.forEach((problem) => warn("record-unreadable", `The lock may lack a member. ${problem}`));
  const fellows = Object.fromEntries(all.records.filter(isFellow).map((each) => [each.package, lockOf(each)]));
  const lock: unknown = JSON.parse(lockText({ ...fellows, [name]: lockTo(record, flags.lock) }));
  return { data: lock, text: () => jsonText(lock) };
}
