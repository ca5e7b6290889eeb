import type { dynamic } from "@pulumi/pulumi";
import type { Reporter } from "../apply/reporter.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson, parseJson } from "../common/json.js";
import { plain } from "../common/plain.js";
import { forDiff, printableJson } from "../common/printable.js";
import { UNKNOWN } from "../common/unknown.js";
import { describe, keyOf } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import { Cluster } from "../kube/cluster.js";
import { blocker, blockersFrom, note, Refusal, refuseOn } from "../model/findings.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { checkOperand, isAnotherObject, needsMarks, referencesChanged, repairOf } from "../operand/check.js";
import { declarationOf, type OperandDefaults } from "../operand/plan.js";
import { concealedIn } from "../operand/stored.js";
import { refreshOperand, updateOperand } from "../operand/update.js";
import { relay, type OperandStep } from "../review/relay.js";
import { PartialFailure, refusal, reporting, splitHandoff, stateFor } from "./calls.js";
import { hasMovedCluster, plannedCluster, refresh } from "./connection.js";
import { EngineReporter } from "./engine.js";
import type { OperandHandoff } from "./protocol.js";
import { removeOperand } from "./removal.js";
import { repairDiff, withRepair } from "./repair.js";
import type { CheckedOperand, Session } from "./session.js";
import { isOnClusterOf, type Inputs, type OperandState } from "./state.js";

async function tellStep({ urn, relayTo }: OperandHandoff, operand: OperandStep): Promise<void> {
  if (relayTo) await relay(relayTo, { urn, findings: [], operand });
}

async function check(
  session: Session,
  olds: Inputs,
  given: Inputs,
  handoff: OperandHandoff,
  reporter: Reporter,
): Promise<Inputs> {
  const { options, context } = handoff;
  if (handoff.blocked) throw new Refusal([blocker("resource-blocked", handoff.blocked)]);
  const step = olds.connection === undefined ? "create" : "update";
  if (!options || !context) {
    await tellStep(handoff, { step });
    return { ...olds, ...given, identity: olds.identity ?? UNKNOWN, object: UNKNOWN };
  }
  const { object, defaults, findings } = checkOperand({ ...handoff, options, context }, session.schemas, {
    defaults: typeof olds.defaults === "string" ? (parseJson(olds.defaults) as OperandDefaults) : undefined,
    identity: olds.identity,
  });
  for (const finding of findings) if (finding.severity === "warning") reporter.warn(finding);
  refuseOn(findings);
  const identity = keyOf(object);
  const shown = plain({
    ...given,
    identity: identity.includes(UNKNOWN) ? UNKNOWN : identity,
    object: forDiff(new Secrets(handoff.secrets).maskObject(object)),
    defaults: printableJson(canonicalJson(defaults)),
  });
  const { inputs, ...changes } = withRepair(olds, shown, repairOf(handoff, object));
  const twin = session.operands.peek(inputs)?.handoff.urn ?? handoff.urn;
  if (twin !== handoff.urn && inputs.connection !== UNKNOWN) {
    throw new OlmError(
      `${describe(object)} is also declared by Operand "${twin.replace(/.*::/, "")}". Keep one of the two.`,
    );
  }
  if (inputs.identity !== UNKNOWN)
    session.operands.keep(olds, inputs, {
      handoff,
      object,
      defaults,
      declared: declarationOf(handoff.urn, options),
      ...changes,
    });
  // For any other, `diff` has the last word.
  if (step === "create" || inputs.identity === UNKNOWN) await tellStep(handoff, { step, defaults });
  return inputs;
}

async function diff(
  session: Session,
  state: OperandState,
  inputs: Inputs,
  checked: CheckedOperand,
  reporter: EngineReporter,
): Promise<dynamic.DiffResult> {
  const { handoff, object, defaults, inputsChanged } = checked;
  const moved = isAnotherObject(state, object);
  const isFound = annotationOf(handoff.probe?.live, Annotation.operandToken) === state.token;
  // Pulumi checks a replacement again, as a new resource, which tells its step.
  if (hasMovedCluster(session, state, inputs, handoff, isFound) || moved)
    return { changes: true, replaces: [moved ? "identity" : "connection"] };
  checked.token = state.token;
  const connect = (): Cluster => session.connect(inputs);
  const lost = await needsMarks(connect, handoff, object, state, (finding) => reporter.show(finding));
  const isDue =
    inputsChanged ||
    lost ||
    Boolean(state.drift) ||
    (handoff.cluster !== undefined && !isOnClusterOf(state, handoff)) ||
    (inputs.connection !== UNKNOWN && (await referencesChanged(connect, handoff, object, state)));
  if (state.drift) reporter.show(note("repair-planned", `${describe(state.ref)} was edited, and will be repaired.`));
  await tellStep(handoff, { step: isDue ? "update" : "same", defaults });
  return repairDiff(checked, isDue);
}

function update(session: Session, inputs: Inputs, earlier?: OperandState): Promise<OperandState> {
  const checked = session.operands.recall(inputs);
  const { handoff, object, declared } = checked;
  const call = async (reporter: EngineReporter): Promise<OperandState> => {
    const cluster = await plannedCluster(session, inputs, handoff);
    const { stored, whenReady } = await updateOperand(cluster, reporter, handoff, object, earlier);
    checked.token = stored.token;
    const state = { ...stateFor(inputs, handoff), written: { name: declared.name, namespace: declared.namespace } };
    try {
      return { ...state, ...(await whenReady()) };
    } catch (error) {
      throw new PartialFailure(error, keyOf(stored.ref), { ...state, ...stored });
    }
  };
  return reporting(session, handoff, call, inputs.__provider);
}

/** One object that an operator looks after. */
export function operandProvider(session: Session): dynamic.ResourceProvider<Inputs, OperandState> {
  return {
    check(olds, news) {
      const { inputs, handoff } = splitHandoff<OperandHandoff>(news);
      return reporting(session, handoff, (reporter) =>
        check(session, olds, inputs, handoff, reporter).then(
          (checked) => ({ inputs: checked }),
          (error: unknown) => refusal(inputs, blockersFrom(error, "operand-invalid"), handoff),
        ),
      );
    },

    diff(_id, state, inputs) {
      const checked = session.operands.peek(inputs);
      if (!checked) return Promise.resolve(state.drift ? { changes: true } : {});
      return reporting(session, checked.handoff, (reporter) => diff(session, state, inputs, checked, reporter));
    },

    async create(inputs) {
      const outs = await update(session, inputs);
      return { id: keyOf(outs.ref), outs };
    },

    async update(_id, state, inputs) {
      return { outs: await update(session, inputs, state) };
    },

    read(id, props) {
      const state = props as OperandState;
      return refresh(session, id, state, (cluster, reporter) => refreshOperand(cluster, reporter, state));
    },

    delete: (_id, state) =>
      reporting(session, { urn: state.messagesTo, secrets: concealedIn(state).values }, (reporter) =>
        removeOperand(session, state, reporter),
      ),
  };
}
