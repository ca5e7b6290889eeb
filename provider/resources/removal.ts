// Pulumi tells a provider neither what it skipped nor what else it is about to delete, so a whole `destroy` looks like
// a targeted one. An extension that only undeclared extensions of its own stack need is therefore neither removed nor
// refused: its record is marked `abandoned`, and the Claim of the last dependent removes it. `dependsOn` edges of our
// own would let `--target-dependents` destroy the very extensions that the guard protects.
//
// An install writes the extensions that it relies on into its record and then reads theirs. A removal writes `Removing`
// and then reads the others'. So of two runs at once, at least one sees the other.
//
// A matching token proves ownership after `pulumi stack rename`. A new Operand's object is marked as pending until
// Pulumi has saved the resource, and a removal deletes a pending one in the extension's CRDs or namespace, as no state
// lists it.
import type { Reporter } from "../apply/reporter.js";
import { deadlineIn } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { extensionRemovalRefusal, operandRemovalRefusal } from "../decide/successors.js";
import { describe, keyOf } from "../k8s/objects.js";
import { Annotation, annotationOf } from "../model/marks.js";
import type { ExtensionRecord } from "../model/record.js";
import { deleteOperand } from "../operand/apply.js";
import { guardHomeRemoval } from "../operand/remove.js";
import { removalGuard } from "../plan/dependents.js";
import { releaseClaim, uninstall } from "../transaction/uninstall.js";
import { fromState } from "./calls.js";
import { reach } from "./connection.js";
import { recordFromState } from "./lost-record.js";
import type { Session } from "./session.js";
import { isOnClusterOf, type ExtensionState, type InstallationState, type OperandState, type State } from "./state.js";

/** Tells whether the program still declares a package of the cluster that the state is about. */
function declaredIn(session: Session, state: State): (name: string) => boolean {
  const skipped = session.skipped();
  return (name) =>
    session.successorOf(state, name) !== undefined || extensionRemovalRefusal(name, skipped) !== undefined;
}

/** A program may go over to `Extension.get` and keep its Operands, though no other stack has taken the extension. */
function refuseUnderOwnOperands(
  session: Session,
  state: State,
  { package: name, installed, removal }: ExtensionRecord,
): void {
  const staying = session.operands
    .all()
    .find(({ handoff }) => isOnClusterOf(state, handoff) && handoff.context?.package === name);
  if (staying && installed && !removal?.ignoreDependents)
    throw new OlmError(
      `${name} can't be removed while the program declares its Operand ${describe(staying.object)}. Drop that too, or first let another stack take ${name} over.`,
    );
}

/** The delete of an Installation or of a Claim. Neither removes a package that the program still declares. */
export async function deleteExtension(
  session: Session,
  kind: "Installation" | "Claim",
  state: ExtensionState,
): Promise<void> {
  const { package: name, token } = state;
  const successor = session.successorOf(state, name);
  const isReplaced = successor && [session.claims, session.installations].some((each) => each.hadAlready(state, name));
  // Other creates come before the deletes, so another resource that has given no token was skipped after its check.
  const skipped = successor?.token === undefined && !isReplaced;
  await fromState(session, state, async (reporter) => {
    const declared = successor ? [{ urn: successor.handoff.urn, package: name }] : session.skipped();
    const refusal = skipped && extensionRemovalRefusal(name, declared);
    if (refusal) throw new OlmError(refusal);
    if (successor && kind === "Installation") return;
    // The successor's credentials may be the only ones that still work.
    const cluster = await reach(session, { ...state, connection: successor?.connection ?? state.connection }, reporter);
    if (!cluster) return;
    const ofCluster = removalGuard(cluster, declaredIn(session, state));
    const dependentsOf = (leaving: ExtensionRecord): Promise<string[]> => {
      refuseUnderOwnOperands(session, state, leaving);
      return ofCluster.dependentsOf(leaving);
    };
    const request = { cluster, package: name, token, reporter, guard: { ...ofCluster, dependentsOf } };
    await (kind === "Claim"
      ? releaseClaim(request, successor)
      : uninstall(request, (found) => recordFromState(cluster, state as InstallationState, found)));
  });
}

/** The delete of an Operand. */
export async function removeOperand(session: Session, state: OperandState, reporter: Reporter): Promise<void> {
  const { ref, token, written, messagesTo: urn } = state;
  const others = session.operands.all().filter(({ handoff }) => isOnClusterOf(state, handoff));
  const twin = others.find(({ object }) => keyOf(object) === keyOf(ref));
  // The resource itself is being replaced, and will take the object over.
  if (
    twin?.token === token ||
    (twin?.handoff.urn === urn && twin.token === undefined && session.operands.hadAlready(state, keyOf(ref)))
  )
    return;
  // Other creates come before the deletes, so one that has given no token has failed or was skipped.
  const successor = twin?.token === undefined ? undefined : twin;
  const cluster = await reach(session, state, reporter);
  if (!cluster) return;
  const live = successor ? undefined : await cluster.get(ref, { metadataOnly: true });
  if (annotationOf(live, Annotation.operandToken) === token) {
    const declared = others.map((each) => each.declared);
    const skipped = twin ? [twin.declared] : session.skipped();
    const refusal = operandRemovalRefusal({ urn, ref, written }, skipped, declared);
    if (refusal) throw new OlmError(refusal);
    await guardHomeRemoval(cluster, state, live, declaredIn(session, state), (home) =>
      refuseUnderOwnOperands(session, state, home),
    );
  }
  await deleteOperand({ cluster, reporter, deadline: deadlineIn(state.timeoutSeconds) }, ref, token, successor?.token);
}
