import type { PersistentVolumeClaim } from "kubernetes-types/core/v1.js";
import type { StorageClass } from "kubernetes-types/storage/v1.js";
import { hasHealthRule, healthOf, healthText, UNSEEN, type Health } from "../k8s/health.js";
import { isWorkload } from "../k8s/kinds.js";
import { groupKindOf, isDeployment, type KubeObject } from "../k8s/objects.js";
import { serverWords } from "../k8s/server-words.js";
import type { Pod, Typed } from "../k8s/types.js";
import { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { restartCounter, troubleOf, type Trouble } from "./diagnose.js";
import { refusalOf } from "./stuck.js";
import { podsOf } from "./workloads.js";

/** An object's health, with what its pods say of it. */
export interface Diagnosis extends Health {
  /** Those of its newest template. */
  readonly pods: readonly Pod[];
  readonly trouble?: Trouble;
  /** Why the API server refuses those pods. */
  readonly refusal?: string;
}

/** Only a class that binds at once gives a claim its volume before a pod uses it. */
async function isBoundAtOnce(cluster: Cluster, { spec }: Typed<PersistentVolumeClaim>): Promise<boolean> {
  const name = spec?.storageClassName;
  const ref = name && { apiVersion: "storage.k8s.io/v1", kind: "StorageClass", name };
  const live = ref ? await cluster.get(ref).catch(ignoring(403)) : undefined;
  return (live as Typed<StorageClass> | undefined)?.volumeBindingMode === "Immediate";
}

/** The rollout, `status`, the preview and operands all judge an object by this. */
export async function diagnose(
  cluster: Cluster,
  live: KubeObject,
  restartsSeen = restartCounter(),
): Promise<Diagnosis> {
  const health = healthOf(live);
  if (groupKindOf(live) === "PersistentVolumeClaim" && health.state === "progressing")
    return (await isBoundAtOnce(cluster, live)) ? { ...health, pods: [] } : { state: "current", pods: [] };
  if (health.state === "current" || health.reason === UNSEEN || !isWorkload(live)) return { ...health, pods: [] };
  const pods = await podsOf(cluster, live, { newest: true });
  const refusal = isDeployment(live) || pods.length === 0 ? await refusalOf(cluster, live) : undefined;
  return { ...health, pods, refusal, trouble: troubleOf(pods, restartsSeen) };
}

/** What is wrong with an object that isn't current, apart from its pods' trouble. */
export function diagnosisText(live: KubeObject, diagnosis: Diagnosis, holdsSecret = false): string {
  const { refusal } = diagnosis;
  if (refusal) return `its pods can't be created: ${serverWords(refusal, { declared: live, holdsSecret })}`;
  return healthText(live, diagnosis, holdsSecret && !hasHealthRule(live));
}
