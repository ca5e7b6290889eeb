import type { Converged } from "../apply/converge.js";
import { Grace } from "../apply/grace.js";
import { Journal } from "../apply/journal.js";
import { Run } from "../apply/run.js";
import type { Execution } from "../apply/waiting.js";
import type { HopFacts } from "../decide/apply.js";
import { Projection } from "../decide/projection.js";
import type { KubeObject, ObjectRef } from "../k8s/objects.js";
import { Discovery } from "../kube/discovery.js";
import type { Action } from "../model/action.js";
import type { Change, Declared, Hop } from "../model/change.js";
import type { Finding } from "../model/findings.js";
import type { Observed } from "../model/live.js";
import type { ExtensionRecord } from "../model/record.js";
import type { ChangeContext, ObservedChange } from "../observe/change.js";
import type { Need, Needs } from "./needs.js";

/** One extension's change, with all that its steps are decided on. */
export type ChangeState = ChangeContext & ObservedChange;

/** A step, with the actions that a preview has found for it. */
export interface PreviewedStep {
  readonly step: Step;
  readonly actions: readonly Action[];
}

/** A previewed rollout, which every check works from. */
export interface Survey extends ChangeState {
  readonly steps: readonly PreviewedStep[];
  readonly actions: readonly Action[];
  /** The cluster as the rollout would leave it. */
  readonly after: Projection;
}

/** A hop that has begun and isn't healthy yet, so that a failure rolls it back. */
export interface Attempt extends HopFacts {
  readonly change: Change;
  readonly hop: Hop;
  /** The record as the hop found it. */
  readonly before: ExtensionRecord;
  readonly journal: Journal;
  readonly grace: Grace;
  readonly applied: (Converged & { readonly declared: Declared })[];
  /** Reads that serve its first writes. */
  readonly justRead: Map<string, Observed>;
  execution: Execution;
  renewAt?: string;
}

/** What the steps of one update or removal hand on to each other. */
export interface Rollout {
  readonly run: Run;
  /** As preflight decided them. */
  readonly previewed: readonly Action[];
  attempt?: Attempt;
  /** Whether the operator that was last asked spoke through its OperatorCondition. */
  usesCondition?: boolean;
}

/** One step of a rollout. Its `preview` and its `run` decide with the same function. */
export interface Step {
  /** For the error of a check that fails. */
  readonly name: string;
  /** Takes its actions on the cluster as the steps before would leave it. */
  preview?(projection: Projection): void;
  /** What speaks against it, and what a preview says of it. */
  findings?(survey: Survey, isPreview: boolean): Finding[] | Promise<Finding[]>;
  /** The permissions that it and its undo take. */
  needs?(asked: NeedsContext): Needs | Promise<Needs>;
  run(rollout: Rollout): Promise<void>;
}

export interface NeedsContext {
  readonly survey: Survey;
  /** The step's own. */
  readonly actions: readonly Action[];
  readonly discovery: Discovery;
  readonly on: (verbs: readonly string[], subject: KubeObject | ObjectRef) => Need[];
}

export function attemptOf({ attempt }: Rollout): Attempt {
  if (!attempt) throw new Error("The script has this step outside of a hop.");
  return attempt;
}
