import { createHash, X509Certificate } from "node:crypto";
import { BUNDLE_V01_MEDIA_TYPE, bundleFromJSON } from "@sigstore/bundle";
import { dsse } from "@sigstore/core";
import { toSignedEntity, type SignedEntity } from "@sigstore/verify";
import { dig, objectsAt, textAt } from "../common/json.js";
import { SIMPLE_SIGNING } from "./artifacts.js";

const ANNOTATION = "dev.sigstore.cosign/";
const IN_TOTO = "application/vnd.in-toto+json";
const SIGN_PREDICATE = "https://sigstore.dev/cosign/sign/v1";

/** One layer of a signature's manifest, as a registry or the cache holds it. None of it is trusted. */
export interface StoredSignature {
  readonly mediaType?: unknown;
  readonly annotations?: unknown;
  /** The layer's content, in base64. */
  readonly blob: string;
}

export interface Signature {
  readonly entity: SignedEntity;
  readonly signedBytes: Buffer;
  /** The images that its signed content names. */
  readonly digests: readonly string[];
}

/** Rekor's promise to include an entry, as the tag layout keeps it, in the form that a bundle has. */
function logEntryOf(annotation: string): object {
  const promise: unknown = JSON.parse(annotation);
  const body = textAt(promise, "Payload", "body") ?? "";
  const entry: unknown = JSON.parse(Buffer.from(body, "base64").toString());
  return {
    logIndex: dig(promise, "Payload", "logIndex"),
    logId: { keyId: Buffer.from(textAt(promise, "Payload", "logID") ?? "", "hex").toString("base64") },
    kindVersion: { kind: textAt(entry, "kind"), version: textAt(entry, "apiVersion") },
    integratedTime: dig(promise, "Payload", "integratedTime"),
    inclusionPromise: { signedEntryTimestamp: textAt(promise, "SignedEntryTimestamp") },
    canonicalizedBody: body,
  };
}

/** Sigstore's libraries read only bundles, so a signature of the tag layout is turned into one. */
function fromTagLayout(payload: Buffer, annotations: unknown): Signature | undefined {
  const critical = dig(JSON.parse(payload.toString()), "critical");
  if (textAt(critical, "type") !== "cosign container image signature") return undefined;
  const [certificate, log, timestamp] = ["certificate", "bundle", "rfc3161timestamp"].map((name) =>
    textAt(annotations, `${ANNOTATION}${name}`),
  );
  const bundle = bundleFromJSON({
    mediaType: BUNDLE_V01_MEDIA_TYPE,
    verificationMaterial: {
      ...(certificate
        ? { certificate: { rawBytes: new X509Certificate(certificate).raw.toString("base64") } }
        : { publicKey: {} }),
      tlogEntries: log ? [logEntryOf(log)] : [],
      timestampVerificationData: {
        rfc3161Timestamps: timestamp
          ? [{ signedTimestamp: textAt(JSON.parse(timestamp), "SignedRFC3161Timestamp") }]
          : [],
      },
    },
    messageSignature: {
      messageDigest: { algorithm: "SHA2_256", digest: createHash("sha256").update(payload).digest("base64") },
      signature: textAt(annotations, "dev.cosignproject.cosign/signature"),
    },
  });
  // cosign writes the first spelling, and its specification has the second.
  const digest =
    textAt(critical, "image", "docker-manifest-digest") ?? textAt(critical, "image", "Docker-manifest-digest");
  return { entity: toSignedEntity(bundle, payload), signedBytes: payload, digests: digest ? [digest] : [] };
}

function fromBundleLayout(json: Buffer): Signature | undefined {
  const bundle = bundleFromJSON(JSON.parse(json.toString()));
  if (bundle.content.$case !== "dsseEnvelope" || bundle.content.dsseEnvelope.payloadType !== IN_TOTO) return undefined;
  const { payload } = bundle.content.dsseEnvelope;
  const statement: unknown = JSON.parse(payload.toString());
  if (textAt(statement, "predicateType") !== SIGN_PREDICATE) return undefined;
  const digests = objectsAt(statement, "subject").flatMap((subject) =>
    ["sha256", "sha512"].flatMap((algorithm) => {
      const hash = textAt(subject, "digest", algorithm);
      return hash ? `${algorithm}:${hash}` : [];
    }),
  );
  return { entity: toSignedEntity(bundle), signedBytes: dsse.preAuthEncoding(IN_TOTO, payload), digests };
}

/** `undefined` for an attestation, which shares the layout but approves nothing. Throws on what is malformed. */
export function parseSignature({ mediaType, annotations, blob }: StoredSignature): Signature | undefined {
  const content = Buffer.from(blob, "base64");
  return mediaType === SIMPLE_SIGNING ? fromTagLayout(content, annotations) : fromBundleLayout(content);
}
