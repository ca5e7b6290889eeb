import { isDeepStrictEqual } from "node:util";
import { dig, isObject, leavesOf, parseJson, type JsonObject } from "../common/json.js";
import { withEncodedData } from "./apply-quirks.js";
import { splitByKeys } from "./data-keys.js";
import { groupKindOf, type KubeObject, type ManagedFields } from "./objects.js";
import type { ServiceAccount } from "./types.js";

export const FIELD_MANAGER = "pulumi-olm";

export function isOurApply({ manager, operation, subresource }: ManagedFields): boolean {
  return manager === FIELD_MANAGER && operation === "Apply" && !subresource;
}

/** The tree of fields that our last apply set and nobody has changed since, in the API server's FieldsV1 form. */
export function ownedFields(live: KubeObject): JsonObject {
  return live.metadata.managedFields?.find(isOurApply)?.fieldsV1 ?? {};
}

export function writtenByOthers(live: KubeObject, field: string): boolean {
  return (live.metadata.managedFields ?? []).some(
    (entry) => !isOurApply(entry) && dig(entry.fieldsV1, `f:${field}`) !== undefined,
  );
}

/** Tools that hold a declaration of the object, as against controllers that only add to it. */
const DECLARING = /^(pulumi-kubernetes|pulumi-resource-kubernetes|kubectl-client-side-apply|helm|argocd|Terraform)/;
/** OpenShift applies these labels to every namespace. */
const LABEL_SYNCER = /^(pod-security-admission-label-synchronization|privileged-namespaces-psa-label-syncer)/;

/**
 * Another tool that has applied the object too, such as another stack's Kubernetes provider. Kubernetes keeps no
 * trace of an apply that sets nothing but the name.
 */
export function otherDeclarer(live: KubeObject): string | undefined {
  return live.metadata.managedFields?.find(
    ({ manager = "", operation, subresource }) =>
      manager !== FIELD_MANAGER &&
      !subresource &&
      (operation === "Apply" ? !LABEL_SYNCER.test(manager) : DECLARING.test(manager)),
  )?.manager;
}

function fieldsOfItem(item: unknown, fields: JsonObject): { fields: unknown; key: JsonObject } | undefined {
  for (const [name, inner] of Object.entries(fields)) {
    if (name === ".") continue;
    const key: unknown = parseJson(name.slice(2));
    if (name.startsWith("v:") && isDeepStrictEqual(key, item)) return { fields: inner, key: {} };
    if (
      name.startsWith("k:") &&
      isObject(key) &&
      Object.entries(key).every(([field, value]) => dig(item, field) === value)
    ) {
      return { fields: inner, key };
    }
  }
  return undefined;
}

function project(value: unknown, fields: unknown): unknown {
  if (!isObject(fields) || Object.keys(fields).length === 0) return value;
  if (Array.isArray(value)) {
    return value.flatMap((item: unknown) => {
      const found = fieldsOfItem(item, fields);
      if (!found) return [];
      const projected = project(item, found.fields);
      return [isObject(projected) ? { ...found.key, ...projected } : projected];
    });
  }
  if (!isObject(value)) return value;
  const owned = Object.entries(value).filter(([name]) => `f:${name}` in fields);
  return Object.fromEntries(owned.map(([name, inner]) => [name, project(inner, fields[`f:${name}`])]));
}

/** What we last applied, rebuilt from the live object. Applying it again undoes every later apply of ours. */
export function ownedPart(live: KubeObject, fields = ownedFields(live)): KubeObject {
  const { apiVersion, kind, metadata } = live;
  const owned = project(live, { ".": {}, ...fields }) as Partial<KubeObject>;
  return {
    ...owned,
    apiVersion,
    kind,
    metadata: { ...owned.metadata, name: metadata.name, namespace: metadata.namespace },
  };
}

