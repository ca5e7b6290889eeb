import { routesToPods } from "../checks/adoption.js";
import { objectsOf, whyInUse } from "../checks/crd-safety.js";
import { isNamespace } from "../checks/ownership.js";
import { allFinished, deadlineIn, pollUntil } from "../common/async.js";
import { OlmError, problemsOf } from "../common/errors.js";
import { canonicalJson, objectsAt, textAt } from "../common/json.js";
import { describe, groupKindOf, gvkOf, isCrd, refOf, type KubeObject } from "../common/objects.js";
import { hasConversionWebhook, NO_CONVERSION } from "../kube/apply-quirks.js";
import { ApiError } from "../kube/errors.js";
import { writtenByOthers } from "../kube/managed-fields.js";
import { conditionOf, isTrue, isWorkload } from "../kube/workloads.js";
import { LostLockError } from "../record/lock.js";
import { Annotation, annotationOf, isOwnedBy, otherOwners, OWNER_PREFIX } from "../record/marks.js";
import type { CrdPolicy, InventoryEntry } from "../record/model.js";
import { contentsOf } from "./namespace-contents.js";
import { despiteConflicts, type Run } from "./run.js";
import { waitUntilGone, type Waiting } from "./wait.js";
import { deleteAndWait, patchIfUnchanged } from "./write.js";

export interface RemovalOptions {
  readonly crds: CrdPolicy;
  /** The extension stays, so data that its operator has written must stay too. */
  readonly pruning?: boolean;
}

/** Takes inventory entries out of the cluster, in order. What can't be removed stays in the inventory. */
class Removal {
  private readonly waiting: Waiting;
  private readonly removed = new Set<string>();

  constructor(
    private readonly run: Run,
    private readonly options: RemovalOptions,
  ) {
    this.waiting = { cluster: run.cluster, reporter: run.reporter, deadline: deadlineIn(run.timeoutSeconds) };
  }

  async all(entries: readonly InventoryEntry[]): Promise<void> {
    const ownGroups = entries.filter(isCrd).map(({ name }) => name.slice(name.indexOf(".") + 1));
    const aggregating = await this.aggregatingRoles(entries);
    // Custom resources and CRDs go while the operator still runs and can finish its finalizers.
    const waves: ((entry: InventoryEntry) => boolean)[] = [
      (entry) => ownGroups.includes(gvkOf(entry).group),
      isCrd,
      routesToPods,
      isWorkload,
      (entry) => aggregating.includes(entry),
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

  /** These go before the roles that feed them, or Kubernetes may recreate one as it updates its rules. */
  private async aggregatingRoles(entries: readonly InventoryEntry[]): Promise<InventoryEntry[]> {
    const roles = entries.filter((entry) => groupKindOf(entry) === "ClusterRole.rbac.authorization.k8s.io");
    // A role that can't be read fails when its turn comes.
    const live = await Promise.all(roles.map((role) => this.run.cluster.get(role).catch(() => undefined)));
    return roles.filter((_role, index) => live[index]?.aggregationRule !== undefined);
  }

  private async attempt(entry: InventoryEntry): Promise<readonly string[]> {
    try {
      await despiteConflicts(() => this.one(entry));
      this.run.forget(entry);
      return [];
    } catch (error) {
      if (error instanceof LostLockError) throw error;
      this.run.track(entry, { state: "DeleteFailed" });
      return error instanceof ApiError
        ? [`${describe(entry)} can't be removed, and the next run will try again: ${error.message}`]
        : problemsOf(error);
    }
  }

  private async one(entry: InventoryEntry): Promise<void> {
    const { run } = this;
    const live = await run.cluster.get(entry);
    if (!live || !isOwnedBy(live, run.package, entry)) return;

    if (isCrd(live) && !this.options.pruning) await this.removeUntrackedOperands(live);
    if (otherOwners(live, run.package).length > 0) return this.letGo(live);
    if (entry.adopted) return this.letGo(live, run.package);
    const reason = live.metadata.deletionTimestamp ? undefined : await this.reasonToKeep(live, entry);
    if (reason !== undefined) return this.keep(live, reason);
    // The precondition fails if another extension has joined since we looked.
    if (!live.metadata.deletionTimestamp)
      await (await run.writer()).delete(live, { foreground: isWorkload(live), unchanged: true });
    this.removed.add(live.metadata.uid ?? "");
    if (isNamespace(live)) return this.namespaceGone(live);
    await waitUntilGone(
      this.waiting,
      live,
      isCrd(live) ? () => objectsOf(run.cluster, live, { metadataOnly: true }) : undefined,
    );
    if (groupKindOf(live) === "Certificate.cert-manager.io") await this.removeIssuedSecret(live);
  }

  private async reasonToKeep(live: KubeObject, entry: InventoryEntry): Promise<string | undefined> {
    const { cluster } = this.run;
    if (isNamespace(live)) return whyInUse(contentsOf(cluster, live.metadata.name, this.removed));
    if (isCrd(live)) {
      if (this.options.crds !== "deleteIfUnused")
        return this.options.crds === "keep" ? 'crdsOnRemove is "keep"' : undefined;
      if (!isTrue(live, "Established")) return undefined;
      return whyInUse(
        objectsOf(cluster, live, { metadataOnly: true }).then((objects) =>
          objects.filter(({ metadata }) => !metadata.deletionTimestamp),
        ),
      );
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

  /** A run killed while it created an operand leaves one that Pulumi's state doesn't list. */
  private async removeUntrackedOperands(crd: KubeObject): Promise<void> {
    const { cluster, locked } = this.run;
    const objects = isTrue(crd, "Established")
      ? await objectsOf(cluster, crd, { metadataOnly: true }).catch(() => [])
      : [];
    const untracked = objects.filter(
      (object) =>
        annotationOf(object, Annotation.operandPending) === this.run.package &&
        annotationOf(object, Annotation.operandStack) === locked.record.owner,
    );
    await allFinished(
      untracked.map((object) => cluster.delete(object).then(() => waitUntilGone(this.waiting, object))),
    );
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

  /** While any APIService is dead, Kubernetes finishes no namespace's deletion. That is not ours to wait for. */
  private async namespaceGone(namespace: KubeObject): Promise<void> {
    const { cluster, reporter } = this.run;
    await pollUntil(this.waiting.deadline, async () => {
      const live = await cluster.get(refOf(namespace));
      reporter.progress(`waiting for ${describe(namespace)} to go`);
      return (
        !live ||
        live.metadata.uid !== namespace.metadata.uid ||
        isTrue(live, "NamespaceDeletionDiscoveryFailure") ||
        undefined
      );
    });
    const live = await cluster.get(refOf(namespace));
    if (!live || live.metadata.uid !== namespace.metadata.uid) return;
    const causes = objectsAt(live, "status", "conditions")
      .filter(({ status }) => status === "True")
      .map(({ message }) => String(message));
    const text = `${describe(live)} is still terminating: ${causes.join("; ") || "Kubernetes gives no reason"}.`;
    if (conditionOf(live, "NamespaceDeletionDiscoveryFailure")?.status !== "True")
      throw new OlmError(`${text} Finalizers are never stripped: resolve that, then run again.`);
    reporter.warn(`${text} It will go once that API is back.`);
  }
}

export function removeEntries(run: Run, entries: readonly InventoryEntry[], options: RemovalOptions): Promise<void> {
  return new Removal(run, options).all(entries);
}
