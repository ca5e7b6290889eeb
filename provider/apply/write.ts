import { droppedStoredVersions } from "../checks/crd-safety.js";
import { mayRecreate } from "../checks/dry-run.js";
import { isCrd, refOf, type KubeObject } from "../common/objects.js";
import { withManagersAtServedVersions } from "../kube/dropped-versions.js";
import { isImmutableChange } from "../kube/errors.js";
import { droppingUnknownFields } from "../kube/unknown-fields.js";
import { isWorkload } from "../kube/workloads.js";
import { clearingPatch, onlyIfUnchanged, withEncodedData } from "../model/apply-quirks.js";
import { withManagersRetired } from "../model/managed-fields.js";
import { otherOwners, withOwners } from "../model/marks.js";
import type { Run } from "./run.js";
import { migrateStorage } from "./stored-versions.js";
import { waitUntilGone } from "./wait.js";

export interface WriteOptions {
  readonly deadline: number;
  /** Take over the fields of kubectl and Helm. */
  readonly adopting?: boolean;
  readonly mayDrop?: (field: string, path: string) => boolean;
}

export async function deleteAndWait(run: Run, live: KubeObject, deadline: number): Promise<void> {
  const answer = await (await run.writer()).delete(live, { foreground: isWorkload(live) });
  if (answer === "accepted") await waitUntilGone({ cluster: run.cluster, reporter: run.reporter, deadline }, live);
}

/** A merge patch that fails with 409 unless the object is still as it was read. */
export async function patchIfUnchanged(
  run: Run,
  live: KubeObject,
  patch: Readonly<Record<string, unknown>>,
): Promise<KubeObject | undefined> {
  const metadata = { ...(patch.metadata as object), resourceVersion: live.metadata.resourceVersion };
  return (await run.writer()).patch(refOf(live), { ...patch, metadata });
}

/** Clears what would keep an apply from taking full effect. */
async function prepared(
  run: Run,
  live: KubeObject,
  object: KubeObject,
  options: WriteOptions,
): Promise<KubeObject | undefined> {
  let current: KubeObject | undefined = live;
  if (isCrd(object) && droppedStoredVersions(live, object).length > 0) {
    await migrateStorage(run, live, object, options.deadline);
    current = await run.cluster.get(refOf(live));
  }
  current &&= await withManagersAtServedVersions(await run.writer(), current);
  const clearing = current && clearingPatch(current, object);
  if (current && clearing) current = await patchIfUnchanged(run, current, clearing);
  const managedFields = current && withManagersRetired(current, { installers: options.adopting === true });
  return current && managedFields ? patchIfUnchanged(run, current, { metadata: { managedFields } }) : current;
}

/** Makes `live` into `object`, marked as this extension's beside any co-owners. Throws 409 if `live` is out of date. */
export async function write(
  run: Run,
  object: KubeObject,
  live: KubeObject | undefined,
  options: WriteOptions,
): Promise<KubeObject> {
  const marked = withOwners(withEncodedData(object), [...otherOwners(live, run.package), run.package]);
  const apply = (over: KubeObject | undefined): Promise<KubeObject> =>
    droppingUnknownFields(
      onlyIfUnchanged(marked, over),
      async (trimmed) => (await run.writer()).apply(trimmed),
      options.mayDrop ?? (() => false),
    );
  const current = live && (await prepared(run, live, object, options));
  try {
    return await apply(current);
  } catch (error) {
    if (!current || !isImmutableChange(error) || !mayRecreate(object)) throw error;
    await deleteAndWait(run, current, options.deadline);
    return apply(undefined);
  }
}
