import { UnavailableError } from "../../provider/common/errors.js";
import type { ApiRequest } from "../../provider/kube/transport.js";
import type { MemoryApiServer } from "./api-server/index.js";
import { failure, forbidden, noSuchPath } from "./api-server/status.js";
import type { Write } from "./api-server/store.js";
import { act, type ActName } from "./user.js";

/** The writes among which a fault picks one. */
const MOMENTS = {
  write: () => true,
  delete: ({ method }) => method === "DELETE",
  "write to a CRD": ({ path }) => path.includes("/customresourcedefinitions"),
  "write to a Database": ({ path }) => path.includes("/databases"),
  "write to a Deployment": ({ path }) => path.includes("/deployments"),
  "write to a Secret": ({ path }) => path.includes("/secrets"),
  "write to a record": ({ path }) => path.startsWith("/apis/pulumi-olm.dev/"),
} satisfies Record<string, (request: ApiRequest) => boolean>;

export interface Moment {
  readonly at: keyof typeof MOMENTS;
  /** Counted from 1, within the run. */
  readonly nth: number;
}

export const WRITE_FAULTS = [
  // So is every repeat of it.
  "refused write",
  // The transport sends it again, and the caller gets the second answer.
  "lost answer",
  // It arrives, and the transport gives up on it.
  "lost answer, for good",
  // Neither it nor any later request arrives.
  "outage",
  "kill before a write",
  "kill after a write",
] as const;

export type Fault =
  | (Moment & { readonly fault: (typeof WRITE_FAULTS)[number] })
  | (Moment & { readonly fault: "write by the user"; readonly act: ActName })
  | { readonly fault: "403 on reads" | "403 on lists" | "404 on lists"; readonly of: string };

function isWrite({ method = "GET", path, query }: ApiRequest): boolean {
  return method !== "GET" && !query?.dryRun && !path.startsWith("/apis/authorization.k8s.io/");
}

function unreachable(): Error {
  return new UnavailableError("The cluster can't be reached.");
}

/** Another run starts at a write, which waits for `start`. */
export interface Interruption extends Moment {
  start(): Promise<void>;
}

/** The way from one run of Pulumi to the API server, with that run's faults on it. */
export class FaultyLink {
  /** The faults that have had an effect. */
  readonly fired = new Set<Fault>();
  /** What its requests and its faults have written. Another run may be writing too. */
  readonly writes: Write[] = [];
  private readonly death = Promise.withResolvers<void>();
  /** Resolves when the run is killed. No request is answered after that. */
  readonly killed = this.death.promise;
  private state: "up" | "down" | "killed" = "up";
  private readonly seen = new Map<Moment, number>();
  private readonly refused = new Set<string>();

  constructor(
    private readonly server: MemoryApiServer,
    private readonly faults: readonly Fault[],
    private readonly interruption?: Interruption,
  ) {}

  send(request: ApiRequest): unknown {
    if (this.state === "killed") return new Promise(() => undefined);
    if (this.state === "down") throw unreachable();
    if (!isWrite(request)) return this.read(request);
    if (!this.interruption || !this.isDue(this.interruption, request)) return this.write(request);
    return this.interruption.start().then(() => this.send(request));
  }

  private deliver(request: ApiRequest): unknown {
    return this.noting(() => this.server.handle(request, "pulumi-olm"));
  }

  private noting<T>(work: () => T): T {
    const { log } = this.server.store;
    const from = log.length;
    try {
      return work();
    } finally {
      this.writes.push(...log.slice(from));
    }
  }

  private read(request: ApiRequest): unknown {
    if (this.faults.length === 0) return this.deliver(request);
    const route =
      request.method === undefined || request.method === "GET" ? this.server.routeOf(request.path) : undefined;
    for (const fault of this.faults) {
      if (!("of" in fault) || fault.of !== route?.type.kind) continue;
      if (route.name !== undefined && fault.fault !== "403 on reads") continue;
      this.fired.add(fault);
      throw fault.fault === "404 on lists"
        ? noSuchPath()
        : forbidden(route.type, route.name ?? "", "it may not be read");
    }
    return this.deliver(request);
  }

  private isDue(fault: Moment, request: ApiRequest): boolean {
    if (!MOMENTS[fault.at](request)) return false;
    this.seen.set(fault, (this.seen.get(fault) ?? 0) + 1);
    return this.seen.get(fault) === fault.nth;
  }

  private write(request: ApiRequest): unknown {
    const due = this.faults.filter((fault) => "at" in fault && this.isDue(fault, request));
    for (const fault of due)
      if ("act" in fault && this.noting(() => act(this.server, fault.act))) this.fired.add(fault);
    const fault = due.find((each) => !("act" in each));
    if (fault) this.fired.add(fault);
    const key = `${request.method} ${request.path}`;
    if (fault?.fault === "refused write") this.refused.add(key);
    if (this.refused.has(key)) throw failure(403, "Forbidden", "a policy forbids it");
    if (!fault) return this.deliver(request);
    if (fault.fault !== "outage" && fault.fault !== "kill before a write") this.deliverUnanswered(request);
    if (fault.fault === "lost answer, for good") throw unreachable();
    if (fault.fault === "outage") this.state = "down";
    else if (fault.fault !== "lost answer") this.kill();
    return this.state === "up" ? this.deliver(request) : this.send(request);
  }

  private deliverUnanswered(request: ApiRequest): void {
    try {
      this.deliver(request);
    } catch {
      // A refusal is lost like any other answer.
    }
  }

  private kill(): void {
    this.state = "killed";
    this.death.resolve();
  }
}
