import { isObject, textAt, type JsonObject } from "../common/json.js";
import { isRbac, type KubeObject } from "../k8s/objects.js";
import { withoutHash } from "../model/lineage.js";

/** What a catalog shows of a bundle, which OLM copies to its pods, and the tools that built it. */
const UNREVIEWED =
  /^(alm-examples.*|capabilities|categories|certified|containerImage|createdAt|description|repository|support|olm\.skipRange|(operators\.|console\.)?operatorframework\.io\/.*|(features\.)?operators\.openshift\.io\/.*|controller-gen\.kubebuilder\.io\/version)$/;

/** Under these, a version only labels or names something. In an image or an argument it says what runs. */
const NAMING = ["metadata", "selector", "labelSelector", "roleRef", "resourceNames", "subjects"];

const POD_SPEC = /^spec\.(jobTemplate\.spec\.)?template\.spec\./;

function isUnreviewed(parent: string, key: string): boolean {
  if (parent.endsWith("metadata.labels")) return key.startsWith("owner.pulumi-olm.dev/");
  return parent.endsWith("metadata.annotations") && (key.startsWith("pulumi-olm.dev/") || UNREVIEWED.test(key));
}

/** An item goes by its name where it has one, so that a new variable doesn't shift all the others. */
function itemsOf(list: readonly unknown[], path: string): [string, unknown][] {
  const key = ["mountPath", "name", "key"].find((field) => {
    const names = list.map((item) => textAt(item, field));
    return !names.includes(undefined) && new Set(names).size === list.length;
  });
  if (key === undefined) return list.map((item, at) => [`${path}[${at}]`, item]);
  return (list as JsonObject[]).flatMap(({ [key]: name, ...rest }): [string, unknown][] => {
    if (name === "OPERATOR_CONDITION_NAME") return [];
    const isOnlyValue = Object.keys(rest).every((field) => field === "value");
    return [[`${path}[${String(name)}]`, isOnlyValue ? (rest.value ?? "") : rest]];
  });
}

/**
 * What a reviewer reads of an object, by paths such as `containers[manager].env[LOG_LEVEL]`. A value is a scalar, a list
 * of scalars, or `{}`.
 */
export function reviewedFields(object: KubeObject, unversioned: (text: string) => string): JsonObject {
  const fields = new Map<string, unknown>();
  const neutral = (value: unknown): unknown =>
    typeof value === "string" ? unversioned(isRbac(object) ? withoutHash(value) : value) : value;

  function visit(value: unknown, path: string, isNaming: boolean): void {
    if (value === undefined || value === null) return;
    const isNested = (item: unknown): boolean => isObject(item) || Array.isArray(item);
    if (Array.isArray(value) && value.some(isNested)) {
      for (const [inner, item] of itemsOf(value, path)) visit(item, inner, isNaming);
      // Init containers run one after another, which their names don't tell.
      if (path.endsWith(".initContainers") && value.length > 1)
        visit(
          value.map((item) => textAt(item, "name")),
          path,
          false,
        );
    } else if (
      isObject(value) &&
      (Object.keys(value).length > 0 || /(^|\.)(metadata|labels|annotations)$/.test(path))
    ) {
      for (const [key, item] of Object.entries(value))
        if (!isUnreviewed(path, key)) visit(item, path ? `${path}.${key}` : key, isNaming || NAMING.includes(key));
    } else {
      const shown = !isNaming ? value : Array.isArray(value) ? value.map(neutral) : neutral(value);
      fields.set(path.replace(POD_SPEC, ""), shown);
    }
  }

  const { apiVersion: _apiVersion, kind: _kind, metadata, ...body } = object;
  const { name: _name, namespace: _namespace, ...marks } = metadata;
  visit({ metadata: marks, ...body }, "", false);
  return Object.fromEntries(fields);
}
