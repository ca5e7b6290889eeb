// The order of a rollout is written here and nowhere else. The preview, the update and the permissions all read it.
import { stagesOf } from "../decide/apply.js";
import { pruningPolicy } from "../decide/remove.js";
import type { Hop } from "../model/change.js";
import { valueOf } from "../model/live.js";
import type { OlmHoldings } from "../model/olm.js";
import type { RemovalSettings } from "../model/record.js";
import { apply } from "../steps/apply.js";
import { issueCertificates } from "../steps/certificates.js";
import { gate } from "../steps/gate.js";
import { begin, commit, prepare } from "../steps/hop.js";
import { remove } from "../steps/remove.js";
import { awaitLastRun, awaitResources, noteReadyResources } from "../steps/resources-ready.js";
import type { ChangeState, Step } from "../steps/step.js";
import { verify } from "../steps/verify.js";
import type { FormerOwners } from "../takeover/former.js";
import { noteReleases, retireRelease } from "../takeover/helm/steps.js";
import { takeOverFromOlm } from "../takeover/olm/steps.js";

function stepsOf(state: ChangeState, hop: Hop, olm: OlmHoldings | undefined): Step[] {
  const applying = [...stagesOf(hop.objects).map((stage) => apply(state, hop, stage)), verify(state, hop)];
  const takeover = olm && takeOverFromOlm({ ...state, olm }, hop, applying);
  return [
    gate(state, hop),
    noteReadyResources(state, hop),
    takeover?.handOver,
    begin(state, hop),
    issueCertificates(state, hop),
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
  { crdsOnRemove = "deleteIfUnused" }: Partial<RemovalSettings> = {},
  options: Omit<Parameters<typeof remove>[1], "reason" | "crds"> = {},
): Step[] {
  return [remove(() => true, { ...options, reason: "uninstall", crds: crdsOnRemove })];
}
