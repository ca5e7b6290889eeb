import type { JsonObject } from "../common/json.js";
import type { Condition } from "../model/findings.js";
import { isSameCluster, type ClusterId } from "../model/live.js";
import type { ObjectStatus, RemovalSettings } from "../model/record.js";
import type { Drift } from "../observe/drift.js";
import type { StoredOperand } from "../operand/stored.js";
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
  readonly clusterServer?: string;
  /** The URN of its component. */
  readonly messagesTo: string;
}

export function clusterIdOf({ clusterIdentity, clusterServer }: State): ClusterId {
  return { identity: clusterIdentity, server: clusterServer };
}

export function isOnClusterOf(state: State, { cluster }: Handoff): boolean {
  return cluster !== undefined && isSameCluster(clusterIdOf(state), cluster);
}

export interface ExtensionState extends State {
  readonly package: string;
  readonly token: string;
}

export interface InstallationState extends ExtensionState {
  readonly version?: string;
  readonly inventory: readonly ObjectStatus[];
  readonly conditions: readonly Condition[];
  /** Copies from the record, for a removal that finds it lost. Unset in an older release's state. */
  readonly owner?: string;
  readonly removal?: RemovalSettings;
  /** What the last refresh found, by object. */
  readonly drift?: Readonly<Record<string, Drift>>;
}

export interface OperandState extends State, StoredOperand {}
