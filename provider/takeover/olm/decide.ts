import { dig, textAt } from "../../common/json.js";
import { hasConversionWebhook } from "../../k8s/apply-quirks.js";
import { describe, keyOf, refOf, type KubeObject } from "../../k8s/objects.js";
import type { Crd } from "../../k8s/types.js";
import type { Action } from "../../model/action.js";
import { caBundleHolders, trusting, type CertificateRequest } from "../../model/certificates.js";
import type { Hop } from "../../model/change.js";
import { warning } from "../../model/findings.js";
import {
  componentLabelOf,
  FROM_OLM,
  hasOwnerLabel,
  isCsvReference,
  isMadeByOlm,
  isMarked,
  isOperatorObject,
  isPaused,
  isReplaceable,
  isShared,
  OLM_GROUP,
  OlmLabel,
  OPERATOR_NAMESPACE,
  servicesCalledBy,
  type OlmHoldings,
} from "../../model/olm.js";
import { isOperatorCondition } from "../../model/operator-condition.js";

// OLM has no way to let go of an operator: a deleted CSV takes the Deployment, the roles and the webhooks along, and
// resets conversion. But it neither reconciles a copy of a CSV nor cleans up after one. So the CSV is made to look like a
// copy before it goes. No step has to win a race with OLM, and the operator keeps running whichever is the last.

/** No namespace can have this name. */
const NOWHERE = "pulumi-olm.handover";
const ORPHAN = "orphan";
const BOOKKEEPING = [OlmLabel.managed, OlmLabel.copiedFrom, "olm.deployment-spec-hash", "olm.permissions.hash"];
const INSTALLED_ALONGSIDE = "operatorframework.io/installed-alongside-";

export interface HandoverStep {
  readonly name: "unsubscribe" | "pause" | "drop plans" | "strip" | "hide" | "delete" | "delete copies";
  readonly subjects: (holdings: OlmHoldings) => readonly KubeObject[];
  /** `leave` once the step is done for this object. */
  readonly decide: (live: KubeObject, holdings: OlmHoldings) => Action;
}

function leave(live: KubeObject): Action {
  return { do: "leave", ref: refOf(live) };
}

function patching(live: KubeObject, metadata: object): Action {
  return { do: "patch", ref: refOf(live), live, patch: { metadata } };
}

function deletion(live: KubeObject): Action {
  return { do: "delete", ref: refOf(live), live };
}

function isHidden(csv: KubeObject): boolean {
  return csv.metadata.labels?.[OlmLabel.copiedFrom] !== undefined;
}

/** With `orphan`, whoever deletes the CSV without naming a policy, as OLM does, leaves what it owns. */
function orphaning({ metadata: { finalizers = [], deletionTimestamp } }: KubeObject): string[] {
  return deletionTimestamp ? finalizers : [...new Set([...finalizers, ORPHAN])];
}

function pause(csv: KubeObject, holdings: OlmHoldings): Action {
  if (isPaused(csv)) return leave(csv);
  const labels = { [FROM_OLM]: holdings.package };
  return patching(csv, { labels, annotations: { [OPERATOR_NAMESPACE]: NOWHERE }, finalizers: orphaning(csv) });
}

/** OLM watches only CSVs without this label. It sees this one go as it last was, paused, and can't restore its finalizer. */
function hide(csv: KubeObject): Action {
  if (isHidden(csv)) return leave(csv);
  const finalizers = orphaning(csv).filter((name) => !name.startsWith(`${OLM_GROUP}/`));
  return patching(csv, { labels: { [OlmLabel.copiedFrom]: NOWHERE }, finalizers });
}

function strip(live: KubeObject, holdings: OlmHoldings): Action {
  const { labels = {}, annotations = {}, ownerReferences = [] } = live.metadata;
  const dropped = [
    componentLabelOf(holdings),
    ...(hasOwnerLabel(live, holdings) ? [OlmLabel.owner, OlmLabel.ownerNamespace, "olm.owner.kind"] : []),
    ...(isMadeByOlm(live, holdings) && !isShared(live, holdings) ? BOOKKEEPING : []),
  ].filter((label) => label in labels);
  const alongside = Object.keys(annotations).filter(
    (key) =>
      key.startsWith(INSTALLED_ALONGSIDE) &&
      holdings.csvNames.some((name) => annotations[key] === `${holdings.namespace}/${name}`),
  );
  const owners = ownerReferences.filter((reference) => !isCsvReference(reference, holdings));
  if (dropped.length + alongside.length === 0 && owners.length === ownerReferences.length) return leave(live);
  const without = (keys: string[]): object => Object.fromEntries(keys.map((key) => [key, null]));
  return patching(live, {
    labels: { ...without(dropped), ...(isReplaceable(live, holdings) && { [FROM_OLM]: holdings.package }) },
    ...(alongside.length > 0 && { annotations: without(alongside) }),
    ownerReferences: owners.length > 0 ? owners : null,
  });
}

