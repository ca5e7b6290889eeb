import type { dynamic } from "@pulumi/pulumi";
import type { Catalog } from "../../components/catalog.js";
import { Extension } from "../../components/extension.js";
import type { ExtensionArgs } from "../../components/extension-args.js";
import { ExtensionSet } from "../../components/extension-set.js";
import { Operand } from "../../components/operand.js";
import { extensionOutcome } from "../../components/outcome.js";
import { currentRun } from "../../components/program-run.js";
import type { MemberArgs } from "../../components/set-args.js";
import { clusterOver } from "../../provider/kube/cluster.js";
import type { Action } from "../../provider/model/action.js";
import { refusingEdits } from "../../provider/resources/edited-inputs.js";
import { providersOf } from "../../provider/resources/index.js";
import type { ResourceKind } from "../../provider/resources/protocol.js";
import { Session } from "../../provider/resources/session.js";
import { memoryTransport, type MemoryTransport } from "./api-server/index.js";
import { Engine, type Saved } from "./engine.js";
import type { FaultyLink } from "./faults.js";
import type { Run } from "./history.js";
import { Monitor } from "./monitor.js";
import type { PackageName } from "./operators.js";
import { extensionOptions, operandOptions, type ExtensionSpec, type Program } from "./program.js";

export function isTargetOf(step: Run, { inputs }: Saved): boolean {
  return step.do === "destroy" && (step.target === undefined || inputs.package === step.target);
}

type Extensions = Partial<Record<PackageName, Extension>>;

function declareSet(db: ExtensionSpec, app: ExtensionSpec | undefined, catalogs: Catalog[]): Extensions {
  const extensions = { db: extensionOptions(db), ...(app && { app: extensionOptions(app) }) };
  return new ExtensionSet(`set-${db.resource}`, { catalogs, extensions: extensions as Record<string, MemberArgs> })
    .extensions;
}

function declareEach({ db, app }: Program, catalogs: Catalog[]): Extensions {
  const declare = (name: PackageName, spec: ExtensionSpec, dependsOn?: Extension): Extension =>
    new Extension(
      spec.resource,
      { ...(extensionOptions(spec) as ExtensionArgs), package: name, catalogs },
      { dependsOn },
    );
  const ofDb = db && declare("db", db);
  return { db: ofDb, app: app && declare("app", app, app.waitsForDb ? ofDb : undefined) };
}

/** One Pulumi command: the real components in the program, and the real providers behind the engine. */
export class PulumiCommand {
  readonly engine: Engine;
  /** In a preview, of all extensions. */
  readonly actions: Action[] = [];
  private readonly transport: MemoryTransport;

  constructor(
    private readonly step: Run,
    state: Saved[],
    link: FaultyLink,
    private readonly catalog: Catalog,
    preview = false,
  ) {
    this.transport = memoryTransport((request) => link.send(request));
    const cluster = clusterOver(this.transport);
    const session = new Session({ clusterFor: () => cluster, log: () => Promise.resolve() });
    const providers = Object.fromEntries(
      Object.entries(providersOf(session)).map(([kind, provider]) => [
        kind,
        refusingEdits(kind as ResourceKind, provider as dynamic.ResourceProvider),
      ]),
    ) as Record<ResourceKind, dynamic.ResourceProvider>;
    const continueOnError = step.do === "up" ? step.continueOnError : undefined;
    this.engine = new Engine(state, providers, { preview, continueOnError, oldestFirst: step.oldestFirst });
  }

  run(program: Program): Promise<void> {
    const { step, engine } = this;
    if (step.do === "up") return engine.up(() => new Monitor(engine, step.stack).run(() => this.declare(program)));
    return step.do === "refresh" ? engine.refresh() : engine.destroy((saved) => isTargetOf(step, saved));
  }

  private declare(program: Program): void {
    // The program, being another process than the providers, has a client of its own.
    const cluster = clusterOver(this.transport);
    Object.assign(currentRun(), { clusterFor: () => cluster });
    const catalogs = [this.catalog];
    const { db, app } = program.db?.inSet
      ? declareSet(program.db, program.app, catalogs)
      : declareEach(program, catalogs);
    for (const extension of [db, app])
      void extension?.[extensionOutcome].then(({ plan }) => this.actions.push(...(plan?.actions ?? [])));
    if (program.operands.length === 0) return;
    const extension = db ?? Extension.get("db");
    for (const spec of program.operands) new Operand(spec.resource, { ...operandOptions(spec), extension });
  }
}
