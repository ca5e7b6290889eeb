import { randomUUID } from "node:crypto";
import type { Reporter } from "../provider/apply/reporter.js";
import { openCatalog } from "../provider/catalog/open.js";
import type { CatalogLocation } from "../provider/catalog/source.js";
import { OlmError } from "../provider/common/errors.js";
import { Secrets } from "../provider/k8s/secrets.js";
import { connectCluster, type Cluster } from "../provider/kube/cluster.js";
import { blockersOf } from "../provider/model/findings.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { driftOf, type Drift } from "../provider/observe/drift.js";
import { removalGuard } from "../provider/plan/dependents.js";
import { readFacts } from "../provider/plan/facts.js";
import type { ExtensionOptions } from "../provider/plan/options.js";
import { planExtension, type Plan } from "../provider/plan/plan.js";
import { select } from "../provider/plan/select.js";
import { readRecord } from "../provider/record/store.js";
import { claimToInstall } from "../provider/transaction/claim.js";
import { install } from "../provider/transaction/install.js";
import { releaseClaim, uninstall } from "../provider/transaction/uninstall.js";

export interface DriverOptions extends ExtensionOptions {
  readonly catalog?: CatalogLocation;
}

/**
 * Takes one extension through the same planning and transactions as Pulumi does, in this process. It saves the seconds
 * that each Pulumi command takes to start, where the behaviour in question lies below the Pulumi layer.
 */
export class Driver {
  /** Of the last `up` or `destroy`. */
  warnings: string[] = [];
  private readonly cluster: Cluster;
  private readonly reporter: Reporter = {
    progress: () => undefined,
    conceal: () => undefined,
    warn: (...all) => this.warnings.push(...all.map(({ message }) => message)),
  };

  /** `cluster` may be a kubeconfig's path. */
  constructor(
    cluster: Cluster | string,
    readonly name: string,
    private readonly owner = "organization/driver/test",
    private readonly tokens: Record<"claim" | "installation", string> = {
      claim: randomUUID(),
      installation: randomUUID(),
    },
  ) {
    this.cluster = typeof cluster === "string" ? connectCluster({ kubeconfig: cluster }) : cluster;
  }

  /** Resolution errors are thrown, and all else is in the plan's findings. */
  preview(options: DriverOptions): Promise<Plan> {
    return this.plan(options, true);
  }

  async up(options: DriverOptions): Promise<ExtensionRecord> {
    const { change, findings } = await this.plan(options, false);
    this.warnings = findings.filter(({ severity }) => severity === "warning").map(({ message }) => message);
    if (blockersOf(findings).length > 0) throw new OlmError(blockersOf(findings));
    const created = await claimToInstall(
      this.cluster,
      { package: this.name, owner: this.owner, takeOverFrom: options.takeOverFrom },
      this.tokens.claim,
      this.reporter,
    );
    return install(this.cluster, change, this.tokens.installation, this.reporter, created);
  }

  record(): Promise<ExtensionRecord | undefined> {
    return readRecord(this.cluster, this.name);
  }

  async drift(): Promise<Record<string, Drift>> {
    const record = await this.record();
    return record ? driftOf(this.cluster, record) : {};
  }

  /** `keepClaim` ends it as if stopped between the two deletes. */
  async destroy({ keepClaim = false } = {}): Promise<void> {
    this.warnings = [];
    const request = {
      cluster: this.cluster,
      package: this.name,
      reporter: this.reporter,
      guard: removalGuard(this.cluster),
    };
    await uninstall({ ...request, token: this.tokens.installation });
    if (!keepClaim) await releaseClaim({ ...request, token: this.tokens.claim });
  }

  private async plan({ catalog, ...given }: DriverOptions, preview: boolean): Promise<Plan> {
    // Most simulated pods have no probe and serve no webhook, so health is watched only on request.
    const options = { stableSeconds: 0, ...given };
    const catalogs = catalog ? [await openCatalog({ name: "catalog", location: catalog })] : [];
    const facts = await readFacts(this.cluster);
    const [selection] = await select([{ package: this.name, options, catalogs }], { facts });
    if (!selection) throw new OlmError(`${this.name} resolved to nothing.`);
    const secrets = new Secrets();
    for (const { object } of options.prerequisites ?? []) secrets.addDataOf(object);
    return planExtension(selection, {
      owner: this.owner,
      startedAt: new Date().toISOString(),
      secrets,
      facts,
      preview,
    });
  }
}
