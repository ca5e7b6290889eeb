import { isUtf8 } from "node:buffer";
import type { dynamic } from "@pulumi/pulumi";
import type { Waiting } from "../apply/waiting.js";
import { deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { canonicalJson, isObject } from "../common/json.js";
import { hasUnknowns } from "../common/unknown.js";
import { describe, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { hasCode } from "../kube/errors.js";
import { fromState } from "./calls.js";
import { refresh } from "./connection.js";
import type { Session } from "./session.js";
import type { Inputs, State } from "./state.js";

interface SecretKeys {
  /** Kept secret by `additionalSecretOutputs`. */
  readonly keys: Record<string, string>;
  /** Those of `keys` that are no UTF-8 text, and so stay in base64. */
  readonly binary?: readonly string[];
}

interface SecretReaderState extends State, SecretKeys {
  readonly ref: ObjectRef;
}

function decodedKeys(secret: KubeObject | undefined): SecretKeys | undefined {
  if (!isObject(secret?.data)) return undefined;
  const entries = Object.entries(secret.data).map(
    ([key, value]) => [key, Buffer.from(String(value), "base64")] as const,
  );
  const binary = entries.flatMap(([key, bytes]) => (isUtf8(bytes) ? [] : key));
  return {
    keys: Object.fromEntries(
      entries.map(([key, bytes]) => [key, bytes.toString(binary.includes(key) ? "base64" : "utf8")]),
    ),
    binary,
  };
}

async function awaitSecret({ cluster, reporter, deadline }: Waiting, ref: ObjectRef): Promise<SecretKeys> {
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
      ...(await awaitSecret({ cluster, reporter, deadline: deadlineIn(Number(inputs.timeoutSeconds)) }, ref)),
    };
  });
}

/** A copy, in Pulumi's state, of a Secret that an operator has made. It never writes to the cluster. */
export function secretReaderProvider(session: Session): dynamic.ResourceProvider<Inputs, SecretReaderState> {
  /** Unset until a program has asked for a check. A refresh reads the Secret anyway. */
  let isPreview: boolean | undefined;
  return {
    check(_olds, { handoff, ...inputs }) {
      isPreview = handoff === "preview";
      return Promise.resolve({ inputs });
    },

    /** A Secret that has been deleted, as a first password often is, keeps its last keys. */
    diff(_id, state, inputs) {
      const isSame = inputs.name === state.ref.name && inputs.namespace === state.ref.namespace;
      if (isPreview === undefined || !isSame || hasUnknowns(inputs)) return Promise.resolve({});
      return fromState(session, state, async () => {
        const secret = await session
          .connect(inputs)
          .get(state.ref)
          .catch((error: unknown) => {
            // The credentials of a preview often may not read Secrets.
            if (!isPreview || !hasCode(error, 403)) throw error;
            return undefined;
          });
        const now = decodedKeys(secret);
        return now && canonicalJson(now.keys) !== canonicalJson(state.keys) ? { changes: true } : {};
      });
    },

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
        return keys && { ...state, ...keys };
      });
    },
  };
}
