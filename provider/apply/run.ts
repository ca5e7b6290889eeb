import { deadlineIn, queueOf } from "../common/async.js";
import { decideEndOfExemption, decideExemption } from "../decide/webhook-exemption.js";
import { routesToPods } from "../k8s/kinds.js";
import { keyOf, refOf, type ObjectRef } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring, isWebhookDown } from "../kube/errors.js";
import { seen } from "../model/live.js";
import { entryFor, type ExtensionRecord, type RemovalSettings } from "../model/record.js";
import { observeObject } from "../observe/objects.js";
import type { LockedRecord } from "../record/lock.js";
import { converge, type Converged, type ObjectTask } from "./converge.js";
import { execute } from "./execute.js";
import { LastSeen } from "./last-seen.js";
import type { Reporter } from "./reporter.js";
import { isUnavailable, retryWhileUnavailable } from "./retry.js";
import type { Execution } from "./waiting.js";

const CRDS_AT_A_TIME = 8;

/** One run's hold on one extension: its lock, its record and its clients. */
export class Run {
  readonly package: string;
  readonly lastSeen = new LastSeen();
  private readonly account: Cluster;
  private readonly crdWaits = queueOf(CRDS_AT_A_TIME);
  private readonly exempting = new Map<string, ObjectRef>();
  /** As this run found it. It tells which objects hold a secret that the program may no longer have. */
  private readonly before: ExtensionRecord;

  constructor(
    readonly cluster: Cluster,
    readonly locked: LockedRecord,
    readonly reporter: Reporter,
    private readonly settings: RemovalSettings,
  ) {
    this.package = locked.record.package;
    this.before = locked.record;
    this.account = cluster.as(settings.installAs);
  }

  get record(): ExtensionRecord {
    return this.locked.record;
  }

  /** For a hop, a rollback or a removal, each of which has the whole timeout. */
  execution(): Execution {
    const execution: Execution = {
      cluster: this.cluster,
      reporter: this.reporter,
      deadline: deadlineIn(this.settings.timeoutSeconds),
      crdWaits: this.crdWaits,
      holdsSecret: (object) =>
        [this.before, this.record].some((record) => entryFor(record, object)?.secret) ||
        this.reporter.secrets?.areIn(object) === true,
      writer: () => this.locked.confirm().then(() => this.account),
      deletePod: (pod) => execute(execution, { do: "delete", ref: refOf(pod), live: pod }).catch(ignoring(409)),
      onWebhookDown: (refusal) => this.exempt(execution, refusal),
    };
    return execution;
  }

  /** Converges one object and notes the outcome in the record. `patient` waits for webhooks and APIs to come up. */
  async take(execution: Execution, task: ObjectTask, { patient = false } = {}): Promise<Converged> {
    const mayPass = async (error: unknown): Promise<boolean> =>
      (isWebhookDown(error) && (await this.exempt(execution, error.message))) || (patient && isUnavailable(error));
    const { action, result } = await retryWhileUnavailable(execution, () => converge(execution, task), mayPass);
    this.locked.note(result === "terminating" ? { is: result, ref: action.ref } : { is: "executed", action, result });
    if (typeof result === "object") this.lastSeen.note(action.ref, seen(result));
    else this.lastSeen.forget(action.ref);
    if (action.warning) this.reporter.warn(action.warning);
    return { action, result };
  }

  /** The same for a decision that rests on the object alone. */
  takeOn(execution: Execution, ref: ObjectRef, decide: ObjectTask["decide"]): Promise<Converged> {
    return this.take(execution, this.taskOn(ref, decide));
  }

  private taskOn(ref: ObjectRef, decide: ObjectTask["decide"]): ObjectTask {
    return { observe: () => observeObject(this.cluster, ref), decide };
  }

  /** Runs `work`, after which the operator's webhooks cover its own objects again. */
  async endingExemptions<T>(execution: Execution, work: () => Promise<T>): Promise<T> {
    const end = async (): Promise<void> => {
      for (const [key, ref] of this.exempting) {
        await converge(
          execution,
          this.taskOn(ref, (observed) => decideEndOfExemption(this.package, ref, observed)),
        );
        this.exempting.delete(key);
      }
    };
    const result = await work().catch(async (error: unknown) => {
      // The next run ends an exemption that this one can't.
      await end().catch(() => undefined);
      throw error;
    });
    return end().then(() => result);
  }

  /** Tells whether a webhook of ours has been told to skip our objects, so that another attempt may get past it. */
  private async exempt(execution: Execution, refusal: string): Promise<boolean> {
    let isOurs = false;
    for (const ref of this.record.inventory.filter(routesToPods)) {
      const task = this.taskOn(ref, (observed) => decideExemption(this.record, ref, refusal, observed));
      const { action } = await converge(execution, task);
      if (action.warning) this.reporter.warn(action.warning);
      if ("live" in action) this.exempting.set(keyOf(ref), ref);
      isOurs ||= "live" in action;
    }
    return isOurs;
  }
}
