import type { KubeObject } from "../../provider/k8s/objects.js";
import { isTrue } from "../../provider/k8s/types.js";
import { ignoring, type Api } from "../cluster/api.js";
import { everythingIn } from "../cluster/snapshot.js";
import type { Result, Running } from "../processes.js";
import { waitFor } from "../wait.js";
import {
  customResourcesLost,
  foreignObjectsTouched,
  unrecordedObjects,
  untrueRecord,
  type Snapshot,
} from "./checks.js";
import { Injector, refusalText, type Fault, type Step } from "./injector.js";
import { usersWidget, widgetCrdName, type Version } from "./operator.js";
import type { Project } from "./project.js";
import type { FaultProxy } from "./proxy.js";

/** How long a command may take to reach all its faults. */
const PATIENCE_SECONDS = 600;

export interface Problem {
  /** Unset where it can't be told which package is to blame. */
  readonly package?: string;
  readonly text: string;
}

export interface Observation {
  readonly problems: Problem[];
  readonly snapshot: Snapshot;
  readonly steps: Injector["steps"];
}

function diagnosticsOf({ output }: Result): string {
  return output.slice(Math.max(output.indexOf("Diagnostics:"), 0)).slice(0, 8000);
}

/** Runs one stack's commands through the proxy, and checks after each what must hold at any moment. */
export class Trial {
  /** The packages that have a user's custom resource. */
  readonly inUse = new Set<string>();

  constructor(
    private readonly api: Api,
    private readonly proxy: FaultProxy,
    private readonly project: Project,
    readonly packages: readonly string[],
    private snapshot: Snapshot,
  ) {}

  async run(goal: Version | "destroy", fault?: Fault, planned?: ReadonlyMap<string, Step>): Promise<Observation> {
    const injector = new Injector(this.packages, fault, planned);
    this.proxy.intercept = injector.intercept;
    const running = goal === "destroy" ? this.project.destroy() : this.project.up(goal);
    const result = fault === "kill" ? await this.killWhenHeld(running, injector) : await running.result;
    const before = this.snapshot;
    const snapshot = await everythingIn(this.api);
    const general = [
      ...injector.strays.map((action) => `foreign object touched: ${action}`),
      ...foreignObjectsTouched(before, snapshot),
    ];
    if (injector.unfired.length > 0 || (result.code === 0) === (fault !== undefined))
      general.push(`Pulumi ended with status ${result.code}:\n${diagnosticsOf(result)}`);
    const problems = this.packages.flatMap((name) => {
      const isHidden = fault === "fail" && injector.fired.has(name) && !result.output.includes(refusalText(name));
      return [
        ...(injector.unfired.includes(name) ? ["the fault never fired"] : []),
        ...(isHidden ? ["Pulumi didn't report the refusal"] : []),
        ...customResourcesLost(name, before, snapshot, goal === "destroy"),
        ...unrecordedObjects(name, snapshot),
        ...untrueRecord(name, snapshot),
      ].map((text) => ({ package: name, text }));
    });
    this.snapshot = goal === "destroy" ? snapshot : [...snapshot, ...(await this.addUsersResources(snapshot))];
    return {
      problems: [...general.map((text) => ({ text })), ...problems],
      snapshot: this.snapshot,
      steps: injector.steps,
    };
  }

  private async killWhenHeld(running: Running, injector: Injector): Promise<Result> {
    let ended = false;
    void running.result.then(() => (ended = true));
    // A fault that hasn't fired by then is reported.
    await waitFor("the faults", () => ended || injector.unfired.length === 0, PATIENCE_SECONDS).catch(() => undefined);
    const result = await running.kill();
    await this.project.cancel();
    return result;
  }

  /** A user may create a custom resource as soon as its CRD is there, however the install ends. */
  private async addUsersResources(snapshot: Snapshot): Promise<KubeObject[]> {
    const usable = snapshot
      .filter((object) => isTrue(object, "Established") && !object.metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name);
    const names = this.packages.filter((name) => !this.inUse.has(name) && usable.includes(widgetCrdName(name)));
    for (const name of names) this.inUse.add(name);
    return Promise.all(
      names.map((name) => waitFor("a Widget", () => this.api.apply(usersWidget(name), "user").catch(ignoring(404)))),
    );
  }
}
