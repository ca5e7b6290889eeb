import { resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { cached } from "../provider/common/cached.js";
import { messageOf } from "../provider/common/errors.js";
import { compareText } from "../provider/common/json.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { isCrd, type KubeObject, type ObjectRef } from "../provider/k8s/objects.js";
import { Secrets } from "../provider/k8s/secrets.js";
import type { Cluster } from "../provider/kube/cluster.js";
import type { Action } from "../provider/model/action.js";
import { blocker, type Finding } from "../provider/model/findings.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { operandsOf, type StackOperands } from "../provider/operand/observe.js";
import { operandObjections } from "../provider/plan/dependents.js";
import type { ClusterFacts } from "../provider/plan/facts.js";
import {
  extensionReport,
  objectsToCompare,
  removalReport,
  resourceReport,
  withSaid,
  type LiveObjects,
} from "../provider/review/extension.js";
import { REPORT_FORMAT, type ExtensionReport, type OperandReport, type Report } from "../provider/review/model.js";
import { leavingOperands, operandReport, type PreviewedOperand } from "../provider/review/operands.js";
import { receiveRelayed, type Said } from "../provider/review/relay.js";
import { plannedRemoval } from "../provider/rollout/preview.js";
import { clusterKey, type DeclaredExtensions } from "./declared-extensions.js";
import { urnOf, type DynamicResource } from "./dynamic.js";
import { log } from "./log.js";
import type { Outcome } from "./outcome.js";
import { writeReport } from "./report-file.js";
import { operandAfterUpdate, operandBeforeUpdate, previewedOperand, type ExaminedOperand } from "./report-operand.js";

interface Entry {
  readonly name: string;
  readonly urn?: string;
  readonly planned?: ExtensionReport;
}

export async function liveObjects(
  facts: ClusterFacts | undefined,
  record: ExtensionRecord | undefined,
): Promise<LiveObjects> {
  const objects: KubeObject[] = [];
  const unreadable: ObjectRef[] = [];
  const reads = (record ? objectsToCompare(record) : []).map(async (ref) => {
    const live = await facts?.cluster.get(ref).catch(() => void unreadable.push(ref));
    if (live) objects.push(live);
  });
  await Promise.all(reads);
  return { objects, unreadable };
}

/** Keeps the file that `PULUMI_OLM_REPORT` names up to date, as a failing preview may end the program at any moment. */
export class PreviewReport {
  /** Where the provider sends its findings. Unset in an update, whose failures may quote a secret of the cluster. */
  relayTo?: string;
  private readonly extensions = new Map<pulumi.Resource, Entry>();
  private readonly said: Said[] = [];
  private readonly removed = new Map<ExtensionRecord, [LiveObjects, Action[], string[]]>();
  private readonly operands = new Map<symbol, [PreviewedOperand, OperandReport[]]>();
  /** By cluster. */
  private readonly listings = new Map<string, Promise<void>>();
  private readonly listed = new Map<string, StackOperands & { readonly customKinds: readonly string[] }>();
  private failed = false;
  private unwritable = false;

  constructor(
    private readonly path: string,
    private readonly stack: string,
    private readonly declaredExtensions: DeclaredExtensions,
  ) {
    this.write();
    if (pulumi.runtime.isDryRun()) void receiveRelayed((said) => this.add(said)).then((url) => (this.relayTo = url));
  }

  expect(resource: pulumi.Resource, name: string): void {
    const wasComplete = [...this.extensions.values()].every(({ planned }) => planned);
    this.extensions.set(resource, { name });
    if (wasComplete) this.write();
  }

  async addExtension(resource: pulumi.Resource, outcome: Outcome): Promise<void> {
    const { urn, facts, plan, record } = outcome;
    const name = pulumi.resourceName(resource);
    const [live] = await Promise.all([
      liveObjects(facts, plan?.work ? record : undefined),
      facts && this.listOperands(facts.cluster, facts),
    ]);
    this.extensions.set(resource, { name, urn, planned: extensionReport(name, outcome, live) });
    await this.readRemovals();
  }

  /** A cluster that the program can reach, and on which it may declare nothing. `facts` is unset if they can't be read. */
  async addCluster(cluster: Cluster, facts: ClusterFacts | undefined): Promise<void> {
    await this.listOperands(cluster, facts);
    if (facts) this.declaredExtensions.addCluster(facts);
    await this.readRemovals();
  }

  /**
   * Call as the Operand is constructed: until more is known, it may stand for any object. An update must not write it
   * before the result settles.
   */
  addOperand(name: string, resource: () => DynamicResource, examining: Promise<ExaminedOperand>): Promise<unknown> {
    const key = Symbol(name);
    const note = (operand: PreviewedOperand): PreviewedOperand => {
      this.operands.set(key, [operand, operandReport(operand, this.stack)]);
      return operand;
    };
    note({ name, declared: { urn: "", kind: UNKNOWN }, secrets: new Secrets() });
    const isPreview = pulumi.runtime.isDryRun();
    const compared = examining.then(async (examined) => {
      const { declared, object, secrets } = examined;
      return note(isPreview ? { name, declared, object, secrets } : await operandBeforeUpdate(name, examined));
    });
    void compared
      .then(async (operand) =>
        note(
          await (isPreview
            ? previewedOperand(name, await examining, resource())
            : operandAfterUpdate(operand, resource())),
        ),
      )
      // Pulumi reports the failure, and the operand stays as far as it is known.
      .catch(() => undefined)
      .then(() => this.write());
    return compared.catch(() => undefined);
  }

  /** For all but the findings of an extension's outcome. */
  async addFindings(
    resource: pulumi.Resource | undefined,
    findings: readonly Finding[],
    acknowledged: readonly string[],
  ): Promise<void> {
    if (findings.length > 0) this.add({ urn: resource && (await urnOf(resource)), findings, acknowledged });
  }

  fail(): void {
    this.failed = true;
    this.write();
  }

  private add(said: Said): void {
    this.said.push(said);
    this.write();
  }

  private async listOperands(cluster: Cluster, facts: ClusterFacts | undefined): Promise<void> {
    const key = clusterKey(await cluster.id());
    const list = async (): Promise<void> => {
      const [found, { resources }] = await Promise.all([operandsOf(cluster, this.stack), cluster.discovery()]);
      const crds = facts?.records.flatMap(({ inventory }) => inventory.filter(isCrd).map(({ name }) => name));
      const isOfOperator = ({ plural, group }: (typeof resources)[number]): boolean =>
        crds?.includes(`${plural}.${group}`) ?? true;
      const kinds = new Set(resources.filter(isOfOperator).map(({ kind, group }) => `${kind}.${group}`));
      this.listed.set(key, { ...found, customKinds: found.unlisted.filter((kind) => kinds.has(kind)) });
    };
    await cached(this.listings, key, list);
  }

  private async readRemovals(): Promise<void> {
    const unread = this.declaredExtensions.removals().filter(({ record }) => !this.removed.has(record));
    await Promise.all(
      unread.map(async ({ facts, record }) =>
        this.removed.set(
          record,
          await Promise.all([
            liveObjects(facts, record),
            plannedRemoval(facts.cluster, record),
            operandObjections(facts.cluster, record, { preview: true }),
          ]),
        ),
      ),
    );
    this.write();
  }

  private current(): Report {
    const entries = [...this.extensions.values()];
    const said = Map.groupBy(this.said, ({ urn }) => urn);
    const reports = entries.flatMap(({ planned, urn }) =>
      planned ? withSaid(planned, said.get(urn), this.stack) : [],
    );
    const unplanned = entries.filter((entry) => !entry.planned).map(({ name }) => name);
    const resources = [...said]
      .filter(([urn]) => urn === undefined || !entries.some((entry) => entry.urn === urn))
      .map(([, all]) => resourceReport(all, this.stack))
      .sort((a, b) => compareText(a.name, b.name));
    // A program that crashed may not have come to all of its extensions and operands.
    const crashed = this.failed && [...reports, ...resources].every(({ blockers }) => blockers.length === 0);
    const removals = (crashed ? [] : this.declaredExtensions.removals()).flatMap(({ record, ofDependents, isLast }) => {
      const [live, actions = [], ofOperands = []] = this.removed.get(record) ?? [];
      return live
        ? { ...removalReport(record, live, [...ofDependents, ...ofOperands], actions), lastOnCluster: isLast }
        : [];
    });
    const [declared, listed] = [[...this.operands.values()], [...this.listed]];
    const previewed = declared.map(([operand]) => operand);
    const leaving = crashed ? [] : listed.flatMap(([key, { objects }]) => leavingOperands(key, objects, previewed));
    const ofAll = (field: "unlisted" | "customKinds"): string[] => [
      ...new Set(listed.flatMap(([, each]) => each[field])),
    ];
    return {
      format: REPORT_FORMAT,
      stack: this.stack,
      failed: this.failed,
      unplanned,
      clusters: listed.length,
      extensions: [...reports, ...removals].sort((a, b) => compareText(a.package, b.package)),
      operands: [...declared.flatMap(([, report]) => report), ...leaving].sort((a, b) =>
        compareText(a.object, b.object),
      ),
      unlisted: { kinds: ofAll("unlisted"), customKinds: ofAll("customKinds") },
      resources,
    };
  }

  private write(): void {
    if (this.unwritable) return;
    const report = this.current();
    try {
      writeReport(this.path, report);
    } catch (error) {
      this.unwritable = true;
      const text = `Can't write the report (${messageOf(error)}). Set PULUMI_OLM_REPORT to a writable file.`;
      void log([blocker("report-unwritable", text)]);
    }
  }
}

/** Unset unless a report is asked for. */
export function reportFor(stack: string, declaredExtensions: DeclaredExtensions): PreviewReport | undefined {
  const path = process.env.PULUMI_OLM_REPORT;
  if (!path) return undefined;
  const report = new PreviewReport(resolve(path), stack, declaredExtensions);
  // An inline Automation API program shares its process with other work, so the exit status says nothing of it.
  if (process.env.PULUMI_NODEJS_MONITOR) process.once("exit", (code) => (code || process.exitCode) && report.fail());
  return report;
}
