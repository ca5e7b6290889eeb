import { routesToPods } from "../checks/adoption.js";
import { cloneJson, dig, isObject, objectsAt, type JsonObject } from "../common/json.js";
import { groupKindOf, isCrd, type KubeObject } from "../common/objects.js";

/** The parts of an object that have a `caBundle` field. */
export function caBundleHolders(object: KubeObject): JsonObject[] {
  if (isCrd(object)) return [dig(object, "spec", "conversion", "webhook", "clientConfig")].filter(isObject);
  if (!routesToPods(object)) return [];
  return (
    object.kind === "APIService" ? [object.spec] : objectsAt(object, "webhooks").map(({ clientConfig }) => clientConfig)
  ).filter(isObject);
}

export function trusting(object: KubeObject, ca: string): KubeObject {
  if (groupKindOf(object) === "ConfigMap")
    return { ...object, data: { ...(object.data as JsonObject), "service-ca.crt": ca } };
  const copy = cloneJson(object);
  for (const holder of caBundleHolders(copy)) holder.caBundle = Buffer.from(ca).toString("base64");
  return copy;
}
