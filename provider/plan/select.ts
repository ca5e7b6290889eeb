import { withPackages } from "../catalog/chart-registry.js";
import { allFinished } from "../common/async.js";
import { messageOf, OlmError, problemsOf, UnavailableError } from "../common/errors.js";
import { blockersFrom, Refusal, warning } from "../model/findings.js";
import { withApis, type Property } from "../model/properties.js";
import type { Release } from "../model/record.js";
import { isLocal } from "../model/sources.js";
import {
  meetsKubeVersion,
  resolve,
  satisfiesRequest,
  type PackageRequest,
  type ResolutionInput,
  type ResolvedPackage,
} from "../resolve/index.js";
import { describeRequirements } from "../resolve/requirements.js";
import { SignatureError } from "../signatures/options.js";
import { fetchPinned } from "./bundles.js";
import { fetchListed, providedApisFor } from "./catalog-release.js";
import { catalogConditions, holding, listedBundles, usable } from "./catalog-states.js";
import { apisOfChart } from "./chart-apis.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { bundleRoute, formerRoute, lockedPackage, lockRoute, namedChannel } from "./fixed.js";
import { olmOriginOf } from "./from-olm.js";
import { despiteLostRecords } from "./lost-records.js";
import { waivedFor } from "./options.js";
import type { ExtensionRequest } from "./request.js";
import { adoptionChanges, runningOperator } from "./running-version.js";
import type { Route, Selection, Stop } from "./selection.js";
import { installedOf, policyOf, type SelectionContext } from "./selection-context.js";
import { bundlesIn } from "./signers.js";

function versionWanted(request: ExtensionRequest, facts?: ClusterFacts, adopted?: string): string | undefined {
  const { version, startingVersion } = request.options;
  if (adopted && (version === undefined || satisfiesRequest({ version: adopted }, version))) return adopted;
  const origin = olmOriginOf(request, facts);
  if (recordIn(facts, request.package)?.installed || (startingVersion === undefined && !origin)) return version;
  const bundles = listedBundles(request);
  // A takeover changes no version, so that the next update finds the way on by upgrade edges.
  const running = bundles.find(({ name }) => name === origin?.csv);
  if (origin)
    return running && (version === undefined || satisfiesRequest(running, version)) ? running.version : version;
  return bundles.find(({ name }) => name === startingVersion)?.version ?? startingVersion;
}

/** An outage must not hand an installed package to another catalog's publisher, so nothing of it moves by itself. */
const STAY = { updatePolicy: "manual" } as const;

function isFromSkipped(installed: Release | undefined, requests: readonly ExtensionRequest[]): boolean {
  const catalogs = requests.flatMap((request) => request.catalogs);
  return catalogs.some(({ spec, state }) => state === "Skipped" && spec.name === installed?.catalog);
}

/** Resolves requests, reads the bundles that they come to, and resolves again with what those have taught. */
class Selector {
  private readonly minKubeVersions = new Map<string, string>();
  /** The running version of each package that is adopted, where a catalog has it. */
  private readonly adopted = new Map<string, string>();
  /** By package: the APIs of the chart that was last rendered to learn them. */
  private readonly chartApis = new Map<string, readonly Property[]>();
  private readonly renderedCharts = new Set<string>();

  /** By package, for the requests that name their bundle. */
  private routes = new Map<string, Route | undefined>();

  constructor(
    private readonly requests: readonly ExtensionRequest[],
    private readonly context: SelectionContext,
  ) {}

