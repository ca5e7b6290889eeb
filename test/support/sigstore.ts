import "reflect-metadata";
import { createHash, createPublicKey, KeyObject, sign, webcrypto } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import * as x509 from "@peculiar/x509";
import { canonicalJson } from "../../provider/common/json.js";
import type { Cosign, Layout } from "./cosign.js";
import { serve } from "./registry.js";

export const ISSUER = "https://issuer.example.com";
const LOG = "rekor.example.com";
const ECDSA = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

const hex = (text: string) => Buffer.from(text, "hex");
const digest = (...parts: (string | Buffer)[]) =>
  parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
const number = (value: number, bytes: number) => hex(value.toString(16).padStart(bytes * 2, "0"));
/** TLS's encoding, which certificate logs use. */
const sized = (bytes: number, content: Buffer) => Buffer.concat([number(content.length, bytes), content]);
function der(tag: number, ...parts: Buffer[]) {
  const body = Buffer.concat(parts);
  const length =
    body.length < 128 ? sized(1, body) : body.length < 256 ? [hex("81"), sized(1, body)] : [hex("82"), sized(2, body)];
  return Buffer.concat([number(tag, 1), ...[length].flat()]);
}

async function newKey() {
  const keys = await webcrypto.subtle.generateKey(ECDSA, true, ["sign", "verify"]);
  const spki = KeyObject.from(keys.publicKey).export({ format: "der", type: "spki" });
  return {
    keys,
    spki,
    id: digest(spki),
    sign: (data: string | Buffer) => sign("sha256", Buffer.from(data), KeyObject.from(keys.privateKey)),
  };
}
type Key = Awaited<ReturnType<typeof newKey>>;

/** Certificates of one CA. All are valid from a minute ago, for ten minutes. */
async function newAuthority(name: string) {
  const key = await newKey();
  const issue = (spki: Buffer, subject: string, extensions: x509.Extension[], now = Date.now()) =>
    x509.X509CertificateGenerator.create({
      ...{ serialNumber: "01", subject, issuer: name, extensions, signingAlgorithm: ECDSA },
      ...{ notBefore: new Date(now - 60_000), notAfter: new Date(now + 540_000) },
      publicKey: new x509.PublicKey(new Uint8Array(spki)),
      signingKey: key.keys.privateKey,
    });
  const usage = new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true);
  return { key, issue, root: await issue(key.spki, name, [new x509.BasicConstraintsExtension(true, 1, true), usage]) };
}
type Authority = Awaited<ReturnType<typeof newAuthority>>;

const usableFor = (purpose: string) => [
  new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
  new x509.ExtendedKeyUsageExtension([purpose], true),
];

/** As Fulcio issues it, with the certificate log's signed timestamp in it (RFC 6962, section 3.2). */
async function signingCertificate(ca: Authority, log: Key, spki: Buffer, { sub, iss }) {
  const extension = (oid: string, value: Buffer) => new x509.Extension(oid, false, new Uint8Array(value));
  const extensions = [
    ...usableFor(x509.ExtendedKeyUsage.codeSigning),
    new x509.SubjectAlternativeNameExtension([{ type: sub.includes("://") ? "url" : "email", value: sub }], true),
    extension("1.3.6.1.4.1.57264.1.1", Buffer.from(iss)),
    extension("1.3.6.1.4.1.57264.1.8", der(0x0c, Buffer.from(iss))),
  ];
  const now = Date.now();
  const draft = Buffer.from((await ca.issue(spki, "", extensions, now)).rawData);
  const toBeSigned = draft.subarray(4, 8 + draft.readUInt16BE(6));
  const logged = Buffer.concat([
    hex("0000"),
    number(now, 8),
    hex("0001"),
    ca.key.id,
    sized(3, toBeSigned),
    hex("0000"),
  ]);
  const stamp = Buffer.concat([hex("00"), log.id, number(now, 8), hex("00000403"), sized(2, log.sign(logged))]);
  return ca.issue(
    spki,
    "",
    [...extensions, extension("1.3.6.1.4.1.11129.2.4.2", der(4, sized(2, sized(2, stamp))))],
    now,
  );
}

