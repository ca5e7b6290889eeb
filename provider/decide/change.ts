import { storageVersion } from "../crd/crd.js";
import { warning } from "../model/findings.js";
import { mergePlain } from "../k8s/merge.js";
import { describe, isCrd, keyOf, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { isApply, isDeletion, refuse, type Action } from "../model/action.js";
import { certificateIn, secretRefOf, type IssuedCertificate } from "../model/certificates.js";
import type { Declared, Desired, Hop } from "../model/change.js";
import { managedKeys, withoutKeys } from "../k8s/data-keys.js";
import { ownedFields } from "../k8s/managed-fields.js";
import type { JsonObject } from "../common/json.js";
import { emptyingPatch, type HelmRelease } from "../takeover/helm/release.js";
import { isWorkload, routesToPods, holdsVolumes, rulesFor } from "../k8s/kinds.js";
import type { Crd } from "../k8s/types.js";
import { seen, valueOf, type LiveState, type Observed, type Seen } from "../model/live.js";
import type { OlmHoldings } from "../model/olm.js";
import { isRenewalDue, type ExtensionRecord } from "../model/record.js";
import { newRecord, next } from "../record/next.js";
import { decideApply, stagesOf } from "./apply.js";
import { actionsOf, HANDOVER_STEPS, retiredBy } from "../takeover/olm/decide.js";
import type { DecisionContext } from "./ownership.js";
import { decideRemovals, pruningPolicy } from "./remove.js";

/** All that a change's decisions need, as `observeChange` reads it. */
export interface ChangeState extends DecisionContext {
  readonly live: LiveState;
  readonly desired: ReadonlyMap<Declared, Desired>;
  /** Objects with the extension's label that its record doesn't list. */
  readonly recovered: readonly KubeObject[];
  readonly adoption?: Seen<Adopted>;
  /** What OLM has for a package that is about to be adopted. */
  readonly olm?: OlmHoldings;
}

/** What an adoption finds besides the objects that it takes. */
export interface Adopted {
  /** The Deployments that run the operator's image. */
  readonly copies: readonly KubeObject[];
  readonly releases: readonly HelmRelease[];
}

/** Helm's record goes last: it is how a later run would find what a killed one left. */
export function retirementOrder({ leftovers, revisions }: HelmRelease): KubeObject[] {
  return [...leftovers.filter(routesToPods), ...leftovers.filter(isWorkload), ...revisions];
}

/** What becomes of an object of the Helm release that an adoption retires. */
export function decideRetirement(found: KubeObject, observed: Observed): Action {
  const [ref, live] = [refOf(found), valueOf(observed.live)];
  if (observed.live.is === "unknown") return refuse(ref, "object-unremovable", observed.live.why);
  if (!live || live.metadata.uid !== found.metadata.uid) return { do: "leave", ref };
  if (rulesFor(live).holds === "keys") {
    const patch = emptyingPatch(live);
    return patch ? { do: "patch", ref, live, patch } : { do: "leave", ref };
  }
  if (holdsVolumes(live))
    return {
      do: "leave",
      ref,
      because: "it may hold data",
      warning: warning("object-kept", `Helm's ${describe(live)} is kept, as it may hold data.`),
    };
  return { do: "delete", ref, live };
}

/** Only an update issues certificates, so until then a placeholder stands for one that is missing or due. */
function certificatesOf(hop: Hop, record: ExtensionRecord, live: LiveState): IssuedCertificate[] {
  return hop.certificates.map((request) => {
    const secret = isRenewalDue(record) ? undefined : valueOf(live.get(keyOf(secretRefOf(request)))?.live);
    return { ...(certificateIn(secret) ?? { certificate: "new", key: "new", ca: "new" }), request };
  });
}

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

/**
 * Every action of a change, hop by hop, as it would go if nothing changed meanwhile. The update decides each of them
 * again, with the same functions, on what it observes just before.
 */
export function decideChange(state: ChangeState): Action[] {
  const { change, desired, olm } = state;
  const live = new Map([
    ...(olm?.objects ?? []).map((object): [string, Observed] => [keyOf(object), { live: seen(object) }]),
    ...state.live,
  ]);
  let record = next(state.record ?? newRecord(change.package, change.owner, ""), {
    is: "recovered",
    objects: state.recovered,
  });
  const actions: Action[] = [];
  const observedOf = (ref: KubeObject | ObjectRef): Observed => live.get(keyOf(ref)) ?? { live: { is: "absent" } };
  const take = (action: Action): KubeObject | undefined => {
    const after = projected(action, observedOf(action.ref));
    actions.push(action);
    live.set(keyOf(action.ref), after);
    record = next(record, {
      is: "executed",
      action: action.do === "unserve" ? { ...action, entry: null } : action,
      result: valueOf(after.live),
    });
    return valueOf(after.live);
  };
  if (olm) HANDOVER_STEPS.flatMap((step) => actionsOf(step, olm)).forEach(take);
  for (const hop of change.hops) {
    const certificates = certificatesOf(hop, record, live);
    const resumes = record.underway !== undefined;
    record = next(record, { is: "hop-started", change, hop });
    for (const declared of stagesOf(hop.objects).flatMap(({ objects }) => objects)) {
      const wanted = desired.get(declared) as Desired;
      const action = decideApply({ ...state, record, hop, certificates, resumes }, wanted, observedOf(declared.object));
      const object = take(action);
      if (object && needsWaiting(action)) record = next(record, { is: "ready", object });
    }
    record = next(record, { is: "hop-succeeded", change, hop, retired: retiredBy(hop, olm) });
    const stale = record.inventory.filter((entry) => entry.state === "Stale");
    decideRemovals({ record, reason: "prune", crds: pruningPolicy(change) }, stale, live).forEach(take);
  }
  const retired = valueOf(state.adoption)?.releases.flatMap(retirementOrder) ?? [];
  return [...actions, ...retired.map((found) => decideRetirement(found, { live: seen(found) }))];
}

/** Whether the action leaves an object of ours, whose readiness is then awaited and recorded. */
export function needsWaiting({ entry }: Action): boolean {
  return entry != null && entry.state !== "Existing";
}

export function liveIn({ live }: Pick<ChangeState, "live">, object: KubeObject | ObjectRef): KubeObject | undefined {
  return valueOf(live.get(keyOf(object))?.live);
}
