import type * as pulumi from "@pulumi/pulumi";
import { OlmError, UnavailableError } from "../provider/common/errors.js";
import { fields, functions } from "../provider/common/shape.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { acknowledgedIn } from "../provider/model/acknowledge.js";
import {
  blocker,
  blockersFrom,
  hasErrors,
  invalidOptions,
  refuseOn,
  warning,
  type Finding,
} from "../provider/model/findings.js";
import { recordIn, type ClusterFacts } from "../provider/plan/facts.js";
import { extensionShapes } from "../provider/plan/options.js";
import { planExtension } from "../provider/plan/plan.js";
import { select } from "../provider/plan/select.js";
import type { Selection } from "../provider/plan/selection.js";
import { MissingDependencyError, UnknownPackageError, type KnownBundle } from "../provider/resolve/index.js";
import { isProtected, mayBeRetained, urnOf } from "./dynamic.js";
import type { ExtensionArgs } from "./extension-args.js";
import { settle } from "./inputs.js";
import { catalogsShape } from "./options-table.js";
import type { BundleChoice, Outcome } from "./outcome.js";
import { asPreviewed, policyFindings } from "./policy.js";
import { progressOf, show, type ProgramRun } from "./program-run.js";
import { draftRequest, sourceProblems, type GivenOptions } from "./requests.js";
import { targetOf, type Target } from "./target.js";
import { upstreamOf } from "./upstream.js";

/** A component that is being planned. */
export interface PlannedComponent {
  readonly resource: pulumi.Resource;
  readonly name: string;
  readonly opts: pulumi.ComponentResourceOptions;
  readonly run: ProgramRun;
}

export const extensionShape = fields({ catalogs: catalogsShape, policy: functions, ...extensionShapes });

export async function factsFor({ cluster }: Target, run: ProgramRun): Promise<ClusterFacts | undefined> {
  try {
    return cluster && (await run.factsOf(cluster));
  } catch (error) {
    if (!(error instanceof UnavailableError)) throw error;
    throw new OlmError(
      `${error.message}\nIf the cluster is gone for good, run \`pulumi destroy\` or \`pulumi refresh\` with PULUMI_K8S_DELETE_UNREACHABLE=true.`,
    );
  }
}

/** Without a cluster, or with a resource still to come, a missing dependency may well be there at the update. */
export async function selectDespite(
  mayAppear: boolean,
  attempt: (ignoreDependencies: boolean) => Promise<Selection[]>,
): Promise<Selection[]> {
  try {
    return await attempt(false);
  } catch (error) {
    if (!mayAppear || !(error instanceof MissingDependencyError)) throw error;
    const doubts = error.problems.map((problem) =>
      warning("package-unavailable-yet", `${problem}\nIt may be there by the update, which will check again.`),
    );
    return (await attempt(true)).map((selection, index) => ({
      ...selection,
      findings: [...selection.findings, ...(index === 0 ? doubts : [])],
    }));
  }
}

/** Chooses the bundle of an extension that is in no set. */
export async function chooseAlone(
  { resource, name, opts, run }: PlannedComponent,
  args: ExtensionArgs,
): Promise<BundleChoice> {
  const [{ value, secrets, dependencies, findings }] = await Promise.all([settle<GivenOptions>(args), urnOf(resource)]);
  let choice: BundleChoice = {
    package: value.package ?? (value.bundle ? UNKNOWN : name),
    unknown: [],
    target: { connection: UNKNOWN },
    secrets,
    dependencies,
    findings,
    policy: value.policy,
    acknowledged: acknowledgedIn(value),
  };
  try {
    refuseOn(invalidOptions([...extensionShape(value, ""), ...sourceProblems(value)]));
    const target = await targetOf(resource, run);
    choice = { ...choice, target };
    if (target.unreachable) return choice;
    const drafting = draftRequest(name, value, secrets, progressOf(resource), {
      cluster: target.cluster,
      session: run.registries,
    });
    const [{ request, unknown }, facts, { planned, mayInstall }] = await Promise.all([
      // A catalog may wait on other resources, and a bundle can't.
      value.bundle ? run.track(drafting) : drafting,
      // So an update reads the cluster after it, and that one reading serves the plan too.
      run.preview ? factsFor(target, run) : drafting.then(() => factsFor(target, run)),
      upstreamOf(resource, opts.dependsOn, target.connection),
    ]);
    if (!request) return { ...choice, unknown };
    const [selection] = await run.track(
      selectDespite(!facts || mayInstall === true, (ignoreDependencies) =>
        select([request], { facts, planned, ignoreDependencies }),
      ),
    );
    return { ...choice, package: request.package, unknown, selection, facts };
  } catch (error) {
    const isUnknown =
      error instanceof OlmError && [error, error.cause].some((each) => each instanceof UnknownPackageError);
    const hint =
      isUnknown && value.package === undefined
        ? [
            blocker(
              "package-named-by-resource",
              "The resource's name stands for the package, unless you set `package`.",
            ),
          ]
        : [];
    return { ...choice, findings: [...findings, ...blockersFrom(error), ...hint] };
  }
}

