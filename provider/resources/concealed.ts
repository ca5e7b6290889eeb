import type { SecretValue } from "../k8s/secrets.js";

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
