import { isObject, type JsonObject } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";
import type { KubeObject } from "../k8s/objects.js";
import { kindDefinedBy } from "../k8s/types.js";
import { checkMetadata, checkValue } from "./constraints.js";
import { servedVersions, storageVersion, versionsOf, type CrdVersion } from "./crd.js";
import { decode, type Decoded } from "./decode.js";
import { invalid, type SchemaProblem } from "./model.js";

function problemsIn(version: CrdVersion, { value, dropped }: Decoded, isStored = false): SchemaProblem[] {
  const problems = [...checkMetadata(value, "", isStored), ...checkValue(version.schema, value, "", isStored)];
  return [...new Map(problems.map((problem) => [`${problem.path} ${problem.message}`, problem])).values(), ...dropped];
}

/** The problems of an object that the cluster holds, status included, when it is read as a version. */
export function storedObjectProblems(version: CrdVersion, object: KubeObject): SchemaProblem[] {
  return problemsIn(version, decode(version, object), true);
}

/**
 * What the API server would reject in a new custom resource, or silently drop from it.
 * An object without `apiVersion` is judged as the storage version. An `UNKNOWN` value passes every check.
 */
export function validateCustomResource(crd: KubeObject, object: Readonly<JsonObject>): SchemaProblem[] {
  if (object.apiVersion === UNKNOWN) return [];
  const { group, kind } = kindDefinedBy(crd);
  const apiVersion = object.apiVersion ?? `${group}/${storageVersion(crd)}`;
  const version = versionsOf(crd).find(
    ({ name, served }) => apiVersion === `${group}/${name}` && (served || object.apiVersion === undefined),
  );
  if (!version) {
    const served = servedVersions(crd).map((name) => `${group}/${name}`);
    return [invalid("apiVersion", `must be a version that the CRD serves: ${served.join(", ") || "it has none"}.`)];
  }
  if (typeof object.kind === "string" && object.kind !== kind && object.kind !== UNKNOWN) {
    return [invalid("kind", `must be ${kind}.`)];
  }

  const whole: JsonObject = { ...object, apiVersion, kind };
  if (!version.hasStatusSubresource) return problemsIn(version, decode(version, whole));
  const { status, ...declared } = whole;
  const decoded = decode(version, declared);
  delete decoded.value.status;
  const problems = problemsIn(version, decoded);
  if (!isObject(status) || Object.keys(status).length === 0) return problems;
  const message = "is the operator's to write, so the API server would drop it.";
  return [...problems, { path: "status", message, kind: "dropped" }];
}
