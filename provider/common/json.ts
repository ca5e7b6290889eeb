import { createHash } from "node:crypto";

export type JsonObject = Record<string, unknown>;

/** Node 22 has these, and TypeScript's library doesn't declare them. */
const exactJson = JSON as unknown as {
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): boolean;
  parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): unknown;
};

/** An integer whose digits a `number` would change, such as the largest int64. `JSON.stringify` writes them all. */
export class LargeInteger {
  private constructor(readonly digits: string) {}

  /** A `number` wherever that is written with the same digits. */
  static of(integer: bigint): number | LargeInteger {
    const [digits, rounded] = [String(integer), Number(integer)];
    return String(rounded) === digits ? rounded : new LargeInteger(digits);
  }

  toJSON(): unknown {
    return exactJson.rawJSON(this.digits);
  }

  toString(): string {
    return this.digits;
  }
}

/** 2^53 has 16 digits. Written out, they let the search skip ahead, which `\d{16}` doesn't. */
const LONG_NUMBER = new RegExp(`[-:,[\\s]${"\\d".repeat(16)}`);

export function mayHoldLargeInteger(json: string): boolean {
  return LONG_NUMBER.test(json);
}

/** `JSON.parse` for text that may hold Kubernetes objects: it rounds no integer. */
export function parseJson(text: string): unknown {
  if (!mayHoldLargeInteger(text)) return JSON.parse(text);
  return exactJson.parse(text, (_key, value, { source = "" }) =>
    typeof value === "number" && /^-?\d{16,}$/.test(source) ? LargeInteger.of(BigInt(source)) : value,
  );
}

/** A deep copy. `structuredClone` would turn a `LargeInteger` into a mapping. */
export function cloneJson<T>(value: T): T {
  return parseJson(JSON.stringify(value)) as T;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof LargeInteger);
}

/** The value at a path of keys, or `undefined` where the path leaves the data. */
export function dig(value: unknown, ...path: readonly (string | number)[]): unknown {
  let current = value;
  for (const key of path) {
    if (typeof current !== "object" || current === null) return undefined;
    current = (current as JsonObject)[key];
  }
  return current;
}

export function textAt(value: unknown, ...path: readonly (string | number)[]): string | undefined {
  const found = dig(value, ...path);
  return typeof found === "string" ? found : undefined;
}

/** The objects in the list at a path; none where there is no list. */
export function objectsAt(value: unknown, ...path: readonly (string | number)[]): JsonObject[] {
  const found = dig(value, ...path);
  return Array.isArray(found) ? found.filter(isObject) : [];
}

/** The strings in the list at a path; none where there is no list. */
export function textsAt(value: unknown, ...path: readonly (string | number)[]): string[] {
  const found = dig(value, ...path);
  return Array.isArray(found) ? found.filter((item) => typeof item === "string") : [];
}

export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}

/** `undefined` for text that isn't JSON. */
export function parseQuietly(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** JSON with sorted keys, so that equal data gives equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) && !exactJson.isRawJSON(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => compareText(a, b)))
      : item,
  );
}

/** Orders text the same way in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sha256(content: string | Uint8Array): string {
  return `sha256:${createHash("sha256").update(content).digest("hex")}`;
}

/** Every value, at any depth, that holds no others. */
export function leavesOf(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leavesOf) : [value];
}

/** A copy with each value that is neither a list nor a mapping replaced. */
export function mapLeaves<T>(value: T, change: (leaf: unknown) => unknown): T {
  if (Array.isArray(value)) return value.map((item: unknown) => mapLeaves(item, change)) as T;
  if (!isObject(value)) return change(value) as T;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change)])) as T;
}