function tentativeWarning({ selection, unknown, target }: BundleChoice): Finding[] {
  if (target.unreachable) {
    const outlook = "It is left as it is, and its outputs are unknown, as skipUpdateUnreachable is set.";
    return [warning("cluster-unreachable", `${outlook} ${target.unreachable}`)];
  }
  const open = [...(target.connection === UNKNOWN ? ["the cluster"] : []), ...unknown];
  const outlook = selection
    ? `On an empty cluster it would install ${selection.request.package} ${selection.target.version}.`
    : "The update will choose the bundle.";
  return open.length === 0
    ? []
    : [
        warning(
          "preview-tentative",
          `This preview is tentative, as it doesn't know ${open.join(", ")} yet. ${unknown.length === 0 || !selection ? outlook : ""}`.trim(),
        ),
      ];
}

async function planned(component: PlannedComponent, choice: BundleChoice, outcome: Outcome): Promise<Outcome> {
  const { run, name } = component;
  const { selection, secrets, target, set } = choice;
  const facts = choice.facts ?? (await factsFor(target, run));
  const record = recordIn(facts, choice.package);
  if (!selection) return { ...outcome, facts, record };
  const { owner, startedAt, preview } = run;
  // What is left out as unknown may be just what a check misses.
  const pending = outcome.upstream.pending || choice.unknown.length > 0;
  const plan = await planExtension(selection, {
    owner,
    startedAt,
    preview: preview && !choice.unknown.includes("namespace"),
    secrets,
    facts,
    metadata: facts && run.metadataOf(facts),
    set,
    planned: outcome.upstream.planned,
    pending,
    retained: mayBeRetained(component.opts),
    protected: isProtected(component.resource),
  });
  const conflicts = facts
    ? run.declarations.conflictsOf(facts.identity ?? facts.server ?? target.connection, name, plan)
    : [];
  const result = { ...outcome, facts, record, plan, findings: [...outcome.findings, ...plan.findings, ...conflicts] };
  return { ...result, findings: [...result.findings, ...(await policyFindings(name, result, preview))] };
}

/** An update plans a set's member only once its dependencies are installed, which its policy must be able to stop. */
export async function policyInAdvance(
  { run, name, opts }: PlannedComponent,
  choice: BundleChoice,
  planned: readonly KnownBundle[],
): Promise<Finding[]> {
  const { selection, secrets, target, set, policy } = choice;
  if (run.preview || !selection || !policy) return [];
  const facts = await factsFor(target, run);
  const { owner, startedAt } = run;
  const context = { owner, startedAt, secrets, facts, set, planned, pending: true, retained: mayBeRetained(opts) };
  const plan = await planExtension(selection, { ...context, preview: true });
  const { record, findings } = plan;
  return policyFindings(name, { ...choice, facts, record, plan, findings, tentative: false }, true);
}

/** The provider runs an update's checks again, and it alone decides. So a failure here leaves the report less to say. */
async function forReport(outcome: Outcome): Promise<Outcome> {
  const { plan } = outcome;
  const checked = plan ? await asPreviewed({ ...outcome, plan }).catch(() => outcome) : outcome;
  return { ...checked, blocked: outcome.blocked === true || hasErrors(checked.findings) };
}

/** Plans an extension and prints what there is to say of it. Its errors are in the outcome, not thrown. */
export async function outcomeOf(component: PlannedComponent, choosing: Promise<BundleChoice>): Promise<Outcome> {
  const { resource, name, opts, run } = component;
  run.declaredExtensions?.expect(resource);
  run.report?.expect(resource, name);
  const [choice, urn] = await Promise.all([choosing, urnOf(resource)]);
  const upstream = await upstreamOf(resource, opts.dependsOn, choice.target.connection);
  const failed = choice.blocked === true || hasErrors(choice.findings);
  const doubts = failed ? [] : tentativeWarning(choice);
  const start: Outcome = {
    ...choice,
    urn,
    upstream,
    tentative: doubts.length > 0,
    findings: [...doubts, ...choice.findings],
  };
  const report = async (): Promise<Outcome> => {
    const raw = failed
      ? start
      : await planned(component, choice, start).catch((error: unknown) => ({
          ...start,
          findings: [...start.findings, ...blockersFrom(error)],
        }));
    const findings = raw.findings.map((finding) => ({ ...finding, message: choice.secrets.redact(finding.message) }));
    const outcome = { ...raw, findings, blocked: failed || hasErrors(findings) };
    run.declaredExtensions?.add(resource, outcome);
    await run.report?.addExtension(resource, run.preview ? outcome : await forReport(outcome));
    // A set has shown its own errors, once for all its members.
    if (!choice.blocked) await show(findings, resource, choice.acknowledged);
    return outcome;
  };
  return run.track(report());
}
