import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import { ownedPart } from "../provider/k8s/managed-fields.js";
import { keyOf, refOf, type KubeObject } from "../provider/k8s/objects.js";
import type { Secrets } from "../provider/k8s/secrets.js";
import type { Cluster } from "../provider/kube/cluster.js";
import { isApply, type Action } from "../provider/model/action.js";
import { valueOf } from "../provider/model/live.js";
import { Annotation, annotationOf } from "../provider/model/marks.js";
import type { DeclaredOperand } from "../provider/model/program.js";
import { observeObject } from "../provider/observe/objects.js";
import { decideOperand } from "../provider/operand/decide.js";
import type { OperandPreview } from "../provider/operand/preview.js";
import { changedPaths, type PreviewedOperand } from "../provider/review/operands.js";
import { clusterKey } from "./declared-extensions.js";
import type { DynamicResource } from "./dynamic.js";
import { partsOf } from "./inputs.js";

/** What the program knows of an Operand before Pulumi has previewed it. */
export interface ExaminedOperand extends OperandPreview {
  readonly object?: KubeObject;
  readonly declared: DeclaredOperand;
  readonly client?: Cluster;
  readonly secrets: Secrets;
}

/** An existing operand keeps the namespace and name that it was created with, which its id holds. */
function storedAs(id: string, object: KubeObject): KubeObject {
  const [, namespace, name = ""] = id.split("/");
  return { ...object, metadata: { ...object.metadata, name, namespace: namespace || undefined } };
}

async function decide({ client, options }: ExaminedOperand, object: KubeObject): Promise<Action | undefined> {
  const observed = await (client && observeObject(client, refOf(object)).catch(() => undefined));
  if (!observed || observed.live.is === "unknown") return undefined;
  // Pulumi's preview has passed, so the provider has found that the stack may have the object.
  const owner = annotationOf(valueOf(observed.live), Annotation.operandStack) ?? "";
  return decideOperand({ object, owner, token: UNKNOWN, adopt: true, createOnly: options?.createOnly }, observed);
}

/** Pulumi's own step shows in a preview: a resource to create has no id yet, and one to update has no outputs. */
export async function previewedOperand(
  name: string,
  examined: ExaminedOperand,
  resource: DynamicResource,
): Promise<PreviewedOperand> {
  const { declared, secrets, cluster, options } = examined;
  const [exists, isSame] = await Promise.all([
    partsOf(resource.id).isKnown,
    partsOf(resource.output("revision")).isKnown,
  ]);
  const id = exists ? String(await partsOf(resource.id).promise(false)) : undefined;
  const object = examined.object && id ? storedAs(id, examined.object) : examined.object;
  const identified = object?.metadata.name && !hasUnknowns(refOf(object)) ? object : undefined;
  const step = !exists ? "create" : isSame ? "same" : "update";
  return {
    name,
    declared,
    secrets,
    step,
    object,
    cluster: cluster && clusterKey(cluster),
    key: id ?? (identified && keyOf(identified)),
    action: identified && step !== "same" ? await decide(examined, identified) : undefined,
    hasFirstExample: exists && Boolean(options?.fromExample),
  };
}

/** An update has no unknowns to show Pulumi's step, so the object is compared with the cluster's before it is written. */
export async function operandBeforeUpdate(name: string, examined: ExaminedOperand): Promise<PreviewedOperand> {
  const { declared, secrets, cluster, object, options } = examined;
  const action = object?.metadata.name ? await decide(examined, object) : undefined;
  const live = action && "live" in action ? action.live : undefined;
  const isNew = action?.do === "create" || (live && annotationOf(live, Annotation.operandStack) === undefined);
  const hasFirstExample = !isNew && Boolean(options?.fromExample);
  const differs =
    action && live && isApply(action) && changedPaths(action.object, live, ownedPart(live), "").length > 0;
  const step = !action ? undefined : isNew ? "create" : differs ? "update" : "same";
  return { name, declared, secrets, step, object, cluster: cluster && clusterKey(cluster), action, hasFirstExample };
}

/** Only its id tells whether an operand stands for the object that was compared, or keeps an earlier name or namespace. */
export async function operandAfterUpdate(
  operand: PreviewedOperand,
  resource: DynamicResource,
): Promise<PreviewedOperand> {
  const id = await partsOf(resource.id).promise(false);
  if (typeof id !== "string" || !operand.object) return operand;
  if (id === keyOf(operand.object)) return { ...operand, key: id };
  return { ...operand, key: id, object: storedAs(id, operand.object), step: undefined, action: undefined };
}
