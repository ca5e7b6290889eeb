import { setTimeout as sleep } from "node:timers/promises";
import { waitForLeases } from "../apply/leases.js";
import { defaultStableSeconds, waitUntilStable } from "../apply/stability.js";
import type { Execution } from "../apply/waiting.js";
import { allOrFirstFailure, deadlineIn, pollWhile } from "../common/async.js";
import { messageOf, OlmError } from "../common/errors.js";
import { servedVersions } from "../crd/crd.js";
import { restartsOf } from "../decide/restarts.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { isPausedByOthers } from "../k8s/health.js";
import { routesToPods } from "../k8s/kinds.js";
import { describe, isCrd, keyOf, type KubeObject } from "../k8s/objects.js";
import type { Deployment } from "../k8s/types.js";
import { Cluster } from "../kube/cluster.js";
import { isApply } from "../model/action.js";
import { operatorDeploymentsOf, type Declared, type Hop } from "../model/change.js";
import { blocker } from "../model/findings.js";
import { valueOf } from "../model/live.js";
import { probeVersion } from "../observe/contents.js";
import { probeWebhook, webhookRoutes } from "../observe/webhook-probe.js";
import { need } from "./needs.js";
import { attemptOf, type ChangeState, type Step } from "./step.js";

/** A pod without a probe is ready before its server has started. */
const WEBHOOK_GRACE_SECONDS = 60;

/** The API server takes a moment to learn of a new webhook. */
const REGISTRATION_DELAY = 1000;
const CONVERSION_SECONDS = 10;

function hasWebhook({ object, prerequisite, hook }: Declared): boolean {
  return !prerequisite && !hook && (isCrd(object) ? hasConversionWebhook(object) : routesToPods(object));
}

async function waitForWebhooks(execution: Execution, hop: Hop, graceSeconds: number): Promise<void> {
  await sleep(REGISTRATION_DELAY);
  const account = await execution.writer();
  const routes = webhookRoutes(hop, (await execution.cluster.discovery({ fresh: true })).resources);
  const failure = await pollWhile(Math.min(deadlineIn(graceSeconds), execution.deadline), async () => {
    execution.reporter.progress("waiting for its webhooks to answer");
    return (await Promise.all(routes.map((route) => probeWebhook(account, hop, route)))).find(Boolean);
  });
  if (failure)
    throw new OlmError(
      `${failure}\nCheck the operator's log, and that the API server can reach its pods. If it is only slow, raise graceSeconds.`,
    );
}

/** Preflight can't judge what a new conversion webhook will do, so read through it now that it runs. */
async function readEveryVersion(cluster: Cluster, crd: KubeObject): Promise<void> {
  const read = (version: string): Promise<unknown> => probeVersion(cluster, crd, version, 50);
  const failure = await pollWhile(deadlineIn(CONVERSION_SECONDS), () =>
    Promise.all(servedVersions(crd).map(read)).then(() => undefined, messageOf),
  );
  if (failure !== undefined)
    throw new OlmError(
      `The objects of ${describe(crd)} can't be read at every served version. Check the operator's conversion webhook: ${failure}`,
    );
}

/** Fails unless what a hop has rolled out stays up, and its webhooks answer and convert. */
export function verify({ cluster, change }: ChangeState, hop: Hop): Step {
  const { stableSeconds, graceSeconds = WEBHOOK_GRACE_SECONDS } = change;
  return {
    name: "health",
    findings: (survey) =>
      [...restartsOf(survey.actions, hop, survey.record).keys()]
        .flatMap((key) => valueOf(survey.live.get(key)?.live) ?? [])
        .filter(isPausedByOthers)
        .map(({ metadata: { name, namespace } }) =>
          blocker(
            "rollout-paused",
            `The rollout of Deployment ${namespace}/${name} is paused, so its pods can't be replaced. Resume it first: kubectl rollout resume deployment/${name} --namespace ${namespace}`,
          ),
        ),
    needs: () => ({
      caller: operatorDeploymentsOf(hop).flatMap(({ metadata: { namespace } }) =>
        need(["list"], { group: "coordination.k8s.io", resource: "leases", namespace }),
      ),
    }),
    async run(rollout) {
      const { execution, before, applied, journal, resumes } = attemptOf(rollout);
      const actions = applied.map(({ action }) => action);
      const restarts = restartsOf(actions, hop, before);
      // What an unfinished run rolled out has never passed this watch.
      const rolledOut: Deployment[] = operatorDeploymentsOf(hop).filter((each) => resumes || restarts.has(keyOf(each)));
      const isWatched = stableSeconds !== 0 || rollout.run.record.awaited !== undefined;
      if (isWatched && (before.installed ?? change.adopt))
        await allOrFirstFailure(rolledOut, (deployment, signal) => waitForLeases({ ...execution, signal }, deployment));
      if (stableSeconds === 0) return;
      await allOrFirstFailure(rolledOut, async (deployment, signal) => {
        const seconds = stableSeconds ?? defaultStableSeconds(deployment, !before.installed);
        if (seconds > 0) await waitUntilStable({ ...execution, signal }, deployment, seconds);
      });
      const hooked = applied.filter(({ declared }) => hasWebhook(declared));
      if (hooked.some(({ action }) => rolledOut.length > 0 || isApply(action)))
        await waitForWebhooks(execution, hop, graceSeconds);
      const converting = hooked
        .map(({ declared }) => declared.object)
        .filter((each) => isCrd(each) && journal.snapshots.has(keyOf(each)));
      await Promise.all(converting.map((crd) => readEveryVersion(cluster, crd)));
    },
  };
}
