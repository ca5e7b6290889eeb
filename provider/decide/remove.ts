import { someOf } from "../common/plural.js";
import { holdsOthersKeys, holdsVolumes, isNamespace, isWorkload, routesToPods, rulesFor } from "../k8s/kinds.js";
import { otherDeclarer } from "../k8s/managed-fields.js";
import { describe, gvkOf, isCrd, keyOf, refOf, type KubeObject } from "../k8s/objects.js";
import { usesClass } from "../k8s/pods.js";
import { isTrue, type Crd } from "../k8s/types.js";
import { isDeletion, refuse, type Action, type PatchAction } from "../model/action.js";
import { holdsOlmCa } from "../model/certificates.js";
import type { Change } from "../model/change.js";
import { fencingPatch, isFenced } from "../model/crd-fence.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { seen, valueOf, type LiveState, type Observed } from "../model/live.js";
import {
  Annotation,
  annotationOf,
  csvOwning,
  foreignOwner,
  isOwnedBy,
  otherOwners,
  OWNER_PREFIX,
} from "../model/marks.js";
import { entryFor, type CrdPolicy, type ExtensionRecord, type InventoryEntry } from "../model/record.js";
import { keptCrd } from "./kept-crd.js";

export interface RemovalContext {
  readonly record: ExtensionRecord;
  /** `prune`: the extension stays, and no longer declares the object. */
  readonly reason: "prune" | "rollback" | "uninstall";
  readonly crds: CrdPolicy;
  /** For a rollback: the keys of what this run saw absent and then created. It deletes nothing else. */
  readonly created?: ReadonlySet<string>;
  /** The UIDs of what this removal has deleted so far. */
  readonly deleted: ReadonlySet<string>;
}

/** Entries in the order of their removal. Each wave is gone before the next one starts. */
export function wavesOf(entries: readonly InventoryEntry[], live: LiveState): InventoryEntry[][] {
  const ownGroups = entries.filter(isCrd).map(({ name }) => name.slice(name.indexOf(".") + 1));
  const waves: ((entry: InventoryEntry) => boolean)[] = [
    // Custom resources and CRDs go while the operator still runs and can finish its finalizers.
    (entry) => ownGroups.includes(gvkOf(entry).group),
    isCrd,
    routesToPods,
    isWorkload,
    // Before the roles that feed them, or Kubernetes may recreate one as it updates its rules.
    (entry) => valueOf(live.get(keyOf(entry))?.live)?.aggregationRule !== undefined,
    (entry) => !isNamespace(entry) && !rulesFor(entry).namedBy && !entry.generated,
    // After whatever of ours uses them, or may need their generated values.
    (entry) => !isNamespace(entry),
    isNamespace,
  ];
  const byWave = Map.groupBy(entries, (entry) => waves.findIndex((takes) => takes(entry)));
  return waves.flatMap((_, index) => (byWave.has(index) ? [byWave.get(index) ?? []] : []));
}

/** The contents that would be lost. What is owned by an object that we have deleted is only waiting to be collected. */
function occupants(holder: KubeObject, contents: readonly KubeObject[], deleted: ReadonlySet<string>): KubeObject[] {
  return contents.filter(({ metadata: { uid = "", deletionTimestamp, ownerReferences = [] } }) => {
    const follows =
      (isNamespace(holder) || rulesFor(holder).holds === "keys") &&
      ownerReferences.length > 0 &&
      ownerReferences.every((owner) => deleted.has(owner.uid));
    return !deletionTimestamp && !deleted.has(uid) && !follows;
  });
}

function hasMoved({ inventory }: ExtensionRecord, { kind, name, namespace }: InventoryEntry): boolean {
  return inventory.some(
    (other) => other.kind === kind && other.name === name && other.namespace !== namespace && other.state !== "Stale",
  );
}

