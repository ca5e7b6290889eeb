import { migrationOf } from "../crd/migration.js";
import { restoredCrd, withoutConversion } from "../crd/served-versions.js";
import { isJob, mayRecreate } from "../k8s/kinds.js";
import { ownedFields, ownedPart, unionOfFields } from "../k8s/managed-fields.js";
import { isCrd, refOf, type KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import { refuse, type Action } from "../model/action.js";
import { isFenced, withoutFence } from "../model/crd-fence.js";
import { valueOf, type Observed } from "../model/live.js";
import { isOwnedBy, ownersOf } from "../model/marks.js";
import type { InventoryEntry } from "../model/record.js";
import { fieldsDigest, hasRecordedFields } from "../model/recorded-fields.js";
import { displacedBy } from "./rival-fields.js";
import { withoutKeysEditedSince } from "./shipped-keys.js";
import { decideWrite, refuseRecreation } from "./write.js";

/** An object as it was before a hop first wrote to it. */
export interface Snapshot {
  readonly before: KubeObject;
  readonly entry?: InventoryEntry;
}

/** What we had applied, and the edits that the hop has since overwritten or displaced, at their edited values. */
function withEdits(before: KubeObject, live: KubeObject): KubeObject {
  const displaced = displacedBy(ownedPart(live), before)?.fields ?? {};
  return ownedPart(before, [ownedFields(live), displaced].reduce(unionOfFields, ownedFields(before)));
}

/** How a rollback undoes a hop's writes to an object that was there before it. None of this deletes data. */
export function decideRestore(owner: string, { before: found, entry }: Snapshot, observed: Observed): Action {
  const ref = refOf(found);
  if (observed.live.is === "unknown") return refuse(ref, "object-unreadable", observed.live.why);
  const live = valueOf(observed.live);
  // The fence of a removal that was cut short would hide the custom resources that the hop has let in.
  const open = isCrd(found) && isFenced(found) ? withoutConversion(withoutFence(found as Crd)) : found;
  const before = live && isCrd(live) ? restoredCrd(open, live) : found;
  // A Job is not run again. An object that we only joined is given up with what the hop added.
  const wasOurs = isOwnedBy(before, owner, entry);
  if (isJob(before) || (!wasOurs && ownersOf(before).length > 0)) return { do: "leave", ref };
  if (!wasOurs) {
    const { immutable } = observed;
    if (live && immutable !== undefined && !mayRecreate(live)) return refuseRecreation(live, immutable);
    const migration = live && isCrd(live) ? migrationOf(live, before) : undefined;
    return { do: "restore", ref, object: before, live, migration, recreate: immutable !== undefined, entry: null };
  }
  const fields = fieldsDigest(before, entry);
  const edited = !entry || !hasRecordedFields(before, entry);
  const facts = { digest: undefined, template: undefined, pullSecrets: undefined, trusts: undefined, ...entry };
  // The edits become fields of ours, and must still count as drift.
  const tracking = edited
    ? { entry: { ...facts, fields: entry?.fields && fields } }
    : { entry: facts, tracksFields: true };
  return decideWrite(
    owner,
    live
      ? withoutKeysEditedSince(entry?.fields === fields ? ownedPart(before) : withEdits(before, live), live)
      : ownedPart(before),
    observed,
    tracking,
  );
}
