import { setTimeout as sleep } from "node:timers/promises";
import { olmAtWork } from "./checks.js";
import { withWaivers } from "../../model/waivers.js";
import { allFinished } from "../../common/async.js";
import { OlmError } from "../../common/errors.js";
import { blockersOf } from "../../model/findings.js";
import { describe, isCrd, refOf, type KubeObject } from "../../k8s/objects.js";
import { liveIn } from "../../decide/change.js";
import { actionsOf, decideConversion, nextStep } from "./decide.js";
import { refuse, type Action } from "../../model/action.js";
import { hasConversionWebhook } from "../../k8s/apply-quirks.js";
import type { Hop } from "../../model/change.js";
import { valueOf } from "../../model/live.js";
import type { OlmHoldings } from "../../model/olm.js";
import type { ExtensionRecord } from "../../model/record.js";
import type { Survey } from "../../observe/change.js";
import { observeObject } from "../../observe/objects.js";
import { observeOlmHoldings } from "./observe.js";
import type { Execution } from "../../apply/execute.js";
import type { Run } from "../../apply/run.js";

/** For work that OLM began from its cache just before the Subscription went. */
const SETTLING = 2000;
/** Each step takes one round, unless OLM undoes it. */
const MOST_ROUNDS = 20;

/** Decides on the object as it is now, unless it has gone or been replaced since it was found. */
export async function takeOn(
  run: Run,
  execution: Execution,
  found: KubeObject,
  decide: (live: KubeObject) => Action,
): Promise<void> {
  const ref = refOf(found);
  await run.take(execution, {
    observe: () => observeObject(run.cluster, ref),
    decide({ live: read }) {
      if (read.is === "unknown") return refuse(ref, "object-unreadable", `${describe(ref)} can't be read: ${read.why}`);
      const live = valueOf(read);
      return live && live.metadata.uid === found.metadata.uid ? decide(live) : { do: "leave", ref };
    },
  });
}

async function observe(run: Run, { change }: Survey): Promise<OlmHoldings> {
  const holdings = (await observeOlmHoldings(run.cluster, change, run.record)) as OlmHoldings;
  if (holdings.unread.length > 0)
    throw new OlmError(`What OLM has for ${change.package} can't be listed: ${holdings.unread.join("; ")}`);
  return holdings;
}

/** Preflight judged one CSV, at rest. OLM may have moved on before it lost its Subscription. */
function refuseIfMoved(holdings: OlmHoldings, { change, olm }: Survey): void {
  const version = change.hops.at(-1)?.release.version ?? "";
  const problems = blockersOf(withWaivers(olmAtWork(holdings), change.waived, version));
  if (holdings.origin?.csv !== olm?.origin?.csv)
    problems.push(`OLM has moved ${change.package} to ${holdings.origin?.csv} since this run was planned. Run again.`);
  if (problems.length > 0)
    throw new OlmError([...problems, "Its Subscription is gone, and OLM still runs the operator."]);
}

/** Makes OLM let go of the operator, which keeps running. Gives what is left of OLM's. */
export async function handOver(run: Run, survey: Survey, hop: Hop): Promise<OlmHoldings | undefined> {
  if (!survey.olm) return undefined;
  const execution = run.execution();
  let holdings = await observe(run, survey);
  if (survey.olm.origin) await run.locked.save({ is: "olm-handover-started", origin: survey.olm.origin });
  for (let round = 0, step; (step = nextStep(holdings)); round++) {
    if (round === MOST_ROUNDS) {
      const names = actionsOf(step, holdings).map(({ ref }) => describe(ref));
      throw new OlmError(`Something keeps handing ${names.join(", ")} back to OLM. Stop that, then run again.`);
    }
    run.reporter.progress(`taking over from OLM: ${step.name}`);
    if (step.name === "pause") refuseIfMoved(holdings, survey);
    const [{ decide }, found] = [step, holdings];
    const due = step.subjects(found).filter((each) => decide(each, found).do !== "leave");
    await allFinished(due.map((each) => takeOn(run, execution, each, (live) => decide(live, found))));
    if (step.name === "unsubscribe") await sleep(SETTLING);
    if (step.name !== "unsubscribe") await restoreConversions(run, survey, hop);
    holdings = await observe(run, survey);
  }
  return holdings;
}

/** Tells whether OLM had turned any off. */
export async function restoreConversions(run: Run, survey: Survey, hop: Hop): Promise<boolean> {
  const converting = hop.objects
    .filter(({ object }) => isCrd(object) && hasConversionWebhook(object))
    .flatMap(({ object }) => liveIn(survey, object) ?? []);
  let wasReset = false;
  const restoring = converting.map((before) =>
    takeOn(run, run.execution(), before, (live) => {
      const action = decideConversion(before, live);
      wasReset ||= action.do !== "leave";
      return action;
    }),
  );
  await allFinished(restoring);
  return wasReset;
}

export function unfinishedTakeover({ package: name }: ExtensionRecord): string {
  return `The takeover of ${name} is unfinished: its objects stay, and OLM may no longer look after them. An update with adopt: { olm: true } finishes it.`;
}
