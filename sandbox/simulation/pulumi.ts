import type { dynamic } from "@pulumi/pulumi";
import { claimInputs, installationInputs } from "../../components/installation.js";
import type { Outcome } from "../../components/outcome.js";
import { deadlineIn, once } from "../../provider/common/async.js";
import { messageOf, OlmError } from "../../provider/common/errors.js";
import type { ObjectRef } from "../../provider/k8s/objects.js";
import { Secrets } from "../../provider/k8s/secrets.js";
import { clusterOver, type Cluster } from "../../provider/kube/cluster.js";
import type { Action } from "../../provider/model/action.js";
import { blockersOf } from "../../provider/model/findings.js";
import type { Declaration } from "../../provider/model/program.js";
import { confirmOperand } from "../../provider/operand/apply.js";
import { declarationOf } from "../../provider/operand/plan.js";
import { previewOperand } from "../../provider/operand/preview.js";
import { OperandReads } from "../../provider/operand/reads.js";
import { OperandSchemas } from "../../provider/operand/schemas.js";
import { readFacts, recordIn, type ClusterFacts } from "../../provider/plan/facts.js";
import { planExtension } from "../../provider/plan/plan.js";
import { readRecord } from "../../provider/record/store.js";
import { providersOf } from "../../provider/resources/index.js";
import type { OperandHandoff, ResourceKind } from "../../provider/resources/protocol.js";
import { Session } from "../../provider/resources/session.js";
import { memoryTransport } from "./api-server/index.js";
import type { Catalog } from "./catalog.js";
import { Engine, type Registration, type Saved } from "./engine.js";
import type { FaultyLink } from "./faults.js";
import type { Run } from "./history.js";
import type { PackageName } from "./operators.js";
import {
  extensionOptions,
  operandOptions,
  ownerOf,
  type ExtensionSpec,
  type OperandSpec,
  type Program,
} from "./program.js";

const CONNECTION = "{}";

function urnOf(kind: ResourceKind | "Extension", name: string): string {
  return `urn:${kind}::${name}`;
}

export function isTargetOf(step: Run, { inputs }: Saved): boolean {
  return step.do === "destroy" && (step.target === undefined || inputs.package === step.target);
}

/** One Pulumi command. It stands in for `components/`, and gives the real providers what those would. */
export class PulumiCommand {
  readonly engine: Engine;
  /** In a preview, of all extensions. */
  readonly actions: Action[] = [];
  private readonly owner: string;
  /** All that the program declares, where the real one sends only what Pulumi may have skipped. */
  private readonly declarations: Declaration[];
  /** The program's. The providers, being another process, have a client of their own. */
  private readonly cluster: Cluster;

  constructor(
    private readonly step: Run,
    private readonly state: Saved[],
    link: FaultyLink,
    private readonly catalog: Catalog,
    private readonly preview = false,
  ) {
    const transport = memoryTransport((request) => link.send(request));
    const ofProviders = clusterOver(transport);
    const continueOnError = "continueOnError" in step && step.continueOnError !== undefined;
    const session = new Session({
      clusterFor: () => ofProviders,
      log: () => Promise.resolve(),
    });
    this.declarations = session.declarations;
    const providers = providersOf(session) as Record<ResourceKind, dynamic.ResourceProvider>;
    this.engine = new Engine(state, providers, { preview, continueOnError, oldestFirst: step.oldestFirst });
    this.owner = ownerOf(step.stack);
    this.cluster = clusterOver(transport);
  }

  run(program: Program): Promise<void> {
    const { step, engine } = this;
    if (step.do === "up") return engine.up(() => this.runProgram(program));
    return step.do === "refresh" ? engine.refresh() : engine.destroy((saved) => isTargetOf(step, saved));
  }

  /** Whatever waits for no other resource is planned before the first is created. */
  private async runProgram({ db, app, operands }: Program): Promise<void> {
    const facts = once(() => readFacts(this.cluster));
    const ofDb = db ? [urnOf("Claim", db.resource), urnOf("Installation", db.resource)] : [];
    const home = db ? await this.plan("db", db, facts) : operands.length > 0 ? await this.reference() : undefined;
    const waits = db && app?.waitsForDb;
    const early = app && !waits ? await this.plan("app", app, facts) : undefined;
    const prepared: Registration[] = [];
    for (const operand of operands) if (home) prepared.push(await this.prepare(operand, home, ofDb));
    if (db && home) await this.install(db, home, []);
    if (app && early) await this.install(app, early, []);
    if (app && waits && this.engine.hasFailed(ofDb))
      for (const kind of ["Claim", "Installation"] as const) this.engine.skip(urnOf(kind, app.resource));
    else if (app && waits) {
      const later = this.preview ? facts : () => readFacts(this.cluster);
      await this.install(app, await this.plan("app", app, later, home), ofDb);
    }
    for (const operand of prepared) await this.registerOperand(operand);
  }

