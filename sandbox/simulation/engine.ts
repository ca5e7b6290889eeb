import type { dynamic } from "@pulumi/pulumi";
import { messageOf } from "../../provider/common/errors.js";
import type { JsonObject } from "../../provider/common/json.js";
import type { ResourceKind } from "../../provider/resources/protocol.js";
import { same } from "./api-server/values.js";
import type { Up } from "./history.js";

export interface Registration {
  readonly urn: string;
  readonly kind: ResourceKind;
  readonly dependsOn: readonly string[];
  readonly inputs: JsonObject;
}

/** One resource in a stack's state. */
export interface Saved extends Registration {
  readonly id: string;
  readonly outputs: JsonObject;
  /** Its last create or update failed after it had changed something, so the next run updates it. */
  readonly failed?: boolean;
  /** Its replacement has been created. */
  readonly replaced?: boolean;
}

/** A create, update or delete, or any call that failed. */
export interface Call {
  readonly method: "check" | "diff" | "create" | "update" | "delete" | "read";
  readonly resource: Registration;
  /** Unset until it returns, and for ever in a run that is killed. */
  outcome?: "done" | "failed";
}

export interface Flags {
  readonly preview?: boolean;
  readonly continueOnError?: Up["continueOnError"];
  readonly oldestFirst?: boolean;
}

/** A run ends at its first failure, unless it continues on errors. */
class Stopped extends Error {}

/** What crosses gRPC. */
function sent<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

export function withDependents(state: readonly Saved[], roots: readonly Saved[]): Saved[] {
  const all = state.filter((saved) => roots.includes(saved) || roots.some(({ urn }) => saved.dependsOn.includes(urn)));
  return all.length > roots.length ? withDependents(state, all) : all;
}

/**
 * One run of Pulumi's engine, as with `--parallel 1`. It saves what a call returns only when the call does, and
 * deletes what the program hasn't registered once the program has ended.
 */
export class Engine {
  readonly calls: Call[] = [];
  readonly errors: string[] = [];
  private readonly registered = new Set<Saved>();
  /** The URNs that failed, or were skipped as they depend on one that did. */
  private readonly broken = new Set<string>();

  constructor(
    /** Changed in place, unless it is a preview. Dependencies come before their dependents. */
    private readonly state: Saved[],
    private readonly providers: Record<ResourceKind, dynamic.ResourceProvider>,
    readonly flags: Flags,
  ) {}

  /** An error that the program logs. The run goes on, and fails in the end. */
  report(error: string): void {
    this.errors.push(error);
  }

  /** The program throws, so nothing is deleted. */
  abort(error: string): never {
    this.report(error);
    throw new Stopped();
  }

  hasFailed(urns: readonly string[]): boolean {
    return urns.some((urn) => this.broken.has(urn));
  }

  async up(program: () => Promise<void>): Promise<void> {
    await this.untilStopped(async () => {
      await program();
      await this.deleteAll(
        this.state.filter((saved) => !this.registered.has(saved) && (saved.replaced ?? !this.broken.has(saved.urn))),
      );
    });
  }

  async destroy(isTarget: (saved: Saved) => boolean): Promise<void> {
    await this.untilStopped(() => this.deleteAll(withDependents(this.state, this.state.filter(isTarget))));
  }

  async refresh(): Promise<void> {
    for (const saved of [...this.state]) {
      const read = await this.call("read", saved, (provider) => provider.read?.(saved.id, sent(saved.outputs)));
      if (read?.id) this.save(saved, { ...saved, outputs: read.props as JsonObject });
      else if (read) this.save(saved, undefined);
    }
  }

  /** What the program learns of the resource: nothing, in a preview that would change it. */
  async register(given: Registration): Promise<Saved | undefined> {
    const calls = this.calls.length;
    if (this.flags.continueOnError === "and skip dependents" && this.hasFailed(given.dependsOn))
      this.broken.add(given.urn);
    else await this.converge(given);
    return this.flags.preview && this.calls.length > calls ? undefined : this.current(given.urn);
  }

  /** A resource that the program only reads. */
  async read(resource: Registration, id: string): Promise<void> {
    await this.call("read", resource, (provider) => provider.read?.(id, sent(resource.inputs)));
  }

  private current(wanted: string): Saved | undefined {
    return this.state.find(({ urn, replaced }) => urn === wanted && !replaced);
  }

