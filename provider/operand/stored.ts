import { canonicalJson } from "../common/json.js";
import { plain } from "../common/plain.js";
import type { LeavingOperand } from "../decide/successors.js";
import type { KubeObject, ObjectRef } from "../k8s/objects.js";
import type { SecretValue } from "../k8s/secrets.js";

/** What Pulumi's state holds of an operand, besides its cluster. A stored format. */
export interface StoredOperand {
  readonly token: string;
  readonly ref: ObjectRef;
  readonly timeoutSeconds: number;
  /** Sums up the fields that we own. Unset for `createOnly`. */
  readonly fields?: string;
  /** Empty, as `secrets` has it. Release 0.1 stored it here, where it stays until the next refresh or update. */
  readonly status: unknown;
  /** Changes with each update, so that Secrets are read again. */
  readonly revision: string;
  /** `Concealed` as JSON. It has the key of a secret input, which is what keeps it secret. */
  readonly secrets: string;
  readonly drift?: "edited";
  /** Its extension's. */
  readonly package?: string;
  /** It had `retainOnDelete` at its last update. The program marks the object by this, once Pulumi has saved it. */
  readonly retained?: boolean;
  readonly written?: LeavingOperand["written"];
}

/** The part of an Operand's state that is stored as a secret. */
export interface Concealed {
  /** What messages must mask. */
  readonly values: readonly SecretValue[];
  /** The object has had a secret, which its status may go on repeating. */
  readonly hadSecret?: boolean;
  /** No provider can mark an output secret, so every status is kept here. The program tells which may be shown. */
  readonly status?: unknown;
  /** Digest of the object with its references read, if it has any. */
  readonly resolved?: string;
}

export function hadSecret({ values, hadSecret }: Concealed): boolean {
  return hadSecret === true || values.length > 0;
}

export function concealedIn(stored: StoredOperand | undefined): Concealed {
  return stored ? (JSON.parse(stored.secrets) as Concealed) : { values: [] };
}

export function withStatusOf<T extends StoredOperand>({ status = {} }: KubeObject, stored: T): T {
  return { ...stored, status: {}, secrets: canonicalJson(plain({ ...concealedIn(stored), status })) };
}
