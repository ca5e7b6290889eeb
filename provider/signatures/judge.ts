import { createPublicKey, type KeyObject } from "node:crypto";
import { crypto } from "@sigstore/core";
import { Verifier, type TrustMaterial } from "@sigstore/verify";
import { messageOf } from "../common/errors.js";
import { parseSignature, type Signature, type StoredSignature } from "./layouts.js";
import { publicKeysIn, SignatureError } from "./options.js";

/** Says why a signature isn't the trusted signer's, as a clause about it. `undefined` where it is. */
export type SignerCheck = (signature: Signature) => string | undefined;

function keysOf(pem: string, index: number): KeyObject[] {
  try {
    // A key in a YAML file or a template string is often indented.
    return publicKeysIn(pem).map((block) => createPublicKey(block.replace(/^[ \t]+/gm, "")));
  } catch {
    throw new SignatureError(`verify.keys[${index}] is a damaged public key. Copy the whole of cosign.pub again.`);
  }
}

/** A signature doesn't name its hash. cosign 3 takes the one that suits the curve, and earlier releases the default, SHA-256. */
function hashesFor({ asymmetricKeyDetails }: KeyObject): (string | undefined)[] {
  const curve = asymmetricKeyDetails?.namedCurve;
  return [undefined, ...(curve === "secp384r1" ? ["sha384"] : curve === "secp521r1" ? ["sha512"] : [])];
}

/** The key is the whole of the trust, so no transparency log is consulted. */
export function byKeys(pems: readonly string[]): SignerCheck {
  const keys = pems.flatMap(keysOf);
  const hasEd25519 = keys.some(({ asymmetricKeyType }) => asymmetricKeyType === "ed25519");
  const caveat = hasEd25519 ? " (what cosign 3 signs with an Ed25519 key can't be checked: use ECDSA or RSA)" : "";
  return ({ entity, signedBytes }) =>
    keys.some((key) => hashesFor(key).some((hash) => crypto.verify(signedBytes, key, entity.signature.signature, hash)))
      ? undefined
      : `matches none of verify.keys${caveat}`;
}

export function byIdentity(trust: TrustMaterial, issuer: string, subject: string): SignerCheck {
  // A private Sigstore may run no logs. A verified time of signing is always needed.
  const verifier = new Verifier(trust, {
    tlogThreshold: Math.min(trust.tlogs.length, 1),
    ctlogThreshold: Math.min(trust.ctlogs.length, 1),
    timestampThreshold: 1,
  });
  return ({ entity }) => {
    if (entity.key.$case !== "certificate") return "was made with a key, and names no identity";
    try {
      // The verifier's own policy would take the subject for an unanchored regular expression.
      const { identity } = verifier.verify(entity);
      const [name, from] = [identity?.subjectAlternativeName, identity?.extensions?.issuer];
      if (name === subject && from === issuer) return undefined;
      return `is by ${JSON.stringify(name ?? "")} of ${JSON.stringify(from ?? "")}, not "${subject}" of "${issuer}"`;
    } catch (error) {
      return `doesn't hold against the trusted root (${messageOf(error)})`;
    }
  };
}

/** Why a signature doesn't approve the image with this digest; `undefined` where it does. */
export function objectionTo(stored: StoredSignature, digest: string, check: SignerCheck): string | undefined {
  try {
    const signature = parseSignature(stored);
    if (!signature) return "is an attestation, which approves no image";
    const objection = check(signature);
    if (objection !== undefined || signature.digests.includes(digest)) return objection;
    return `is for another image (${signature.digests.join(", ") || "it names none"})`;
  } catch {
    return "is malformed";
  }
}
