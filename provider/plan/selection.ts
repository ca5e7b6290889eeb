import type { DeployedRelease } from "../chart/releases.js";
import type { Installable } from "../formats/installable.js";
import type { RunningOperator } from "../model/change.js";
import type { ExtensionRecord, Release } from "../model/record.js";
import type { ResolvedPackage } from "../resolve/model.js";
import type { ExtensionRequest } from "./request.js";

/** A version to install. */
export interface Stop {
  readonly release: Release;
  readonly bundle: Installable;
  readonly byEdge: boolean;
}

/** Which bundles a request comes to. */
export interface Selection extends Pick<
  ResolvedPackage,
  "latestVersion" | "reasons" | "after" | "conditions" | "findings"
> {
  readonly request: ExtensionRequest;
  /** The last is the target. Empty where the installed bundle stays and can't be read. */
  readonly steps: readonly Stop[];
  readonly target: Release;
  /** Named by `bundle`, `lock` or the cluster's history, so that the resolver hasn't judged it. */
  readonly fixed: boolean;
  /** Set where the cluster record was lost: what the running objects say that it held. */
  readonly rebuilt?: ExtensionRecord;
  /** What an adoption finds on the cluster. */
  readonly running?: RunningOperator & {
    /** A catalog has a bundle of that version. */
    readonly isListed: boolean;
    /** Set where it is a release of the chart that takes it over. It holds secrets, and stays in the program. */
    readonly helm?: DeployedRelease;
  };
}

export type Route = Pick<Selection, "steps" | "findings">;
