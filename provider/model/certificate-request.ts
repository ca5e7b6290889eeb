import type { ObjectRef } from "../k8s/objects.js";

/** A serving certificate that we issue ourselves, at apply. */
export interface CertificateRequest {
  readonly secretName: string;
  readonly namespace: string;
  readonly dnsNames: readonly string[];
  /** The webhook configurations, CRDs, APIServices and ConfigMaps that must carry its CA. */
  readonly trustedBy: readonly ObjectRef[];
}
