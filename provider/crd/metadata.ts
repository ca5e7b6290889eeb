import { dig, isObject, type JsonObject } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";
import { isDnsLabel, isDnsSubdomain } from "../k8s/dns-names.js";
import { childPath, invalid, type Schema, type SchemaProblem } from "./model.js";

const text: Schema = { type: "string" };
const integer: Schema = { type: "integer" };
const flag: Schema = { type: "boolean" };
const textMap: Schema = { type: "object", additionalProperties: text };

/** The API server reads `metadata` as this, whatever the CRD says of it. */
export const OBJECT_META: Schema = {
  type: "object",
  properties: {
    name: text,
    generateName: text,
    namespace: text,
    selfLink: text,
    uid: text,
    resourceVersion: text,
    generation: integer,
    creationTimestamp: text,
    deletionTimestamp: text,
    deletionGracePeriodSeconds: integer,
    labels: textMap,
    annotations: textMap,
    finalizers: { type: "array", items: text },
    managedFields: { type: "array", items: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
    ownerReferences: {
      type: "array",
      items: {
        type: "object",
        required: ["apiVersion", "kind", "name", "uid"],
        properties: { apiVersion: text, kind: text, name: text, uid: text, controller: flag, blockOwnerDeletion: flag },
      },
    },
  },
};

const LABEL_TEXT = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const LABEL_RULE = `at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end`;

function isQualifiedName(key: string): boolean {
  const slash = key.indexOf("/");
  return LABEL_TEXT.test(key.slice(slash + 1)) && (slash < 0 || isDnsSubdomain(key.slice(0, slash)));
}

/** What Kubernetes asks of the names, labels and annotations of an object, or of one embedded at `path`. */
export function namingProblems(resource: JsonObject, path: string): SchemaProblem[] {
  const problems: SchemaProblem[] = [];
  const at = childPath(path, "metadata");
  const isSet = (value: unknown): value is string => typeof value === "string" && value !== "" && value !== UNKNOWN;

  const name = dig(resource, "metadata", "name");
  if (path === "" && isSet(name) && !isDnsSubdomain(name)) {
    const rule = `at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end`;
    problems.push(invalid(`${at}.name`, `must be ${rule}.`));
  }
  const namespace = dig(resource, "metadata", "namespace");
  if (isSet(namespace) && !isDnsLabel(namespace)) {
    const rule = `at most 63 lower-case letters, digits and "-", with a letter or digit at each end`;
    problems.push(invalid(`${at}.namespace`, `must be ${rule}.`));
  }
  for (const field of ["labels", "annotations"]) {
    const map = dig(resource, "metadata", field);
    if (!isObject(map)) continue;
    for (const [key, value] of Object.entries(map)) {
      const entry = childPath(`${at}.${field}`, key);
      if (!isQualifiedName(field === "labels" ? key : key.toLowerCase())) {
        problems.push(invalid(entry, `is not a valid key: after an optional "domain/", use ${LABEL_RULE}.`));
      } else if (field === "labels" && isSet(value) && !LABEL_TEXT.test(value)) {
        problems.push(invalid(entry, `must be ${LABEL_RULE}.`));
      }
    }
  }
  return problems;
}
