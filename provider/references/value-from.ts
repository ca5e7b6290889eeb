import { isUtf8 } from "node:buffer";
import { once } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { dig, isObject, leavesOf, parseQuietly, textAt, textsAt } from "../common/json.js";
import { fields, flag, inTurn, listOf, text, type Shape } from "../common/shape.js";
import { someLeaf, UNKNOWN } from "../common/unknown.js";
import { dnsLabel } from "../k8s/dns-names.js";
import { jsonPathShape, valuesAt } from "../k8s/json-path.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, groupKindOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { compareValues } from "./comparison.js";
import { asFieldType, asText, dependsOnType, fieldSchemasOf, type SchemaSource } from "./field-types.js";

interface KeyRef {
  readonly name: string;
  readonly key: string;
  readonly namespace?: string;
}

/** Which results of `compareValues` make each comparison true. */
const COMPARISONS = {
  equal: (order: number) => order === 0,
  notEqual: (order: number) => order !== 0,
  greaterThan: (order: number) => order > 0,
  lessThan: (order: number) => order < 0,
};

type Expression = { readonly [Name in keyof typeof COMPARISONS]?: { left?: unknown; right?: unknown } } & {
  readonly and?: readonly Expression[];
  readonly or?: readonly Expression[];
  readonly not?: Expression;
};

/** The content of a `$valueFrom`. Each `unknown` is a value that may hold further references. */
interface Source {
  readonly secretKeyRef?: KeyRef;
  readonly configMapKeyRef?: KeyRef;
  readonly objectRef?: ObjectRef & { readonly path: string };
  readonly conditional?: { readonly expression: Expression; readonly then?: unknown; readonly else?: unknown };
  readonly default?: unknown;
  readonly required?: boolean;
}

/** A leaf of the form `{ $valueFrom: Source }`, read at apply. */
export function isReference(value: unknown): boolean {
  return isObject(value) && "$valueFrom" in value;
}

export function hasReferences(object: KubeObject): boolean {
  return someLeaf(object, isReference);
}

/** A copy with `UNKNOWN` in the place of each reference. */
export function withReferencesUnknown<T>(value: T): T {
  if (isReference(value)) return UNKNOWN as T;
  if (Array.isArray(value)) return value.map(withReferencesUnknown) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withReferencesUnknown(item)])) as T;
}

/** Checks every reference in a value, at any depth. */
export const referencesShape: Shape = (value, path) => {
  if (isReference(value)) return referenceShape(value, path);
  if (Array.isArray(value)) return value.flatMap((item, index) => referencesShape(item, `${path}[${index}]`));
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, item]) => referencesShape(item, `${path}.${key}`));
};

/** An `objectRef`'s path is parts joined by `+`. One that starts with a dot is a JSONPath, and any other is text. */
function isJsonPath(part: string): boolean {
  return /^\../.test(part);
}

const objectPathShape = inTurn(text, (value, path) => {
  const paths = String(value).split("+").filter(isJsonPath);
  if (paths.length === 0) return [`${path} must have a JSONPath that starts with a dot, such as .spec.host.`];
  return paths.flatMap((part) => jsonPathShape(part, path));
});

const expressionShape: Shape = (value, path) => {
  const comparison = fields({ left: referencesShape, right: referencesShape });
  const shapes = {
    ...Object.fromEntries(Object.keys(COMPARISONS).map((name) => [name, comparison])),
    and: listOf(expressionShape),
    or: listOf(expressionShape),
    not: expressionShape,
  };
  return fields(shapes, { oneOf: Object.keys(shapes) })(value, path);
};

const keyShape = fields({ name: text, key: text, namespace: dnsLabel }, { required: ["name", "key"] });
const sourceShapes = {
  secretKeyRef: keyShape,
  configMapKeyRef: keyShape,
  objectRef: fields(
    { apiVersion: text, kind: text, name: text, namespace: dnsLabel, path: objectPathShape },
    { required: ["apiVersion", "kind", "name", "path"] },
  ),
  conditional: fields(
    { expression: expressionShape, then: referencesShape, else: referencesShape },
    { required: ["expression"] },
  ),
};
const referenceShape = fields({
  $valueFrom: fields(
    { ...sourceShapes, default: referencesShape, required: flag },
    { oneOf: Object.keys(sourceShapes) },
  ),
});

/** What an optional reference gives when its source is missing or empty. */
const MISSING = Symbol("missing");

