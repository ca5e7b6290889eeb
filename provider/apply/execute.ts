import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../common/json.js";
import { onlyIfUnchanged } from "../k8s/apply-quirks.js";
import { isNamespace, isWorkload } from "../k8s/kinds.js";
import { refOf, type KubeObject } from "../k8s/objects.js";
import { withManagersAtServedVersions } from "../kube/dropped-versions.js";
import { ignoring } from "../kube/errors.js";
import { withListItemsOwned } from "../kube/list-items.js";
import { droppingUnknownFields } from "../kube/unknown-fields.js";
import type { Action, ApplyAction, RestoreAction } from "../model/action.js";
import { Refusal } from "../model/findings.js";
import { customResourcesOf } from "../observe/contents.js";
import { StorageMigration } from "./stored-versions.js";
import { waitUntilGone } from "./wait-gone.js";
import type { Execution } from "./waiting.js";

/** `again`: only a first step was taken, and the object must be observed and decided on again. */
export type Executed = KubeObject | "again" | "terminating" | undefined;

/** For a request that the API server had accepted just before a CRD stopped being served. */
const IN_FLIGHT = 1000;

/** The only place that deletes a managed object. It fails with 409 unless the object is still as it was decided on. */
async function deleteObject(
  execution: Execution,
  live: KubeObject,
  orphan = false,
): Promise<"terminating" | undefined> {
  const answer = live.metadata.deletionTimestamp
    ? "accepted"
    : // eslint-disable-next-line no-restricted-syntax
      await (await execution.writer()).deleteObject(live, { foreground: isWorkload(live), orphan, unchanged: true });
  if (answer === "accepted" && isNamespace(live) && execution.leaveTerminating) return "terminating";
  if (answer === "accepted") await waitUntilGone(execution, live);
  return undefined;
}

/** A merge patch that fails with 409 unless the object is still as it was read. */
async function patchIfUnchanged(
  execution: Execution,
  live: KubeObject,
  patch: JsonObject,
): Promise<KubeObject | undefined> {
  const metadata = { ...(patch.metadata as object), resourceVersion: live.metadata.resourceVersion };
  return (await execution.writer()).patch(refOf(live), { ...patch, metadata });
}

async function apply(execution: Execution, action: ApplyAction): Promise<Executed> {
  const { object, clear, managedFields } = action;
  let { live } = action;
  if (live && (action.do === "create" || action.do === "recreate")) live = void (await deleteObject(execution, live));
  if (live && (await withManagersAtServedVersions(await execution.writer(), live)) !== live) return "again";
  if (live && (await withListItemsOwned(await execution.writer(), live, object)) !== live) return "again";
  if (live && clear) return patchIfUnchanged(execution, live, clear).then(() => "again");
  if (live && managedFields) {
    live = await patchIfUnchanged(execution, live, { metadata: { managedFields } });
    if (!live) return "again";
  }
  return droppingUnknownFields(
    onlyIfUnchanged(object, live),
    async (trimmed) => (await execution.writer()).apply(trimmed),
    execution.mayDrop ?? (() => false),
  );
}

async function restore(execution: Execution, { object, live, recreate }: RestoreAction): Promise<Executed> {
  const { status: _status, ...body } = object;
  if (live && recreate) await deleteObject(execution, live);
  const { uid, resourceVersion } = (!recreate && live?.metadata) || {};
  const original = { ...body, metadata: { ...body.metadata, uid, resourceVersion } };
  const writer = await execution.writer();
  await (uid ? writer.replace(original) : writer.create(original));
  return writer.patch(refOf(object), { metadata: { managedFields: object.metadata.managedFields } });
}

/** Carries out one action, and chooses nothing. */
export async function execute(execution: Execution, action: Action): Promise<Executed> {
  if (action.migration && "live" in action && action.live)
    return new StorageMigration(execution, action.migration).run(action.live).then(() => "again");
  switch (action.do) {
    case "refuse":
      throw new Refusal(action.findings);
    case "leave":
      return action.live;
    case "restore":
      return restore(execution, action);
    case "join":
    case "release":
    case "patch":
      return (await patchIfUnchanged(execution, action.live, action.patch)) ?? "again";
    case "unserve": {
      const fenced = await patchIfUnchanged(execution, action.live, action.patch);
      // Its answer says that the API server has seen the change. A failure shows again at the last look.
      if (fenced) await customResourcesOf(execution.cluster, fenced, { metadataOnly: true }).catch(() => undefined);
      return sleep(IN_FLIGHT, fenced ?? ("again" as const));
    }
    case "delete": {
      const state = await deleteObject(execution, action.live, action.orphan);
      for (const leftover of action.leftovers ?? []) await deleteObject(execution, leftover).catch(ignoring(409));
      return action.preparatory ? "again" : state;
    }
    default:
      return apply(execution, action);
  }
}
