import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { probeWebhook, webhookRoutes } from "../observe/webhook-probe.js";
import { allOrFirstFailure, deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { isCrd } from "../k8s/objects.js";
import { isApply } from "../model/action.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { isOperatorDeployment, type Change, type Declared, type Hop } from "../model/change.js";
import { routesToPods } from "../k8s/kinds.js";
import type { Deployment } from "../k8s/types.js";
import type { ExtensionRecord } from "../model/record.js";
import type { Converged } from "./converge.js";
import type { Execution } from "./execute.js";
import { defaultStableSeconds, waitUntilStable } from "./stability.js";

/** A pod without a probe is ready before its server has started. */
const WEBHOOK_GRACE_SECONDS = 60;
/** The API server takes a moment to learn of a new webhook. */
const REGISTRATION_DELAY = 1000;

export type Applied = Converged & { readonly declared: Declared };

function replacesPods({ action, result }: Applied): boolean {
  if (!isApply(action)) return false;
  const [before, after] = [action.live, result].map((each) => (each as Deployment | undefined)?.spec?.template);
  return action.do === "create" || action.do === "recreate" || !isDeepStrictEqual(before, after);
}

function hasWebhook({ object, prerequisite }: Declared): boolean {
  return !prerequisite && (isCrd(object) ? hasConversionWebhook(object) : routesToPods(object));
}

async function waitForWebhooks(execution: Execution, hop: Hop, graceSeconds: number): Promise<void> {
  await sleep(REGISTRATION_DELAY);
  const account = await execution.writer();
  const routes = webhookRoutes(hop, (await execution.cluster.discovery({ fresh: true })).resources);
  let failure: string | undefined;
  await pollUntil(Math.min(deadlineIn(graceSeconds), execution.deadline), async () => {
    execution.reporter.progress("waiting for its webhooks to answer");
    failure = (await Promise.all(routes.map((route) => probeWebhook(account, hop, route)))).find(Boolean);
    return failure ? undefined : true;
  });
  if (failure)
    throw new OlmError(
      `${failure}\nCheck the operator's log, and that the API server can reach its pods. If it is only slow, raise graceSeconds.`,
    );
}

/** Fails unless what a hop has rolled out stays up, and its webhooks answer. `before` is the record as the hop found it. */
export async function watchHealth(
  execution: Execution,
  { stableSeconds, graceSeconds = WEBHOOK_GRACE_SECONDS }: Change,
  hop: Hop,
  before: ExtensionRecord,
  applied: readonly Applied[],
): Promise<void> {
  if (stableSeconds === 0) return;
  // What an unfinished run rolled out has never passed this watch.
  const isResumed = before.underway !== undefined;
  const rolledOut = applied
    .filter((each) => isOperatorDeployment(each.declared) && (isResumed || replacesPods(each)))
    .map(({ declared }) => declared.object as Deployment);
  await allOrFirstFailure(rolledOut, async (deployment, signal) => {
    const seconds = stableSeconds ?? defaultStableSeconds(deployment, !before.installed);
    if (seconds > 0) await waitUntilStable({ ...execution, signal }, deployment, seconds);
  });
  const hooked = applied.filter(({ declared }) => hasWebhook(declared));
  if (hooked.some(({ action }) => rolledOut.length > 0 || isApply(action)))
    await waitForWebhooks(execution, hop, graceSeconds);
}
