import { inBatches } from "../common/async.js";
import { messageOf } from "../common/errors.js";
import { digestOf } from "../common/fingerprint.js";
import { checkCrdChange, storageVersion } from "../crd/index.js";
import { lossFindings, prunedBy, type Loss } from "../crd/losses.js";
import { migrationOf, migrationsAlong, sourcesOf } from "../crd/migration.js";
import { crdToApply } from "../decide/apply.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { isCrd, keyOf, type KubeObject } from "../k8s/objects.js";
import { ApiError, hasCode } from "../kube/errors.js";
import { objectsIn, objectsOfChange } from "../model/change.js";
import { blocker, hasErrors, type Finding } from "../model/findings.js";
import { valueOf } from "../model/live.js";
import { Annotation, annotationOf } from "../model/marks.js";
import type { Migration } from "../model/migration.js";
import type { ChangeContext, ObservedChange } from "../observe/change.js";
import { customResourcesOf, inVersion } from "../observe/contents.js";
import { isAlreadyMigrated, lostByWebhook } from "../observe/conversion.js";

type CrdState = ChangeContext & Pick<ObservedChange, "live">;

async function throughWebhook(context: ChangeContext, live: KubeObject, migration: Migration): Promise<Finding[]> {
  const { cluster, change } = context;
  const { dropped, to, sources } = migration;
  const read = (version: string): Promise<KubeObject[]> => cluster.listAt(...inVersion(live, version));
  try {
    if (await isAlreadyMigrated(cluster, migration)) return [];
    const converted = new Map((await read(to)).map((object) => [keyOf(object), object]));
    const losses = await inBatches((await Promise.all(sources.map(read))).flat(), async (object): Promise<Loss[]> => {
      const other = converted.get(keyOf(object));
      // One that has changed between the two reads is judged just before it is rewritten, as all are.
      if (!other || other.metadata.resourceVersion !== object.metadata.resourceVersion) return [];
      return lostByWebhook(cluster.as(change.removal.installAs), live, object, other);
    });
    return lossFindings(migration, losses.flat());
  } catch (error) {
    if (!(error instanceof ApiError) || hasCode(error, 403)) throw error;
    const text = `CRD ${live.metadata.name} drops the stored version ${dropped.join(" and ")}, and the running conversion webhook doesn't convert its objects to ${to}: ${messageOf(error)}\nRepair the operator that runs now first, or go through a release whose webhook knows both versions.`;
    return [blocker("crd-stored-version-dropped", text)];
  }
}

/** What the storage migrations along `steps` would lose, as far as the cluster can tell before the first hop. */
async function checkMigrations(
  context: ChangeContext,
  live: KubeObject,
  steps: readonly KubeObject[],
): Promise<Finding[]> {
  const migrations = migrationsAlong(live, steps);
  if (migrations[0]?.converter === "webhook") return throughWebhook(context, live, migrations[0]);
  // Once a webhook has had its turn, the objects may look different. Each hop is checked again before it starts.
  const foreseeable = migrations.filter((_, at) => ![live, ...steps.slice(0, at)].some(hasConversionWebhook));
  const findings = foreseeable.map(async (migration) => {
    if (!migration) return [];
    // An object shows all its fields only in the version that it is stored in, which may not be the storage version.
    const sources = sourcesOf(live, migration.to);
    const objects = await Promise.all(sources.map((version) => context.cluster.listAt(...inVersion(live, version))));
    return lossFindings(migration, prunedBy(migration, objects.flat()));
  });
  return (await Promise.all(findings)).flat();
}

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
    const text = `The objects of CRD ${current.metadata.name} can't be read, so its change can't be judged: ${messageOf(error)}`;
    return [blocker("crd-objects-unreadable", text)];
  }
}

export async function checkCrdSafety(survey: CrdState): Promise<Finding[]> {
  const keys = objectsOfChange(survey.change).filter(isCrd).map(keyOf);
  return (await Promise.all(keys.map((key) => checkOne(survey, key)))).flat();
}
