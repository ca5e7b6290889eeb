import { checkCrdSafety } from "../steps/crd-safety.js";
import { preflight } from "../checks/preflight.js";
import { withWaivers } from "../model/waivers.js";
import { messageOf, OlmError } from "../common/errors.js";
import { blockersOf } from "../model/findings.js";
import { isCrd, keyOf, refOf } from "../k8s/objects.js";
import { isOperatorCondition, operatorConditionCrd } from "../model/operator-condition.js";
import { retiredBy } from "../takeover/olm/decide.js";
import { pruningPolicy } from "../decide/remove.js";
import { ownedElsewhere } from "../decide/stacks.js";
import type { Cluster } from "../kube/cluster.js";
import { distinctObjects, type Change, type Hop } from "../model/change.js";
import { isNamespace } from "../k8s/kinds.js";
import { valueOf, type LiveState } from "../model/live.js";
import type { ExtensionRecord } from "../model/record.js";
import { observeChange, siblingsOf, type ChangeContext, type Survey } from "../observe/change.js";
import { observeAhead, observeAll, observeObject } from "../observe/objects.js";
import { LostLockError, withRecord, type LockedRecord } from "../record/lock.js";
import { readRecords } from "../record/store.js";
import { retireHelmRelease, verifyConversions } from "../apply/after-rollout.js";
import { applyHop } from "../apply/apply-hop.js";
import { holdDependencies } from "./dependencies.js";
import { Gate } from "../apply/gate.js";
import { Journal } from "../apply/journal.js";
import { handOver, restoreConversions, unfinishedTakeover } from "../takeover/olm/steps.js";
import { removeEntries } from "../apply/remove.js";
import { rollBack } from "../apply/rollback.js";
import { Run, type Reporter } from "../apply/run.js";
import { ensureSharedCrd } from "../apply/shared-crds.js";

/** Another run may have taken some of the hops since they were planned. */
function remainingHops({ hops, from, package: name }: Change, { installed }: ExtensionRecord): readonly Hop[] {
  if (installed?.digest === from || hops.length === 0) return hops;
  if (!installed) return hops.slice(-1);
  const reached = hops.findIndex(({ release }) => release.digest === installed.digest);
  if (reached < 0)
    throw new OlmError(`${name} has moved to ${installed.version} since this run was planned. Run again.`);
  return hops.slice(Math.min(reached + 1, hops.length - 1));
}

function observeCrds(cluster: Cluster, hop: Hop): Promise<LiveState> {
  const crds = hop.objects.map(({ object }) => refOf(object)).filter(isCrd);
  return observeAll(crds, (ref) => observeObject(cluster, ref));
}

/** Objects may have been written since preflight. */
async function recheckCrds(context: ChangeContext, hop: Hop, live: LiveState): Promise<void> {
  const { change } = context;
  const findings = await checkCrdSafety({ ...context, change: { ...change, hops: [hop] }, live });
  const blockers = blockersOf(withWaivers(findings, change.waived, change.hops.at(-1)?.release.version ?? ""));
  if (blockers.length > 0) throw new OlmError(blockers);
}

/** Rolls a failed hop back, records the truth and gives the error to show. */
async function recover(
  run: Run,
  change: Change,
  hop: Hop,
  journal: Journal,
  before: ExtensionRecord,
  error: unknown,
): Promise<OlmError> {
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
  const message = `${installed ? "Updating" : "Installing"} ${change.package} ${installed ? "to " : ""}${hop.release.version} failed`;
  // Only this fixed text goes in the record: the cause may quote a pod's log.
  run.locked.note({ is: "hop-failed", hop, message, clean });
  return new OlmError(`${message}: ${messageOf(error)}\n${outcome}`);
}

