import type * as pulumi from "@pulumi/pulumi";
import type { Secrets } from "../provider/k8s/secrets.js";
import type { Finding } from "../provider/model/findings.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import type { ClusterFacts } from "../provider/plan/facts.js";
import type { Plan } from "../provider/plan/plan.js";
import type { Selection } from "../provider/plan/selection.js";
import type { KnownBundle } from "../provider/resolve/model.js";
import type { Policy } from "../provider/review/policy/review.js";
import type { Target } from "./target.js";

export const extensionOutcome = Symbol.for("pulumi-olm.extension");

/** All that a run has worked out about one extension. Choosing its bundle and planning it each fill in more. */
export interface Outcome {
  readonly urn: string;
  /** `UNKNOWN` where even that isn't known. */
  readonly package: string;
  readonly set?: string;
  readonly secrets: Secrets;
  readonly dependencies: readonly pulumi.Resource[];
  readonly policy?: Policy | readonly Policy[];
  /** The codes of the warnings to leave out. */
  readonly acknowledged: readonly string[];
  /** The options that a preview doesn't know yet. */
  readonly unknown: readonly string[];
  readonly target: Target;
  readonly upstream: Upstream;
  /** A set leaves it unset for its members, as the members before each change the cluster. */
  readonly facts?: ClusterFacts;
  /** Unset where there are errors, or a preview can't tell yet. */
  readonly selection?: Selection;
  readonly plan?: Plan;
  /** As this run found it. */
  readonly record?: ExtensionRecord;
  readonly findings: readonly Finding[];
  /** Its errors, or those of its set, have been reported. */
  readonly blocked?: boolean;
  /** The cluster or some option isn't known yet, so the update may do otherwise. */
  readonly tentative: boolean;
}

/** What a preview may count on from the resources in `dependsOn`. In an update they are simply there. */
export interface Upstream {
  /** Extensions on the same cluster at their planned versions, with those that they depend on. */
  readonly planned: readonly KnownBundle[];
  /** Whether any of them is still to be created or changed. */
  readonly pending: boolean;
  /** Whether one of those could install an operator that `planned` doesn't list. */
  readonly mayInstall?: boolean;
}
