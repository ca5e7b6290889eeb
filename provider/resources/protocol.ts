import type { ClaimRequest } from "../decide/stacks.js";
import type { SecretValue } from "../k8s/secrets.js";
import type { Change } from "../model/change.js";
import type { ClusterId } from "../model/live.js";
import type { OperandRequest } from "../operand/request.js";

/** Of the stub, and of every resource's inputs and outputs. A stored format: see docs/compatibility.md. */
export const STATE_FORMAT = 1;

export type ResourceKind = "Catalog" | "Claim" | "Declaration" | "Installation" | "Operand" | "SecretReader";

/** The secret input with the digests of the others as the program made them. `check` takes it out. */
export const INPUT_DIGESTS = "inputDigests";

export function typeOf(kind: ResourceKind): string {
  return `pulumi-nodejs:dynamic/olm:${kind}`;
}

/** The only code of ours that Pulumi stores. It loads the rest by name, so that fixes reach old resources. */
export function stubFor(kind: ResourceKind): string {
  return `exports.handler = () => require("module").createRequire(process.cwd() + "/")("pulumi-olm/provider").providerFor("${kind}", ${STATE_FORMAT});`;
}

/** The format that a stored stub names. */
export function formatOf(stub: unknown): number {
  return Number(/providerFor\("\w+", (\d+)/.exec(String(stub))?.[1] ?? STATE_FORMAT);
}

/**
 * What the program tells the provider about this run alone. It travels as the secret input `handoff`, which `check`
 * takes out and keeps in memory, so it is never stored or shown. Pulumi creates and updates only what it has checked.
 */
export interface Handoff {
  /** Of the component, which is where messages belong. */
  readonly urn: string;
  readonly secrets: readonly SecretValue[];
  /** The codes of the warnings to leave out. */
  readonly acknowledged?: readonly string[];
  /** With a report: the URL at which the program takes the provider's findings and each operand's step. */
  readonly relayTo?: string;
  readonly preview?: boolean;
  /** Set where the program has found errors. */
  readonly blocked?: string;
  /** Unset where the cluster is unknown. */
  readonly cluster?: ClusterId;
}

export interface ClaimHandoff extends Handoff {
  readonly request: ClaimRequest;
  readonly record?: { readonly owner: string; readonly claim: string };
}

export interface InstallationHandoff extends Handoff {
  /** Only in an update. */
  readonly change?: Change;
  readonly work?: string;
  /** What the diff of a repair shows. */
  readonly repair?: string;
  /** The plan has found no trace of an earlier install. */
  readonly isFirstInstall?: boolean;
  /** The token that the record holds. */
  readonly token?: string;
  /** There is no new view, so the last one stands. */
  readonly held?: boolean;
  /** With the cluster unknown: an installed version in this range would stay. */
  readonly wouldKeep?: string;
}

export interface OperandHandoff extends Handoff, OperandRequest {}
