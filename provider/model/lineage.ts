import { describe, isRbac, type KubeObject, type ObjectRef } from "../k8s/objects.js";

/** OLM names a generated role after the start of its bundle's name, and a hash of its rules. */
const HASHED_NAME = /^.*-[0-9a-z]{40,44}$/;

/** Puts `<version>` where some text has one of these versions, however a name or a label spells it. */
export function withoutVersions(versions: readonly string[]): (text: string) => string {
  const spellings = versions
    .filter((version) => /^\d+\.\d/.test(version))
    .sort((a, b) => b.length - a.length)
    .map((version) => version.split(/[^a-z0-9]+/i).join("[-._+]"));
  if (spellings.length === 0) return (text) => text;
  const pattern = new RegExp(`(?<!\\d\\.?)(?:${spellings.join("|")})(?!\\.?\\d)`, "gi");
  return (text) => text.replace(pattern, "<version>");
}

export function withoutHash(roleName: string): string {
  return roleName.replace(HASHED_NAME, "<generated>");
}

/** Describes an object in words that also fit its successor, where only the version or a role's hash renames it. */
export function lineageOf(object: KubeObject | ObjectRef, unversioned: (text: string) => string): string {
  const { apiVersion, kind } = object;
  const { name, namespace } = "metadata" in object ? object.metadata : object;
  return describe({ apiVersion, kind, namespace, name: unversioned(isRbac(object) ? withoutHash(name) : name) });
}
