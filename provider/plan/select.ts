import { allFinished } from "../common/async.js";
import { messageOf, OlmError, problemsOf, UnavailableError } from "../common/errors.js";
import { warning, type Condition, type Finding } from "../common/findings.js";
import type { Release } from "../record/model.js";
import {
  meetsKubeVersion,
  resolve,
  satisfiesRequest,
  type PackageRequest,
  type ResolutionInput,
  type ResolvedPackage,
} from "../resolve/index.js";
import { fetchBundle, fetchPinned, releaseOf, type Order, type Step } from "./bundles.js";
import { addedProperties, providedApisFor } from "./catalog-facts.js";
import { catalogConditions, holding, usable } from "./catalog-states.js";
import { recordIn } from "./facts.js";
import { bundleRoute, lockedPackage, lockRoute, type FixedRoute } from "./fixed.js";
import { installedOf, policyOf, type Surroundings } from "./surroundings.js";

/** Which bundles an order comes to. */
export interface Selection {
  readonly order: Order;
  /** The last is the target. Empty where the installed bundle stays and can't be read. */
  readonly steps: readonly Step[];
  readonly target: Release;
  /** Named by `bundle` or `lock`, so that the resolver hasn't judged it. */
  readonly fixed: boolean;
  readonly latestVersion?: string;
  /** Why a dependency is there. */
  readonly reasons: readonly string[];
  readonly after: readonly string[];
  readonly conditions: readonly Condition[];
  readonly findings: readonly Finding[];
}

function versionWanted(order: Order, installed: Release | undefined): string | undefined {
  const { version, startingVersion } = order.options;
  if (installed || startingVersion === undefined) return version;
  const bundles = usable(order.catalogs).flatMap(({ index }) => index.package(order.package)?.bundles ?? []);
  return bundles.find(({ name }) => name === startingVersion)?.version ?? startingVersion;
}

/** Resolves orders, reads the bundles that they come to, and resolves again if one needs a newer Kubernetes. */
class Selector {
  private readonly minKubeVersions = new Map<string, string>();

  constructor(private readonly surroundings: Surroundings) {}