  async select(): Promise<Selection[]> {
    const routing = this.requests.map(async (request) => [request.package, await this.fixedRoute(request)] as const);
    const failures = (await Promise.allSettled(routing)).filter((outcome) => outcome.status === "rejected");
    if (failures.some(({ reason }) => reason instanceof Refusal))
      throw new Refusal(failures.flatMap(({ reason }) => blockersFrom(reason)));
    if (failures.length > 0) throw new OlmError(failures.flatMap(({ reason }) => problemsOf(reason)));
    this.routes = new Map(await Promise.all(routing));
    const charts = this.charts();
    await allFinished(charts.map((request) => this.learnApisAlone(request)));
    const known = (): number => this.minKubeVersions.size + this.adopted.size + this.renderedCharts.size;
    for (;;) {
      const learnt = known();
      const selections = await allFinished(this.resolve().map((member) => this.selectionOf(member)));
      const ofCharts = selections.filter(({ request }) => charts.includes(request));
      await allFinished(ofCharts.map((each) => this.learnApis(each)));
      if (known() === learnt) return selections;
    }
  }

  /** A selector for one request, whatever that depends on. */
  private alone(request: ExtensionRequest): Selector {
    return new Selector([request], { facts: this.context.facts, ignoreDependencies: true });
  }

  /** The requests that may come to a chart, if anything may depend on its APIs. Learning those takes a render. */
  private charts(): ExtensionRequest[] {
    const { requests, routes } = this;
    const isChart = (request: ExtensionRequest): boolean => {
      const fixed = routes.get(request.package)?.steps.at(-1)?.release;
      const all = fixed ? [fixed] : request.catalogs.flatMap((opened) => bundlesIn(opened, request.package) ?? []);
      return all.some(({ source }) => "chart" in source);
    };
    const charts = this.context.ignoreDependencies ? [] : requests.filter(isChart);
    const hasNeeds = (): boolean =>
      installedOf(this.context).some(({ properties }) => describeRequirements(properties).length > 0);
    return charts.length > 0 && (charts.length < requests.length || hasNeeds()) ? charts : [];
  }

  private async learnApisAlone(request: ExtensionRequest): Promise<void> {
    const selecting = this.alone(request).select();
    // Resolving it with the others reports a fault, together with theirs.
    const [selection] = await selecting.catch(() => []);
    if (selection) await this.learnApis(selection);
  }

  private async learnApis({ request, steps }: Selection): Promise<void> {
    const last = steps.at(-1);
    if (!last || !("chart" in last.release.source) || this.renderedCharts.has(last.release.digest)) return;
    this.renderedCharts.add(last.release.digest);
    const apis = await apisOfChart(request, last.bundle, this.context.facts);
    const installed = this.installed(request)?.properties.filter(({ type }) => type === "olm.gvk");
    this.chartApis.set(request.package, apis ?? installed ?? []);
  }

  private installed(request: ExtensionRequest): Release | undefined {
    return recordIn(this.context.facts, request.package)?.installed;
  }

  private async fixedRoute(request: ExtensionRequest): Promise<Route | undefined> {
    const { bundle, lock } = request.options;
    const record = recordIn(this.context.facts, request.package);
    const installed = record?.installed;
    try {
      if (lock !== undefined) return await lockRoute(request, record, (version) => this.stepsTo(request, version));
      if (bundle) return await bundleRoute(request, bundle, record);
    } catch (error) {
      const stays =
        lock === undefined
          ? installed && error instanceof UnavailableError
          : installed?.digest === lockedPackage(request).target.digest;
      if (!stays) throw error;
      return stayDespite(error);
    }
    const former = await formerRoute(request, record);
    if (!former) this.refuseIfHeld(request);
    return former;
  }

  private refuseIfHeld(request: ExtensionRequest): void {
    const { version } = request.options;
    const installed = this.installed(request);
    const satisfied =
      installed &&
      (version === undefined || satisfiesRequest(installed, version)) &&
      (namedChannel(request) ?? installed.channel) === installed.channel;
    if (satisfied || usable(request.catalogs).length > 0) return;
    const causes = request.catalogs.flatMap((opened) =>
      "reason" in opened ? [`catalog "${opened.spec.name}" is unavailable: ${opened.reason}`] : [],
    );
    const fix =
      holding(request.catalogs).length > 0 ? ', or set onUnavailable: "useCache" or "skip" on that catalog' : "";
    throw new OlmError(`${request.package} can't be resolved while ${causes.join("; ")}\nTry again later${fix}.`);
  }

