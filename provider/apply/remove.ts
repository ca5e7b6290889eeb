import { routesToPods } from "../checks/adoption.js";
import { objectsOf, whyInUse } from "../checks/crd-safety.js";
import { isNamespace } from "../checks/ownership.js";
import { allFinished, deadlineIn } from "../common/async.js";
import { OlmError, problemsOf } from "../common/errors.js";
import { canonicalJson, objectsAt, textAt } from "../common/json.js";
import { describe, groupKindOf, gvkOf, isCrd, type KubeObject } from "../common/objects.js";
import { ApiError } from "../kube/errors.js";
import { isTrue, isWorkload } from "../kube/workloads.js";
import { hasConversionWebhook, NO_CONVERSION } from "../model/apply-quirks.js";
import { writtenByOthers } from "../model/managed-fields.js";
import { Annotation, annotationOf, isOwnedBy, otherOwners, OWNER_PREFIX } from "../model/marks.js";
import type { CrdPolicy, InventoryEntry } from "../model/record.js";
import { LostLockError } from "../record/lock.js";
import { contentsOf } from "./namespace-contents.js";
import { despiteConflicts, type Run } from "./run.js";
import { waitUntilGone, waitUntilNamespaceGone, type Waiting } from "./wait.js";
import { deleteAndWait, patchIfUnchanged } from "./write.js";

export interface RemovalOptions {
  readonly crds: CrdPolicy;
  /** The extension stays, so data that its operator has written must stay too. */
  readonly pruning?: boolean;
  /** A namespace that is still terminating stays in the inventory, for a later removal to wait for. */
  readonly leaveTerminating?: boolean;
}

/** Takes inventory entries out of the cluster, in order. What can't be removed stays in the inventory. */
class Removal {
  private readonly waiting: Waiting;
  private readonly removed = new Set<string>();
  /** Each serves for one attempt: a delete fails with 409 if the object has changed since. */
  private readonly readAhead = new Map<InventoryEntry, KubeObject>();

  constructor(
    private readonly run: Run,
    private readonly options: RemovalOptions,
  ) {
    this.waiting = { cluster: run.cluster, reporter: run.reporter, deadline: deadlineIn(run.timeoutSeconds) };
  }

  async all(entries: readonly InventoryEntry[]): Promise<void> {
    const ownGroups = entries.filter(isCrd).map(({ name }) => name.slice(name.indexOf(".") + 1));
    await this.readRoles(entries);
    // Custom resources and CRDs go while the operator still runs and can finish its finalizers.
    const waves: ((entry: InventoryEntry) => boolean)[] = [
      (entry) => ownGroups.includes(gvkOf(entry).group),
      isCrd,
      routesToPods,
      isWorkload,
      // Before the roles that feed them, or Kubernetes may recreate one as it updates its rules.
      (entry) => this.readAhead.get(entry)?.aggregationRule !== undefined,
      (entry) => !isNamespace(entry),
      isNamespace,
    ];
    const byWave = Map.groupBy(entries, (entry) => waves.findIndex((takes) => takes(entry)));
    for (const index of waves.keys()) {
      const wave = byWave.get(index) ?? [];
      if (wave.length > 0)
        this.run.reporter.progress(`removing ${[...new Set(wave.map(({ kind }) => kind))].join(", ")}`);
      const problems = (await allFinished(wave.map((entry) => this.attempt(entry)))).flat();
      if (problems.length > 0) throw new OlmError(problems);
    }
  }

  private async readRoles(entries: readonly InventoryEntry[]): Promise<void> {
    const roles = entries.filter((entry) => groupKindOf(entry) === "ClusterRole.rbac.authorization.k8s.io");
    const reads = roles.map(async (role) => {
      // A role that can't be read fails when its turn comes.
      const live = await this.run.cluster.get(role).catch(() => undefined);
      if (live) this.readAhead.set(role, live);
    });
    await Promise.all(reads);
  }

  private async attempt(entry: InventoryEntry): Promise<readonly string[]> {
    try {
      const outcome = await despiteConflicts(() => this.one(entry));
      // Fresh, as it belongs to no healthy version.
      if (outcome === "terminating") this.run.track(entry, { state: "Stale", fresh: true });
      else this.run.forget(entry);
      return [];
    } catch (error) {
      if (error instanceof LostLockError) throw error;
      this.run.track(entry, { state: "DeleteFailed" });
      return error instanceof ApiError
        ? [`${describe(entry)} can't be removed, and the next run will try again: ${error.message}`]
        : problemsOf(error);
    }
  }

