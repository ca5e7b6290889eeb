import { isObject, type JsonObject } from "../common/json.js";
import { groupKindOf, isCrd, isDeployment, type KubeObject } from "./objects.js";
import type { Crd, Deployment } from "./types.js";

export const NO_CONVERSION = { conversion: { strategy: "None", webhook: null } };

export function hasConversionWebhook(crd: KubeObject): boolean {
  return (crd as Partial<Crd>).spec?.conversion?.strategy === "Webhook";
}

/** Apply can't remove a field that a default or a controller set. Where one rules out the new value, patch this first. */
export function clearingPatch(live: KubeObject, object: KubeObject): JsonObject | undefined {
  if (isCrd(object) && hasConversionWebhook(live) && !hasConversionWebhook(object)) return { spec: NO_CONVERSION };
  if (
    isDeployment(object) &&
    (object as Deployment).spec?.strategy?.type === "Recreate" &&
    (live as Deployment).spec?.strategy?.rollingUpdate
  ) {
    return { spec: { strategy: { type: "Recreate", rollingUpdate: null } } };
  }
  return undefined;
}

/** The server turns `stringData` into `data` after recording who owns what, so a dropped key would never be pruned. */
export function withEncodedData(object: KubeObject): KubeObject {
  const { stringData, ...rest } = object;
  if (groupKindOf(object) !== "Secret" || !isObject(stringData)) return object;
  const encoded = Object.entries(stringData).map(([key, value]) => [
    key,
    typeof value === "string" ? Buffer.from(value).toString("base64") : value,
  ]);
  return { ...rest, data: { ...(rest.data as JsonObject), ...(Object.fromEntries(encoded) as JsonObject) } };
}

/**
 * Makes an apply fail with 409 unless the object is still as it was read. Apply has no "only if absent", but it ignores
 * the resource version on a create, and no existing object has version 1.
 */
export function onlyIfUnchanged(object: KubeObject, live: KubeObject | undefined): KubeObject {
  const { uid, resourceVersion = "1" } = live?.metadata ?? {};
  return { ...object, metadata: { ...object.metadata, uid, resourceVersion } };
}