/** As Rekor answers, for a log that has this one entry. Of a DSSE envelope it keeps only hashes. */
function logEntry(log: Key, entry: any) {
  if (entry.kind === "dsse") {
    const { envelope, verifiers } = entry.spec.proposedContent;
    const { payload, signatures } = JSON.parse(envelope);
    const hash = (content: string | Buffer) => ({ algorithm: "sha256", value: digest(content).toString("hex") });
    entry.spec = {
      envelopeHash: hash(envelope),
      payloadHash: hash(Buffer.from(payload, "base64")),
      signatures: [{ signature: signatures[0].sig, verifier: verifiers[0] }],
    };
  }
  const body = canonicalJson(entry);
  const promised = {
    body: btoa(body),
    integratedTime: Math.floor(Date.now() / 1000),
    logID: log.id.toString("hex"),
    logIndex: 0,
  };
  const leaf = digest(hex("00"), body);
  const note = `${LOG} - 1\n1\n${leaf.toString("base64")}\n`;
  const checkpoint = `${note}\n— ${LOG} ${Buffer.concat([log.id.subarray(0, 4), log.sign(note)]).toString("base64")}\n`;
  const verification = {
    signedEntryTimestamp: log.sign(canonicalJson(promised)).toString("base64"),
    inclusionProof: { logIndex: 0, treeSize: 1, rootHash: leaf.toString("hex"), hashes: [], checkpoint },
  };
  return { [leaf.toString("hex")]: { ...promised, verification } };
}

/** The answer to an RFC 3161 request, whose only octet string of 32 bytes is the hash to stamp. */
function timestamp(key: Key, certificate: x509.X509Certificate, request: Buffer) {
  const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
  const pkcs = (suffix: string) => der(6, hex(`2a864886f70d01${suffix}`));
  const [sha256, one, tstInfo] = [sequence(der(6, hex("608648016503040201"))), hex("020101"), pkcs("09100104")];
  const imprint = sequence(sha256, request.subarray(request.indexOf(hex("0420"))).subarray(0, 34));
  const time = der(0x18, Buffer.from(new Date().toISOString().replace(/[-:T]|\.\d+/g, "")));
  const info = sequence(one, der(6, hex("2a0304")), imprint, one, time);
  const attributes = [
    sequence(pkcs("0903"), der(0x31, tstInfo)),
    sequence(pkcs("0904"), der(0x31, der(4, digest(info)))),
  ];
  const signer = sequence(
    ...[one, sequence(Buffer.from(certificate.issuerName.toArrayBuffer()), one), sha256, der(0xa0, ...attributes)],
    ...[sequence(der(6, hex("2a8648ce3d040302"))), der(4, key.sign(der(0x31, ...attributes)))],
  );
  const signed = sequence(
    ...[hex("020103"), der(0x31, sha256), sequence(tstInfo, der(0xa0, der(4, info)))],
    ...[der(0xa0, Buffer.from(certificate.rawData)), der(0x31, signer)],
  );
  return sequence(sequence(hex("020100")), sequence(pkcs("0702"), der(0xa0, signed)));
}

