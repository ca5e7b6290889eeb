import { canonicalJson, sha256 } from "../common/json.js";
import { describe, keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { hasCode } from "../kube/errors.js";
import { blocker, note, Refusal, type Finding } from "../model/findings.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { hasReferences, withReferencesRead } from "../references/value-from.js";
import { probeOperand } from "./context.js";
import { operandRefusal } from "./decide.js";
import { planOperand, type OperandDefaults, type PlannedOperand } from "./plan.js";
import { invalidOperand, operandProblems } from "./problems.js";
import { claimOf, type OperandRequest } from "./request.js";
import { OperandSchemas } from "./schemas.js";
import { concealedIn, type StoredOperand } from "./stored.js";

type CheckedRequest = OperandRequest & Required<Pick<OperandRequest, "options" | "context">>;

/** An operand keeps its first defaults, which only Pulumi's state knows. Where today's differ, the program's plan doesn't hold. */
function withFirstDefaults(
  { options, context: packed, probe }: CheckedRequest,
  schemas: OperandSchemas,
  first: OperandDefaults | undefined,
): PlannedOperand {
  const context = schemas.unpack(packed);
  const planned = planOperand(options, context, first);
  const { tolerated, problems = [] } = (probe?.key === keyOf(planned.object) && probe) || {};
  const errors = invalidOperand([...operandProblems(planned.object, { ...context, tolerated }), ...problems]);
  const trimmed = planned.findings.filter(({ code }) => code === "operand-example-trimmed");
  return { ...planned, findings: [...trimmed, ...errors] };
}

/** The object to apply, given the defaults and the identity that are in Pulumi's state. */
export function checkOperand(
  request: CheckedRequest,
  schemas: OperandSchemas,
  stored: { readonly defaults?: OperandDefaults; readonly identity?: unknown },
): PlannedOperand {
  const { planned, probe } = request;
  const holds = planned && (!stored.defaults || canonicalJson(stored.defaults) === canonicalJson(planned.defaults));
  const checked = holds ? planned : withFirstDefaults(request, schemas, stored.defaults);
  // Only `diff` sees the token with which an existing operand may prove ownership.
  const isTaken = probe?.key === keyOf(checked.object) && stored.identity !== probe.key;
  const refusal = isTaken && probe.live && operandRefusal(probe.live, claimOf(request));
  return refusal ? { ...checked, findings: [...checked.findings, blocker("object-not-ours", refusal)] } : checked;
}

/** What the diff of a repair shows. */
export function repairOf({ probe, options }: OperandRequest, object: KubeObject): string | undefined {
  if (probe?.key !== keyOf(object)) return undefined;
  if (!probe.live) return `${describe(object)} was deleted`;
  return probe.looksEdited && !options?.createOnly ? `${describe(object)} was edited` : undefined;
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
