import type { Cluster } from "../kube/cluster.js";
import type { PullOptions } from "../oci/session.js";
import type { VerifyOptions } from "../signatures/options.js";
import type { Reading } from "./history.js";
import type * as Indexing from "./indexer.js";

export interface ReadContext extends PullOptions {
  readonly cluster?: Cluster;
  readonly verify?: VerifyOptions;
}

/** One place that a catalog is read from. Each file in `sources/` makes one. */
export interface CatalogReader {
  /** Identifies the place. It may hold a credential, so only its hash is stored. */
  readonly key: string;
  /** The folder that its bundles' directories are relative to. */
  readonly root?: string;
  readonly priority?: number;
  /** Throws `UnavailableError` where a later try may work. */
  read(last?: Reading): Promise<Reading>;
  /** Throws unless an earlier reading may stand in for a new one. */
  accept?(last: Reading): Promise<void>;
}

/** Loads the indexer and its parsers, which a run with a warm cache does without. */
export const buildIndex: typeof Indexing.buildIndex = async (options, fill) =>
  (await import("./indexer.js")).buildIndex(options, fill);