  /** Unset where no edges lead to the version. A bundle on the way that can't be read is an error. */
  private async stepsTo(request: ExtensionRequest, version: string): Promise<readonly Stop[] | undefined> {
    const { channel: locked, target } = lockedPackage(request);
    const { channel = locked } = request.options;
    const force = waivedFor(request.options.force, target.version).filter((check) => check !== "upgradeEdges");
    const selector = this.alone({
      ...request,
      options: { ...request.options, version, lock: undefined, channel, force },
    });
    try {
      const [member] = selector.resolve();
      if (!member || member.jumps) return undefined;
    } catch (error) {
      if (error instanceof OlmError) return undefined;
      throw error;
    }
    return (await selector.select())[0]?.steps;
  }

  private packageRequestOf(request: ExtensionRequest): PackageRequest {
    const [route, installed] = [this.routes.get(request.package), this.installed(request)];
    const fixed = route && (route.steps.at(-1)?.release ?? installed);
    const common = {
      ...policyOf(request.options, [fixed, installed], this.context),
      ...(isFromSkipped(installed, [request]) && STAY),
      package: request.package,
      apis: this.chartApis.get(request.package),
      catalogs: usable(request.catalogs),
      advice: request.advice,
    };
    if (fixed) return { ...common, fixed: { ...fixed, package: request.package } };
    const version = versionWanted(request, this.context.facts, this.adopted.get(request.package));
    return { ...common, channel: request.options.channel, version };
  }

  private resolve(): ResolvedPackage[] {
    const [{ requests }, { facts, set }] = [this, this.context];
    const held = (set?.holds ?? []).map((name) => recordIn(facts, name)?.installed);
    const leavingOlm = requests.filter((each) => olmOriginOf(each, facts)).map((each) => each.package);
    const input: ResolutionInput = {
      requests: requests.map((request) => this.packageRequestOf(request)),
      installed: installedOf(this.context),
      external: (facts?.olm ?? []).filter((each) => each.succeeded && !leavingOlm.includes(each.package)),
      dependencyPolicy: set && {
        ...policyOf(set.defaults, held, this.context),
        ...(held.some((release) => isFromSkipped(release, requests)) && STAY),
      },
      kubeVersion: facts?.kubeVersion,
      minKubeVersions: this.minKubeVersions,
      serves: facts && ((api) => facts.discovery.find(api) !== undefined),
    };
    try {
      return resolve(input);
    } catch (error) {
      const outages = new Set(
        catalogConditions(requests.flatMap(({ catalogs }) => catalogs)).map(({ message }) => message),
      );
      throw outages.size > 0 && error instanceof OlmError
        ? new OlmError([...error.problems, ...outages], { cause: error })
        : error;
    }
  }

