import type { JsonObject } from "../common/json.js";
import { NO_CONVERSION } from "../k8s/apply-quirks.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import { Annotation, annotationOf } from "./marks.js";

// A custom resource that is created between our look at an empty CRD and the CRD's delete would go with it. So the CRD
// first stops serving its versions, and serves one that takes no object. The last look goes through that version,
// and its answer also proves that the API server has seen the change.

export const FENCE_VERSION = "removal";

export function isFenced(crd: KubeObject): boolean {
  return (crd as Crd).spec.versions.some(({ name }) => name === FENCE_VERSION);
}

export function fencingPatch(crd: Crd): JsonObject {
  const { versions } = crd.spec;
  const openAPIV3Schema = { type: "object", maxProperties: 0, "x-kubernetes-preserve-unknown-fields": true };
  const fence = { name: FENCE_VERSION, served: true, storage: false, schema: { openAPIV3Schema } };
  const served = versions.filter((version) => version.served).map(({ name }) => name);
  return {
    metadata: { annotations: { [Annotation.served]: served.join() } },
    // No conversion webhook knows the new version.
    spec: { ...NO_CONVERSION, versions: [...versions.map((version) => ({ ...version, served: false })), fence] },
  };
}

/** The CRD with its versions as they were before the fence. */
export function withoutFence(crd: Crd): Crd {
  const served = annotationOf(crd, Annotation.served)?.split(",");
  const versions = crd.spec.versions
    .filter(({ name }) => name !== FENCE_VERSION)
    .map((version) => ({ ...version, served: served?.includes(version.name) ?? version.storage }));
  return { ...crd, spec: { ...crd.spec, versions } };
}
