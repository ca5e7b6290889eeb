import type { Job } from "kubernetes-types/batch/v1.js";
import type { ObjectTask } from "../apply/converge.js";
import { Run } from "../apply/run.js";
import { waitUntilReady } from "../apply/wait.js";
import type { Execution } from "../apply/waiting.js";
import { allFinished } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { decideHook, decideHookDeletion, occasionOf } from "../decide/hooks.js";
import { isJob, isWorkload } from "../k8s/kinds.js";
import { describe, groupKindOf, isCrd, refOf } from "../k8s/objects.js";
import type { Typed } from "../k8s/types.js";
import type { Declared, HookEvent, Hop } from "../model/change.js";
import { note, warning } from "../model/findings.js";
import { withGenerated } from "../model/generated.js";
import { hooksFor, hooksStoredIn, hookStoreRef } from "../model/hooks.js";
import { valueOf } from "../model/live.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";
import { observeAll, observeObject, removalObserver } from "../observe/objects.js";
import { LostLockError } from "../record/lock.js";
import { applyNeeds } from "./apply.js";
import { attemptOf, type Attempt, type ChangeState, type Step } from "./step.js";

const SUCCEEDED = { jsonPath: "{.status.phase}", equals: "Succeeded" };

interface HookRun {
  readonly run: Run;
  readonly execution: Execution;
  readonly mayTakeOver?: boolean;
  readonly attempt?: Attempt;
}

function goesOn({ hook, object }: Declared, policy: "hook-succeeded" | "hook-failed"): boolean {
  const hasTtl = (object as Typed<Job>).spec?.ttlSecondsAfterFinished !== undefined;
  return hook?.deletePolicies.includes(policy) === true || (hasTtl && policy === "hook-succeeded");
}

/** One at a time. Those that go once they have succeeded stay until all have, as a later one may need them. */
async function runHooks(
  { run, execution, mayTakeOver = false, attempt }: HookRun,
  hooks: readonly Declared[],
  event: HookEvent,
): Promise<void> {
  const deleteOne = ({ object }: Declared): Promise<unknown> =>
    run.takeOn(execution, refOf(object), (observed) => decideHookDeletion(run.package, refOf(object), observed));
  const deleting = (all: readonly Declared[]): Promise<unknown> => allFinished(all.map(deleteOne));
  for (const [at, declared] of hooks.entries()) {
    run.reporter.progress(`running the ${event} hook ${describe(declared.object)}`);
    const content = withGenerated(declared.object, attempt?.generated?.values ?? []);
    const task: ObjectTask = {
      observe: () => observeObject(run.cluster, refOf(declared.object)),
      decide: (observed) => decideHook(run.package, declared, content, observed, mayTakeOver),
      before: (action) => Promise.resolve(void (action.do === "create" && attempt?.journal.add(action, undefined))),
    };
    try {
      const { result } = await run.take(execution, task, { patient: true });
      const isPod = groupKindOf(content) === "Pod";
      if (typeof result === "object" && (isPod || isJob(result) || isCrd(result)))
        await waitUntilReady({ ...execution, grace: attempt?.grace }, result, isPod ? SUCCEEDED : undefined);
    } catch (error) {
      if (error instanceof LostLockError) throw error;
      await deleting([
        ...hooks.slice(0, at).filter((each) => goesOn(each, "hook-succeeded")),
        ...(goesOn(declared, "hook-failed") ? [declared] : []),
      ]);
      throw new OlmError(`Its ${event} hook failed: ${messageOf(error)}`, { cause: error });
    }
  }
  await deleting(hooks.filter((each) => goesOn(each, "hook-succeeded")));
}

/** A hop's hooks before or after its objects. */
export function hooks({ change }: ChangeState, hop: Hop, when: "pre" | "post"): Step {
  const due = (before: ExtensionRecord | undefined): [Declared[], HookEvent] => {
    const occasion = occasionOf(change, hop, before);
    const event: HookEvent = `${when}-${occasion ?? "upgrade"}`;
    return [occasion ? hooksFor(hop.objects, event) : [], event];
  };
  const mayTakeOver = change.adopt !== undefined || hop.release.helm?.isUpgrade === true;
  return {
    name: "hooks",
    preview(projection) {
      for (const declared of due(projection.record)[0])
        projection.take(
          decideHook(change.package, declared, declared.object, projection.observe(declared.object), mayTakeOver),
        );
    },
    findings({ record }, isPreview) {
      const [all, event] = due(record);
      const runs = all.filter(({ object }) => isWorkload(object)).map(({ object }) => describe(object));
      return isPreview && hop === change.hops.at(-1) && runs.length > 0
        ? [note("hooks-run", `Its ${event} hooks will run: ${runs.join(", ")}.`)]
        : [];
    },
    // Those of every event, as the next update or the removal runs the others.
    needs: (asked) =>
      applyNeeds(
        asked,
        hop.objects.filter(({ hook }) => hook),
      ),
    run(rollout) {
      const attempt = attemptOf(rollout);
      return runHooks({ run: rollout.run, execution: attempt.execution, mayTakeOver, attempt }, ...due(attempt.before));
    },
  };
}

/** Whether the removal will keep custom resources, or can't tell that it won't. */
async function keepsUsersObjects(run: Run): Promise<boolean> {
  const { inventory, removal, leavesBehind } = run.record;
  if (leavesBehind !== undefined || removal?.crdsOnRemove === "delete") return leavesBehind !== undefined;
  const crds = await observeAll(inventory.filter(isCrd), removalObserver(run.cluster));
  return [...crds.values()].some(({ live, contents }) => live.is !== "absent" && valueOf(contents)?.length !== 0);
}

/** A removal's hooks. They may delete whatever the operator manages, so none runs where users' objects stay. */
export function deleteHooks(event: "pre-delete" | "post-delete"): Step {
  return {
    name: "hooks",
    async run({ run }) {
      const { installed, namespace, hooksRun } = run.record;
      const store = entryFor(run.record, hookStoreRef(run.package, namespace));
      if (!store || !installed || hooksRun === event || hooksRun === "post-delete") return;
      const stored = hooksStoredIn(await run.cluster.get(store));
      const isSkipped = await keepsUsersObjects(run);
      const skipping = `The delete hooks of ${run.package} don't run, as custom resources stay that they might delete.`;
      if (isSkipped && stored.length > 0) run.reporter.warn(warning("object-kept", skipping));
      try {
        if (!isSkipped)
          await runHooks({ run, execution: run.execution(), mayTakeOver: true }, hooksFor(stored, event), event);
      } catch (error) {
        if (error instanceof LostLockError) throw error;
        throw new OlmError(
          `${messageOf(error)}\nTo remove ${run.package} without its hooks, first run: kubectl delete secret ${store.name} --namespace ${namespace}`,
        );
      }
      await run.locked.save({ is: "delete-hooks-run", event: isSkipped ? "post-delete" : event });
    },
  };
}
