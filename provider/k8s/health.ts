// One rule for each kind, after Kubernetes' kstatus. It reads an object's own status, and nothing else.
import type * as apps from "kubernetes-types/apps/v1.js";
import type * as core from "kubernetes-types/core/v1.js";
import { dig, textAt } from "../common/json.js";
import { ownedPart } from "./managed-fields.js";
import { CRD_KIND, groupKindOf, isBuiltIn, type KubeObject } from "./objects.js";
import { conditionOf, isTrue, type Deployment, type Pod, type StatefulSet, type Typed } from "./types.js";

export interface Health {
  /** `failed`: Kubernetes, or the object's controller, has given up. */
  readonly state: "current" | "progressing" | "failed";
  /** Set unless it is current. It follows the object's name, and quotes nobody. */
  readonly reason?: string;
  /** The controller's own words, which may repeat a secret. */
  readonly message?: string;
}

const CURRENT: Health = { state: "current" };
const progressing = (reason: string): Health => ({ state: "progressing", reason });

/** What an operator writes in `status.phase` or `status.state` when all is well. */
const GOOD_PHASE = /^(ready|running|available|healthy|active|succeeded|completed?|finished|done)$/i;

function byCondition(state: Health["state"], object: KubeObject, type: string): Health {
  const condition = conditionOf(object, type);
  if (!condition) return { state, reason: `it isn't ${type} yet` };
  return { state, reason: conditionText({ ...condition, message: undefined }), message: condition.message };
}

function podsReady(ready: number, wanted: number): Health {
  return ready >= wanted ? CURRENT : progressing(`${Math.max(0, ready)} of ${wanted} new pods are ready`);
}

function deployment(live: Deployment): Health {
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = live.status ?? {};
  const wanted = live.spec?.replicas ?? 1;
  if (replicas === wanted && updatedReplicas === wanted && availableReplicas === wanted) return CURRENT;
  if (live.spec?.paused && updatedReplicas < wanted)
    return isPausedByOthers(live) ? { state: "failed", reason: "its rollout is paused" } : CURRENT;
  const pods = podsReady(availableReplicas - (replicas - updatedReplicas), wanted);
  return pods === CURRENT ? progressing("its old pods are still running") : pods;
}

export function isPausedByOthers(live: Deployment): boolean {
  return live.spec?.paused === true && !(ownedPart(live) as Deployment).spec?.paused;
}

function statefulSet({ spec, status }: StatefulSet): Health {
  const { replicas = 0, updatedReplicas = 0, readyReplicas = 0 } = status ?? {};
  const { replicas: wanted = 1, updateStrategy: strategy } = spec ?? {};
  // Only somebody's delete replaces the old pods.
  if (strategy?.type === "OnDelete" && updatedReplicas < replicas) return CURRENT;
  const due = Math.max(0, wanted - (strategy?.rollingUpdate?.partition ?? 0));
  if (updatedReplicas < due) return progressing(`${updatedReplicas} of ${due} pods are replaced`);
  return replicas > wanted ? progressing("its old pods are still running") : podsReady(readyReplicas, wanted);
}

function daemonSet({ spec, status }: Typed<apps.DaemonSet>): Health {
  const {
    desiredNumberScheduled: wanted = 0,
    currentNumberScheduled = 0,
    updatedNumberScheduled = 0,
    numberAvailable = 0,
  } = status ?? {};
  if (spec?.updateStrategy?.type === "OnDelete" && updatedNumberScheduled < currentNumberScheduled) return CURRENT;
  if (updatedNumberScheduled < wanted) return progressing(`${updatedNumberScheduled} of ${wanted} pods are replaced`);
  return podsReady(numberAvailable, wanted);
}

function replicaSet({ spec, status }: Typed<apps.ReplicaSet>): Health {
  return podsReady(status?.availableReplicas ?? 0, spec?.replicas ?? 1);
}

function pod(live: Pod): Health {
  const { phase, reason } = live.status ?? {};
  if (phase === "Failed") return { state: "failed", reason: `it has ended${reason ? ` (${reason})` : ""}` };
  return phase === "Succeeded" || isTrue(live, "Ready") ? CURRENT : progressing("it isn't ready");
}

function job(live: KubeObject): Health {
  if (isTrue(live, "Failed")) return byCondition("failed", live, "Failed");
  return isTrue(live, "Complete") ? CURRENT : progressing("it hasn't finished");
}

function claim({ status }: Typed<core.PersistentVolumeClaim>): Health {
  if (status?.phase === "Lost") return { state: "failed", reason: "its volume is gone" };
  return status?.phase === "Bound" ? CURRENT : progressing("it has no volume yet");
}

