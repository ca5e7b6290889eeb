import { messageOf } from "../provider/common/errors.js";
import { warning } from "../provider/model/findings.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { newRecord } from "../provider/record/next.js";
import { readRecord } from "../provider/record/store.js";
import type { PlannedComponent } from "./choose.js";
import type { DynamicResource } from "./dynamic.js";
import { partsOf } from "./inputs.js";
import type { Outcome } from "./outcome.js";
import { show } from "./program-run.js";

export const extensionDone = Symbol.for("pulumi-olm.done");
export const extensionRunning = Symbol.for("pulumi-olm.running");

/**
 * Pulumi may skip an Installation, as under `--target`, and an update may stop at any hop. So an update asks the
 * cluster. Gives the record that the outputs are made from, `"nothing"` where no version is installed, and `undefined`
 * where that can't be told.
 */
export async function runningAfter(
  { run, resource }: PlannedComponent,
  outcome: Outcome,
  installation: DynamicResource | undefined,
): Promise<ExtensionRecord | "nothing" | undefined> {
  const { plan, record, target } = outcome;
  if (outcome.blocked) return undefined;
  const expected = plan?.after ?? record ?? newRecord(outcome.package, "", "");
  if (!installation || run.mocked) return expected;
  // Only an Installation that a preview leaves as it is has known outputs. A failed one may reject them.
  const isLeft = await partsOf(installation.output("inventory")).isKnown.catch(() => false);
  if (run.preview || !target.cluster) return isLeft && record?.installed ? record : expected;
  try {
    const current = await readRecord(target.cluster, outcome.package);
    return current?.installed ? current : "nothing";
  } catch (error) {
    const text = `The outputs of ${outcome.package} are unknown, as its record can't be read: ${messageOf(error)}`;
    await show([warning("record-unreadable", text)], resource);
    return undefined;
  }
}
