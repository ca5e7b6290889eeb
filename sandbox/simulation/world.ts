import type { Catalog } from "../../components/catalog.js";
import { compareText } from "../../provider/common/json.js";
import type { KubeObject } from "../../provider/k8s/objects.js";
import type { Action } from "../../provider/model/action.js";
import { MemoryApiServer } from "./api-server/index.js";
import { Store } from "./api-server/store.js";
import type { VirtualTime } from "./clock.js";
import { withDependents, type Saved } from "./engine.js";
import { FaultyLink, type Interruption } from "./faults.js";
import type { History, Run, Step, Up } from "./history.js";
import { installedVersion, isMarkedAs, recordIn, uidOf } from "./inspect.js";
import {
  departuresFrom,
  divergences,
  leftovers,
  leftWithout,
  notRolledBack,
  reasonsToFail,
  refusedLate,
  restoredForUser,
  strandedOperands,
  unfinished,
  unlisted,
} from "./invariants.js";
import { BROKEN_VERSION, PACKAGES } from "./operators.js";
import { either, lossesIn, NO_RIGHTS, rightsAfter, subjectOf, type Rights, type Witnessed } from "./oracle.js";
import { DEFAULTS, EDITS, EMPTY, rivalOf, STACKS, type EditName, type Program, type StackName } from "./program.js";
import { isTargetOf, PulumiCommand } from "./pulumi.js";
import { act } from "./user.js";

/** An invariant doesn't hold. */
export class Violation extends Error {}

export interface Surroundings {
  readonly catalog: Catalog;
  readonly time: VirtualTime;
  /** Hears of each kind of step, fault and check that has occurred. */
  readonly count: (what: string) => void;
  /** Hears what each step did. */
  readonly trace?: (run: Witnessed) => void;
}

interface Played extends Witnessed {
  readonly succeeded: boolean;
}

/** How long a run's write waits for the run that starts at it, in ms. That one may be waiting for its lock. */
const HEAD_START = 3000;

function insist(problems: readonly string[]): void {
  if (problems.length > 0) throw new Violation(problems.join("\n"));
}

function broken(program: Program, how: Up["breaks"]): Program {
  if (!how || !program.db) return program;
  return {
    ...program,
    db: { ...program.db, ...(how === "image" ? { missingImage: true } : { version: BROKEN_VERSION }) },
  };
}

/** A cluster and two stacks. Each step throws `Violation` where it breaks an invariant. */
export class World {
  /** In virtual time. A copy goes on from there. */
  endedAt?: number;
  private readonly server: MemoryApiServer;
  private readonly programs: Record<StackName, Program>;
  private readonly states: Record<StackName, Saved[]>;
  private readonly forgotten: Set<string>;
  private rights: Rights;
  private lastStack: StackName;

  /** An empty one, or a copy of `original`. */
  constructor(
    private readonly surroundings: Surroundings,
    original?: World,
  ) {
    this.server = new MemoryApiServer(original?.server);
    this.programs = { prod: EMPTY, other: EMPTY, ...original?.programs };
    this.states = { prod: original?.states.prod.slice() ?? [], other: original?.states.other.slice() ?? [] };
    this.forgotten = new Set(original?.forgotten);
    this.rights = original?.rights ?? NO_RIGHTS;
    this.lastStack = original?.lastStack ?? "prod";
  }

  async take(step: Step): Promise<void> {
    const { store } = this.server;
    if (step.do === "user") {
      if (!act(this.server, step.act)) return;
      this.surroundings.count(`the user ${step.act}`);
      // An operand whose create never returned is in no state, and only a removal that has the record looks for it.
      const isOfRecord = (each: KubeObject): boolean =>
        isMarkedAs(each, "db") || each.metadata.annotations?.["pulumi-olm.dev/operand-pending"] === "db";
      if (recordIn(store, "db")) return;
      for (const object of store.filter(isOfRecord)) this.forgotten.add(uidOf(object));
      // Only the record said which of the stacks that have db in their state took it last.
      const { holders, crdsOnRemove } = this.rights;
      const claimants = STACKS.filter((stack) =>
        this.states[stack].some(({ kind, inputs }) => kind === "Installation" && inputs.package === "db"),
      );
      if (claimants.some((stack) => !holders.db?.includes(stack)) || claimants.length > 1)
        this.rights = {
          holders: { ...holders, db: [...claimants, ...(holders.db ?? [])] },
          crdsOnRemove: [...crdsOnRemove, "deleteIfUnused"],
        };
      return;
    }
    this.lastStack = step.stack;
    await (step.do === "up" ? this.up(step) : this.run(step, this.staying(step)));
  }