/** Where a value goes. */
interface Place {
  readonly path: readonly string[];
  /** The same, with each list item that has a name under that name, as a live list may have another order. */
  readonly named: readonly (string | { readonly name: string })[];
  /** It is inside what a reference gives. */
  readonly nested: boolean;
  /** Whether a missing source is an error, unless its own reference says otherwise. */
  readonly required: boolean;
}

export interface ReadOptions {
  /** Hears of each value that comes from a Secret. */
  readonly conceal?: (value: string) => void;
  /** The object is never updated, so once it exists it needs no source. */
  readonly createOnly?: boolean;
}

function refersToSecret(value: unknown): boolean {
  return someLeaf(
    value,
    (leaf) => dig(leaf, "secretKeyRef") !== undefined || dig(leaf, "objectRef", "kind") === "Secret",
  );
}

/** Reads the references of one object. */
class Reader {
  private readonly schemas = once(() => fieldSchemasOf(this.cluster, this.object));
  private readonly live = once(() => this.cluster.get(refOf(this.object)));

  constructor(
    private readonly cluster: SchemaSource,
    private readonly object: KubeObject,
    private readonly namespace: string,
    private readonly options: ReadOptions,
  ) {}

  async walk(value: unknown, place: Place): Promise<unknown> {
    if (!someLeaf(value, isReference)) return value;
    if (isReference(value)) {
      const found = await this.resolve(value, place, true);
      return found === MISSING ? this.lastApplied(value, place) : found;
    }
    const entries = await Promise.all(
      Object.entries(value as object).map(async ([key, item]) => {
        const name = Array.isArray(value) ? textAt(item, "name") : undefined;
        const below = { ...place, path: [...place.path, key], named: [...place.named, name ? { name } : key] };
        return [key, await this.walk(item, below)] as const;
      }),
    );
    const kept = entries.filter(([, item]) => item !== undefined);
    if (!Array.isArray(value)) return Object.fromEntries(kept);
    const held =
      kept.length < value.length && value.some((item) => isReference(item) && !dig(item, "$valueFrom", "conditional"));
    const applied = held ? await this.appliedAt(place) : undefined;
    // Items are told apart only by their position, which a missing one shifts.
    if (Array.isArray(applied) && applied.length > kept.length)
      throw new OlmError(
        `${describe(this.object)} would lose an item of ${place.path.join(".")}, as its source is missing or empty. Create that again, or remove the reference.`,
      );
    return kept.map(([, item]) => item);
  }

  /** What we last applied at a place. */
  private async appliedAt({ named }: Place): Promise<unknown> {
    const live = await this.live();
    const isEncoded = groupKindOf(this.object) === "Secret" && named[0] === "stringData";
    const found = (isEncoded ? ["data", ...named.slice(1)] : named).reduce<unknown>(
      (value, step) =>
        typeof step === "string" ? dig(value, step) : [value].flat().find((item) => dig(item, "name") === step.name),
      live && ownedPart(live),
    );
    return isEncoded && typeof found === "string" ? Buffer.from(found, "base64").toString() : found;
  }

  /** A value outlasts its source. */
  private async lastApplied(reference: unknown, place: Place): Promise<unknown> {
    const isItem = Array.isArray(dig(this.object, ...place.path.slice(0, -1)));
    const applied = isItem ? undefined : await this.appliedAt(place);
    if (applied !== undefined && refersToSecret(reference)) this.conceal(asText(applied));
    return applied;
  }

  private async typed(value: unknown, { path, nested }: Place, isRead: boolean): Promise<unknown> {
    if (value === undefined || value === MISSING || !dependsOnType(value)) return value;
    // A key of a Secret or ConfigMap is text, which spares reading the largest schema there is.
    const isKey = this.object.apiVersion === "v1" && path.length === 2 && /^(string)?data$/i.test(path[0] ?? "");
    const schema = isKey ? undefined : (await this.schemas())(path);
    return asFieldType(value, schema, path, isRead && !nested);
  }

