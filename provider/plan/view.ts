import { canonicalJson, objectsAt, sha256, type JsonObject } from "../common/json.js";
import { forDiff } from "../common/printable.js";
import { hasUnknowns, UNKNOWN } from "../common/unknown.js";
import { isWorkload, routesToPods } from "../k8s/kinds.js";
import { describe, groupKindOf, isCrd, isRbac, type KubeObject } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import type { Change, Declared, Hop } from "../model/change.js";
import { lineageOf, withoutVersions } from "../model/lineage.js";
import { isPlain } from "../model/sources.js";
import { compareVersions, versionText } from "../model/versions.js";
import { grantsOf, permissionMap } from "./permissions.js";
import { reviewedFields } from "./reviewed-fields.js";

/** Above this, an object shows as a digest, unless it is a workload or routes requests to one. */
const SMALL_OBJECT = 2000;
const SHORT_ANNOTATION = 200;

/** Pulumi must be told the names of a resource's inputs before there is a plan. */
export const VIEW_KEYS = [
  ...["version", "upgrade", "downgrade", "channel", "catalog", "bundle", "chart", "manifests", "namespace", "watches"],
  ...["images", "permissions", "crds", "workloads", "prerequisites", "objects", "settings"],
];

type Unversioned = (text: string) => string;

/** What `pulumi preview --diff` shows of an extension, and all that its state holds of the plan. */
export interface View {
  readonly inputs: JsonObject;
  /** The values that the inputs mask, by path. */
  readonly hidden: JsonObject;
}

/** An object with its secrets masked. */
interface Masked {
  readonly declared: Declared;
  readonly object: KubeObject;
}

export function shortDigest(text: string): string {
  return sha256(text).slice(7, 19);
}

function crdSummary(crd: KubeObject, unversioned: Unversioned): string {
  const versions = objectsAt(crd, "spec", "versions").map(
    ({ name, served, storage }) => `${String(name)}${storage ? " (stored)" : ""}${served ? "" : " (not served)"}`,
  );
  const marks = reviewedFields({ ...crd, spec: undefined, status: undefined }, unversioned);
  return `${versions.join(", ")}; digest ${shortDigest(JSON.stringify([marks, crd.spec]))}`;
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

/** A prerequisite shows whole, as JSON text, since the program has written it. */
function prerequisiteSummary(masked: KubeObject, { prerequisite }: Declared): string {
  if (hasUnknowns(masked)) return UNKNOWN;
  const { kind: _kind, metadata, ...body } = masked;
  const { name: _name, namespace: _namespace, ...marks } = metadata;
  return canonicalJson(
    forDiff({ ...prerequisite, ...body, metadata: canonicalJson(marks) === "{}" ? undefined : marks }),
  );
}

/** An object shows by its fields' paths, as Pulumi then prints only those that change. */
function summary(masked: KubeObject, { generated }: Declared, unversioned: Unversioned): string | JsonObject {
  if (generated) return "self-signed certificate, made at apply";
  if (hasUnknowns(masked)) return UNKNOWN;
  const fields = Object.fromEntries(
    Object.entries(reviewedFields(masked, unversioned)).filter(
      ([path]) => !(routesToPods(masked) && path.endsWith(".caBundle")),
    ),
  );
  for (const [path, value] of Object.entries(fields))
    if (path.includes("metadata.annotations.") && String(value).length > SHORT_ANNOTATION)
      fields[path] = `digest ${shortDigest(String(value))}`;
  const text = canonicalJson(fields);
  // Permissions show RBAC better than its objects do, and a bundle's Secret needn't be in a pull request.
  const opaque = isRbac(masked) || groupKindOf(masked) === "Secret";
  return !opaque && (text.length <= SMALL_OBJECT || isWorkload(masked) || routesToPods(masked))
    ? fields
    : `digest ${shortDigest(text)}`;
}

function section(entries: readonly (readonly [string, unknown])[]): JsonObject | undefined {
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

/** Under names that the next version keeps, so that Pulumi compares each object with its predecessor. */
function byLineage(objects: readonly Masked[], unversioned: Unversioned): JsonObject | undefined {
  const groups = Map.groupBy(objects, ({ object }) => lineageOf(object, unversioned));
  return section(
    [...groups].flatMap(([lineage, same]) =>
      same.map(
        ({ declared, object }, at) =>
          [at === 0 ? lineage : `${lineage} (${at + 1})`, summary(object, declared, unversioned)] as const,
      ),
    ),
  );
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
  const { release } = hop;
  const unversioned = withoutVersions([versionText(release), release.version]);
  const of = (name: "crds" | "prerequisites" | "workloads" | "objects"): Masked[] => bySection.get(name) ?? [];
  const crds = section(of("crds").map(({ object }) => [object.metadata.name, crdSummary(object, unversioned)]));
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
    [["chart", "manifests"].find((format) => format in release.source) ?? "bundle"]:
      "image" in release.source ? release.source.image : `${release.name}, content ${release.digest.slice(7, 19)}`,
    namespace: hop.namespace,
    // Only an OLM bundle says what its operator watches.
    watches: isPlain(release.source) ? undefined : hop.watchedNamespaces.join(", ") || "all namespaces",
    images: hop.images,
    permissions: permissionMap(grantsOf(masked.map(({ object }) => object))),
    crds,
    workloads: byLineage(of("workloads"), unversioned),
    prerequisites: section(
      of("prerequisites").map(({ declared, object }) => [describe(object), prerequisiteSummary(object, declared)]),
    ),
    objects: withApiRolesFolded(byLineage(of("objects"), unversioned), Object.keys(crds ?? {})),
    settings: canonicalJson({ ...settings, upgradeReadiness: secrets.mask(readiness, hidden, "upgradeReadiness") }),
  };
  return { inputs: forDiff(inputs), hidden };
}
