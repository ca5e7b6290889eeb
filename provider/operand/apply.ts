import { converge, type ObjectTask } from "../apply/converge.js";
import { retryWhileUnavailable } from "../apply/retry.js";
import type { Waiting } from "../apply/waiting.js";
import { OlmError } from "../common/errors.js";
import { describe, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { ApiError, UnservedError } from "../kube/errors.js";
import { valueOf } from "../model/live.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { observeObject } from "../observe/objects.js";
import { decideOperand, decideOperandRemoval, markOperand, type OperandChange } from "./decide.js";

/** Converges an operand, which has no record and no lock. */
async function take(
  waiting: Waiting,
  ref: ObjectRef,
  verb: string,
  decide: ObjectTask["decide"],
): Promise<KubeObject | undefined> {
  const { cluster } = waiting;
  const execution = { ...waiting, writer: () => Promise.resolve(cluster) };
  const task = { observe: () => observeObject(cluster, ref), decide };
  try {
    return (await retryWhileUnavailable(waiting, () => converge(execution, task))).result as KubeObject | undefined;
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof UnservedError)) throw error;
    throw new OlmError(`${describe(ref)} can't be ${verb}: ${error.message}`);
  }
}

export async function applyOperand(waiting: Waiting, change: OperandChange): Promise<KubeObject> {
  return (await take(waiting, refOf(change.object), "applied", (observed) =>
    decideOperand(change, observed),
  )) as KubeObject;
}

/**
 * Call once Pulumi's state lists the operand: from then on only its own delete removes it.
 * `retained` is what the state says of `retainOnDelete`, where that is known.
 */
export async function confirmOperand(waiting: Waiting, ref: ObjectRef, retained?: boolean): Promise<void> {
  await take(waiting, ref, "marked as created", (observed) => {
    const live = valueOf(observed.live);
    const marks = {
      [Annotation.operandPending]: null,
      ...(retained !== undefined && { [Annotation.operandRetained]: retained ? "true" : null }),
    };
    const isMarked = Object.entries(marks).every(([name, value]) => (annotationOf(live, name) ?? null) === value);
    return live && !isMarked ? markOperand(live, marks) : { do: "leave", ref };
  });
}

export async function deleteOperand(
  waiting: Waiting,
  ref: ObjectRef,
  token: string,
  successorToken?: string,
): Promise<void> {
  const holdsSecret = (): boolean => Boolean(waiting.reporter.secrets?.list().length);
  await take({ ...waiting, holdsSecret }, ref, "deleted", (observed) =>
    decideOperandRemoval(ref, token, observed, successorToken),
  );
}