  async select(orders: readonly Order[]): Promise<Selection[]> {
    const outcomes = await Promise.allSettled(orders.map((order) => this.fixedRoute(order)));
    const problems = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? problemsOf(outcome.reason) : []));
    if (problems.length > 0) throw new OlmError(problems);
    const routes = new Map(
      orders.map((order, index) => [
        order.package,
        (outcomes[index] as PromiseFulfilledResult<FixedRoute | undefined>).value,
      ]),
    );
    for (;;) {
      const learnt = this.minKubeVersions.size;
      const members = this.resolve(
        orders.map((order) => this.requestOf(order, routes.get(order.package))),
        orders,
      );
      const selections = await allFinished(
        members.map((member) => this.selectionOf(member, orders, routes.get(member.package))),
      );
      if (this.minKubeVersions.size === learnt) return selections;
    }
  }

  private installed(order: Order): Release | undefined {
    return recordIn(this.surroundings.facts, order.package)?.installed;
  }

  private async fixedRoute(order: Order): Promise<FixedRoute | undefined> {
    const { bundle, lock } = order.options;
    const installed = this.installed(order);
    try {
      if (lock !== undefined)
        return await lockRoute(order, recordIn(this.surroundings.facts, order.package), (version) =>
          this.stepsTo(order, version),
        );
      if (bundle) return await bundleRoute(order, bundle);
    } catch (error) {
      const stays =
        lock === undefined
          ? installed && error instanceof UnavailableError
          : installed?.digest === lockedPackage(order).target.digest;
      if (!stays) throw error;
      return { steps: [], findings: [unreadable(error)] };
    }
    this.refuseIfHeld(order);
    return undefined;
  }

  private refuseIfHeld(order: Order): void {
    const { version, channel } = order.options;
    const installed = this.installed(order);
    const satisfied =
      installed &&
      (version === undefined || satisfiesRequest(installed, version)) &&
      (channel ?? installed.channel) === installed.channel;
    if (satisfied || usable(order.catalogs).length > 0) return;
    const causes = order.catalogs.flatMap((opened) =>
      "reason" in opened ? [`catalog "${opened.spec.name}" is unavailable: ${opened.reason}`] : [],
    );
    const fix =
      holding(order.catalogs).length > 0 ? ', or set onUnavailable: "useCache" or "skip" on that catalog' : "";
    throw new OlmError(`${order.package} can't be resolved while ${causes.join("; ")}\nTry again later${fix}.`);
  }

  private async stepsTo(order: Order, version: string): Promise<readonly Step[] | undefined> {
    if (usable(order.catalogs).length === 0) return undefined;
    const options = {
      ...order.options,
      version,
      lock: undefined,
      channel: order.options.channel ?? lockedPackage(order).channel,
    };
    const [selection] = await select([{ ...order, options }], {
      facts: this.surroundings.facts,
      ignoreDependencies: true,
    });
    return selection?.steps;
  }

  private requestOf(order: Order, route: FixedRoute | undefined): PackageRequest {
    const fixed = route && (route.steps.at(-1)?.release ?? this.installed(order));
    const common = {
      ...policyOf(order.options, [fixed, this.installed(order)], this.surroundings),
      package: order.package,
      catalogs: usable(order.catalogs),
    };
    if (fixed) return { ...common, fixed: { ...fixed, package: order.package } };
    return { ...common, channel: order.options.channel, version: versionWanted(order, this.installed(order)) };
  }

  private resolve(requests: PackageRequest[], orders: readonly Order[]): ResolvedPackage[] {
    const { facts, set } = this.surroundings;
    const held = (set?.holds ?? []).map((name) => recordIn(facts, name)?.installed);
    const input: ResolutionInput = {
      requests,
      installed: installedOf(this.surroundings),
      external: (facts?.olm ?? []).filter(({ succeeded }) => succeeded),
      dependencyPolicy: set && policyOf(set.defaults, held, this.surroundings),
      kubeVersion: facts?.kubeVersion,
      minKubeVersions: this.minKubeVersions,
      serves: facts && ((api) => facts.discovery.find(api) !== undefined),
    };
    try {
      return resolve(input);
    } catch (error) {
      const outages = new Set(
        catalogConditions(orders.flatMap(({ catalogs }) => catalogs)).map(({ message }) => message),
      );
      throw outages.size > 0 && error instanceof OlmError ? new OlmError([...error.problems, ...outages]) : error;
    }
  }

  private async selectionOf(
    member: ResolvedPackage,
    orders: readonly Order[],
    route: FixedRoute | undefined,
  ): Promise<Selection> {
    const order = orders.find(({ package: name }) => name === member.package) ?? {
      package: member.package,
      options: this.surroundings.set?.defaults ?? {},
      catalogs: [...new Set(orders.flatMap(({ catalogs }) => catalogs))],
      onProgress: orders[0]?.onProgress,
    };
    const installed = this.installed(order);
    const { steps, findings } = route ?? (await this.catalogRoute(order, member, installed));
    const target = steps.at(-1)?.release ?? installed;
    if (!target) throw new OlmError(`${order.package} has no bundle to install.`);
    const outages = catalogConditions(order.catalogs);
    // What a skipped catalog holds is unknown, so nothing can be said to have left it.
    const unsure = order.catalogs.some(({ spec, state }) => state === "Skipped" && spec.name === installed?.catalog)
      ? member.conditions.filter(({ type }) => type === "RemovedFromCatalog")
      : [];
    const said = member.findings.filter(
      ({ message, forced }) =>
        !unsure.some((condition) => condition.message === message) &&
        !(forced === "dependencies" && this.surroundings.ignoreDependencies),
    );
    return {
      order,
      // A folder's path differs between machines, and must not change what is recorded.
      steps: steps.map((step) =>
        step.release.digest === installed?.digest && "directory" in step.release.source
          ? { ...step, release: { ...step.release, source: installed.source } }
          : step,
      ),
      target,
      fixed: route !== undefined,
      latestVersion: member.latestVersion,
      reasons: member.reasons,
      after: member.after,
      conditions: [...member.conditions.filter((condition) => !unsure.includes(condition)), ...outages],
      findings: [...outages.map(({ message }) => warning("catalog-unavailable", message)), ...said, ...findings],
    };
  }

  private async catalogRoute(
    order: Order,
    member: ResolvedPackage,
    installed: Release | undefined,
  ): Promise<FixedRoute> {
    const { catalog = installed?.catalog, channel = installed?.channel, entry } = member;
    // An image stays pinned when its tag moves, while a folder is meant to be edited.
    const editable = entry && "directory" in entry.source && installed && "directory" in installed.source;
    if (member.path.length === 0 && installed && !editable) {
      const providedApis = providedApisFor(order, installed.properties, installed.providedApis);
      const release = { ...installed, catalog, channel, providedApis };
      return fetchPinned(order, installed, catalog).then(
        (bundle) => ({ steps: [{ release, bundle, byEdge: false }], findings: [] }),
        (error: unknown) => ({ steps: [], findings: [unreadable(error)] }),
      );
    }
    const path = member.path.length === 0 && entry ? [entry] : member.path;
    const steps = path.map(async ({ name, version, release, properties, source, minKubeVersion }): Promise<Step> => {
      const loaded = await fetchBundle(order, source, catalog);
      const { bundle } = loaded;
      if (bundle.package !== order.package || bundle.version.replace(/\+.*/, "") !== version.replace(/\+.*/, "")) {
        throw new OlmError(
          `Catalog "${catalog}" lists ${name} as ${order.package} ${version}, but its bundle is ${bundle.package} ${bundle.version}. Tell the catalog's publisher, or choose another version.`,
        );
      }
      const kubeVersion = this.surroundings.facts?.kubeVersion;
      if (
        !minKubeVersion &&
        bundle.minKubeVersion &&
        kubeVersion &&
        !meetsKubeVersion(bundle.minKubeVersion, kubeVersion)
      )
        this.minKubeVersions.set(name, bundle.minKubeVersion);
      const fromCatalog = {
        addedProperties: addedProperties(properties, bundle.properties),
        providedApis: providedApisFor(order, properties),
      };
      return {
        release: releaseOf(loaded, source, { name, version, release, properties, catalog, channel, ...fromCatalog }),
        bundle,
        byEdge: !member.findings.some(({ forced }) => forced === "upgradeEdges"),
      };
    });
    return { steps: await allFinished(steps), findings: [] };
  }
}

function unreadable(error: unknown): Finding {
  return warning(
    "installed-bundle-unreadable",
    `The installed bundle can't be read, so the extension is left as it is. ${messageOf(error)}`,
  );
}

/** In install order. Throws `OlmError` with every problem. */
export function select(orders: readonly Order[], surroundings: Surroundings): Promise<Selection[]> {
  return new Selector(surroundings).select(orders);
}
