import { objectsOf } from "../checks/crd-safety.js";
import { storageVersion } from "../checks/schema/index.js";
import { pollUntil } from "../common/async.js";
import { objectsAt, textsAt } from "../common/json.js";
import { refOf, type KubeObject } from "../common/objects.js";
import { gvkOf } from "../common/objects.js";
import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "./run.js";

/** Each API server of a cluster learns of a new storage version on its own, and nothing tells when all have. */
const SETTLING = 3000;

export function droppedStoredVersions(live: KubeObject, crd: KubeObject): string[] {
  const kept = objectsAt(crd, "spec", "versions").map(({ name }) => name);
  return textsAt(live, "status", "storedVersions").filter((version) => !kept.includes(version));
}

/**
 * Rewrites every object at the new CRD's storage version, so that the API server lets it drop the old one. Preflight
 * blocks such a change, so this runs only where it was forced.
 */
export async function migrateStorage(run: Run, live: KubeObject, crd: KubeObject, deadline: number): Promise<void> {
  const dropped = droppedStoredVersions(live, crd);
  const target = storageVersion(crd);
  const old = objectsAt(live, "spec", "versions").filter(({ name }) => dropped.includes(String(name)));
  const versions = [...objectsAt(crd, "spec", "versions"), ...old.map((version) => ({ ...version, storage: false }))];
  run.reporter.progress(`migrating the objects of ${live.metadata.name} to ${target}`);
  const bridged = await (await run.writer()).patch(refOf(live), { spec: { versions } });
  if (!bridged) return;
  const objects = await objectsOf(run.cluster, live, { metadataOnly: true });
  if (objects[0]) {
    const api = { ...gvkOf(objects[0]), version: target };
    await pollUntil(deadline, async () => (await run.cluster.discovery({ fresh: true })).find(api));
    await sleep(SETTLING);
    for (const object of objects)
      await (await run.writer()).patch({ ...refOf(object), apiVersion: `${api.group}/${target}` }, {});
  }
  await (await run.writer()).patch(refOf(live), { status: { storedVersions: [target] } }, "status");
}
