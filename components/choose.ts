import type * as pulumi from "@pulumi/pulumi";
import { mirrorSetsOf } from "../provider/catalog/mirror-sets.js";
import { OlmError, UnavailableError } from "../provider/common/errors.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import { acknowledgedIn } from "../provider/model/acknowledge.js";
import { blocker, blockersFrom, invalidOptions, refuseOn, warning } from "../provider/model/findings.js";
import type { ClusterFacts } from "../provider/plan/facts.js";
import { select } from "../provider/plan/select.js";
import type { Selection } from "../provider/plan/selection.js";
import type { SelectionContext } from "../provider/plan/selection-context.js";
import { MissingDependencyError, UnknownPackageError } from "../provider/resolve/index.js";
import { urnOf } from "./dynamic.js";
import { settle } from "./inputs.js";
import { extensionShape } from "./options-table.js";
import type { Outcome, Upstream } from "./outcome.js";
import { ProgramRun, progressOf } from "./program-run.js";
import { draftRequest, sourceProblems, type GivenOptions, type RequestDraft } from "./requests.js";
import { targetOf, type Target } from "./target.js";
import { upstreamOf } from "./upstream.js";

/** A component that is being planned. */
export interface PlannedComponent {
  readonly resource: pulumi.Resource;
  readonly name: string;
  readonly opts: pulumi.ComponentResourceOptions;
  readonly run: ProgramRun;
}

/** A component's options as plain values, and its outcome before anything is looked up. */
export async function begin<T>({ resource, name }: PlannedComponent, args: unknown): Promise<[T, Outcome]> {
  const [{ value, ...settled }, urn] = await Promise.all([settle<T>(args), urnOf(resource)]);
  const blank = { unknown: [], target: { connection: UNKNOWN }, upstream: { planned: [], pending: false } };
  return [value, { ...settled, ...blank, urn, package: name, acknowledged: acknowledgedIn(value), tentative: false }];
}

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

export function draftFor(
  { resource, name, run }: PlannedComponent,
  options: GivenOptions,
  { secrets, target }: Outcome,
): Promise<RequestDraft> {
  const pull = { session: run.registries, clusterMirrors: mirrorSetsOf(target.cluster) };
  return draftRequest(name, options, secrets, { ...pull, onProgress: progressOf(resource, secrets) });
}

/** Without a cluster, or with a resource still to come, a missing dependency may well be there at the update. */
export async function selectAfter(
  { planned, mayInstall }: Upstream,
  facts: ClusterFacts | undefined,
  attempt: (context: SelectionContext) => Promise<Selection[]>,
): Promise<Selection[]> {
  try {
    return await attempt({ facts, planned });
  } catch (error) {
    if ((facts && !mayInstall) || !(error instanceof MissingDependencyError)) throw error;
    const doubts = error.problems.map((problem) =>
      warning("package-unavailable-yet", `${problem}\nIt may be there by the update, which will check again.`),
    );
    const [first, ...others] = await attempt({ facts, planned, ignoreDependencies: true });
    return first ? [{ ...first, findings: [...first.findings, ...doubts] }, ...others] : [];
  }
}

/** Chooses the bundle of an extension that is in no set. */
export async function chooseAlone(component: PlannedComponent, args: unknown): Promise<Outcome> {
  const { resource, name, opts, run } = component;
  const [options, start] = await begin<GivenOptions>(component, args);
  let outcome = { ...start, package: options.package ?? (options.bundle ? UNKNOWN : name), policy: options.policy };
  try {
    refuseOn(invalidOptions([...extensionShape(options, ""), ...sourceProblems(options)]));
    const target = await targetOf(resource, run);
    outcome = { ...outcome, target };
    if (target.unreachable) return outcome;
    const drafting = draftFor(component, options, outcome);
    const [{ request, unknown }, facts, upstream] = await Promise.all([
      // A catalog may wait on other resources, and a bundle can't.
      options.bundle ? run.track(drafting) : drafting,
      // So an update reads the cluster after it, and that one reading serves the plan too.
      run.preview ? factsFor(target, run) : drafting.then(() => factsFor(target, run)),
      upstreamOf(resource, opts.dependsOn, target.connection),
    ]);
    if (!request) return { ...outcome, unknown };
    const [selection] = await run.track(selectAfter(upstream, facts, (context) => select([request], context)));
    return { ...outcome, package: request.package, unknown, selection, facts };
  } catch (error) {
    const findings = [...start.findings, ...blockersFrom(error)];
    const causes = error instanceof OlmError ? [error, error.cause] : [];
    const hint = "The resource's name stands for the package, unless you set `package`.";
    if (options.package === undefined && causes.some((each) => each instanceof UnknownPackageError))
      findings.push(blocker("package-named-by-resource", hint));
    return { ...outcome, findings };
  }
}
