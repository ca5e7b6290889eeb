import type { JsonObject } from "../../../provider/common/json.js";
import type { KubeObject, ManagedFields } from "../../../provider/k8s/objects.js";
import { changedFields, fieldsOf, isEmpty, merged, pruned, remaining, union, type FieldSet } from "./field-sets.js";

/** The part of an object whose fields have managers. */
function managedPart(object: KubeObject | undefined): JsonObject {
  if (!object) return {};
  const { apiVersion, kind, metadata, ...body } = object;
  const { labels, annotations, finalizers, ownerReferences } = metadata;
  const any = labels ?? annotations ?? finalizers ?? ownerReferences;
  return any ? { ...body, metadata: { labels, annotations, finalizers, ownerReferences } } : body;
}

function fieldsIn(entry: ManagedFields | undefined): FieldSet {
  return (entry?.fieldsV1 ?? {}) as FieldSet;
}

/** Whoever changes a field takes it from its managers, and a manager with no field left goes. */
function afterChange(entries: readonly ManagedFields[], value: JsonObject, changed?: FieldSet): ManagedFields[] {
  return entries.flatMap((entry) => {
    const fieldsV1 = remaining(fieldsIn(entry), value, changed);
    return fieldsV1 ? [{ ...entry, fieldsV1 }] : [];
  });
}

function entryFor(manager: string, operation: string, { apiVersion }: KubeObject, fieldsV1: FieldSet): ManagedFields[] {
  const entry = { manager, operation, apiVersion, fieldsType: "FieldsV1", fieldsV1 };
  return isEmpty(fieldsV1) ? [] : [entry];
}

function inOrder(entries: ManagedFields[]): ManagedFields[] | undefined {
  const key = ({ operation, manager }: ManagedFields): string => `${operation} ${manager}`;
  return entries.length > 0 ? entries.sort((a, b) => (key(a) < key(b) ? -1 : 1)) : undefined;
}

/** The outcome of a create, a replace or a patch, which may also rewrite the managers. */
export function updatedBy(manager: string, live: KubeObject | undefined, object: KubeObject): KubeObject {
  const value = managedPart(object);
  const changed = changedFields(managedPart(live), value);
  const given = object.metadata.managedFields?.length ? object.metadata.managedFields : live?.metadata.managedFields;
  const entries = afterChange(given ?? [], value, changed);
  const own = entries.find(
    (entry) => entry.manager === manager && entry.operation === "Update" && entry.apiVersion === object.apiVersion,
  );
  const managedFields = inOrder([
    ...entries.filter((entry) => entry !== own),
    ...entryFor(manager, "Update", object, union(fieldsIn(own), changed ?? {})),
  ]);
  return { ...object, metadata: { ...object.metadata, managedFields } };
}

/** The outcome of a forced server-side apply. */
export function appliedBy(manager: string, live: KubeObject | undefined, object: KubeObject): KubeObject {
  const [before, declared] = [managedPart(live), managedPart(object)];
  const entries = live?.metadata.managedFields ?? [];
  const own = entries.find((entry) => entry.manager === manager && entry.operation === "Apply");
  const others = entries.filter((entry) => entry !== own);
  const fields = fieldsOf(declared);
  // The metadata stays, whoever owns something in it.
  const owned = others.map(fieldsIn).reduce(union, union(fields, { "f:metadata": {} }));
  const value = pruned(merged(before, declared), fieldsIn(own), owned) as JsonObject;
  const managedFields = inOrder([
    ...(others.length > 0 ? afterChange(others, value, changedFields(before, value)) : []),
    ...entryFor(manager, "Apply", object, fields),
  ]);
  const { name, namespace, uid, resourceVersion } = object.metadata;
  const metadata = { ...(value.metadata as object), name, namespace, uid, resourceVersion, managedFields };
  return { apiVersion: object.apiVersion, kind: object.kind, ...value, metadata };
}
