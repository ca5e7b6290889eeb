import { messageOf, OlmError } from "../common/errors.js";
import { canonicalJson, isObject, LargeInteger, parseJson, type JsonObject } from "../common/json.js";
import { printable } from "../common/printable.js";
import { Secrets } from "../common/secrets.js";
import { UNKNOWN } from "../common/unknown.js";
import { clusterPool, type Cluster } from "../kube/cluster.js";
import type { Connection } from "../kube/kubeconfig.js";
import { EngineReporter } from "./engine.js";
import type { Handoff } from "./protocol.js";

/** Inputs as the engine hands them over: `connection` is a secret JSON text. */
export interface Inputs extends JsonObject {
  readonly connection: string;
  readonly handoff?: string;
}

/** What every resource on a cluster keeps, since `read` and `delete` get nothing else. */
export interface State {
  /** Under the same key as the input, which is what keeps it secret. */
  readonly connection: string;
  readonly clusterIdentity?: string;
  readonly messagesTo: string;
}

const clusterFor = clusterPool();

/** A failure travels in an HTTP/2 header, which has a size limit. */
const LONGEST_ERROR = 6000;

/** A failure after which Pulumi must still save the resource. */
export class PartialFailure extends OlmError {
  constructor(
    cause: unknown,
    readonly id: string,
    readonly state: object,
  ) {
    super(messageOf(cause));
  }
}

/** Pulumi's protocol has no `undefined`, and would round a large integer, which therefore goes as text. */
export function plain<T>(value: T): T {
  const json = JSON.stringify(value, function (this: JsonObject, key, item: unknown) {
    return this[key] instanceof LargeInteger ? this[key].digits : item;
  });
  return JSON.parse(json) as T;
}

/** The host also prints "<error>: <stack>", which would repeat the message. */
export function printableError(message: string): Error {
  return Object.assign(new Error(message), { stack: "see the error", toString: () => "pulumi-olm" });
}

function forEngine(error: unknown, reporter: EngineReporter, stub: unknown): Error {
  let message = printable(reporter.secrets.redact(messageOf(error)));
  if (message.length > LONGEST_ERROR) {
    reporter.error(message);
    message = `${message.slice(0, 200)}… (in full in the error above)`;
  }
  const partial = error instanceof PartialFailure && {
    id: error.id,
    properties: plain({ ...error.state, __provider: stub }),
    reasons: [message],
  };
  return Object.assign(printableError(message), partial);
}

/** Runs one provider call, with its messages shown and its errors made fit to print. */
export async function reporting<T>(
  source: Pick<Handoff, "urn" | "secrets">,
  stub: unknown,
  call: (reporter: EngineReporter) => Promise<T>,
): Promise<T> {
  const reporter = new EngineReporter(source.urn, new Secrets(source.secrets));
  try {
    return plain(await call(reporter));
  } catch (error) {
    throw forEngine(error, reporter, stub);
  } finally {
    await reporter.flush();
  }
}

export function fromState<T>(state: State, call: (reporter: EngineReporter) => Promise<T>): Promise<T> {
  return reporting({ urn: state.messagesTo, secrets: [] }, undefined, call);
}

export function stateFor(inputs: Inputs, handoff: Handoff): State {
  return { connection: inputs.connection, clusterIdentity: handoff.cluster?.identity, messagesTo: handoff.urn };
}

export function connect({ connection }: Pick<State, "connection">): Cluster {
  return clusterFor(JSON.parse(connection) as Connection);
}

export function isOtherCluster(state: State, identity: string | undefined): boolean {
  return identity !== undefined && state.clusterIdentity !== undefined && identity !== state.clusterIdentity;
}

/** The cluster that the state is about. `undefined` where it is gone and `deleteUnreachable` lets us forget it. */
export async function reach(state: State, reporter: EngineReporter): Promise<Cluster | undefined> {
  const cluster = connect(state);
  try {
    if (!isOtherCluster(state, await cluster.identity())) return cluster;
    throw new OlmError(
      "The kubeconfig now reaches another cluster than the one that this was installed on. Point it at that one.",
    );
  } catch (error) {
    const { deleteUnreachable, kubeconfig } = JSON.parse(state.connection) as Connection;
    if (deleteUnreachable ?? process.env.PULUMI_K8S_DELETE_UNREACHABLE === "true") {
      reporter.warn(`It is dropped from the state, as deleteUnreachable is set. ${messageOf(error)}`);
      return undefined;
    }
    const stale = kubeconfig
      ? "\nThis is the provider's kubeconfig as of the last update. To store a newer one, run `pulumi up`."
      : "";
    throw new OlmError(
      `${messageOf(error)}${stale}\nIf the cluster is gone for good, run again with PULUMI_K8S_DELETE_UNREACHABLE=true.`,
    );
  }
}

/** Holds what `check` learns until the same resource's `diff`, `create` or `update`. */
export class Memory<T> {
  private readonly kept = new Map<string, T>();

  constructor(private readonly identityInput: string) {}

  keep(inputs: Inputs, value: T): void {
    this.kept.set(this.keyOf(inputs), value);
  }

  /** Nothing for the `diff` of a refresh, or of a resource that `--target` leaves out. */
  peek(inputs: Inputs): T | undefined {
    return this.kept.get(this.keyOf(inputs));
  }

  recall(inputs: Inputs): T {
    const value = this.peek(inputs);
    if (!value)
      throw new OlmError("Pulumi asked for a change that it hadn't checked in this run. Run `pulumi up` again.");
    return value;
  }

  private keyOf(inputs: Inputs): string {
    return canonicalJson([inputs[this.identityInput], inputs.connection]);
  }
}

export function splitHandoff<T extends Handoff>({ handoff, ...inputs }: Inputs): { inputs: Inputs; handoff: T } {
  const parsed: unknown = handoff && handoff !== UNKNOWN ? parseJson(handoff) : undefined;
  if (!isObject(parsed))
    throw new OlmError("The input `handoff` is missing. A transform or ignoreChanges must leave it as it is.");
  return { inputs, handoff: parsed as unknown as T };
}

export function failure(reason: string, handoff: Handoff): { failures: { property: string; reason: string }[] } {
  return { failures: [{ property: "", reason: printable(new Secrets(handoff.secrets).redact(reason)) }] };
}
