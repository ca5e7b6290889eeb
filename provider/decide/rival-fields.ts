import { isObject, type JsonObject } from "../common/json.js";
import { FIELD_MANAGER, isOurApply, ownedFields, unionOfFields } from "../k8s/managed-fields.js";
import type { KubeObject, ManagedFields } from "../k8s/objects.js";

/** Fields of which an object may have only one, by the name of the field or list that holds it. */
const RIVALS: readonly (readonly [RegExp, readonly string[] | "all but name"])[] = [
  [/^env$/, ["value", "valueFrom"]],
  [/^(valueFrom|volumes|resourceClaims)$/, "all but name"],
  [/Probe$|^(postStart|preStop)$/, ["exec", "httpGet", "tcpSocket", "grpc", "sleep"]],
  [/^volumeMounts$/, ["subPath", "subPathExpr"]],
  [/^clientConfig$/, ["url", "service"]],
  [/^spec$/, ["minAvailable", "maxUnavailable"]],
  [/^spec$/, ["caBundle", "insecureSkipTLSVerify"]],
];

/** Fields that only some values of a sibling allow: the field, the sibling, and those values. */
const CONDITIONAL: readonly (readonly [string, string, readonly unknown[]])[] = [
  ["localhostProfile", "type", ["Localhost"]],
  ["rollingUpdate", "type", ["RollingUpdate"]],
  ["externalName", "type", ["ExternalName"]],
  ["loadBalancerSourceRanges", "type", ["LoadBalancer"]],
  ["sessionAffinityConfig", "sessionAffinity", ["ClientIP"]],
  ["hostPID", "shareProcessNamespace", [false]],
  ["shareProcessNamespace", "hostPID", [false]],
  ["privileged", "allowPrivilegeEscalation", [true]],
  ["allowPrivilegeEscalation", "privileged", [false]],
];

function isRuledOut(holder: string, field: string, wanted: JsonObject): boolean {
  if (wanted[field] !== undefined) return false;
  const excludes = ([name, group]: (typeof RIVALS)[number]): boolean => {
    const isMember = (key: string): boolean => (group === "all but name" ? key !== "name" : group.includes(key));
    return name.test(holder) && isMember(field) && Object.keys(wanted).some(isMember);
  };
  const forbids = ([name, sibling, values]: (typeof CONDITIONAL)[number]): boolean =>
    name === field && wanted[sibling] !== undefined && !values.includes(wanted[sibling]);
  return RIVALS.some(excludes) || CONDITIONAL.some(forbids);
}

interface Split {
  readonly rivals: JsonObject;
  readonly rest: JsonObject;
  readonly paths: readonly string[];
}

/** The item that a FieldsV1 key such as `k:{"name":"a"}` stands for. A key's default may be missing from the item. */
function itemFor(key: string, list: unknown): { item?: JsonObject; label: string } {
  const wanted = Object.entries(JSON.parse(key.slice(2)) as JsonObject);
  const items = Array.isArray(list) ? list.filter(isObject) : [];
  return {
    item: items.find((item) => wanted.every(([name, value]) => (item[name] ?? value) === value)),
    label: `[${wanted.map(([, value]) => String(value)).join()}]`,
  };
}

function split(fields: JsonObject, wanted: unknown, holder: string, path: string): Split {
  const [rivals, rest, paths]: [JsonObject, JsonObject, string[]] = [{}, {}, []];
  for (const [key, inner] of Object.entries(fields)) {
    const name = key.slice(2);
    const isField = key.startsWith("f:") && isObject(wanted);
    if (isField && isRuledOut(holder, name, wanted)) {
      rivals[key] = inner;
      paths.push(`${path}.${name}`.slice(1));
      continue;
    }
    const { item, label } = key.startsWith("k:")
      ? itemFor(key, wanted)
      : { item: isField ? wanted[name] : undefined, label: `.${name}` };
    const below = item && isObject(inner) ? split(inner, item, isField ? name : holder, path + label) : undefined;
    if (below?.paths.length) {
      rivals[key] = below.rivals;
      paths.push(...below.paths);
      if (Object.keys(below.rest).length > 0) rest[key] = below.rest;
    } else rest[key] = inner;
  }
  return { rivals, rest, paths };
}

export interface Displacement {
  /** The object's managers, with the displaced fields counted as ours, so that the apply prunes them. */
  readonly managedFields: ManagedFields[];
  readonly fields: JsonObject;
  /** Each field's path, and who set it. */
  readonly edits: readonly string[];
}

/** The fields that others have set in `live`, and that the API server would refuse beside those of `object`. */
export function displacedBy(object: KubeObject, live: KubeObject): Displacement | undefined {
  const others = (live.metadata.managedFields ?? [])
    .filter((entry) => !isOurApply(entry))
    .map((entry) => ({ entry, ...split(entry.fieldsV1 ?? {}, object, "", "") }));
  const edits = others.flatMap(({ entry, paths }) => paths.map((path) => `${path} (set by ${entry.manager})`));
  if (edits.length === 0) return undefined;
  const fields = others.map(({ rivals }) => rivals).reduce(unionOfFields);
  const ours = {
    manager: FIELD_MANAGER,
    operation: "Apply",
    apiVersion: live.apiVersion,
    fieldsType: "FieldsV1",
    fieldsV1: unionOfFields(ownedFields(live), fields),
  };
  return { managedFields: [ours, ...others.map(({ entry, rest }) => ({ ...entry, fieldsV1: rest }))], fields, edits };
}
