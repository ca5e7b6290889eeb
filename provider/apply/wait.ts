import { pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { textAt } from "../common/json.js";
import { conditionText, hasHealthRule, healthOf, healthText, UNSEEN } from "../k8s/health.js";
import { isJob, isWorkload } from "../k8s/kinds.js";
import { describe, isCrd, refOf, type KubeObject } from "../k8s/objects.js";
import { conditionOf, type Pod, type StatefulSet } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import type { Expectation, WaitFor } from "../model/change.js";
import { unmet } from "../model/expectation.js";
import { explain, restartCounter, type RestartCounter, type Trouble } from "../observe/diagnose.js";
import { diagnose, diagnosisText } from "../observe/object-health.js";
import { lackingInputs } from "../observe/stuck.js";
import { isOutdated, podsOf } from "../observe/workloads.js";
import { Grace } from "./grace.js";
import type { Waiting } from "./waiting.js";

interface Unready {
  readonly text: string;
  readonly hopeless?: boolean;
  /** It has been stuck for the whole grace. */
  readonly gaveUp?: boolean;
  readonly trouble?: Trouble;
}

/** A StatefulSet replaces no pod while one is unready, so a broken pod of the last template would hold it up for good. */
async function replaceBrokenPods({ cluster, deletePod }: Waiting, live: StatefulSet): Promise<void> {
  const isSeen = live.status?.observedGeneration === live.metadata.generation;
  if (!deletePod || !isSeen || live.spec?.updateStrategy?.rollingUpdate?.partition) return;
  const outdated = (await podsOf(cluster, live)).filter((pod) => isOutdated(live, pod));
  const hasNeverRun = ({ status }: Pod): boolean => status?.phase === "Pending";
  const isCrashing = ({ status }: Pod): boolean =>
    (status?.containerStatuses ?? []).some(({ state }) => state?.waiting?.reason === "CrashLoopBackOff");
  for (const pod of outdated.filter((each) => hasNeverRun(each) || isCrashing(each))) await deletePod(pod);
}

async function judgeFailWhen(
  live: KubeObject,
  failWhen: Expectation | undefined,
  holdsSecret: boolean,
): Promise<Unready | undefined> {
  if (!failWhen || (await unmet(live, failWhen)) !== undefined) return undefined;
  const { condition: type, jsonPath, equals } = failWhen;
  const message = type
    ? conditionOf(live, type)?.message
    : (textAt(live, "status", "message") ?? healthOf(live).message);
  const reason = type
    ? conditionText({ ...conditionOf(live, type), message: undefined })
    : `${jsonPath} is "${String(equals)}"`;
  return { text: healthText(live, { state: "failed", reason, message }, holdsSecret), hopeless: true };
}

/** A custom resource is awaited only for `waitFor`, as its operator may never report on it. */
async function judgeExpected(live: KubeObject, waitFor: WaitFor, holdsSecret: boolean): Promise<Unready | undefined> {
  const text = await unmet(live, waitFor, holdsSecret);
  if (text === undefined) return undefined;
  const health = healthOf(live);
  return health.state === "failed" ? { text: healthText(live, health, holdsSecret), hopeless: true } : { text };
}

async function judge(
  waiting: Waiting & { readonly grace: Grace },
  live: KubeObject,
  restartsSeen: RestartCounter,
  holdsSecret: boolean,
): Promise<Unready | undefined> {
  const { cluster, grace } = waiting;
  const diagnosis = hasHealthRule(live) ? await diagnose(cluster, live, restartsSeen) : undefined;
  if (!diagnosis || diagnosis.state === "current") return void grace.note(live, "ready");
  const { refusal = "", trouble, pods } = diagnosis;
  // A webhook that is down may come back by itself.
  const isWebhookDown = refusal.includes("failed calling webhook");
  if (isWebhookDown) await waiting.onWebhookDown?.(refusal);
  if (live.kind === "StatefulSet") await replaceBrokenPods(waiting, live);
  // Another resource of the program may be making what an operand's pods lack.
  const lack = grace.declared && (await lackingInputs(cluster, pods, grace.declared));
  const isRefused = grace.declared ? refusal !== "" && !isWebhookDown : /violates PodSecurity|is invalid/.test(refusal);
  const stuck = isRefused || lack !== undefined || trouble?.stuck;
  const isStarted = isWorkload(live) && diagnosis.reason !== UNSEEN;
  return {
    text: lack ?? diagnosisText(live, diagnosis, holdsSecret),
    trouble,
    gaveUp: isStarted && stuck !== "perhaps" && grace.note(live, stuck ? "stuck" : "starting"),
    // A Job decides for itself how often its pods may fail.
    hopeless: diagnosis.state === "failed" || (trouble?.hopeless === true && !(isJob(live) && trouble.logOf)),
  };
}

/** A CRD may take long to decode. A cache that has caught up with our last sight of it can at worst make us wait longer. */
export function lookAgain(
  cluster: Cluster,
  seen: KubeObject,
  { metadataOnly = false } = {},
): Promise<KubeObject | undefined> {
  const notOlderThan = isCrd(seen) ? seen.metadata.resourceVersion : undefined;
  return cluster.get(refOf(seen), { metadataOnly, notOlderThan });
}

/** Polls, as a watch would have to be repaired whenever it drops. Gives the object once it is ready. */
export async function waitUntilReady(waiting: Waiting, applied: KubeObject, waitFor?: WaitFor): Promise<KubeObject> {
  const { cluster, reporter, deadline, signal, crdWaits, grace = new Grace() } = waiting;
  if (crdWaits && isCrd(applied) && healthOf(applied).state !== "current")
    return crdWaits(async () => {
      signal?.throwIfAborted();
      // By its turn it is most likely established, so the first look needs no pause.
      const current = (await lookAgain(cluster, applied)) ?? applied;
      return waitUntilReady({ ...waiting, crdWaits: undefined }, current, waitFor);
    });
  const restartsSeen = restartCounter();
  const holdsSecret = waiting.holdsSecret?.(applied) === true;
  async function look(live: KubeObject): Promise<Unready | undefined> {
    return (
      (await judgeFailWhen(live, waitFor?.failWhen, holdsSecret)) ??
      (await judge({ ...waiting, grace }, live, restartsSeen, holdsSecret)) ??
      (waitFor && judgeExpected(live, waitFor, holdsSecret))
    );
  }
  let live: KubeObject | undefined;
  let unready: Unready | undefined;
  await pollUntil(deadline, async () => {
    signal?.throwIfAborted();
    live = live ? await lookAgain(cluster, applied) : applied;
    unready = live ? await look(live) : { text: "somebody deleted it", hopeless: true };
    if (!unready || unready.hopeless || unready.gaveUp) return true;
    // A bundle may have dozens of CRDs, and each takes a moment.
    const awaited = isCrd(applied)
      ? "CRDs to be established"
      : `${describe(applied)}: ${unready.trouble?.text ?? unready.text}`;
    reporter.progress(`waiting for ${awaited}`);
    return undefined;
  });
  if (!unready) return live ?? applied;
  const detail = unready.trouble ? `\n${await explain(waiting, applied, unready.trouble)}` : "";
  const patience = `\nThat has lasted for ${grace.seconds} s.${waiting.grace ? " If it will pass by itself, raise graceSeconds." : ""}`;
  throw new OlmError(
    unready.hopeless || unready.gaveUp
      ? `${describe(applied)} failed: ${unready.text}.${detail}${unready.hopeless ? "" : patience}`
      : `${describe(applied)} wasn't ready in time: ${unready.text}.${detail}\nIf it is only slow, raise timeoutSeconds.`,
  );
}