async function takeHop(run: Run, survey: Survey, hop: Hop): Promise<void> {
  const { change } = survey;
  const [before, journal] = [run.record, new Journal()];
  const idle = survey.actions.every((action) => action.do === "leave");
  const namespaces = hop.objects
    .map(({ object }) => refOf(object))
    .filter((ref) => isNamespace(ref) && run.lastSeen.of(ref)?.is !== "absent");
  const [justRead] = await Promise.all([
    observeAhead(run.cluster, namespaces),
    run.locked.save({ is: "hop-started", change, hop, idle }),
  ]);
  try {
    const renewAt = await applyHop(run, survey, hop, journal, before, justRead);
    // A slow OLM may turn conversion off only now. What is restored is OLM's setting, so ours is applied again.
    if (survey.olm?.origin && (await restoreConversions(run, survey, hop)))
      await applyHop(run, survey, hop, journal, before);
    await run.locked.save({ is: "hop-succeeded", change, hop, renewAt, retired: retiredBy(hop, survey.olm) });
  } catch (error) {
    throw error instanceof LostLockError ? error : await recover(run, change, hop, journal, before, error);
  }
  const stale = run.record.inventory.filter(({ state }) => state === "Stale");
  await removeEntries(run, stale, { reason: "prune", crds: pruningPolicy(change) });
  const changed = hop.objects.map(({ object }) => object).filter((object) => journal.snapshots.has(keyOf(object)));
  await verifyConversions(run, changed);
}

async function takeHops(run: Run, change: Change): Promise<void> {
  const { cluster, reporter } = run;
  await holdDependencies(run, change);
  const [{ records }, observed] = await Promise.all([
    readRecords(cluster),
    observeChange({ cluster, change, record: run.record }),
  ]);
  const siblings = siblingsOf(change, records);
  const context = (): ChangeContext => ({ cluster, change, record: run.record, siblings });
  const { survey, findings } = await preflight(context(), "update", observed);
  for (const finding of findings) if (finding.severity === "warning") reporter.warn(finding);
  if (blockersOf(findings).length > 0) throw new OlmError(blockersOf(findings));
  if (distinctObjects(change.hops).some(({ object }) => isOperatorCondition(object)))
    await ensureSharedCrd(cluster, operatorConditionCrd);
  run.locked.note({ is: "recovered", objects: survey.recovered });
  const releases = (valueOf(survey.adoption)?.releases ?? []).flatMap(({ id, revisions }) => (revisions[0] ? id : []));
  run.locked.note({ is: "helm-releases-found", releases });
  run.lastSeen.noteAll(survey.live);
  const gate = new Gate(reporter);
  for (const [index, hop] of change.hops.entries()) {
    // The CRDs' objects are listed only after the operator's yes, as it may be rewriting them until then.
    const [waited, meanwhile] = await Promise.all([
      gate.pass(context(), hop),
      index > 0 ? observeCrds(cluster, hop).catch(() => undefined) : undefined,
    ]);
    if (waited || index > 0) {
      const crds = (waited ? undefined : meanwhile) ?? (await observeCrds(cluster, hop));
      run.lastSeen.noteAll(crds);
      await recheckCrds(context(), hop, crds);
    }
    await takeHop(run, { ...survey, olm: index === 0 ? await handOver(run, survey, hop) : undefined }, hop);
  }
  const last = change.hops.at(-1);
  if (last) for (const id of releases) await retireHelmRelease(run, id, last);
}

/** Brings the cluster to the change's last hop, under the record's lock, and gives the record. */
export async function install(
  cluster: Cluster,
  planned: Change,
  token: string,
  reporter: Reporter,
  created?: LockedRecord,
): Promise<ExtensionRecord> {
  const update = async (locked: LockedRecord): Promise<ExtensionRecord> => {
    const { owner } = locked.record;
    if (owner !== planned.owner) throw new OlmError(ownedElsewhere(planned.package, owner));
    if (planned.rebuilt) locked.note({ is: "rebuilt", rebuilt: planned.rebuilt });
    const change = { ...planned, hops: remainingHops(planned, locked.record) };
    try {
      if (change.hops.length > 0) await takeHops(new Run(cluster, locked, reporter, change.removal), change);
    } catch (error) {
      await locked.save({ is: "update-stopped", change }).catch(() => undefined);
      throw error;
    }
    await locked.save({ is: "update-succeeded", change, token }, { unlock: true });
    return locked.record;
  };
  const result = await withRecord(cluster, planned.package, reporter, update, created);
  if (!result) throw new OlmError(`The cluster record of ${planned.package} was deleted during this run. Run again.`);
  return result;
}
