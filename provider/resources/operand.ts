import { randomUUID } from "node:crypto";
import type { dynamic } from "@pulumi/pulumi";
import { waitUntilReady } from "../apply/wait.js";
import { deadlineIn } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson, parseJson, sha256 } from "../common/json.js";
import { forDiff, printableJson } from "../common/printable.js";
import { UNKNOWN } from "../common/unknown.js";
import { describe, keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import { hasCode } from "../kube/errors.js";
import { blockersFrom, note, warning } from "../model/findings.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { fieldsDigest } from "../model/recorded-fields.js";
import { applyOperand } from "../operand/apply.js";
import { probeOperand } from "../operand/context.js";
import { operandRefusal, type OperandClaim } from "../operand/decide.js";
import { declarationOf, planOperand, type OperandDefaults } from "../operand/plan.js";
import { operandProblems } from "../operand/problems.js";
import { DEFAULT_TIMEOUT_SECONDS, expectationOf } from "../plan/options.js";
import { hasReferences, withReferencesRead } from "../references/value-from.js";
import { failure, PartialFailure, plain, reporting, splitHandoff, stateFor } from "./calls.js";
import { hadSecret, type Concealed } from "./concealed.js";
import { hasMovedCluster, plannedCluster, refresh } from "./connection.js";
import type { OperandHandoff } from "./protocol.js";
import { removeOperand } from "./removal.js";
import type { CheckedOperand, Session } from "./session.js";
import { isOnClusterOf, type Inputs, type OperandState } from "./state.js";

function concealedIn(state: OperandState | undefined): Concealed {
  return state ? (JSON.parse(state.secrets) as Concealed) : { values: [] };
}

function withStatusOf({ status = {} }: KubeObject, state: OperandState): OperandState {
  return { ...state, status: {}, secrets: canonicalJson(plain({ ...concealedIn(state), status })) };
}

/** Whether a source that it refers to has changed. Where that can't be told, the update is left to say why. */
async function referencesChanged(
  session: Session,
  state: OperandState,
  inputs: Inputs,
  { handoff, object }: CheckedOperand,
): Promise<boolean> {
  if (!hasReferences(object) || handoff.options?.createOnly || inputs.connection === UNKNOWN) return false;
  return withReferencesRead(session.connect(inputs), object, handoff.context?.namespace ?? "").then(
    (resolved) => sha256(canonicalJson(resolved)) !== concealedIn(state).resolved,
    // The credentials of a preview often may not read Secrets.
    (error: unknown) => !(handoff.preview && hasCode(error, 403)),
  );
}

function claimOf({ owner, stacks, options }: OperandHandoff): OperandClaim {
  return { owner, stacks, adopt: options?.adopt, takeOverFrom: options?.takeOverFrom };
}

function check(
  session: Session,
  olds: Inputs,
  given: Inputs,
  handoff: OperandHandoff,
  warn: (text: string) => void,
): Inputs {
  const { options, probe } = handoff;
  const context = handoff.context && session.schemas.unpack(handoff.context);
  if (handoff.blocked) throw new OlmError(handoff.blocked);
  if (!options || !context) return { ...olds, ...given, identity: olds.identity ?? UNKNOWN, object: UNKNOWN };
  const { object, defaults, warnings } = planOperand(
    options,
    context,
    typeof olds.defaults === "string" ? (parseJson(olds.defaults) as OperandDefaults) : undefined,
  );
  for (const text of warnings) warn(text);
  const identity = keyOf(object);
  const probed = probe?.key === identity ? probe : undefined;
  // Only `diff` sees the token with which an existing operand may prove ownership.
  const refusal =
    probed?.live && olds.identity !== identity ? operandRefusal(probed.live, claimOf(handoff)) : undefined;
  const problems = [...operandProblems(object, context), ...(probed?.problems ?? []), ...(refusal ? [refusal] : [])];
  if (problems.length > 0) throw new OlmError(problems);
  const inputs = plain({
    ...given,
    identity: identity.includes(UNKNOWN) ? UNKNOWN : identity,
    object: forDiff(new Secrets(handoff.secrets).maskObject(object)),
    defaults: printableJson(canonicalJson(defaults)),
  });
  const twin = session.operands.peek(inputs)?.handoff.urn ?? handoff.urn;
  if (twin !== handoff.urn && inputs.connection !== UNKNOWN) {
    throw new OlmError(
      `${describe(object)} is also declared by Operand "${twin.replace(/.*::/, "")}". Keep one of the two.`,
    );
  }
  const inputsChanged = canonicalJson(olds) !== canonicalJson(inputs);
  if (inputs.identity !== UNKNOWN)
    session.operands.keep(inputs, { handoff, object, declared: declarationOf(handoff.urn, options), inputsChanged });
  return inputs;
}

function update(session: Session, inputs: Inputs, earlier?: OperandState): Promise<OperandState> {
  const checked = session.operands.recall(inputs);
  const { handoff, object, declared } = checked;
  const token = earlier?.token ?? randomUUID();
  return reporting(session, handoff, inputs.__provider, async (reporter) => {
    const { createOnly, waitFor, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = handoff.options ?? {};
    const waiting = {
      cluster: await plannedCluster(session, inputs, handoff),
      reporter,
      deadline: deadlineIn(timeoutSeconds),
    };
    const resolved = await withReferencesRead(waiting.cluster, object, handoff.context?.namespace ?? "", {
      conceal: (value) => reporter.conceal(value),
      createOnly,
    });
    const current = reporter.secrets.list();
    const isSecret = current.length > 0 || hadSecret(concealedIn(earlier));
    // The object may go on holding a secret that has been replaced.
    const replaced = concealedIn(earlier).values.filter((value) => !current.includes(value));
    for (const value of replaced) reporter.secrets.add(value);
    // The program takes that mark off once Pulumi has saved the resource.
    const pendingFor = earlier || handoff.retained ? undefined : handoff.context?.package;
    const applied = await applyOperand(
      { ...waiting, holdsSecret: () => isSecret },
      {
        ...claimOf(handoff),
        object: resolved,
        token,
        createOnly,
        pendingFor,
        isPlain: !isSecret && !handoff.knowsSecrets,
      },
    );
    checked.token = token;
    const fields = createOnly ? undefined : fieldsDigest(applied);
    const concealed: Concealed = {
      values: [...current, ...replaced.filter((value) => new Secrets([value]).areIn(applied))],
      hadSecret: isSecret,
      resolved: hasReferences(object) ? sha256(canonicalJson(resolved)) : undefined,
    };
    const state = {
      ...stateFor(inputs, handoff),
      token,
      ref: refOf(applied),
      timeoutSeconds,
      fields,
      status: {},
      revision: randomUUID(),
      secrets: JSON.stringify(concealed),
      package: handoff.context?.package,
      retained: handoff.retainOnDelete === true,
      written: { name: declared.name, namespace: declared.namespace },
    };
    try {
      const ready = await waitUntilReady(
        {
          ...waiting,
          deadline: deadlineIn(timeoutSeconds),
          holdsSecret: () => isSecret || handoff.knowsSecrets === true,
        },
        applied,
        expectationOf(waitFor),
      );
      return withStatusOf(ready, state);
    } catch (error) {
      throw new PartialFailure(error, keyOf(applied), state);
    }
  });
}

/** One object that an operator looks after. */
export function operandProvider(session: Session): dynamic.ResourceProvider<Inputs, OperandState> {
  return {
    check(olds, news) {
      const { inputs, handoff } = splitHandoff<OperandHandoff>(news);
      return reporting(session, handoff, undefined, (reporter): Promise<dynamic.CheckResult<Inputs>> => {
        try {
          return Promise.resolve({
            inputs: check(session, olds, inputs, handoff, (text) =>
              reporter.warn(warning("operand-example-trimmed", text)),
            ),
          });
        } catch (error) {
          return Promise.resolve({
            inputs,
            ...failure(blockersFrom(error, handoff.blocked ? "resource-blocked" : "operand-invalid"), handoff),
          });
        }
      });
    },

    diff(_id, state, inputs) {
      const checked = session.operands.peek(inputs);
      if (!checked) return Promise.resolve(state.drift ? { changes: true } : {});
      const { handoff, object, inputsChanged } = checked;
      return reporting(session, handoff, undefined, async (reporter): Promise<dynamic.DiffResult> => {
        const moved =
          keyOf({ ...refOf(object), namespace: state.ref.namespace && object.metadata.namespace }) !== keyOf(state.ref);
        const isFound = annotationOf(handoff.probe?.live, Annotation.operandToken) === state.token;
        if (hasMovedCluster(session, state, inputs, handoff, isFound) || moved)
          return { changes: true, replaces: [moved ? "identity" : "connection"] };
        checked.token = state.token;
        // The program looked where a new operand would be, and this one may have other defaults.
        const isElsewhere = handoff.probe !== undefined && handoff.probe.key !== keyOf(object);
        const probed = isElsewhere ? await probeOperand(session.connect(inputs), object, false) : handoff.probe;
        const refusal = probed?.live && operandRefusal(probed.live, claimOf(handoff), state.token);
        if (refusal) throw new OlmError(refusal);
        if (probed && !probed.live)
          reporter.show(note("repair-planned", `${describe(state.ref)} was deleted, and will be created again.`));
        const lost =
          probed &&
          (annotationOf(probed.live, Annotation.operandToken) !== state.token ||
            annotationOf(probed.live, Annotation.operandStack) !== handoff.owner ||
            Boolean(annotationOf(probed.live, Annotation.operandRetained)) !== Boolean(handoff.retainOnDelete) ||
            annotationOf(probed.live, Annotation.operandPending) !== undefined);
        const isReaddressed = handoff.cluster && !isOnClusterOf(state, handoff);
        if (inputsChanged) return {};
        return lost || isReaddressed || state.drift || (await referencesChanged(session, state, inputs, checked))
          ? { changes: true }
          : {};
      });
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
      return refresh(session, id, state, async (cluster, reporter) => {
        for (const value of concealedIn(state).values) reporter.secrets.add(value);
        const live = await cluster.get(state.ref);
        if (!live) return undefined;
        const edited = state.fields !== undefined && fieldsDigest(live) !== state.fields;
        if (edited)
          reporter.warn(
            warning("drift-found", `${describe(live)} was edited, and the next \`pulumi up\` will repair it.`),
          );
        return withStatusOf(live, { ...state, drift: edited ? "edited" : undefined });
      });
    },

    delete: (_id, state) =>
      reporting(session, { urn: state.messagesTo, secrets: concealedIn(state).values }, undefined, (reporter) =>
        removeOperand(session, state, reporter).then(() => null),
      ).then(() => undefined),
  };
}
