import { dig, isObject, objectsAt, textAt } from "../common/json.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import type { Schema } from "./model.js";

export interface CrdVersion {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
  readonly schema: Schema;
  readonly hasStatusSubresource: boolean;
  /** False for CRDs from before structural schemas, which keep every field. */
  readonly prunes: boolean;
}

/** A CRD's versions. Old bundles still hold v1beta1 CRDs, with one version and one schema at the top. */
export function versionsOf(crd: KubeObject): CrdVersion[] {
  const listed = objectsAt(crd, "spec", "versions");
  const only = textAt(crd, "spec", "version");
  const versions = listed.length === 0 && only ? [{ name: only, served: true, storage: true }] : listed;
  const keepsAll = dig(crd, "spec", "preserveUnknownFields") ?? crd.apiVersion === "apiextensions.k8s.io/v1beta1";
  return versions.map((version) => {
    const schema = dig(version, "schema", "openAPIV3Schema") ?? dig(crd, "spec", "validation", "openAPIV3Schema");
    return {
      name: String(version.name),
      served: version.served === true,
      storage: version.storage === true,
      schema: isObject(schema) ? schema : {},
      hasStatusSubresource: isObject(
        dig(version, "subresources", "status") ?? dig(crd, "spec", "subresources", "status"),
      ),
      prunes: keepsAll !== true && isObject(schema),
    };
  });
}

export function versionNamed(crd: KubeObject, name: string): CrdVersion | undefined {
  return versionsOf(crd).find((version) => version.name === name);
}

/** The version in which objects are written to etcd; empty for a CRD without versions. */
export function storageVersion(crd: KubeObject): string {
  const versions = versionsOf(crd);
  return (versions.find(({ storage }) => storage) ?? versions[0])?.name ?? "";
}

export function servedVersions(crd: KubeObject): string[] {
  return versionsOf(crd).flatMap(({ name, served }) => (served ? [name] : []));
}

/** Every version in which etcd may hold objects of a live CRD. */
export function storedVersions(live: KubeObject): string[] {
  return [...new Set([...((live as Crd).status?.storedVersions ?? []), storageVersion(live)])];
}

export function scopeOf(crd: KubeObject): string {
  return (crd as Partial<Crd>).spec?.scope ?? "Namespaced";
}

/** The versions in which `live` may hold objects, and that `crd` lacks. */
export function droppedStoredVersions(live: KubeObject, crd: KubeObject): string[] {
  return ((live as Crd).status?.storedVersions ?? []).filter((version) => !versionNamed(crd, version));
}
