import { holdsVolumes, isWorkload } from "../k8s/kinds.js";
import { describe, keyOf } from "../k8s/objects.js";
import { ApiError } from "../kube/errors.js";
import { adoptedBy } from "../model/action.js";
import { operatorDeploymentsOf, type Hop } from "../model/change.js";
import { blocker, note, warning, type Finding } from "../model/findings.js";
import { valueOf } from "../model/live.js";
import { formerOwnerFindings } from "./former-owners.js";
import { namedRelease } from "./helm/observe.js";
import type { HelmRelease } from "./helm/release.js";
import type { TakeoverSurvey } from "./observe.js";
import { retiredBy } from "./olm/decide.js";
import { runsImageOf } from "./operator-images.js";

function retirementOf({ id, revisions, leftovers }: HelmRelease, hop: Hop, isNamed: boolean): Finding[] {
  if (revisions.length === 0) return [];
  const ours = operatorDeploymentsOf(hop);
  const others = leftovers.filter((each) => isWorkload(each) && !runsImageOf(ours, each));
  // The release may be an umbrella that also runs the user's own programs.
  if (others.length > 0 && !isNamed) {
    const { kept, gone } = Object.groupBy(others, (each) => (holdsVolumes(each) ? "kept" : "gone"));
    const fates = [
      ...(gone ? [`delete ${gone.map(describe).join(", ")}`] : []),
      ...(kept ? [`leave ${kept.map(describe).join(", ")} running without a release, as it may hold data`] : []),
    ];
    const text = `Helm release ${id} also runs ${others.map(describe).join(", ")}, which the bundle doesn't replace. If you set adopt: { helmRelease: "${id}" }, we ${fates.join(", and ")}. To keep that with Helm, first move it to a release of its own.`;
    return [blocker("former-owner-holds-on", text)];
  }
  const deleted = leftovers.filter((each) => !holdsVolumes(each)).map(describe);
  const also = deleted.length > 0 ? ` We delete its ${deleted.join(", ")}.` : "";
  const text = `Once the operator is ready, we empty the record of Helm release ${id}, so that \`helm uninstall\` touches nothing.${also}`;
  return [note("helm-release-retired", text)];
}

export function checkAdoption(survey: TakeoverSurvey): Finding[] {
  const { change, record, adoption, actions } = survey;
  const hop = change.hops.at(-1);
  if (adoption?.is === "unknown") throw new ApiError(403, adoption.why);
  const { copies = [], releases = [] } = valueOf(adoption) ?? {};
  if (!hop) return [];
  const named = releases.find(({ id }) => id === namedRelease(change));
  const leftovers = releases.flatMap((release) => release.leftovers);
  const accounted = new Set([...operatorDeploymentsOf(hop), ...leftovers, ...retiredBy(hop, survey.olm)].map(keyOf));
  const missing = `There is no Helm release ${named?.id} to retire. Write "namespace/name", or leave helmRelease out: the release is found from its objects.`;
  return [
    ...formerOwnerFindings([...adoptedBy(actions), ...leftovers], change.adopt),
    ...releases.flatMap((release) => retirementOf(release, hop, release === named)),
    ...(named?.revisions.length === 0 && !record?.installed ? [warning("helm-release-missing", missing)] : []),
    ...copies
      .filter((copy) => !accounted.has(keyOf(copy)))
      .map((copy) =>
        blocker(
          "operator-already-running",
          `${describe(copy)} runs this operator's image under another name, and would keep running beside it. Scale it to 0, or delete it.`,
        ),
      ),
  ];
}
