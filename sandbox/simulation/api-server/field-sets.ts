import { isObject, type JsonObject } from "../../../provider/common/json.js";
import { same } from "./values.js";

/** A set of fields in the FieldsV1 form: `f:` names a field, `k:` a list's item, `v:` a set's member and `.` an item itself. */
export interface FieldSet {
  [step: string]: FieldSet;
}

/** The lists whose items have owners of their own, and the field that identifies an item. */
const LIST_KEYS = new Map([
  ["containers", "name"],
  ["initContainers", "name"],
  ["env", "name"],
  ["volumes", "name"],
  ["webhooks", "name"],
  ["volumeMounts", "mountPath"],
  ["ownerReferences", "uid"],
]);

const ATOMIC_MAPS = ["f:selector", "f:roleRef", "f:nodeSelector"];

function itemStep(list: string, item: unknown): string | undefined {
  if (list === "f:finalizers") return `v:${JSON.stringify(item)}`;
  const key = LIST_KEYS.get(list.slice(2));
  return key && isObject(item) ? `k:${JSON.stringify({ [key]: item[key] })}` : undefined;
}

/** The parts of the value at `step`, by their own steps; `undefined` where it is owned as a whole. */
function partsOf(value: unknown, step: string): JsonObject | undefined {
  const parts: JsonObject = {};
  if (Array.isArray(value)) {
    for (const item of value) {
      const inner = itemStep(step, item);
      if (inner === undefined) return undefined;
      parts[inner] = item;
    }
    return value.length > 0 ? parts : undefined;
  }
  if (!isObject(value) || ATOMIC_MAPS.includes(step)) return undefined;
  for (const key in value) if (value[key] !== undefined) parts[`f:${key}`] = value[key];
  return parts;
}

function assembled(parts: JsonObject, like: unknown): unknown {
  if (Array.isArray(like)) return Object.values(parts);
  const object: JsonObject = {};
  for (const step in parts) object[step.slice(2)] = parts[step];
  return object;
}

export function isEmpty(set: object): boolean {
  for (const _ in set) return false;
  return true;
}

export function fieldsOf(value: unknown, step = ""): FieldSet {
  const set: FieldSet = step.startsWith("k:") ? { ".": {} } : {};
  const parts = partsOf(value, step);
  for (const inner in parts) set[inner] = fieldsOf(parts[inner], inner);
  return set;
}

/** The fields that `after` adds or gives another value; `undefined` where there are none. */
export function changedFields(before: unknown, after: unknown, step = ""): FieldSet | undefined {
  if (before === undefined) return fieldsOf(after, step);
  if (same(before, after)) return undefined;
  const [old, parts] = [partsOf(before, step), partsOf(after, step)];
  if (!old || !parts) return fieldsOf(after, step);
  const set: FieldSet = {};
  for (const inner in parts) {
    const changed = changedFields(old[inner], parts[inner], inner);
    if (changed) set[inner] = changed;
  }
  return isEmpty(set) ? undefined : set;
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  const set = { ...a };
  for (const [step, inner] of Object.entries(b)) set[step] = a[step] ? union(a[step], inner) : inner;
  return set;
}

/** The fields of `set` that `value` still has and that aren't among `taken`; `undefined` where none is left. */
export function remaining(set: FieldSet, value: unknown, taken: FieldSet | undefined, step = ""): FieldSet | undefined {
  if (value === undefined) return undefined;
  if (isEmpty(set)) return taken && isEmpty(taken) ? undefined : set;
  const parts = partsOf(value, step);
  const left: FieldSet = {};
  for (const [inner, fields] of Object.entries(set)) {
    const kept = inner === "." ? fields : remaining(fields, parts?.[inner], taken?.[inner], inner);
    if (kept) left[inner] = kept;
  }
  return isEmpty(left) ? undefined : left;
}

export function merged(live: unknown, applied: unknown, step = ""): unknown {
  const parts = partsOf(live, step);
  const given = parts && partsOf(applied, step);
  if (!parts || !given) return applied;
  for (const inner in given) parts[inner] = merged(parts[inner], given[inner], inner);
  return assembled(parts, applied);
}

/** The value without the fields of `previous` that are not among `owned`. */
export function pruned(value: unknown, previous: FieldSet, owned: FieldSet, step = ""): unknown {
  const parts = isEmpty(previous) ? undefined : partsOf(value, step);
  if (!parts) return value;
  for (const [inner, fields] of Object.entries(previous)) {
    const kept = owned[inner];
    if (!kept || (inner.startsWith("k:") && !kept["."])) delete parts[inner];
    else if (inner in parts) parts[inner] = pruned(parts[inner], fields, kept, inner);
  }
  return assembled(parts, value);
}
