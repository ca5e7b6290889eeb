import { conditionText, unmet } from "../checks/expectation.js";
import { pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { dig, objectsAt, textAt } from "../common/json.js";
import { describe, groupKindOf, isCrd, isDeployment, refOf, type KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { conditionOf, isJob, isTrue, podsOf } from "../kube/workloads.js";
import type { Expectation } from "../model/change.js";
import { explain, restartCounter, troubleOf, type Trouble } from "./diagnose.js";
import type { Reporter } from "./run.js";

export interface Waiting {
  readonly cluster: Cluster;
  readonly reporter: Reporter;
  /** In ms since the epoch. */
  readonly deadline: number;
  readonly signal?: AbortSignal;
}

interface Unready {
  readonly text: string;
  readonly hopeless?: boolean;
  readonly trouble?: Trouble;
}

function deploymentState(live: KubeObject): Unready | undefined {
  const count = (field: string): number => Number(dig(live, "status", field) ?? 0);
  const wanted = Number(dig(live, "spec", "replicas") ?? 1);
  if (count("observedGeneration") < (live.metadata.generation ?? 0))
    return { text: "its controller hasn't seen it yet" };
  if (["replicas", "updatedReplicas", "availableReplicas"].every((field) => count(field) === wanted)) return undefined;
  const refusal = isTrue(live, "ReplicaFailure") ? textAt(conditionOf(live, "ReplicaFailure"), "message") : undefined;
  if (refusal)
    return { text: `its pods can't be created: ${refusal}`, hopeless: /violates PodSecurity|is invalid/.test(refusal) };
  const ready = Math.max(0, count("availableReplicas") - (count("replicas") - count("updatedReplicas")));
  return { text: ready < wanted ? `${ready} of ${wanted} new pods are ready` : "its old pods are still running" };
}

function stateOf(live: KubeObject): Unready | undefined {
  if (isDeployment(live)) return deploymentState(live);
  if (isJob(live)) {
    if (isTrue(live, "Failed")) return { text: conditionText(conditionOf(live, "Failed")), hopeless: true };
    return isTrue(live, "Complete") ? undefined : { text: "it hasn't finished" };
  }
  const names = isCrd(live) ? conditionOf(live, "NamesAccepted") : undefined;
  if (names?.status === "False") return { text: conditionText(names), hopeless: true };
  const type = isCrd(live)
    ? "Established"
    : groupKindOf(live) === "APIService.apiregistration.k8s.io"
      ? "Available"
      : undefined;
  if (type === undefined || isTrue(live, type)) return undefined;
  return { text: conditionOf(live, type) ? conditionText(conditionOf(live, type)) : `it isn't ${type} yet` };
}

/** Polls, as a watch would have to be repaired whenever it drops. Gives the object once it is ready. */
export async function waitUntilReady(
  { cluster, reporter, deadline, signal }: Waiting,
  applied: KubeObject,
  expectation?: Expectation,
): Promise<KubeObject> {
  const restartsSeen = restartCounter();
  async function judge(live: KubeObject): Promise<Unready | undefined> {
    const state = stateOf(live);
    if (!state) {
      const reason = expectation && (await unmet(live, expectation));
      return reason ? { text: reason } : undefined;
    }
    const seen =
      isJob(live) || (isDeployment(live) && dig(live, "status", "observedGeneration") === live.metadata.generation);
    const trouble = seen ? troubleOf(await podsOf(cluster, live, { newest: true }), restartsSeen) : undefined;
    // A Job decides for itself how often its pods may fail.
    return {
      ...state,
      trouble,
      hopeless: state.hopeless === true || (trouble?.hopeless === true && !(isJob(live) && trouble.logOf)),
    };
  }
  let live: KubeObject | undefined;
  let unready: Unready | undefined;
  await pollUntil(deadline, async () => {
    signal?.throwIfAborted();
    live = live ? await cluster.get(refOf(applied)) : applied;
    unready = live ? await judge(live) : { text: "somebody deleted it", hopeless: true };
    if (!unready || unready.hopeless) return true;
    // A bundle may have dozens of CRDs, and each takes a moment.
    const awaited = isCrd(applied)
      ? "CRDs to be established"
      : `${describe(applied)}: ${unready.trouble?.text ?? unready.text}`;
    reporter.progress(`waiting for ${awaited}`);
    return undefined;
  });
  if (!unready) return live ?? applied;
  const detail = unready.trouble ? `\n${await explain(cluster, unready.trouble)}` : "";
  throw new OlmError(
    unready.hopeless
      ? `${describe(applied)} failed: ${unready.text}.${detail}`
      : `${describe(applied)} wasn't ready in time: ${unready.text}.${detail}\nIf it is only slow, raise timeoutSeconds.`,
  );
}

/** `blame` may name something better than the object's own finalizers. */
export async function waitUntilGone(
  { cluster, reporter, deadline }: Waiting,
  object: KubeObject,
  blame?: () => Promise<KubeObject[]>,
): Promise<void> {
  let live = object;
  const gone = await pollUntil(deadline, async () => {
    const found = await cluster.get(refOf(object), { metadataOnly: true });
    if (!found || found.metadata.uid !== object.metadata.uid) return true;
    live = found;
    reporter.progress(`waiting for ${describe(object)} to go`);
    return undefined;
  });
  if (gone) return;
  const culprits = (await blame?.()) ?? [];
  const holders = (culprits.length > 0 ? culprits : [live])
    .filter(({ metadata }) => metadata.finalizers?.length)
    .slice(0, 10);
  const held = holders
    .map((holder) => ` ${describe(holder)} is held by the finalizer ${holder.metadata.finalizers?.join(", ")}.`)
    .join("");
  throw new OlmError(
    `${describe(object)} wasn't deleted in time.${held} Finalizers are never stripped: let their controller finish, or remove them yourself, then run again.`,
  );
}

/** While any APIService is dead, Kubernetes finishes no namespace's deletion. That is not ours to wait for. */
export async function waitUntilNamespaceGone(
  { cluster, reporter, deadline }: Waiting,
  namespace: KubeObject,
): Promise<void> {
  await pollUntil(deadline, async () => {
    const live = await cluster.get(refOf(namespace));
    reporter.progress(`waiting for ${describe(namespace)} to go`);
    return (
      !live ||
      live.metadata.uid !== namespace.metadata.uid ||
      isTrue(live, "NamespaceDeletionDiscoveryFailure") ||
      undefined
    );
  });
  const live = await cluster.get(refOf(namespace));
  if (!live || live.metadata.uid !== namespace.metadata.uid) return;
  const causes = objectsAt(live, "status", "conditions")
    .filter(({ status }) => status === "True")
    .map(({ message }) => String(message));
  const text = `${describe(live)} is still terminating: ${causes.join("; ") || "Kubernetes gives no reason"}.`;
  if (conditionOf(live, "NamespaceDeletionDiscoveryFailure")?.status !== "True")
    throw new OlmError(`${text} Finalizers are never stripped: resolve that, then run again.`);
  reporter.warn(`${text} It will go once that API is back.`);
}
