import { isDeepStrictEqual } from "node:util";
import { droppedStoredVersions, servedVersions, storageVersion, versionNamed } from "../checks/schema/crd.js";
import { irreversibleChange } from "../checks/schema/stored-versions.js";
import { warning } from "../common/findings.js";
import { describe, isCrd, refOf, type KubeObject } from "../common/objects.js";
import { refuse, type Action } from "../model/action.js";
import { hasConversionWebhook, NO_CONVERSION } from "../model/apply-quirks.js";
import { isJob, mayRecreate } from "../model/kinds.js";
import type { Crd } from "../model/kubernetes.js";
import { valueOf, type Observed } from "../model/live.js";
import { fieldsDigest, hasRecordedFields, ownedFields, ownedPart, unionOfFields } from "../model/managed-fields.js";
import { isOwnedBy, ownersOf } from "../model/marks.js";
import type { InventoryEntry } from "../model/record.js";
import { displacedBy } from "./rival-fields.js";
import { decideWrite, refuseRecreation } from "./write.js";

/** An object as it was before a hop first wrote to it. */
export interface Snapshot {
  readonly before: KubeObject;
  readonly entry?: InventoryEntry;
}

function keepNewForm(before: KubeObject, live: KubeObject, because: string): Action {
  const kept = {
    ref: refOf(live),
    live,
    entry: { fields: undefined },
    warning: warning("crd-keeps-newer-form", `${describe(live)} keeps its new form: ${because}`),
  };
  const [old, current] = [(before as Crd).spec.versions, (live as Crd).spec.versions];
  // The restored operator asks for the versions that the hop dropped, and only its storage version holds all it writes.
  const versions = [...current, ...old.filter(({ name }) => !versionNamed(live, name))].map((version) => ({
    ...version,
    served: version.served || servedVersions(before).includes(version.name),
    storage: version.name === storageVersion(before),
  }));
  // The failed version's conversion webhook is about to go.
  const conversion = hasConversionWebhook(before) ? { conversion: (before as Crd).spec.conversion } : NO_CONVERSION;
  const spec = {
    ...(hasConversionWebhook(live) && conversion),
    ...(!isDeepStrictEqual(versions, current) && { versions }),
  };
  return Object.keys(spec).length > 0 ? { ...kept, do: "patch", patch: { spec } } : { ...kept, do: "leave" };
}

/** What we had applied, and the edits that the hop has since overwritten or displaced, at their edited values. */
function withEdits(before: KubeObject, live: KubeObject): KubeObject {
  const displaced = displacedBy(ownedPart(live), before)?.fields ?? {};
  return ownedPart(before, [ownedFields(live), displaced].reduce(unionOfFields, ownedFields(before)));
}

/** How a rollback undoes a hop's writes to an object that was there before it. None of this deletes data. */
export function decideRestore(owner: string, { before, entry }: Snapshot, observed: Observed): Action {
  const ref = refOf(before);
  if (observed.live.is === "unknown") return refuse(ref, "object-unreadable", observed.live.why);
  const live = valueOf(observed.live);
  // A Job is not run again. An object that we only joined is given up with what the hop added.
  const wasOurs = isOwnedBy(before, owner, entry);
  if (isJob(before) || (!wasOurs && ownersOf(before).length > 0)) return { do: "leave", ref };
  if (live && isCrd(live)) {
    const stored = droppedStoredVersions(live, before).length > 0 ? "it has a new stored version." : undefined;
    const because = irreversibleChange(before, live) ?? stored;
    if (because) return keepNewForm(before, live, because);
  }
  if (!wasOurs) {
    const { immutable } = observed;
    if (live && immutable !== undefined && !mayRecreate(live)) return refuseRecreation(live, immutable);
    return { do: "restore", ref, object: before, live, recreate: immutable !== undefined, entry: null };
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
    live && entry?.fields !== fields ? withEdits(before, live) : ownedPart(before),
    observed,
    tracking,
  );
}
