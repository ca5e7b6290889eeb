import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "../../apply/run.js";
import type { Execution } from "../../apply/waiting.js";
import { allFinished } from "../../common/async.js";
import { OlmError } from "../../common/errors.js";
import { routesToPods } from "../../k8s/kinds.js";
import { describe, keyOf, refOf, type KubeObject } from "../../k8s/objects.js";
import { refuseUnread, type Action } from "../../model/action.js";
import { targetVersionOf, type Hop } from "../../model/change.js";
import { blockersOf } from "../../model/findings.js";
import { seen, valueOf } from "../../model/live.js";
import type { OlmHoldings } from "../../model/olm.js";
import type { ExtensionRecord } from "../../model/record.js";
import { withWaivers } from "../../model/waivers.js";
import { attemptOf, type ChangeState, type Step } from "../../steps/step.js";
import { convertingCrds, olmAtWork } from "./checks.js";
import { actionsOf, decideConversion, decideOlmTrust, HANDOVER_STEPS, nextStep, retiredBy } from "./decide.js";
import { observeOlmHoldings } from "./observe.js";

type State = ChangeState & { readonly olm: OlmHoldings };

/** For work that OLM began from its cache just before the Subscription went. */
const SETTLING = 2000;
/** Each step takes one round, unless OLM undoes it. */
const MOST_ROUNDS = 20;

/** Decides on the object as it is now, unless it has gone or been replaced since it was found. */
async function takeOn(
  run: Run,
  execution: Execution,
  found: KubeObject,
  decide: (live: KubeObject) => Action,
): Promise<void> {
  const ref = refOf(found);
  await run.takeOn(execution, ref, ({ live: read }) => {
    if (read.is === "unknown") return refuseUnread(ref, read.why);
    const live = valueOf(read);
    return live && live.metadata.uid === found.metadata.uid ? decide(live) : { do: "leave", ref };
  });
}

async function observe(run: Run, { change }: State): Promise<OlmHoldings> {
  const holdings = (await observeOlmHoldings(run.cluster, change, run.record)) as OlmHoldings;
  if (holdings.unread.length > 0)
    throw new OlmError(`What OLM has for ${change.package} can't be listed: ${holdings.unread.join("; ")}`);
  return holdings;
}

/** Preflight judged one CSV, at rest. OLM may have moved on before it lost its Subscription. */
function refuseIfMoved(holdings: OlmHoldings, { change, olm }: State): void {
  const version = targetVersionOf(change);
  const problems = blockersOf(withWaivers(olmAtWork(holdings), change.waived, version));
  if (holdings.origin?.csv !== olm.origin?.csv)
    problems.push(`OLM has moved ${change.package} to ${holdings.origin?.csv} since this run was planned. Run again.`);
  if (problems.length > 0)
    throw new OlmError([...problems, "Its Subscription is gone, and OLM still runs the operator."]);
}

/** Makes OLM let go of the operator, which keeps running. Gives what is left of OLM's. */
async function handOver(run: Run, state: State, hop: Hop): Promise<OlmHoldings> {
  const execution = run.execution();
  let holdings = await observe(run, state);
  if (state.olm.origin) await run.locked.save({ is: "olm-handover-started", origin: state.olm.origin });
  for (let round = 0, step; (step = nextStep(holdings)); round++) {
    if (round === MOST_ROUNDS) {
      const names = actionsOf(step, holdings).map(({ ref }) => describe(ref));
      throw new OlmError(`Something keeps handing ${names.join(", ")} back to OLM. Stop that, then run again.`);
    }
    run.reporter.progress(`taking over from OLM: ${step.name}`);
    if (step.name === "pause") refuseIfMoved(holdings, state);
    const [{ decide }, found] = [step, holdings];
    const due = step.subjects(found).filter((each) => decide(each, found).do !== "leave");
    await allFinished(due.map((each) => takeOn(run, execution, each, (live) => decide(live, found))));
    if (step.name === "unsubscribe") await sleep(SETTLING);
    else await restoreConversions(run, state, hop);
    holdings = await observe(run, state);
  }
  return holdings;
}

/** Tells whether OLM had turned any off. */
async function restoreConversions(run: Run, state: State, hop: Hop): Promise<boolean> {
  let wasReset = false;
  const restoring = convertingCrds(state, hop).map((before) =>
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

/** The steps that a takeover adds to its first hop. `applying` are the hop's own, from its first write until it is healthy. */
export function takeOverFromOlm(
  state: State,
  hop: Hop,
  applying: readonly Step[],
): Record<"handOver" | "trust" | "retire", Step> {
  const { olm } = state;
  /** What is left of OLM's once it has let go. */
  let left = olm;
  return {
    handOver: {
      name: "OLM takeover",
      preview(projection) {
        for (const object of olm.objects)
          if (!projection.live.has(keyOf(object))) projection.live.set(keyOf(object), { live: seen(object) });
        for (const action of HANDOVER_STEPS.flatMap((step) => actionsOf(step, olm))) projection.take(action);
      },
      needs({ on }) {
        const touched = [...olm.subscriptions, ...olm.csvs, ...olm.copies, ...olm.objects];
        return {
          caller: touched.flatMap((each) => on(["get"], each)),
          writer: touched.flatMap((each) => on(["patch", "delete"], each)),
        };
      },
      run: async ({ run }) => void (left = await handOver(run, state, hop)),
    },
    trust: {
      name: "OLM's callers",
      async run(rollout) {
        const { execution, certificates } = attemptOf(rollout);
        for (const { request, ca } of certificates)
          for (const caller of left.objects.filter(routesToPods))
            await takeOn(rollout.run, execution, caller, (live) => decideOlmTrust(live, request, ca));
      },
    },
    retire: {
      name: "OLM's leftovers",
      preview: (projection) => void (projection.hop.retired = retiredBy(hop, olm)),
      async run(rollout) {
        const attempt = attemptOf(rollout);
        // A slow OLM may turn conversion off only now. What is restored is OLM's setting, so ours is applied again.
        if (left.origin && (await restoreConversions(rollout.run, state, hop))) {
          attempt.execution = rollout.run.execution();
          for (const step of applying) await step.run(rollout);
        }
        attempt.retired = retiredBy(hop, left);
      },
    },
  };
}
