import type { Reporter } from "../apply/reporter.js";
import { retryWhileUnavailable } from "../apply/retry.js";
import { ensureSharedCrd } from "../apply/shared-crds.js";
import { deadlineIn } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { claimRefusal, type ClaimRequest } from "../decide/stacks.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import type { ExtensionRecord } from "../model/record.js";
import { recordCrd } from "../record/crd.js";
import { createLocked, withRecord, type LockedRecord } from "../record/lock.js";
import { newRecord } from "../record/next.js";
import { recordObject } from "../record/store.js";

const SERVED_SECONDS = 60;

/** Each API server of a cluster learns of a new CRD on its own, and answers 404 until then. */
export function whenServed<T>(cluster: Cluster, reporter: Reporter, create: () => Promise<T>): Promise<T> {
  return retryWhileUnavailable({ cluster, reporter, deadline: deadlineIn(SERVED_SECONDS) }, create);
}

/** Gives what `create` does, or `undefined` after a takeover. */
async function createOrTakeOver<T>(
  cluster: Cluster,
  request: ClaimRequest,
  token: string,
  reporter: Reporter,
  create: (record: ExtensionRecord) => Promise<T | undefined>,
): Promise<T | undefined> {
  const { package: name, owner } = request;
  await ensureSharedCrd(cluster, recordCrd);
  for (;;) {
    const created = await whenServed(cluster, reporter, () => create(newRecord(name, owner, token)));
    if (created) return created;
    const taken = await withRecord(cluster, name, reporter, async (locked) => {
      const refusal = claimRefusal(locked.record, request, token);
      if (refusal) throw new OlmError(refusal);
      await locked.save({ is: "claimed", owner, claim: token }, { unlock: true });
      return true;
    });
    if (taken) return undefined;
  }
}

/** Creates the package's record, or takes it over. */
export async function claim(cluster: Cluster, request: ClaimRequest, token: string, reporter: Reporter): Promise<void> {
  await createOrTakeOver(cluster, request, token, reporter, (record) =>
    cluster.create(recordObject(record)).catch(ignoring(409)),
  );
}

/** The same just before `install`, which must get the result: a new record is created with its lock. */
export function claimToInstall(
  cluster: Cluster,
  request: ClaimRequest,
  token: string,
  reporter: Reporter,
): Promise<LockedRecord | undefined> {
  return createOrTakeOver(cluster, request, token, reporter, (record) => createLocked(cluster, record));
}
