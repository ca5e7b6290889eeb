import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../common/errors.js";
import { blocker, warning, type Finding } from "../common/findings.js";
import { dig, objectsAt, textAt } from "../common/json.js";
import { describe, groupKindOf, gvkOf, isCrd, keyOf, type KubeObject } from "../common/objects.js";
import { isOperatorCondition } from "../common/operator-condition.js";
import { hasUnknowns } from "../common/unknown.js";
import { hasCode, isImmutableChange, isSchemaMismatch, isWebhookDown, UnservedError } from "../kube/errors.js";
import { droppingUnknownFields } from "../kube/unknown-fields.js";
import { isJob, isWorkload } from "../kube/workloads.js";
import { clearingPatch } from "../model/apply-quirks.js";
import { distinctObjects, mayDropField, type Declared } from "../model/change.js";
import { Annotation, annotationOf, ownersOf } from "../model/marks.js";
import { entryFor, fingerprintOf, type Survey } from "./survey.js";
import { hasReferences } from "./value-from.js";

/** Deleting one of these takes data with it. */
export function mayRecreate(object: KubeObject): boolean {
  return !isCrd(object) && !["Namespace", "PersistentVolumeClaim", "PersistentVolume"].includes(groupKindOf(object));
}

export function droppedFieldWarning(object: KubeObject, path: string): string {
  return `${describe(object)} has the field ${path}, which its API doesn't have. It is left out.`;
}

/** The immutable changes that can be seen without the right to write. */
function immutableChange(live: KubeObject, object: KubeObject): string | undefined {
  const differs = (...path: string[]): boolean =>
    dig(object, ...path) !== undefined && !isDeepStrictEqual(dig(live, ...path), dig(object, ...path));
  if (isJob(object)) return "a Job can't be changed, so it runs again";
  if (isWorkload(object) && differs("spec", "selector")) return "its selector can't be changed";
  return differs("roleRef", "name") || differs("roleRef", "kind") ? "its roleRef can't be changed" : undefined;
}

function recreation(object: KubeObject, reason: string): Finding {
  return mayRecreate(object)
    ? warning("object-recreated", `${describe(object)} will be deleted and recreated: ${reason}.`)
    : blocker(
        "object-immutable",
        `${describe(object)} can't be changed as declared, and recreating it would lose data: ${reason}. Keep that field as it is.`,
      );
}

function bringsApi({ change }: Survey, object: KubeObject): boolean {
  const { group, kind } = gvkOf(object);
  const defines = (crd: KubeObject): boolean =>
    isCrd(crd) && textAt(crd, "spec", "group") === group && textAt(crd, "spec", "names", "kind") === kind;
  return isOperatorCondition(object) || distinctObjects(change.hops).some((declared) => defines(declared.object));
}

function judge(survey: Survey, object: KubeObject, error: unknown): Finding[] {
  if (error instanceof UnservedError)
    return [{ ...blocker("api-unserved", `${describe(object)}: ${error.message}`), curable: true }];
  // The CRD safety check explains these better, and a forced change migrates them.
  if (isCrd(object) && messageOf(error).includes("status.storedVersions")) return [];
  if (isImmutableChange(error)) return [recreation(object, error.message)];
  const denied = hasCode(error, 403) && /denied (the )?request|violates PodSecurity|exceeded quota/.test(error.message);
  if (denied || hasCode(error, 400, 413, 422) || isSchemaMismatch(error)) {
    return [
      blocker(
        "object-rejected",
        `The API server rejects ${describe(object)}: ${messageOf(error)}`,
        "clusterRequirements",
      ),
    ];
  }
  // It can't judge yet: the namespace or a role is still to come, a webhook is down, or we may not write.
  if (hasCode(error, 403, 404, 409) || isWebhookDown(error)) return [];
  throw error;
}

async function tryOut(survey: Survey, declared: Declared): Promise<Finding[]> {
  const { cluster, change, record } = survey;
  const { object, prerequisite } = declared;
  const live = survey.live.get(keyOf(object));
  if (declared.generated || bringsApi(survey, object)) return [];
  if (!isCrd(object) && (hasUnknowns(object) || hasReferences(object))) return [];
  if (
    live &&
    (prerequisite ?? object.kind === "Namespace") &&
    (prerequisite?.createOnly || ownersOf(live).length === 0)
  )
    return [];
  const applied = isJob(object) ? entryFor(record, object)?.digest : annotationOf(live, Annotation.digest);
  if (applied !== undefined && applied === (await fingerprintOf(cluster, declared))) return [];
  const immutable = live && immutableChange(live, object);
  if (immutable) return [recreation(object, immutable)];
  if (live && clearingPatch(live, object)) return [];
  const dropped: Finding[] = [];
  try {
    await droppingUnknownFields(
      object,
      (trimmed) => cluster.as(change.removal.installAs).apply(trimmed, { dryRun: true }),
      (field, path) =>
        mayDropField(change, declared, field) &&
        dropped.push(warning("field-dropped", droppedFieldWarning(object, path))) > 0,
    );
    return dropped;
  } catch (error) {
    // The real apply first drops what kubectl or Helm set, so a clash with such a field says nothing.
    const adopting = live && change.adopt && ownersOf(live).length === 0;
    if (adopting && hasCode(error, 422) && !isImmutableChange(error)) return dropped;
    return [...dropped, ...judge(survey, object, error)];
  }
}

/** Each API brings the same few roles for its users, which differ only in the names that they hold. */
function sortOf(object: KubeObject): string {
  const labels = Object.keys(object.metadata.labels ?? {});
  const rules = objectsAt(object, "rules");
  return object.kind === "ClusterRole" && rules.length === 1 && labels.some((label) => label.includes("/aggregate-to-"))
    ? JSON.stringify([labels, rules[0]?.verbs])
    : keyOf(object);
}

/** A refused create harms nothing, so this leaves out what costs most: new CRDs, and new objects of a sort it has. */
function worthTrying(survey: Survey, all: readonly Declared[]): Declared[] {
  const isNew = ({ object }: Declared): boolean => !survey.live.has(keyOf(object));
  const fresh = all.filter((declared) => isNew(declared) && !isCrd(declared.object));
  const samples = new Set(new Map(fresh.map((declared) => [sortOf(declared.object), declared])).values());
  return all.filter((declared) => !isNew(declared) || samples.has(declared));
}

/** Lets the API server judge what would change. An update, which is about to find out, needn't be `thorough`. */
export async function checkDryRun(survey: Survey, thorough: boolean): Promise<Finding[]> {
  const all = distinctObjects(survey.change.hops);
  const tried = thorough ? all : worthTrying(survey, all);
  return (await Promise.all(tried.map((declared) => tryOut(survey, declared)))).flat();
}
