import type { Bundle, Rendered, RenderOptions } from "../bundle/model.js";
import type { JsonObject } from "../common/json.js";
import type { KubeObject } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import { Cluster } from "../kube/cluster.js";
import { Discovery } from "../kube/discovery.js";
import type { Declared } from "../model/change.js";
import { refuseOn } from "../model/findings.js";
import type { GeneratedValue, Scalar } from "../model/generated.js";
import type { Release } from "../model/record.js";

/** What an extension's options and its cluster give a render. */
export interface RenderRequest extends RenderOptions {
  readonly releaseName?: string;
  /** What runs, or ran before the hops on the way. */
  readonly from?: Release;
  /** The Helm release that it takes over. */
  readonly adopted?: Release["helm"];
  readonly facts?: { readonly cluster: Cluster; readonly kubeVersion: string; readonly discovery: Discovery };
  readonly secrets?: Secrets;
  readonly isPreview?: boolean;
}

export type ObjectRole = Pick<Declared, "hook" | "early">;

export interface RenderResult extends Rendered {
  /** What the format says of an object, beyond its content. */
  readonly roleOf?: (object: KubeObject) => ObjectRole;
  /** The keys of a Secret or ConfigMap that `config` has made. */
  readonly configuredKeysOf?: (object: KubeObject) => readonly string[];
  /** By placeholder. */
  readonly generated?: readonly GeneratedValue[];
  /** The leaves that it has made from a secret. */
  readonly secretLeaves?: readonly Scalar[];
  /** What the next render must know to give the same objects. */
  readonly helm?: Release["helm"];
}

/** One version of a package, in whichever format. Nothing that takes one asks which. */
export interface Installable extends Pick<
  Bundle,
  | "digest"
  | "package"
  | "name"
  | "version"
  | "release"
  | "properties"
  | "minKubeVersion"
  | "nativeApis"
  | "examples"
  | "relatedImages"
  | "upgradeReadiness"
> {
  readonly defaultNamespace: string;
  /** The name by which Helm's releases know it, if it is a chart. */
  readonly chartName?: string;
  /** The `config` that it can't be rendered without. */
  defaultConfig(namespace: string): JsonObject | undefined;
  configSchema(namespace: string): JsonObject | undefined;
  /** A fault is an error among the findings. */
  render(request: RenderRequest): Promise<RenderResult>;
  /** Set for registry+v1, for the commands that describe a ClusterServiceVersion. */
  readonly registryV1?: Bundle;
}

export interface Loaded {
  readonly bundle: Installable;
  /** `repository@sha256:…` before any mirror, where it came from an image. */
  readonly image?: string;
}

/** The objects on no cluster, with its default config unless another is given. */
export function renderDefault(
  bundle: Installable,
  namespace = bundle.defaultNamespace,
  config?: unknown,
): Promise<RenderResult> {
  return bundle.render({ namespace, config: config ?? bundle.defaultConfig(namespace) });
}

/** A chart's CRDs and images depend on its values, and one that can't be rendered tells of none. */
export async function renderToList(bundle: Installable, config?: unknown): Promise<RenderResult> {
  const rendered = await renderDefault(bundle, undefined, config);
  if (!bundle.registryV1 || config !== undefined) refuseOn(rendered.findings);
  return rendered;
}
