import { resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { cached } from "../provider/common/cached.js";
import { messageOf } from "../provider/common/errors.js";
import { compareText } from "../provider/common/json.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { ownedElsewhere } from "../provider/decide/stacks.js";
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
import {
  REPORT_FORMAT,
  type ExtensionReport,
  type OperandReport,
  type Report,
  type ResourceReport,
} from "../provider/review/model.js";
import { leavingOperands, operandReport, type PreviewedOperand } from "../provider/review/operands.js";
import { receiveRelayed, type OperandStep, type Said } from "../provider/review/relay.js";
import { plannedRemoval } from "../provider/rollout/preview.js";
import { clusterKey, type DeclaredExtensions } from "./declared-extensions.js";
import { urnOf, type DynamicResource } from "./dynamic.js";
import { partsOf } from "./inputs.js";
import { log } from "./log.js";
import type { Outcome } from "./outcome.js";
import { writeReport } from "./report-file.js";
import { withStep, type ExaminedOperand } from "./report-operand.js";

const WRITE_DELAY = 100;

interface Entry {
  readonly name: string;
  readonly urn?: string;
  readonly planned?: ExtensionReport;
  /** The other stack that its record names, where it doesn't take the extension over. */
  readonly heldBy?: string;
}

interface Ending {
  readonly isBlocked: boolean;
  /** The program may not have come to all of its extensions and operands, so none counts as leaving. */
  readonly crashed: boolean;
}

export async function liveObjects(
  facts: ClusterFacts | undefined,
  record: ExtensionRecord | undefined,
  actions?: readonly Action[],
): Promise<LiveObjects> {
  const objects: KubeObject[] = [];
  const unreadable: ObjectRef[] = [];
  const reads = (record ? objectsToCompare(record, actions) : []).map(async (ref) => {
    const live = await facts?.cluster.get(ref).catch(() => void unreadable.push(ref));
    if (live) objects.push(live);
  });
  await Promise.all(reads);
  return { objects, unreadable };
}

/** Keeps the file that `PULUMI_OLM_REPORT` names up to date, as a failing preview may end the program at any moment. */
export class PreviewReport {
  /** Where the provider sends what only it knows. */
  relayTo?: string;
  private readonly extensions = new Map<pulumi.Resource, Entry>();
  /** By URN. */
  private readonly said = new Map<string | undefined, Said[]>();
  private readonly removed = new Map<ExtensionRecord, [LiveObjects, Action[], string[]]>();
  private readonly operands = new Map<symbol, [PreviewedOperand, OperandReport[]]>();
  /** By URN. */
  private readonly stepTakers = new Map<string | undefined, (step: OperandStep) => Promise<void>>();
  /** By cluster. */
  private readonly listings = new Map<string, Promise<void>>();
  private readonly listed = new Map<string, StackOperands & { readonly customKinds: readonly string[] }>();
  private pendingWrite?: NodeJS.Timeout;
  private failed = false;
  private unwritable = false;

  constructor(
    private readonly path: string,
    private readonly stack: string,
    private readonly declaredExtensions: DeclaredExtensions,
  ) {
    this.write();
    const take = async (said: Said): Promise<void> =>
      said.operand ? this.stepTakers.get(said.urn)?.(said.operand) : this.add(said);
    void receiveRelayed(take).then((url) => (this.relayTo = url));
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
      liveObjects(facts, plan?.work ? record : undefined, plan?.actions),
      facts && this.listOperands(facts.cluster, facts),
    ]);
    const planned = extensionReport(name, outcome, live);
    const heldBy = record?.owner === this.stack || planned.takeover ? undefined : record?.owner;
    this.extensions.set(resource, { name, urn, planned, heldBy });
    await this.readRemovals();
  }

  /** A cluster that the program can reach, and on which it may declare nothing. `facts` is unset if they can't be read. */
  async addCluster(cluster: Cluster, facts: ClusterFacts | undefined): Promise<void> {
    await this.listOperands(cluster, facts);
    if (facts) this.declaredExtensions.addCluster(facts);
    await this.readRemovals();
  }

  /** Call as the Operand is constructed: until more is known, it may stand for any object. */
  async addOperand(
    name: string,
    resource: DynamicResource,
    preparing: Promise<{ examined: ExaminedOperand }>,
  ): Promise<void> {
    const key = Symbol(name);
    const note = (operand: PreviewedOperand): PreviewedOperand => {
      this.operands.set(key, [operand, operandReport(operand, this.stack)]);
      // One write for many, or the work would grow with the square of their number.
      this.pendingWrite ??= setTimeout(() => this.write(), WRITE_DELAY);
      return operand;
    };
    let known = note({ name, declared: { urn: "", kind: UNKNOWN }, secrets: new Secrets() });
    try {
      const { examined } = await preparing;
      const { declared, secrets, cluster } = examined;
      known = note({ name, declared, secrets, cluster: cluster && clusterKey(cluster) });
      this.stepTakers.set(declared.urn, async (step) => void (known = note(await withStep(known, examined, step))));
      // No provider hears of an operand that --target leaves out.
      const id = await partsOf(resource.id).promise(false);
      if (typeof id === "string") note({ ...known, key: id, step: known.step ?? (this.relayTo ? "same" : undefined) });
    } catch {
      // Pulumi reports the failure, and the operand stays as far as it is known.
    }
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
    cached(this.said, said.urn, () => []).push(said);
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

  private extensionReports(): ExtensionReport[] {
    const entries = [...this.extensions.values()];
    const saidOf = ({ urn }: Entry): Said[] => this.said.get(urn) ?? [];
    // Another stack's name may be an old one of this stack, until the provider refuses a Claim, which ends the run.
    const isRefused = (entry: Entry): boolean =>
      saidOf(entry).some(({ findings }) => findings.some(({ code }) => code === "package-of-other-stack"));
    const rivals = entries.filter(isRefused).map(({ heldBy }) => heldBy);
    return entries.flatMap((entry) => {
      const { planned, heldBy } = entry;
      if (!planned) return [];
      const isHeld = heldBy !== undefined && rivals.includes(heldBy) && !isRefused(entry);
      const findings = isHeld ? [blocker("package-of-other-stack", ownedElsewhere(planned.package, heldBy))] : [];
      return withSaid(planned, [...saidOf(entry), { findings }], this.stack);
    });
  }

  /** Of the stack, and of all that is no extension of the program. */
  private resourceReports(): ResourceReport[] {
    const ofExtensions = new Set([...this.extensions.values()].map(({ urn }) => urn));
    return [...this.said]
      .filter(([urn]) => urn === undefined || !ofExtensions.has(urn))
      .map(([, all]) => resourceReport(all, this.stack))
      .sort((a, b) => compareText(a.name, b.name));
  }

  private removalReports(): ExtensionReport[] {
    return this.declaredExtensions.removals().flatMap(({ record, ofDependents, isLast }) => {
      const [live, actions = [], ofOperands = []] = this.removed.get(record) ?? [];
      return live
        ? { ...removalReport(record, live, [...ofDependents, ...ofOperands], actions), lastOnCluster: isLast }
        : [];
    });
  }

  private operandReports(resources: readonly ResourceReport[], { isBlocked, crashed }: Ending): OperandReport[] {
    const declared = [...this.operands.values()];
    const previewed = declared.map(([operand]) => operand);
    const leaving = crashed
      ? []
      : [...this.listed].flatMap(([key, { objects }]) => leavingOperands(key, objects, previewed));
    // Errors end a preview before Pulumi comes to every Operand. Those that it missed are listed once, by their names.
    const refused = resources.flatMap(({ type, name, blockers }) =>
      type === "Operand" && blockers.length > 0 ? name : [],
    );
    return [...declared.flatMap(([, report]) => report), ...leaving]
      .filter(({ action, name }) => action !== "unknown" || (name === undefined ? !isBlocked : !refused.includes(name)))
      .sort((a, b) => compareText(a.object, b.object));
  }

  private current(): Report {
    const [extensions, resources] = [this.extensionReports(), this.resourceReports()];
    const isBlocked = [...extensions, ...resources].some(({ blockers }) => blockers.length > 0);
    const crashed = this.failed && !isBlocked;
    const ofAll = (field: "unlisted" | "customKinds"): string[] => [
      ...new Set([...this.listed.values()].flatMap((each) => each[field])),
    ];
    return {
      format: REPORT_FORMAT,
      stack: this.stack,
      failed: this.failed,
      unplanned: [...this.extensions.values()].filter(({ planned }) => !planned).map(({ name }) => name),
      clusters: this.listed.size,
      extensions: [...extensions, ...(crashed ? [] : this.removalReports())].sort((a, b) =>
        compareText(a.package, b.package),
      ),
      operands: this.operandReports(resources, { isBlocked, crashed }),
      unlisted: { kinds: ofAll("unlisted"), customKinds: ofAll("customKinds") },
      resources,
    };
  }

  private write(): void {
    clearTimeout(this.pendingWrite);
    this.pendingWrite = undefined;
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
