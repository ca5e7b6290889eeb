import type { DeployedRelease } from "../chart/releases.js";
import type { RunningOperator } from "../model/change.js";
import type { Condition, Finding } from "../model/findings.js";
import type { ExtensionRecord, Release } from "../model/record.js";
import type { Stop } from "./bundles.js";
import type { ExtensionRequest } from "./request.js";

/** Which bundles a request comes to. */
export interface Selection {
  readonly request: ExtensionRequest;
  /** The last is the target. Empty where the installed bundle stays and can't be read. */
  readonly steps: readonly Stop[];
  readonly target: Release;
  /** Named by `bundle`, `lock` or the cluster's history, so that the resolver hasn't judged it. */
  readonly fixed: boolean;
  readonly latestVersion?: string;
  /** Set where the cluster record was lost: what the running objects say that it held. */
  readonly rebuilt?: ExtensionRecord;
  /** What an adoption finds on the cluster. */
  readonly running?: Running;
  /** Why a dependency is there. */
  readonly reasons: readonly string[];
  readonly after: readonly string[];
  readonly conditions: readonly Condition[];
  readonly findings: readonly Finding[];
}

export interface Running extends RunningOperator {
  /** A catalog has a bundle of that version. */
  readonly isListed: boolean;
  /** Set where it is a release of the chart that takes it over. It holds secrets, and stays in the program. */
  readonly helm?: DeployedRelease;
}