/** `all` is every manager's tree. A value without fields in it is owned as a whole. */
function isLost(declared: unknown, ours: unknown, all: unknown): boolean {
  if (!isObject(ours)) return leavesOf(declared).some((leaf) => leaf !== null && leaf !== undefined);
  if (!isObject(all) || Object.keys(all).length === 0) return false;
  if (isObject(declared))
    return Object.entries(declared).some(([name, inner]) => isLost(inner, ours[`f:${name}`], all[`f:${name}`]));
  if (!Array.isArray(declared)) return false;
  // An item's key may have a default in it, such as a port's protocol. Such an item is only counted.
  return (
    declared.length > Object.keys(ours).filter((name) => name !== ".").length ||
    declared.some((item) => isLost(item, fieldsOfItem(item, ours)?.fields ?? {}, fieldsOfItem(item, all)?.fields))
  );
}

/**
 * Whether a declared field is no longer ours, as after an edit. `live` needs its metadata alone. It misses the removal
 * of a mapping's last field, which looks like a mapping that is owned as a whole.
 */
export function hasLostFields(declared: KubeObject, live: KubeObject): boolean {
  const { apiVersion: _version, kind: _kind, status: _status, metadata, ...body } = withEncodedData(declared);
  const { labels, annotations } = metadata;
  const all = (live.metadata.managedFields ?? []).map(({ fieldsV1 = {} }) => fieldsV1).reduce(unionOfFields, {});
  return isLost({ ...body, metadata: { labels, annotations } }, ownedFields(live), all);
}

export function unionOfFields(a: JsonObject, b: JsonObject): JsonObject {
  const merged = { ...a };
  for (const [name, inner] of Object.entries(b)) {
    const present = merged[name];
    merged[name] = isObject(present) && isObject(inner) ? unionOfFields(present, inner) : inner;
  }
  return merged;
}

const INSTALLERS =
  /^(kubectl(-client-side-apply|-create|-last-applied)?|helm|before-first-apply|pulumi(-resource)?-kubernetes(-\w+)?|(kustomize|helm|argocd(-application)?)-controller)$/;
/** Helm's command, and the programs that have Helm built in. */
export const HELM_MANAGERS = /^(helm(-controller)?|pulumi(-resource)?-kubernetes(-\w+)?)$/;
const OLM_MANAGERS = ["olm", "olm.install", "catalog"];

/**
 * The object's managers with the fields of our own patches, and on request those of whatever installed it, counted as
 * applied by us, so that the next apply prunes what it doesn't declare. `undefined` where there are none. `keptKeys`
 * of a Secret or ConfigMap stay their writer's.
 */
export function withManagersRetired(
  live: KubeObject,
  {
    installers,
    onlyOlm = false,
    keptKeys = [],
  }: { installers: boolean; onlyOlm?: boolean; keptKeys?: readonly string[] },
): ManagedFields[] | undefined {
  const all = live.metadata.managedFields ?? [];
  const retires = ({ manager = "" }: ManagedFields): boolean =>
    manager === FIELD_MANAGER ||
    (installers && (OLM_MANAGERS.includes(manager) || (!onlyOlm && INSTALLERS.test(manager))));
  const retired = all.filter(
    (entry) => retires(entry) && !isOurApply(entry) && !entry.subresource && entry.apiVersion === live.apiVersion,
  );
  if (retired.length === 0) return undefined;
  const parts = retired.map((entry) => ({ entry, ...splitByKeys(entry.fieldsV1 ?? {}, keptKeys) }));
  const fieldsV1 = parts.map(({ rest }) => rest).reduce(unionOfFields, ownedFields(live));
  return [
    { ...retired[0], manager: FIELD_MANAGER, operation: "Apply", fieldsV1 },
    ...parts.flatMap(({ entry, keys }) => (Object.keys(keys).length > 0 ? { ...entry, fieldsV1: keys } : [])),
    ...all.filter((entry) => !isOurApply(entry) && !retired.includes(entry)),
  ];
}

export function pullSecretsOf(object: KubeObject): string[] {
  const listed = groupKindOf(object) === "ServiceAccount" ? (object as ServiceAccount).imagePullSecrets : [];
  return Array.isArray(listed) ? listed.map(({ name }) => String(name)) : [];
}
