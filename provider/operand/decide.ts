import { takesOverFrom, type StackClaim } from "../decide/stacks.js";
import { preparationOf, refuseRecreation } from "../decide/write.js";
import { withEncodedData } from "../k8s/apply-quirks.js";
import { describe, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { refuse, type Action } from "../model/action.js";
import { valueOf, type Observed } from "../model/live.js";
import { Annotation, annotationOf, foreignOwner, ownersOf, withAnnotations } from "../model/marks.js";

export interface OperandClaim extends StackClaim {
  readonly adopt?: boolean;
}

/** Why a stack may not write an existing object as its operand. Its token proves ownership after a stack rename. */
export function operandRefusal(live: KubeObject, claim: OperandClaim, token?: string): string | undefined {
  const stack = annotationOf(live, Annotation.operandStack);
  if (stack === claim.owner || (token !== undefined && annotationOf(live, Annotation.operandToken) === token))
    return undefined;
  const takes = stack !== undefined && takesOverFrom(claim, stack);
  if (takes) return takes === true ? undefined : takes.message;
  const other = foreignOwner(live) ?? ownersOf(live).map((name) => `extension ${name}`)[0];
  const takeover = stack === undefined ? "" : ` To move it here, set takeOverFrom: "${stack}".`;
  if (other)
    return `${describe(live)} already exists and belongs to ${other}. Choose another name, or remove it there.${takeover}`;
  return claim.adopt
    ? undefined
    : `${describe(live)} already exists and isn't ours. Choose another name, or take it over with adopt: true.`;
}

export interface OperandChange extends OperandClaim {
  /** With its references read. */
  readonly object: KubeObject;
  readonly token: string;
  readonly createOnly?: boolean;
  /** Its status can't repeat a secret of its stack. */
  readonly isPlain?: boolean;
  /** Its extension's package, where Pulumi's state doesn't list the operand yet and a removal may sweep it. */
  readonly pendingFor?: string;
}

/** The marks are patched in rather than applied, so that they never count as declared fields. */
export function markOperand(live: KubeObject, annotations: Readonly<Record<string, string | null>>): Action {
  return { do: "patch", ref: refOf(live), live, patch: { metadata: { annotations } } };
}

/** An operand is never recreated. */
export function decideOperand(change: OperandChange, observed: Observed): Action {
  const ref = refOf(change.object);
  if (observed.live.is === "unknown")
    return refuse(ref, "object-unreadable", `${describe(ref)} can't be applied: ${observed.live.why}`);
  const live = valueOf(observed.live);
  const isNew = !live || live.metadata.deletionTimestamp !== undefined;
  const pending = change.pendingFor !== undefined && (isNew || annotationOf(live, Annotation.operandPending));
  const marks = { [Annotation.operandToken]: change.token, [Annotation.operandStack]: change.owner };
  const object = withAnnotations(withEncodedData(change.object), {
    ...marks,
    ...(change.isPlain && { [Annotation.operandPlain]: "true" }),
    ...(pending && { [Annotation.operandPending]: change.pendingFor }),
  });
  if (isNew) return { do: "create", ref, object, live };
  const refusal = operandRefusal(live, change, change.token);
  if (refusal) return refuse(ref, "object-not-ours", refusal);
  if (observed.immutable !== undefined) return refuseRecreation(live, observed.immutable);
  if (change.createOnly) return markOperand(live, { ...marks, ...(!pending && { [Annotation.operandPending]: null }) });
  return { do: "update", ref, object, live, ...preparationOf(object, live) };
}

/** `successorToken` is that of a declared resource that stands for the same object, which then stays. */
export function decideOperandRemoval(
  ref: ObjectRef,
  token: string,
  observed: Observed,
  successorToken?: string,
): Action {
  if (observed.live.is === "unknown")
    return refuse(ref, "object-unreadable", `${describe(ref)} can't be deleted: ${observed.live.why}`);
  const live = valueOf(observed.live);
  if (!live || annotationOf(live, Annotation.operandToken) !== token) return { do: "leave", ref };
  return successorToken
    ? markOperand(live, { [Annotation.operandToken]: successorToken })
    : { do: "delete", ref, live };
}