  private blank(name: PackageName, resource: string): Outcome {
    return {
      package: name,
      urn: urnOf("Extension", resource),
      unknown: [],
      target: { connection: CONNECTION, cluster: this.cluster },
      upstream: { planned: [], pending: false },
      secrets: new Secrets(),
      dependencies: [],
      findings: [],
      tentative: false,
      acknowledged: [],
    };
  }

  private async plan(
    name: PackageName,
    spec: ExtensionSpec,
    read: () => Promise<ClusterFacts>,
    upstream?: Outcome,
  ): Promise<Outcome> {
    const { owner, preview } = this;
    const outcome = this.blank(name, spec.resource);
    this.declarations.push({ urn: outcome.urn, package: name });
    const planned = upstream?.plan && [{ ...upstream.plan.selection.target, package: upstream.package }];
    const pending = preview && upstream?.plan?.work !== undefined;
    try {
      const facts = await read();
      const selection = await this.catalog.select(name, extensionOptions(name, spec), { facts, planned });
      const context = {
        owner,
        preview,
        facts,
        planned,
        pending,
        secrets: outcome.secrets,
        startedAt: new Date().toISOString(),
      };
      const plan = await planExtension(selection, context);
      this.actions.push(...plan.actions);
      if (blockersOf(plan.findings).length > 0) throw new OlmError(blockersOf(plan.findings));
      return { ...outcome, facts, selection, plan, record: recordIn(facts, name) };
    } catch (error) {
      return this.blocked(outcome, error);
    }
  }

  private async reference(): Promise<Outcome> {
    const record = await readRecord(this.cluster, "db").catch((error: unknown) => this.engine.abort(messageOf(error)));
    if (!record?.installed) this.engine.abort("Extension.get failed, as db isn't installed.");
    return { ...this.blank("db", "db"), record };
  }

  /** An error that the product hasn't foreseen is a fault of its own, and ends the history. */
  private blocked(outcome: Outcome, error: unknown): Outcome {
    if (!(error instanceof OlmError)) throw error;
    this.engine.report(`${outcome.urn}: ${error.message}`);
    return { ...outcome, blocked: true };
  }

  private async install({ resource }: ExtensionSpec, outcome: Outcome, dependsOn: readonly string[]): Promise<void> {
    const claim = urnOf("Claim", resource);
    await this.register({ kind: "Claim", urn: claim, dependsOn, inputs: claimInputs(outcome, this.owner) });
    await this.register({
      kind: "Installation",
      urn: urnOf("Installation", resource),
      dependsOn: [claim, ...dependsOn],
      inputs: installationInputs(outcome, this.preview),
    });
  }

  private async prepare(spec: OperandSpec, home: Outcome, dependsOn: readonly string[]): Promise<Registration> {
    const { owner, preview, cluster } = this;
    const [urn, options] = [urnOf("Operand", spec.resource), operandOptions(spec)];
    this.declarations.push(declarationOf(urn, options));
    let handoff: OperandHandoff = { urn, owner, secrets: [], blocked: "it is blocked" };
    try {
      if (home.blocked) throw new OlmError("Its extension is blocked.");
      const isNew = home.plan !== undefined && !home.record?.installed;
      const {
        object: _object,
        findings,
        ...known
      } = await previewOperand(
        options,
        { ...home, cluster },
        { owner, preview, isNew, schemas: new OperandSchemas(), reads: new OperandReads(cluster, preview) },
      );
      if (blockersOf(findings).length > 0) throw new OlmError(blockersOf(findings));
      handoff = { ...known, urn, owner, secrets: [] };
    } catch (error) {
      this.blocked({ ...home, urn }, error);
    }
    return { kind: "Operand", urn, dependsOn, inputs: { connection: CONNECTION, handoff: JSON.stringify(handoff) } };
  }

  private async registerOperand(operand: Registration): Promise<void> {
    await this.register(operand);
    if (this.preview || this.engine.hasFailed([operand.urn])) return;
    const ref = this.state.find(({ urn, replaced }) => urn === operand.urn && !replaced)?.outputs.ref as ObjectRef;
    const quiet = (): void => undefined;
    const reporter = { progress: quiet, warn: quiet, conceal: quiet };
    await confirmOperand({ cluster: this.cluster, reporter, deadline: deadlineIn(20) }, ref).catch((error: unknown) =>
      this.engine.report(messageOf(error)),
    );
  }

  private async register(resource: Registration): Promise<void> {
    const unchecked = "continueOnError" in this.step && this.step.continueOnError === "and skip dependents";
    if (unchecked && this.engine.hasFailed(resource.dependsOn)) this.engine.skip(resource.urn);
    else await this.engine.register(resource);
  }
}
