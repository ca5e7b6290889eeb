import { messageOf } from "../common/errors.js";
import { digestOf } from "../common/fingerprint.js";
import { checkCrdChange, storageVersion } from "../crd/index.js";
import { migrationOf } from "../crd/migration.js";
import { crdToApply } from "../decide/apply.js";
import { isCrd, keyOf } from "../k8s/objects.js";
import { hasCode } from "../kube/errors.js";
import { objectsIn, objectsOfChange } from "../model/change.js";
import { blocker, hasErrors, type Finding } from "../model/findings.js";
import { valueOf } from "../model/live.js";
import { Annotation, annotationOf } from "../model/marks.js";
import type { ChangeContext, ObservedChange } from "../observe/change.js";
import { customResourcesOf } from "../observe/contents.js";
import { checkMigrations } from "./storage-migration.js";

type CrdState = ChangeContext & Pick<ObservedChange, "live">;

async function checkOne(survey: CrdState, key: string): Promise<Finding[]> {
  const { cluster, change, live } = survey;
  const current = valueOf(live.get(key)?.live);
  const steps = change.hops.flatMap((hop) =>
    objectsIn(hop)
      .filter((object) => keyOf(object) === key)
      .map((object) => (current ? crdToApply(survey, hop, object, current) : object)),
  );
  const [first, ...rest] = steps;
  if (!current) {
    // A CRD that an early hop brings can still lose a stored version in a later one.
    return first && rest.length > 0
      ? checkCrdChange({ ...first, status: { storedVersions: [storageVersion(first)] } }, rest, [])
      : [];
  }
  const migration = first && migrationOf(current, first);
  if (!migration && steps.every((step) => digestOf(step) === annotationOf(current, Annotation.digest))) return [];
  try {
    const ofMigrations = await checkMigrations(survey, current, steps);
    // The new schema meets the objects as the running webhook will have left them.
    const isConverted = migration?.converter === "webhook" && !hasErrors(ofMigrations);
    const start = isConverted ? migration.bridge : current;
    return [...ofMigrations, ...checkCrdChange(start, steps, await customResourcesOf(cluster, start))];
  } catch (error) {
    if (hasCode(error, 403)) throw error;
    return [
      blocker(
        "crd-objects-unreadable",
        `The objects of CRD ${current.metadata.name} can't be read, so its change can't be judged: ${messageOf(error)}`,
      ),
    ];
  }
}

export async function checkCrdSafety(survey: CrdState): Promise<Finding[]> {
  const keys = objectsOfChange(survey.change).filter(isCrd).map(keyOf);
  return (await Promise.all(keys.map((key) => checkOne(survey, key)))).flat();
}
