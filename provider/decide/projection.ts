import type { JsonObject } from "../common/json.js";
import { storageVersion } from "../crd/crd.js";
import { managedKeys, withoutKeys } from "../k8s/data-keys.js";
import { rulesFor } from "../k8s/kinds.js";
import { ownedFields } from "../k8s/managed-fields.js";
import { mergePlain } from "../k8s/merge.js";
import { isCrd, keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import { isApply, isDeletion, type Action } from "../model/action.js";
import { seen, valueOf, type LiveState, type Observed } from "../model/live.js";
import type { ExtensionRecord } from "../model/record.js";
import { next, type RecordEvent } from "../record/next.js";
import type { HopFacts } from "./apply.js";

/** The object as the next hop will find it. */
function projected(action: Action, observed: Observed): Observed {
  const { autoscaled, contents } = observed;
  if (isDeletion(action)) return { live: { is: "absent" } };
  if (action.do === "join" || action.do === "release")
    return { live: seen(mergePlain(action.live, action.patch)), contents };
  if (action.do === "patch" && observed.live.is !== "unknown")
    return { ...observed, live: seen(mergePlain(valueOf(observed.live) ?? action.live, action.patch)) };
  if (!isApply(action)) return observed;
  const { object } = action;
  const old = action.do === "create" || action.do === "recreate" ? undefined : action.live;
  const { migration } = action;
  const kept = migration ? [migration.to] : ((old as Crd | undefined)?.status?.storedVersions ?? []);
  const status = isCrd(object) && {
    storedVersions: [...new Set([...kept, storageVersion(object)])],
    conditions: [{ type: "Established", status: "True" }],
  };
  const { uid = keyOf(object), managedFields } = old?.metadata ?? {};
  const metadata = { ...object.metadata, uid, managedFields: action.managedFields?.slice() ?? managedFields };
  const others = old && rulesFor(old).holds === "keys" ? withoutKeys(old, managedKeys(ownedFields(old))) : undefined;
  const data =
    others &&
    mergePlain<JsonObject>(
      { data: others.data, binaryData: others.binaryData },
      { data: object.data, binaryData: object.binaryData },
    );
  return { autoscaled, live: seen({ ...object, ...data, metadata, status }), contents: old ? contents : seen([]) };
}

/** The cluster and the record as a rollout would leave them, if nothing else changed meanwhile. */
export class Projection {
  readonly live: Map<string, Observed>;
  readonly actions: Action[] = [];
  /** Of the hop that is under way. */
  hop: HopFacts = { certificates: [] };

  constructor(
    public record: ExtensionRecord,
    live: LiveState,
  ) {
    this.live = new Map(live);
  }

  observe(subject: KubeObject | ObjectRef): Observed {
    return this.live.get(keyOf(subject)) ?? { live: { is: "absent" } };
  }

  note(event: RecordEvent): void {
    this.record = next(this.record, event);
  }

  /** Gives the object afterwards. */
  take(action: Action): KubeObject | undefined {
    const after = projected(action, this.observe(action.ref));
    const result = valueOf(after.live);
    this.actions.push(action);
    this.live.set(keyOf(action.ref), after);
    this.note({ is: "executed", action: action.do === "unserve" ? { ...action, entry: null } : action, result });
    return result;
  }
}
