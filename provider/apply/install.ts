import { checkCrdSafety } from "../checks/crd-safety.js";
import { preflight } from "../checks/preflight.js";
import { siblingsOf, survey, type Situation, type Survey } from "../checks/survey.js";
import { withWaivers } from "../checks/waivers.js";
import { messageOf, OlmError } from "../common/errors.js";
import { blockersOf, type Condition } from "../common/findings.js";
import { keyOf } from "../common/objects.js";
import { isOperatorCondition, operatorConditionCrd } from "../common/operator-condition.js";
import type { Cluster } from "../kube/cluster.js";
import type { Change, Hop } from "../model/change.js";
import type { ExtensionRecord } from "../model/record.js";
import { advanced } from "../record/history.js";
import { LostLockError, withRecord } from "../record/lock.js";
import { ownedElsewhere, readRecords } from "../record/store.js";
import { retireHelmRelease, verifyConversions } from "./after-rollout.js";
import { Certificates } from "./certificates.js";
import { Gate } from "./gate.js";
import { HopApplier } from "./hop.js";
import { removeEntries } from "./remove.js";
import { rollBack } from "./rollback.js";
import { Run, type Reporter } from "./run.js";
import { ensureSharedCrd } from "./shared-crds.js";

function ready(status: boolean, reason: string, message: string): Condition[] {
  return [{ type: "Ready", status: status ? "True" : "False", reason, message }];
}

/** Another run may have taken some of the hops since they were planned. */
function remainingHops({ hops, from, package: name }: Change, { installed }: ExtensionRecord): readonly Hop[] {
  if (installed?.digest === from || hops.length === 0) return hops;
  if (!installed) return hops.slice(-1);
  const reached = hops.findIndex(({ release }) => release.digest === installed.digest);
  if (reached < 0)
    throw new OlmError(`${name} has moved to ${installed.version} since this run was planned. Run again.`);
  return hops.slice(Math.min(reached + 1, hops.length - 1));
}

/** Not prerequisites, which somebody else may be about to supply. */
function absentIn({ live, hidden }: Survey, hop: Hop): Set<string> {
  const keys = hop.objects.flatMap(({ object, prerequisite }) => (prerequisite ? [] : keyOf(object)));
  return new Set(keys.filter((key) => !live.has(key) && !hidden.has(key)));
}

class Transaction {
  constructor(
    private readonly run: Run,
    private readonly change: Change,
    private readonly siblings: readonly string[],
  ) {}

  async walk(): Promise<void> {
    const { run, change } = this;
    const surveyed = await survey(this.situation(change.hops));
    const findings = await preflight(surveyed, "update");
    for (const { severity, message } of findings) if (severity === "warning") run.reporter.warn(message);
    if (blockersOf(findings).length > 0) throw new OlmError(blockersOf(findings));
    if (change.hops.some(({ objects }) => objects.some(({ object }) => isOperatorCondition(object)))) {
      await ensureSharedCrd(run.cluster, operatorConditionCrd);
    }
    const gate = new Gate(run.reporter);
    for (const [index, hop] of change.hops.entries()) {
      const waited = await gate.pass(this.situation(change.hops), hop);
      if (waited || index > 0) await this.recheckCrds(hop);
      await this.take(hop, run.locked.record.installed ? new Set() : absentIn(surveyed, hop));
    }
  }

  private situation(hops: readonly Hop[]): Situation {
    return {
      cluster: this.run.cluster,
      change: { ...this.change, hops },
      record: this.run.locked.record,
      siblings: this.siblings,
    };
  }

  /** Objects may have been written since preflight. */
  private async recheckCrds(hop: Hop): Promise<void> {
    const findings = await checkCrdSafety(await survey(this.situation([hop])));
    const blockers = blockersOf(
      withWaivers(findings, this.change.waived, this.change.hops.at(-1)?.release.version ?? ""),
    );
    if (blockers.length > 0) throw new OlmError(blockers);
  }

  private async take(hop: Hop, absent: Set<string>): Promise<void> {
    const { run, change } = this;
    const before = run.locked.record;
    const { name, version } = (change.hops.at(-1) ?? hop).release;
    const applier = new HopApplier(run, this.situation(change.hops), hop, absent);
    for (const { object } of hop.objects) if (!run.entry(object)) run.track(object, { fresh: true });
    // The record lists each object before it exists, so that a killed run leaves nothing unaccounted for.
    await run.save({
      phase: before.installed ? "Upgrading" : "Installing",
      target: { name, version },
      underway: hop.release.digest,
      removal: change.removal,
      forced: change.waived.length > 0 ? change.waived : undefined,
    });
    try {
      const certificates = await Certificates.ensure(run, hop);
      await applier.apply(certificates);
      await this.commit(hop, certificates.renewAt);
    } catch (error) {
      if (error instanceof LostLockError) throw error;
      throw await this.recover(hop, applier, before, error);
    }
    await removeEntries(
      run,
      run.inventory.filter(({ state }) => state === "Stale"),
      {
        crds: change.removal.crdsOnRemove === "keep" ? "keep" : "deleteIfUnused",
        pruning: true,
      },
    );
    await verifyConversions(
      run,
      hop.objects.map(({ object }) => object).filter((object) => applier.snapshots.has(keyOf(object))),
    );
  }

