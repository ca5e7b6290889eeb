import { Secrets } from "../k8s/secrets.js";
import { MetadataCache } from "../observe/metadata-cache.js";
import type { KnownBundle } from "../resolve/model.js";
import type { ClusterFacts } from "./facts.js";

export interface PlanContext {
  readonly owner: string;
  readonly startedAt: string;
  readonly secrets: Secrets;
  readonly facts?: ClusterFacts;
  /** Shared by the extensions of a run. */
  readonly metadata?: MetadataCache;
  readonly planned?: readonly KnownBundle[];
  readonly set?: string;
  /** An update leaves preflight to the provider, which runs it under the record's lock. */
  readonly preview: boolean;
  /** A resource in `dependsOn` is still to be created. */
  readonly pending?: boolean;
  /** It has `retainOnDelete` or `deletedWith`. */
  readonly retained?: boolean;
  /** It has `protect`. */
  readonly protected?: boolean;
}