  private async converge(given: Registration): Promise<void> {
    const old = this.current(given.urn);
    const { resource, step } = await this.plan(given, old);
    if (this.hasFailed(resource.dependsOn)) return void this.broken.add(resource.urn);
    if (old && step === "same") return this.keep(old, { ...old, ...resource });
    if (this.flags.preview) {
      if (old) this.registered.add(old);
      return void this.calls.push({ method: step === "update" ? "update" : "create", resource });
    }
    const updated = step === "update" ? old : undefined;
    const keep = (id: string, outputs: JsonObject, failed?: true): void => {
      if (old && !updated) this.save(old, { ...old, replaced: true });
      // A failed update leaves the old inputs.
      this.keep(updated, { ...resource, ...(failed && updated && { inputs: updated.inputs }), id, outputs, failed });
    };
    await this.call(updated ? "update" : "create", resource, async (provider) => {
      try {
        const inputs = sent(resource.inputs);
        const result = updated
          ? { id: updated.id, ...(await provider.update?.(updated.id, sent(updated.outputs), inputs)) }
          : await provider.create(inputs);
        keep(result.id, result.outs as JsonObject);
      } catch (error) {
        const { id, properties } = error as { id?: string; properties?: JsonObject };
        if (id && properties) keep(id, properties, true);
        throw error;
      }
    });
    this.stopAfterFailure();
  }

  private async plan(
    given: Registration,
    old: Saved | undefined,
  ): Promise<{ resource: Registration; step: "create" | "update" | "replace" | "same" }> {
    const resource = await this.check(given, old?.inputs);
    if (!old) return { resource, step: "create" };
    const diff = await this.call("diff", resource, (provider) =>
      provider.diff?.(old.id, sent(old.outputs), sent(resource.inputs)),
    );
    if (!diff) throw new Stopped();
    if (diff.replaces?.length) return { resource: await this.check(given, undefined), step: "replace" };
    return { resource, step: (diff.changes ?? !same(old.inputs, resource.inputs)) || old.failed ? "update" : "same" };
  }

  /** A failed check ends any run. */
  private async check(given: Registration, olds: JsonObject = {}): Promise<Registration> {
    const inputs = await this.call("check", given, async (provider) => {
      const checked = await provider.check?.(sent(olds), sent(given.inputs));
      if (checked?.failures?.length) throw new Error(checked.failures.map(({ reason }) => reason).join("\n"));
      return sent(checked?.inputs as JsonObject);
    });
    if (!inputs) throw new Stopped();
    return { ...given, inputs };
  }

  private async deleteAll(condemned: readonly Saved[]): Promise<void> {
    const left = this.flags.oldestFirst ? [...condemned] : condemned.toReversed();
    while (left.length > 0) {
      const free = left.findIndex(({ urn }) => !left.some(({ dependsOn }) => dependsOn.includes(urn)));
      const [saved] = left.splice(free, 1) as [Saved];
      if (this.flags.preview) this.calls.push({ method: "delete", resource: saved });
      // What a failed resource depends on stays.
      if (
        this.flags.preview ||
        withDependents(this.state, [saved]).some((each) => each !== saved && this.broken.has(each.urn))
      )
        continue;
      await this.call("delete", saved, async (provider) => {
        await provider.delete?.(saved.id, sent(saved.outputs));
        this.save(saved, undefined);
      });
      this.stopAfterFailure();
    }
  }

  private async call<T>(
    method: Call["method"],
    resource: Registration,
    send: (provider: dynamic.ResourceProvider) => Promise<T> | undefined,
  ): Promise<T | undefined> {
    const call: Call = { method, resource };
    const changes = ["create", "update", "delete"].includes(method);
    if (changes) this.calls.push(call);
    try {
      const result = await send(this.providers[resource.kind]);
      call.outcome = "done";
      return result;
    } catch (error) {
      if (!changes) this.calls.push(call);
      call.outcome = "failed";
      this.report(`${method} ${resource.urn}: ${messageOf(error)}`);
      this.broken.add(resource.urn);
      return undefined;
    }
  }

  private keep(old: Saved | undefined, saved: Saved): void {
    this.registered.add(this.flags.preview && old ? old : saved);
    this.save(old, saved);
  }

  private save(old: Saved | undefined, saved: Saved | undefined): void {
    if (this.flags.preview) return;
    this.state.splice(old ? this.state.indexOf(old) : this.state.length, old ? 1 : 0, ...(saved ? [saved] : []));
  }

  private stopAfterFailure(): void {
    if (this.broken.size > 0 && !this.flags.continueOnError) throw new Stopped();
  }

  private async untilStopped(work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => {
      if (!(error instanceof Stopped)) throw error;
    });
  }
}
