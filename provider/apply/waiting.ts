import type { Queue } from "../common/async.js";
import type { KubeObject } from "../k8s/objects.js";
import { Cluster } from "../kube/cluster.js";
import type { HoldsSecret } from "../observe/secret-reach.js";
import { Grace } from "./grace.js";
import type { Reporter } from "./reporter.js";

export interface Waiting {
  readonly cluster: Cluster;
  readonly reporter: Reporter;
  /** In ms since the epoch. */
  readonly deadline: number;
  readonly signal?: AbortSignal;
  /** What the cluster says of such an object may quote the secret. */
  readonly holdsSecret?: HoldsSecret;
  /** A failure is rolled back, which removes the pods that the update has started. */
  readonly rollsBack?: boolean;
  readonly grace?: Grace;
  /** Reading a CRD is costly, and they settle in about the order of their writes, so only a few are polled at a time. */
  readonly crdWaits?: Queue;
  readonly deletePod?: (pod: KubeObject) => Promise<unknown>;
  /** Hears the API server's words where a webhook that is down keeps a workload's pods from being created. */
  readonly onWebhookDown?: (refusal: string) => Promise<unknown>;
}

export interface Execution extends Waiting {
  /** The client for one write. */
  writer(): Promise<Cluster>;
  readonly mayDrop?: (field: string, path: string) => boolean;
  /** Don't wait for a namespace to go. */
  readonly leaveTerminating?: boolean;
}
