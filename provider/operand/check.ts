import { canonicalJson, sha256 } from "../common/json.js";
import { describe, keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import { blocker, note, Refusal, warning, type Finding } from "../model/findings.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { hasReferences, withReferencesRead } from "../references/value-from.js";
import { probeOperand } from "./context.js";
import { operandRefusal } from "./decide.js";
import { planOperand, type OperandContext, type OperandDefaults, type OperandOptions } from "./plan.js";
import { operandProblems } from "./problems.js";
import { claimOf, type OperandRequest } from "./request.js";
import { concealedIn, type StoredOperand } from "./stored.js";

/** The object to apply, given the first defaults and the identity that only Pulumi's state knows. */
export function checkOperand(
  request: OperandRequest & { readonly options: OperandOptions },
  context: OperandContext,
  earlier: { readonly defaults?: OperandDefaults; readonly identity?: unknown },
): { object: KubeObject; defaults: OperandDefaults; findings: Finding[] } {
  const { object, defaults, warnings } = planOperand(request.options, context, earlier.defaults);
  const probe = request.probe?.key === keyOf(object) ? request.probe : undefined;
  // Only `diff` sees the token with which an existing operand may prove ownership.
  const refusal =
    probe?.live && earlier.identity !== keyOf(object) ? operandRefusal(probe.live, claimOf(request)) : undefined;
  const findings = [
    ...warnings.map((text) => warning("operand-example-trimmed", text)),
    ...[...operandProblems(object, { ...context, tolerated: probe?.tolerated }), ...(probe?.problems ?? [])].map(
      (text) => blocker("operand-invalid", text),
    ),
    ...(refusal ? [blocker("object-not-ours", refusal)] : []),
  ];
  return { object, defaults, findings };
}

/** Whether it is another object than the stored one. A cluster-wide kind ignores the namespace that it is given. */
export function isAnotherObject({ ref }: StoredOperand, object: KubeObject): boolean {
  return keyOf({ ...refOf(object), namespace: ref.namespace && object.metadata.namespace }) !== keyOf(ref);
}

/** Whether the object is gone or its marks are out of date. Throws where it has become somebody else's. */
export async function needsMarks(
  connect: () => Cluster,
  request: OperandRequest,
  object: KubeObject,
  { ref, token }: StoredOperand,
  show: (finding: Finding) => void,
): Promise<boolean> {
  // The program looked where a new operand would be, and this one may have other defaults.
  const isElsewhere = request.probe !== undefined && request.probe.key !== keyOf(object);
  const probe = isElsewhere ? await probeOperand(connect(), object, false) : request.probe;
  if (!probe) return false;
  const { live } = probe;
  const refusal = live && operandRefusal(live, claimOf(request), token);
  if (refusal) throw new Refusal([blocker("object-not-ours", refusal)]);
  if (!live) show(note("repair-planned", `${describe(ref)} was deleted, and will be created again.`));
  return (
    annotationOf(live, Annotation.operandToken) !== token ||
    annotationOf(live, Annotation.operandStack) !== request.owner ||
    Boolean(annotationOf(live, Annotation.operandRetained)) !== Boolean(request.retainOnDelete) ||
    annotationOf(live, Annotation.operandPending) !== undefined
  );
}

/** Whether a source that it refers to has changed. Where that can't be told, the update is left to say why. */
export async function referencesChanged(
  connect: () => Cluster,
  { options, context, preview }: OperandRequest,
  object: KubeObject,
  stored: StoredOperand,
): Promise<boolean> {
  if (!hasReferences(object) || options?.createOnly) return false;
  return withReferencesRead(connect(), object, context?.namespace ?? "").then(
    (resolved) => sha256(canonicalJson(resolved)) !== concealedIn(stored).resolved,
    // The credentials of a preview often may not read Secrets.
    (error: unknown) => !(preview && hasCode(error, 403)),
  );
}
