import { dig, objectsAt, textAt } from "../common/json.js";
import { describe, groupKindOf, keyOf, type KubeObject } from "../common/objects.js";
import { containersOf, isDeployment, isTrue } from "../kube/workloads.js";
import { fingerprint } from "../record/fingerprint.js";
import { isRenewalDue } from "../record/model.js";
import type { Declared, Hop } from "./change.js";
import { operatorDeployments } from "./readiness.js";
import { entryFor, presentFingerprint, saltFor, type Situation } from "./survey.js";
import type { Cluster } from "../kube/cluster.js";

/** `Secret/name` and the like, for all that a pod reads when it starts. */
function inputsOf(podSpec: unknown): Set<string> {
  const volumes = objectsAt(podSpec, "volumes").flatMap((volume) => [
    volume,
    ...objectsAt(volume, "projected", "sources"),
  ]);
  const containers = containersOf(podSpec);
  const env = containers.flatMap((container) => objectsAt(container, "env").map(({ valueFrom }) => valueFrom));
  const envFrom = containers.flatMap((container) => objectsAt(container, "envFrom"));
  const names = (kind: string, holders: readonly unknown[], ...path: string[]): string[] =>
    holders.map((holder) => `${kind}/${textAt(holder, ...path)}`);
  return new Set([
    `ServiceAccount/${textAt(podSpec, "serviceAccountName") || textAt(podSpec, "serviceAccount") || "default"}`,
    ...names("Secret", objectsAt(podSpec, "imagePullSecrets"), "name"),
    ...names("Secret", volumes, "secret", "secretName"),
    ...names("Secret", volumes, "secret", "name"),
    ...names("Secret", env, "secretKeyRef", "name"),
    ...names("Secret", envFrom, "secretRef", "name"),
    ...names("ConfigMap", volumes, "configMap", "name"),
    ...names("ConfigMap", env, "configMapKeyRef", "name"),
    ...names("ConfigMap", envFrom, "configMapRef", "name"),
  ]);
}

export function isOperatorDeployment({ object, prerequisite }: Declared): boolean {
  return isDeployment(object) && !prerequisite;
}

/** The prerequisites and certificates whose change must restart a Deployment's pods. */
export function inputsUsedBy(deployment: KubeObject, hop: Hop): Declared[] {
  const inputs = inputsOf(dig(deployment, "spec", "template", "spec"));
  return hop.objects.filter(
    ({ object, prerequisite, extended, generated }) =>
      (prerequisite ?? extended ?? generated) &&
      object.metadata.namespace === deployment.metadata.namespace &&
      inputs.has(`${groupKindOf(object)}/${object.metadata.name}`),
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
