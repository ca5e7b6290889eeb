import type { Container, PodSpec } from "kubernetes-types/core/v1.js";
import { someOf } from "../../common/plural.js";
import type { Gvk, KubeObject } from "../../k8s/objects.js";
import type { Finding } from "../../model/findings.js";
import type { Bundle, RenderOptions } from "../model.js";

/** What every generator works from. */
export interface Context {
  readonly bundle: Bundle;
  readonly options: RenderOptions;
  readonly namespace: string;
  /** The watched namespaces. It is empty when the operator watches all of them. */
  readonly watched: readonly string[];
  readonly deploymentConfig: DeploymentConfig;
  /** The bundle's own objects, tidied and placed in the namespace. */
  readonly shipped: readonly KubeObject[];
  readonly report: (finding: Finding) => void;
}

/** What the options that every format has are applied with. */
export type OptionsContext = Pick<Context, "options" | "report"> & {
  readonly bundle: Pick<Bundle, "package" | "version">;
};

export type Generator = (context: Context) => KubeObject[];

/** Either API marks a cluster as OpenShift. MicroShift serves only the second. */
const OPENSHIFT_APIS: readonly Gvk[] = [
  { group: "config.openshift.io", version: "v1", kind: "ClusterVersion" },
  { group: "security.openshift.io", version: "v1", kind: "SecurityContextConstraints" },
];

export function onOpenShift({ serves }: RenderOptions): boolean {
  return serves !== undefined && OPENSHIFT_APIS.some((api) => serves(api));
}

export function titleOf(bundle: OptionsContext["bundle"]): string {
  return `${bundle.package} ${bundle.version}`;
}

/** The first few names, for a message. */
export function namesOf(objects: readonly KubeObject[]): string {
  return someOf(
    objects.map(({ metadata }) => metadata.name),
    3,
  );
}

/** `config.deploymentConfig`, once it has passed its schema. */
export type DeploymentConfig = Pick<Container, "env" | "envFrom" | "volumeMounts" | "resources"> &
  Pick<PodSpec, "volumes" | "tolerations" | "nodeSelector" | "affinity"> & { annotations?: Record<string, string> };
