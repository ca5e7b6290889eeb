import { deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import type { KubeObject } from "../k8s/objects.js";
import { kindDefinedBy } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode, ignoring } from "../kube/errors.js";

const ESTABLISH_SECONDS = 60;

/** Creates one of the two CRDs that all extensions share, unless the cluster serves its kind already. Never removed. */
export async function ensureSharedCrd(cluster: Cluster, crd: KubeObject): Promise<void> {
  const served = async (fresh: boolean): Promise<boolean> =>
    (await cluster.discovery({ fresh })).versionsOf(kindDefinedBy(crd)).length > 0;
  if (await served(false)) return;
  await cluster.create(crd).catch((error: unknown) => {
    if (!hasCode(error, 403)) return ignoring(409)(error);
    throw new OlmError(
      `The cluster lacks the CRD ${crd.metadata.name}, and we may not create it. \`pulumi preview\` lists the missing permissions. ${error.message}`,
    );
  });
  if (!(await pollUntil(deadlineIn(ESTABLISH_SECONDS), () => served(true), Boolean)))
    throw new OlmError(
      `The cluster doesn't serve the CRD ${crd.metadata.name}. See \`kubectl describe crd ${crd.metadata.name}\`.`,
    );
}
