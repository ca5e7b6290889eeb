import { deleteOperand } from "../apply/operand.js";
import type { Reporter } from "../apply/run.js";
import { releaseClaim, uninstall } from "../apply/uninstall.js";
import { allFinished, deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { blockersOf } from "../common/findings.js";
import { gvkOf, isCrd, keyOf } from "../common/objects.js";
import { extensionRemovalRefusal, operandRemovalRefusal } from "../decide/successors.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { findingsOf } from "../model/action.js";
import { isSameCluster } from "../model/live.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { isRemoved, type ExtensionRecord } from "../model/record.js";
import { plannedRemoval } from "../observe/change.js";
import { olmInstallations } from "../observe/olm.js";
import { readRecords } from "../record/store.js";
import { fromState, type State } from "./calls.js";
import { clusterIdOf, isOnClusterOf, reach } from "./connection.js";
import type { OperandState } from "./operand.js";
import type { Session } from "./session.js";

export interface ExtensionState extends State {
  readonly package: string;
  readonly token: string;
}

/** Time for the deletes that Pulumi starts together to have all reached the provider. */
const SAME_STEP_SECONDS = 3;

type Subjects = (record: ExtensionRecord) => boolean;

/** What speaks against removing the `subjects` among a stack's extensions: dependents that stay, and others' operands. */
async function objectionsTo(
  session: Session,
  cluster: Cluster,
  state: State,
  stack: string,
  subjects: Subjects,
): Promise<string[]> {
  const { refusedRemovals } = await import("../plan/dependents.js");
  const skipped = session.skipped(state);
  const isDeclared = ({ package: name }: ExtensionRecord): boolean =>
    session.successorOf(state, name) !== undefined || extensionRemovalRefusal(name, skipped) !== undefined;
  const { isPartial } = session.host.command();
  const { records } = await readRecords(cluster);
  const undeclared = records.filter((each) => each.owner === stack && !isRemoved(each) && !isDeclared(each));
  const asked = undeclared.filter(subjects);
  if (asked.length === 0) return [];
  const olm = (await olmInstallations(cluster).catch(ignoring(403))) ?? [];
  const hasBegun = ({ package: name }: ExtensionRecord): boolean =>
    session.leaving.some((each) => each.package === name && isSameCluster(clusterIdOf(each), clusterIdOf(state)));
  const objections = (): string[] => {
    const leaving = undeclared.filter((each) => !isPartial || hasBegun(each) || asked.includes(each));
    const refused = refusedRemovals(leaving, { records, olm });
    return asked.flatMap((record) => refused.get(record) ?? []);
  };
  if (isPartial)
    await pollUntil(deadlineIn(SAME_STEP_SECONDS), () => Promise.resolve(objections().length === 0 || undefined));
  // Only a CRD that goes with its objects can be refused.
  const deleting = asked.filter(({ removal }) => removal?.crdsOnRemove === "delete");
  const actions = await Promise.all(deleting.map((record) => plannedRemoval(cluster, record, isCrd)));
  return [...objections(), ...blockersOf(findingsOf(actions.flat()))];
}

/**
 * Refuses before the first delete. Pulumi deletes operands before their extension, and extensions side by side, so each
 * of those deletes asks. A whole `destroy` asks for every extension of the stack, and any other run for `own`.
 */
export async function guardRemoval(
  session: Session,
  cluster: Cluster,
  state: State,
  stack: string,
  own: Subjects,
): Promise<void> {
  const ask = async (subjects: Subjects, ...advice: string[]): Promise<void> => {
    const objections = await objectionsTo(session, cluster, state, stack, subjects);
    if (objections.length > 0) throw new OlmError([...objections, ...advice]);
  };
  const { isDestroy, isPartial, continuesOnError } = session.host.command();
  if (!isDestroy || isPartial || continuesOnError) return ask(own);
  const asking =
    session.removalChecks.get(state.connection) ??
    ask(
      ({ removal }) => !removal?.retained,
      "Nothing is removed. To destroy the rest of the stack, add --continue-on-error.",
    );
  session.removalChecks.set(state.connection, asking);
  await allFinished([ask(own), asking]);
}

/** The delete of an Installation or of a Claim. Neither removes a package that the program still declares. */
export async function deleteExtension(
  session: Session,
  kind: "Installation" | "Claim",
  state: ExtensionState,
): Promise<void> {
  const successor = session.successorOf(state, state.package);
  if (successor && kind === "Installation") return;
  if (!successor) session.leaving.push(state);
  await fromState(session, state, async (reporter) => {
    const refusal = successor ? undefined : extensionRemovalRefusal(state.package, session.skipped(state));
    if (refusal) throw new OlmError(refusal);
    // The successor's credentials may be the only ones that still work.
    const cluster = await reach(session, { ...state, connection: successor?.connection ?? state.connection }, reporter);
    if (!cluster) return null;
    const guard = ({ owner }: ExtensionRecord): Promise<void> =>
      guardRemoval(session, cluster, state, owner, (record) => record.package === state.package);
    const request = { cluster, package: state.package, token: state.token, reporter, guard };
    await (kind === "Claim" ? releaseClaim(request, successor) : uninstall(request));
    return null;
  });
}

/** The delete of an Operand. */
export async function removeOperand(session: Session, state: OperandState, reporter: Reporter): Promise<void> {
  const { ref, token, written, messagesTo: urn } = state;
  const others = session.operands.all().filter(({ handoff }) => isOnClusterOf(state, handoff));
  const twin = others.find(({ object }) => keyOf(object) === keyOf(ref));
  // The resource itself is being replaced, and will take the object over.
  if (twin?.token === token || (twin?.handoff.urn === urn && twin.token === undefined)) return;
  // Other creates come before the deletes, so one that has given no token has failed or was skipped.
  const successor = twin?.token === undefined ? undefined : twin;
  const cluster = await reach(session, state, reporter);
  if (!cluster) return;
  const live = successor ? undefined : await cluster.get(ref, { metadataOnly: true });
  if (annotationOf(live, Annotation.operandToken) === token) {
    const declared = others.map((each) => each.declared);
    const skipped = twin ? [twin.declared] : session.skipped(state);
    const refusal = operandRemovalRefusal({ urn, ref, written }, skipped, declared);
    if (refusal) throw new OlmError(refusal);
    const { targets } = session.host.command();
    const isOfOperands = targets.length > 0 && targets.every((target) => target.includes(":Operand::"));
    const isItsExtension = ({ package: name, inventory, removal }: ExtensionRecord): boolean =>
      !removal?.retained &&
      (state.package === undefined
        ? inventory.some((entry) => isCrd(entry) && entry.name.endsWith(`.${gvkOf(ref).group}`))
        : name === state.package);
    // A stack that may not read the records has no extension here.
    const stack = annotationOf(live, Annotation.operandStack) ?? "";
    if (!isOfOperands) await guardRemoval(session, cluster, state, stack, isItsExtension).catch(ignoring(403));
  }
  await deleteOperand({ cluster, reporter, deadline: deadlineIn(state.timeoutSeconds) }, ref, token, successor?.token);
}