/** Why the program couldn't make the object again as it is. */
function dataIn(entry: InventoryEntry, live: KubeObject): string | undefined {
  const { holds } = rulesFor(live);
  if (holdsOthersKeys(live)) return "something else has written to it";
  // A prerequisite without a digest of its fields is `createOnly`, so the program may no longer have its content.
  const isCreateOnly = entry.fields === undefined && !entry.declaredWhole;
  const irreplaceable = entry.prerequisite && (holds === "unknown" || (holds === "keys" && isCreateOnly));
  return holdsVolumes(live) || irreplaceable ? "it may hold data" : undefined;
}

/** A database's password exists nowhere else, and a new one wouldn't open its volume. A certificate can be issued again. */
function volumesNeeding(
  live: KubeObject,
  claims: Observed["claims"],
  deleted: ReadonlySet<string>,
): string | undefined {
  if (!claims || live.type === "kubernetes.io/tls") return undefined;
  const lead = "its chart has generated its values";
  if (claims.is === "unknown") return `${lead}, and we can't tell whether a volume needs them: ${claims.why}`;
  const staying = occupants(live, valueOf(claims) ?? [], deleted);
  return staying.length > 0 ? `${lead}, and the data in ${someOf(staying.map(describe), 3)} may need them` : undefined;
}

function reasonToKeep(
  context: RemovalContext,
  entry: InventoryEntry,
  live: KubeObject,
  { contents, claims, olmOwner }: Observed,
): string | undefined {
  const { holds, namedBy } = rulesFor(live);
  const { leavesBehind } = context.record;
  if (isCrd(live) && context.crds === "keep") return 'crdsOnRemove is "keep"';
  const isAskedFor = context.reason === "rollback" || (isCrd(live) && context.crds === "delete");
  if (annotationOf(live, "helm.sh/resource-policy") === "keep" && context.record.installed?.helm && !isAskedFor)
    return "its chart says helm.sh/resource-policy: keep";
  if (olmOwner?.is === "present") return `OLM's ${olmOwner.value} owns it too`;
  if (olmOwner?.is === "unknown") return `we can't tell whether OLM owns it too: ${olmOwner.why}`;
  if (csvOwning(live) !== undefined) return `OLM's ${csvOwning(live)} owns it too`;
  if (entry.fromOlm && holdsOthersKeys(live) && !holdsOlmCa(live))
    return "it came from OLM, and something else has written to it";
  if (entry.recovered && (holds !== undefined || holdsVolumes(live)) && !isNamespace(live))
    return "the record that said what it was for has been lost";
  const serves = !isNamespace(live) && !routesToPods(live) && (entry.prerequisite ?? !isWorkload(live));
  if (leavesBehind === "an adopted operator" && serves) return "the operator whose adoption didn't finish may need it";
  const declarer = isNamespace(live) && (foreignOwner(live) ?? otherDeclarer(live));
  if (declarer) return `${declarer} declares it too`;
  // A rollback deletes only the class that its own run created.
  if (namedBy && context.reason !== "rollback") {
    if (contents?.is === "unknown") return `we can't tell whether it is in use: ${contents.why}`;
    const users = occupants(live, valueOf(contents) ?? [], context.deleted).filter((each) => usesClass(each, live));
    return users.length > 0 ? `it is used by ${someOf(users.map(describe), 5)}` : undefined;
  }
  if (holds === "objects") {
    if (contents?.is !== "present")
      return `we can't tell whether it is empty: ${contents?.is === "unknown" ? contents.why : "it wasn't read"}`;
    const takesObjects = isCrd(live) && context.crds === "delete";
    const held = occupants(live, contents.value, context.deleted).filter(
      (object) => !takesObjects || annotationOf(object, Annotation.operandRetained),
    );
    return held.length > 0 ? `it holds ${someOf(held.map(describe), 5)}` : undefined;
  }
  if (entry.generated && leavesBehind)
    return "its chart has generated its values, and the custom resources that stay may need those";
  const needed = volumesNeeding(live, claims, context.deleted);
  if (needed) return needed;
  const data = dataIn(entry, live);
  if (data && leavesBehind) return `${data}, and the custom resources that stay may need that`;
  // A prerequisite that leaves the list was asked to go. Whatever else an update drops, nobody has asked to lose.
  const moved = hasMoved(context.record, entry);
  if (context.reason !== "prune" || (entry.prerequisite && !moved)) return undefined;
  return data && moved && !holdsOthersKeys(live) ? "its data can't move to another namespace" : data;
}

