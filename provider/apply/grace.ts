import { keyOf, type KubeObject } from "../k8s/objects.js";

/** Times how long the workloads of one hop have been stuck. */
export class Grace {
  private readonly stuckSince = new Map<string, number>();
  private readonly starting = new Set<string>();

  constructor(
    readonly seconds = 30,
    /** What is applied with them. Unset for an operand. */
    readonly declared?: readonly KubeObject[],
  ) {}

  /** Tells whether the workload's grace has run out. It starts over while another is starting, which may bring the cure. */
  note(workload: KubeObject, state: "ready" | "starting" | "stuck", now = Date.now()): boolean {
    const key = keyOf(workload);
    this.starting[state === "starting" ? "add" : "delete"](key);
    if (state !== "stuck" || this.starting.size > 0) this.stuckSince.delete(key);
    else if (!this.stuckSince.has(key)) this.stuckSince.set(key, now);
    const since = this.stuckSince.get(key);
    return since !== undefined && now - since >= this.seconds * 1000;
  }
}
