import { UNKNOWN } from "../provider/common/unknown.js";
import { blockersFrom, hasErrors, warning, withoutSecrets, type Finding } from "../provider/model/findings.js";
import type { PlanContext } from "../provider/plan/context.js";
import { recordIn } from "../provider/plan/facts.js";
import { planExtension } from "../provider/plan/plan.js";
import { factsFor, type PlannedComponent } from "./choose.js";
import { clusterKey } from "./declared-extensions.js";
import { isProtected, mayBeRetained, urnOf } from "./dynamic.js";
import { log } from "./log.js";
import type { Outcome } from "./outcome.js";
import { asPreviewed, policyFindings } from "./policy.js";
import { upstreamOf } from "./upstream.js";

function tentativeWarning({ selection, unknown, target }: Outcome): Finding[] {
  if (target.unreachable) {
    const outlook = "This run leaves the extension as it is, with unknown outputs, as skipUpdateUnreachable is set.";
    return [warning("cluster-unreachable", `${outlook} ${target.unreachable}`)];
  }
  const open = [...(target.connection === UNKNOWN ? ["the cluster"] : []), ...unknown];
  if (open.length === 0) return [];
  const lead = `This preview is tentative, as it doesn't know ${open.join(", ")} yet.`;
  const outlook = selection
    ? `On an empty cluster it would install ${selection.request.package} ${selection.target.version}.`
    : "The update will choose the bundle.";
  return [warning("preview-tentative", selection && unknown.length > 0 ? lead : `${lead} ${outlook}`)];
}

function contextOf({ run, opts }: PlannedComponent, { secrets, set, upstream, unknown }: Outcome): PlanContext {
  const { owner, startedAt } = run;
  // What is left out as unknown may be just what a check misses.
  const pending = upstream.pending || unknown.length > 0;
  const preview = run.preview && !unknown.includes("namespace");
  return { owner, startedAt, secrets, set, planned: upstream.planned, pending, preview, retained: mayBeRetained(opts) };
}

async function planned(component: PlannedComponent, outcome: Outcome): Promise<Outcome> {
  const [{ resource, name, run }, { selection, target }] = [component, outcome];
  const facts = outcome.facts ?? (await factsFor(target, run));
  const record = recordIn(facts, outcome.package);
  if (!selection) return { ...outcome, facts, record };
  const more = { facts, metadata: facts && run.metadataOf(facts.cluster), protected: isProtected(resource) };
  const plan = await planExtension(selection, { ...contextOf(component, outcome), ...more });
  const conflicts = facts ? run.declarations.conflictsOf(clusterKey(facts) || target.connection, name, plan) : [];
  const result = { ...outcome, facts, record, plan, findings: [...outcome.findings, ...plan.findings, ...conflicts] };
  return { ...result, findings: [...result.findings, ...(await policyFindings(name, result, run.preview))] };
}

/** An update plans a set's member only once its dependencies are installed, which its policy must be able to stop. */
export async function policyInAdvance(set: PlannedComponent, member: Outcome): Promise<Finding[]> {
  if (set.run.preview || !member.selection || !member.policy) return [];
  const facts = await factsFor(member.target, set.run);
  const plan = await planExtension(member.selection, { ...contextOf(set, member), facts, preview: true });
  const { record, findings } = plan;
  return policyFindings(`${set.name}-${member.package}`, { ...member, facts, record, plan, findings }, true);
}

/** The provider runs an update's checks again, and it alone decides. So a failure here leaves the report less to say. */
async function forReport(outcome: Outcome): Promise<Outcome> {
  const { plan } = outcome;
  const checked = plan ? await asPreviewed({ ...outcome, plan }).catch(() => outcome) : outcome;
  return { ...checked, blocked: hasErrors(checked.findings) };
}

/** Plans an extension and prints what there is to say of it. Its errors are in the outcome, not thrown. */
export async function outcomeOf(component: PlannedComponent, choosing: Promise<Outcome>): Promise<Outcome> {
  const { resource, name, opts, run } = component;
  run.declaredExtensions?.expect(resource);
  run.report?.expect(resource, name);
  const [choice, urn] = await Promise.all([choosing, urnOf(resource)]);
  const upstream = await upstreamOf(resource, opts.dependsOn, choice.target.connection);
  const failed = hasErrors(choice.findings);
  const doubts = failed ? [] : tentativeWarning(choice);
  const start = { ...choice, urn, upstream, tentative: doubts.length > 0, findings: [...doubts, ...choice.findings] };
  const blockedBy = (error: unknown): Outcome => ({ ...start, findings: [...start.findings, ...blockersFrom(error)] });
  const report = async (): Promise<Outcome> => {
    const raw = failed ? start : await planned(component, start).catch(blockedBy);
    const findings = withoutSecrets(raw.findings, choice.secrets);
    const outcome = { ...raw, findings, blocked: hasErrors(findings) };
    run.declaredExtensions?.add(resource, outcome);
    await run.report?.addExtension(resource, run.preview ? outcome : await forReport(outcome));
    // A set has shown its own errors, once for all its members.
    if (!choice.blocked) await log(findings, resource, { acknowledged: choice.acknowledged });
    return outcome;
  };
  return run.track(report());
}
