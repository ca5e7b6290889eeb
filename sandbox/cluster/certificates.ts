import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export interface Authority {
  readonly cert: string;
  /** A certificate for servers and clients alike. */
  issue(commonName: string, hosts?: readonly string[]): Promise<KeyPair>;
}

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY = 86_400_000;

export async function createAuthority(name: string): Promise<Authority> {
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const keys = await newKeys();
  const common = {
    issuer: `CN=${name}`,
    signingKey: keys.privateKey,
    signingAlgorithm: algorithm,
    notBefore: new Date(Date.now() - DAY),
    notAfter: new Date(Date.now() + 365 * DAY),
  };
  const root = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: keys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  return {
    cert: `${root.toString("pem")}\n`,
    async issue(commonName, hosts = [commonName]) {
      const { publicKey, privateKey } = await newKeys();
      const leaf = await x509.X509CertificateGenerator.create({
        ...common,
        subject: `CN=${commonName}`,
        publicKey,
        extensions: [
          new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
          new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
        ],
      });
      const key = KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString();
      return { cert: `${leaf.toString("pem")}\n`, key };
    },
  };
}
