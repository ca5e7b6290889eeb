import { mapReportingAll } from "../provider/common/async.js";
import { parseReference } from "../provider/oci/reference.js";
import type { PullOptions } from "../provider/oci/session.js";
import { publicKeysIn, type VerifyOptions } from "../provider/signatures/options.js";
import type { Invocation } from "./command.js";
import { UsageError } from "./flags.js";
import { readText } from "./read-text.js";

type Subject = "catalog" | "bundles" | "images";

function keyIn(path: string): string {
  const text = readText(path, "--verify-key");
  if (publicKeysIn(text).length > 0) return text;
  throw new UsageError(`${path} holds no public key. Give --verify-key a file that has a "BEGIN PUBLIC KEY" line.`);
}

/** Whose signature the flags demand of the subject, as the `verify` option. */
export function signerOf({ flags }: Invocation, what: Subject): VerifyOptions | undefined {
  const { "verify-key": keys, "verify-issuer": issuer, "verify-subject": subject, "trusted-root": root } = flags;
  if ((flags.verify ?? keys ?? issuer ?? subject ?? root) === undefined) return undefined;
  if (!(keys ? (issuer ?? subject ?? root) === undefined : issuer && subject))
    throw new UsageError(
      "Name the signer with either --verify-key alone, or both --verify-issuer and --verify-subject.",
    );
  if (flags.verify ? !flags.verify.includes(what) : what === "images") return undefined;
  return keys ? { keys: keys.map(keyIn) } : { issuer, subject, trustedRoot: root && readText(root, "--trusted-root") };
}

/** Throws unless the signer has signed each image, at the digest given or else the one in its name. */
export async function requireSigned(
  images: readonly { readonly image: string; readonly digest?: string }[],
  signer: VerifyOptions,
  options: PullOptions,
): Promise<void> {
  const { verifyImage } = await import("../provider/signatures/verify.js");
  const pinned = images.map(({ image, digest }) => (digest ? `${parseReference(image).name}@${digest}` : image));
  await mapReportingAll([...new Set(pinned)], (image) => verifyImage(image, signer, options));
}
