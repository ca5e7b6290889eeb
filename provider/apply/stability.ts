import { pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { describe, refOf } from "../k8s/objects.js";
import { containerStatusesOf } from "../k8s/pods.js";
import { conditionOf, isTrue, type Deployment, type Pod } from "../k8s/types.js";
import { explain, restartCounter, troubleOf, type Trouble } from "../observe/diagnose.js";
import { podsOf } from "../observe/workloads.js";
import type { Waiting } from "./waiting.js";

const DEFAULT_STABLE_SECONDS = 10;

/** A readiness probe is trusted on a first install, where there is no earlier version to go back to. */
export function defaultStableSeconds(deployment: Deployment, isFirstInstall: boolean): number {
  const isProbed = deployment.spec?.template.spec?.containers.some(({ readinessProbe }) => readinessProbe);
  return isFirstInstall && isProbed ? 0 : DEFAULT_STABLE_SECONDS;
}

/** Changes whenever the pod restarts or stops being ready, even between two polls. */
function uptimeMark(pod: Pod): string {
  const restarts = containerStatusesOf(pod).map(({ restartCount }) => restartCount);
  return [pod.metadata.uid, conditionOf(pod, "Ready")?.lastTransitionTime, ...restarts].join();
}

/** Waits until a Deployment's pods have been ready for `seconds` on end. A restart starts that over, and a crash loop fails. */
export async function waitUntilStable(waiting: Waiting, applied: Deployment, seconds: number): Promise<void> {
  const { cluster, reporter, deadline, signal } = waiting;
  const restartsSeen = restartCounter();
  let [marks, since] = ["", Date.now()];
  let trouble: Trouble | undefined;
  const isStable = await pollUntil(Math.max(deadline, Date.now()) + (seconds + 2) * 1000, async () => {
    signal?.throwIfAborted();
    const live: Deployment | undefined = await cluster.get(refOf(applied));
    if (!live) throw new OlmError(`${describe(applied)} failed: somebody deleted it.`);
    // An evicted pod stays listed beside its replacement.
    const pods = (await podsOf(cluster, live, { newest: true })).filter(
      ({ status }) => status?.phase !== "Failed" && status?.phase !== "Succeeded",
    );
    const isReady = pods.length >= (live.spec?.replicas ?? 1) && pods.every((pod) => isTrue(pod, "Ready"));
    const current = pods.map(uptimeMark).sort().join(" ");
    if (!isReady || current !== marks) [marks, since] = [current, Date.now()];
    trouble = troubleOf(pods, restartsSeen) ?? trouble;
    if (trouble?.hopeless) return false;
    reporter.progress(`watching ${describe(applied)} stay ready for ${seconds} s`);
    return Date.now() - since >= seconds * 1000 || undefined;
  });
  if (isStable) return;
  const detail = trouble ? `\n${await explain(waiting, applied, trouble)}` : "";
  throw new OlmError(`${describe(applied)} got ready, but didn't stay so for ${seconds} s (stableSeconds).${detail}`);
}
