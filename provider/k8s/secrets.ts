import { isObject, leavesOf } from "../common/json.js";
import { someLeaf, UNKNOWN } from "../common/unknown.js";
import { groupKindOf, type KubeObject } from "./objects.js";

export const MASK = "[secret]";

/** Shorter text is hidden only where it is a whole value: as a part, it would be found everywhere. */
export const MIN_LENGTH = 4;

export type SecretValue = string | number | boolean;

/**
 * The values that the user marked secret. They are hidden wherever they turn up in what we make of them, as rendering
 * moves them around. Others spell them in ways that can't be listed: `serverWords` and `secretInReach` see to those.
 */
export class Secrets {
  private readonly values = new Set<SecretValue>();
  private spellings: string[] = [];
  /** What a template has made of a secret, such as its digest. */
  readonly derived: SecretValue[] = [];

  constructor(values: Iterable<SecretValue> = []) {
    for (const value of values) this.add(value);
  }

  add(value: SecretValue, { isDerived = false } = {}): void {
    if (isDerived) this.derived.push(value);
    if (value === "" || value === UNKNOWN || this.values.has(value)) return;
    this.values.add(value);
    const text = String(value);
    if (typeof value === "boolean" || text.length < MIN_LENGTH) return;
    const lines = text
      .split(/\r?\n/)
      .map((line) => line.trim())
      .filter((line) => line.length >= 4 * MIN_LENGTH);
    const spellings = [text, JSON.stringify(text).slice(1, -1), Buffer.from(text).toString("base64"), ...lines];
    this.spellings = [...new Set([...this.spellings, ...spellings])].sort((a, b) => b.length - a.length);
  }

  /** A Secret's data is secret whether or not the user said so. */
  addDataOf(object: Partial<KubeObject>): void {
    if (groupKindOf({ apiVersion: object.apiVersion ?? "v1", kind: object.kind ?? "" }) !== "Secret") return;
    for (const field of ["data", "stringData"]) {
      const data = object[field];
      for (const value of isObject(data) ? Object.values(data) : []) {
        if (typeof value !== "string" || value === UNKNOWN) continue;
        this.add(value);
        if (field === "data") this.add(Buffer.from(value, "base64").toString());
      }
    }
  }

  list(): SecretValue[] {
    return [...this.values];
  }

  /** The leaves of `source` that hold a secret: all that can reach what is made from it. */
  within(source: unknown): Secrets {
    return new Secrets(leavesOf(source).filter((leaf) => this.hides(leaf)) as SecretValue[]);
  }

  redact(text: string): string {
    // A secret may be a part of the mask itself.
    return this.spellings.reduce((parts, spelling) => parts.flatMap((part) => part.split(spelling)), [text]).join(MASK);
  }

  private hides(leaf: unknown): boolean {
    return (
      this.values.has(leaf as SecretValue) ||
      (typeof leaf === "string" && this.spellings.some((spelling) => leaf.includes(spelling)))
    );
  }

  areIn(value: unknown): boolean {
    return this.values.size > 0 && someLeaf(value, (leaf) => this.hides(leaf));
  }

  /** A copy with each secret leaf masked. `hidden` gets the real leaves, by path. */
  mask<T>(value: T, hidden: Record<string, unknown> = {}, path = ""): T {
    if (this.values.size === 0) return value;
    if (Array.isArray(value))
      return value.map((item: unknown, index) => this.mask(item, hidden, `${path}[${index}]`)) as T;
    if (isObject(value))
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, this.mask(item, hidden, `${path}.${key}`)]),
      ) as T;
    if (!this.hides(value)) return value;
    hidden[path] = value;
    return MASK as T;
  }

  /** As `mask`, but the object keeps its API version, kind, name and namespace, by which it is found. */
  maskObject(object: KubeObject, hidden?: Record<string, unknown>, path?: string): KubeObject {
    const { apiVersion, kind, metadata } = object;
    const masked = this.mask(object, hidden, path);
    const { name, namespace } = metadata;
    return { ...masked, apiVersion, kind, metadata: { ...masked.metadata, name, namespace } };
  }
}
