import { withEncodedData } from "../k8s/apply-quirks.js";
import { holdsVolumes, isJob, rulesFor } from "../k8s/kinds.js";
import { mergePlain } from "../k8s/merge.js";
import { describe, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { refuse, refuseUnread, type Action } from "../model/action.js";
import type { Change, Declared, Hop } from "../model/change.js";
import { valueOf, type Observed } from "../model/live.js";
import { Annotation, annotationOf, isOwnedBy, otherOwners, withOwners } from "../model/marks.js";
import type { ExtensionRecord } from "../model/record.js";

/** Which of its hooks a hop runs. A repair runs none, and neither does the takeover of a release as it is. */
export function occasionOf(
  change: Change,
  hop: Hop,
  before: ExtensionRecord | undefined,
): "install" | "upgrade" | undefined {
  if (before?.installed) {
    const isRepair = before.installed.digest === hop.release.digest && before.content === change.content;
    return isRepair ? undefined : "upgrade";
  }
  return change.running ? (change.running.differs ? "upgrade" : undefined) : "install";
}

/** Hooks never delete what holds other objects or data, whatever their policy. */
function isDisposable(live: KubeObject): boolean {
  return rulesFor(live).holds !== "objects" && !holdsVolumes(live);
}

/** A hook is created anew each time. `mayTakeOver`: a namesake that isn't ours may be an earlier installer's hook. */
export function decideHook(
  owner: string,
  declared: Declared,
  content: KubeObject,
  observed: Observed,
  mayTakeOver: boolean,
): Action {
  const ref = refOf(content);
  if (observed.live.is === "unknown") return refuseUnread(ref, observed.live.why);
  const live = valueOf(observed.live);
  const isKept = annotationOf(live, Annotation.keptFor) === owner;
  if (live && !isOwnedBy(live, owner) && !isKept && !mayTakeOver)
    return refuse(
      ref,
      "object-not-ours",
      `${describe(ref)} already exists and isn't ours. Take it over with adopt: true.`,
    );
  // The Job could vanish before its result is seen. It is deleted once it has succeeded instead.
  const object = withOwners(
    withEncodedData(isJob(content) ? mergePlain(content, { spec: { ttlSecondsAfterFinished: null } }) : content),
    [...otherOwners(live, owner), owner],
  );
  const verb = !live || live.metadata.deletionTimestamp ? "create" : isDisposable(live) ? "recreate" : "update";
  return {
    do: verb,
    ref,
    object,
    live,
    declared,
    entry: { hook: true, state: "Ready", secret: declared.secret || undefined },
  };
}

export function decideHookDeletion(owner: string, ref: ObjectRef, { live: read }: Observed): Action {
  const live = valueOf(read);
  return live && isOwnedBy(live, owner) && isDisposable(live) ? { do: "delete", ref, live } : { do: "leave", ref };
}
