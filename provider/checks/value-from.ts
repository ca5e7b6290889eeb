import { OlmError } from "../common/errors.js";
import { asBooleanOrList, dig, isObject, textAt } from "../common/json.js";
import { describe, type KubeObject } from "../common/objects.js";
import { anything, dnsLabel, fields, flag, text, type Shape } from "../common/shape.js";
import { someLeaf } from "../common/unknown.js";
import type { Cluster } from "../kube/cluster.js";

/** A leaf of the form `{ $valueFrom: { secretKeyRef | configMapKeyRef, default?, required? } }`, read at apply. */
export function isReference(value: unknown): boolean {
  return isObject(value) && "$valueFrom" in value;
}

export function hasReferences(object: KubeObject): boolean {
  return someLeaf(object, isReference);
}

const keyShape = fields({ name: text, key: text, namespace: dnsLabel }, { required: ["name", "key"] });
const referenceShape = fields({
  $valueFrom: fields(
    { secretKeyRef: keyShape, configMapKeyRef: keyShape, default: anything, required: flag },
    { oneOf: ["secretKeyRef", "configMapKeyRef"] },
  ),
});

/** Checks every reference in a value, at any depth. */
export const referencesShape: Shape = (value, path) => {
  if (isReference(value)) return referenceShape(value, path);
  if (Array.isArray(value)) return value.flatMap((item, index) => referencesShape(item, `${path}[${index}]`));
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, item]) => referencesShape(item, `${path}.${key}`));
};

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

async function read(
  cluster: Cluster,
  source: unknown,
  namespace: string,
  onSecret: (value: string) => void,
): Promise<string> {
  for (const [field, kind] of [
    ["secretKeyRef", "Secret"],
    ["configMapKeyRef", "ConfigMap"],
  ] as const) {
    const name = textAt(source, field, "name");
    if (name === undefined) continue;
    const holder = await cluster.get({
      apiVersion: "v1",
      kind,
      name,
      namespace: textAt(source, field, "namespace") ?? namespace,
    });
    const stored = textAt(holder, "data", textAt(source, field, "key") ?? "");
    if (!stored) continue;
    if (kind === "ConfigMap") return stored;
    const value = Buffer.from(stored, "base64").toString();
    // The items of a list go their own ways once it is converted.
    for (const part of new Set([value, ...textsIn(asBooleanOrList(value))])) onSecret(part);
    return value;
  }
  return "";
}

/** Fields that Kubernetes requires to be text, whatever the text spells. */
const TEXT_FIELDS = new Set(["data", "stringData", "labels", "annotations", "env"]);

/** The object with its references read. One that gives nothing drops its key, unless it is required. */
export async function withReferencesRead(
  cluster: Cluster,
  object: KubeObject,
  defaultNamespace: string,
  onSecret: (value: string) => void = () => undefined,
): Promise<KubeObject> {
  async function walk(value: unknown, path: readonly string[]): Promise<unknown> {
    if (!someLeaf(value, isReference)) return value;
    if (isReference(value)) {
      const source = dig(value, "$valueFrom");
      const stored = await read(cluster, source, object.metadata.namespace ?? defaultNamespace, onSecret);
      const found = stored === "" ? dig(source, "default") : asBooleanOrList(stored);
      if (found !== undefined && path.some((key) => TEXT_FIELDS.has(key)))
        return stored || (typeof found === "string" ? found : JSON.stringify(found));
      if (found !== undefined || dig(source, "required") !== true) return found;
      const wanted = JSON.stringify(dig(source, "secretKeyRef") ?? dig(source, "configMapKeyRef"));
      throw new OlmError(
        `${describe(object)} needs ${wanted} for ${path.join(".")}, and it is missing or empty. Create it first.`,
      );
    }
    const entries = await Promise.all(
      Object.entries(value as object).map(async ([key, item]) => [key, await walk(item, [...path, key])] as const),
    );
    const kept = entries.filter(([, item]) => item !== undefined);
    return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
  }
  return (await walk(object, [])) as KubeObject;
}
