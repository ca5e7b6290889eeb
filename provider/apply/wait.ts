import { pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { isJob, isNamespace, rulesFor } from "../k8s/kinds.js";
import { describe, isCrd, isDeployment, refOf, type KubeObject } from "../k8s/objects.js";
import { serverWords } from "../k8s/server-words.js";
import { conditionOf, conditionsOf, isTrue, type Deployment } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import type { Expectation } from "../model/change.js";
import { conditionText, unmet } from "../model/expectation.js";
import { warning } from "../model/findings.js";
import { customResourcesOf } from "../observe/contents.js";
import { explain, restartCounter, troubleOf, type Trouble } from "../observe/diagnose.js";
import { obstacleOf } from "../observe/stuck.js";
import { podsOf } from "../observe/workloads.js";
import type { Waiting } from "./waiting.js";

interface Unready {
  readonly text: string;
  readonly hopeless?: boolean;
  /** It has been stuck for the whole grace. */
  readonly gaveUp?: boolean;
  readonly trouble?: Trouble;
  /** Why the API server refuses its pods. */
  readonly refusal?: string;
}

function deploymentState(live: Deployment): Unready | undefined {
  const count = (field: "observedGeneration" | "replicas" | "updatedReplicas" | "availableReplicas"): number =>
    live.status?.[field] ?? 0;
  const wanted = live.spec?.replicas ?? 1;
  if (count("observedGeneration") < (live.metadata.generation ?? 0))
    return { text: "its controller hasn't seen it yet" };
  if ([count("replicas"), count("updatedReplicas"), count("availableReplicas")].every((each) => each === wanted))
    return undefined;
  const refusal = isTrue(live, "ReplicaFailure") ? conditionOf(live, "ReplicaFailure")?.message : undefined;
  if (refusal)
    return {
      text: "its pods can't be created",
      refusal,
      hopeless: /violates PodSecurity|is invalid/.test(refusal),
    };
  const ready = Math.max(0, count("availableReplicas") - (count("replicas") - count("updatedReplicas")));
  return { text: ready < wanted ? `${ready} of ${wanted} new pods are ready` : "its old pods are still running" };
}

function stateOf(live: KubeObject): Unready | undefined {
  if (isDeployment(live)) return deploymentState(live);
  if (isJob(live) && isTrue(live, "Failed"))
    return { text: conditionText(conditionOf(live, "Failed")), hopeless: true };
  const names = isCrd(live) ? conditionOf(live, "NamesAccepted") : undefined;
  if (names?.status === "False") return { text: conditionText(names), hopeless: true };
  const type = rulesFor(live).readyWhen;
  if (type === undefined || isTrue(live, type)) return undefined;
  if (isJob(live)) return { text: "it hasn't finished" };
  return { text: conditionOf(live, type) ? conditionText(conditionOf(live, type)) : `it isn't ${type} yet` };
}

/** A CRD may take long to decode. A cache that has caught up with our last sight of it can at worst make us wait longer. */
function lookAgain(cluster: Cluster, seen: KubeObject, { metadataOnly = false } = {}): Promise<KubeObject | undefined> {
  const notOlderThan = isCrd(seen) ? seen.metadata.resourceVersion : undefined;
  return cluster.get(refOf(seen), { metadataOnly, notOlderThan });
}

/** Polls, as a watch would have to be repaired whenever it drops. Gives the object once it is ready. */
export async function waitUntilReady(
  waiting: Waiting,
  applied: KubeObject,
  expectation?: Expectation,
): Promise<KubeObject> {
  const { cluster, reporter, deadline, signal, crdWaits, grace } = waiting;
  if (crdWaits && isCrd(applied) && stateOf(applied))
    return crdWaits(async () => {
      signal?.throwIfAborted();
      // By its turn it is most likely established, so the first look needs no pause.
      const current = (await lookAgain(cluster, applied)) ?? applied;
      return waitUntilReady({ ...waiting, crdWaits: undefined }, current, expectation);
    });
  const restartsSeen = restartCounter();
  const holdsSecret = waiting.holdsSecret?.(applied) === true;
  async function judge(live: KubeObject): Promise<Unready | undefined> {
    const quote = (words: string): string => serverWords(words, { declared: live, holdsSecret });
    const state = stateOf(live);
    if (!state) {
      grace?.note(live, "ready");
      const reason = expectation && (await unmet(live, expectation, holdsSecret));
      return reason ? { text: reason } : undefined;
    }
    if (state.refusal?.includes("failed calling webhook")) await waiting.onWebhookDown?.(state.refusal);
    const hasPods =
      isJob(live) ||
      (isDeployment(live) && (live as Deployment).status?.observedGeneration === live.metadata.generation);
    const text = state.refusal ? `${state.text}: ${quote(state.refusal)}` : state.text;
    if (!hasPods) return { ...state, text };
    const pods = await podsOf(cluster, live, { newest: true });
    const trouble = troubleOf(pods, restartsSeen);
    const obstacle = grace && (await obstacleOf(cluster, live, pods, grace.declared, quote));
    const stuck = obstacle !== undefined || trouble?.stuck;
    // A Job decides for itself how often its pods may fail.
    return {
      ...state,
      text: obstacle ?? text,
      trouble,
      gaveUp: stuck !== "perhaps" && grace?.note(live, stuck ? "stuck" : "starting"),
      hopeless: state.hopeless === true || (trouble?.hopeless === true && !(isJob(live) && trouble.logOf)),
    };
  }
  let live: KubeObject | undefined;
  let unready: Unready | undefined;
  await pollUntil(deadline, async () => {
    signal?.throwIfAborted();
    live = live ? await lookAgain(cluster, applied) : applied;
    unready = live ? await judge(live) : { text: "somebody deleted it", hopeless: true };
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
  const patience = `\nThat has lasted for ${grace?.seconds} s. If it will pass by itself, raise graceSeconds.`;
  throw new OlmError(
    unready.hopeless || unready.gaveUp
      ? `${describe(applied)} failed: ${unready.text}.${detail}${unready.hopeless ? "" : patience}`
      : `${describe(applied)} wasn't ready in time: ${unready.text}.${detail}\nIf it is only slow, raise timeoutSeconds.`,
  );
}

/** While any APIService is dead, Kubernetes finishes no namespace's deletion. That is not ours to wait for. */
function waitsForDeadApi(live: KubeObject): boolean {
  return isNamespace(live) && isTrue(live, "NamespaceDeletionDiscoveryFailure");
}

export async function waitUntilGone(waiting: Waiting, object: KubeObject): Promise<void> {
  const { cluster, reporter, deadline, crdWaits } = waiting;
  if (crdWaits && isCrd(object)) return crdWaits(() => waitUntilGone({ ...waiting, crdWaits: undefined }, object));
  let live: KubeObject | undefined;
  await pollUntil(deadline, async () => {
    live = await lookAgain(cluster, object, { metadataOnly: !isNamespace(object) });
    if (live?.metadata.uid !== object.metadata.uid) live = undefined;
    if (live) reporter.progress(`waiting for ${describe(object)} to go`);
    return !live || waitsForDeadApi(live) || undefined;
  });
  if (!live) return;
  if (isNamespace(live)) {
    const causes = conditionsOf(live).flatMap(({ status, message = "" }) => (status === "True" ? message : []));
    const text = `${describe(live)} is still terminating: ${causes.join("; ") || "Kubernetes gives no reason"}.`;
    if (waitsForDeadApi(live))
      return reporter.warn(warning("namespace-terminating", `${text} It will go once that API is back.`));
    throw new OlmError(`${text} Finalizers are never stripped: resolve that, then run again.`);
  }
  const culprits = isCrd(object)
    ? await customResourcesOf(cluster, object, { metadataOnly: true }).catch(() => [])
    : [];
  const held = (culprits.length > 0 ? culprits : [live])
    .filter(({ metadata }) => metadata.finalizers?.length)
    .slice(0, 10)
    .map((holder) => ` ${describe(holder)} is held by the finalizer ${holder.metadata.finalizers?.join(", ")}.`)
    .join("");
  throw new OlmError(
    `${describe(object)} wasn't deleted in time.${held} Finalizers are never stripped: let their controller finish, or remove them yourself, then run again.`,
  );
}
