import { OlmError } from "../common/errors.js";
import { fields, flag, inTurn, listOf, rule, text, type Shape } from "../common/shape.js";

/** Whose cosign signature an image needs. Set `keys`, or `issuer` and `subject`. */
export interface VerifyOptions {
  /** PEM public keys, such as the content of `cosign.pub`. A signature by any one of them will do. */
  readonly keys?: readonly string[];
  /**
   * For keyless signatures: the OIDC issuer of the signer's identity. It must match whole.
   * @example
   * ```ts
   * "https://token.actions.githubusercontent.com"
   * ```
   */
  readonly issuer?: string;
  /** For keyless signatures: the signer's email address or URI. It must match whole, and is no pattern. */
  readonly subject?: string;
  /**
   * For keyless signatures: the content of a Sigstore `trusted_root.json`. With it, only registries are contacted.
   * @defaultValue The root of the public Sigstore, fetched through TUF
   */
  readonly trustedRoot?: string;
  /**
   * Whether the pods' images need such a signature too. It implies `pinImages`.
   * @defaultValue `false`
   */
  readonly images?: boolean;
}

/** Whose cosign signature a catalog's image and its bundles need. */
export interface CatalogVerifyOptions extends VerifyOptions {
  /**
   * `false` where others sign the bundles, or nobody does. An extension's own `verify` can then name their signer.
   * @defaultValue `true`
   */
  readonly bundles?: boolean;
}

/** An image isn't known to be signed as `verify` demands. Nothing may turn this into a warning. */
export class SignatureError extends OlmError {}

export function publicKeysIn(pem: string): string[] {
  return pem.match(/-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g) ?? [];
}

const keysShape = inTurn(
  listOf(
    rule(
      'a PEM public key: the content of a file with a "BEGIN PUBLIC KEY" line, not its path',
      (value) => typeof value === "string" && publicKeysIn(value).length > 0,
    ),
  ),
  rule("a list of at least one key", (value) => (value as unknown[]).length > 0),
);

const namesOneSigner: Shape = (value, path) => {
  const { keys, issuer, subject, trustedRoot } = value as VerifyOptions;
  const isSound = keys ? (issuer ?? subject ?? trustedRoot) === undefined : issuer && subject;
  return isSound ? [] : [`Set either ${path}.keys alone, or both ${path}.issuer and ${path}.subject.`];
};

const shapes = { keys: keysShape, issuer: text, subject: text, trustedRoot: text, images: flag };

export const verifyShape = inTurn(fields(shapes), namesOneSigner);
export const catalogVerifyShape = inTurn(fields({ ...shapes, bundles: flag }), namesOneSigner);