  /** Without `isField`, the value is a side of a comparison, and text stays text. */
  private async resolve(value: unknown, place: Place, isField: boolean): Promise<unknown> {
    if (!isReference(value)) {
      const given = await this.walk(value, { ...place, nested: true });
      return isField ? this.typed(given, place, false) : given;
    }
    const source = dig(value, "$valueFrom") as Source;
    const { conditional, secretKeyRef, configMapKeyRef, objectRef } = source;
    const required = source.required ?? place.required;
    const hasDefault = source.default !== undefined;
    let found: unknown;
    if (conditional) {
      const holds = await this.holds(conditional.expression, { ...place, required });
      const branch = holds ? conditional.then : conditional.else;
      found = await this.resolve(branch, { ...place, required: required && !hasDefault }, isField);
    } else {
      const stored = objectRef ? await this.readField(objectRef, source, place.path) : await this.readKey(source);
      found = stored === "" ? MISSING : isField ? await this.typed(stored, place, true) : stored;
    }
    if (found !== undefined && found !== MISSING) return found;
    if (hasDefault) return this.resolve(source.default, { ...place, required }, isField);
    // A conditional that has no such branch means to leave the field out.
    if (!(conditional ? source.required : required) || (this.options.createOnly && (await this.live()))) return found;
    const wanted = conditional ? "a value from its conditional" : asText(secretKeyRef ?? configMapKeyRef ?? objectRef);
    throw new OlmError(
      `${describe(this.object)} needs ${wanted} for ${place.path.join(".")}, and it is missing or empty. Create it first, or give the reference a default or required: false.`,
    );
  }

  /** Stops at the first part that decides, so that one part can guard the next. */
  private async holds({ and, or, not, ...comparison }: Expression, place: Place): Promise<boolean> {
    if (not) return !(await this.holds(not, place));
    for (const part of and ?? []) if (!(await this.holds(part, place))) return false;
    for (const part of or ?? []) if (await this.holds(part, place)) return true;
    for (const [name, accepts] of Object.entries(COMPARISONS)) {
      const sides = comparison[name as keyof typeof COMPARISONS];
      if (!sides) continue;
      const side = (value: unknown): Promise<string> =>
        this.resolve(value, place, false).then((found) => (found === MISSING ? "" : asText(found)));
      return accepts(compareValues(await side(sides.left), await side(sides.right)));
    }
    return and !== undefined;
  }

  private async readKey({ secretKeyRef, configMapKeyRef }: Source): Promise<string> {
    const ref = secretKeyRef ?? configMapKeyRef;
    if (!ref) return "";
    const { name, key, namespace = this.namespace } = ref;
    const kind = secretKeyRef ? "Secret" : "ConfigMap";
    const stored = textAt(await this.cluster.get({ apiVersion: "v1", kind, name, namespace }), "data", key) ?? "";
    if (!secretKeyRef || stored === "") return stored;
    const bytes = Buffer.from(stored, "base64");
    if (!isUtf8(bytes))
      throw new OlmError(
        `${describe(this.object)} can't take the key ${key} of Secret ${namespace}/${name} as text, since it is binary. To get it in base64, use an objectRef with a path into the Secret's .data.`,
      );
    const value = bytes.toString();
    this.conceal(value);
    return value;
  }

  private async readField(
    { path: wanted, namespace = this.namespace, ...named }: NonNullable<Source["objectRef"]>,
    source: Source,
    path: readonly string[],
  ): Promise<string> {
    const holder = await this.cluster.get({ ...named, namespace });
    if (!holder) return "";
    let result = "";
    for (const part of wanted.split("+")) {
      const found = isJsonPath(part) ? (await valuesAt(holder, part)).map(asText) : [part];
      // As in kubectl, a filter may match nothing, and a field that isn't there is an error.
      if (found.length === 0 && !/\[\?|\*/.test(part)) {
        if (source.default !== undefined) return "";
        throw new OlmError(
          `${describe(this.object)} needs ${part} of ${describe(holder)} for ${path.join(".")}, and it has no such field. Correct the path, give a default, or run again once it is set.`,
        );
      }
      if (isJsonPath(part) && groupKindOf(holder) === "Secret") for (const value of found) this.conceal(value);
      result += found.join(" ");
    }
    return result;
  }

  /** The items of a list go their own ways once it is converted. */
  private conceal(value: string): void {
    const items = value.trimStart().startsWith("[") ? textsAt(leavesOf(parseQuietly(value))) : [];
    for (const part of new Set([value, ...items])) this.options.conceal?.(part);
  }
}

/** The object with its references read. `ValueFromArgs` has the rules. */
export async function withReferencesRead(
  cluster: SchemaSource,
  object: KubeObject,
  defaultNamespace: string,
  options: ReadOptions = {},
): Promise<KubeObject> {
  const reader = new Reader(cluster, object, object.metadata.namespace ?? defaultNamespace, options);
  return (await reader.walk(object, { path: [], named: [], nested: false, required: true })) as KubeObject;
}