  async end(ending: History["ending"]): Promise<void> {
    if (ending === "converge") await this.converge(this.lastStack);
    if (ending === "tear down") await this.tearDown();
    this.endedAt = Date.now();
  }

  private staying(step: Run): Program {
    const program = this.programs[step.stack];
    if (step.do !== "destroy") return program;
    if (step.target === undefined) return EMPTY;
    // `--target-dependents` goes by the state, which may be behind the program.
    const state = this.states[step.stack];
    const going = withDependents(
      state,
      state.filter((saved) => isTargetOf(step, saved)),
    );
    // A Claim whose Installation never succeeded doesn't keep what a targeted one has installed.
    const uninstalled = going.flatMap((resource) => subjectOf({ resource }) ?? []);
    const left = state
      .filter((saved) => !going.includes(saved))
      .filter(({ kind, inputs }) => kind !== "Claim" || !uninstalled.includes(String(inputs.package)))
      .map((resource) => subjectOf({ resource }) ?? String(resource.inputs.package));
    const [db, app] = PACKAGES.map((name) => (left.includes(name) ? (program[name] ?? DEFAULTS[name]) : undefined));
    const operands = left.flatMap((name) => (name?.startsWith("of-") ? { resource: name, name, size: 1 } : []));
    return { db, app, operands };
  }

  /** Nobody asks for a version below the installed one. */
  private caughtUp(program: Program): Program {
    return PACKAGES.reduce((edited, name) => {
      const [spec, version = ""] = [edited[name], installedVersion(this.server.store, name)];
      return spec && compareText(spec.version, version) < 0 ? { ...edited, [name]: { ...spec, version } } : edited;
    }, program);
  }

  private edited(stack: StackName, edits: readonly EditName[]): Program {
    const edited = edits.reduce((program, name) => {
      const next = EDITS[name](program, stack, this.programs[rivalOf(stack)]);
      if (JSON.stringify(next) !== JSON.stringify(program)) this.surroundings.count(`edit: ${name}`);
      return next;
    }, this.caughtUp(this.programs[stack]));
    return this.caughtUp(edited);
  }

  private async up(step: Up): Promise<boolean> {
    const { stack } = step;
    const { count } = this.surroundings;
    const edited = this.edited(stack, step.edits ?? []);
    const program = broken(edited, step.breaks);
    if (step.breaks && program.db) count(`edit: break the ${step.breaks}`);
    const previewed = step.preview ? (await this.preview(stack, program)).actions : undefined;
    const succeeded = await this.run(step, program, previewed);
    if (succeeded || !step.undo) this.programs[stack] = edited;
    return succeeded;
  }

  private async preview(stack: StackName, program: Program): Promise<{ actions?: Action[]; changes: string[] }> {
    const { catalog, time, count } = this.surroundings;
    const { log } = this.server.store;
    const writes = log.length;
    const link = new FaultyLink(this.server, []);
    const command = new PulumiCommand({ do: "up", stack }, this.states[stack], link, catalog, true);
    await time.run(command.run(program));
    count("preview");
    insist(log.length > writes ? ["the preview wrote to the cluster"] : []);
    const { calls, errors } = command.engine;
    const changes = [...calls.map(({ method, resource }) => `${method} ${resource.urn}`), ...errors];
    return { actions: errors.length === 0 ? command.actions : undefined, changes };
  }

