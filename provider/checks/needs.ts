import { Projection } from "../decide/projection.js";
import { gvkOf, refOf } from "../k8s/objects.js";
import { crdFor } from "../k8s/types.js";
import { objectsOfChange, type Change } from "../model/change.js";
import { operatorConditionCrd } from "../model/operator-condition.js";
import { previewScript } from "../rollout/preview.js";
import { removalScript } from "../rollout/script.js";
import { need, resourceOfCrd, type Need, type Needs } from "../steps/needs.js";
import type { NeedsContext, Survey } from "../steps/step.js";
import { olmNeeds } from "../takeover/olm/live-olm.js";

/** To act as the `installAs` account. */
function impersonationNeeds({ removal }: Change): Need[] {
  const [, namespace, name] = /^system:serviceaccount:(.*):(.*)$/.exec(removal.installAs ?? "") ?? [];
  return namespace ? need(["impersonate"], { group: "", resource: "serviceaccounts", namespace, name }) : [];
}

/** Every permission that a rollout takes, with its rollback and the removal that may follow it. */
export async function needsOf(survey: Survey): Promise<Required<Needs>> {
  const { cluster, change, after } = survey;
  const discovery = await cluster.discovery();
  const crds = [...objectsOfChange(change), operatorConditionCrd];
  const on: NeedsContext["on"] = (verbs, subject) => {
    const { namespace, name } = refOf(subject);
    const [api, crd] = [gvkOf(subject), crdFor(subject, crds)];
    const resource = discovery.versionsOf(api)[0]?.plural ?? (crd && resourceOfCrd(crd).resource);
    return resource === undefined ? [] : need(verbs, { group: api.group, resource, namespace, name });
  };
  const removal = previewScript(removalScript(after.record), new Projection(after.record, after.live));
  const all = await Promise.all(
    [...survey.steps, ...removal].map(async ({ step, actions }) => step.needs?.({ survey, actions, discovery, on })),
  );
  return {
    caller: [...olmNeeds(discovery), ...impersonationNeeds(change), ...all.flatMap((needs) => needs?.caller ?? [])],
    writer: all.flatMap((needs) => needs?.writer ?? []),
  };
}
