import { randomUUID } from "node:crypto";
import type { dynamic } from "@pulumi/pulumi";
import { applyOperand, confirmOperand, deleteOperand } from "../apply/operand.js";
import { fieldsDigest } from "../apply/others-fields.js";
import { waitUntilReady } from "../apply/wait.js";
import { operandRefusal } from "../checks/operand.js";
import { hasReferences, withReferencesRead } from "../checks/value-from.js";
import { deadlineIn } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { canonicalJson, parseJson, sha256 } from "../common/json.js";
import { describe, keyOf, refOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import { forDiff, printableJson } from "../common/printable.js";
import { Secrets, type SecretValue } from "../common/secrets.js";
import { UNKNOWN } from "../common/unknown.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { planOperand, type OperandDefaults } from "../plan/operand.js";
import { operandProblems } from "../plan/operand-problems.js";
import { DEFAULT_TIMEOUT_SECONDS, expectationOf } from "../plan/options.js";
import {
  connect,
  failure,
  fromState,
  isOtherCluster,
  Memory,
  PartialFailure,
  plain,
  reach,
  reporting,
  splitHandoff,
  stateFor,
  type Inputs,
  type State,
} from "./calls.js";
import type { OperandHandoff } from "./protocol.js";

export interface OperandState extends State {
  readonly token: string;
  readonly ref: ObjectRef;
  readonly timeoutSeconds: number;
  /** Sums up the fields that we own. Unset for `createOnly`. */
  readonly fields?: string;
  readonly status: unknown;
  /** Changes with each update, so that Secrets are read again. */
  readonly revision: string;
  /** `Concealed` as JSON. It has the key of a secret input, which is what keeps it secret. */
  readonly secrets: string;
  readonly drift?: "edited";
}

interface Concealed {
  /** What a status that repeats it must mask. */
  readonly values: readonly SecretValue[];
  /** Digest of the object with its references read, if it has any. */
  readonly resolved?: string;
}

interface Checked {
  readonly handoff: OperandHandoff;
  readonly object: KubeObject;
  readonly inputsChanged: boolean;
}

const memory = new Memory<Checked>("identity");

/** The objects that this run's program declares, each with the token of its resource once that is known. */
const declared = new Map<string, string | undefined>();

function declaredKey(identity: string | undefined, object: KubeObject | ObjectRef): string {
  return `${identity} ${keyOf(object)}`;
}

function statusOf(live: KubeObject, secrets: Secrets): unknown {
  return secrets.mask(live.status ?? {});
}

function concealedIn(state: OperandState | undefined): Concealed {
  return state ? (JSON.parse(state.secrets) as Concealed) : { values: [] };
}

/** Whether a Secret or ConfigMap that it refers to has changed. One that can't be read counts as unchanged. */
async function referencesChanged(state: OperandState, inputs: Inputs, { handoff, object }: Checked): Promise<boolean> {
  if (!hasReferences(object) || handoff.options?.createOnly || inputs.connection === UNKNOWN) return false;
  return withReferencesRead(connect(inputs), object, handoff.context?.namespace ?? "").then(
    (resolved) => sha256(canonicalJson(resolved)) !== concealedIn(state).resolved,
    () => false,
  );
}

function check(olds: Inputs, given: Inputs, handoff: OperandHandoff, warn: (text: string) => void): Inputs {
  const { options, context, probe } = handoff;
  if (handoff.blocked) throw new OlmError(handoff.blocked);
  if (!options || !context) return { ...olds, ...given, identity: olds.identity ?? UNKNOWN, object: UNKNOWN };
  const { object, defaults, warnings } = planOperand(
    options,
    context,
    typeof olds.defaults === "string" ? (parseJson(olds.defaults) as OperandDefaults) : undefined,
  );
  for (const warning of warnings) warn(warning);
  const identity = keyOf(object);
  const probed = probe?.key === identity ? probe : undefined;
  // Only `diff` sees the token with which an existing operand may prove ownership.
  const refusal =
    probed?.live && olds.identity !== identity
      ? operandRefusal(probed.live, { ...handoff, adopt: options.adopt })
      : undefined;
  const problems = [...operandProblems(object, context), ...(probed?.problems ?? []), ...(refusal ? [refusal] : [])];
  if (problems.length > 0) throw new OlmError(problems);
  const inputs = plain({
    ...given,
    identity: identity.includes(UNKNOWN) ? UNKNOWN : identity,
    object: forDiff(new Secrets(handoff.secrets).maskObject(object)),
    defaults: printableJson(canonicalJson(defaults)),
  });
  const twin = memory.peek(inputs)?.handoff.urn ?? handoff.urn;
  if (twin !== handoff.urn && inputs.identity !== UNKNOWN && inputs.connection !== UNKNOWN) {
    throw new OlmError(
      `${describe(object)} is also declared by Operand "${twin.replace(/.*::/, "")}". Keep one of the two.`,
    );
  }
  memory.keep(inputs, { handoff, object, inputsChanged: canonicalJson(olds) !== canonicalJson(inputs) });
  if (!declared.has(declaredKey(handoff.cluster?.identity, object)))
    declared.set(declaredKey(handoff.cluster?.identity, object), undefined);
  return inputs;
}

function converge(inputs: Inputs, earlier?: OperandState): Promise<OperandState> {
  const { handoff, object } = memory.recall(inputs);
  const token = earlier?.token ?? randomUUID();
  return reporting(handoff, inputs.__provider, async (reporter) => {
    const { createOnly, adopt, waitFor, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = handoff.options ?? {};
    const waiting = { cluster: connect(inputs), reporter, deadline: deadlineIn(timeoutSeconds) };
    const resolved = await withReferencesRead(waiting.cluster, object, handoff.context?.namespace ?? "", (value) =>
      reporter.conceal(value),
    );
    const current = reporter.secrets.list();
    // The status may go on repeating a secret that has been replaced.
    const replaced = concealedIn(earlier).values.filter((value) => !current.includes(value));
    for (const value of replaced) reporter.secrets.add(value);
    const applied = await applyOperand(waiting, {
      object: resolved,
      package: handoff.context?.package ?? "",
      owner: handoff.owner,
      token,
      createOnly,
      adopt,
    });
    declared.set(declaredKey(handoff.cluster?.identity, object), token);
    const fields = createOnly ? undefined : fieldsDigest(applied);
    const concealed: Concealed = {
      values: [...current, ...replaced.filter((value) => new Secrets([value]).areIn(applied))],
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
    };
    try {
      const ready = await waitUntilReady(waiting, applied, expectationOf(waitFor)).finally(() =>
        confirmOperand(waiting, applied),
      );
      return { ...state, status: statusOf(ready, reporter.secrets) };
    } catch (error) {
      throw new PartialFailure(error, keyOf(applied), state);
    }
  });
}

/** One object that an operator looks after. */
export const operandProvider: dynamic.ResourceProvider<Inputs, OperandState> = {
  check(olds, news) {
    const { inputs, handoff } = splitHandoff<OperandHandoff>(news);
    return reporting(handoff, undefined, (reporter): Promise<dynamic.CheckResult<Inputs>> => {
      try {
        return Promise.resolve({ inputs: check(olds, inputs, handoff, (text) => reporter.warn(text)) });
      } catch (error) {
        return Promise.resolve({ inputs, ...failure(messageOf(error), handoff) });
      }
    });
  },

  diff(_id, state, inputs) {
    const checked = memory.peek(inputs);
    if (!checked) return Promise.resolve(state.drift ? { changes: true } : {});
    const { handoff, object, inputsChanged } = checked;
    return reporting(handoff, undefined, async (): Promise<dynamic.DiffResult> => {
      if (inputs.identity === UNKNOWN) return {};
      const moved =
        keyOf({ ...refOf(object), namespace: state.ref.namespace && object.metadata.namespace }) !== keyOf(state.ref);
      if (moved || isOtherCluster(state, handoff.cluster?.identity))
        return { changes: true, replaces: [moved ? "identity" : "connection"] };
      declared.set(declaredKey(state.clusterIdentity, object), state.token);
      const probed = handoff.probe?.key === keyOf(object) ? handoff.probe : undefined;
      const refusal =
        probed?.live && operandRefusal(probed.live, { ...handoff, adopt: handoff.options?.adopt }, state.token);
      if (refusal) throw new OlmError(refusal);
      const lost =
        probed &&
        (annotationOf(probed.live, Annotation.operandToken) !== state.token ||
          annotationOf(probed.live, Annotation.operandStack) !== handoff.owner);
      if (inputsChanged) return {};
      return lost || state.drift || (await referencesChanged(state, inputs, checked)) ? { changes: true } : {};
    });
  },

  async create(inputs) {
    const outs = await converge(inputs);
    return { id: keyOf(outs.ref), outs };
  },

  async update(_id, state, inputs) {
    return { outs: await converge(inputs, state) };
  },

  read(id, props) {
    const state = props as OperandState;
    return fromState(state, async (reporter) => {
      const live = await (await reach(state, reporter))?.get(state.ref);
      if (!live) return { id: "", props: state };
      const edited = state.fields !== undefined && fieldsDigest(live) !== state.fields;
      if (edited) reporter.warn(`${describe(live)} was edited, and the next \`pulumi up\` will repair it.`);
      const secrets = new Secrets(concealedIn(state).values);
      return {
        id,
        props: { ...state, status: statusOf(live, secrets), drift: edited ? ("edited" as const) : undefined },
      };
    });
  },

  async delete(_id, state) {
    const key = declaredKey(state.clusterIdentity, state.ref);
    const heir = declared.get(key);
    // Its successor is still to be created, and will take the object over.
    if (declared.has(key) && (heir === undefined || heir === state.token)) return;
    await fromState(state, async (reporter) => {
      const cluster = await reach(state, reporter);
      if (cluster)
        await deleteOperand(
          { cluster, reporter, deadline: deadlineIn(state.timeoutSeconds) },
          state.ref,
          state.token,
          heir,
        );
      return null;
    });
  },
};
