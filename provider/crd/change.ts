import { someOf } from "../common/plural.js";
import type { KubeObject } from "../k8s/objects.js";
import { kindDefinedBy } from "../k8s/types.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { scopeOf, servedVersions } from "./crd.js";
import { differences } from "./differences.js";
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

const schemaIsNoStricter: Check = (live, steps) => {
  const target = steps.at(-1) ?? live;
  const served = servedVersions(target);
  const stricter = differences(live, target)
    // Only the operator writes status, and it comes with the schema.
    .filter(({ tightens, version, path }) => tightens && served.includes(version) && !/^status\b/.test(path))
    .map(
      ({ path, change, detail }) =>
        `${path || "the object"} (${change === "changed" ? detail : change === "added" ? "new and required" : change})`,
    );
  if (stricter.length === 0) return [];
  return [
    warning("crd-schema-stricter", `CRD ${live.metadata.name} gets stricter: ${someOf([...new Set(stricter)], 5)}.`),
  ];
};

const CHECKS = [identityRemains, storedVersionsCanGo, objectsStillFit, versionsStayServed, schemaIsNoStricter];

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
  return CHECKS.flatMap((check) => check(live, steps, objects));
}
