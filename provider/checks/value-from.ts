import { OlmError } from "../common/errors.js";
import { dig, isObject, textAt } from "../common/json.js";
import { describe, type KubeObject } from "../common/objects.js";
import { someLeaf } from "../common/unknown.js";
import type { Cluster } from "../kube/cluster.js";

/** A leaf of the form `{ $valueFrom: { secretKeyRef | configMapKeyRef, default?, required? } }`, read at apply. */
export function isReference(value: unknown): boolean {
  return isObject(value) && "$valueFrom" in value;
}

export function hasReferences(object: KubeObject): boolean {
  return someLeaf(object, isReference);
}

/** As ODLM does, text that spells a boolean or a JSON list becomes one. */
function converted(text: string): unknown {
  if (text !== "true" && text !== "false" && !text.startsWith("[")) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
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
    onSecret(value);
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
      const text = await read(cluster, source, object.metadata.namespace ?? defaultNamespace, onSecret);
      const found =
        text === "" ? dig(source, "default") : path.some((key) => TEXT_FIELDS.has(key)) ? text : converted(text);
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
