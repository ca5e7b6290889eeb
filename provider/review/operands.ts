import { canonicalJson, dig, isObject } from "../common/json.js";
import { mayStandFor, operandRemovalRefusal } from "../decide/successors.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import { isApply, type Action } from "../model/action.js";
import { Annotation, annotationOf } from "../model/marks.js";
import type { DeclaredOperand } from "../model/program.js";
import type { OperandReport } from "./model.js";
import { historiesOf, privilegeChanges } from "./privileges.js";
import { redacted } from "./redact.js";
import type { OperandStep } from "./relay.js";

/** An Operand of the program, and as much as is known yet of what Pulumi will do with it. */
export interface PreviewedOperand {
  readonly name: string;
  readonly declared: DeclaredOperand;
  /** Tells clusters apart. Unset where it isn't known. */
  readonly cluster?: string;
  /** Unset until Pulumi has previewed it, which a failure may prevent. */
  readonly step?: OperandStep["step"];
  /** The key of the object that it stands for. For one in Pulumi's state, its first defaults are in there. */
  readonly key?: string;
  /** What the provider would decide. Unset where the object or the cluster isn't known. */
  readonly action?: Action;
  /** The object as it is declared, with its first defaults. Unset until its step is known. */
  readonly object?: KubeObject;
  readonly secrets: Secrets;
}

/** The paths at which `live` differs from `wanted`, or has an `owned` field that `wanted` lacks. */
function changedPaths(wanted: unknown, live: unknown, owned: unknown, path: string): string[] {
  if (path.includes("pulumi-olm.dev/") || (wanted === undefined && owned === undefined)) return [];
  // Item by item, as the API server fills in defaults there.
  if (Array.isArray(wanted) && Array.isArray(live) && wanted.length === live.length)
    return wanted.flatMap((item, at) => changedPaths(item, live[at], dig(owned, at), `${path}[${at}]`));
  if (!isObject(wanted) || !isObject(live)) return canonicalJson(wanted) === canonicalJson(live) ? [] : [path];
  const ours = isObject(owned) ? owned : {};
  return Object.keys({ ...wanted, ...ours }).flatMap((key) =>
    changedPaths(wanted[key], live[key], ours[key], path ? `${path}.${key}` : key),
  );
}

function takeoverOf(live: KubeObject, stack: string): string {
  const owner = annotationOf(live, Annotation.operandStack);
  if (owner === undefined) return "The object exists, and this stack adopts it.";
  return owner === stack ? "This stack has it under another resource name." : `Stack ${owner} has the object now.`;
}

/** Nothing for an Operand that Pulumi leaves as it is. Only paths are told, as an old value may be an old secret. */
export function operandReport(operand: PreviewedOperand, stack: string): OperandReport[] {
  const { name, step, action, object, secrets } = operand;
  if (step === "same") return [];
  const label = object ? describe(object) : `Operand "${name}"`;
  const live = action && action.do !== "create" && "live" in action ? action.live : undefined;
  const isNew = action ? action.do === "create" : step === "create";
  const isTaken = step === "create" && live !== undefined;
  const report: OperandReport = {
    name,
    object: label,
    action: !step ? "unknown" : isNew ? "create" : isTaken ? "takeover" : "update",
    fields: live && action && isApply(action) ? changedPaths(action.object, live, ownedPart(live), "") : [],
    privileges: privilegeChanges(historiesOf(action ? [action] : [], [object ? [object] : []]), secrets),
    note: !step ? "Pulumi hasn't previewed it." : isTaken ? takeoverOf(live, stack) : undefined,
  };
  return [redacted(report, secrets)];
}

/** What becomes of those of a stack's operands on one cluster that no Operand of the program stands for. */
export function leavingOperands(
  cluster: string,
  marked: readonly KubeObject[],
  operands: readonly PreviewedOperand[],
): OperandReport[] {
  const here = operands.filter((operand) => (operand.cluster ?? cluster) === cluster);
  const keys = new Set(here.map(({ key }) => key));
  const created = here.filter(({ step }) => step === "create").map(({ declared }) => declared);
  const open = here.filter(({ key }) => key === undefined);
  return marked
    .filter((live) => !keys.has(keyOf(live)))
    .map((live): OperandReport => {
      const ref = refOf(live);
      const report = { object: describe(ref), fields: [], privileges: { gained: [], lost: [] } };
      const candidate = open.find(({ declared }) => mayStandFor(declared, ref));
      if (candidate)
        return {
          ...report,
          action: "unknown",
          note: `The update deletes it, unless Operand "${candidate.name}" stands for it.`,
        };
      if (annotationOf(live, Annotation.operandRetained))
        return { ...report, action: "keep", note: "Its Operand had retainOnDelete." };
      const mayBeRefused = operandRemovalRefusal({ urn: "", ref }, [], created) !== undefined;
      const doubt = "The update refuses this if a new Operand is the same one renamed, with other defaults.";
      return { ...report, action: "delete", note: mayBeRefused ? doubt : undefined };
    });
}
