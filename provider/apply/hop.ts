import { isAhead } from "../checks/crd-safety.js";
import { droppedFieldWarning } from "../checks/dry-run.js";
import { standingOf } from "../checks/ownership.js";
import { inputsUsedBy, isOperatorDeployment, templateFingerprint } from "../checks/restarts.js";
import { fingerprintOf, type Situation } from "../checks/survey.js";
import { hasReferences, withReferencesRead } from "../checks/value-from.js";
import { allFinished, deadlineIn } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { dig } from "../common/json.js";
import { mergePlain } from "../common/merge.js";
import { describe, isCrd, keyOf, refOf, type KubeObject } from "../common/objects.js";
import { ApiError } from "../kube/errors.js";
import { isJob, isTrue } from "../kube/workloads.js";
import { mayDropField, type Declared, type Hop } from "../model/change.js";
import { digestOf } from "../model/fingerprint.js";
import { Annotation, annotationOf, OWNER_PREFIX, ownersOf, withAnnotations } from "../model/marks.js";
import type { InventoryEntry } from "../model/record.js";
import type { Certificates } from "./certificates.js";
import { fieldsDigest, pullSecretsOf, sparingOthers } from "./others-fields.js";
import { patiently } from "./patience.js";
import { despiteConflicts, type Run } from "./run.js";
import { stagesOf } from "./stages.js";
import { waitUntilGone, waitUntilReady, type Waiting } from "./wait.js";
import { deleteAndWait, patchIfUnchanged, write } from "./write.js";

/** An object as it was before a hop first changed it. */
export interface Snapshot {
  readonly live: KubeObject;
  readonly entry?: InventoryEntry;
}

/** Applies one hop's objects in stages and waits for each stage. It keeps what a rollback needs. */
export class HopApplier {
  readonly snapshots = new Map<string, Snapshot>();
  /** An object of the installed version was missing, so a rollback has nothing to restore it from. */
  hasReplacedMissing = false;
  private readonly waiting: Waiting;

  constructor(
    private readonly run: Run,
    private readonly situation: Situation,
    private readonly hop: Hop,
    /** The keys that preflight has just found free. An apply fails with 409 if one has been taken since. */
    private readonly absent: Set<string>,
  ) {
    this.waiting = { cluster: run.cluster, reporter: run.reporter, deadline: deadlineIn(run.timeoutSeconds) };
  }

  async apply(certificates: Certificates): Promise<void> {
    for (const { name, objects } of stagesOf(this.hop.objects)) {
      this.run.reporter.progress(`${this.hop.release.version}: applying ${name}`);
      const applied = await allFinished(
        objects.map(async (declared) => ({ declared, live: await this.converge(declared, certificates) })),
      );
      await this.allReady(applied);
    }
  }

  /** One failure ends the others' waits too, so that a hopeless pod isn't reported only after a slow one times out. */
  private async allReady(applied: readonly { declared: Declared; live?: KubeObject }[]): Promise<void> {
    const failed = new AbortController();
    const waits = applied.map(async ({ declared, live }) => {
      if (!live) return;
      const wait = (): Promise<KubeObject> =>
        waitUntilReady({ ...this.waiting, signal: failed.signal }, live, declared.prerequisite?.waitFor);
      const ready = await (isCrd(live) ? this.run.crdWaits(wait) : wait());
      if (isJob(ready)) await this.finishJob(declared, ready);
      else this.run.track(ready, { state: "Ready" });
    });
    await allFinished(waits.map((wait) => wait.catch((error: unknown) => failed.abort(error))));
    failed.signal.throwIfAborted();
  }

  /** The TTL comes only once the result is recorded, or the Job could vanish unseen. */
  private async finishJob({ object }: Declared, job: KubeObject): Promise<void> {
    this.run.track(job, { state: "Ready", digest: annotationOf(job, Annotation.digest) });
    await this.run.save();
    const ttlSecondsAfterFinished = dig(object, "spec", "ttlSecondsAfterFinished");
    if (ttlSecondsAfterFinished !== undefined)
      await (await this.run.writer()).patch(refOf(job), { spec: { ttlSecondsAfterFinished } });
  }

  /** Gives the live object, or nothing where there is nothing to wait for. */
  private async converge(declared: Declared, certificates: Certificates): Promise<KubeObject | undefined> {
    const { cluster, reporter } = this.run;
    const referring = (declared.prerequisite ?? declared.extended) && hasReferences(declared.object);
    const object = referring
      ? await withReferencesRead(cluster, declared.object, this.hop.namespace, (value) => reporter.conceal(value))
      : declared.object;
    const digest = await fingerprintOf(cluster, declared, object);
    const entry = this.run.entry(object);
    if (isJob(object) && entry?.state === "Ready" && (entry.digest === digest || declared.prerequisite?.createOnly))
      return undefined;
    this.run.track(object, {
      prerequisite: declared.prerequisite && true,
      trusts: certificates.caFor(object) === undefined ? undefined : true,
    });
    const completed = this.withInputsMark(declared, certificates.fill(object), certificates);
    try {
      return await patiently(this.waiting, () =>
        despiteConflicts(() => this.reconcile(declared, completed, digest, completed !== object)),
      );
    } catch (error) {
      throw error instanceof ApiError
        ? new OlmError(`${describe(object)} can't be applied: ${messageOf(error)}`)
        : error;
    }
  }

