import { pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { isNamespace } from "../k8s/kinds.js";
import { describe, isCrd, type KubeObject } from "../k8s/objects.js";
import { conditionsOf, isTrue } from "../k8s/types.js";
import { warning } from "../model/findings.js";
import { customResourcesOf } from "../observe/contents.js";
import { lookAgain } from "./wait.js";
import type { Waiting } from "./waiting.js";

/** While any APIService is dead, Kubernetes finishes no namespace's deletion. That is not ours to wait for. */
function waitsForDeadApi(live: KubeObject): boolean {
  return isNamespace(live) && isTrue(live, "NamespaceDeletionDiscoveryFailure");
}

export async function waitUntilGone(waiting: Waiting, object: KubeObject): Promise<void> {
  const { cluster, reporter, deadline, crdWaits } = waiting;
  if (crdWaits && isCrd(object)) return crdWaits(() => waitUntilGone({ ...waiting, crdWaits: undefined }, object));
  const stillThere = async (): Promise<KubeObject | undefined> => {
    const found = await lookAgain(cluster, object, { metadataOnly: !isNamespace(object) });
    if (!found || found.metadata.uid !== object.metadata.uid) return undefined;
    reporter.progress(`waiting for ${describe(object)} to go`);
    return found;
  };
  const live = await pollUntil(deadline, stillThere, (found) => !found || waitsForDeadApi(found));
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
