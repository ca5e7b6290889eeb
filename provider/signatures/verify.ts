import { readFile, rm } from "node:fs/promises";
import { cachePath, markUsed, writeAtomically } from "../common/cache.js";
import { messageOf, OlmError, UnavailableError } from "../common/errors.js";
import { canonicalJson, parseQuietly, sha256, textAt, type JsonObject } from "../common/json.js";
import { resolveImage } from "../oci/index.js";
import { isDigest, parseReference } from "../oci/reference.js";
import type { Repository } from "../oci/repository.js";
import { RegistrySession, type PullOptions } from "../oci/session.js";
import { ImageSources } from "../oci/sources.js";
import { readDocument } from "../oci/transport.js";
import { artifactsIn, signatureLayers } from "./artifacts.js";
import { byIdentity, byKeys, objectionTo, type SignerCheck } from "./judge.js";
import type { StoredSignature } from "./layouts.js";
import { SignatureError, type VerifyOptions } from "./options.js";
import { fetchedTrust, givenTrust } from "./trusted-root.js";

/** A signature has a few kilobytes. What is larger is an attestation, such as a bill of materials. */
const LARGEST_SIGNATURE = 256 * 1024;
const MOST_SIGNATURES = 1000;
const MOST_OBJECTIONS = 5;

type Signer = Omit<VerifyOptions, "images">;

class Refusal extends OlmError {}

/** Shares a result among the callers of one run. A failure isn't kept, as a later resource may sign the image. */
function shared<T>({ verifications }: RegistrySession, key: unknown, work: () => Promise<T>): Promise<T> {
  const id = canonicalJson(key);
  const result =
    (verifications.get(id) as Promise<T> | undefined) ??
    work().catch((error: unknown) => {
      verifications.delete(id);
      throw error;
    });
  verifications.set(id, result);
  return result;
}

async function checkFor(signer: Signer, session: RegistrySession): Promise<SignerCheck> {
  const { keys = [], issuer, subject, trustedRoot } = signer;
  if (!issuer || !subject) return byKeys(keys);
  const trust = trustedRoot === undefined ? await shared(session, "root", fetchedTrust) : givenTrust(trustedRoot);
  return byIdentity(trust, issuer, subject);
}

/** `undefined` where the registry lacks it, which must not hide the image's other signatures. */
async function download(from: Repository, layer: JsonObject): Promise<StoredSignature | undefined> {
  const digest = textAt(layer, "digest") ?? "";
  try {
    const blob = isDigest(digest) && (await readDocument(await from.get(`blobs/${digest}`, digest), "A signature"));
    return blob
      ? { mediaType: layer.mediaType, annotations: layer.annotations, blob: blob.toString("base64") }
      : undefined;
  } catch (error) {
    if (error instanceof UnavailableError || !(error instanceof OlmError)) throw error;
    return undefined;
  }
}

async function validSignatureIn(from: Repository, digest: string, check: SignerCheck): Promise<StoredSignature> {
  const layers = (await artifactsIn(from, digest))
    .flatMap(({ manifest }) => signatureLayers(manifest))
    .filter(({ size }) => Number(size) <= LARGEST_SIGNATURE);
  const objections = new Set<string>();
  for (const layer of layers.slice(-MOST_SIGNATURES)) {
    const stored = await download(from, layer);
    const objection = stored ? objectionTo(stored, digest, check) : "can't be downloaded";
    if (objection !== undefined) objections.add(objection);
    else if (stored) return stored;
  }
  const { name } = from.target;
  if (layers.length === 0) throw new Refusal(`${name} holds no signature of it.`);
  const listed = [...objections].slice(0, MOST_OBJECTIONS).join("; one ");
  throw new Refusal(
    layers.length === 1 ? `Its signature in ${name} ${listed}.` : `Of its signatures in ${name}, one ${listed}.`,
  );
}

/**
 * The registry is asked in every run, so that a signature which was deleted stops counting. The cache keeps the last good
 * signature, never a verdict, and it is checked anew when no registry answers.
 */
async function verify(
  pinned: string,
  digest: string,
  signer: Signer,
  options: PullOptions,
  check: SignerCheck,
): Promise<void> {
  const path = cachePath("signatures-v1", sha256(canonicalJson([digest, signer])).replace(":", "-"));
  markUsed(path);
  const kept = await readFile(path, "utf8").catch(() => "");
  const failures = new Map<Repository, unknown>();
  try {
    const valid = await new ImageSources(pinned, options).ask((from) =>
      validSignatureIn(from, digest, check).catch((error: unknown) => {
        failures.set(from, error);
        throw error;
      }),
    );
    // A read-only cache is no reason to refuse a signed image.
    if (JSON.stringify(valid) !== kept) await writeAtomically(path, JSON.stringify(valid)).catch(() => undefined);
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    if ([...failures.values()].some((failure) => failure instanceof Refusal)) {
      await rm(path, { force: true }).catch(() => undefined);
      throw new SignatureError(
        `${pinned} has no valid signature. ${[...failures.values()].map(messageOf).join(" ")} ` +
          "Check verify, and that the image was signed, and mirrored with its signatures.",
      );
    }
    const isOutage = error instanceof UnavailableError;
    if (isOutage && objectionTo(parseQuietly(kept) as StoredSignature, digest, check) === undefined) return;
    const Failure = isOutage ? UnavailableError : SignatureError;
    throw new Failure(`The signature of ${pinned} can't be checked: ${error.message}`, { cause: error });
  }
}

/** Throws `SignatureError` unless `repository@digest` is signed as demanded, or `UnavailableError` if that can't be told now. */
export async function verifyImage(pinned: string, demanded: VerifyOptions, options: PullOptions = {}): Promise<void> {
  const { digest } = parseReference(pinned);
  if (digest === undefined)
    throw new SignatureError(
      `${pinned} has no digest, so no signature can vouch for what it will be when it is pulled. Write it with one.`,
    );
  const { keys, issuer, subject, trustedRoot } = demanded;
  const signer = { keys, issuer, subject, trustedRoot };
  const { session = new RegistrySession() } = options;
  return shared(session, [pinned, signer, options.registry], async () =>
    verify(pinned, digest, signer, { ...options, session }, await checkFor(signer, session)),
  );
}

/** Gives the image as `repository@digest`, once each of the signers is known to have signed that digest. */
export async function pinSigned(
  image: string,
  signers: readonly VerifyOptions[],
  options: PullOptions,
): Promise<string> {
  const { pinned } = await resolveImage(image, options);
  for (const signer of signers) await verifyImage(pinned, signer, options);
  return pinned;
}
