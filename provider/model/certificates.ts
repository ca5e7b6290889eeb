import { X509Certificate } from "node:crypto";
import { cloneJson, isObject, objectsAt, type JsonObject } from "../common/json.js";
import { routesToPods } from "../k8s/kinds.js";
import { groupKindOf, isCrd, keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Crd, Secret } from "../k8s/types.js";

/** The parts of an object that have a `caBundle` field. */
export function caBundleHolders(object: KubeObject): JsonObject[] {
  if (isCrd(object))
    return [(object as Partial<Crd>).spec?.conversion?.webhook?.clientConfig as unknown].filter(isObject);
  if (!routesToPods(object)) return [];
  return (
    object.kind === "APIService" ? [object.spec] : objectsAt(object, "webhooks").map(({ clientConfig }) => clientConfig)
  ).filter(isObject);
}

export function trusting(object: KubeObject, ca: string): KubeObject {
  if (groupKindOf(object) === "ConfigMap")
    return { ...object, data: { ...(object.data as JsonObject), "service-ca.crt": ca } };
  const copy = cloneJson(object);
  for (const holder of caBundleHolders(copy)) holder.caBundle = Buffer.from(ca).toString("base64");
  return copy;
}

/** In PEM. `ca` may hold several certificates. */
export interface ServingCertificate {
  readonly certificate: string;
  readonly key: string;
  readonly ca: string;
}

/** A self-signed certificate, which lives in its Secret and nowhere else. */
export interface IssuedCertificate extends ServingCertificate {
  readonly request: CertificateRequest;
}

export function secretRefOf({ secretName, namespace }: CertificateRequest): ObjectRef {
  return { apiVersion: "v1", kind: "Secret", name: secretName, namespace };
}

/** OLM has a name of its own for the CA, and leaves that key in the Secret of a certificate that we have issued since. */
const OLM_CA = "olmCAKey";

export function holdsOlmCa(secret: Secret): boolean {
  return secret.data?.[OLM_CA] !== undefined;
}

export function certificateIn(secret: Secret | undefined): ServingCertificate | undefined {
  const authority = secret?.data?.["ca.crt"] ? "ca.crt" : OLM_CA;
  const [certificate, key, ca] = ["tls.crt", "tls.key", authority].map((file) =>
    Buffer.from(secret?.data?.[file] ?? "", "base64").toString(),
  );
  return certificate && key && ca ? { certificate, key, ca } : undefined;
}

export function issuedInto(secret: KubeObject, issued: readonly IssuedCertificate[]): IssuedCertificate | undefined {
  return issued.find(({ request }) => keyOf(secretRefOf(request)) === keyOf(secret));
}

export function caFor(object: KubeObject, issued: readonly IssuedCertificate[]): string | undefined {
  const trusted = issued.filter(({ request }) => request.trustedBy.some((ref) => keyOf(ref) === keyOf(object)));
  return trusted.length === 0 ? undefined : trusted.map(({ ca }) => `${ca.trimEnd()}\n`).join("");
}

/** The object with its key pair or its CA bundle, if it takes one. */
export function withCertificates(object: KubeObject, issued: readonly IssuedCertificate[]): KubeObject {
  const own = issuedInto(object, issued);
  if (own) return { ...object, stringData: { "tls.crt": own.certificate, "tls.key": own.key, "ca.crt": own.ca } };
  const ca = caFor(object, issued);
  return ca === undefined ? object : trusting(object, ca);
}

/** A serving certificate that we issue ourselves, at apply. */
export interface CertificateRequest {
  readonly secretName: string;
  readonly namespace: string;
  readonly dnsNames: readonly string[];
  /** The webhook configurations, CRDs, APIServices and ConfigMaps that must carry its CA. */
  readonly trustedBy: readonly ObjectRef[];
}

/** A damaged one is passed over. */
export function certificatesIn(pem: string): X509Certificate[] {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}