function release(owner: string, live: KubeObject, keptFor?: string): PatchAction {
  const metadata = {
    labels: { [OWNER_PREFIX + owner]: null },
    annotations: keptFor && { [Annotation.keptFor]: keptFor },
  };
  return { do: "release", ref: refOf(live), live, entry: null, patch: { metadata } };
}

function keep({ record, reason }: RemovalContext, live: KubeObject, because: string, observed: Observed): PatchAction {
  const outlook = isWorkload(live) ? " It runs until you delete it." : "";
  const keeps = `pulumi-olm keeps ${describe(live)}, because ${because}.${outlook}`;
  const told =
    reason !== "prune"
      ? warning("object-kept", keeps)
      : isCrd(live)
        ? warning("crd-no-longer-shipped", `Though the new version no longer ships it, ${keeps}`)
        : warning("object-kept", `Though it is no longer declared, ${keeps}`);
  const findings = reason === "prune" ? [told] : [];
  const action = { ...release(record.package, live, record.package), because, warning: told, findings };
  return isCrd(live) ? keptCrd(action, observed) : action;
}

/** Deleting a CRD with its objects must not take an Operand that another stack has created since the removal began. */
function foreignOperands(
  { owner, package: name }: ExtensionRecord,
  crd: KubeObject,
  objects: readonly KubeObject[],
): Finding[] {
  const byStack = Map.groupBy(objects, (object) => annotationOf(object, Annotation.operandStack) ?? owner);
  byStack.delete(owner);
  return [...byStack].map(([stack, operands]) =>
    blocker(
      "operand-of-other-stack",
      `${name} can't be removed with crdsOnRemove: "delete", as CRD ${crd.metadata.name} holds Operands of stack ${stack}: ${someOf(operands.map(describe), 5)}. Remove them there first, or set another crdsOnRemove and run \`pulumi up\`.`,
    ),
  );
}

/** A run that was killed while it created an operand leaves one that Pulumi's state doesn't list. */
function isUnlistedOperand({ package: name, owner }: ExtensionRecord, object: KubeObject): boolean {
  return (
    annotationOf(object, Annotation.operandPending) === name && annotationOf(object, Annotation.operandStack) === owner
  );
}

