import { someOf } from "../common/plural.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { kindDefinedBy } from "../k8s/types.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import type { FindingCode } from "../model/findings-table.js";
import { scopeOf, servedVersions } from "./crd.js";
import { differences, type FieldChange } from "./differences.js";
import { objectsStillFit } from "./live-objects.js";
import { migrationsAlong } from "./migration.js";

type Check = (live: KubeObject, steps: readonly KubeObject[], objects: readonly KubeObject[]) => Finding[];

function getAll(crd: KubeObject): string {
  return `kubectl get ${crd.metadata.name}${scopeOf(crd) === "Namespaced" ? " --all-namespaces" : ""}`;
}

/** How to start again, for a change that Kubernetes can't make to an existing CRD. */
function recreationSteps(live: KubeObject, objects: readonly KubeObject[]): string {
  const remove = `  kubectl delete crd ${live.metadata.name}`;
  if (objects.length === 0) return `It holds no objects, so delete it and run the update again:\n${remove}`;
  return [
    `Save its objects (${someOf(objects.map(describe), 5)}), delete the CRD, run the update, and create them again in their new form. Deleting the CRD deletes them, and the operator may then delete what it made for them.`,
    `  ${getAll(live)} -o yaml > ${live.metadata.name}.yaml`,
    remove,
  ].join("\n");
}

/** What the CRDs alone say against the storage migrations on the way. `checkMigrations` judges the objects' fields. */
const storedVersionsCanGo: Check = (live, steps, objects) =>
  migrationsAlong(live, steps).flatMap((migration, at) => {
    if (!migration || objects.length === 0) return [];
    const hop = steps.length > 1 ? ` at hop ${at + 1} of ${steps.length}` : "";
    const what = `CRD ${live.metadata.name} drops the stored version ${migration.dropped.join(" and ")}${hop}`;
    if (migration.converter === "unable") {
      const text = `${what}, and the conversion webhook that runs until then serves no version that stays. Go through a release that serves both, or start again. ${recreationSteps(live, objects)}`;
      return blocker("crd-stored-version-dropped", text);
    }
    if (at === 0 || ![live, ...steps.slice(0, at)].some(hasConversionWebhook)) return [];
    const text = `${what}. What a conversion webhook makes of its objects can be judged only then, and the update stops before that hop if a field would be lost.`;
    return warning("crd-conversion-unchecked", text);
  });

const IMMUTABLE = { scope: scopeOf, kind: (crd: KubeObject) => kindDefinedBy(crd).kind };

/** No `force` helps here: the API server refuses the change, and a CRD is never recreated. */
const identityRemains: Check = (live, steps, objects) =>
  Object.entries(IMMUTABLE).flatMap(([field, read]) => {
    const changed = steps.find((step) => read(step) !== read(live));
    if (!changed) return [];
    const change = `CRD ${live.metadata.name} changes its ${field} from ${read(live)} to ${read(changed)}`;
    const text = `${change}, which Kubernetes doesn't allow. ${recreationSteps(live, objects)}`;
    return blocker("crd-immutable-field-changed", text);
  });

const versionsStayServed: Check = (live, steps) => {
  const served = servedVersions(steps.at(-1) ?? live);
  const gone = servedVersions(live).filter((version) => !served.includes(version));
  if (gone.length === 0) return [];
  const advice = served.length > 0 ? ` Manifests and clients must use ${served.join(" or ")}.` : "";
  return [warning("crd-version-unserved", `CRD ${live.metadata.name} no longer serves ${gone.join(" or ")}.${advice}`)];
};

function tightenings(live: KubeObject, steps: readonly KubeObject[]): FieldChange[] {
  const target = steps.at(-1) ?? live;
  const served = servedVersions(target);
  // Only the operator writes status, and it comes with the schema.
  return differences(live, target).filter(
    ({ tightens, version, path }) => tightens && served.includes(version) && !/^status\b/.test(path),
  );
}

const schemaIsNoStricter: Check = (live, steps) => {
  const { removed = [], added = [], changed = [] } = Object.groupBy(tightenings(live, steps), ({ change }) => change);
  const stricter = [
    ...changed.map(({ path, detail }) => `${path || "the object"} (${detail})`),
    ...added.map(({ path }) => `${path} (new and required)`),
  ];
  const told = (code: FindingCode, verb: string, fields: readonly string[]): Finding[] =>
    fields.length === 0
      ? []
      : [warning(code, `CRD ${live.metadata.name} ${verb}: ${someOf([...new Set(fields)], 5)}.`)];
  const lost = removed.map(({ path }) => path);
  return [
    ...told("crd-field-removed", "loses fields", lost),
    ...told("crd-schema-stricter", "gets stricter", stricter),
  ];
};

const CHECKS = [identityRemains, storedVersionsCanGo, objectsStillFit];
/** These warn a CRD's users, and one without objects has none. */
const FOR_USERS = [versionsStayServed, schemaIsNoStricter];

/**
 * Whether a CRD can safely change. Only real harm blocks.
 * @param live The cluster's CRD, with `status.storedVersions`.
 * @param steps The CRD at each hop. The last is the target.
 * @param objects Every custom resource, read as the live storage version.
 */
export function checkCrdChange(
  live: KubeObject,
  steps: readonly KubeObject[],
  objects: readonly KubeObject[],
): Finding[] {
  return [...CHECKS, ...(objects.length > 0 ? FOR_USERS : [])].flatMap((check) => check(live, steps, objects));
}
