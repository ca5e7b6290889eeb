import { OlmError } from "../common/errors.js";
import { fields, flag, inTurn, listOf, rule, text, type Shape } from "../common/shape.js";

/**
 * Whose cosign signature an image needs. Set `keys`, or `issuer` and `subject`.
 *
 * - A `Catalog`: its image and its bundles. With `bundles: false`, its image alone.
 * - An `Extension`, or `render`: the bundle of every hop. Its catalog's `verify` must hold too.
 * - An `ExtensionSet`'s `defaults`: its dependencies and its members. A member's own `verify` must hold too.
 * - Any, with `images: true`: also the images of the pod templates and their `RELATED_IMAGE_*` values, after
 *   `postRender` and pinning.
 *
 * - `images: true` implies `pinImages`. `render` pins nothing, so there each image must be written with a digest.
 *   Images that an operator finds some other way are not seen.
 * - A signature counts only for the digest that is pulled. Of a multi-platform image, that is its index. The name in
 *   the signature is ignored, so a mirror will do.
 * - Both of cosign's layouts are read: the tag `sha256-<hex>.sig`, and Sigstore bundles through the referrers API or
 *   its fallback tag. An attestation is no signature.
 * - Only an image can be signed. A folder, URL, gRPC server or CatalogSource with `verify` is an error, and so is a
 *   bundle from a folder. A bundle that a signed catalog carries inline is covered by that catalog's `verify`, and
 *   fails an extension's.
 * - A lock doesn't name a bundle's catalog, so the `verify` of each listed catalog that the bundle may have come from
 *   applies. With no catalog listed, set `verify` on the extension.
 * - `force` waives none of it. On the command line, `update` and `mirror` take the same demands as flags.
 *
 * No verdict is stored, and an installed bundle is checked like a new one. So a changed key takes effect at once, and
 * so does a signature that was deleted from the registry.
 *
 * When no registry answers, the last good signature in the cache is checked instead. Without one, a catalog is
 * unavailable and an extension fails. The cache is trusted to hold what the signed image held: don't share it with jobs
 * that you don't trust.
 *
 * A preview leaves the check to the update while `verify` or an image is unknown, or while a resource in a catalog's
 * `dependsOn` is still to be created.
 */
export interface VerifyOptions {
  /**
   * PEM public keys, such as the content of `cosign.pub`. A signature by any one of them will do.
   *
   * No transparency log is consulted. ECDSA and RSA keys work. What cosign 3 signs with an Ed25519 key is refused.
   */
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
   *
   * The certificate must lead to an authority of that root, at a time that one of its transparency logs or timestamp
   * authorities vouches for. If it lists transparency logs or certificate logs, the signature needs a proof from one of
   * each. As for cosign, `TUF_MIRROR` and `TUF_ROOT_JSON` name another TUF repository.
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
