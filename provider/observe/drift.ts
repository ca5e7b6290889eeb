// A preview finds missing objects with one metadata list per kind, shared by the extensions of a run, and asks by name
// for whatever a list lacks. So a list that is forbidden or cut short costs requests, and never makes an object
// missing. For edits, the record keeps only a digest of each object's managed-field set.
import { dig, isObject, parseQuietly, textAt } from "../common/json.js";
import { someOf } from "../common/plural.js";
import { dataOf, managedKeys } from "../k8s/data-keys.js";
import { differingFields } from "../k8s/differing-fields.js";
import { isWorkload } from "../k8s/kinds.js";
import { FIELD_MANAGER, isOurApply, ownedFields, pullSecretsOf } from "../k8s/managed-fields.js";
import { describe, keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { isApply, type Action } from "../model/action.js";
import { aroundPlaceholders, withDecodedData, withValuesOf } from "../model/generated.js";
import { Annotation, annotationOf, isOwnedBy, otherOwners } from "../model/marks.js";
import { lastingEntries, type ExtensionRecord, type InventoryEntry } from "../model/record.js";
import { fieldsDigest, hasRecordedFields } from "../model/recorded-fields.js";
import { MetadataCache } from "./metadata-cache.js";
import { isAutoscaled } from "./workloads.js";

/** A removed field is in no manager's set, and the record has only a digest of ours. So only the program can name it. */
const REMOVAL = "somebody removed a field, and `pulumi preview` names it";

export type Drift = "deleted" | "edited";

/** Whether somebody has changed a field of ours. `live` needs its metadata alone, unless the entry has pull secrets. */
export async function isEdited(
  cluster: Cluster,
  owner: string,
  entry: InventoryEntry,
  live: KubeObject,
): Promise<boolean> {
  if (entry.state === "Existing") return false;
  if (!isOwnedBy(live, owner)) return true;
  const rewrittenByCoOwner =
    otherOwners(live, owner).length > 0 && annotationOf(live, Annotation.digest) !== entry.digest;
  if (entry.fields === undefined || rewrittenByCoOwner) return false;
  if (entry.pullSecrets?.some((name) => !pullSecretsOf(live).includes(name))) return true;
  if (hasRecordedFields(live, entry)) return false;
  const onlyScaled = isWorkload(entry) && fieldsDigest(live, { withReplicas: true }) === entry.fields;
  return !onlyScaled || !(await isAutoscaled(cluster, entry));
}

/** The objects that are no longer as we applied them. It needs no bundle: an edit takes its fields from our manager. */
export async function driftOf(
  cluster: Cluster,
  record: ExtensionRecord,
  cache = new MetadataCache(cluster),
): Promise<Record<string, Drift>> {
  const found = lastingEntries(record).map(async (entry): Promise<[string, Drift][]> => {
    const live = await (entry.pullSecrets ? cluster : cache).get(entry);
    if (!live || live.metadata.deletionTimestamp) return [[describe(entry), "deleted"]];
    return (await isEdited(cluster, record.package, entry, live)) ? [[describe(entry), "edited"]] : [];
  });
  return Object.fromEntries((await Promise.all(found)).flat());
}

/** For each edited object, who has written which of its fields. */
export async function editsIn(
  cluster: Cluster,
  { inventory }: ExtensionRecord,
  drift: Readonly<Record<string, Drift>>,
): Promise<Record<string, string[]>> {
  const found = inventory
    .filter((entry) => drift[describe(entry)] === "edited")
    .map(async (entry) => {
      const live = await cluster.get(entry, { metadataOnly: !isWorkload(entry) });
      const edits = live ? editsOf(live, entry) : [];
      return [describe(entry), live && edits.length === 0 ? [REMOVAL] : edits] as const;
    });
  return Object.fromEntries(await Promise.all(found));
}

export function driftLines(
  drift: Readonly<Record<string, Drift>>,
  edits: Readonly<Record<string, readonly string[]>> = {},
): string[] {
  return Object.entries(drift).map(
    ([object, how]) => `${object} was ${how}${edits[object]?.length ? ` (${edits[object].join("; ")})` : ""}`,
  );
}

type Secrecy = Pick<InventoryEntry, "secret" | "plainNames">;

/** The paths of a FieldsV1 tree. The key of a list's item may be a secret. */
function pathsIn(tree: unknown, path: string, secrecy: Secrecy): string[] {
  const inner = Object.entries(isObject(tree) ? tree : {}).filter(([name]) => name !== ".");
  if (inner.length === 0) return [path.slice(1)];
  return inner.flatMap(([name, fields]) => {
    if (name.startsWith("f:")) return pathsIn(fields, `${path}.${name.slice(2)}`, secrecy);
    const key = parseQuietly(name.slice(2));
    const safe = (secrecy.plainNames ? textAt(key, "name") : undefined) ?? "*";
    const label = secrecy.secret ? safe : (isObject(key) ? Object.values(key) : [key]).map(String).join(" ");
    return pathsIn(fields, `${path}[${label}]`, secrecy);
  });
}

/** Who has written which fields since our last apply, as `kubectl-edit wrote spec.replicas`. */
export function editsOf(live: KubeObject, secrecy: Secrecy = {}): string[] {
  const { managedFields = [] } = live.metadata;
  const applied = managedFields.find(isOurApply)?.time ?? "";
  const edits = managedFields.flatMap(({ manager = "somebody", subresource, time, fieldsV1 }) => {
    // A write through the scale subresource has no time.
    if (manager === FIELD_MANAGER || subresource === "status" || (time !== undefined && time < applied)) return [];
    const paths = [...new Set(pathsIn(fieldsV1, "", secrecy))].filter(Boolean);
    return paths.length > 0 ? [`${manager} wrote ${someOf(paths, 5)}`] : [];
  });
  // A scale to zero leaves the field without a manager.
  const isManaged = managedFields.some(({ fieldsV1 }) => dig(fieldsV1, "f:spec", "f:replicas"));
  return dig(live, "spec", "replicas") === 0 && !isManaged ? ["somebody wrote spec.replicas", ...edits] : edits;
}

/** Whether somebody has replaced a key that a chart generates as a whole. */
function hasEditedGenerated(object: KubeObject, live: KubeObject): boolean {
  const ours = managedKeys(ownedFields(live));
  return Object.entries({ ...(object.data as object), ...(withDecodedData(object).stringData as object) }).some(
    ([key, value]) => aroundPlaceholders(String(value)).join() === "," && dataOf(live).has(key) && !ours.includes(key),
  );
}

/** A preview's words for edited objects, with the declared fields that were changed or removed. `actions` would repair them. */
export function describeEdits(refs: readonly ObjectRef[], actions: readonly Action[]): string {
  const writes = new Map(actions.filter(isApply).map((action) => [keyOf(action.ref), action]));
  const edits = refs.map((ref) => {
    const { object, live } = writes.get(keyOf(ref)) ?? {};
    const fields = object && live ? differingFields(withValuesOf(object, live), live) : [];
    const text = fields.length > 0 ? `${describe(ref)} (${someOf(fields, 20)})` : describe(ref);
    return { text, isGenerated: object && live && hasEditedGenerated(object, live) };
  });
  const exception = edits.some(({ isGenerated }) => isGenerated)
    ? " Only an edit to a generated value stays: the update copies it to that value's other places, and leaves any hash of it as it is."
    : "";
  const named = edits.map(({ text }) => text);
  return `Somebody has edited ${someOf(named, 10)} on the cluster. The next update of this extension undoes that, as does \`pulumi up --refresh\`.${exception}`;
}