  private async one(entry: InventoryEntry): Promise<"terminating" | void> {
    const { run } = this;
    const live = this.readAhead.get(entry) ?? (await run.cluster.get(entry));
    this.readAhead.delete(entry);
    if (!live || !isOwnedBy(live, run.package, entry)) return;

    const instances = isCrd(live) ? await this.instancesOf(live) : undefined;
    if (otherOwners(live, run.package).length > 0) return this.letGo(live);
    if (entry.adopted) return this.letGo(live, run.package);
    if (!live.metadata.deletionTimestamp) {
      const reason = await this.reasonToKeep(live, entry, instances);
      if (reason !== undefined) return this.keep(live, reason);
    }
    // The precondition fails if another extension has joined since we looked.
    const answer = live.metadata.deletionTimestamp
      ? "accepted"
      : await (await run.writer()).delete(live, { foreground: isWorkload(live), unchanged: true });
    this.removed.add(live.metadata.uid ?? "");
    if (answer === "accepted" && isNamespace(live) && this.options.leaveTerminating) return "terminating";
    if (answer === "accepted") await this.gone(live);
    if (groupKindOf(live) === "Certificate.cert-manager.io") await this.removeIssuedSecret(live);
  }

  private gone(live: KubeObject): Promise<void> {
    if (isNamespace(live)) return waitUntilNamespaceGone(this.waiting, live);
    if (!isCrd(live)) return waitUntilGone(this.waiting, live);
    const blame = (): Promise<KubeObject[]> => objectsOf(this.run.cluster, live, { metadataOnly: true });
    return this.run.crdWaits(() => waitUntilGone(this.waiting, live, blame));
  }

  private async reasonToKeep(
    live: KubeObject,
    entry: InventoryEntry,
    instances?: KubeObject[],
  ): Promise<string | undefined> {
    const { cluster } = this.run;
    if (isNamespace(live)) return whyInUse(contentsOf(cluster, live.metadata.name, this.removed));
    if (isCrd(live)) {
      if (this.options.crds !== "deleteIfUnused")
        return this.options.crds === "keep" ? 'crdsOnRemove is "keep"' : undefined;
      const held = Promise.resolve(instances ?? objectsOf(cluster, live, { metadataOnly: true }));
      return whyInUse(held.then((objects) => objects.filter(({ metadata }) => !metadata.deletionTimestamp)));
    }
    if (this.options.pruning && groupKindOf(live) === "PersistentVolumeClaim" && this.hasMoved(entry))
      return "its data can't move to another namespace";
    const holdsData =
      ["ConfigMap", "Secret"].includes(groupKindOf(live)) && live.type !== "kubernetes.io/service-account-token";
    const written = writtenByOthers(live, "data") || writtenByOthers(live, "binaryData");
    return this.options.pruning && !entry.prerequisite && holdsData && written
      ? "something else has written to it"
      : undefined;
  }

  private hasMoved({ kind, name, namespace }: InventoryEntry): boolean {
    return this.run.inventory.some(
      (other) => other.kind === kind && other.name === name && other.namespace !== namespace && other.state === "Ready",
    );
  }

  private async keep(live: KubeObject, reason: string): Promise<void> {
    const converts = isCrd(live) && hasConversionWebhook(live);
    await this.letGo(live, this.run.package, converts ? NO_CONVERSION : undefined);
    const schemas = new Set(objectsAt(live, "spec", "versions").map(({ schema }) => canonicalJson(schema)));
    const caveat =
      converts && schemas.size > 1
        ? " Its conversion webhook is gone, so use its objects only at their stored version."
        : "";
    this.run.reporter.warn(`${describe(live)} is kept, as ${reason}.${caveat}`);
  }

  private async letGo(live: KubeObject, keptFor?: string, spec?: object): Promise<void> {
    const metadata = {
      labels: { [OWNER_PREFIX + this.run.package]: null },
      annotations: keptFor && { [Annotation.keptFor]: keptFor },
    };
    await patchIfUnchanged(this.run, live, { metadata, spec });
  }

  /**
   * What a CRD holds; `undefined` where that must be asked again. A run killed while it created an operand leaves one
   * that Pulumi's state doesn't list, and that goes first.
   */
  private async instancesOf(crd: KubeObject): Promise<KubeObject[] | undefined> {
    const { cluster, locked } = this.run;
    if (!isTrue(crd, "Established")) return [];
    const objects = await objectsOf(cluster, crd, { metadataOnly: true }).catch(() => undefined);
    const untracked = (objects ?? []).filter(
      (object) =>
        annotationOf(object, Annotation.operandPending) === this.run.package &&
        annotationOf(object, Annotation.operandStack) === locked.record.owner,
    );
    if (this.options.pruning || untracked.length === 0) return objects;
    await allFinished(
      untracked.map((object) => cluster.delete(object).then(() => waitUntilGone(this.waiting, object))),
    );
    return undefined;
  }

  /** cert-manager leaves the Secret of a deleted Certificate behind. */
  private async removeIssuedSecret(certificate: KubeObject): Promise<void> {
    const { name, namespace } = certificate.metadata;
    const ref = {
      apiVersion: "v1",
      kind: "Secret",
      namespace,
      name: textAt(certificate, "spec", "secretName") ?? name,
    };
    const secret = await this.run.cluster.get(ref);
    const issued = annotationOf(secret, "cert-manager.io/certificate-name") === name;
    if (secret && issued && !this.run.entry(ref)) await deleteAndWait(this.run, secret, this.waiting.deadline);
  }
}

export function removeEntries(run: Run, entries: readonly InventoryEntry[], options: RemovalOptions): Promise<void> {
  return new Removal(run, options).all(entries);
}
