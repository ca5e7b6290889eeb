import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { coalesced, once } from "../provider/common/async.js";
import { cacheLimitOrNone, leaseCache, leaseCacheForHours, shrinkCache } from "../provider/common/cache-eviction.js";
import { cached } from "../provider/common/cached.js";
import { UnavailableError } from "../provider/common/errors.js";
import { printable } from "../provider/common/printable.js";
import { Secrets } from "../provider/k8s/secrets.js";
import { clusterPool, type Cluster } from "../provider/kube/cluster.js";
import { note, warning, type Finding } from "../provider/model/findings.js";
import { metadataPool } from "../provider/observe/metadata-cache.js";
import { RegistrySession } from "../provider/oci/session.js";
import { OperandReads } from "../provider/operand/reads.js";
import { OperandSchemas } from "../provider/operand/schemas.js";
import { readFacts, type ClusterFacts } from "../provider/plan/facts.js";
import { Declarations } from "./declarations.js";
import { DeclaredExtensions, objectionsTo } from "./declared-extensions.js";
import { log } from "./log.js";
import { reportFor, type PreviewReport } from "./report.js";
import { kubernetesProvidersIn, targetVia } from "./target.js";

/** Time for components that are still being registered to start planning. */
const REGISTRATION_GRACE = 300;
/** An extension that shows no sign of work for this long is taken to wait for a blocked one. */
const LONGEST_SILENCE = 5000;

/** Keeps what the run uses from being evicted, and keeps the cache within its limit. */
function holdCache(): void {
  const limit = cacheLimitOrNone(process.env, (message) => void show([warning("cache-limit-invalid", message)]));
  // Nothing tells of an inline program's end, so it shrinks the cache at its start, and its lease runs out by itself.
  if (!process.env.PULUMI_NODEJS_MONITOR) {
    leaseCacheForHours();
    return void shrinkCache(limit);
  }
  const release = leaseCache();
  process.once("exit", () => {
    release();
    shrinkCache(limit);
  });
}

/** What the components of one run of a program share. */
export class ProgramRun {
  readonly owner: string;
  readonly startedAt = new Date().toISOString();
  readonly preview = pulumi.runtime.isDryRun();
  readonly clusterFor = clusterPool();
  readonly metadataOf = metadataPool();
  readonly registries = new RegistrySession();
  readonly declarations = new Declarations();
  readonly operandSchemas = new OperandSchemas();
  readonly declaredExtensions: DeclaredExtensions | undefined;
  readonly report: PreviewReport | undefined;
  private readonly factReaders = new Map<Cluster, () => Promise<ClusterFacts>>();
  private readonly outages = new Map<Cluster, Promise<string | undefined>>();
  private readonly operandReads = new Map<Cluster, OperandReads>();
  private readonly planning = new Set<Promise<unknown>>();
  private readonly unreported = new Set<Promise<unknown>>();

  constructor(
    /** Under `pulumi.runtime.setMocks`. */
    readonly mocked: boolean,
  ) {
    // Mocks needn't name an organization, and asking for it would then throw.
    this.owner = `${mocked ? "organization" : pulumi.getOrganization()}/${pulumi.getProject()}/${pulumi.getStack()}`;
    this.declaredExtensions =
      (this.preview || process.env.PULUMI_OLM_REPORT) && !mocked ? new DeclaredExtensions(this.owner) : undefined;
    this.report = this.declaredExtensions && reportFor(this.owner, this.declaredExtensions);
    // Only then is every extension declared. An inline Automation API program ends before its process does.
    if (process.env.PULUMI_NODEJS_MONITOR) process.once("beforeExit", (code) => code === 0 && void this.findRemovals());
  }

  /** A preview reads each cluster once. An update reads it again, as earlier resources change it. */
  factsOf(cluster: Cluster): Promise<ClusterFacts> {
    const read = (): Promise<ClusterFacts> => readFacts(cluster, { forUpdate: !this.preview });
    return this.track(cached(this.factReaders, cluster, () => (this.preview ? once : coalesced)(read))());
  }

