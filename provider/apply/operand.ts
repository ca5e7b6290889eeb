import { operandRefusal } from "../checks/operand.js";
import { OlmError } from "../common/errors.js";
import { describe, refOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { withManagersAtServedVersions } from "../kube/dropped-versions.js";
import { ApiError, UnservedError } from "../kube/errors.js";
import { onlyIfUnchanged, withEncodedData } from "../model/apply-quirks.js";
import { withManagersRetired } from "../model/managed-fields.js";
import { Annotation, annotationOf, withAnnotations } from "../model/marks.js";
import { patiently } from "./patience.js";
import { despiteConflicts } from "./run.js";
import { waitUntilGone, type Waiting } from "./wait.js";

export interface OperandChange {
  /** With its references read. */
  readonly object: KubeObject;
  readonly package: string;
  readonly owner: string;
  readonly token: string;
  readonly createOnly?: boolean;
  readonly adopt?: boolean;
}

/** The marks are patched in rather than applied, so that they never count as declared fields. */
function markOperand(
  cluster: Cluster,
  live: KubeObject,
  annotations: Readonly<Record<string, string | null>>,
): Promise<KubeObject | undefined> {
  return cluster.patch(refOf(live), { metadata: { uid: live.metadata.uid, annotations } });
}

async function reconcile(waiting: Waiting, change: OperandChange): Promise<KubeObject> {
  const { cluster } = waiting;
  const { object } = change;
  let live = await cluster.get(refOf(object));
  if (live?.metadata.deletionTimestamp) live = void (await waitUntilGone(waiting, live));
  const refusal = live && operandRefusal(live, change, change.token);
  if (refusal) throw new OlmError(refusal);
  const marks = { [Annotation.operandToken]: change.token, [Annotation.operandStack]: change.owner };
  if (live && change.createOnly) return (await markOperand(cluster, live, marks)) ?? live;
  live &&= await withManagersAtServedVersions(cluster, live);
  const managedFields = live && withManagersRetired(live, { installers: false });
  if (live && managedFields)
    live = await cluster.patch(refOf(live), {
      metadata: { managedFields, resourceVersion: live.metadata.resourceVersion },
    });
  const pending: Record<string, string> =
    !live || annotationOf(live, Annotation.operandPending) ? { [Annotation.operandPending]: change.package } : {};
  return cluster.apply(onlyIfUnchanged(withAnnotations(withEncodedData(object), { ...marks, ...pending }), live));
}

export async function applyOperand(waiting: Waiting, change: OperandChange): Promise<KubeObject> {
  try {
    return await patiently(waiting, () => despiteConflicts(() => reconcile(waiting, change)));
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof UnservedError)) throw error;
    throw new OlmError(`${describe(change.object)} can't be applied: ${error.message}`);
  }
}

/** Call when Pulumi is about to record the operand: from then on only its own delete removes it. */
export async function confirmOperand(waiting: Waiting, live: KubeObject): Promise<void> {
  if (annotationOf(live, Annotation.operandPending))
    await patiently(waiting, () => markOperand(waiting.cluster, live, { [Annotation.operandPending]: null }));
}

/** `heir` is the token of a declared resource that stands for the same object, which then stays. */
export async function deleteOperand(waiting: Waiting, ref: ObjectRef, token: string, heir?: string): Promise<void> {
  const { cluster } = waiting;
  const live = await cluster.get(ref, { metadataOnly: true });
  if (!live || annotationOf(live, Annotation.operandToken) !== token) return;
  if (heir !== undefined) return void (await markOperand(cluster, live, { [Annotation.operandToken]: heir }));
  await patiently(waiting, () => cluster.delete(live));
  await waitUntilGone(waiting, live);
}
