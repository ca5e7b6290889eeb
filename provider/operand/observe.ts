import { dig } from "../common/json.js";
import { FIELD_MANAGER } from "../k8s/managed-fields.js";
import { groupKindOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { listableKinds } from "../observe/contents.js";

export interface StackOperands {
  /** Their metadata alone. */
  readonly objects: readonly KubeObject[];
  /** The kinds that couldn't be listed, as `Kind.group`, and the API groups that don't answer, as `*.group`. */
  readonly unlisted: readonly string[];
}

/** Controllers copy annotations to what they make, as from a Deployment to its ReplicaSets, but not their manager. */
function isOperandOf(stack: string, object: KubeObject): boolean {
  const mark = ["f:metadata", "f:annotations", `f:${Annotation.operandToken}`];
  return (
    annotationOf(object, Annotation.operandStack) === stack &&
    !object.metadata.deletionTimestamp &&
    (object.metadata.managedFields ?? []).some(
      ({ manager, fieldsV1 }) => manager === FIELD_MANAGER && dig(fieldsV1, ...mark) !== undefined,
    )
  );
}

/** Lists every kind, as an operand may be of any, and an annotation can't be selected by. */
export async function operandsOf(cluster: Cluster, stack: string): Promise<StackOperands> {
  const { resources, silentGroups } = await cluster.discovery();
  const unlisted = silentGroups.map((group) => `*.${group}`);
  const lists = listableKinds(resources).map((query) =>
    cluster.list(query).then(
      (objects) => objects.filter((object) => isOperandOf(stack, object)),
      () => void unlisted.push(groupKindOf(query)),
    ),
  );
  return { objects: (await Promise.all(lists)).flatMap((objects) => objects ?? []), unlisted: unlisted.sort() };
}
