import { isDeepStrictEqual } from "node:util";
import { dig, isObject, textAt } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";
import { withEncodedData } from "./apply-quirks.js";
import type { KubeObject } from "./objects.js";
import { amountOf } from "./quantity.js";

/** The API server writes the quantities under these fields in their shortest form. */
const QUANTITIES = /\.(requests|limits|hard|capacity|overhead|max|min|default|defaultRequest)\.[^[]+$|\.sizeLimit$/;

function differences(declared: unknown, live: unknown, path: string): string[] {
  if (declared === UNKNOWN || declared === undefined || dig(declared, "$valueFrom")) return [];
  if (isObject(declared))
    return Object.entries(declared).flatMap(([key, item]) => differences(item, dig(live, key), `${path}.${key}`));
  if (Array.isArray(declared)) {
    const items: unknown[] = Array.isArray(live) ? live : [];
    const names = declared.map((item) => textAt(item, "name"));
    if (names.includes(undefined) || names.includes(UNKNOWN) || new Set(names).size < names.length)
      return items.length === declared.length
        ? declared.flatMap((item, at) => differences(item, items[at], `${path}[${at}]`))
        : [path];
    const found = items.map((item) => textAt(item, "name"));
    const paths = names.flatMap((name, at) => {
      const [item, itemPath] = [items[found.indexOf(name)], `${path}[${name}]`];
      return item === undefined ? itemPath : differences(declared[at], item, itemPath);
    });
    return paths.length > 0 || isDeepStrictEqual(names, found) ? paths : [path];
  }
  // The API server leaves an empty value out, though not a key's.
  if (live === undefined) return declared || (declared !== null && /^\.(binaryD|d)ata\./.test(path)) ? [path] : [];
  const [wanted, actual] = [declared, live].map((value) => JSON.stringify(value).replace(/^"|"$/g, "")) as [
    string,
    string,
  ];
  return wanted === actual || (QUANTITIES.test(path) && amountOf(wanted) === amountOf(actual)) ? [] : [path];
}

/** The paths at which a live object doesn't have what is declared. Whatever else it has may be a default. */
export function differingFields(declared: KubeObject, live: KubeObject): string[] {
  const { apiVersion: _version, metadata, ...body } = withEncodedData(declared);
  const { labels, annotations } = metadata;
  return differences({ ...body, metadata: { labels, annotations } }, live, "").map((path) => path.slice(1));
}

/** The declared paths that `actual` lacks. Values don't compare: the API server normalises them. */
export function missingFields(declared: unknown, actual: unknown, path = ""): string[] {
  if (!isObject(declared) && !Array.isArray(declared)) return declared && actual === undefined ? [path.slice(1)] : [];
  const missing = Object.entries(declared).flatMap(([key, item]) => {
    if (!Array.isArray(declared)) return missingFields(item, dig(actual, key), `${path}.${key}`);
    // Others may have put items in between, so any item of the same name will do.
    const namesakes = (Array.isArray(actual) ? actual : []).filter((each) => dig(each, "name") === dig(item, "name"));
    const gaps = namesakes.map((each) => missingFields(item, each, `${path}[${key}]`));
    return gaps.sort((a, b) => a.length - b.length)[0] ?? [`${path}[${key}]`.slice(1)];
  });
  return actual === undefined && missing.length > 0 ? [path.slice(1)] : missing;
}