  private async selectionOf(member: ResolvedPackage): Promise<Selection> {
    const [{ requests }, route] = [this, this.routes.get(member.package)];
    // A dependency is pulled as the members are, from any of their catalogs.
    const request = requests.find(({ package: name }) => name === member.package) ?? {
      ...requests[0],
      package: member.package,
      options: this.context.set?.defaults ?? {},
      catalogs: [...new Set(requests.flatMap(({ catalogs }) => catalogs))],
    };
    const installed = this.installed(request);
    const { steps, findings } = route ?? (await this.catalogRoute(request, member));
    const target = steps.at(-1)?.release ?? installed;
    if (!target) throw new OlmError(`${request.package} has no bundle to install.`);
    const apis = this.chartApis.get(request.package);
    const last = steps.at(-1);
    const running = last && (await runningOperator(request, last, this.context.facts));
    if (running?.isListed && running.version) this.adopted.set(request.package, running.version);
    const outages = catalogConditions(request.catalogs);
    // What a skipped catalog holds is unknown, so nothing can be said to have left it.
    const skipped = isFromSkipped(installed, [request]);
    const said = member.findings.filter(
      ({ code, forced }) =>
        !(skipped && code === "installed-version-removed") &&
        !(forced === "dependencies" && this.context.ignoreDependencies),
    );
    return {
      request,
      // A folder's path differs between machines, and must not change what is recorded.
      steps: steps.map((step) =>
        step.release.digest === installed?.digest && isLocal(step.release.source)
          ? { ...step, release: { ...step.release, source: installed.source } }
          : step,
      ),
      target: apis ? withApis(target, apis) : target,
      fixed: route !== undefined,
      running,
      latestVersion: member.latestVersion,
      reasons: member.reasons,
      after: member.after,
      conditions: [...member.conditions.filter(({ type }) => !(skipped && type === "RemovedFromCatalog")), ...outages],
      findings: [
        ...outages.map(({ message }) => warning("catalog-unavailable", message)),
        ...said,
        ...findings,
        ...adoptionChanges(request.package, running, target.version),
      ],
    };
  }

  private async catalogRoute(request: ExtensionRequest, member: ResolvedPackage): Promise<Route> {
    const installed = this.installed(request);
    const { catalog = installed?.catalog, channel = installed?.channel, entry } = member;
    // An image stays pinned when its tag moves, while a folder is meant to be edited.
    const editable = entry && "directory" in entry.source && installed && "directory" in installed.source;
    if (member.path.length === 0 && installed && !editable) {
      const providedApis = providedApisFor(request, installed.properties, installed.providedApis);
      const release = { ...installed, catalog, channel, providedApis };
      return fetchPinned(request, installed, catalog).then(
        (bundle) => ({ steps: [{ release, bundle, byEdge: false }], findings: [] }),
        stayDespite,
      );
    }
    const path = member.path.length === 0 && entry ? [entry] : member.path;
    const steps = path.map(async (listed): Promise<Stop> => {
      const { release, bundle } = await fetchListed(request, listed, { catalog, channel });
      const [needed, actual] = [bundle.minKubeVersion, this.context.facts?.kubeVersion];
      if (!listed.minKubeVersion && needed && actual && !meetsKubeVersion(needed, actual))
        this.minKubeVersions.set(listed.name, needed);
      return { release, bundle, byEdge: !member.jumps };
    });
    return { steps: await allFinished(steps), findings: [] };
  }
}

/** An installed bundle that can't be read stays as it is, unless it has to be verified. */
function stayDespite(error: unknown): Route {
  if (error instanceof SignatureError) throw error;
  const text = `The installed bundle can't be read, so this run leaves the extension as it is. ${messageOf(error)}`;
  return { steps: [], findings: [warning("installed-bundle-unreadable", text)] };
}

/** Asks the catalogs that can't list their packages for those of the requests, and for a set's dependencies. */
async function withOwnPackages(
  requests: readonly ExtensionRequest[],
  more: readonly string[] = [],
): Promise<readonly ExtensionRequest[]> {
  const names = [...requests.filter(({ catalogs }) => catalogs.length > 0).map((request) => request.package), ...more];
  const all = [...new Set(requests.flatMap(({ catalogs }) => catalogs))];
  if (!all.some((catalog) => catalog.withPackages)) return requests;
  const asked = await withPackages(all, names);
  return requests.map((request) => ({
    ...request,
    catalogs: request.catalogs.map((catalog) => asked[all.indexOf(catalog)] ?? catalog),
  }));
}

/** In install order. Throws `OlmError` with every problem. */
export async function select(given: readonly ExtensionRequest[], context: SelectionContext): Promise<Selection[]> {
  const requests = await withOwnPackages(given, context.set?.holds);
  return despiteLostRecords(requests, context, (whole) => new Selector(requests, whole).select());
}
