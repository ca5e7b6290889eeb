import { canonicalJson, isObject, objectsAt, sha256, type JsonObject } from "../common/json.js";
import { forDiff } from "../common/printable.js";
import { hasUnknowns, UNKNOWN } from "../common/unknown.js";
import { isWorkload } from "../k8s/kinds.js";
import { mergePlain } from "../k8s/merge.js";
import { describe, groupKindOf, isCrd, isRbac, type KubeObject } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import type { Deployment } from "../k8s/types.js";
import type { Change, Declared, Hop } from "../model/change.js";
import { compareVersions } from "../model/versions.js";
import { grantsOf, permissionMap } from "./permissions.js";

/** Above this, an object shows as a digest. */
const SMALL_OBJECT = 2000;
const SHORT_ANNOTATION = 200;

/** What `pulumi preview --diff` shows of an extension, and all that its state holds of the plan. */
export interface View {
  readonly inputs: JsonObject;
  /** The values that the inputs mask, by path. */
  readonly hidden: JsonObject;
}

export function shortDigest(text: string): string {
  return sha256(text).slice(7, 19);
}

function crdSummary(crd: KubeObject): string {
  const versions = objectsAt(crd, "spec", "versions").map(
    ({ name, served, storage }) => `${String(name)}${storage ? " (stored)" : ""}${served ? "" : " (not served)"}`,
  );
  return `${versions.join(", ")}; digest ${shortDigest(JSON.stringify(crd))}`;
}

/** Pods get their CSV's annotations, whose examples can run to hundreds of lines. */
function withShortAnnotations(workload: KubeObject): KubeObject {
  const all = (workload as Deployment).spec?.template?.metadata?.annotations;
  const long = Object.entries(isObject(all) ? all : {}).filter(([, text]) => String(text).length > SHORT_ANNOTATION);
  const annotations = Object.fromEntries(long.map(([name, text]) => [name, `digest ${shortDigest(String(text))}`]));
  return long.length === 0 ? workload : mergePlain(workload, { spec: { template: { metadata: { annotations } } } });
}

/** Each version of each CRD brings four ClusterRoles, which would bury the other objects. */
function withApiRolesFolded(objects: JsonObject | undefined, crds: readonly string[]): JsonObject | undefined {
  const isApiRole = (key: string): boolean =>
    crds.includes(/^ClusterRole (.+)-v\w+-(admin|edit|view|crdview)$/.exec(key)?.[1] ?? "");
  const { roles, others = [] } = Object.groupBy(Object.entries(objects ?? {}), ([key]) =>
    isApiRole(key) ? "roles" : "others",
  );
  if (!roles) return objects;
  const digest = shortDigest(canonicalJson(Object.fromEntries(roles)));
  return {
    ...Object.fromEntries(others),
    "ClusterRoles for users of its CRDs": `${roles.length} roles; digest ${digest}`,
  };
}

/** Objects show as JSON text, which Pulumi diffs field by field and stores in a fraction of the space. */
function summary(masked: KubeObject, { prerequisite, generated }: Declared): string {
  if (generated) return "self-signed certificate, made at apply";
  if (hasUnknowns(masked)) return UNKNOWN;
  const { apiVersion, kind: _kind, metadata, ...body } = prerequisite ? masked : withShortAnnotations(masked);
  const { name: _name, namespace: _namespace, ...marks } = metadata;
  const shown = {
    ...(prerequisite && { apiVersion, ...prerequisite }),
    ...body,
    metadata: canonicalJson(marks) === "{}" ? undefined : marks,
  };
  const text = canonicalJson(forDiff(shown));
  // Permissions show RBAC better than its objects do, and a bundle's Secret needn't be in a pull request.
  const opaque = !prerequisite && (isRbac(masked) || groupKindOf(masked) === "Secret");
  return !opaque && (text.length <= SMALL_OBJECT || isWorkload(masked) || prerequisite)
    ? text
    : `digest ${shortDigest(text)}`;
}

function section(entries: readonly (readonly [string, string])[]): JsonObject | undefined {
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

/** `rendered` are those of the secrets that the bundle's own objects can hold. */
export function viewOf(
  change: Change,
  hop: Hop,
  fromVersion: string | undefined,
  secrets: Secrets,
  rendered: Secrets,
): View {
  const hidden: JsonObject = {};
  const masked = hop.objects.map((declared) => {
    const { object } = declared;
    if (!declared.secret) return { declared, object };
    const held = (declared.prerequisite ?? declared.extended) ? secrets : rendered;
    return { declared, object: held.maskObject(object, hidden, describe(object)) };
  });
  const bySection = Map.groupBy(masked, ({ declared, object }) =>
    isCrd(object) ? "crds" : declared.prerequisite ? "prerequisites" : isWorkload(object) ? "workloads" : "objects",
  );
  const shown = (name: "prerequisites" | "workloads" | "objects"): JsonObject | undefined =>
    section((bySection.get(name) ?? []).map(({ declared, object }) => [describe(object), summary(object, declared)]));
  const crds = section((bySection.get("crds") ?? []).map(({ object }) => [object.metadata.name, crdSummary(object)]));
  const { release } = hop;
  const versions = change.hops.map((each) => each.release.version);
  const { waived, adopt, rollback, readiness, removal, provided } = change;
  const settings = {
    ...removal,
    force: waived.length > 0 ? waived : undefined,
    adopt,
    rollback,
    upgradeReadiness: readiness,
    provided: provided.length > 0 ? provided : undefined,
  };
  const inputs = {
    version: release.version,
    [fromVersion !== undefined && compareVersions(release.version, fromVersion) < 0 ? "downgrade" : "upgrade"]:
      fromVersion === undefined || change.from === release.digest ? undefined : [fromVersion, ...versions].join(" -> "),
    channel: release.channel,
    catalog: release.catalog,
    bundle:
      "image" in release.source ? release.source.image : `${release.name}, content ${release.digest.slice(7, 19)}`,
    namespace: hop.namespace,
    watches: hop.watchedNamespaces.join(", ") || "all namespaces",
    images: hop.images,
    permissions: permissionMap(grantsOf(masked.map(({ object }) => object))),
    crds,
    workloads: shown("workloads"),
    prerequisites: shown("prerequisites"),
    objects: withApiRolesFolded(shown("objects"), Object.keys(crds ?? {})),
    settings: canonicalJson({ ...settings, upgradeReadiness: secrets.mask(readiness, hidden, "upgradeReadiness") }),
  };
  return { inputs: forDiff(inputs), hidden };
}
