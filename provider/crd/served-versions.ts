// Without a conversion webhook, the API server only relabels an object and prunes it to the other version's schema.
// One write through a version with another schema then erases fields, so such a version must not be served.
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import { droppedStoredVersions, storageVersion, versionNamed } from "./crd.js";
import { sameShape } from "./differences.js";

export function isLikeStorage(crd: KubeObject, name: string): boolean {
  const [version, storage] = [versionNamed(crd, name), versionNamed(crd, storageVersion(crd))];
  return version !== undefined && storage !== undefined && sameShape(version.schema, storage.schema);
}

/** The CRD as it may stay once its conversion webhook is gone. */
export function withoutConversion(crd: Crd): Crd {
  const versions = crd.spec.versions.map((version) => ({
    ...version,
    served: version.storage || (version.served && isLikeStorage(crd, version.name)),
  }));
  return { ...crd, spec: { ...crd.spec, versions, conversion: { strategy: "None" } } };
}

/**
 * The form in which `old` comes back over what an unfinished upgrade left. Kubernetes doesn't let a stored version go,
 * and the operator's admission webhook may be too broken to let its objects be rewritten, so such a version stays
 * listed. It can't where the old operator has a conversion webhook, which doesn't know it.
 */
export function restoredCrd(old: KubeObject, live: KubeObject): KubeObject {
  const stored = hasConversionWebhook(old) ? [] : droppedStoredVersions(live, old);
  if (stored.length === 0) return old;
  const { spec } = old as Crd;
  const newer = (live as Crd).spec.versions
    .filter(({ name }) => stored.includes(name))
    .map((version) => ({ ...version, storage: false }));
  const both = withoutConversion({ ...old, spec: { ...spec, versions: [...spec.versions, ...newer] } });
  return { ...old, spec: { ...spec, versions: [...spec.versions, ...both.spec.versions.slice(spec.versions.length)] } };
}
