import { isDeepStrictEqual } from "node:util";
import { canonicalJson, LargeInteger } from "../common/json.js";
import { someOf } from "../common/plural.js";
import type { KubeObject } from "../k8s/objects.js";
import { versionNamed, versionsOf } from "./crd.js";
import { childPath, declaredField, fieldSchema, valueSchema, type Schema } from "./model.js";

export interface FieldChange {
  readonly version: string;
  /** Such as `spec.ports[*].name`; empty for the version as a whole. */
  readonly path: string;
  readonly change: "added" | "removed" | "changed";
  readonly detail?: string;
}

interface Difference extends FieldChange {
  /** An object that was fine could now be refused, lose a field or mean something else. */
  readonly tightens: boolean;
}

type Aspect = readonly [detail: string, tightens: boolean];
type Comparison = (old: Schema, next: Schema) => Aspect[];

function shown(value: unknown): string {
  const text = value === undefined ? "none" : typeof value === "string" ? value : canonicalJson(value);
  return text.length > 60 ? `${text.slice(0, 59)}…` : text;
}

function keyword<K extends keyof Schema>(name: K, tightens: (old: Schema[K], next: Schema[K]) => boolean): Comparison {
  // The API server keeps a bound as a float, so the live CRD has a large one rounded.
  const stored = (value: unknown): unknown =>
    value instanceof LargeInteger && name !== "default" ? Number(value) : value;
  return (old, next) =>
    isDeepStrictEqual(stored(old[name]), stored(next[name]))
      ? []
      : [[`${name} ${shown(old[name])} → ${shown(next[name])}`, tightens(old[name], next[name])]];
}

function flag(name: keyof Schema, stricter: boolean): Comparison {
  return (old, next) => {
    const now = Boolean(next[name]);
    return Boolean(old[name]) === now ? [] : [[`${now ? "now" : "no longer"} ${name}`, now === stricter]];
  };
}

function missingFrom<T>(items: readonly T[], others: readonly T[]): T[] {
  return items.filter((item) => !others.includes(item));
}

function typeText(schema: Schema): string {
  return schema["x-kubernetes-int-or-string"] ? "integer or string" : (schema.type ?? "any");
}

const compareType: Comparison = (old, next) => {
  const [before, after] = [typeText(old), typeText(next)];
  const widens = after === "any" || after.includes(before) || (before === "integer" && after === "number");
  return before === after ? [] : [[`type ${before} → ${after}`, !widens]];
};

const compareEnum: Comparison = (old, next) => {
  if (!next.enum) return old.enum ? [["allows any value", false]] : [];
  const after = next.enum.map(canonicalJson);
  if (!old.enum) return [[`allows only ${someOf(after, 5)}`, true]];
  const before = old.enum.map(canonicalJson);
  const [lost, gained] = [missingFrom(before, after), missingFrom(after, before)];
  return [
    ...(lost.length > 0 ? [[`no longer allows ${someOf(lost, 5)}`, true] as const] : []),
    ...(gained.length > 0 ? [[`also allows ${someOf(gained, 5)}`, false] as const] : []),
  ];
};

const compareRules: Comparison = (old, next) => {
  const rulesOf = (schema: Schema): string[] =>
    (schema["x-kubernetes-validations"] ?? []).map(({ rule }) => rule.trim().replace(/\s+/g, " "));
  return [
    ...missingFrom(rulesOf(next), rulesOf(old)).map((rule): Aspect => [`new rule ${shown(rule)}`, true]),
    ...missingFrom(rulesOf(old), rulesOf(next)).map((rule): Aspect => [`dropped rule ${shown(rule)}`, false]),
  ];
};

const compareAlternatives: Comparison = (old, next) =>
  (["allOf", "anyOf", "oneOf", "not"] as const).flatMap((name): Aspect[] => {
    // An integer-or-string spells its type out as an anyOf.
    if (isDeepStrictEqual(old[name], next[name]) || typeText(old) !== typeText(next)) return [];
    return [[`${name} changed`, next[name] !== undefined]];
  });

