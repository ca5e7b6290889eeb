import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import { keyOf, refOf, type KubeObject } from "../provider/k8s/objects.js";
import type { Secrets } from "../provider/k8s/secrets.js";
import type { Cluster } from "../provider/kube/cluster.js";
import type { Action } from "../provider/model/action.js";
import { valueOf } from "../provider/model/live.js";
import { Annotation, annotationOf } from "../provider/model/marks.js";
import type { DeclaredOperand } from "../provider/model/program.js";
import { observeObject } from "../provider/observe/objects.js";
import { decideOperand } from "../provider/operand/decide.js";
import { operandObject } from "../provider/operand/plan.js";
import type { OperandPreview } from "../provider/operand/preview.js";
import type { PreviewedOperand } from "../provider/review/operands.js";
import type { OperandStep } from "../provider/review/relay.js";

/** What the program knows of an Operand before Pulumi has previewed it. */
export interface ExaminedOperand extends OperandPreview {
  readonly declared: DeclaredOperand;
  readonly client?: Cluster;
  readonly secrets: Secrets;
}

async function decide({ client, options }: ExaminedOperand, object: KubeObject): Promise<Action | undefined> {
  const observed = await (client && observeObject(client, refOf(object)).catch(() => undefined));
  if (!observed || observed.live.is === "unknown") return undefined;
  // Pulumi's preview has passed, so the provider has found that the stack may have the object.
  const owner = annotationOf(valueOf(observed.live), Annotation.operandStack) ?? "";
  return decideOperand({ object, owner, token: UNKNOWN, adopt: true, createOnly: options?.createOnly }, observed);
}

/** An update waits for this before it writes, so the cluster still has the object as it was. */
export async function withStep(
  operand: PreviewedOperand,
  examined: ExaminedOperand,
  { step, defaults }: OperandStep,
): Promise<PreviewedOperand> {
  const object = examined.options && defaults && operandObject(examined.options, defaults).object;
  if (!object?.metadata.name || hasUnknowns(refOf(object))) return { ...operand, step, object };
  return {
    ...operand,
    step,
    object,
    key: keyOf(object),
    action: step === "same" ? undefined : await decide(examined, object),
  };
}
