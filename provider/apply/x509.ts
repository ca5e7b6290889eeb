import { createPrivateKey, KeyObject, randomBytes, webcrypto, X509Certificate } from "node:crypto";
import { certificatesIn, type ServingCertificate } from "../model/certificates.js";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const LIFETIME_YEARS = 10;
/** Nothing renews between runs, so the window must be wide enough for one to fall in it. */
const RENEW_BEFORE = 365 * DAY;
/** For an API server whose clock is behind ours. */
const BACKDATE = HOUR;
/** The new CA and those before it: enough for pods that still serve an old certificate after several quick changes. */
const MOST_AUTHORITIES = 4;

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

function endOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

function holdsKey(certificate: X509Certificate, key: string): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** When a sound certificate for exactly these names is due; `undefined` for any other. */
function renewalOf(current: ServingCertificate, dnsNames: readonly string[], now: Date): Date | undefined {
  const [leaf] = certificatesIn(current.certificate);
  if (leaf === undefined || !holdsKey(leaf, current.key)) return undefined;
  const authority = certificatesIn(current.ca).find((ca) => leaf.checkIssued(ca) && leaf.verify(ca.publicKey));
  const names = new Set(leaf.subjectAltName?.split(", "));
  const matches = names.size === new Set(dnsNames).size && dnsNames.every((name) => names.has(`DNS:${name}`));
  if (authority === undefined || !matches || Date.parse(leaf.validFrom) > now.getTime()) return undefined;
  return new Date(Math.min(endOf(leaf), endOf(authority)) - RENEW_BEFORE);
}

/** The CA's key signs once and is dropped, so nothing else can ever be issued under it. */
async function issue(dnsNames: readonly string[], notBefore: Date, notAfter: Date): Promise<ServingCertificate> {
  await import("reflect-metadata");
  const x509 = await import("@peculiar/x509");
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const serialNumber = (): string => `01${randomBytes(15).toString("hex")}`;
  const [caKeys, keys] = await Promise.all([newKeys(), newKeys()]);
  const issuer = `CN=pulumi-olm CA ${randomBytes(8).toString("hex")}`;
  const common = { issuer, notBefore, notAfter, signingAlgorithm: ALGORITHM, signingKey: caKeys.privateKey };
  const ca = await x509.X509CertificateGenerator.create({
    ...common,
    serialNumber: serialNumber(),
    subject: issuer,
    publicKey: caKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  const leaf = await x509.X509CertificateGenerator.create({
    ...common,
    serialNumber: serialNumber(),
    subject: [{ CN: [(dnsNames[0] ?? "pulumi-olm").slice(0, 64)] }],
    publicKey: keys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([...new Set(dnsNames)].map((value) => ({ type: "dns", value }))),
      await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  return {
    certificate: `${leaf.toString("pem")}\n`,
    key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString(),
    ca: `${ca.toString("pem")}\n`,
  };
}

/** The current certificate while it serves. Else a new one, whose `ca` also trusts pods that still serve the old. */
export async function ensureCertificate(
  current: ServingCertificate | undefined,
  dnsNames: readonly string[],
  now: Date,
): Promise<ServingCertificate & { readonly renewAt: Date }> {
  const due = current && renewalOf(current, dnsNames, now);
  if (current && due && now < due)
    return { certificate: current.certificate, key: current.key, ca: current.ca, renewAt: due };
  const notAfter = new Date(now);
  notAfter.setUTCFullYear(now.getUTCFullYear() + LIFETIME_YEARS);
  notAfter.setUTCMilliseconds(0);
  const issued = await issue(dnsNames, new Date(now.getTime() - BACKDATE), notAfter);
  const earlier = certificatesIn(current?.ca ?? "").filter((ca) => endOf(ca) > now.getTime());
  return {
    ...issued,
    ca: [issued.ca, ...earlier.map((ca) => ca.toString())].slice(0, MOST_AUTHORITIES).join(""),
    renewAt: new Date(notAfter.getTime() - RENEW_BEFORE),
  };
}
