import { isObject, parseQuietly } from "../common/json.js";
import { CSV_KIND, type KubeObject } from "../k8s/objects.js";
import { podOf } from "../k8s/pods.js";
import type { InventoryEntry } from "./record.js";

/** One label per owning package, so that an object can have several. */
export const OWNER_PREFIX = "owner.pulumi-olm.dev/";

export const Annotation = {
  /** Fingerprint of the declared object. */
  digest: "pulumi-olm.dev/digest",
  /** On what a removal left behind: the package whose reinstall takes it back. */
  keptFor: "pulumi-olm.dev/kept-for",
  /** On a pod template: changes with the prerequisites and certificates that the pods use. */
  inputs: "pulumi-olm.dev/inputs",
  /** On a bundle's Secret or ConfigMap: a digest of each value that the bundle shipped, as JSON by key. */
  shippedKeys: "pulumi-olm.dev/shipped-keys",
  /** On a pod template: changes with the Secrets and ConfigMaps that it reads, where a chart generates a part of them. */
  generated: "pulumi-olm.dev/generated-inputs",
  /** On an object that holds password hashes: a fingerprint of their passwords. */
  hashed: "pulumi-olm.dev/hashed-inputs",
  operandToken: "pulumi-olm.dev/operand-token",
  operandStack: "pulumi-olm.dev/operand-stack",
  /** On an operand whose status can't repeat a secret, so that an upgrade may quote it. */
  operandPlain: "pulumi-olm.dev/operand-plain",
  /** On a new operand, until Pulumi's state is known to list it. */
  operandPending: "pulumi-olm.dev/operand-pending",
  /** On an operand with `retainOnDelete`, so that a report doesn't take its leaving the program for a deletion. */
  operandRetained: "pulumi-olm.dev/operand-retained",
  /** On a CRD that is about to be deleted: the versions that it served. */
  served: "pulumi-olm.dev/served",
} as const;

export function annotationOf(object: KubeObject | undefined, name: string): string | undefined {
  return object?.metadata.annotations?.[name];
}

export function ownersOf(object: KubeObject | undefined): string[] {
  return Object.keys(object?.metadata.labels ?? {})
    .filter((label) => label.startsWith(OWNER_PREFIX))
    .map((label) => label.slice(OWNER_PREFIX.length));
}

export function otherOwners(object: KubeObject | undefined, owner: string): string[] {
  return ownersOf(object).filter((name) => name !== owner);
}

/** The UID speaks for an object whose label somebody removed. */
export function isOwnedBy(live: KubeObject, owner: string, entry?: InventoryEntry): boolean {
  return ownersOf(live).includes(owner) || (entry?.uid !== undefined && entry.uid === live.metadata.uid);
}

export function withAnnotations(object: KubeObject, annotations: Readonly<Record<string, string>>): KubeObject {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
  };
}

/** Replaces whatever owner labels the object has. */
export function withOwners(object: KubeObject, owners: readonly string[]): KubeObject {
  const plain = Object.entries(object.metadata.labels ?? {}).filter(([label]) => !label.startsWith(OWNER_PREFIX));
  const labels = Object.fromEntries([...plain, ...owners.map((owner) => [OWNER_PREFIX + owner, "true"] as const)]);
  return { ...object, metadata: { ...object.metadata, labels } };
}

/** The name of the ClusterServiceVersion that has marked the object as its own. */
export function csvOwning({ metadata }: KubeObject): string | undefined {
  const reference = metadata.ownerReferences?.find(({ kind }) => kind === CSV_KIND);
  return metadata.labels?.["olm.owner"] ?? reference?.name;
}

/** Whatever manages the object besides an extension. */
export function foreignOwner(live: KubeObject): string | undefined {
  const controller = live.metadata.ownerReferences?.find((reference) => reference.controller);
  const olmOwner = csvOwning(live);
  if (controller) return `${controller.kind} ${controller.name}`;
  if (annotationOf(live, Annotation.operandStack))
    return `an Operand of stack ${annotationOf(live, Annotation.operandStack)}`;
  return olmOwner && `OLM's ${olmOwner}`;
}

/** The digest of what the bundle last shipped under each key. Unset where we haven't noted it. */
export function shippedKeysOf(live: KubeObject): ReadonlyMap<string, unknown> | undefined {
  const noted = parseQuietly(annotationOf(live, Annotation.shippedKeys) ?? "null");
  return isObject(noted) ? new Map(Object.entries(noted)) : undefined;
}

/** The marks by which we restart a workload's pods. */
export function restartMarksOf(workload: KubeObject): string {
  const annotations = podOf(workload)?.metadata?.annotations;
  return [annotations?.[Annotation.inputs], annotations?.[Annotation.generated]].join();
}
