// The order of a rollout is written here and nowhere else. The preview, the update and the permissions all read it.
import { stagesOf } from "../decide/apply.js";
import { pruningPolicy } from "../decide/remove.js";
import { isNamespace, rulesFor } from "../k8s/kinds.js";
import { keyOf } from "../k8s/objects.js";
import type { Declared, Hop } from "../model/change.js";
import { hookStoreRef } from "../model/hooks.js";
import { valueOf } from "../model/live.js";
import type { OlmHoldings } from "../model/olm.js";
import { entryFor, type ExtensionRecord, type InventoryEntry } from "../model/record.js";
import { apply } from "../steps/apply.js";
import { issueCertificates } from "../steps/certificates.js";
import { gate } from "../steps/gate.js";
import { settleValues } from "../steps/generated.js";
import { deleteHooks, hooks } from "../steps/hooks.js";
import { begin, commit, prepare } from "../steps/hop.js";
import { remove } from "../steps/remove.js";
import { awaitLastRun, awaitResources, noteReadyResources } from "../steps/resources-ready.js";
import type { ChangeState, Step } from "../steps/step.js";
import { verify } from "../steps/verify.js";
import { noteReleases, retireRelease } from "../takeover/helm/steps.js";
import type { FormerOwners } from "../takeover/observe.js";
import { takeOverFromOlm } from "../takeover/olm/steps.js";

function stepsOf(state: ChangeState, hop: Hop, olm: OlmHoldings | undefined): Step[] {
  const hasHooks = hop.objects.some(({ hook }) => hook);
  // A hook may need its namespace, a CRD or a Secret of the user's.
  const isEarly = ({ object, early, prerequisite }: Declared): boolean =>
    hasHooks && (early ?? (isNamespace(object) || (prerequisite !== undefined && rulesFor(object).holds === "keys")));
  const stages = (objects: readonly Declared[]): Step[] => stagesOf(objects).map((stage) => apply(state, hop, stage));
  const applying = [
    ...stages(hop.objects.filter(isEarly)),
    hooks(state, hop, "pre"),
    ...stages(hop.objects.filter((each) => !isEarly(each))),
    hooks(state, hop, "post"),
    verify(state, hop),
  ];
  const takeover = olm && takeOverFromOlm({ ...state, olm }, hop, applying);
  return [
    gate(state, hop),
    noteReadyResources(state, hop),
    takeover?.handOver,
    begin(state, hop),
    issueCertificates(state, hop),
    settleValues(state, hop),
    takeover?.trust,
    ...applying,
    takeover?.retire,
    commit(state, hop),
    remove((entry) => entry.state === "Stale", { reason: "prune", crds: pruningPolicy(state.change) }),
    awaitResources(state, hop),
  ].filter((step) => step !== undefined);
}

/** An install, an upgrade, a repair or an adoption. */
export function scriptOf(state: ChangeState & FormerOwners): Step[] {
  const releases = (valueOf(state.adoption)?.releases ?? []).filter(({ revisions }) => revisions.length > 0);
  return [
    prepare(state),
    noteReleases(state, releases),
    awaitLastRun(state),
    ...state.change.hops.flatMap((hop, at) => stepsOf(state, hop, at === 0 ? state.olm : undefined)),
    ...releases.map((release) => retireRelease(state, release)),
  ];
}

export function removalScript(
  record: ExtensionRecord,
  options: Omit<Parameters<typeof remove>[1], "reason" | "crds"> = {},
): Step[] {
  const removing = { ...options, reason: "uninstall", crds: record.removal?.crdsOnRemove ?? "deleteIfUnused" } as const;
  const store = entryFor(record, hookStoreRef(record.package, record.namespace));
  if (!store) return [remove(() => true, removing)];
  // The hooks change the cluster, so what was read before them is out of date.
  const afterHooks = { ...removing, justRead: undefined };
  const servesHooks = (entry: InventoryEntry): boolean =>
    entry.hook ?? (isNamespace(entry) || keyOf(entry) === keyOf(store));
  return [
    deleteHooks("pre-delete"),
    remove((entry) => !servesHooks(entry), afterHooks),
    deleteHooks("post-delete"),
    remove(() => true, afterHooks),
  ];
}
