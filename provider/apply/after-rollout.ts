import { findHelmRelease } from "../checks/adoption.js";
import { servedVersions } from "../checks/schema/index.js";
import { deadlineIn, pollUntil } from "../common/async.js";
import { messageOf } from "../common/errors.js";
import { textAt } from "../common/json.js";
import { describe, isCrd, type KubeObject } from "../common/objects.js";
import { isWorkload } from "../kube/workloads.js";
import { hasConversionWebhook } from "../model/apply-quirks.js";
import type { Hop } from "../model/change.js";
import type { Run } from "./run.js";
import { deleteAndWait } from "./write.js";

const CONVERSION_SECONDS = 10;

/** Helm's record goes last: it is how a later run would find what a killed one left. */
export async function retireHelmRelease(run: Run, name: string, hop: Hop): Promise<void> {
  const { records, leftovers } = await findHelmRelease(run.cluster, name, hop);
  for (const object of [
    ...leftovers.filter((item) => !isWorkload(item)),
    ...leftovers.filter(isWorkload),
    ...records,
  ]) {
    run.reporter.progress(`removing Helm's ${describe(object)}`);
    await deleteAndWait(run, object, deadlineIn(run.timeoutSeconds));
  }
}

/** Preflight can't judge what a new conversion webhook will do, so read through it now that it runs. */
export async function verifyConversions(run: Run, changed: readonly KubeObject[]): Promise<void> {
  const checks = changed
    .filter((crd) => isCrd(crd) && hasConversionWebhook(crd))
    .map(async (crd) => {
      let failure: unknown;
      const read = (version: string): Promise<unknown> =>
        run.cluster.send({
          path: `/apis/${textAt(crd, "spec", "group")}/${version}/${textAt(crd, "spec", "names", "plural")}`,
          query: { limit: "50" },
          probe: true,
        });
      const works = await pollUntil(deadlineIn(CONVERSION_SECONDS), () =>
        Promise.all(servedVersions(crd).map(read)).catch((error: unknown) => void (failure = error)),
      );
      if (!works)
        run.reporter.warn(
          `The objects of ${describe(crd)} can't be read at every served version. Check the operator's conversion webhook: ${messageOf(failure)}`,
        );
    });
  await Promise.all(checks);
}
