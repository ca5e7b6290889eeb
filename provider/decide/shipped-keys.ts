// A bundle often ships a key as a placeholder or a default, for the operator or a user to fill. What they write is theirs.
import { digestOf } from "../common/fingerprint.js";
import { canonicalJson } from "../common/json.js";
import { hasUnknowns } from "../common/unknown.js";
import { dataOf, managedKeys, withoutKeys } from "../k8s/data-keys.js";
import { HELM_MANAGERS, ownedFields } from "../k8s/managed-fields.js";
import type { KubeObject } from "../k8s/objects.js";
import { Annotation, shippedKeysOf, withAnnotations } from "../model/marks.js";

function shortDigest(value: unknown): string {
  return digestOf(value).slice(-12);
}

/** Those of the `shipped` values that somebody else has replaced in the live object. */
function editedKeys(shipped: ReadonlyMap<string, unknown>, live: KubeObject): string[] {
  const [ours, noted] = [managedKeys(ownedFields(live)), shippedKeysOf(live)];
  return [...dataOf(live)]
    .filter(([key, value]) => shipped.has(key) && shipped.get(key) !== value && !hasUnknowns(shipped.get(key)))
    .filter(([key, value]) => !ours.includes(key) && noted?.get(key) !== shortDigest(value))
    .map(([key]) => key);
}

export interface SparedKeys {
  /** What to apply: it notes the shipped values, and leaves out the keys that others have edited. */
  readonly object: KubeObject;
  /** The edited keys that the bundle now ships with another value than before. */
  readonly changed: readonly string[];
  /** The edited keys whose earlier value isn't known. */
  readonly unnoted: readonly string[];
}

/** The keys that only Helm has written. They come from a release's values, which `config` replaces. */
function keysOfHelm(live: KubeObject): string[] {
  const others = (live.metadata.managedFields ?? [])
    .filter(({ manager = "" }) => !HELM_MANAGERS.test(manager))
    .flatMap(({ fieldsV1 }) => managedKeys(fieldsV1));
  return [...dataOf(live).keys()].filter((key) => !others.includes(key));
}

/** `declared` are the keys that the program itself sets, which are always applied. */
export function sparingEditedKeys(
  object: KubeObject,
  live: KubeObject | undefined,
  declared: readonly string[],
  replacesRelease: boolean,
): SparedKeys {
  const shipped = dataOf(withoutKeys(object, declared));
  if (shipped.size === 0) return { object, changed: [], unnoted: [] };
  const digests = new Map([...shipped].map(([key, value]) => [key, shortDigest(value)]));
  const [noted, helms] = [live && shippedKeysOf(live), live && replacesRelease ? keysOfHelm(live) : []];
  const edited = live ? editedKeys(shipped, live).filter((key) => !helms.includes(key)) : [];
  return {
    object: withAnnotations(withoutKeys(object, edited), {
      [Annotation.shippedKeys]: canonicalJson(Object.fromEntries(digests)),
    }),
    changed: edited.filter((key) => noted?.has(key) && noted.get(key) !== digests.get(key)),
    unnoted: edited.filter((key) => !noted?.has(key)),
  };
}

/** What a rollback restores of `before`: no shipped key that somebody has written since. */
export function withoutKeysEditedSince(before: KubeObject, live: KubeObject): KubeObject {
  const edited = editedKeys(dataOf(before), live).filter((key) => shippedKeysOf(live)?.has(key));
  return edited.length > 0 ? withoutKeys(before, edited) : before;
}
