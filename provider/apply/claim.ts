import { deadlineIn } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import type { KubeObject } from "../common/objects.js";
import { claimRefusal, type ClaimRequest } from "../decide/stacks.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { recordCrd } from "../record/crd.js";
import { withRecord } from "../record/lock.js";
import { newRecord } from "../record/next.js";
import { recordObject } from "../record/store.js";
import { retryWhileUnavailable } from "./retry.js";
import type { Reporter } from "./run.js";
import { ensureSharedCrd } from "./shared-crds.js";

const SERVED_SECONDS = 60;

/** Creates the package's record, or takes it over. */
export async function claim(cluster: Cluster, request: ClaimRequest, token: string, reporter: Reporter): Promise<void> {
  const { package: name, owner } = request;
  await ensureSharedCrd(cluster, recordCrd);
  // Each API server of a cluster learns of a new CRD on its own, and answers 404 until then.
  const create = (): Promise<KubeObject | undefined> =>
    retryWhileUnavailable({ cluster, reporter, deadline: deadlineIn(SERVED_SECONDS) }, () =>
      cluster.create(recordObject(newRecord(name, owner, token))).catch(ignoring(409)),
    );
  while (!(await create())) {
    const taken = await withRecord(cluster, name, reporter, async (locked) => {
      const refusal = claimRefusal(locked.record, request, token);
      if (refusal) throw new OlmError(refusal);
      await locked.save({ is: "claimed", owner, claim: token }, { unlock: true });
      return true;
    });
    if (taken) return;
  }
}
