import type { dynamic } from "@pulumi/pulumi";
import { awaitSecret, decodedKeys } from "../apply/operand.js";
import { deadlineIn } from "../common/async.js";
import type { ObjectRef } from "../common/objects.js";
import { connect, fromState, reach, type Inputs, type State } from "./calls.js";

interface SecretReaderState extends State {
  readonly ref: ObjectRef;
  /** Kept secret by `additionalSecretOutputs`. */
  readonly keys: Record<string, string>;
}

async function readKeys(inputs: Inputs): Promise<SecretReaderState> {
  const cluster = connect(inputs);
  const ref = { apiVersion: "v1", kind: "Secret", name: String(inputs.name), namespace: String(inputs.namespace) };
  const state = { connection: inputs.connection, messagesTo: "", ref };
  return fromState(state, async (reporter) => ({
    ...state,
    clusterIdentity: await cluster.identity(),
    keys: await awaitSecret({ cluster, reporter, deadline: deadlineIn(Number(inputs.timeoutSeconds)) }, ref),
  }));
}

/** A copy, in Pulumi's state, of a Secret that an operator has made. It never writes to the cluster. */
export const secretReaderProvider: dynamic.ResourceProvider<Inputs, SecretReaderState> = {
  async create(inputs) {
    const outs = await readKeys(inputs);
    return { id: `${outs.ref.namespace}/${outs.ref.name}`, outs };
  },

  async update(_id, _state, inputs) {
    return { outs: await readKeys(inputs) };
  },

  read(id, props) {
    const state = props as SecretReaderState;
    return fromState(state, async (reporter) => {
      const keys = decodedKeys(await (await reach(state, reporter))?.get(state.ref));
      return keys ? { id, props: { ...state, keys } } : { id: "", props: state };
    });
  },
};
