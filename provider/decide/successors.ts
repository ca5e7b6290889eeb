import { UNKNOWN } from "../common/unknown.js";
import { describe, type ObjectRef } from "../k8s/objects.js";
import type { Declaration, DeclaredOperand } from "../model/program.js";

// Pulumi deletes a resource that the program no longer declares under that name, even where the one that replaces it
// was skipped, by --continue-on-error or --target. Such a delete is refused, so the resource stays in the state.

const SKIPPED =
  "was left out of this run, by a failure, --target or --run-program. Run `pulumi up` for the whole stack";

function nameIn(urn: string): string {
  return urn.replace(/.*::/, "");
}

/** `skipped`: what the program declares and Pulumi never checked. */
export function extensionRemovalRefusal(name: string, skipped: readonly Declaration[]): string | undefined {
  const successor = skipped.find((each) => "package" in each && [name, UNKNOWN].includes(each.package));
  return (
    successor && `${name} isn't removed, as Extension "${nameIn(successor.urn)}" may stand for it, and ${SKIPPED}.`
  );
}

/** Whether it is an Operand whose defaults and unknowns could make it this object. */
export function mayStandFor(each: Declaration, ref: ObjectRef): boolean {
  const mayBe = (part: string | undefined, actual: string | undefined): boolean =>
    part === undefined || part === UNKNOWN || part.toLowerCase() === actual?.toLowerCase();
  return (
    "kind" in each && mayBe(each.kind, ref.kind) && mayBe(each.name, ref.name) && mayBe(each.namespace, ref.namespace)
  );
}

export interface LeavingOperand {
  readonly urn: string;
  readonly ref: ObjectRef;
  /** Unset in state from before it was stored. */
  readonly written?: Pick<DeclaredOperand, "name" | "namespace">;
}

/** `others` are the checked Operands of its cluster, none of which is the same object. */
export function operandRemovalRefusal(
  { urn, ref, written }: LeavingOperand,
  skipped: readonly Declaration[],
  others: readonly DeclaredOperand[],
): string | undefined {
  const successor = skipped.find((each) => mayStandFor(each, ref));
  if (successor)
    return `${describe(ref)} isn't deleted, as Operand "${nameIn(successor.urn)}" may stand for it, and ${SKIPPED}.`;
  // An operand keeps the defaults that it was created with, so the same words under a new resource name can mean another object.
  const old = written ?? { name: ref.name };
  const renamed = others.find(
    (each) => each.urn !== urn && mayStandFor(each, ref) && each.name === old.name && each.namespace === old.namespace,
  );
  if (!renamed) return undefined;
  const metadata = JSON.stringify({ name: ref.name, namespace: ref.namespace });
  return `${describe(ref)} isn't deleted, as Operand "${nameIn(renamed.urn)}" looks like the same one renamed, but has other defaults and so stands for another object. To keep using the old object, give that Operand metadata: ${metadata}. To have the old one deleted, spell out the new one's name and namespace.`;
}
