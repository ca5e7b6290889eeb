import { messageOf } from "../provider/common/errors.js";
import { isCrd } from "../provider/k8s/objects.js";
import { warning } from "../provider/model/findings.js";
import type { History } from "../provider/model/history.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { readRecord } from "../provider/record/store.js";
import type { DynamicResource } from "./dynamic.js";
import { partsOf } from "./inputs.js";
import type { Outcome } from "./outcome.js";
import type { PlannedComponent } from "./planning.js";
import { show } from "./program-run.js";

export const extensionDone = Symbol.for("pulumi-olm.done");
export const extensionRunning = Symbol.for("pulumi-olm.running");

/** What runs on the cluster once Pulumi is done with an extension. Its outputs are made from this. */
export interface Running {
  readonly history: History;
  readonly namespace?: string;
  readonly images: readonly string[];
  readonly crds: readonly string[];
  /** Unset where only a plan speaks. */
  readonly recorded?: ExtensionRecord;
}

function recorded(record: ExtensionRecord | undefined): Running {
  const crds = (record?.inventory ?? []).filter(
    (entry) => isCrd(entry) && !entry.fresh && entry.state !== "Stale" && entry.state !== "DeleteFailed",
  );
  const { namespace, images = [] } = record ?? {};
  return { history: record ?? {}, namespace, images, crds: crds.map(({ name }) => name).sort(), recorded: record };
}

/**
 * Pulumi may skip an Installation, as under `--target`, and an update may stop at any hop. So an update asks the
 * cluster. Gives `"nothing"` where no version is installed, and `undefined` where that can't be told.
 */
export async function runningAfter(
  { run, resource }: PlannedComponent,
  outcome: Outcome,
  installation: DynamicResource | undefined,
): Promise<Running | "nothing" | undefined> {
  const { plan, record, target } = outcome;
  if (outcome.blocked) return undefined;
  if (!installation || run.mocked) return plan ?? recorded(record);
  // Only an Installation that a preview leaves as it is has known outputs. A failed one may reject them.
  const isLeft = await partsOf(installation.output("inventory")).isKnown.catch(() => false);
  if (run.preview || !target.cluster)
    return isLeft && record?.installed ? recorded(record) : (plan ?? recorded(record));
  try {
    const current = await readRecord(target.cluster, outcome.package);
    return current?.installed ? recorded(current) : "nothing";
  } catch (error) {
    const text = `The outputs of ${outcome.package} are unknown, as its record can't be read: ${messageOf(error)}`;
    await show([warning("record-unreadable", text)], resource);
    return undefined;
  }
}
