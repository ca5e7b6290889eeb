import { countOf } from "../common/plural.js";
import { keyOf } from "../k8s/objects.js";
import { warning, type Finding } from "../model/findings.js";
import { valueOf } from "../model/live.js";
import { customResourcesOf } from "../observe/contents.js";
import type { Survey } from "../steps/step.js";

/** Tells of each storage migration that has objects to rewrite, and how many. */
export async function checkRewrites({ cluster, actions, live }: Survey): Promise<Finding[]> {
  const told = actions.map(async ({ ref, migration, do: verb }): Promise<Finding[]> => {
    const crd = verb === "migrate" ? valueOf(live.get(keyOf(ref))?.live) : undefined;
    if (!migration || !crd) return [];
    // The check of CRD safety says why they can't be listed.
    const objects = await customResourcesOf(cluster, crd, { metadataOnly: true }).catch(() => undefined);
    if (objects?.length === 0) return [];
    const counted = objects ? countOf(objects.length, "object") : "objects";
    const text = `CRD ${ref.name} drops the stored version ${migration.dropped.join(" and ")}: its ${counted} will first be rewritten as ${migration.to}, and status.storedVersions trimmed.`;
    return [{ ...warning("crd-storage-migrated", text), rewrite: { crd: ref.name, count: objects?.length } }];
  });
  return (await Promise.all(told)).flat();
}