const COMPARISONS: readonly Comparison[] = [
  compareType,
  compareEnum,
  compareRules,
  compareAlternatives,
  ...(["minimum", "minLength", "minItems", "minProperties"] as const).map((name) =>
    keyword(name, (old, next) => (next ?? -Infinity) > (old ?? (name === "minimum" ? -Infinity : 0))),
  ),
  ...(["maximum", "maxLength", "maxItems", "maxProperties"] as const).map((name) =>
    keyword(name, (old, next) => (next ?? Infinity) < (old ?? Infinity)),
  ),
  ...(["pattern", "multipleOf", "x-kubernetes-list-map-keys"] as const).map((name) =>
    keyword(name, (_old, next) => next !== undefined),
  ),
  keyword("format", (_old, next) => next !== undefined && next !== "int64"),
  keyword("default", () => true),
  keyword("x-kubernetes-list-type", (_old, next) => next === "set" || next === "map"),
  flag("nullable", false),
  flag("exclusiveMinimum", true),
  flag("exclusiveMaximum", true),
  flag("x-kubernetes-preserve-unknown-fields", false),
  flag("x-kubernetes-embedded-resource", true),
];

function isRequired(parent: Schema, key: string): boolean {
  return parent.required?.includes(key) === true;
}

function compareSchemas(version: string, oldRoot: Schema, nextRoot: Schema): Difference[] {
  const found: Difference[] = [];

  function visit(old: Schema, next: Schema, path: string, fromParent: readonly Aspect[] = []): void {
    const aspects = [...fromParent, ...COMPARISONS.flatMap((compare) => compare(old, next))];
    if (valueSchema(old) && !valueSchema(next)) {
      aspects.push(["no longer a map", next["x-kubernetes-preserve-unknown-fields"] !== true]);
    }
    for (const [detail, tightens] of aspects) found.push({ version, path, change: "changed", detail, tightens });
    if (typeText(old) !== typeText(next)) return;
    if (old.items && next.items) visit(old.items, next.items, `${path}[*]`);
    const [oldValues, nextValues] = [valueSchema(old), valueSchema(next)];
    if (oldValues && nextValues) visit(oldValues, nextValues, `${path}.*`);
    for (const key of Object.keys({ ...old.properties, ...next.properties })) visitField(old, next, key, path);
  }

  function visitField(oldParent: Schema, nextParent: Schema, key: string, parentPath: string): void {
    // Every object has these, whether or not its schema says so.
    const implied = parentPath === "" && ["apiVersion", "kind", "metadata"].includes(key);
    const path = childPath(parentPath, key);
    const [old, next] = [declaredField(oldParent, key), fieldSchema(nextParent, key)];
    const required = isRequired(nextParent, key);
    const demands = required && next?.default === undefined;
    if (old && next) {
      const same = required === isRequired(oldParent, key);
      visit(old, next, path, same ? [] : [[required ? "now required" : "no longer required", demands]]);
    } else if (next && !implied) {
      const detail = `${typeText(next)}${required ? ", required" : ""}`;
      found.push({ version, path, change: "added", detail, tightens: demands });
    } else if (!implied) {
      found.push({ version, path, change: "removed", tightens: !nextParent["x-kubernetes-preserve-unknown-fields"] });
    }
  }

  visit(oldRoot, nextRoot, "");
  return found;
}

/** Whether two schemas describe the same fields in the same way, descriptions aside. */
export function sameShape(a: Schema, b: Schema): boolean {
  return compareSchemas("", a, b).length === 0;
}

export function differences(old: KubeObject, next: KubeObject): Difference[] {
  const names = new Set([...versionsOf(old), ...versionsOf(next)].map(({ name }) => name));
  return [...names].flatMap((version): Difference[] => {
    const [before, after] = [versionNamed(old, version), versionNamed(next, version)];
    const whole = { version, path: "", tightens: false };
    if (!after) return [{ ...whole, change: "removed" }];
    if (!before) return [{ ...whole, change: "added", ...(after.storage ? { detail: "the storage version" } : {}) }];
    const roles = [
      ...(before.served === after.served ? [] : [after.served ? "now served" : "no longer served"]),
      ...(after.storage && !before.storage ? ["now the storage version"] : []),
    ];
    return [
      ...roles.map((detail): Difference => ({ ...whole, change: "changed", detail })),
      ...compareSchemas(version, before.schema, after.schema),
    ];
  });
}

/** What changed between two revisions of a CRD, descriptions aside. An added or removed object is one change. */
export function crdFieldChanges(old: KubeObject, next: KubeObject): FieldChange[] {
  const changes = new Map<string, FieldChange>();
  for (const { tightens, ...change } of differences(old, next)) {
    const key = `${change.version} ${change.path}`;
    const earlier = changes.get(key)?.detail;
    changes.set(key, earlier ? { ...change, detail: `${earlier}; ${change.detail}` } : change);
  }
  return [...changes.values()];
}
