import { droppedFieldWarning } from "../checks/dry-run.js";
import { allFinished, allOrFirstFailure } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { warning } from "../model/findings.js";
import { dig } from "../common/json.js";
import { describe, isCrd, keyOf, refOf } from "../k8s/objects.js";
import { decideApply, stagesOf } from "../decide/apply.js";
import { needsWaiting } from "../decide/change.js";
import { ApiError } from "../kube/errors.js";
import { mayDropField, type Declared, type Desired, type Hop } from "../model/change.js";
import { isJob } from "../k8s/kinds.js";
import { seen, type LiveState } from "../model/live.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";
import type { Survey } from "../observe/change.js";
import { desiredOf, refersToCluster } from "../observe/desired.js";
import { orUnreadable } from "../observe/metadata-cache.js";
import { observeForApply } from "../observe/objects.js";
import { ensureCertificates } from "./certificates.js";
import type { Step } from "./converge.js";
import { Grace } from "./grace.js";
import { Presumption, type Journal } from "./journal.js";
import type { Run } from "./run.js";
import { waitUntilReady, type Waiting } from "./wait.js";
import { watchHealth, type Applied } from "./watch-health.js";

const DEFAULT_GRACE_SECONDS = 30;

/**
 * Applies one hop's objects in stages, waits for each stage, and sees that the result is healthy. `before` is the record
 * as the hop found it, and `justRead` holds reads for its first stage. Gives when its first certificate is due.
 */
export async function applyHop(
  run: Run,
  survey: Survey,
  hop: Hop,
  journal: Journal,
  before: ExtensionRecord,
  justRead?: LiveState,
): Promise<string | undefined> {
  const { cluster, reporter, locked } = run;
  const execution = run.execution();
  const { certificates, renewAt } = await ensureCertificates(run, execution, hop, survey.olm);
  const resumes = before.underway !== undefined;

  async function applyOne(declared: Declared): Promise<Applied> {
    const { object } = declared;
    const desired = refersToCluster(declared)
      ? await desiredOf(cluster, declared, hop.namespace, (value) => reporter.conceal(value))
      : (survey.desired.get(declared) as Desired);
    const key = keyOf(object);
    const unread = [justRead?.get(key)].filter((read) => read?.live.is === "present");
    const known = unread.length > 0 || declared.prerequisite ? undefined : run.lastSeen.of(object);
    const presumption = new Presumption(journal, run.package, desired, known);
    const step: Step = {
      presume: () => presumption.take(),
      async observe(presumed) {
        const observed = unread.pop() ?? (await observeForApply(cluster, object, presumed));
        if (!presumed) presumption.settle(observed.live);
        return observed;
      },
      decide: (observed) =>
        decideApply({ ...survey, record: run.record, hop, certificates, resumes }, desired, observed),
      async before(action) {
        const entry = entryFor(run.record, object);
        journal.add(action, entry);
        if (action.entry?.adopted && !entry?.adopted) await locked.save({ is: "adopting", ref: action.ref });
      },
    };
    const mayDrop = (field: string, path: string): boolean => {
      const allowed = mayDropField(survey.change, declared, field);
      // Preflight has warned of the others.
      if (allowed && isCrd(object) && journal.created.has(keyOf(object)))
        reporter.warn(warning("field-dropped", droppedFieldWarning(object, path)));
      return allowed;
    };
    const taken = await run.take({ ...execution, mayDrop }, step, { patient: true }).catch(async (error: unknown) => {
      if (presumption.isOpen) presumption.settle(await orUnreadable(cluster.get(refOf(object))));
      throw error instanceof ApiError ? new OlmError(`${describe(object)} can't be applied: ${error.message}`) : error;
    });
    return { ...taken, declared };
  }

  async function awaitOne({ action, result, declared }: Applied, waiting: Waiting): Promise<void> {
    const { waitFor } = declared.prerequisite ?? {};
    if (typeof result !== "object" || !(needsWaiting(action) || waitFor)) return;
    const object = await waitUntilReady(waiting, result, waitFor);
    run.lastSeen.note(object, seen(object));
    if (!needsWaiting(action)) return;
    if (!isJob(object)) return locked.note({ is: "ready", object });
    await locked.save({ is: "ready", object });
    const ttlSecondsAfterFinished = dig(declared.object, "spec", "ttlSecondsAfterFinished");
    if (ttlSecondsAfterFinished !== undefined)
      await (await execution.writer()).patch(refOf(object), { spec: { ttlSecondsAfterFinished } });
  }

  const all: Applied[] = [];
  const together = hop.objects.map(({ object }) => object);
  const grace = new Grace(survey.change.graceSeconds ?? DEFAULT_GRACE_SECONDS, together);
  for (const { name, objects } of stagesOf(hop.objects)) {
    reporter.progress(`${hop.release.version}: applying ${name}`);
    await run.endingExemptions(execution, async () => {
      const applied = await allFinished(objects.map(applyOne));
      // One failure ends the others' waits too, so that a hopeless pod isn't reported only after a slow one times out.
      await allOrFirstFailure(applied, (each, signal) => awaitOne(each, { ...execution, signal, grace }));
      all.push(...applied);
    });
  }
  await watchHealth(execution, survey.change, hop, before, all);
  return renewAt;
}