  /** From here on the hop is the last healthy version, and pruning is all that is left of it. */
  private async commit(hop: Hop, renewAt: string | undefined): Promise<void> {
    const { run } = this;
    const wanted = new Set(hop.objects.map(({ object }) => keyOf(object)));
    const inventory = run.inventory.map((entry) =>
      wanted.has(keyOf(entry))
        ? { ...entry, fresh: undefined, adopted: undefined }
        : { ...entry, fresh: undefined, state: "Stale" as const },
    );
    await run.locked.update({
      phase: "Pruning",
      ...advanced(run.locked.record, hop, this.change.startedAt),
      underway: undefined,
      namespace: hop.namespace,
      watchedNamespaces: hop.watchedNamespaces,
      images: hop.images,
      renewAt,
      inventory,
      conditions: ready(true, "Installed", `${hop.release.name} is running`),
    });
    for (const entry of inventory) run.track(entry, entry);
  }

  /** Rolls back, records the truth and gives the error to show. */
  private async recover(hop: Hop, applier: HopApplier, before: ExtensionRecord, error: unknown): Promise<OlmError> {
    const { run, change } = this;
    const { installed } = before;
    let outcome = "It is left in place for debugging, as rollback is false.";
    let clean = false;
    if (change.rollback) {
      try {
        await rollBack(run, applier.snapshots.values());
        // Neither what an interrupted run left nor an installation that lacked objects is a healthy version.
        clean = !installed || (before.underway === undefined && !applier.hasReplacedMissing);
        outcome = !installed
          ? "What it created was removed."
          : clean
            ? `It was rolled back to ${installed.version}.`
            : `It was rolled back as far as possible, as ${installed.version} wasn't intact before this run. To restore it, run with version: "${installed.version}".`;
      } catch (failure) {
        if (failure instanceof LostLockError) throw failure;
        outcome = `The rollback failed too, and the next \`pulumi up\` or \`destroy\` will carry on from here: ${messageOf(failure)}`;
      }
    }
    const failed = `${installed ? "Updating" : "Installing"} ${change.package} ${installed ? "to " : ""}${hop.release.version} failed`;
    const running = clean && installed !== undefined;
    // Only this fixed text goes in the record: the cause may quote a pod's log.
    await run
      .save({
        phase: running ? "RolledBack" : "Failed",
        underway: clean ? undefined : hop.release.digest,
        conditions: ready(running, running ? "RolledBack" : "Failed", failed),
      })
      .catch(() => undefined);
    return new OlmError(`${failed}: ${messageOf(error)}\n${outcome}`);
  }
}

/** Brings the cluster to the change's last hop, under the record's lock, and gives the record. */
export async function install(
  cluster: Cluster,
  change: Change,
  token: string,
  reporter: Reporter,
): Promise<ExtensionRecord> {
  const result = await withRecord(
    cluster,
    change.package,
    (text) => reporter.progress(text),
    async (locked) => {
      const { record } = locked;
      if (record.owner !== change.owner) throw new OlmError(ownedElsewhere(record));
      const installation = { token, claim: record.claim, owner: record.owner };
      const hops = remainingHops(change, record);
      const last = hops.at(-1);
      if (!last) {
        await locked.release({ installation, set: change.set });
        return locked.record;
      }
      const run = new Run(cluster, locked, reporter, change.removal);
      try {
        await new Transaction(run, { ...change, hops }, siblingsOf(change, await readRecords(cluster))).walk();
        if (change.adopt?.helmRelease) await retireHelmRelease(run, change.adopt.helmRelease, last);
      } catch (error) {
        // Stopped between two hops, it is simply at the earlier one. `target` still says that more is to come.
        const pruned = run.inventory.every(({ state }) => state !== "Stale" && state !== "DeleteFailed");
        await run
          .save(locked.record.phase === "Pruning" && pruned ? { phase: "Installed" } : {})
          .catch(() => undefined);
        throw error;
      }
      const { request, content, set, provided } = change;
      await locked.release({
        phase: "Installed",
        target: undefined,
        installation,
        request,
        content,
        set,
        provided,
        inventory: run.inventory,
      });
      return locked.record;
    },
  );
  if (!result) throw new OlmError(`The cluster record of ${change.package} was deleted during this run. Run again.`);
  return result;
}
