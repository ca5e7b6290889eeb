import { isObject } from "../provider/common/json.js";
import { gvkOf, isBuiltIn, type KubeObject } from "../provider/k8s/objects.js";
import { API_FIELDS } from "./api-fields.js";

const TYPES = new Map(
  API_FIELDS.split("\n").map((line) => {
    const [name, ...fields] = line.split(" ");
    return [name, new Map(fields.map((field) => field.split(":") as [string, string | undefined]))];
  }),
);

/**
 * The object without the fields that its API doesn't have, for which `kubectl` would reject it. An install asks the API
 * server instead. `onDrop` hears the path of each.
 */
export function withKnownFields(object: KubeObject, onDrop: (path: string) => void): KubeObject {
  const known = (value: unknown, type: string | undefined, path: string): unknown => {
    if (!type) return value;
    if (Array.isArray(value)) return value.map((item, index) => known(item, type, `${path}[${index}]`));
    const [fields, isMap] = [TYPES.get(type), type.startsWith("*")];
    if (!isObject(value) || !(fields ?? isMap)) return value;
    const entries = Object.entries(value).flatMap(([key, item]): [string, unknown][] => {
      if (isMap || fields?.has(key))
        return [[key, known(item, isMap ? type.slice(1) : fields?.get(key), `${path}.${key}`)]];
      onDrop(`${path}.${key}`);
      return [];
    });
    return Object.fromEntries(entries);
  };
  const { group, version, kind } = gvkOf(object);
  return isBuiltIn(object)
    ? (known(object, `${group.split(".")[0] || "core"}.${version}.${kind}`, "") as KubeObject)
    : object;
}
