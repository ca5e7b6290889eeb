import type * as pulumi from "@pulumi/pulumi";
import { OlmError, problemsOf, UnavailableError } from "../provider/common/errors.js";
import { blocker, blockersOf, warning, type Finding } from "../provider/common/findings.js";
import { fields } from "../provider/common/shape.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { recordIn, type ClusterFacts } from "../provider/plan/facts.js";
import { extensionShapes } from "../provider/plan/options.js";
import { planExtension } from "../provider/plan/plan.js";
import { select, type Selection } from "../provider/plan/select.js";
import { MissingDependencyError, noPackage } from "../provider/resolve/index.js";
import { progressOf, show, type Deployment } from "./deployment.js";
import { urnOf } from "./dynamic.js";
import type { ExtensionArgs } from "./extension-args.js";
import { settle } from "./inputs.js";
import { catalogsShape, draftOrder, sourceProblems, type GivenOptions } from "./orders.js";
import type { Chosen, Outcome } from "./outcome.js";
import { targetOf, type Target } from "./target.js";
import { upstreamOf } from "./upstream.js";

/** A component that is being planned. */
export interface Subject {
  readonly resource: pulumi.Resource;
  readonly name: string;
  readonly opts: pulumi.ComponentResourceOptions;
  readonly deployment: Deployment;
}

export const extensionShape = fields({ catalogs: catalogsShape, ...extensionShapes });

export function blockersFrom(error: unknown): Finding[] {
  return problemsOf(error).map((problem) => blocker("planning-failed", problem));
}

export async function factsFor({ cluster }: Target, deployment: Deployment): Promise<ClusterFacts | undefined> {
  try {
    return cluster && (await deployment.factsOf(cluster));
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
export async function chooseAlone({ resource, name, opts, deployment }: Subject, args: ExtensionArgs): Promise<Chosen> {
  const [{ value, secrets, dependencies, findings }] = await Promise.all([settle<GivenOptions>(args), urnOf(resource)]);
  let chosen: Chosen = {
    package: value.package ?? (value.bundle ? UNKNOWN : name),
    unknown: [],
    target: { connection: UNKNOWN },
    secrets,
    dependencies,
    findings,
  };
  try {
    const problems = [...extensionShape(value, ""), ...sourceProblems(value)];
    if (problems.length > 0) throw new OlmError(problems);
    const target = await targetOf(resource, deployment);
    chosen = { ...chosen, target };
    const drafting = draftOrder(name, value, secrets, progressOf(resource));
    const [{ order, unknown }, facts, { planned, mayInstall }] = await Promise.all([
      // A catalog may wait on other resources, and a bundle can't.
      value.bundle ? deployment.track(drafting) : drafting,
      factsFor(target, deployment),
      upstreamOf(resource, opts.dependsOn, target.connection),
    ]);
    if (!order) return { ...chosen, unknown };
    const [selection] = await deployment.track(
      selectDespite(!facts || mayInstall === true, (ignoreDependencies) =>
        select([order], { facts, planned, ignoreDependencies }),
      ),
    );
    return { ...chosen, package: order.package, unknown, selection };
  } catch (error) {
    const byName = value.package === undefined && error instanceof OlmError && error.message.includes(noPackage(name));
    const hint = byName
      ? [blocker("package-named-by-resource", "The resource's name stands for the package, unless you set `package`.")]
      : [];
    return { ...chosen, findings: [...findings, ...blockersFrom(error), ...hint] };
  }
}

function tentativeWarning({ selection, unknown, target }: Chosen): Finding[] {
  const open = [...(target.connection === UNKNOWN ? ["the cluster"] : []), ...unknown];
  const outlook = selection
    ? `On an empty cluster it would install ${selection.order.package} ${selection.target.version}.`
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

async function planned(subject: Subject, chosen: Chosen, outcome: Outcome): Promise<Outcome> {
  const { deployment, name } = subject;
  const { selection, secrets, target, set } = chosen;
  const facts = await factsFor(target, deployment);
  const record = recordIn(facts, chosen.package);
  if (!selection) return { ...outcome, facts, record };
  const { owner, startedAt, preview } = deployment;
  // What is left out as unknown may be just what a check misses.
  const pending = outcome.upstream.pending || chosen.unknown.length > 0;
  const plan = await planExtension(selection, {
    owner,
    startedAt,
    preview: preview && !chosen.unknown.includes("namespace"),
    secrets,
    facts,
    set,
    planned: outcome.upstream.planned,
    pending,
  });
  const conflicts = facts ? deployment.declarations.conflictsOf(facts.identity ?? target.connection, name, plan) : [];
  return { ...outcome, facts, record, plan, findings: [...outcome.findings, ...plan.findings, ...conflicts] };
}

/** Plans an extension and prints what there is to say of it. Its errors are in the outcome, not thrown. */
export async function outcomeOf(subject: Subject, choosing: Promise<Chosen>): Promise<Outcome> {
  const { resource, name, opts, deployment } = subject;
  deployment.roster?.expect(resource);
  deployment.report?.expect(resource, name);
  const [chosen, urn] = await Promise.all([choosing, urnOf(resource)]);
  const upstream = await upstreamOf(resource, opts.dependsOn, chosen.target.connection);
  const failed = chosen.blocked === true || blockersOf(chosen.findings).length > 0;
  const doubts = failed ? [] : tentativeWarning(chosen);
  const start: Outcome = {
    ...chosen,
    urn,
    upstream,
    tentative: doubts.length > 0,
    findings: [...doubts, ...chosen.findings],
  };
  const report = async (): Promise<Outcome> => {
    const raw = failed
      ? start
      : await planned(subject, chosen, start).catch((error: unknown) => ({
          ...start,
          findings: [...start.findings, ...blockersFrom(error)],
        }));
    const findings = raw.findings.map((finding) => ({ ...finding, message: chosen.secrets.redact(finding.message) }));
    const outcome = { ...raw, findings, blocked: failed || blockersOf(findings).length > 0 };
    deployment.roster?.add(resource, outcome);
    await deployment.report?.addExtension(resource, outcome);
    // A set has shown its own errors, once for all its members.
    if (!chosen.blocked) await show(findings, resource);
    return outcome;
  };
  return deployment.track(report());
}
