import { askOperator, signalsFor, type Answer } from "../observe/readiness.js";
import { isGated } from "../steps/restarts.js";
import { forceLine } from "../model/waivers.js";
import { deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import type { Hop } from "../model/change.js";
import type { ChangeContext } from "../observe/change.js";
import type { Reporter } from "./run.js";

/** A pod is ready before it has won the leader election, and only then writes its OperatorCondition. */
const FIRST_WORD_SECONDS = 30;

/** Holds back each hop of one run until the running operator agrees to be replaced. */
export class Gate {
  private last?: Answer;

  constructor(private readonly reporter: Reporter) {}

  /** Tells whether it took more than one question. */
  async pass(context: ChangeContext, hop: Hop): Promise<boolean> {
    const { cluster, change, record } = context;
    if (!record || change.waived.includes("readiness") || !(await isGated(context, hop))) return false;
    const signals = signalsFor(record, change.readiness);
    const seconds = signals.timeoutSeconds ?? change.removal.timeoutSeconds;
    // Each version has its own OperatorCondition. If the last one spoke, the silence of a new one isn't yet a yes.
    const silentUntil = this.last?.usesCondition ? deadlineIn(Math.min(seconds, FIRST_WORD_SECONDS)) : 0;
    let waited = false;
    await pollUntil(deadlineIn(seconds), async () => {
      this.last = await askOperator(cluster, record, signals);
      const expected = !this.last.usesCondition && Date.now() < silentUntil;
      const [objection = expected ? "it hasn't set Upgradeable yet" : undefined] = this.last.objections;
      if (objection === undefined) return true;
      waited = true;
      this.reporter.progress(`waiting for the operator to allow ${hop.release.version}: ${objection}`);
      return undefined;
    });
    const objections = this.last?.objections ?? [];
    if (objections.length === 0) return waited;
    throw new OlmError(
      `After ${seconds} s, ${change.package} ${record.installed?.version} still isn't ready to be upgraded, and stays as it is: ${objections.join("; ")}.\n` +
        `Run again once it is ready, or set ${forceLine("readiness", change.hops.at(-1)?.release.version ?? "")}.`,
    );
  }
}
