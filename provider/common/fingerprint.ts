import { scrypt } from "node:crypto";
import { canonicalJson, sha256 } from "./json.js";

const LENGTH = 32;

export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value)).slice(-LENGTH);
}

/**
 * Tells whether a value has changed, and may be published. Give a `salt` where it holds secrets: it is then hashed as a
 * password is, so that guesses are slow to try and no table made in advance helps.
 */
export async function fingerprint(value: unknown, salt?: string): Promise<string> {
  const digest = digestOf(value);
  if (salt === undefined) return digest;
  return new Promise((done, fail) =>
    scrypt(digest, `pulumi-olm ${salt}`, LENGTH / 2, (error, key) => (error ? fail(error) : done(key.toString("hex")))),
  );
}
