import { dig, isObject, objectsAt, type JsonObject } from "../../common/json.js";
import { groupKindOf, isCrd, RBAC, type KubeObject } from "../../k8s/objects.js";
import { podOf, uncheckedContainersOf } from "../../k8s/pods.js";
import { objectAt, scalarAt } from "../csv.js";

const TEXT_MAPS = new Set(["labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData"]);
const QUANTITY_MAPS = new Set(["limits", "requests"]);
const TEXT_LISTS = new Set([
  "args",
  "command",
  "values",
  "verbs",
  "apiGroups",
  "apiVersions",
  "resources",
  "resourceNames",
]);
const LISTS_OF_TEXT_VALUES = new Set(["env", "tolerations", "httpHeaders", "sysctls", "options"]);
const SCHEMA_DATA = new Set(["default", "enum", "example"]);

function asText(value: unknown): string {
  return typeof value === "object" && value !== null ? JSON.stringify(value) : scalarAt(value);
}

export function textMap(value: unknown): Record<string, string> {
  return Object.fromEntries(Object.entries(objectAt(value)).map(([key, item]) => [key, asText(item)]));
}

/** A copy without nulls, with strings where Kubernetes' types have them, as a trip through Go's structs leaves it. */
export function typed(value: unknown, field = ""): unknown {
  if (Array.isArray(value))
    return TEXT_LISTS.has(field)
      ? value.map((item) => (isObject(item) ? typed(item) : asText(item)))
      : value.filter((item) => item !== null).map((item) => typed(item, field));
  if (!isObject(value)) return value;
  if (TEXT_MAPS.has(field)) return textMap(value);
  const isText = (key: string): boolean =>
    QUANTITY_MAPS.has(field) ||
    (key === "name" && !isObject(value.name) && !Array.isArray(value.name)) ||
    (key === "value" && LISTS_OF_TEXT_VALUES.has(field));
  const entries = Object.entries(value).filter(([, item]) => item !== null && item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, isText(key) ? asText(item) : typed(item, key)]));
}

/** Copies only what holds a null, since a CRD's schemas run to megabytes. Its defaults and enums are data, and stay. */
function withoutNulls(value: unknown, holdsNames = false): unknown {
  if (Array.isArray(value)) {
    if (value.every((item) => typeof item !== "object")) return value;
    const items = value.filter((item) => item !== null).map((item) => withoutNulls(item));
    return items.length === value.length && items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isObject(value)) return value;
  let copy: JsonObject | undefined;
  for (const key in value) {
    const item = value[key];
    if (typeof item !== "object" || (item !== null && !holdsNames && SCHEMA_DATA.has(key))) continue;
    const cleaned = item === null ? undefined : withoutNulls(item, !holdsNames && key === "properties");
    if (cleaned === item) continue;
    copy ??= { ...value };
    if (cleaned === undefined) delete copy[key];
    else copy[key] = cleaned;
  }
  return copy ?? value;
}

function tidyPorts(owner: JsonObject): void {
  for (const port of objectsAt(owner, "ports")) {
    for (const field of ["port", "containerPort", "targetPort"])
      if (/^\d+$/.test(scalarAt(port, field))) port[field] = Number(port[field]);
    for (const field of ["protocol", "name", "targetPort", "hostPort"]) if (!port[field]) delete port[field];
  }
}

function tidyDeployment(deployment: KubeObject): void {
  uncheckedContainersOf(podOf(deployment)?.spec).forEach(tidyPorts);
}

function tidySecret(secret: KubeObject): void {
  if (secret.stringData === undefined) return;
  // The server never gives stringData back, so apply could neither compare nor prune its keys.
  const encoded = Object.entries(textMap(secret.stringData)).map(
    ([key, text]) => [key, Buffer.from(text).toString("base64")] as const,
  );
  secret.data = { ...objectAt(secret, "data"), ...Object.fromEntries(encoded) };
  delete secret.stringData;
}

function tidyRole(role: KubeObject): void {
  // The rules of an aggregated role belong to the controller that fills them in.
  if (role.aggregationRule !== undefined || objectsAt(role, "rules").length === 0) delete role.rules;
}

function tidyService(service: KubeObject): void {
  const spec = objectAt(service, "spec");
  if (dig(spec, "selector")) spec.selector = textMap(spec.selector);
  tidyPorts(spec);
}

/** Each of these changes a fresh copy of the object in place. */
const TIDIERS = new Map<string, (object: KubeObject) => void>([
  ["Deployment.apps", tidyDeployment],
  ["Service", tidyService],
  ["Secret", tidySecret],
  [`Role.${RBAC}`, tidyRole],
  [`ClusterRole.${RBAC}`, tidyRole],
]);

/** The object as server-side apply takes it: no status, nulls or server-set metadata. It may be malformed. */
export function tidy(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata, status, ...fields } = object;
  const [labels, annotations] = [textMap(metadata.labels), textMap(metadata.annotations)];
  delete annotations["kubectl.kubernetes.io/last-applied-configuration"];
  const tidied: KubeObject = {
    apiVersion,
    kind,
    metadata: {
      name: metadata.name,
      ...(metadata.namespace ? { namespace: metadata.namespace } : {}),
      ...(Object.keys(labels).length > 0 ? { labels } : {}),
      ...(Object.keys(annotations).length > 0 ? { annotations } : {}),
    },
    ...((isCrd(object) ? withoutNulls(fields) : typed(fields)) as JsonObject),
  };
  TIDIERS.get(groupKindOf(object))?.(tidied);
  return tidied;
}
