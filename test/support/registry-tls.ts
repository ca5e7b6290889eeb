import "reflect-metadata";
import { KeyObject } from "node:crypto";
import { SubjectAlternativeNameExtension, X509CertificateGenerator } from "@peculiar/x509";

/** A certificate for 127.0.0.1 and registry.test, which is its own CA. */
export async function selfSignedCertificate() {
  const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await crypto.subtle.generateKey(signingAlgorithm, true, ["sign", "verify"]);
  const names = new SubjectAlternativeNameExtension([
    { type: "ip", value: "127.0.0.1" },
    { type: "dns", value: "registry.test" },
  ]);
  const certificate = await X509CertificateGenerator.createSelfSigned({
    name: "CN=registry.test",
    notBefore: new Date(Date.now() - 60_000),
    keys,
    signingAlgorithm,
    extensions: [names],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { key, cert: certificate.toString("pem") };
}
