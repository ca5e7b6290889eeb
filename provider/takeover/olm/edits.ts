import { isDeepStrictEqual } from "node:util";
import { installSpec } from "../../bundle/csv.js";
import { objectsAt } from "../../common/json.js";
import { someOf } from "../../common/plural.js";
import { hasUnknowns } from "../../common/unknown.js";
import { describe, isDeployment, isRbac } from "../../k8s/objects.js";
import { mainContainersOf } from "../../k8s/pods.js";
import { covers, permissionsOf, targetText } from "../../k8s/rbac.js";
import type { Deployment } from "../../k8s/types.js";
import type { Action, ApplyAction } from "../../model/action.js";
import { objectsIn, type Hop } from "../../model/change.js";
import { blocker, type Finding } from "../../model/findings.js";
import type { OlmHoldings } from "../../model/olm.js";

// People mend an operator under OLM by editing its CSV. The bundle has none of that.

function differs(live: unknown, declared: unknown): boolean {
  return live !== undefined && !hasUnknowns(declared) && !isDeepStrictEqual(live, declared);
}

/** `imageMirrors` gives an image another registry and folder. */
function isSameImage(live: string, ours: string): boolean {
  return live.split("/").at(-1) === ours.split("/").at(-1);
}

/** Only fields that the API server neither defaults nor rewrites can be compared. */
function podsChanged({ live, object }: ApplyAction): string[] {
  if (!isDeployment(object)) return [];
  const [running, ours] = [live, object].map((each?: Deployment) => each?.spec);
  const replicas = differs(running?.replicas, ours?.replicas ?? 1) ? ["replicas"] : [];
  const ofContainers = mainContainersOf(running?.template.spec).flatMap(({ name, env = [], image = "", ...rest }) => {
    const own = mainContainersOf(ours?.template?.spec).find((each) => each.name === name);
    if (!own) return [`the container ${name}`];
    const variables = env.filter((variable) => {
      // Our list may be unknown in a preview.
      const counterpart = objectsAt(own.env).findLast((each) => each.name === variable.name);
      return !counterpart || differs(variable.value, counterpart.value);
    });
    return [
      ...(differs(image, own.image) && !isSameImage(image, String(own.image)) ? ["image"] : []),
      ...(["command", "args"] as const).filter((field) => differs(rest[field], own[field])),
      ...variables.map((variable) => `env ${variable.name}`),
    ].map((field) => `${field} of ${name}`);
  });
  return [...replicas, ...ofContainers];
}

function permissionsLost({ csvs }: OlmHoldings, hop: Hop): string[] {
  const roles = objectsIn(hop).filter(isRbac);
  const ours = roles.flatMap((role) => permissionsOf(role));
  const lost = csvs
    .flatMap((csv) => [...installSpec(csv, "permissions"), ...installSpec(csv, "clusterPermissions")])
    .flatMap((holder) => permissionsOf(holder))
    .filter((wanted) => wanted.url === undefined && !ours.some((held) => covers(held, wanted)));
  return hasUnknowns(roles) ? [] : [...new Set(lost.map((each) => `${each.verb} ${targetText(each)}`))];
}

/** What a takeover would undo. It names no value, as one may be a secret. */
export function editsUndone(actions: readonly Action[], holdings: OlmHoldings, hop: Hop): Finding[] {
  const fix = "To keep that, put it in patches or postRender.";
  const lost = permissionsLost(holdings, hop);
  const ofObjects = actions.flatMap((action) => {
    if (action.do !== "adopt") return [];
    const [subject, fields] = [describe(action.ref), podsChanged(action)];
    const changes = `${subject} runs with other settings under OLM than it will afterwards: ${fields.join(", ")}. ${fix}`;
    return fields.length > 0 ? [blocker("olm-edit-undone", changes)] : [];
  });
  const ofRoles = `The operator loses permissions that its CSV has: ${someOf(lost, 5)}. ${fix}`;
  return [...ofObjects, ...(lost.length > 0 ? [blocker("olm-edit-undone", ofRoles)] : [])];
}
