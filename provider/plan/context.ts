import type { Secrets } from "../k8s/secrets.js";
import type { ExtensionRecord } from "../model/record.js";
import type { MetadataCache } from "../observe/metadata-cache.js";
import type { KnownBundle } from "../resolve/model.js";
import type { ClusterFacts } from "./facts.js";
import type { ExtensionOptions } from "./options.js";
import type { Selection } from "./selection.js";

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

/** What each version on the way of one selection is rendered with. */
export interface HopContext extends PlanContext {
  readonly selection: Selection;
  readonly record?: ExtensionRecord;
  /** The request's, with the cluster's proxy. */
  readonly options: ExtensionOptions;
  readonly namespace: string;
}
