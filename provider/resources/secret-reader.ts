import type { dynamic } from "@pulumi/pulumi";
import type { Waiting } from "../apply/wait.js";
import { deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { isObject } from "../common/json.js";
import { describe, type KubeObject, type ObjectRef } from "../common/objects.js";
import { fromState, type Inputs, type State } from "./calls.js";
import { refresh } from "./connection.js";
import type { Session } from "./session.js";

interface SecretReaderState extends State {
  readonly ref: ObjectRef;
  /** Kept secret by `additionalSecretOutputs`. */
  readonly keys: Record<string, string>;
}

function decodedKeys(secret: KubeObject | undefined): Record<string, string> | undefined {
  if (!isObject(secret?.data)) return undefined;
  return Object.fromEntries(
    Object.entries(secret.data).map(([key, value]) => [key, Buffer.from(String(value), "base64").toString()]),
  );
}

async function awaitSecret({ cluster, reporter, deadline }: Waiting, ref: ObjectRef): Promise<Record<string, string>> {
  reporter.progress(`waiting for ${describe(ref)}`);
  const keys = await pollUntil(deadline, async () => decodedKeys(await cluster.get(ref)));
  if (!keys)
    throw new OlmError(
      `${describe(ref)} didn't appear in time. Check its name and the operator's log, or raise the operand's timeoutSeconds.`,
    );
  return keys;
}

function secretNamedBy({ name, namespace }: Inputs): ObjectRef {
  if (typeof name !== "string" || name === "") throw new OlmError("readSecret needs the Secret's name.");
  if (typeof namespace !== "string" || namespace === "")
    throw new OlmError(
      `readSecret can't tell the namespace of Secret ${name}. Give it: readSecret("${name}", { namespace }).`,
    );
  return { apiVersion: "v1", kind: "Secret", name, namespace };
}

async function readKeys(session: Session, inputs: Inputs): Promise<SecretReaderState> {
  const state = { connection: inputs.connection, messagesTo: "" };
  return fromState(session, state, async (reporter) => {
    const ref = secretNamedBy(inputs);
    const cluster = session.connect(inputs);
    return {
      ...state,
      ref,
      clusterIdentity: await cluster.identity(),
      keys: await awaitSecret({ cluster, reporter, deadline: deadlineIn(Number(inputs.timeoutSeconds)) }, ref),
    };
  });
}

/** A copy, in Pulumi's state, of a Secret that an operator has made. It never writes to the cluster. */
export function secretReaderProvider(session: Session): dynamic.ResourceProvider<Inputs, SecretReaderState> {
  return {
    async create(inputs) {
      const outs = await readKeys(session, inputs);
      return { id: `${outs.ref.namespace}/${outs.ref.name}`, outs };
    },

    async update(_id, _state, inputs) {
      return { outs: await readKeys(session, inputs) };
    },

    read(id, props) {
      const state = props as SecretReaderState;
      return refresh(session, id, state, async (cluster) => {
        const keys = decodedKeys(await cluster.get(state.ref));
        return keys && { ...state, keys };
      });
    },
  };
}
