import { inBatches } from "../common/async.js";
import { messageOf } from "../common/errors.js";
import { servedVersions, storedVersions } from "../crd/crd.js";
import { lossFindings, prunedBy, type Loss } from "../crd/losses.js";
import { migrationsAlong } from "../crd/migration.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { keyOf, type KubeObject } from "../k8s/objects.js";
import { ApiError, hasCode } from "../kube/errors.js";
import { blocker, type Finding } from "../model/findings.js";
import type { Migration } from "../model/migration.js";
import type { ChangeContext } from "../observe/change.js";
import { inVersion } from "../observe/contents.js";
import { isAlreadyMigrated, lostByWebhook } from "../observe/conversion.js";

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
export async function checkMigrations(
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
    const sources = storedVersions(live).filter((name) => name !== migration.to && servedVersions(live).includes(name));
    const objects = await Promise.all(sources.map((version) => context.cluster.listAt(...inVersion(live, version))));
    return lossFindings(migration, prunedBy(migration, objects.flat()));
  });
  return (await Promise.all(findings)).flat();
}
