import type { Lease } from "kubernetes-types/coordination/v1.js";
import { pollWhile } from "../common/async.js";
import { cached } from "../common/cached.js";
import { OlmError } from "../common/errors.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import type { Typed } from "../k8s/types.js";
import type { Waiting } from "./waiting.js";

/** A pod's name is at most this much of its ReplicaSet's, and five random characters. */
const LONGEST_PREFIX = 58;
/** For a cluster whose clock differs from ours. */
const CLOCK_MARGIN = 60_000;

/** The name of the holder, if it may be a pod of the Deployment. Leader election adds `_<UUID>` to it. */
function holderAmong({ spec }: Typed<Lease>, deployment: KubeObject): string | undefined {
  const [pod = ""] = spec?.holderIdentity?.split("_") ?? [];
  return pod.startsWith(`${deployment.metadata.name}-`.slice(0, LONGEST_PREFIX)) ? pod : undefined;
}

/**
 * A new pod is ready at once, and does nothing until it has won its Lease. This waits while a pod of the Deployment that
 * has gone, or is going, holds one that hasn't run out. Call it once the Deployment is current.
 */
export async function waitForLeases(
  { cluster, reporter, deadline, signal }: Waiting,
  deployment: KubeObject,
): Promise<void> {
  const { namespace } = deployment.metadata;
  // As for our own lock: a Lease has run out when we have watched it stand still.
  const firstSeen = new Map<string, number>();
  const held = await pollWhile(deadline, async () => {
    signal?.throwIfAborted();
    const all: Typed<Lease>[] = await cluster.list({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", namespace });
    const running = all.filter((lease) => {
      const { renewTime = "", leaseDurationSeconds = 0 } = lease.spec ?? {};
      const seenAt = cached(firstSeen, `${lease.metadata.uid} ${renewTime}`, () => Date.now());
      const since = Math.min(seenAt, Date.parse(renewTime) + CLOCK_MARGIN);
      return holderAmong(lease, deployment) !== undefined && Date.now() < since + leaseDurationSeconds * 1000;
    });
    const pods =
      running.length > 0 ? await cluster.list({ apiVersion: "v1", kind: "Pod", namespace, metadataOnly: true }) : [];
    const staying = pods.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
    const lease = running.find((each) => !staying.includes(holderAmong(each, deployment) ?? ""));
    if (lease) reporter.progress(`waiting for a new pod of ${describe(deployment)} to win ${describe(lease)}`);
    return lease;
  });
  if (held)
    throw new OlmError(
      `An old pod of ${describe(deployment)} still holds ${describe(held)}, which lasts ${held.spec?.leaseDurationSeconds} s. Raise timeoutSeconds.`,
    );
}
