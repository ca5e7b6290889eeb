// A chart may make a password or a certificate anew in each render. Its objects hold a numbered placeholder for each such
// value, so that it is no diff and never reaches the state. The update fills in what the cluster already has.
import { isUtf8 } from "node:buffer";
import { dig, isObject, mapLeaves, textAt, type JsonObject } from "../common/json.js";
import { groupKindOf, type KubeObject } from "../k8s/objects.js";

export type Scalar = string | number | boolean;

export interface GeneratedValue {
  /** For where the cluster has none. A preview may lack it. */
  readonly value?: Scalar;
  /** Set for a part of a certificate: the new one, for a renewal. */
  readonly renewed?: Scalar;
  readonly isCertificate?: boolean;
  /** A salted hash of a given password, which is kept only while that stays. */
  readonly isHash?: boolean;
}

const PLACEHOLDER = /\[generated (\d+)\]/g;

export function placeholderFor(index: number): string {
  return `[generated ${index}]`;
}

export function placeholdersIn(value: unknown): number[] {
  if (typeof value === "string") return [...value.matchAll(PLACEHOLDER)].map(([, index]) => Number(index));
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(placeholdersIn) : [];
}

export function aroundPlaceholders(text: string): string[] {
  return text.split(/\[generated \d+\]/);
}

export function withGenerated<T>(value: T, values: readonly (Scalar | undefined)[]): T {
  return mapLeaves(value, (leaf) => {
    if (typeof leaf !== "string") return leaf;
    const [only] = placeholdersIn(leaf);
    if (only !== undefined && leaf === placeholderFor(only)) return values[only] ?? leaf;
    return leaf.replace(PLACEHOLDER, (all, index: string) => String(values[Number(index)] ?? all));
  });
}

/** A Secret with its values as text, where they are text, so that a part of one can be told. */
export function withDecodedData(object: KubeObject): KubeObject {
  if (groupKindOf(object) !== "Secret" || !isObject(object.data)) return object;
  const decoded = Object.entries(object.data).map(
    ([key, value]) => [key, Buffer.from(typeof value === "string" ? value : "", "base64")] as const,
  );
  const texts = Object.fromEntries(
    decoded.filter(([, bytes]) => isUtf8(bytes)).map(([key, bytes]) => [key, bytes.toString()]),
  );
  const data = Object.fromEntries(Object.entries(object.data).filter(([key]) => !Object.hasOwn(texts, key)));
  return { ...object, data, stringData: { ...texts, ...(object.stringData as JsonObject) } };
}

/** The counterpart of a list's item: that with its name, else that at its place. */
function counterpartIn(list: unknown, item: unknown, at: number): unknown {
  const items: unknown[] = Array.isArray(list) ? list : [];
  const name = textAt(item, "name");
  return name === undefined ? items[at] : (items.find((other) => textAt(other, "name") === name) ?? undefined);
}

const BETWEEN_SETTINGS = `\\s,;&?{"'`;
const LAST_KEY = new RegExp(`[^${BETWEEN_SETTINGS}]*[a-z][^${BETWEEN_SETTINGS}]*[\\s"':=]*$`, "i");
const LONGEST_KEY = 100;

/** Finds the setting that `lead` ends in, whatever comes before it on its line, and whichever user an address names. */
function keyPatternOf(lead: string): string | undefined {
  const key = LAST_KEY.exec(lead.slice(-LONGEST_KEY))?.[0];
  const parts = key?.split(/(?<=:\/\/)[^:/@]*(?=:$)/).map(escaped);
  return parts && `(?<![^${BETWEEN_SETTINGS}])${parts.join("[^:/@\\s]*")}`;
}

function escaped(literal: string): string {
  return literal.replace(/[^\w\s]/g, "\\$&");
}

/** What stands in `text` where a line of `template` has a placeholder, told by the words around it. */
function valuesInText(template: string, text: string): [number, Scalar][] {
  return [...template.matchAll(PLACEHOLDER)].flatMap(({ 0: all, 1: index, index: at }): [number, Scalar][] => {
    const before = template.slice(0, at);
    const lead = before.split(/\n|\[generated \d+\]/).at(-1) ?? "";
    const next = /^[^\n[]?/.exec(template.slice(at + all.length))?.[0];
    const value = `(-----BEGIN[^]*?-----END[^\\n-]*-----|${next ? `.+?(?=${escaped(next)})` : ".+"})`;
    const after = (start: string): string[] =>
      [...text.matchAll(new RegExp(start + value, "gm"))].map(([, found = ""]) => found);
    // Several lines may begin alike, as the items of a list do.
    const earlier = before.slice(0, at - lead.length).split(lead || "\n").length - 1;
    const byKey = (): string | undefined => {
      const key = keyPatternOf(lead);
      if (!key) return undefined;
      const countIn = (within: string): number => within.match(new RegExp(key, "g"))?.length ?? 0;
      return countIn(template) === countIn(text) ? after(key)[countIn(before) - 1] : undefined;
    };
    const found = after(lead ? escaped(lead) : "^")[earlier] ?? byKey();
    return found === undefined ? [] : [[Number(index), found]];
  });
}

/** The values that `filled` has in the places of `template`'s placeholders. Those that are a whole field come last. */
export function generatedIn(template: KubeObject, filled: KubeObject): [number, Scalar][] {
  const [parts, wholes]: [[number, Scalar][], [number, Scalar][]] = [[], []];
  const visit = (wanted: unknown, found: unknown): void => {
    if (Array.isArray(wanted)) return wanted.forEach((item, at) => visit(item, counterpartIn(found, item, at)));
    if (isObject(wanted)) return Object.entries(wanted).forEach(([key, item]) => visit(item, dig(found, key)));
    const [first] = placeholdersIn(wanted);
    if (first === undefined || found === undefined || found === "" || typeof found === "object") return;
    if (wanted === placeholderFor(first)) wholes.push([first, found as Scalar]);
    else parts.push(...valuesInText(wanted as string, `${found as Scalar}`));
  };
  visit(template, withDecodedData(filled));
  return [...parts, ...wholes];
}

/** The PEM text that a value is or encodes, if it does. */
export function pemIn(value: Scalar | undefined): string | undefined {
  const text = String(value ?? "");
  const decoded = text.startsWith("LS0tLS1CRUdJTi") ? Buffer.from(text, "base64").toString() : text;
  return decoded.includes("-----BEGIN ") ? decoded : undefined;
}

/** `template` with what `filled` has in the place of each placeholder, even where two places of one differ. */
export function withValuesOf(template: KubeObject, filled: KubeObject): KubeObject {
  let count = 0;
  const apart = mapLeaves(withDecodedData(template), (leaf) =>
    typeof leaf === "string" ? leaf.replace(PLACEHOLDER, () => placeholderFor(count++)) : leaf,
  );
  const found = new Map(generatedIn(apart, filled));
  return withGenerated(
    apart,
    Array.from({ length: count }, (_, index) => found.get(index)),
  );
}
