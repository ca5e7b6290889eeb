import { OlmError } from "../common/errors.js";
import { asBooleanOrList, dig, isObject, textAt } from "../common/json.js";
import { describe, groupKindOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import { dnsLabel, fields, flag, inTurn, listOf, text, type Shape } from "../common/shape.js";
import { someLeaf } from "../common/unknown.js";
import type { Cluster } from "../kube/cluster.js";
import { compareValues } from "./comparison.js";
import { jsonPathShape, valuesAt } from "./json-path.js";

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

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** Fields that Kubernetes requires to be text, whatever the text spells. */
const TEXT_FIELDS = new Set(["data", "stringData", "labels", "annotations", "env"]);

/** Reads the references of one object. A `path` is where in that object the value goes. */
class Reader {
  constructor(
    private readonly cluster: Pick<Cluster, "get">,
    private readonly object: KubeObject,
    private readonly namespace: string,
    private readonly onSecret: (value: string) => void,
  ) {}

  /** `nested` is for what a reference holds, where text that is read stays text. */
  async walk(value: unknown, path: readonly string[], nested = false): Promise<unknown> {
    if (!someLeaf(value, isReference)) return value;
    if (isReference(value)) {
      const mustBeText = !nested && path.some((key) => TEXT_FIELDS.has(key));
      const found = await this.resolve(value, path, !nested && !mustBeText);
      return mustBeText && found !== undefined ? asText(found) : found;
    }
    const entries = await Promise.all(
      Object.entries(value as object).map(
        async ([key, item]) => [key, await this.walk(item, [...path, key], nested)] as const,
      ),
    );
    const kept = entries.filter(([, item]) => item !== undefined);
    return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
  }

  private async resolve(value: unknown, path: readonly string[], converts: boolean): Promise<unknown> {
    if (!isReference(value)) return this.walk(value, path, true);
    const source = dig(value, "$valueFrom") as Source;
    const { conditional, secretKeyRef, configMapKeyRef, objectRef } = source;
    let found: unknown;
    if (conditional) {
      const branch = (await this.holds(conditional.expression, path)) ? conditional.then : conditional.else;
      found = await this.resolve(branch, path, converts);
    } else {
      const stored = objectRef ? await this.readField(objectRef, source, path) : await this.readKey(source);
      if (stored !== "") found = converts ? asBooleanOrList(stored) : stored;
    }
    if (found === undefined) found = await this.resolve(source.default, path, converts);
    if (found !== undefined || source.required !== true) return found;
    const wanted = conditional ? "a value from its conditional" : asText(secretKeyRef ?? configMapKeyRef ?? objectRef);
    throw new OlmError(
      `${describe(this.object)} needs ${wanted} for ${path.join(".")}, and it is missing or empty. Create it first.`,
    );
  }

  /** Stops at the first part that decides, so that one part can guard the next. */
  private async holds({ and, or, not, ...comparison }: Expression, path: readonly string[]): Promise<boolean> {
    if (not) return !(await this.holds(not, path));
    for (const part of and ?? []) if (!(await this.holds(part, path))) return false;
    for (const part of or ?? []) if (await this.holds(part, path)) return true;
    for (const [name, accepts] of Object.entries(COMPARISONS)) {
      const sides = comparison[name as keyof typeof COMPARISONS];
      if (!sides) continue;
      const side = async (value: unknown): Promise<string> => asText(await this.resolve(value, path, false));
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
    const value = Buffer.from(stored, "base64").toString();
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
    for (const part of new Set([value, ...textsIn(asBooleanOrList(value))])) this.onSecret(part);
  }
}

/** The object with its references read. One that gives nothing drops its key, unless it is required. */
export async function withReferencesRead(
  cluster: Pick<Cluster, "get">,
  object: KubeObject,
  defaultNamespace: string,
  onSecret: (value: string) => void = () => undefined,
): Promise<KubeObject> {
  const reader = new Reader(cluster, object, object.metadata.namespace ?? defaultNamespace, onSecret);
  return (await reader.walk(object, [])) as KubeObject;
}
