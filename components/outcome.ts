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

/** An extension once its bundle is chosen: by itself, or by its set. */
export interface BundleChoice {
  /** `UNKNOWN` where even that isn't known. */
  readonly package: string;
  /** Unset where there are errors, or a preview can't tell yet. */
  readonly selection?: Selection;
  /** Its set has reported errors. */
  readonly blocked?: boolean;
  /** The options that a preview doesn't know yet. */
  readonly unknown: readonly string[];
  readonly set?: string;
  readonly target: Target;
  /** Unset in the choice of a set's member, as the members before it change the cluster. */
  readonly facts?: ClusterFacts;
  readonly secrets: Secrets;
  readonly dependencies: readonly pulumi.Resource[];
  readonly findings: readonly Finding[];
  readonly policy?: Policy | readonly Policy[];
  /** The codes of the warnings to leave out. */
  readonly acknowledged: readonly string[];
}

/** All that a run has worked out about one extension. */
export interface Outcome extends BundleChoice {
  readonly urn: string;
  readonly upstream: Upstream;
  readonly plan?: Plan;
  /** As this run found it. */
  readonly record?: ExtensionRecord;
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
