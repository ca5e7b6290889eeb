import { dig } from "../common/json.js";
import { describe, keyOf, type KubeObject } from "../common/objects.js";
import { isDeployment, isTrue } from "../kube/workloads.js";
import { fingerprint } from "../record/fingerprint.js";
import { isRenewalDue } from "../record/model.js";
import type { Declared, Hop } from "./change.js";
import { inputsOf } from "./pod-inputs.js";
import { operatorDeployments } from "./readiness.js";
import { entryFor, presentFingerprint, saltFor, type Situation } from "./survey.js";
import type { Cluster } from "../kube/cluster.js";

export function isOperatorDeployment({ object, prerequisite }: Declared): boolean {
  return isDeployment(object) && !prerequisite;
}

/** The prerequisites and certificates whose change must restart a Deployment's pods. */
export function inputsUsedBy(deployment: KubeObject, hop: Hop): Declared[] {
  const inputs = new Set(inputsOf(deployment).map(({ ref }) => keyOf(ref)));
  return hop.objects.filter(
    ({ object, prerequisite, extended, generated }) =>
      (prerequisite ?? extended ?? generated) && inputs.has(keyOf(object)),
  );
}

export async function templateFingerprint(cluster: Cluster, { object, secret }: Declared): Promise<string> {
  const { template, selector } = object.spec as Record<string, unknown>;
  return fingerprint({ template, selector }, secret ? await saltFor(cluster, keyOf(object)) : undefined);
}

/** Why applying a hop at the installed version would restart the operator's pods. */
export async function restartReasons({ cluster, record }: Situation, hop: Hop): Promise<string[]> {
  const reasons = hop.objects.filter(isOperatorDeployment).map(async (declared) => {
    const { object } = declared;
    if (entryFor(record, object)?.template !== (await templateFingerprint(cluster, declared)))
      return [`${describe(object)} changes`];
    const changed = inputsUsedBy(object, hop).map(async (used) => {
      const entry = entryFor(record, used.object);
      if (used.generated) return record && isRenewalDue(record) ? ["a certificate is renewed"] : [];
      if (entry && (entry.state === "Existing" || used.prerequisite?.createOnly)) return [];
      return entry?.digest === (await presentFingerprint(cluster, used, hop.namespace))
        ? []
        : [`${describe(used.object)} changes`];
    });
    return (await Promise.all(changed)).flat();
  });
  return [...new Set((await Promise.all(reasons)).flat())];
}

/** Whether the operator must agree before this hop is applied. */
export async function isGated(situation: Situation, hop: Hop): Promise<boolean> {
  const { cluster, record } = situation;
  // An interrupted hop has had its yes, and may have stopped the pods that would answer.
  if (!record?.installed || record.underway === hop.release.digest) return false;
  if (record.installed.digest !== hop.release.digest) return true;
  if (record.underway !== undefined || (await restartReasons(situation, hop)).length === 0) return false;
  const deployments = await operatorDeployments(cluster, record);
  return deployments.every(
    (deployment) =>
      deployment && isTrue(deployment, "Available") && Number(dig(deployment, "status", "readyReplicas")) > 0,
  );
}