  /** Tells whether Pulumi reported success. */
  private async run(step: Run, declared: Program, previewed?: readonly Action[]): Promise<boolean> {
    const { time, count } = this.surroundings;
    let rival: Promise<Played> | undefined;
    const interruption = step.meanwhile && {
      ...step.meanwhile,
      start: async (): Promise<void> => {
        const stack = rivalOf(step.stack);
        this.programs[stack] = this.edited(stack, step.meanwhile ? [step.meanwhile.edit] : []);
        rival = this.play({ do: "up", stack }, this.programs[stack]);
        await Promise.race([rival, new Promise((resolve) => setTimeout(resolve, HEAD_START))]);
      },
    };
    const [own, other] = await time.run(
      this.play(step, declared, interruption).then(async (played) => [played, await rival] as const),
    );
    // Each of two runs is to the other what a fault is.
    const runs = other ? [other, own].map((run) => ({ ...run, faulted: true })) : [own];
    if (other) count("two runs at once");
    this.judge(runs);
    if (!other && !own.faulted && step.do !== "refresh") this.judgeHealthy(own, previewed);
    return own.succeeded;
  }

  private async play(step: Run, declared: Program, interruption?: Interruption): Promise<Played> {
    const { catalog, count } = this.surroundings;
    const { stack, faults = [] } = step;
    const after = this.server.store;
    const before = new Store(after);
    const link = new FaultyLink(this.server, faults, interruption);
    const command = new PulumiCommand(step, this.states[stack], link, catalog);
    const ended = await Promise.race([command.run(declared).then(() => true), link.killed]);
    const { calls, errors } = command.engine;
    const partial = step.do === "destroy" && step.target !== undefined;
    const succeeded = ended === true && errors.length === 0;
    count(`${step.do}${partial ? " --target" : ""}: ${succeeded ? "succeeded" : ended ? "failed" : "killed"}`);
    for (const { fault } of link.fired) count(`fault: ${fault}`);
    const faulted = link.fired.size > 0;
    return { stack, declared, calls, errors, faulted, before, after, writes: link.writes, succeeded };
  }

  /** One run, or two that overlapped. */
  private judge(runs: readonly Witnessed[]): void {
    const { store } = this.server;
    for (const run of runs) this.surroundings.trace?.(run);
    const [first, second] = runs.map((run) => rightsAfter(this.rights, run)) as [Rights, Rights?];
    const during = second ? either(this.rights, either(first, second)) : this.rights;
    for (const restored of runs.flatMap(restoredForUser)) this.forgotten.add(uidOf(restored));
    insist([
      ...runs.flatMap((run) => [...lossesIn(run, during), ...leftWithout(run)]),
      ...unlisted(store, this.forgotten),
    ]);
    this.rights = second ? during : first;
    for (const operand of runs.flatMap(strandedOperands)) this.forgotten.add(uidOf(operand));
  }

  private judgeHealthy(run: Witnessed, previewed?: readonly Action[]): void {
    const { count } = this.surroundings;
    const { errors } = run;
    if (errors.length > 0) {
      const reasons = reasonsToFail(run);
      insist(reasons.length === 0 ? errors.map((error) => `a healthy run failed: ${error}`) : []);
      for (const reason of reasons) count(`failed, as ${reason}`);
      insist([...refusedLate(run), ...notRolledBack(run)]);
      return;
    }
    insist(unfinished(run));
    if (previewed && !run.calls.some(({ method, resource }) => method === "delete" && resource.kind !== "Operand")) {
      // Pulumi previews no delete with its provider, so a removal has no previewed actions.
      insist(departuresFrom(previewed, run.writes));
      if (previewed.length > 0) count("checked: the update did as previewed");
    }
  }

  private async converge(stack: StackName): Promise<void> {
    await this.run({ do: "refresh", stack }, this.programs[stack]);
    if (!(await this.up({ do: "up", stack }))) return;
    const program = this.programs[stack];
    const { changes } = await this.preview(stack, program);
    insist([
      ...divergences(this.server.store, program, this.forgotten),
      ...changes.map((change) => `a second preview isn't empty: ${change}`),
    ]);
    this.surroundings.count("checked: the cluster converged");
  }

  /** Either stack may hold what keeps the other from going. */
  private async tearDown(): Promise<void> {
    for (const stack of [...STACKS.toReversed(), "other" as const])
      if (this.states[stack].length > 0) await this.run({ do: "destroy", stack }, EMPTY);
    if (STACKS.some((stack) => this.states[stack].length > 0)) return;
    insist(leftovers(this.server.store, this.forgotten));
    this.surroundings.count("checked: nothing was left");
  }
}
