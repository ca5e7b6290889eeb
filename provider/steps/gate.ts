import { deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { restartsOf } from "../decide/restarts.js";
import { gvkOf, isCrd, refOf } from "../k8s/objects.js";
import { isTrue } from "../k8s/types.js";
import type { Action } from "../model/action.js";
import { isOperatorDeployment, objectsIn, targetVersionOf, type Hop } from "../model/change.js";
import { forcedWarning, refuseOn, warning, type Finding } from "../model/findings.js";
import type { LiveState } from "../model/live.js";
import { Annotation, annotationOf } from "../model/marks.js";
import { forceLine, withWaivers } from "../model/waivers.js";
import type { ChangeContext } from "../observe/change.js";
import { desiredOf } from "../observe/desired.js";
import { observeAll, observeObject } from "../observe/objects.js";
import { askOperator, operatorDeployments, signalsFor } from "../observe/readiness.js";
import { checkCrdSafety } from "./crd-safety.js";
import { need, resourceOfCrd } from "./needs.js";
import type { ChangeState, Rollout, Step, Survey } from "./step.js";

/** A pod is ready before it has won the leader election, and only then writes its OperatorCondition. */
const FIRST_WORD_SECONDS = 30;

async function hasReachedPods({ cluster }: ChangeContext, hop: Hop): Promise<boolean> {
  const reached = hop.objects.filter(isOperatorDeployment).map(async (declared) => {
    const live = await cluster.get(refOf(declared.object), { metadataOnly: true });
    return annotationOf(live, Annotation.digest) === (await desiredOf(cluster, declared, hop.namespace)).digest;
  });
  return (await Promise.all(reached)).includes(true);
}

/** Whether the operator must agree before this hop is applied. */
async function isGated(context: ChangeContext, hop: Hop, actions: readonly Action[]): Promise<boolean> {
  const { cluster, record } = context;
  if (!record?.installed) return false;
  const upgrading = record.installed.digest !== hop.release.digest;
  if (record.underway === hop.release.digest) {
    // An interrupted hop has had its yes, which holds once the pods that gave it are being replaced.
    if (await hasReachedPods(context, hop)) return false;
  } else if (upgrading) return true;
  else if (record.underway !== undefined) return false;
  if (!upgrading && restartsOf(actions, hop, record).size === 0) return false;
  // A missing or broken operator can't answer, and must stay repairable.
  const deployments = await operatorDeployments(cluster, record);
  return deployments.every(
    (deployment) => deployment && isTrue(deployment, "Available") && Number(deployment.status?.readyReplicas) > 0,
  );
}

/** Waits until the running operator agrees to be replaced. Tells whether that took more than one question. */
async function waitForYes(rollout: Rollout, context: ChangeContext, hop: Hop): Promise<boolean> {
  const { cluster, change, record } = context;
  if (!record || change.waived.includes("readiness") || !(await isGated(context, hop, rollout.previewed))) return false;
  const signals = signalsFor(record, change.readiness);
  const seconds = signals.timeoutSeconds ?? change.removal.timeoutSeconds;
  // Each version has its own OperatorCondition. If the last one spoke, the silence of a new one isn't yet a yes.
  const silentUntil = rollout.usesCondition ? deadlineIn(Math.min(seconds, FIRST_WORD_SECONDS)) : 0;
  let waited = false;
  let objections: readonly string[] = [];
  await pollUntil(deadlineIn(seconds), async () => {
    ({ objections, usesCondition: rollout.usesCondition } = await askOperator(cluster, record, signals));
    const expected = !rollout.usesCondition && Date.now() < silentUntil;
    const [objection = expected ? "it hasn't set Upgradeable yet" : undefined] = objections;
    if (objection === undefined) return true;
    waited = true;
    rollout.run.reporter.progress(`waiting for the operator to allow ${hop.release.version}: ${objection}`);
    return undefined;
  });
  if (objections.length === 0) return waited;
  throw new OlmError(
    `After ${seconds} s, ${change.package} ${record.installed?.version} still isn't ready to be upgraded, and stays as it is: ${objections.join("; ")}.\n` +
      `Run again once it is ready, or set ${forceLine("readiness", targetVersionOf(change))}.`,
  );
}

async function readinessFindings(survey: Survey, hop: Hop): Promise<Finding[]> {
  const { cluster, change, record, actions } = survey;
  if (!record?.installed || hop !== change.hops[0]) return [];
  const stays = record.installed.digest === hop.release.digest;
  const restarts = stays ? [...new Set([...restartsOf(actions, hop, record).values()].flat())] : [];
  const findings =
    restarts.length > 0 ? [warning("pods-restart", `The operator's pods will restart: ${restarts.join(", ")}.`)] : [];
  if (!(await isGated(survey, hop, actions))) return findings;
  const { asked, objections } = await askOperator(cluster, record, signalsFor(record, change.readiness));
  if (!asked) return findings;
  const isWaived = change.waived.includes("readiness");
  const outlook = isWaived ? 'force "readiness" goes ahead anyway' : "The update will wait for it";
  return [
    ...findings,
    objections.length === 0
      ? warning("operator-upgradeable", "The operator says that it is ready to be upgraded. The update will ask again.")
      : (isWaived ? forcedWarning : warning)(
          "operator-not-upgradeable",
          `The operator isn't ready to be upgraded: ${objections.join("; ")}. ${outlook}.`,
        ),
  ];
}

/** Holds a hop back until the running operator agrees, and then judges its CRDs again if preflight is out of date. */
export function gate(state: ChangeState, hop: Hop): Step {
  const { cluster, change } = state;
  const isFirst = hop === change.hops[0];
  const crds = objectsIn(hop).map(refOf).filter(isCrd);
  const observeCrds = (): Promise<LiveState> => observeAll(crds, (ref) => observeObject(cluster, ref));
  return {
    name: "upgrade readiness",
    findings: (survey, isPreview) => (isPreview ? readinessFindings(survey, hop) : []),
    needs({ survey: { record }, discovery }) {
      const { http, resource } = record?.installed ? signalsFor(record, change.readiness) : {};
      const served = resource && discovery.find(gvkOf(resource));
      return {
        caller: [
          ...crds.flatMap((crd) => need(["list"], resourceOfCrd(crd))),
          ...(http ? need(["get"], { group: "", resource: "pods/proxy", namespace: record?.namespace }) : []),
          ...(served
            ? need(["list"], { group: served.group, resource: served.plural, namespace: resource.namespace })
            : []),
        ],
      };
    },
    async run(rollout) {
      const context = { ...state, record: rollout.run.record };
      // The CRDs' objects are listed only after the operator's yes, as it may be rewriting them until then.
      const [waited, meanwhile] = await Promise.all([
        waitForYes(rollout, context, hop),
        isFirst ? undefined : observeCrds().catch(() => undefined),
      ]);
      if (isFirst && !waited) return;
      const live = (waited ? undefined : meanwhile) ?? (await observeCrds());
      rollout.run.lastSeen.noteAll(live);
      const findings = await checkCrdSafety({ ...context, change: { ...change, hops: [hop] }, live });
      refuseOn(withWaivers(findings, change.waived, targetVersionOf(change)));
    },
  };
}
