import { rollBack } from "../apply/rollback.js";
import { Run } from "../apply/run.js";
import { messageOf, OlmError } from "../common/errors.js";
import type { Action } from "../model/action.js";
import { LostLockError } from "../record/lock.js";
import type { Attempt, Rollout, Step } from "../steps/step.js";
import { unfinishedTakeover } from "../takeover/olm/steps.js";

/** Rolls a failed hop back, records the truth and gives the error to show. */
async function recover(run: Run, { change, hop, journal, before }: Attempt, error: unknown): Promise<OlmError> {
  const { installed } = before;
  let outcome = "It is left in place for debugging, as rollback is false.";
  let clean = false;
  if (change.rollback) {
    try {
      await rollBack(run, journal);
      // Neither what an interrupted update or removal left nor an installation that lacked objects is a healthy version.
      clean =
        !installed ||
        (before.underway === undefined && before.phase !== "Removing" && journal.replacedMissing.size === 0);
      if (!installed)
        outcome = `What it created was removed${journal.snapshots.size > 0 ? ", and what it changed was restored" : ""}.`;
      else if (clean) outcome = `It was rolled back to ${installed.version}.`;
      else
        outcome = `It was rolled back as far as possible, as ${installed.version} wasn't intact before this run. To restore it, run with version: "${installed.version}".`;
    } catch (failure) {
      if (failure instanceof LostLockError) throw failure;
      outcome = `The rollback failed too, and the next \`pulumi up\` or \`destroy\` will carry on from here: ${messageOf(failure)}`;
    }
  }
  if (before.fromOlm) outcome += ` ${unfinishedTakeover(before)}`;
  const target = change.hops.at(-1)?.release ?? hop.release;
  if (target.name !== hop.release.name) {
    const term = `!=${hop.release.version}`;
    outcome += `\n${hop.release.version} is only a hop on the way to ${target.version}. If it is at fault, go around it: add ${term} to \`version\`, or to a lock's range, as with \`pulumi-olm update '${change.package}@${term}'\`.`;
  }
  const message = `${installed ? "Updating" : "Installing"} ${change.package} ${installed ? "to " : ""}${hop.release.version} failed`;
  // Only this fixed text goes in the record: the cause may quote a pod's log.
  run.locked.note({ is: "hop-failed", hop, message, clean });
  return new OlmError(`${message}: ${messageOf(error)}\n${outcome}`, { cause: error });
}

/** Carries a script out. `previewed` are the actions that preflight found for it. */
export async function runScript(script: readonly Step[], run: Run, previewed: readonly Action[] = []): Promise<void> {
  const rollout: Rollout = { run, previewed };
  try {
    for (const step of script) await step.run(rollout);
  } catch (error) {
    throw rollout.attempt && !(error instanceof LostLockError) ? await recover(run, rollout.attempt, error) : error;
  }
}