/** Loopback stand-ins for Fulcio, its certificate log, Rekor and a timestamp authority, for the real cosign to sign with. */
export async function startSigstore(cosign: Cosign) {
  const [ca, clockCa] = [await newAuthority("CN=fulcio"), await newAuthority("CN=time")];
  const [ctLog, log, clock] = [await newKey(), await newKey(), await newKey()];
  const clockCertificate = await clockCa.issue(clock.spki, "CN=clock", usableFor(x509.ExtendedKeyUsage.timeStamping));

  const { host, port, stop } = await serve(async (request, response) => {
    const body = await buffer(request);
    if (request.url?.endsWith("/signingCert")) {
      const claims = JSON.parse(Buffer.from(request.headers.authorization!.split(".")[1]!, "base64url").toString());
      const { publicKey: v1, publicKeyRequest: v2 } = JSON.parse(body.toString());
      const key = createPublicKey(v2?.publicKey.content ?? atob(v1.content)).export({ format: "der", type: "spki" });
      const chain = [await signingCertificate(ca, ctLog, key, claims), ca.root];
      const certificates = chain.map((each) => `${each.toString("pem")}\n`);
      if (v2) response.end(JSON.stringify({ signedCertificateEmbeddedSct: { chain: { certificates } } }));
      else response.writeHead(201).end(certificates.join(""));
    } else if (request.url === "/api/v1/log/entries") {
      const entry = logEntry(log, JSON.parse(body.toString()));
      response
        .writeHead(201, { "content-type": "application/json", etag: Object.keys(entry)[0] })
        .end(JSON.stringify(entry));
    } else if (request.url === "/api/v1/timestamp") response.end(timestamp(clock, clockCertificate, body));
    else response.writeHead(404).end();
  });

  const url = `http://${host}`;
  const validFor = { start: "2020-01-01T00:00:00Z" };
  const logOf = ({ id, spki }: Key) => ({
    baseUrl: `http://${LOG}`,
    hashAlgorithm: "SHA2_256",
    logId: { keyId: id.toString("base64") },
    publicKey: { rawBytes: spki.toString("base64"), keyDetails: "PKIX_ECDSA_P256_SHA_256", validFor },
  });
  const authorityOf = (...chain: x509.X509Certificate[]) => ({
    uri: url,
    certChain: { certificates: chain.map((each) => ({ rawBytes: each.toString("base64") })) },
    validFor,
  });
  const root = {
    mediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
    certificateAuthorities: [authorityOf(ca.root)],
    ctlogs: [logOf(ctLog)],
    tlogs: [logOf(log)],
    timestampAuthorities: [authorityOf(clockCertificate, clockCa.root)],
  };
  const rootFile = join(cosign.folder, `trusted-root-${port}.json`);
  await writeFile(rootFile, JSON.stringify(root));

  return {
    root,
    rootFile,
    trustedRoot: JSON.stringify(root),
    stop,
    /** As it is stored after Rekor v2 has logged it: by the hash of the signed bytes, with a timestamp for its time. */
    async signedInRekorV2(imageDigest: string, subject: string) {
      const key = await newKey();
      const certificate = await signingCertificate(ca, ctLog, key.spki, { sub: subject, iss: ISSUER });
      const rawBytes = certificate.toString("base64");
      const payloadType = "application/vnd.in-toto+json";
      const payload = JSON.stringify({
        predicateType: "https://sigstore.dev/cosign/sign/v1",
        subject: [{ digest: { sha256: imageDigest.slice(7) } }],
      });
      const signed = `DSSEv1 ${payloadType.length} ${payloadType} ${payload.length} ${payload}`;
      const signature = key.sign(signed);
      const sig = signature.toString("base64");
      const hashedRekordV002 = {
        data: { algorithm: "SHA2_256", digest: digest(signed).toString("base64") },
        signature: { content: sig, verifier: { x509Certificate: { rawBytes }, keyDetails: "PKIX_ECDSA_P256_SHA_256" } },
      };
      const entry = { apiVersion: "0.0.2", kind: "hashedrekord", spec: { hashedRekordV002 } };
      const { body, verification } = Object.values(logEntry(log, entry))[0]!;
      const { rootHash, checkpoint } = verification.inclusionProof;
      const logged = {
        logId: { keyId: log.id.toString("base64") },
        kindVersion: { kind: entry.kind, version: entry.apiVersion },
        inclusionProof: {
          treeSize: 1,
          rootHash: hex(rootHash).toString("base64"),
          checkpoint: { envelope: checkpoint },
        },
        canonicalizedBody: body,
      };
      const signedTimestamp = timestamp(clock, clockCertificate, der(4, digest(signature))).toString("base64");
      const bundle = {
        mediaType: "application/vnd.dev.sigstore.bundle.v0.3+json",
        verificationMaterial: {
          certificate: { rawBytes },
          tlogEntries: [logged],
          timestampVerificationData: { rfc3161Timestamps: [{ signedTimestamp }] },
        },
        dsseEnvelope: { payload: btoa(payload), payloadType, signatures: [{ sig }] },
      };
      return { mediaType: bundle.mediaType, blob: Buffer.from(JSON.stringify(bundle)).toString("base64") };
    },
    /** `time` is who vouches for the time of signing. */
    async sign(image: string, subject: string, layout: Layout, time: "log" | "timestamp" | "nobody" = "log") {
      const claims = { iss: ISSUER, sub: subject, aud: "sigstore", exp: Math.floor(Date.now() / 1000) + 600 };
      const parts = [{ alg: "RS256" }, claims, "unsigned"];
      const token = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
      const common = ["sign", "--yes", `--trusted-root=${rootFile}`, `--identity-token=${token}`];
      const timeUrl = `${url}/api/v1/timestamp`;
      if (layout === "bundle" && time !== "nobody") {
        const service = (at: string) => [{ url: at, majorApiVersion: 1, validFor, operator: "example.com" }];
        const config = {
          mediaType: "application/vnd.dev.sigstore.signingconfig.v0.2+json",
          caUrls: service(url),
          oidcUrls: service(url),
          ...(time === "log" ? { rekorTlogUrls: service(url) } : { tsaUrls: service(timeUrl) }),
          rekorTlogConfig: { selector: "ANY" },
          tsaConfig: { selector: "ANY" },
        };
        await writeFile(`${rootFile}.config`, JSON.stringify(config));
        return cosign.run([...common, `--signing-config=${rootFile}.config`, image]);
      }
      return cosign.run([
        ...[...common, "--use-signing-config=false", `--new-bundle-format=${layout === "bundle"}`],
        ...[`--fulcio-url=${url}`, `--rekor-url=${url}`, `--oidc-issuer=${url}`, `--tlog-upload=${time === "log"}`],
        ...(time === "timestamp" ? [`--timestamp-server-url=${timeUrl}`] : []),
        image,
      ]);
    },
  };
}