function decideFate(context: RemovalContext, entry: InventoryEntry, observed: Observed): Action {
  const { record, reason, created } = context;
  const ref = refOf(entry);
  if (observed.live.is === "unknown") {
    const text = `${describe(ref)} can't be removed, and the next run will try again: ${observed.live.why}`;
    return refuse(ref, "object-unremovable", text);
  }
  const live = valueOf(observed.live);
  if (!live || !isOwnedBy(live, record.package, entry)) return { do: "leave", ref, entry: null };
  const contents = valueOf(observed.contents) ?? [];
  const unlisted =
    reason === "uninstall" &&
    contents.find((object) => isUnlistedOperand(record, object) && !context.deleted.has(object.metadata.uid ?? ""));
  if (unlisted) return { do: "delete", ref: refOf(unlisted), live: unlisted, preparatory: true };
  if (otherOwners(live, record.package).length > 0) return release(record.package, live);
  // An earlier run has adopted it, so it still needs what that run made, and only its entry says so.
  if (entry.adopted && reason === "rollback" && isWorkload(live)) return { do: "leave", ref, live };
  if (entry.adopted) return { ...release(record.package, live, record.package), because: "it was there before us" };
  const deletion = { do: "delete", ref, live, entry: null } as const;
  if (live.metadata.deletionTimestamp) return deletion;
  if (created && !created.has(keyOf(ref))) return { do: "leave", ref, live };
  const because = reasonToKeep(context, entry, live, observed);
  if (because !== undefined) {
    const isAlwaysKept = isCrd(live) && context.crds === "keep";
    const unsure =
      !isAlwaysKept && [observed.olmOwner, observed.contents, observed.claims].some((read) => read?.is === "unknown");
    return { ...keep(context, live, because, observed), unsure };
  }
  const data = reason === "prune" && record.protected ? dataIn(entry, live) : undefined;
  if (data)
    return refuse(
      ref,
      "object-protected",
      `${describe(ref)} is no longer declared, and protect forbids its deletion, as ${data}. Declare it again, or run this update without protect.`,
    );
  if (!isCrd(live)) {
    const issued = isNamespace(live) || rulesFor(live).namedBy ? [] : contents;
    return { ...deletion, leftovers: issued.filter((each) => !entryFor(record, each)) };
  }
  const findings = context.crds === "delete" ? foreignOperands(record, live, contents) : [];
  if (findings.length > 0) return { do: "refuse", ref, findings };
  // With "delete" the CRD must stay served, or the operator couldn't finish the finalizers of its objects.
  const takesObjects = context.crds !== "delete" && isTrue(live, "Established") && !isFenced(live);
  if (!takesObjects) return deletion;
  return { do: "unserve", ref, live, patch: fencingPatch(live as Crd) };
}

/** What pruning, a rollback or a removal does with one object of the inventory. */
export function decideRemoval(context: RemovalContext, entry: InventoryEntry, observed: Observed): Action {
  const action = decideFate(context, entry, observed);
  const live = valueOf(observed.live);
  // One that is left is looked at too, as a removal that was killed may have let go of it already.
  const stays = live && isCrd(live) && (action.do === "release" || action.do === "leave");
  if (!stays || context.reason !== "uninstall" || !observed.contents) return action;
  const held = valueOf(observed.contents);
  return !held || occupants(live, held, context.deleted).length > 0 ? { ...action, leavesObjects: true } : action;
}

/** A class's users as the actions before this removal leave them. */
function withUsersAsOf(live: LiveState, entry: InventoryEntry): Observed {
  const observed = live.get(keyOf(entry)) ?? { live: seen<KubeObject>(undefined) };
  const users = rulesFor(entry).namedBy && valueOf(observed.contents);
  return users
    ? { ...observed, contents: seen(users.map((each) => valueOf(live.get(keyOf(each))?.live) ?? each)) }
    : observed;
}

/** Every action of a removal, as it would go if nothing changed meanwhile. */
export function decideRemovals(
  context: Omit<RemovalContext, "deleted">,
  entries: readonly InventoryEntry[],
  live: LiveState,
  leavingOperands: readonly KubeObject[] = [],
): Action[] {
  const deleted = new Set(leavingOperands.map(({ metadata }) => metadata.uid ?? ""));
  let { record } = context;
  const actionsFor = (entry: InventoryEntry): Action[] => {
    const action = decideRemoval({ ...context, record, deleted }, entry, withUsersAsOf(live, entry));
    if (action.leavesObjects) record = { ...record, leavesBehind: record.leavesBehind ?? "custom resources" };
    if (isDeletion(action)) deleted.add(action.live.metadata.uid ?? "");
    return action.do === "delete" && action.preparatory ? [action, ...actionsFor(entry)] : [action];
  };
  return wavesOf(entries, live).flat().flatMap(actionsFor);
}

export function pruningPolicy({ removal }: Change): CrdPolicy {
  return removal.crdsOnRemove === "keep" ? "keep" : "deleteIfUnused";
}
