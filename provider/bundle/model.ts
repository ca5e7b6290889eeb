import type { JsonObject } from "../common/json.js";
import type { Gvk, KubeObject } from "../k8s/objects.js";
import type { CertificateRequest } from "../model/certificates.js";
import type { Finding } from "../model/findings.js";
import type { Property } from "../model/properties.js";

export type InstallMode = "AllNamespaces" | "OwnNamespace" | "SingleNamespace" | "MultiNamespace";

/** One version of an operator, read and parsed. Plain JSON, so that it can be cached. */
export interface Bundle {
  /** The digest of the parsed content. It is the same for an image and a folder, and whatever the line endings. */
  readonly digest: string;
  readonly package: string;
  /** The CSV's name. */
  readonly name: string;
  readonly version: string;
  readonly release?: string;
  readonly channels: readonly string[];
  readonly defaultChannel?: string;
  /** What a catalog would say of it: its package, the APIs it provides and everything it requires. */
  readonly properties: readonly Property[];
  readonly minKubeVersion?: string;
  readonly nativeApis: readonly Gvk[];
  readonly installModes: readonly InstallMode[];
  readonly suggestedNamespace?: string;
  readonly examples: readonly KubeObject[];
  readonly relatedImages: readonly string[];
  /** The parsed `pulumi-olm.dev/upgrade-readiness` annotation, not yet validated. */
  readonly upgradeReadiness?: unknown;
  readonly csv: KubeObject;
  /** Every manifest but the CSV. */
  readonly objects: readonly KubeObject[];
}

export interface LoadedBundle {
  readonly bundle: Bundle;
  /** `repository@sha256:…` before any mirror, where the bundle came from an image. */
  readonly image?: string;
}

export interface Patch {
  readonly target: { readonly kind: string; readonly name?: string };
  readonly patch: JsonObject;
}

export interface RenderOptions {
  readonly namespace: string;
  readonly config?: unknown;
  readonly certificates?: "self-signed" | "cert-manager" | "openshift";
  readonly patches?: readonly Patch[];
  readonly imagePullSecrets?: readonly string[];
  readonly imageMirrors?: Readonly<Record<string, string>>;
  /** Has the last word on the objects. Certificates, images and warnings follow from its result. */
  readonly postRender?: (objects: readonly KubeObject[]) => Pick<Rendered, "objects" | "findings">;
  /** Whether the cluster serves an API. Without it no cluster is known, and nothing is left out for lack of one. */
  readonly serves?: (api: Gvk) => boolean;
}

export interface Rendered {
  /** The install namespace comes first. Certificate Secrets and CA bundles are added at apply. */
  readonly objects: readonly KubeObject[];
  /** It is empty when the operator watches all namespaces. */
  readonly watchedNamespaces: readonly string[];
  readonly certificates: readonly CertificateRequest[];
  /** The images of the rendered pods, after mirrors, sorted. */
  readonly images: readonly string[];
  /** With any error among them, `objects` is not fit to apply. */
  readonly findings: readonly Finding[];
}