  /** Why a cluster gives no answer. It is asked once, so that a run skips all of its resources or none. */
  outageOf(cluster: Cluster): Promise<string | undefined> {
    const whyDown = (error: unknown): string | undefined =>
      error instanceof UnavailableError ? error.message : undefined;
    return cached(this.outages, cluster, () => cluster.version().then(() => undefined, whyDown));
  }

  operandReadsOf(cluster: Cluster): OperandReads {
    return cached(this.operandReads, cluster, () => new OperandReads(cluster, this.preview));
  }

  /** For work that waits on no other resource. */
  track<T>(work: Promise<T>): Promise<T> {
    const finished: Promise<unknown> = work.catch(() => undefined).then(() => this.planning.delete(finished));
    this.planning.add(finished);
    return work;
  }

  /** The first failed check ends the run, so a blocked resource lets the others report their problems first. */
  async othersHaveReported(): Promise<void> {
    let silence = 0;
    do {
      await Promise.all(this.planning);
      await sleep(REGISTRATION_GRACE);
      silence = this.planning.size > 0 ? 0 : silence + REGISTRATION_GRACE;
    } while (this.planning.size > 0 || (this.unreported.size > 0 && silence < LONGEST_SILENCE));
  }

  /** For a report, also reads the clusters that no component has led to: the last one there may just have left. */
  private async findRemovals(): Promise<void> {
    const { report } = this;
    const providers = report ? [undefined, ...kubernetesProvidersIn(pulumi.runtime.getStackResource())] : [];
    const reads = providers.map(async (provider) => {
      const { cluster } = await targetVia(provider, this);
      if (cluster) await report?.addCluster(cluster, await this.factsOf(cluster).catch(() => undefined));
    });
    // A program needn't have a default cluster. The report counts those that were read.
    await Promise.allSettled(reads);
    if (this.preview) await Promise.all([this.warnOfRefusedRemovals(), this.noteUnusedLocked()]);
  }

  private async noteUnusedLocked(): Promise<void> {
    const unused = this.declaredExtensions?.unusedLocked() ?? [];
    const flags = unused.map((name) => `--remove ${name}`).join(" ");
    const text = `The lock pins ${unused.join(", ")}, which this program doesn't install. Unless another program needs that, run \`pulumi-olm update ${flags}\` on the lock.`;
    if (unused.length > 0) await show([note("lock-has-unused-packages", text)]);
  }

  /** No error, as `retainOnDelete` or `--target` may mean that nothing is removed. */
  private async warnOfRefusedRemovals(): Promise<void> {
    const objections = await Promise.all((this.declaredExtensions?.removals() ?? []).map(objectionsTo));
    await log(objections.flat().map((text) => warning("removal-refused", `The update will refuse a removal: ${text}`)));
  }

  /** For a report that may wait on other resources, and so may never come. */
  expect(report: Promise<unknown>): void {
    const finished: Promise<unknown> = report.catch(() => undefined).then(() => this.unreported.delete(finished));
    this.unreported.add(finished);
  }
}

const runs = new WeakMap<object, ProgramRun>();

/** The Automation API may run several programs in one process, each with a monitor of its own. */
export function currentRun(): ProgramRun {
  const monitor = pulumi.runtime.getMonitor() ?? runs;
  const known = runs.get(monitor);
  if (known) return known;
  const run = new ProgramRun("mocks" in monitor);
  runs.set(monitor, run);
  if (!run.mocked) holdCache();
  return run;
}

// A program that fails before its first component must not leave an earlier report in place.
if (process.env.PULUMI_OLM_REPORT && (pulumi.runtime.isDryRun() || process.env.PULUMI_NODEJS_MONITOR)) currentRun();

/** Prints the findings of a resource, or else of the stack, and puts them in the report. They must be free of secrets. */
export async function show(
  findings: readonly Finding[],
  resource?: pulumi.Resource,
  acknowledged: readonly string[] = [],
): Promise<void> {
  await runs.get(pulumi.runtime.getMonitor() ?? runs)?.report?.addFindings(resource, findings, acknowledged);
  await log(findings, resource, { acknowledged });
}

export function progressOf(resource: pulumi.Resource, secrets: Secrets): (line: string) => void {
  return (line) => void pulumi.log.info(printable(secrets.redact(line)), resource, undefined, true);
}
