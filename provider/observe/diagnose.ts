import type { ContainerStatus, Event } from "kubernetes-types/core/v1.js";
import { cached } from "../common/cached.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { containerStatusesOf } from "../k8s/pods.js";
import { conditionOf, isTrue, type Pod, type Typed } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { secretInReach, type HoldsSecret } from "./secret-reach.js";

/** A young operator may crash once or twice while what it needs comes up. */
const HOPELESS_RESTARTS = 3;
const IMAGE_REASONS = /Image|SignatureValidationFailed|RegistryUnavailable/;
const PULL_REFUSALS =
  /not ?found|manifest unknown|unauthorized|denied|forbidden|no match for platform|no such host|invalid reference|signature/i;
const LOG_LINES = "15";
/** The reasons of the events that quote nothing from inside a container, as a failed probe's or hook's does. */
const OUTSIDE_EVENTS = /^Failed(Mount|AttachVolume|Scheduling|CreatePodSandBox)$/;

export interface Trouble {
  readonly pod: KubeObject;
  readonly text: string;
  /** Waiting won't help. */
  readonly hopeless: boolean;
  /** Only somebody's action will help. `"perhaps"`: older kubelets don't repeat the cause while they back off. */
  readonly stuck?: boolean | "perhaps";
  /** What the container or its runtime said of a failure, which may quote whatever the container is given. */
  readonly lastWords?: string;
  /** The container whose log may explain it. */
  readonly logOf?: { readonly container: string; readonly previous: boolean };
}

/** Tells how often a container has restarted since we first saw it: crashes before this run don't count against it. */
export type RestartCounter = (pod: KubeObject, status: ContainerStatus) => number;

export function restartCounter(): RestartCounter {
  const firstSeen = new Map<string, number>();
  return (pod, { name, restartCount }) =>
    restartCount - cached(firstSeen, `${pod.metadata.uid}/${name}`, () => restartCount);
}

function containerTrouble(pod: KubeObject, status: ContainerStatus, restartsSeen: RestartCounter): Trouble | undefined {
  const container = status.name;
  const subject = `${describe(pod)}, container ${container}`;
  const { reason, message = "" } = status.state?.waiting ?? {};
  const restartedNow = restartsSeen(pod, status) > 0;
  if (reason && IMAGE_REASONS.test(reason)) {
    // The kubelet tries all else again, and a pull secret, a mirror or the image itself may be on its way.
    const hopeless = /InvalidImageName|ErrImageNeverPull/.test(reason);
    const fix = "Check the image's name, or set imagePullSecrets or imageMirrors";
    const stuck =
      reason === "SignatureValidationFailed" ||
      PULL_REFUSALS.test(message) ||
      (/^Back-off pulling image "[^"]*"$/.test(message) && "perhaps");
    return { pod, hopeless, stuck, text: `${subject}, can't pull ${status.image}: ${reason}: ${message}. ${fix}.` };
  }
  const current = status.state?.terminated;
  const ended = current ?? status.lastState?.terminated;
  const completed = current?.exitCode === 0;
  if (ended && !completed && status.ready !== true) {
    const restarts = status.restartCount;
    const cause = [reason, ended.reason, `exit code ${ended.exitCode}`].filter(Boolean).join(", ");
    const text = `${subject}, crashed (${cause})${restarts > 0 ? ` and has restarted ${restarts} times` : ""}.`;
    return {
      pod,
      text,
      lastWords: ended.message,
      // One that runs again may be about to get ready.
      hopeless: restarts >= HOPELESS_RESTARTS && restartedNow && !status.state?.running,
      logOf: { container, previous: current === undefined },
    };
  }
  if (reason && reason !== "PodInitializing") {
    // Whether a missing Secret or ConfigMap is about to come takes a look at the cluster.
    const stuck = reason === "CreateContainerConfigError" && message.includes("runAsNonRoot");
    // The kubelet words that one itself, and names only objects and keys.
    const [own, lastWords] = reason === "CreateContainerConfigError" ? [message] : ["", message];
    return { pod, hopeless: false, stuck, lastWords, text: `${subject}, is waiting: ${reason}${own && `: ${own}`}.` };
  }
  if (status.state?.running && status.ready !== true) {
    return { pod, hopeless: false, text: `${subject}, runs but isn't ready.`, logOf: { container, previous: false } };
  }
  return undefined;
}

/** What keeps the pods from being ready, in their own terms; the worst first. */
export function troubleOf(pods: readonly Pod[], restartsSeen: RestartCounter): Trouble | undefined {
  const troubles = pods
    .filter((pod) => !isTrue(pod, "Ready"))
    .flatMap((pod): Trouble[] => {
      const scheduled = conditionOf(pod, "PodScheduled");
      if (scheduled?.status === "False")
        return [{ pod, hopeless: false, text: `${describe(pod)} can't be scheduled: ${String(scheduled.message)}` }];
      return containerStatusesOf(pod).flatMap((status) => containerTrouble(pod, status, restartsSeen) ?? []);
    });
  return troubles.find(({ hopeless }) => hopeless) ?? troubles.find(({ stuck }) => stuck) ?? troubles[0];
}

async function lastLogLines(cluster: Cluster, { pod, logOf }: Trouble): Promise<string> {
  if (!logOf) return "";
  const path = `/api/v1/namespaces/${pod.metadata.namespace}/pods/${pod.metadata.name}/log`;
  const query = {
    container: logOf.container,
    previous: String(logOf.previous),
    tailLines: LOG_LINES,
    limitBytes: "8000",
  };
  const log = await cluster.send({ path, query, accept: "*/*", probe: true }).catch(() => "");
  return typeof log === "string" ? log.trimEnd() : "";
}

function howToRead({ pod, logOf }: Trouble): string {
  const where = `${pod.metadata.name} --namespace ${pod.metadata.namespace}`;
  return logOf
    ? `kubectl logs ${where} --container ${logOf.container}${logOf.previous ? " --previous" : ""}`
    : `kubectl describe pod ${where}`;
}

/**
 * The trouble with the container's last log lines, else the pod's last warning, as far as we may read them. What comes
 * from inside a pod that may know a secret is left out.
 */
export async function explain(
  {
    cluster,
    holdsSecret,
    rollsBack,
  }: { readonly cluster: Cluster; readonly holdsSecret?: HoldsSecret; readonly rollsBack?: boolean },
  workload: KubeObject,
  trouble: Trouble,
): Promise<string> {
  const { pod, lastWords, logOf } = trouble;
  const reach = await secretInReach(cluster, workload, pod, holdsSecret);
  if (reach && (logOf ?? lastWords)) {
    const advice = rollsBack
      ? "To read it, set rollback: false and run `pulumi up` again. The pod then stays, and the error gives the command."
      : `Read it with \`${howToRead(trouble)}\`.`;
    return `${trouble.text} Its output may hold a secret and is left out, as ${reach}. ${advice}`;
  }
  const text = lastWords ? `${trouble.text} ${lastWords}` : trouble.text;
  const log = await lastLogLines(cluster, trouble);
  if (log) return `${text} Its last log lines:\n${log.replace(/^/gm, "  | ")}`;
  const { namespace, uid } = pod.metadata;
  const events: Typed<Partial<Event>>[] = await cluster
    .list({ apiVersion: "v1", kind: "Event", namespace, fieldSelector: `involvedObject.uid=${uid},type=Warning` })
    .catch(() => []);
  const event = events.findLast(({ reason }) => !reach || OUTSIDE_EVENTS.test(String(reason)));
  const last = event?.message;
  return last && !text.includes(last) ? `${text} ${event?.reason}: ${last}` : text;
}
