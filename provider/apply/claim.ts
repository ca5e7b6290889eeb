import { OlmError } from "../common/errors.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { RECORD_FORMAT, type ExtensionRecord } from "../model/record.js";
import { recordCrd } from "../record/crd.js";
import { withRecord } from "../record/lock.js";
import { namesStack, ownedElsewhere, recordObject } from "../record/store.js";
import type { Reporter } from "./run.js";
import { ensureSharedCrd } from "./shared-crds.js";

export interface ClaimRequest {
  readonly package: string;
  readonly owner: string;
  readonly takeOverFrom?: string;
}

/** A matching token proves ownership whatever the stack is now called. */
export function mayClaim(
  record: Pick<ExtensionRecord, "owner" | "claim">,
  request: ClaimRequest,
  token?: string,
): boolean {
  return record.owner === request.owner || record.claim === token || namesStack(request.takeOverFrom, record.owner);
}

/** Creates the package's record, or takes it over. */
export async function claim(cluster: Cluster, request: ClaimRequest, token: string, reporter: Reporter): Promise<void> {
  const { package: name, owner } = request;
  await ensureSharedCrd(cluster, recordCrd);
  const fresh: ExtensionRecord = {
    format: RECORD_FORMAT,
    package: name,
    owner,
    claim: token,
    phase: "Claimed",
    inventory: [],
    conditions: [],
  };
  while (!(await cluster.create(recordObject(fresh)).catch(ignoring(409)))) {
    const taken = await withRecord(
      cluster,
      name,
      (text) => reporter.progress(text),
      async (locked) => {
        if (!mayClaim(locked.record, request, token)) throw new OlmError(ownedElsewhere(locked.record));
        const { installation } = locked.record;
        await locked.release({
          owner,
          claim: token,
          installation: installation?.claim === token ? { ...installation, owner } : installation,
        });
        return true;
      },
    );
    if (taken) return;
  }
}
