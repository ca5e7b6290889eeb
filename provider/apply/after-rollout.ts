import { servedVersions } from "../crd/index.js";
import { deadlineIn, pollUntil } from "../common/async.js";
import { messageOf } from "../common/errors.js";
import { warning } from "../model/findings.js";
import { describe, isCrd, refOf, type KubeObject } from "../k8s/objects.js";
import { decideRetirement, retirementOrder } from "../decide/change.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import type { Hop } from "../model/change.js";
import type { Crd } from "../k8s/types.js";
import { findHelmRelease } from "../takeover/helm/observe.js";
import { observeObject } from "../observe/objects.js";
import type { Run } from "./run.js";

const CONVERSION_SECONDS = 10;

export async function retireHelmRelease(run: Run, id: string, hop: Hop): Promise<void> {
  for (const found of retirementOrder(await findHelmRelease(run.cluster, id, hop))) {
    run.reporter.progress(`retiring Helm's ${describe(found)}`);
    await run.take(run.execution(), {
      observe: () => observeObject(run.cluster, refOf(found)),
      decide: (observed) => decideRetirement(found, observed),
    });
  }
}

/** Preflight can't judge what a new conversion webhook will do, so read through it now that it runs. */
export async function verifyConversions(run: Run, changed: readonly KubeObject[]): Promise<void> {
  const checks = changed
    .filter((crd) => isCrd(crd) && hasConversionWebhook(crd))
    .map(async (crd) => {
      const { group, names } = (crd as Crd).spec;
      let failure: unknown;
      const read = (version: string): Promise<unknown> =>
        run.cluster.send({
          path: `/apis/${group}/${version}/${names.plural}`,
          query: { limit: "50" },
          probe: true,
        });
      const works = await pollUntil(deadlineIn(CONVERSION_SECONDS), () =>
        Promise.all(servedVersions(crd).map(read)).catch((error: unknown) => void (failure = error)),
      );
      if (!works)
        run.reporter.warn(
          warning(
            "crd-conversion-failing",
            `The objects of ${describe(crd)} can't be read at every served version. Check the operator's conversion webhook: ${messageOf(failure)}`,
          ),
        );
    });
  await Promise.all(checks);
}
