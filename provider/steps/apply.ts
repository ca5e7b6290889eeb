import type { Job } from "kubernetes-types/batch/v1.js";
import type { ObjectTask } from "../apply/converge.js";
import { Presumption } from "../apply/journal.js";
import { Run } from "../apply/run.js";
import { waitUntilReady } from "../apply/wait.js";
import type { Execution } from "../apply/waiting.js";
import { allFinished, allOrFirstFailure } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { decideApply, stagesOf } from "../decide/apply.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { isJob, isWorkload } from "../k8s/kinds.js";
import { describe, isCrd, keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { Typed } from "../k8s/types.js";
import { ApiError } from "../kube/errors.js";
import { droppedFieldWarning } from "../kube/unknown-fields.js";
import { needsWaiting } from "../model/action.js";
import { mayDropField, objectsOfChange, type Declared, type Desired, type Hop } from "../model/change.js";
import { warning } from "../model/findings.js";
import { liveIn, orUnreadable, seen } from "../model/live.js";
import { entryFor } from "../model/record.js";
import { desiredOf, refersToCluster } from "../observe/desired.js";
import { observeForApply } from "../observe/objects.js";
import { grantNeeds, migrationNeeds, need, type Need, type Needs } from "./needs.js";
import { attemptOf, type Attempt, type ChangeState, type NeedsContext, type Step } from "./step.js";

type Applied = Attempt["applied"][number];

async function applyOne(state: ChangeState, run: Run, attempt: Attempt, declared: Declared): Promise<Applied> {
  const { cluster, reporter, locked } = run;
  const { hop, journal, execution, justRead } = attempt;
  const { object } = declared;
  const desired = refersToCluster(declared)
    ? await desiredOf(cluster, declared, hop.namespace, (value) => reporter.conceal(value))
    : (state.desired.get(declared) as Desired);
  const key = keyOf(object);
  const unread = [justRead.get(key)].filter((read) => read?.live.is === "present");
  justRead.delete(key);
  const known = unread.length > 0 || declared.prerequisite ? undefined : run.lastSeen.of(object);
  const presumption = new Presumption(journal, run.package, desired, known);
  const task: ObjectTask = {
    presume: () => presumption.take(),
    async observe(presumed) {
      const observed = unread.pop() ?? (await observeForApply(cluster, object, presumed));
      if (!presumed) presumption.settle(observed.live);
      return observed;
    },
    decide: (observed) => decideApply({ ...state, ...attempt, record: run.record }, desired, observed),
    async before(action) {
      const entry = entryFor(run.record, object);
      journal.add(action, entry);
      if (action.entry?.adopted && !entry?.adopted) await locked.save({ is: "adopting", ref: action.ref });
    },
  };
  const mayDrop = (field: string, path: string): boolean => {
    const allowed = mayDropField(state.change, declared, field);
    // Preflight has warned of the others.
    if (allowed && isCrd(object) && journal.created.has(keyOf(object)))
      reporter.warn(warning("field-dropped", droppedFieldWarning(object, path)));
    return allowed;
  };
  const taken = await run.take({ ...execution, mayDrop }, task, { patient: true }).catch(async (error: unknown) => {
    if (presumption.isOpen) presumption.settle(await orUnreadable(cluster.get(refOf(object))));
    throw error instanceof ApiError ? new OlmError(`${describe(object)} can't be applied: ${error.message}`) : error;
  });
  return { ...taken, declared };
}

async function awaitOne(run: Run, waiting: Execution, { action, result, declared }: Applied): Promise<void> {
  const { locked } = run;
  const { waitFor } = declared.prerequisite ?? {};
  if (typeof result !== "object" || !(needsWaiting(action) || waitFor)) return;
  const object = await waitUntilReady(waiting, result, waitFor);
  run.lastSeen.note(object, seen(object));
  if (!needsWaiting(action)) return;
  if (!isJob(object)) return locked.note({ is: "ready", object });
  await locked.save({ is: "ready", object });
  const { ttlSecondsAfterFinished } = (declared.object as Typed<Job>).spec ?? {};
  if (ttlSecondsAfterFinished !== undefined)
    await (await waiting.writer()).patch(refOf(object), { spec: { ttlSecondsAfterFinished } });
}

export async function applyNeeds({ survey, actions, on }: NeedsContext, declared: readonly Declared[]): Promise<Needs> {
  const objects = declared.map(({ object }) => object);
  const foreign = new Set(actions.filter(({ entry }) => entry?.state === "Existing").map(({ ref }) => keyOf(ref)));
  // What this run leaves as it is, a repair may have to write.
  const written = objects.filter((object) => !foreign.has(keyOf(object)));
  const all = objectsOfChange(survey.change);
  // A rollback grants again what the live roles grant.
  const granting = [...written, ...written.flatMap((object) => liveIn(survey, object) ?? [])];
  // A rollback replaces what it gives back. Credentials that can't read an object may find it there.
  const restored = actions.filter((action) => action.entry?.adopted ?? action.do === "refuse");
  // A rollback or a removal that takes a conversion webhook away first rewrites the objects.
  const migrated = [
    ...actions.filter(({ migration }) => migration).map(({ ref }) => ref),
    ...written.filter(hasConversionWebhook).map(refOf),
  ];
  const beside =
    (group: string, resource: string) =>
    ({ metadata: { namespace } }: KubeObject): Need[] =>
      need(["list"], { group, resource, namespace });
  const workloads = objects.filter(isWorkload);
  return {
    caller: [
      ...objects.flatMap((object) => on(["get"], object)),
      ...workloads.flatMap(beside("autoscaling", "horizontalpodautoscalers")),
      ...workloads.flatMap(beside("", "pods")),
      ...workloads.flatMap(beside("apps", "replicasets")),
    ],
    writer: [
      ...workloads
        .filter(({ kind }) => kind === "StatefulSet")
        .flatMap(({ metadata: { namespace } }) => need(["delete"], { group: "", resource: "pods", namespace })),
      ...written.flatMap((object) => on(["create", "patch", "delete"], object)),
      ...restored.flatMap(({ ref }) => on(["update"], ref)),
      ...migrated.flatMap(migrationNeeds),
      ...(await Promise.all(granting.map((object) => grantNeeds(survey.cluster, object, all)))).flat(),
    ],
  };
}

/** Applies objects side by side, and waits until they are ready. */
export function apply(state: ChangeState, hop: Hop, { name, objects }: ReturnType<typeof stagesOf>[number]): Step {
  return {
    name,
    preview(projection) {
      for (const declared of objects) {
        const context = { ...state, ...projection.hop, record: projection.record, hop };
        const desired = state.desired.get(declared) as Desired;
        const action = decideApply(context, desired, projection.observe(declared.object));
        const object = projection.take(action);
        if (object && needsWaiting(action)) projection.note({ is: "ready", object });
      }
    },
    needs: (asked) => applyNeeds(asked, objects),
    async run(rollout) {
      const [{ run }, attempt] = [rollout, attemptOf(rollout)];
      const { execution, grace } = attempt;
      run.reporter.progress(`${hop.release.version}: applying ${name}`);
      await run.endingExemptions(execution, async () => {
        const applied = await allFinished(objects.map((declared) => applyOne(state, run, attempt, declared)));
        // One failure ends the others' waits too, so that a hopeless pod isn't reported only after a slow one times out.
        await allOrFirstFailure(applied, (each, signal) => awaitOne(run, { ...execution, signal, grace }, each));
        attempt.applied.push(...applied);
      });
    },
  };
}
