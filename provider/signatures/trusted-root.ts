import { TrustedRoot } from "@sigstore/protobuf-specs";
import { toTrustMaterial, type TrustMaterial } from "@sigstore/verify";
import { cachePath } from "../common/cache.js";
import { messageOf, UnavailableError } from "../common/errors.js";
import { SignatureError } from "./options.js";

export function givenTrust(trustedRoot: string): TrustMaterial {
  try {
    const trust = toTrustMaterial(TrustedRoot.fromJSON(JSON.parse(trustedRoot.trim())));
    if (trust.certificateAuthorities.length === 0) throw new Error("it lists no certificate authority");
    return trust;
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it isn't JSON" : messageOf(error);
    throw new SignatureError(
      `verify.trustedRoot can't be used: ${cause}. Give the content of a trusted_root.json, not its path.`,
    );
  }
}

/** The public Sigstore's root, or the one that cosign's own variables lead to. */
export async function fetchedTrust(env: NodeJS.ProcessEnv = process.env): Promise<TrustMaterial> {
  const { DEFAULT_MIRROR_URL, getTrustedRoot } = await import("@sigstore/tuf");
  const mirrorURL = env.TUF_MIRROR?.replace(/\/+$/, "") || DEFAULT_MIRROR_URL;
  const rootPath = env.TUF_ROOT_JSON || undefined;
  try {
    // A root that is named takes the place of the one in the cache, so that a change of it takes effect.
    const options = { mirrorURL, rootPath, forceInit: rootPath !== undefined, cachePath: cachePath("tuf-v1") };
    return toTrustMaterial(await getTrustedRoot(options));
  } catch (error) {
    throw new UnavailableError(
      `Sigstore's trusted root can't be fetched from ${URL.parse(mirrorURL)?.host ?? "TUF_MIRROR"} (${messageOf(error)}). ` +
        "To do without that, set verify.trustedRoot.",
      { cause: error },
    );
  }
}
