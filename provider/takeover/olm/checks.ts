import { isDeepStrictEqual } from "node:util";
import { textAt, textsAt } from "../../common/json.js";
import { hasUnknowns } from "../../common/unknown.js";
import { hasConversionWebhook } from "../../k8s/apply-quirks.js";
import { describe, groupKindOf, isCrd, keyOf, type KubeObject } from "../../k8s/objects.js";
import type { Deployment } from "../../k8s/types.js";
import { secretRefOf } from "../../model/certificates.js";
import { objectsIn, operatorDeploymentsOf, type Adoption, type Hop } from "../../model/change.js";
import { blocker, warning, type Finding } from "../../model/findings.js";
import { liveIn } from "../../model/live.js";
import { isMadeByOlm, isPaused, type OlmHoldings } from "../../model/olm.js";
import { isOperatorCondition } from "../../model/operator-condition.js";
import type { OlmOrigin } from "../../model/record.js";
import { conditionVerdict } from "../../observe/readiness.js";
import type { ChangeState } from "../../steps/step.js";
import { formerOwnerFindings } from "../former-owners.js";
import type { TakeoverSurvey } from "../observe.js";
import { actionsOf, HANDOVER_STEPS, retiredBy, undeclared, type HandoverStep } from "./decide.js";
import { editsUndone } from "./edits.js";
import { settingsLost } from "./subscription-config.js";

function plansFor({ installPlans, subscriptions, csvNames }: OlmHoldings): KubeObject[] {
  const wanted = [...csvNames, ...subscriptions.map((each) => textAt(each, "status", "currentCSV"))];
  return installPlans.filter((plan) =>
    textsAt(plan, "spec", "clusterServiceVersionNames").some((name) => wanted.includes(name)),
  );
}

/** Why OLM isn't at rest. A handover that began now would leave its work half done. */
export function olmAtWork(holdings: OlmHoldings): Finding[] {
  const { csvs, subscriptions } = holdings;
  const running = plansFor(holdings).filter((plan) => textAt(plan, "status", "phase") === "Installing");
  const unpaused = csvs.filter((csv) => !isPaused(csv));
  const reasons = [
    ...running.map((plan) => `${describe(plan)} is running`),
    ...(csvs.length > 1 ? [`it has ${csvs.map(describe).join(" and ")}, of which only one may be left`] : []),
    ...(csvs.length === 0 ? subscriptions.map((each) => `${describe(each)} has installed nothing yet`) : []),
    ...unpaused.filter((csv) => csv.metadata.deletionTimestamp).map((csv) => `${describe(csv)} is being deleted`),
  ];
  const intro = `OLM can't hand ${holdings.package} over yet`;
  if (reasons.length > 0)
    return [blocker("olm-mid-install", `${intro}: ${reasons.join("; ")}. Run again once that is over.`)];
  return unpaused
    .filter((csv) => textAt(csv, "status", "phase") !== "Succeeded")
    .map((csv) => {
      const state = [textAt(csv, "status", "phase") ?? "new", textAt(csv, "status", "message")].filter(Boolean);
      return blocker("olm-busy", `${intro}: ${describe(csv)} is ${state.join(": ")}. Let it succeed first.`);
    });
}

/** Whatever keeps the Subscription in being would hand the operator back to OLM. Pulumi and Helm don't by themselves. */
function comebacks({ subscriptions }: OlmHoldings, { releasedBy = [] }: Adoption = {}): Finding[] {
  const owned = subscriptions.flatMap((subscription) =>
    (subscription.metadata.ownerReferences ?? []).slice(0, 1).map(({ kind, name }) => {
      const fate = `would create ${describe(subscription)} again, and OLM would take the operator back`;
      return blocker("olm-would-reinstall", `${kind} ${name} ${fate}. Detach it from there.`);
    }),
  );
  return [...owned, ...formerOwnerFindings(subscriptions, { releasedBy }, ["flux", "argocd"])];
}

function differences(holdings: OlmHoldings, origin: OlmOrigin, hop: Hop): Finding[] {
  const findings: Finding[] = [];
  const differs = (text: string): number =>
    findings.push(blocker("olm-settings-differ", `${text} That can be changed once it has been taken over.`));
  const runs = `OLM runs ${holdings.package}`;
  if (hop.release.name !== origin.csv && hop.release.version !== origin.version) {
    const text = `${runs} ${origin.version}, and this would install ${hop.release.version} with no check of the way there. Take it over at ${origin.version}, or let OLM upgrade it first.`;
    findings.push(blocker("olm-version-differs", text));
  }
  if (hasUnknowns([hop.namespace, hop.watchedNamespaces])) return findings;
  if (hop.namespace !== origin.namespace) {
    differs(
      `${runs} in the namespace ${origin.namespace}, not ${hop.namespace}. Set namespace: "${origin.namespace}".`,
    );
    return findings;
  }
  const watched = origin.watchedNamespaces.toSorted();
  if (!isDeepStrictEqual(watched, hop.watchedNamespaces.toSorted())) {
    const setting =
      watched.length > 1 ? `watchNamespaces: ${JSON.stringify(watched)}` : `watchNamespace: "${watched[0]}"`;
    differs(
      watched.length > 0
        ? `${runs} for ${watched.join(", ")}. Set config: { ${setting} }.`
        : `${runs} for all namespaces. Take the watched namespaces out of config.`,
    );
  }
  const deployments = operatorDeploymentsOf(hop);
  for (const subscription of holdings.subscriptions) {
    const lost = settingsLost(subscription, deployments).join(", ");
    if (lost)
      differs(`The pods would lose what ${describe(subscription)} sets: ${lost}. Copy it to config.deploymentConfig.`);
  }
  const issued = hop.certificates.map((request) => keyOf(secretRefOf(request)));
  const certificate = holdings.objects.find(
    (each) => groupKindOf(each) === "Secret" && each.metadata.annotations?.olmcahash && !issued.includes(keyOf(each)),
  );
  if (certificate) {
    const text = `The webhooks would fail while another certificate replaces OLM's ${describe(certificate)}. Take it over with certificates: "self-signed", and change that afterwards.`;
    findings.push(blocker("olm-takeover-gap", text));
  }
  return findings;
}

