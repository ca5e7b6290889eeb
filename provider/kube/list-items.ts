import { canonicalJson, isObject, type JsonObject } from "../common/json.js";
import { someLeaf } from "../common/unknown.js";
import { onlyIfUnchanged } from "../k8s/apply-quirks.js";
import { isOurApply, ownedFields, ownedPart } from "../k8s/managed-fields.js";
import { gvkOf, refOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "./cluster.js";
import { ignoring, isSchemaMismatch } from "./errors.js";

/** Those of Kubernetes' own groups that bundles use. Their lists keep their types. */
const OWN_GROUPS = /^(apiextensions|apiregistration|admissionregistration|rbac\.authorization|networking)\.k8s\.io\//;

function listsIn(object: KubeObject): string[] {
  const lists: string[] = [];
  someLeaf(object, (leaf) => Array.isArray(leaf) && leaf.length > 0 && lists.push(canonicalJson(leaf)) < 0);
  return lists;
}

/** `owned`, with the items that `today` has for each list that `owned` has only as a whole. */
function withItems(owned: JsonObject, today: unknown): JsonObject {
  if (!isObject(today)) return owned;
  if (Object.keys(owned).length === 0) return Object.keys(today).some((key) => /^[kv]:/.test(key)) ? today : owned;
  return Object.fromEntries(
    Object.entries(owned).map(([key, inner]) => [key, isObject(inner) ? withItems(inner, today[key]) : inner]),
  );
}

/**
 * Once a CRD makes an atomic list a map or a set, whoever applied the list owns none of its items, and so can't remove
 * one. This makes them ours before `object` changes such a list. A dry run of our last apply tells the items' keys.
 * Throws 409 if `live` is out of date.
 */
export async function withListItemsOwned(
  cluster: Cluster,
  live: KubeObject,
  object: KubeObject,
): Promise<KubeObject | undefined> {
  // A CRD's group has a dot, and may well end in k8s.io.
  if (!gvkOf(live).group.includes(".") || OWN_GROUPS.test(live.apiVersion)) return live;
  const [last, declared] = [ownedPart(live), new Set(listsIn(object))];
  if (listsIn(last).every((list) => declared.has(list))) return live;
  // Admission may refuse by now what it once took, and must not keep the user from mending that.
  const tried = await cluster
    .apply(onlyIfUnchanged(last, live), { dryRun: true })
    .catch((error: unknown) => (isSchemaMismatch(error) ? undefined : ignoring(400, 403, 422)(error)));
  const fieldsV1 = withItems(ownedFields(live), tried && ownedFields(tried));
  if (canonicalJson(fieldsV1) === canonicalJson(ownedFields(live))) return live;
  const { managedFields: managers = [], resourceVersion } = live.metadata;
  const managedFields = managers.map((entry) => (isOurApply(entry) ? { ...entry, fieldsV1 } : entry));
  return cluster.patch(refOf(live), { metadata: { managedFields, resourceVersion } });
}
