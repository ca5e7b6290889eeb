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

/** Whether `actual` lacks a declared field. Values don't compare: the API server normalises them. */
export function lacksFields(declared: unknown, actual: unknown): boolean {
  if (isObject(declared)) return Object.entries(declared).some(([key, item]) => lacksFields(item, dig(actual, key)));
  if (!Array.isArray(declared)) return Boolean(declared) && actual === undefined;
  const items: unknown[] = Array.isArray(actual) ? actual : [];
  // Others may have put items in between, so any item of the same name will do.
  return declared.some(
    (item) => !items.some((each) => dig(each, "name") === dig(item, "name") && !lacksFields(item, each)),
  );
}
