import { preflight } from "../provider/checks/preflight.js";
import type { KubeObject } from "../provider/k8s/objects.js";
import { hasErrors, warning, type Finding } from "../provider/model/findings.js";
import { siblingsOf } from "../provider/observe/change.js";
import { optionsWhere } from "../provider/plan/options.js";
import type { Plan } from "../provider/plan/plan.js";
import { extensionReport } from "../provider/review/extension.js";
import { judge } from "../provider/review/policy/judge.js";
import { reviewsOf } from "../provider/review/policy/review.js";
import type { Outcome } from "./outcome.js";
import { liveObjects } from "./report.js";

/** A preview that has to leave one of these out renders other objects than the update will. */
const SHAPES_OBJECTS: readonly string[] = optionsWhere(({ decides }) => decides === "objects");
/** With one of these errors the objects aren't those that were asked for, and a policy's reasons would mislead. */
const UNRENDERED: readonly Finding["code"][] = [
  "render-invalid",
  "patch-invalid",
  "patch-matches-nothing",
  "post-render-invalid",
];

/** Judges an operand by the policies and the review that a plan was judged by. */
const judgedWith = new WeakMap<Plan, (operand: KubeObject) => Promise<Finding[]>>();

type Planned = Omit<Outcome, "urn" | "upstream"> & { readonly plan: Plan };

/** An update leaves preflight to the provider, but a policy and the report must be told all that a preview tells them. */
export async function asPreviewed<T extends Planned>(outcome: T): Promise<T> {
  const { plan, facts, record, findings } = outcome;
  const { change } = plan;
  if (!facts || !plan.work || change.hops.length === 0 || hasErrors(findings)) return outcome;
  const siblings = siblingsOf(change, facts.records);
  const checked = await preflight({ cluster: facts.cluster, change, record, siblings }, "preview");
  return {
    ...outcome,
    plan: { ...plan, actions: checked.survey.actions },
    findings: [...findings, ...checked.findings],
  };
}

/** What an extension's policies have against its plan. */
export async function policyFindings(name: string, outcome: Planned, preview: boolean): Promise<Finding[]> {
  const { policy = [], plan, facts, record, findings, unknown } = outcome;
  const listed = [policy].flat();
  if (listed.length === 0 || findings.some(({ code }) => UNRENDERED.includes(code))) return [];
  const [previewed, live] = await Promise.all([
    preview ? outcome : asPreviewed(outcome),
    liveObjects(facts, plan.work ? record : undefined, plan.actions),
  ]);
  const blocked = hasErrors(previewed.findings);
  const reviews = reviewsOf(plan, extensionReport(name, { ...previewed, blocked }, live));
  const isIncomplete =
    unknown.some((option) => SHAPES_OBJECTS.includes(option)) ||
    findings.some(({ code }) => code === "preview-tentative-config");
  const known = listed.filter((each) => typeof each === "function");
  judgedWith.set(plan, (operand) => judge(known, () => reviews(operand), isIncomplete));
  // The installed bundle can't be read, so the run changes none of its objects.
  if (plan.change.hops.length === 0) return [];
  return [
    ...(await judge(known, reviews, isIncomplete)),
    ...(known.length < listed.length
      ? [warning("policy-deferred", "A policy isn't known yet, so only the update will apply it.")]
      : []),
  ];
}

/** What an extension's policies have against one of its operands, beyond what they have said of the extension. */
export async function operandPolicyFindings(
  { plan, findings }: Pick<Outcome, "plan" | "findings">,
  operand: KubeObject,
): Promise<Finding[]> {
  const all = (await (plan && judgedWith.get(plan)?.(operand))) ?? [];
  return all.filter(({ message }) => !findings.some((said) => said.message === message));
}
