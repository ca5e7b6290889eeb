import { cloneJson, dig, isObject } from "../common/json.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { isSchemaMismatch } from "./errors.js";

const STEP = /\.([^.[]+)|\[(\d+)\]|\[((?:[^\]"]|"(?:[^"\\]|\\.)*")+)\]/g;

function itemMatching(list: unknown, selector: string): unknown {
  const wanted = [...selector.matchAll(/([^=,]+)=("(?:[^"\\]|\\.)*"|[^,]*)/g)];
  if (!Array.isArray(list)) return undefined;
  // The server names list keys with their defaults filled in, so an absent key matches.
  return list.find((item) =>
    wanted.every(([, key = "", value]) => [value, undefined].includes(JSON.stringify(dig(item, key)))),
  );
}

/** Removes the field at a path such as `.spec.containers[name="a"].x`, and gives its name. */
function removeAt(object: KubeObject, path: string): string | undefined {
  const steps = [...path.matchAll(STEP)];
  const field = steps.pop()?.[1];
  const parent = steps.reduce<unknown>(
    (value, [, name, index, selector = ""]) =>
      (name ?? index) ? dig(value, name ?? Number(index)) : itemMatching(value, selector),
    object,
  );
  if (field === undefined || !isObject(parent) || !(field in parent)) return undefined;
  delete parent[field];
  return field;
}

/**
 * Applies an object, leaving out fields that its API doesn't have, as a client-side create would. `mayDrop` hears of
 * each one and can refuse it.
 */
export async function droppingUnknownFields<T>(
  object: KubeObject,
  apply: (object: KubeObject) => Promise<T>,
  mayDrop: (field: string, path: string) => boolean,
): Promise<T> {
  try {
    return await apply(object);
  } catch (error) {
    if (!isSchemaMismatch(error)) throw error;
    const paths = [...error.message.matchAll(/(?:: |^\s*)(\.\S+): field not declared in schema/gm)].map(
      ([, path = ""]) => path,
    );
    const trimmed = cloneJson(object);
    const dropped = paths.filter((path) => {
      const field = removeAt(trimmed, path);
      return field !== undefined && mayDrop(field, path);
    });
    if (paths.length === 0 || dropped.length < paths.length) throw error;
    return droppingUnknownFields(trimmed, apply, mayDrop);
  }
}

export function droppedFieldWarning(object: KubeObject, path: string): string {
  return `${describe(object)} has the field ${path}, which its API doesn't have. pulumi-olm leaves the field out.`;
}