/** Many clusters never give a load balancer an address, so that isn't waited for. */
function service({ spec }: Typed<core.Service>): Health {
  return spec?.type === "LoadBalancer" && !spec.clusterIP ? progressing("it has no cluster IP yet") : CURRENT;
}

function crd(live: KubeObject): Health {
  if (conditionOf(live, "NamesAccepted")?.status === "False") return byCondition("failed", live, "NamesAccepted");
  return isTrue(live, "Established") ? CURRENT : byCondition("progressing", live, "Established");
}

/** A controller's first status has `observedGeneration`, so these aren't current without one. */
const whenSeen =
  (rule: (live: never) => Health) =>
  (live: Deployment): Health =>
    (live.status?.observedGeneration ?? 0) < (live.metadata.generation ?? 0)
      ? progressing(UNSEEN)
      : rule(live as never);

export const UNSEEN = "its controller hasn't seen it yet";

const RULES: Readonly<Record<string, (live: never) => Health>> = {
  "Deployment.apps": whenSeen(deployment),
  "StatefulSet.apps": whenSeen(statefulSet),
  "DaemonSet.apps": whenSeen(daemonSet),
  "ReplicaSet.apps": whenSeen(replicaSet),
  ReplicationController: whenSeen(replicaSet),
  Pod: pod,
  "Job.batch": job,
  PersistentVolumeClaim: claim,
  Service: service,
  [CRD_KIND]: crd,
  "APIService.apiregistration.k8s.io": (live: KubeObject) =>
    isTrue(live, "Available") ? CURRENT : byCondition("progressing", live, "Available"),
};

/** What a custom resource says of itself. Nothing where it reports no readiness. */
export function reportedHealth(live: KubeObject): Health | undefined {
  const { generation = 0 } = live.metadata;
  const isStale = (type: string): boolean => {
    const observed = conditionOf(live, type)?.observedGeneration ?? dig(live, "status", "observedGeneration");
    return typeof observed === "number" && observed < generation;
  };
  if (isTrue(live, "Stalled") && !isStale("Stalled")) return byCondition("failed", live, "Stalled");
  const type = ["Ready", "Available"].find((each) => conditionOf(live, each));
  const [ready, phase] = [
    dig(live, "status", "ready"),
    textAt(live, "status", "phase") ?? textAt(live, "status", "state"),
  ];
  if (type === undefined && typeof ready !== "boolean" && phase === undefined) return undefined;
  if (isStale(type ?? "")) return progressing(UNSEEN);
  if (isTrue(live, "Reconciling")) return byCondition("progressing", live, "Reconciling");
  if (type) return isTrue(live, type) ? CURRENT : byCondition("progressing", live, type);
  if (typeof ready === "boolean" ? ready : GOOD_PHASE.test(phase ?? "")) return CURRENT;
  return {
    ...progressing("it isn't ready"),
    message: [phase, textAt(live, "status", "message")].filter(Boolean).join(": "),
  };
}

/** Whether Kubernetes itself reports on this kind. Any other built-in kind, such as a CronJob, is current once it exists. */
export function hasHealthRule(object: Pick<KubeObject, "apiVersion" | "kind">): boolean {
  return Object.hasOwn(RULES, groupKindOf(object));
}

export function healthOf(live: KubeObject): Health {
  if (hasHealthRule(live)) return RULES[groupKindOf(live)]?.(live as never) as Health;
  return (isBuiltIn(live) ? undefined : reportedHealth(live)) ?? CURRENT;
}

/** `isSecret`: its controller may repeat a secret, so its words are left out. */
export function healthText(object: KubeObject, { reason = "", message }: Health, isSecret = false): string {
  if (!message) return reason;
  return isSecret
    ? `${reason}, ${withheld(object)}`
    : reason.replace(/\)$|$/, (end) => (end ? `: ${message})` : ` (${message})`));
}

export function withheld(object: KubeObject): string {
  const { name, namespace } = object.metadata;
  const command = `kubectl describe ${groupKindOf(object)} ${name}${namespace ? ` --namespace ${namespace}` : ""}`;
  return `and its status isn't quoted, as it may hold a secret (see \`${command}\`)`;
}

export function conditionText(condition: unknown): string {
  const detail = [textAt(condition, "reason"), textAt(condition, "message")].filter(Boolean).join(": ");
  return `${textAt(condition, "type")} is ${textAt(condition, "status")}${detail && ` (${detail})`}`;
}
