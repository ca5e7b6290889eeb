import type { KubeObject } from "../../k8s/objects.js";
import { annotationOf } from "../../model/marks.js";

export interface HelmRelease {
  /** `namespace/name`. */
  readonly id: string;
  /** The revisions that still list objects or hooks. */
  readonly revisions: readonly KubeObject[];
  /** Its live workloads, and what routes to them, that the bundle doesn't replace. */
  readonly leftovers: readonly KubeObject[];
}

/** The `namespace/name` of the release that has marked the object. */
export function helmReleaseOf(object: KubeObject): string | undefined {
  const [namespace, name] = ["namespace", "name"].map((part) => annotationOf(object, `meta.helm.sh/release-${part}`));
  return namespace && name && `${namespace}/${name}`;
}
