import { OlmError } from "../../provider/common/errors.js";
import type { ObjectRef } from "../../provider/k8s/objects.js";
import { everythingIn } from "../cluster/snapshot.js";
import type { Sandbox } from "../index.js";
import { waitFor } from "../wait.js";
import { divergences, shapeOf, type Shape } from "./checks.js";
import type { Step } from "./injector.js";
import { OPERATIONS, titleOf, type Batch, type Case, type Operation } from "./matrix.js";
import { BYSTANDER, packageName, widgetCrdName } from "./operator.js";
import { Project } from "./project.js";
import type { FaultProxy } from "./proxy.js";
import { Trial, type Problem } from "./trial.js";
import { createsSharedCrd, SHARED_CRDS } from "./writes.js";

const GOALS = { install: "1.0.0", upgrade: "3.0.0", removal: "destroy" } as const;

/** What a run without faults does, and what it leaves. */
export interface Reference {
  readonly writes: Readonly<Record<Operation, readonly Step[]>>;
  readonly shapes: Readonly<Record<Operation, Shape>>;
}

export interface Verdict {
  readonly title: string;
  /** Unset for a command without faults, which is reported only where it goes wrong. */
  readonly of?: Case;
  readonly problems: readonly string[];
}

/** After `destroy`, a CRD stays at whichever version it had reached, with the user's resource. */
function remainsOf(shape: Shape): Shape {
  return new Map(
    [...shape].map(([key, content]) => [key, content.includes("owner.pulumi-olm.dev") ? "owned" : "free"]),
  );
}

function crdRef(name: string): ObjectRef {
  return { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name };
}

/** Takes batches through one cluster, one after another, each with a stack and packages of its own. */
export class Campaign {
  private serial = 0;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly proxy: FaultProxy,
  ) {}

  async reference(): Promise<Reference> {
    await this.sandbox.api.apply(BYSTANDER, "somebody-else");
    const trial = await this.newTrial(1);
    const [name = ""] = trial.packages;
    const observe = async (operation: Operation): Promise<[Step[], Shape]> => {
      const { problems, steps, snapshot } = await trial.run(GOALS[operation]);
      if (problems.length > 0)
        throw new OlmError([`The ${operation} fails even without faults.`, ...problems.map(({ text }) => text)]);
      return [steps.get(name) ?? [], shapeOf(name, snapshot)];
    };
    const [install, upgrade, removal] = [await observe("install"), await observe("upgrade"), await observe("removal")];
    const unexpected = [...removal[1].keys()].filter(
      (key) => !/^(CustomResourceDefinition widgets\.|Widget )/.test(key),
    );
    if (unexpected.length > 0) throw new OlmError(`Even without faults, destroy leaves ${unexpected.join(", ")}.`);
    await this.deleteCrds(trial.packages.map(widgetCrdName));
    return {
      writes: { install: install[0], upgrade: upgrade[0], removal: removal[0] },
      shapes: { install: install[1], upgrade: upgrade[1], removal: removal[1] },
    };
  }

  async *run(batch: Batch, reference: Reference): AsyncGenerator<Verdict> {
    if (batch.install.some(({ action }) => createsSharedCrd(action))) await this.deleteCrds(SHARED_CRDS);
    const trial = await this.newTrial(Math.max(...OPERATIONS.map((operation) => batch[operation].length)));
    const isAbandoned = batch.install[0]?.next === "destroy";
    if (batch.install.length + batch.upgrade.length > 0) yield* this.operate(trial, "install", batch, reference);
    if (batch.upgrade.length > 0) yield* this.operate(trial, "upgrade", batch, reference);
    else if (batch.removal.length > 0)
      yield* verdicts("a run without faults", (await trial.run(GOALS.upgrade)).problems);
    if (!isAbandoned) yield* this.operate(trial, "removal", batch, reference);
    await this.deleteCrds(trial.packages.map(widgetCrdName));
  }

  /** One command with the faults, and the next without. */
  private async *operate(
    trial: Trial,
    operation: Operation,
    batch: Batch,
    { shapes }: Reference,
  ): AsyncGenerator<Verdict> {
    const cases = batch[operation];
    const planned = new Map(cases.map((each, index) => [trial.packages[index] ?? "", each]));
    const faulted = cases[0] && (await trial.run(GOALS[operation], cases[0].fault, planned));
    const goal = cases[0]?.next === "destroy" ? "destroy" : GOALS[operation];
    const next = await trial.run(goal);
    const diverging = trial.packages.flatMap((name) => {
      const shape = shapeOf(name, next.snapshot);
      const texts =
        goal === "destroy"
          ? divergences(remainsOf(shape), trial.inUse.has(name) ? remainsOf(shapes.removal) : new Map())
          : divergences(shape, shapes[operation]);
      return texts.map((text) => ({ package: name, text }));
    });
    const problems = [...(faulted?.problems ?? []), ...next.problems, ...diverging];
    for (const [name, each] of planned) {
      const own = problems.filter((problem) => problem.package === name);
      yield { title: titleOf(each), of: each, problems: own.map(({ text }) => text) };
    }
    yield* verdicts(
      `the stack's ${operation}`,
      problems.filter((problem) => !planned.has(problem.package ?? "")),
    );
  }

  private async newTrial(size: number): Promise<Trial> {
    const { sandbox, proxy } = this;
    const packages = Array.from({ length: size }, () => packageName(++this.serial));
    const project = await Project.create(sandbox, proxy.kubeconfig, packages);
    return new Trial(sandbox.api, proxy, project, packages, await everythingIn(sandbox.api));
  }

  private async deleteCrds(names: readonly string[]): Promise<void> {
    const { api } = this.sandbox;
    await Promise.all(names.map((name) => api.delete(crdRef(name))));
    for (const name of names) await waitFor(`${name} to go`, async () => !(await api.get(crdRef(name))));
  }
}

function verdicts(title: string, problems: readonly Problem[]): Verdict[] {
  const texts = problems.map((problem) => (problem.package ? `${problem.package}: ${problem.text}` : problem.text));
  return texts.length > 0 ? [{ title, problems: texts }] : [];
}
