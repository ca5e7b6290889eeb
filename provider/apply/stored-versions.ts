import { setTimeout as sleep } from "node:timers/promises";
import { droppedStoredVersions } from "../checks/schema/crd.js";
import { servedVersions, storageVersion } from "../checks/schema/index.js";
import { pollUntil } from "../common/async.js";
import { objectsAt, textAt } from "../common/json.js";
import { refOf, type KubeObject } from "../common/objects.js";
import { customResourcesOf } from "../observe/contents.js";
import type { Execution } from "./execute.js";

/** Each API server of a cluster learns of a new storage version on its own, and nothing tells when all have. */
const SETTLING = 3000;

/**
 * Rewrites every object at the new CRD's storage version, so that the API server lets it drop the old one. Preflight
 * blocks such a change, so this runs only where it was forced.
 */
export async function migrateStorage(run: Execution, live: KubeObject, crd: KubeObject): Promise<void> {
  const dropped = droppedStoredVersions(live, crd);
  const target = storageVersion(crd);
  const old = objectsAt(live, "spec", "versions").filter(({ name }) => dropped.includes(String(name)));
  const versions = [...objectsAt(crd, "spec", "versions"), ...old.map((version) => ({ ...version, storage: false }))];
  run.reporter.progress(`migrating the objects of ${live.metadata.name} to ${target}`);
  const bridged = await (await run.writer()).patch(refOf(live), { spec: { versions } });
  if (!bridged) return;
  const api = { group: textAt(crd, "spec", "group") ?? "", kind: textAt(crd, "spec", "names", "kind") ?? "" };
  await pollUntil(run.deadline, async () => {
    const discovery = await run.cluster.discovery({ fresh: true });
    return servedVersions(bridged).every((version) => discovery.find({ ...api, version })) || undefined;
  });
  await sleep(SETTLING);
  // Listed only now, as an object that was created meanwhile may still be stored in the old version.
  for (const object of await customResourcesOf(run.cluster, bridged, { metadataOnly: true }))
    await (await run.writer()).patch(refOf(object), {});
  await (await run.writer()).patch(refOf(live), { status: { storedVersions: [target] } }, "status");
}
