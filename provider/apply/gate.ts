import type { Hop } from "../checks/change.js";
import { askOperator, signalsFor } from "../checks/readiness.js";
import { isGated } from "../checks/restarts.js";
import type { Situation } from "../checks/survey.js";
import { forceLine } from "../checks/waivers.js";
import { deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import type { Reporter } from "./run.js";

/** Waits until the running operator agrees to be replaced by the hop. Tells whether that took more than one question. */
export async function awaitConsent(situation: Situation, hop: Hop, reporter: Reporter): Promise<boolean> {
  const { cluster, change, record } = situation;
  if (!record || change.waived.includes("readiness") || !(await isGated(situation, hop))) return false;
  const signals = signalsFor(record, change.readiness);
  const seconds = signals.timeoutSeconds ?? change.removal.timeoutSeconds;
  let objections: readonly string[] = [];
  let waited = false;
  const agreed = await pollUntil(deadlineIn(seconds), async () => {
    ({ objections } = await askOperator(cluster, record, signals));
    if (objections.length === 0) return true;
    waited = true;
    reporter.progress(`waiting for the operator to allow ${hop.release.version}: ${objections[0]}`);
    return undefined;
  });
  if (agreed) return waited;
  throw new OlmError(
    `After ${seconds} s, ${change.package} ${record.installed?.version} still isn't ready to be upgraded, and stays as it is: ${objections.join("; ")}.\n` +
      `Run again once it is ready, or set ${forceLine("readiness", change.hops.at(-1)?.release.version ?? "")}.`,
  );
}
