import { dig, isObject } from "../common/json.js";
import { describe, refOf, type KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { isOperatorDeployment, type Hop } from "../model/change.js";
import { isTrue, type Deployment } from "../k8s/types.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { inputsUsedBy } from "../k8s/pod-inputs.js";
import { entryFor, isRenewalDue } from "../model/record.js";
import type { ChangeContext } from "../observe/change.js";
import { desiredOf } from "../observe/desired.js";
import { operatorDeployments } from "../observe/readiness.js";

/** Whether `owned` still has every field of `declared`. Values don't compare: the API server normalises them. */
function hasFieldsOf(declared: unknown, owned: unknown): boolean {
  if (Array.isArray(declared)) {
    const items: unknown[] = Array.isArray(owned) ? owned : [];
    return declared.every((item) =>
      items.some((own) => dig(own, "name") === dig(item, "name") && hasFieldsOf(item, own)),
    );
  }
  if (isObject(declared)) return Object.entries(declared).every(([key, value]) => hasFieldsOf(value, dig(owned, key)));
  return !declared || owned !== undefined;
}

/** Whoever edits a field takes it from our manager. */
async function isTemplateEdited(cluster: Cluster, deployment: KubeObject): Promise<boolean> {
  const live = await cluster.get(refOf(deployment));
  return (
    live !== undefined && !hasFieldsOf(dig(deployment, "spec", "template"), dig(ownedPart(live), "spec", "template"))
  );
}

/** Why applying a hop at the installed version would restart the operator's pods. */
export async function restartReasons({ cluster, record }: ChangeContext, hop: Hop): Promise<string[]> {
  const reasons = hop.objects.filter(isOperatorDeployment).map(async (declared) => {
    const { object } = declared;
    if (entryFor(record, object)?.template !== (await desiredOf(cluster, declared, hop.namespace)).template)
      return [`${describe(object)} changes`];
    if (await isTemplateEdited(cluster, object)) return [`an edit of ${describe(object)} is undone`];
    const changed = inputsUsedBy(object, hop).map(async (used) => {
      const entry = entryFor(record, used.object);
      if (used.generated) return record && isRenewalDue(record) ? ["a certificate is renewed"] : [];
      if (entry && (entry.state === "Existing" || used.prerequisite?.createOnly)) return [];
      return entry?.digest === (await desiredOf(cluster, used, hop.namespace)).digest
        ? []
        : [`${describe(used.object)} changes`];
    });
    return (await Promise.all(changed)).flat();
  });
  return [...new Set((await Promise.all(reasons)).flat())];
}

async function hasReachedPods({ cluster }: ChangeContext, hop: Hop): Promise<boolean> {
  const reached = hop.objects.filter(isOperatorDeployment).map(async (declared) => {
    const live = await cluster.get(refOf(declared.object), { metadataOnly: true });
    return annotationOf(live, Annotation.digest) === (await desiredOf(cluster, declared, hop.namespace)).digest;
  });
  return (await Promise.all(reached)).includes(true);
}

/** Whether the operator must agree before this hop is applied. */
export async function isGated(context: ChangeContext, hop: Hop): Promise<boolean> {
  const { cluster, record } = context;
  if (!record?.installed) return false;
  const upgrading = record.installed.digest !== hop.release.digest;
  if (record.underway === hop.release.digest) {
    // An interrupted hop has had its yes, which holds once the pods that gave it are being replaced.
    if (await hasReachedPods(context, hop)) return false;
  } else if (upgrading) return true;
  else if (record.underway !== undefined) return false;
  if (!upgrading && (await restartReasons(context, hop)).length === 0) return false;
  // A missing or broken operator can't answer, and must stay repairable.
  const deployments = await operatorDeployments(cluster, record);
  return deployments.every(
    (deployment) =>
      deployment && isTrue(deployment, "Available") && Number((deployment as Deployment).status?.readyReplicas) > 0,
  );
}
