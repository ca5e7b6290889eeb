import { dig, objectsAt, textAt, type JsonObject } from "../common/json.js";
import { describe, type KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { conditionOf, isTrue } from "../model/kubernetes.js";

/** A young operator may crash once or twice while what it needs comes up. */
const HOPELESS_RESTARTS = 3;
const LOG_LINES = "15";

export interface Trouble {
  readonly pod: KubeObject;
  readonly text: string;
  /** Waiting won't help. */
  readonly hopeless: boolean;
  /** Only somebody's action will help. `"perhaps"`: older kubelets don't repeat the cause while they back off. */
  readonly stuck?: boolean | "perhaps";
  /** The container whose log may explain it. */
  readonly logOf?: { readonly container: string; readonly previous: boolean };
}

/** Tells how often a container has restarted since we first saw it: crashes before this run don't count against it. */
export type RestartCounter = (pod: KubeObject, status: JsonObject) => number;

export function restartCounter(): RestartCounter {
  const firstSeen = new Map<string, number>();
  return (pod, status) => {
    const key = `${pod.metadata.uid}/${String(status.name)}`;
    if (!firstSeen.has(key)) firstSeen.set(key, Number(status.restartCount));
    return Number(status.restartCount) - (firstSeen.get(key) ?? 0);
  };
}

function containerTrouble(pod: KubeObject, status: JsonObject, restartsSeen: RestartCounter): Trouble | undefined {
  const container = String(status.name);
  const subject = `${describe(pod)}, container ${container}`;
  const [reason, message = ""] = [
    textAt(status, "state", "waiting", "reason"),
    textAt(status, "state", "waiting", "message"),
  ];
  const restartedNow = restartsSeen(pod, status) > 0;
  if (reason && /ImagePull|InvalidImageName|ErrImageNeverPull/.test(reason)) {
    const hopeless =
      !reason.includes("ImagePull") ||
      /not ?found|manifest unknown|unauthorized|denied|forbidden|no match for platform/i.test(message);
    const fix = "Check the image's name, or set imagePullSecrets or imageMirrors";
    const stuck =
      /no such host|invalid reference/i.test(message) ||
      (/^Back-off pulling image "[^"]*"$/.test(message) && "perhaps");
    return {
      pod,
      hopeless,
      stuck,
      text: `${subject}, can't pull ${String(status.image)}: ${reason}: ${message}. ${fix}.`,
    };
  }
  const current = dig(status, "state", "terminated");
  const ended = current ?? dig(status, "lastState", "terminated");
  const completed = current !== undefined && dig(current, "exitCode") === 0;
  if (ended && !completed && status.ready !== true) {
    const restarts = Number(status.restartCount);
    const cause = [
      reason,
      textAt(ended, "reason"),
      `exit code ${String(dig(ended, "exitCode"))}`,
      textAt(ended, "message"),
    ]
      .filter(Boolean)
      .join(", ");
    const text = `${subject}, crashed (${cause})${restarts > 0 ? ` and has restarted ${restarts} times` : ""}.`;
    return {
      pod,
      text,
      hopeless: restarts >= HOPELESS_RESTARTS && restartedNow,
      logOf: { container, previous: current === undefined },
    };
  }
  if (reason && reason !== "PodInitializing") {
    // Whether a missing Secret or ConfigMap is about to come takes a look at the cluster.
    const stuck = reason === "CreateContainerConfigError" && message.includes("runAsNonRoot");
    return { pod, hopeless: false, stuck, text: `${subject}, is waiting: ${reason}${message && `: ${message}`}.` };
  }
  if (dig(status, "state", "running") && status.ready !== true) {
    return { pod, hopeless: false, text: `${subject}, runs but isn't ready.`, logOf: { container, previous: false } };
  }
  return undefined;
}

/** What keeps the pods from being ready, in their own terms; the worst first. */
export function troubleOf(pods: readonly KubeObject[], restartsSeen: RestartCounter): Trouble | undefined {
  const troubles = pods
    .filter((pod) => !isTrue(pod, "Ready"))
    .flatMap((pod): Trouble[] => {
      const scheduled = conditionOf(pod, "PodScheduled");
      if (scheduled?.status === "False")
        return [{ pod, hopeless: false, text: `${describe(pod)} can't be scheduled: ${String(scheduled.message)}` }];
      const statuses = [
        ...objectsAt(pod, "status", "initContainerStatuses"),
        ...objectsAt(pod, "status", "containerStatuses"),
      ];
      return statuses.flatMap((status) => containerTrouble(pod, status, restartsSeen) ?? []);
    });
  return troubles.find(({ hopeless }) => hopeless) ?? troubles.find(({ stuck }) => stuck) ?? troubles[0];
}

/** The trouble with the container's last log lines, else the pod's last warning, as far as we may read them. */
export async function explain(cluster: Cluster, { pod, text, logOf }: Trouble): Promise<string> {
  const { namespace, name, uid } = pod.metadata;
  const query = logOf && {
    container: logOf.container,
    previous: String(logOf.previous),
    tailLines: LOG_LINES,
    limitBytes: "8000",
  };
  const log =
    query &&
    (await cluster
      .send({ path: `/api/v1/namespaces/${namespace}/pods/${name}/log`, query, accept: "*/*", probe: true })
      .catch(() => ""));
  if (typeof log === "string" && log.trim())
    return `${text} Its last log lines:\n${log.trimEnd().replace(/^/gm, "  | ")}`;
  const events = await cluster
    .list({ apiVersion: "v1", kind: "Event", namespace, fieldSelector: `involvedObject.uid=${uid},type=Warning` })
    .catch(() => []);
  const last = textAt(events.at(-1), "message");
  return last && !text.includes(last) ? `${text} ${textAt(events.at(-1), "reason")}: ${last}` : text;
}
