import { dig, isObject, LargeInteger, objectsAt, type JsonObject } from "../common/json.js";
import { LimitError } from "../common/limits.js";
import { parseJsonInput } from "../common/yaml.js";
import type { KubeObject } from "../k8s/objects.js";

/** A scalar as text, as Go reads a number or boolean from YAML into a string field. Empty for anything else. */
export function scalarAt(value: unknown, ...path: readonly string[]): string {
  const found = dig(value, ...path);
  if (found instanceof LargeInteger) return found.digits;
  return typeof found === "string" || typeof found === "number" || typeof found === "boolean" ? String(found) : "";
}

export function objectAt(value: unknown, ...path: readonly string[]): JsonObject {
  const found = dig(value, ...path);
  return isObject(found) ? found : {};
}

export function annotationOf(object: KubeObject, name: string): string | undefined {
  return scalarAt(object, "metadata", "annotations", name).trim() || undefined;
}

/** An annotation that holds JSON. Where it doesn't parse, its text is returned for the caller to refuse. */
export function jsonAnnotation(object: KubeObject, name: string): unknown {
  const value = dig(object, "metadata", "annotations", name);
  if (typeof value !== "string") return value ?? undefined;
  try {
    return value.trim() === "" ? undefined : (parseJsonInput(value, `The annotation ${name}`) ?? undefined);
  } catch (error) {
    if (error instanceof LimitError) throw error;
    return value;
  }
}

export function namespaceTemplate(csv: KubeObject): JsonObject {
  return objectAt(jsonAnnotation(csv, "operatorframework.io/suggested-namespace-template"), "metadata");
}

export function installSpec(csv: KubeObject, list: "deployments" | "permissions" | "clusterPermissions"): JsonObject[] {
  return objectsAt(csv, "spec", "install", "spec", list);
}

export function ownedCrdNames(csv: KubeObject): string[] {
  return [...new Set(objectsAt(csv, "spec", "customresourcedefinitions", "owned").map((crd) => scalarAt(crd, "name")))];
}

export function ownedApiServices(csv: KubeObject): JsonObject[] {
  return objectsAt(csv, "spec", "apiservicedefinitions", "owned");
}

export const WEBHOOK_TYPES = {
  validating: "ValidatingAdmissionWebhook",
  mutating: "MutatingAdmissionWebhook",
  conversion: "ConversionWebhook",
} as const;

export function webhookDefinitions(csv: KubeObject, ...types: (keyof typeof WEBHOOK_TYPES)[]): JsonObject[] {
  const all = objectsAt(csv, "spec", "webhookdefinitions");
  return types.length === 0 ? all : all.filter((webhook) => types.some((type) => webhook.type === WEBHOOK_TYPES[type]));
}
