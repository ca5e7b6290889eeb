import { someOf } from "../common/plural.js";
import type { KubeObject } from "../k8s/objects.js";
import { kindDefinedBy } from "../k8s/types.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import type { FindingCode } from "../model/findings-table.js";
import { scopeOf, servedVersions } from "./crd.js";
import { differences, type FieldChange } from "./differences.js";
import { objectsStillFit } from "./live-objects.js";
import { recreationSteps, storedVersionsCanGo } from "./stored-versions.js";

type Check = (live: KubeObject, steps: readonly KubeObject[], objects: readonly KubeObject[]) => Finding[];

const IMMUTABLE = { scope: scopeOf, kind: (crd: KubeObject) => kindDefinedBy(crd).kind };

/** No `force` helps here: the API server refuses the change, and a CRD is never recreated. */
const identityRemains: Check = (live, steps, objects) =>
  Object.entries(IMMUTABLE).flatMap(([field, read]) => {
    const changed = steps.find((step) => read(step) !== read(live));
    if (!changed) return [];
    const change = `CRD ${live.metadata.name} changes its ${field} from ${read(live)} to ${read(changed)}`;
    return [
      blocker(
        "crd-immutable-field-changed",
        `${change}, which Kubernetes doesn't allow. ${recreationSteps(live, objects)}`,
      ),
    ];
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
  return [
    ...told(
      "crd-field-removed",
      "loses fields",
      removed.map(({ path }) => path),
    ),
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