/** Our pod template isn't OLM's, so the pods are replaced. */
async function restarts(survey: TakeoverSurvey, { services }: OlmHoldings, hop: Hop): Promise<Finding[]> {
  const condition = objectsIn(hop).find(isOperatorCondition);
  const verdict = await conditionVerdict(condition && liveIn(survey, condition));
  const stopping = operatorDeploymentsOf(hop).filter(({ spec }: Deployment) => spec?.strategy?.type === "Recreate");
  return [
    ...(verdict?.objections ?? []).map((objection) =>
      blocker("operator-not-upgradeable", `The operator isn't ready to be restarted: ${objection}.`),
    ),
    ...(services.length > 0 ? stopping : []).map((object) =>
      warning(
        "olm-takeover-gap",
        `${describe(object)} has the strategy Recreate, so any webhook that it serves is down while its pods are replaced.`,
      ),
    ),
  ];
}

/** The live CRDs for which the hop declares a conversion webhook. */
export function convertingCrds(state: ChangeState, hop: Hop): KubeObject[] {
  return objectsIn(hop).flatMap((each) => (isCrd(each) && hasConversionWebhook(each) && liveIn(state, each)) || []);
}

/** OLM does this for a moment whenever it runs an InstallPlan. A failed takeover would go back to that state. */
function conversionsOff(survey: TakeoverSurvey, { csvs }: OlmHoldings, hop: Hop): Finding[] {
  return (csvs.every(isPaused) ? [] : convertingCrds(survey, hop))
    .filter((live) => !hasConversionWebhook(live))
    .map((live) =>
      blocker("olm-busy", `OLM hasn't set the conversion of ${describe(live)} up yet. Run again once it has.`),
    );
}

function stepsOf(holdings: OlmHoldings, hop: Hop): string[] {
  const subjects = (name: HandoverStep["name"]): string[] =>
    HANDOVER_STEPS.filter((step) => step.name === name)
      .flatMap((step) => actionsOf(step, holdings))
      .map(({ ref }) => describe(ref));
  const counted = (name: HandoverStep["name"], text: (count: number) => string): string[] =>
    subjects(name).length > 0 ? [text(subjects(name).length)] : [];
  const retired = retiredBy(hop, holdings).map(describe);
  return [
    ...subjects("unsubscribe").map((each) => `Delete ${each}.`),
    ...subjects("pause").map((each) => `Stop OLM from reconciling ${each}.`),
    ...subjects("drop plans").map((each) => `Delete the unapproved ${each}. OLM plans anew for its other operators.`),
    ...counted("strip", (count) => `Take OLM's labels and owner references off its objects (${count}).`),
    ...subjects("delete").map((each) => `Delete ${each}, and nothing that it owns.`),
    ...counted("delete copies", (count) => `Delete that version's copies in other namespaces (${count}).`),
    "Apply our objects over OLM's, which replaces the operator's pods.",
    ...(retired.length > 0 ? [`Once those are healthy, delete OLM's ${retired.join(", ")}.`] : []),
  ];
}

function isWorthTelling(object: KubeObject): boolean {
  const isDefaultAccount = object.kind === "ServiceAccount" && object.metadata.name === "default";
  return !isDefaultAccount && !object.metadata.ownerReferences?.some(({ kind }) => kind === "Subscription");
}

/** All that speaks against taking an operator from OLM, and the steps that it takes. */
export async function checkOlmTakeover(survey: TakeoverSurvey): Promise<Finding[]> {
  const { olm: holdings, change } = survey;
  const hop = change.hops.at(-1);
  if (!holdings || !hop) return [];
  // The handover refuses to begin without these lists.
  const deferred = holdings.unread
    .slice(0, 1)
    .map((words) =>
      warning("check-deferred", `Left for the update: the full list of what OLM has for ${change.package}. ${words}`),
    );
  const { origin, objects } = holdings;
  const busy = [...deferred, ...olmAtWork(holdings)];
  if (!origin && objects.length === 0) return busy;
  const retired = retiredBy(hop, holdings);
  const kept = undeclared(objects, hop).filter(
    (each) => isMadeByOlm(each, holdings) && !retired.includes(each) && isWorthTelling(each),
  );
  const steps = stepsOf(holdings, hop).map((step, index) => `\n${index + 1}. ${step}`);
  const subject = origin ? `${change.package} ${origin.version}` : `What OLM has left of ${change.package}`;
  return [
    ...busy,
    ...conversionsOff(survey, holdings, hop),
    ...comebacks(holdings, change.adopt),
    ...(origin
      ? [
          ...differences(holdings, origin, hop),
          ...editsUndone(survey.actions, holdings, hop),
          ...(await restarts(survey, holdings, hop)),
        ]
      : []),
    warning("olm-takeover", `${subject} is taken over${origin ? " from OLM" : ""}, in place:${steps.join("")}`),
    ...kept.map((each) =>
      warning(
        "object-kept",
        `pulumi-olm leaves OLM's ${describe(each)} as it is, because the extension doesn't declare it.`,
      ),
    ),
  ];
}