function ownPlans(holdings: OlmHoldings): KubeObject[] {
  return holdings.installPlans.filter((plan) => isMarked(plan, holdings));
}

/** One that other Subscriptions share outlives ours, and would install the operator again once it is approved. */
function dropPlan(plan: KubeObject): Action {
  return dig(plan, "spec", "approved") === false ? deletion(plan) : leave(plan);
}

export const HANDOVER_STEPS: readonly HandoverStep[] = [
  { name: "unsubscribe", subjects: ({ subscriptions }) => subscriptions, decide: deletion },
  { name: "pause", subjects: ({ csvs }) => csvs, decide: pause },
  { name: "drop plans", subjects: ownPlans, decide: dropPlan },
  { name: "strip", subjects: ({ objects }) => objects.filter((each) => !isOperatorCondition(each)), decide: strip },
  { name: "hide", subjects: ({ csvs }) => csvs, decide: hide },
  {
    name: "delete",
    subjects: ({ csvs }) => csvs,
    decide: (live) => ({ do: "delete", ref: refOf(live), live, orphan: true }),
  },
  // Until its CSV is hidden, OLM would take it back.
  { name: "strip", subjects: ({ objects }) => objects.filter(isOperatorCondition), decide: strip },
  { name: "delete copies", subjects: ({ copies }) => copies, decide: deletion },
];

export function actionsOf(step: HandoverStep, holdings: OlmHoldings): Action[] {
  return step
    .subjects(holdings)
    .map((live) => step.decide(live, holdings))
    .filter((action) => action.do !== "leave");
}

/** The cluster alone says which step is next, so any run can carry on where another was killed. */
export function nextStep(holdings: OlmHoldings): HandoverStep | undefined {
  return HANDOVER_STEPS.find((step) => actionsOf(step, holdings).length > 0);
}

export function undeclared(objects: readonly KubeObject[], hop: Hop): KubeObject[] {
  const declared = new Set(hop.objects.map(({ object }) => keyOf(object)));
  return objects.filter((object) => !declared.has(keyOf(object)));
}

/** What keeps the operator working until the hop is healthy, and is then pruned. */
export function retiredBy(hop: Hop, holdings: OlmHoldings | undefined): KubeObject[] {
  if (!holdings) return [];
  return undeclared(holdings.objects, hop).filter((each) => isOperatorObject(each) || isReplaceable(each, holdings));
}

/** OLM's webhooks and APIServices call our pods too, so they learn a new CA beside the one that they have. */
export function decideOlmTrust(live: KubeObject, { namespace, dnsNames }: CertificateRequest, ca: string): Action {
  const calls = servicesCalledBy(live, namespace).some((name) => dnsNames.includes(`${name}.${namespace}.svc`));
  const trusted = Buffer.from(textAt(caBundleHolders(live), 0, "caBundle") ?? "", "base64").toString();
  if (!calls || trusted.includes(ca)) return leave(live);
  const { webhooks, spec } = trusting(live, ca + trusted);
  return { do: "patch", ref: refOf(live), live, patch: { webhooks, spec } };
}

/** The handover leans on OLM's internals, so its result is checked. `before` is the CRD as OLM ran it. */
export function decideConversion(before: KubeObject, live: KubeObject): Action {
  if (!hasConversionWebhook(before) || hasConversionWebhook(live)) return leave(live);
  const text = `OLM turned off the conversion of ${describe(live)} as it let go, and it was restored. An object that was written through another version in between may have lost fields.`;
  const patch = { spec: { conversion: (before as Crd).spec.conversion } };
  return { do: "patch", ref: refOf(live), live, patch, warning: warning("olm-conversion-restored", text) };
}