  private withInputsMark(declared: Declared, object: KubeObject, certificates: Certificates): KubeObject {
    if (!isOperatorDeployment(declared)) return object;
    const inputs = inputsUsedBy(object, this.hop).flatMap(
      (used) => certificates.certificateIn(used.object) ?? this.run.entry(used.object)?.digest ?? [],
    );
    return inputs.length === 0
      ? object
      : mergePlain(object, {
          spec: { template: { metadata: { annotations: { [Annotation.inputs]: digestOf(inputs) } } } },
        });
  }

  private async reconcile(
    declared: Declared,
    object: KubeObject,
    digest: string,
    completed: boolean,
  ): Promise<KubeObject | undefined> {
    const { run } = this;
    let live = this.absent.delete(keyOf(object)) ? undefined : await run.cluster.get(refOf(object));
    if (live?.metadata.deletionTimestamp) live = void (await waitUntilGone(this.waiting, live));
    const standing = live && standingOf(this.situation, declared, digest, live);
    if (standing?.is === "refused") throw new OlmError(standing.reason);
    if (standing?.is === "existing") {
      run.track(object, { state: "Existing", uid: undefined, digest: undefined, fields: undefined });
      if (live && declared.prerequisite?.waitFor)
        await waitUntilReady(this.waiting, live, declared.prerequisite.waitFor);
      return undefined;
    }
    if (!live && !declared.prerequisite && this.wasInstalled(object)) this.hasReplacedMissing = true;
    if (live && isAhead(this.situation, this.hop, live, object)) return this.leave(live);
    if (live && isJob(live) && (annotationOf(live, Annotation.digest) !== digest || isTrue(live, "Failed"))) {
      live = void (await deleteAndWait(run, live, this.waiting.deadline));
    }
    if (live && declared.prerequisite?.createOnly) return this.leave(live);
    if (live && !completed && this.isUpToDate(live, digest)) return live;
    if (standing?.is === "adopting" && !run.entry(object)?.adopted) {
      run.track(object, { adopted: true });
      await run.save();
    }
    if (live && !this.snapshots.has(keyOf(live))) this.snapshots.set(keyOf(live), { live, entry: run.entry(live) });
    return this.put(declared, object, digest, live);
  }

  private wasInstalled(object: KubeObject): boolean {
    const entry = this.run.entry(object);
    return entry?.uid !== undefined && !entry.fresh && !isJob(object) && !this.snapshots.has(keyOf(object));
  }

  private isUpToDate(live: KubeObject, digest: string): boolean {
    const entry = this.run.entry(live);
    const intact =
      entry?.fields === fieldsDigest(live) &&
      (entry.pullSecrets ?? []).every((name) => pullSecretsOf(live).includes(name));
    return (
      intact &&
      entry.digest === digest &&
      annotationOf(live, Annotation.digest) === digest &&
      ownersOf(live).includes(this.run.package)
    );
  }

  private async leave(live: KubeObject): Promise<KubeObject> {
    const { run } = this;
    if (!ownersOf(live).includes(run.package))
      await patchIfUnchanged(run, live, { metadata: { labels: { [OWNER_PREFIX + run.package]: "true" } } });
    run.track(live, {
      uid: live.metadata.uid,
      digest: annotationOf(live, Annotation.digest),
      fields: undefined,
      pullSecrets: undefined,
    });
    return live;
  }

  private async put(
    declared: Declared,
    object: KubeObject,
    digest: string,
    live: KubeObject | undefined,
  ): Promise<KubeObject> {
    const { run } = this;
    const entry = run.entry(object);
    const timeless = isJob(object) ? mergePlain(object, { spec: { ttlSecondsAfterFinished: null } }) : object;
    const sparing = live ? await sparingOthers(run.cluster, run.package, timeless, live, entry) : timeless;
    const applied = await write(run, withAnnotations(sparing, { [Annotation.digest]: digest }), live, {
      deadline: this.waiting.deadline,
      adopting: entry?.adopted,
      mayDrop: (field, path) => {
        const allowed = mayDropField(this.situation.change, declared, field);
        // Preflight has warned of the others.
        if (allowed && isCrd(object) && !live) run.reporter.warn(droppedFieldWarning(object, path));
        return allowed;
      },
    });
    const { uid } = applied.metadata;
    if (isJob(object) || declared.prerequisite?.createOnly) {
      run.track(applied, isJob(object) ? { uid } : { uid, digest });
      return applied;
    }
    const pullSecrets = pullSecretsOf(object);
    run.track(applied, {
      uid,
      digest,
      fields: fieldsDigest(applied, { trusts: entry?.trusts }),
      template: isOperatorDeployment(declared) ? await templateFingerprint(run.cluster, declared) : undefined,
      pullSecrets: pullSecrets.length > 0 ? pullSecrets : undefined,
    });
    return applied;
  }
}
