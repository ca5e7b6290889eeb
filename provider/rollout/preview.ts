import { Projection } from "../decide/projection.js";
import { Cluster } from "../kube/cluster.js";
import { adoptedBy, type Action } from "../model/action.js";
import { objectsOfChange } from "../model/change.js";
import { liveIn, valueOf } from "../model/live.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { isHalfAdopted, type ExtensionRecord } from "../model/record.js";
import { observeChange, type ChangeContext, type ObservedChange } from "../observe/change.js";
import { observeAll, orUnknown, removalObserver } from "../observe/objects.js";
import { newRecord } from "../record/next.js";
import type { ChangeState, PreviewedStep, Step } from "../steps/step.js";
import { observeAdoption, type FormerOwners, type TakeoverSurvey } from "../takeover/observe.js";
import { observeOlmHoldings } from "../takeover/olm/observe.js";
import { removalScript, scriptOf } from "./script.js";

/** Walks a script over a projection of the cluster, and gives each step's actions. */
export function previewScript(script: readonly Step[], projection: Projection): PreviewedStep[] {
  return script.map((step) => {
    const start = projection.actions.length;
    step.preview?.(projection);
    return { step, actions: projection.actions.slice(start) };
  });
}

/** Every action of a change, as it would go if nothing changed meanwhile. The update decides each of them again. */
export function surveyOf(state: ChangeState & FormerOwners): TakeoverSurvey {
  const { change, record = newRecord(change.package, change.owner, "") } = state;
  const after = new Projection(record, state.live);
  return { ...state, steps: previewScript(scriptOf(state), after), actions: after.actions, after };
}

/** Reads the cluster and previews the change. Only its actions tell whose objects it adopts. */
export async function surveyChange(context: ChangeContext, observed?: ObservedChange): Promise<TakeoverSurvey> {
  const { cluster, change, record } = context;
  const state = { ...context, ...(observed ?? (await observeChange(context))) };
  const present = objectsOfChange(change).flatMap((object) => liveIn(state, object) ?? []);
  const first = surveyOf({ ...state, olm: await observeOlmHoldings(cluster, change, record, present) });
  const adoption = await orUnknown(observeAdoption(cluster, change, record, adoptedBy(first.actions)));
  return valueOf(adoption)?.releases.length ? surveyOf({ ...first, adoption }) : { ...first, adoption };
}

/** What removing an extension would do now. */
export async function plannedRemoval(cluster: Cluster, record: ExtensionRecord): Promise<Action[]> {
  const live = await observeAll(record.inventory, removalObserver(cluster));
  // Pulumi deletes the stack's operands first, unless they are retained.
  const operands = [...live.values()]
    .flatMap(({ contents }) => valueOf(contents) ?? [])
    .filter((object) => annotationOf(object, Annotation.operandStack) === record.owner)
    .filter((object) => !annotationOf(object, Annotation.operandRetained));
  const leavesBehind = isHalfAdopted(record) ? "an adopted operator" : record.leavesBehind;
  const projection = new Projection({ ...record, leavesBehind }, live);
  previewScript(removalScript(record, { leavingOperands: operands }), projection);
  return projection.actions;
}
