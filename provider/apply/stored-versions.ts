import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { inBatches, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { lossFindings, prunedBy, type Loss } from "../crd/losses.js";
import { describe, gvkOf, refOf, type KubeObject } from "../k8s/objects.js";
import { serverWords } from "../k8s/server-words.js";
import type { Crd } from "../k8s/types.js";
import { hasCode, ignoring } from "../kube/errors.js";
import { blockersOf } from "../model/findings.js";
import type { Migration } from "../model/migration.js";
import { isOperand } from "../model/operand-mark.js";
import { inVersion } from "../observe/contents.js";
import { isAlreadyMigrated, lostByWebhook } from "../observe/conversion.js";
import type { Execution } from "./waiting.js";

/** Each API server of a cluster learns of a new storage version on its own, and nothing tells when all have. */
const SETTLING = 3000;

/** Rewrites every object of a CRD in a version that stays, so that the API server lets the CRD drop the old ones. */
export class StorageMigration {
  private rewritten = 0;

  constructor(
    private readonly execution: Execution,
    private readonly migration: Migration,
  ) {}

  /** Every step can be repeated, and `storedVersions` changes last, so a run that is killed just starts again. */
  async run(live: KubeObject): Promise<void> {
    const { cluster, reporter } = this.execution;
    const { to, sources } = this.migration;
    const subject = `migrating the objects of ${live.metadata.name} to ${to}`;
    reporter.progress(subject);
    const bridged = await this.switchStorage(live);
    if (!bridged) return;
    if (await isAlreadyMigrated(cluster, this.migration)) return this.trim(bridged);
    // Listed only now, as an object that was created meanwhile may still be stored in the old version.
    for await (const page of cluster.pagesAt(...inVersion(live, (!this.migration.forced && sources[0]) || to))) {
      await inBatches(page, (object) => this.rewrite(object));
      reporter.progress(`${subject}: ${this.rewritten} rewritten`);
    }
    await this.trim(bridged);
  }

  private async switchStorage(live: KubeObject): Promise<KubeObject | undefined> {
    const { cluster, deadline } = this.execution;
    const { versions, group, names } = (this.migration.bridge as Crd).spec;
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, spec: { versions } };
    const bridged = isDeepStrictEqual(versions, (live as Crd).spec.versions)
      ? live
      : await (await this.execution.writer()).patch(refOf(live), patch);
    if (!bridged) return undefined;
    const api = { group, version: this.migration.to, kind: names.kind };
    if (!(await pollUntil(deadline, async () => (await cluster.discovery({ fresh: true })).find(api))))
      throw this.timedOut();
    return sleep(SETTLING, bridged);
  }

  private async read(object: KubeObject, version: string): Promise<KubeObject | undefined> {
    return (await this.execution.cluster.listAt(...inVersion(this.migration.bridge, version, object)))[0];
  }

  /** Preflight has judged the object, but it may have changed since. */
  private async lossesOf(listed: KubeObject): Promise<Loss[]> {
    const { bridge, sources, to, converter } = this.migration;
    const read = sources.map(async (name) => (name === gvkOf(listed).version ? listed : this.read(listed, name)));
    const forms = (await Promise.all(read)).filter((form) => form !== undefined);
    if (converter === "none") return prunedBy(this.migration, forms);
    const [converted, writer] = [await this.read(listed, to), await this.execution.writer()];
    if (!converted) return [];
    const losses = await Promise.all(forms.map((form) => lostByWebhook(writer, bridge, form, converted)));
    return losses.flat().map(({ object, path }) => ({ object, path }));
  }

  private async rewrite(listed: KubeObject): Promise<void> {
    const { bridge, to } = this.migration;
    const { group, version } = gvkOf(listed);
    for (let object: KubeObject | undefined = listed; object; object = await this.read(listed, version)) {
      if (Date.now() >= this.execution.deadline) throw this.timedOut();
      const { resourceVersion } = object.metadata;
      const refusals = this.migration.forced
        ? []
        : blockersOf(lossFindings(this.migration, await this.lossesOf(object)));
      if (refusals.length > 0) {
        // A write between two of our reads looks like a loss.
        if ((await this.read(listed, version))?.metadata.resourceVersion !== resourceVersion) continue;
        throw new OlmError(refusals);
      }
      try {
        // Any other version would prune what only the new one holds.
        const ref = { ...refOf(object), apiVersion: `${group}/${to}` };
        await (await this.execution.writer()).patch(ref, { metadata: { resourceVersion } });
        return void this.rewritten++;
      } catch (error) {
        if (hasCode(error, 409)) continue;
        if (!hasCode(error, 400, 403, 422)) throw error;
        throw new OlmError(
          `${describe(object)} can't be rewritten as ${to}, which CRD ${bridge.metadata.name} needs to drop a stored version: ${serverWords(error.message, { live: object, holdsSecret: isOperand(object) })}\nCorrect that, then run again.`,
        );
      }
    }
  }

  /** Vouches for the migration, unless the CRD's spec has changed meanwhile and objects may be in another version. */
  private async trim(bridged: KubeObject): Promise<void> {
    const { cluster, deadline } = this.execution;
    const settled = await pollUntil(deadline, async () => {
      const { uid, generation, resourceVersion } = (await cluster.get(refOf(bridged)))?.metadata ?? {};
      if (uid !== bridged.metadata.uid || generation !== bridged.metadata.generation) return "start again";
      const patch = { metadata: { resourceVersion }, status: { storedVersions: [this.migration.to] } };
      return (await this.execution.writer()).patch(refOf(bridged), patch, "status").catch(ignoring(409));
    });
    if (!settled) throw this.timedOut();
  }

  private timedOut(): OlmError {
    const { bridge, to } = this.migration;
    return new OlmError(
      `Timed out after rewriting ${this.rewritten} objects of CRD ${bridge.metadata.name} as ${to}. It still has its old versions. Raise timeoutSeconds, then run again.`,
    );
  }
}
