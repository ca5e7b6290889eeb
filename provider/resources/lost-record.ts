import { OlmError } from "../common/errors.js";
import { isNamespace } from "../k8s/kinds.js";
import { isCrd, keyOf, type KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { ownersOf } from "../model/marks.js";
import type { Property } from "../model/properties.js";
import type { ExtensionRecord, InventoryEntry, Release } from "../model/record.js";
import { labelledObjects } from "../observe/labelled.js";
import { DEFAULT_TIMEOUT_SECONDS } from "../plan/options.js";
import { newRecord, next } from "../record/next.js";
import { readRecords } from "../record/store.js";
import type { InstallationState } from "./state.js";

/** Those objects of the state's inventory that still have the package's label. */
export async function survivorsOf(cluster: Cluster, state: InstallationState): Promise<KubeObject[]> {
  const objects = await Promise.all(state.inventory.map((ref) => cluster.get(ref)));
  return objects
    .filter((object) => object !== undefined)
    .filter((object) => ownersOf(object).includes(state.package) && !object.metadata.deletionTimestamp);
}

/** Where no object says which version ran, only the state can stop a jump to another. */
export async function refuseJump(cluster: Cluster, state: InstallationState, target: unknown): Promise<void> {
  if (state.version === undefined || state.version === target) return;
  if ((await survivorsOf(cluster, state)).every(isNamespace)) return;
  throw new OlmError(
    `The cluster record of ${state.package} is lost, and no object tells its version, so the update would go from ${state.version} to ${String(target)} unchecked. Set version: "${state.version}" for one update.`,
  );
}

/** Enough of a bundle to tell who needs it. */
function releaseFrom({ package: name, version = "" }: InstallationState, objects: readonly KubeObject[]): Release {
  const properties = (objects.filter(isCrd) as Crd[]).flatMap(({ spec: { group, names, versions } }) =>
    versions.map((each): Property => ({ type: "olm.gvk", value: { group, kind: names.kind, version: each.name } })),
  );
  return { name: `${name}.v${version}`, version, digest: "", source: { directory: "" }, properties };
}

/**
 * The record that a removal needs, from the state and the objects' labels. `undefined` where nothing is left, or where
 * `found` is a record with a history of its own.
 */
export async function recordFromState(
  cluster: Cluster,
  state: InstallationState,
  found: ExtensionRecord | undefined,
): Promise<ExtensionRecord | undefined> {
  // A URN has no organization.
  const [, stack, project] = /^urn:pulumi:(.*?)::(.*?)::/.exec(state.messagesTo) ?? [];
  const isOurs = (owner: string): boolean => owner === state.owner || owner.endsWith(`/${project}/${stack}`);
  if (found && (found.installed || found.inventory.length > 0 || !isOurs(found.owner))) return undefined;
  const [survivors, labelled] = await Promise.all([
    survivorsOf(cluster, state),
    labelledObjects(cluster, state.package),
  ]);
  if (survivors.length + labelled.length === 0) return undefined;
  const owner =
    state.owner ??
    (await readRecords(cluster)).records.map((record) => record.owner).find(isOurs) ??
    `organization/${project}/${stack}`;
  // No mark says whether another stack has taken the extension over since, so this removal deletes no data.
  const listed = state.inventory
    .filter((entry) => survivors.some((live) => keyOf(live) === keyOf(entry)))
    .map((entry): InventoryEntry => ({ ...entry, recovered: entry.prerequisite }));
  // An older release's state doesn't say whether its CRDs may go.
  const { crdsOnRemove = "keep", timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = state.removal ?? {};
  const { inventory } = next(
    { ...newRecord(state.package, owner, state.token), inventory: listed },
    { is: "recovered", objects: labelled },
  );
  const record = found ?? newRecord(state.package, owner, state.token);
  return {
    ...next(record, { is: "rebuilt", rebuilt: { installed: releaseFrom(state, survivors), inventory } }),
    installation: { token: state.token, claim: record.claim, owner: record.owner },
    removal: { ...state.removal, timeoutSeconds, crdsOnRemove: crdsOnRemove === "keep" ? "keep" : "deleteIfUnused" },
  };
}
