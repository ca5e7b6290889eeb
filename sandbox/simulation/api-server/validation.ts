import { dig, isObject, objectsAt, textsAt, type JsonObject } from "../../../provider/common/json.js";
import { mergePlain } from "../../../provider/k8s/merge.js";
import type { KubeObject } from "../../../provider/k8s/objects.js";
import type { ResourceType } from "./resource-types.js";
import type { Cause } from "./status.js";
import { same } from "./values.js";

type Rule = (object: KubeObject, live: KubeObject | undefined) => Cause[];

function fixed(field: string, message = "Invalid value: field is immutable"): Rule {
  const path = field.split(".");
  return (object, live) => (live && !same(dig(object, ...path), dig(live, ...path)) ? [{ field, message }] : []);
}

const frozenData: Rule = (object, live) =>
  live?.immutable === true
    ? ["immutable", "data", "binaryData"].flatMap((field) =>
        fixed(field, "Forbidden: field is immutable when `immutable` is set")(object, live),
      )
    : [];

const storedVersionsStay: Rule = (crd) => {
  const versions = objectsAt(crd, "spec", "versions").map(({ name }) => name);
  return textsAt(crd, "status", "storedVersions").flatMap((stored, index) =>
    versions.includes(stored)
      ? []
      : { field: `status.storedVersions[${index}]`, message: `Invalid value: "${stored}": missing from spec.versions` },
  );
};

const oneStorageVersion: Rule = (crd) =>
  objectsAt(crd, "spec", "versions").filter(({ storage }) => storage).length === 1
    ? []
    : [{ field: "spec.versions", message: "Invalid value: must have exactly one version marked as storage version" }];

const oneSourcePerVariable: Rule = (deployment) =>
  objectsAt(deployment, "spec", "template", "spec", "containers").flatMap((container, at) =>
    objectsAt(container, "env").flatMap(({ value, valueFrom }, index) =>
      value && valueFrom
        ? {
            field: `spec.template.spec.containers[${at}].env[${index}].valueFrom`,
            message: 'Invalid value: "": may not be specified when `value` is not empty',
          }
        : [],
    ),
  );

const fixedRole = fixed("roleRef", "Invalid value: cannot change roleRef");

/** No claim is ever bound here, so its size is fixed too. */
const fixedClaim = fixed("spec", "Forbidden: spec is immutable after creation except resources.requests");

const RULES: Record<string, readonly Rule[]> = {
  ConfigMap: [frozenData],
  Secret: [frozenData, fixed("type")],
  PersistentVolumeClaim: [fixedClaim],
  Deployment: [fixed("spec.selector"), oneSourcePerVariable],
  RoleBinding: [fixedRole],
  ClusterRoleBinding: [fixedRole],
  CustomResourceDefinition: [fixed("spec.scope"), oneStorageVersion, storedVersionsStay],
};

/** Of all that a schema can say, only the rule `self == oldSelf` is enforced. */
function changedAgainstRules(schema: unknown, value: unknown, old: unknown, path: readonly string[]): Cause[] {
  if (value === undefined || old === undefined || same(value, old)) return [];
  const properties = dig(schema, "properties");
  return [
    ...objectsAt(schema, "x-kubernetes-validations")
      .filter(({ rule }) => rule === "self == oldSelf")
      .map(({ message }) => ({ field: path.join("."), message: `Invalid value: ${String(message)}` })),
    ...Object.entries(isObject(properties) ? properties : {}).flatMap(([name, inner]) =>
      changedAgainstRules(inner, dig(value, name), dig(old, name), [...path, name]),
    ),
  ];
}

export function violationsOf(type: ResourceType, object: KubeObject, live: KubeObject | undefined): Cause[] {
  if (type.definition) return changedAgainstRules(type.definition.schema, object, live, []);
  return (RULES[type.kind] ?? []).flatMap((rule) => rule(object, live));
}

function withStoredVersion(crd: KubeObject): JsonObject {
  const storage = objectsAt(crd, "spec", "versions").filter((version) => version.storage);
  const storedVersions = [
    ...new Set([...textsAt(crd, "status", "storedVersions"), ...storage.map(({ name }) => name)]),
  ];
  return { spec: { conversion: dig(crd, "spec", "conversion") ?? { strategy: "None" } }, status: { storedVersions } };
}

function withEncodedStrings({ stringData, type = "Opaque" }: KubeObject): JsonObject {
  if (!isObject(stringData)) return { type };
  const data = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString("base64")]);
  return { type, stringData: null, data: Object.fromEntries(data) };
}

/** For each kind, a merge patch of what the server fills in. */
const DEFAULTS: Record<string, (object: KubeObject) => JsonObject> = {
  Namespace: ({ metadata }) => ({ metadata: { labels: { "kubernetes.io/metadata.name": metadata.name } } }),
  Secret: withEncodedStrings,
  Deployment: (deployment) => ({ spec: { replicas: dig(deployment, "spec", "replicas") ?? 1 } }),
  CustomResourceDefinition: withStoredVersion,
};

export function withDefaults(type: ResourceType, object: KubeObject): KubeObject {
  const defaults = type.definition ? undefined : DEFAULTS[type.kind];
  return defaults ? mergePlain(object, defaults(object)) : object;
}
