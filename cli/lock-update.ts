import { OlmError } from "../provider/common/errors.js";
import { withApis, type Property } from "../provider/model/properties.js";
import { isPlain } from "../provider/model/sources.js";
import type { LockedPackage } from "../provider/plan/lock.js";
import {
  compareVersions,
  resolve,
  satisfiesRequest,
  unmetWithout,
  type InstalledPackage,
  type PackageRequest,
  type Policy,
  type RankedCatalog,
  type ResolvedPackage,
  type Versioned,
} from "../provider/resolve/index.js";

/** A package that the command line names. */
export interface Wanted {
  readonly package: string;
  readonly range?: string;
  readonly channel?: string;
  /** A lock can't tell which versions a cluster has run, so each cluster judges a downgrade for itself. */
  readonly isDowngrade?: boolean;
  /** Whether a version needs no edge from the locked one, which is excluded, as an earlier one leads there. */
  readonly leadsAround?: (version: string) => boolean;
  /** An earlier bundle on the lock's path, to return to. */
  readonly back?: InstalledPackage;
}

/** A lock's entry, with its last bundle as the resolver knows it. */
export interface Current {
  readonly locked: LockedPackage;
  readonly bundle: InstalledPackage;
  /** It came from no catalog, so it stays as it is. */
  readonly isStandalone: boolean;
}

export interface UpdateInput {
  readonly current: readonly Current[];
  /** Unset: every package of the lock. */
  readonly wanted?: readonly Wanted[];
  readonly catalogs: readonly RankedCatalog[];
  readonly provided: readonly string[];
  /** By package. */
  readonly chartApis?: ReadonlyMap<string, readonly Property[]>;
  readonly advice: Policy["advice"];
  readonly upgradeThrough?: Policy["upgradeThrough"];
}

export interface Resolution {
  /** What moves or was free to, dependencies first. */
  readonly members: readonly ResolvedPackage[];
  /** Dependencies that nothing in the lock needs afterwards. They stay, as a program may list them. */
  readonly unneeded: readonly string[];
}

/** Whether a range lies wholly behind the locked version. */
export function liesBehind(range: string, { bundles }: LockedPackage, available: readonly Versioned[]): boolean {
  const target = bundles.at(-1);
  if (!target) return false;
  return ![target, ...available].some(
    (bundle) => compareVersions(bundle, target) >= 0 && satisfiesRequest(bundle, range),
  );
}

/** A package with a range was asked for by name. Another is a dependency while something needs it. */
function isDependency({ locked, bundle, isStandalone }: Current, all: readonly Current[]): boolean {
  // No catalog lists a chart's APIs, so only a request brings them to the resolver.
  if (isStandalone || locked.bundles.slice(-1).some(({ source }) => isPlain(source))) return false;
  return locked.range === undefined && all.some((other) => unmetWithout(bundle, other.bundle, []).length > 0);
}

/** In a cycle each package is needed by another, so the first that no root leads to becomes a root too. */
function rootsOf(current: readonly Current[]): Current[] {
  const roots: Current[] = [];
  const reached = new Set<Current>();
  const tops = current.filter((each) => !isDependency(each, current));
  for (const start of new Set([...tops, ...current])) {
    if (reached.has(start) && !tops.includes(start)) continue;
    roots.push(start);
    reached.add(start);
    for (const { bundle } of reached)
      for (const other of current) if (unmetWithout(other.bundle, bundle, []).length > 0) reached.add(other);
  }
  return roots;
}

/** Resolves as a set would on a cluster that runs the lock. A package that isn't wanted moves only if another needs that. */
export function resolveUpdate(input: UpdateInput): Resolution {
  const { wanted, catalogs, provided, chartApis, upgradeThrough } = input;
  const current = input.current.map((each) => {
    const apis = chartApis?.get(each.bundle.package);
    return apis ? { ...each, bundle: withApis(each.bundle, apis) } : each;
  });
  const roots = rootsOf(current);
  const everything = roots.map(({ locked, bundle }) => ({ package: bundle.package, range: locked.range }));
  const policy: Policy = {
    catalogs,
    updatePolicy: "automatic",
    upgradeThrough,
    provided,
    forces: () => false,
    advice: input.advice,
  };
  const asked: readonly Wanted[] = wanted ?? everything;
  const requests = asked.map(({ package: name, range, channel, back, isDowngrade, leadsAround }): PackageRequest => {
    const own = current.find(({ bundle }) => bundle.package === name);
    const forces: Policy["forces"] = (check, version) =>
      check === "upgradeEdges" && (isDowngrade ?? leadsAround?.(version) ?? false);
    return {
      ...policy,
      forces,
      provided: own?.bundle.provided ?? provided,
      package: name,
      version: range,
      channel,
      fixed: own?.isStandalone ? own.bundle : back,
      apis: chartApis?.get(name),
    };
  });
  const dependencies = current.filter((each) => !roots.includes(each)).map(({ bundle }) => bundle.package);
  const standalone = current.filter((each) => each.isStandalone).map(({ bundle }) => bundle.package);
  const unneeded: string[] = [];
  // What stays in the lock must still fit in, so it is held while the rest is resolved again.
  for (;;) {
    const movable = dependencies.filter((name) => !unneeded.includes(name));
    const members = resolve({
      requests,
      installed: current.map(({ bundle, locked }) => ({
        ...bundle,
        ownDependency: movable.includes(bundle.package),
        // A dependency may follow its dependent back along its own path.
        former: locked.bundles.slice(0, -1),
      })),
      external: [],
      dependencyPolicy: { ...policy, updatePolicy: wanted ? "manual" : "automatic" },
    });
    const dropped = movable.filter((name) => !members.some((member) => member.package === name));
    if (dropped.length === 0)
      return { members: members.filter((member) => !standalone.includes(member.package)), unneeded };
    unneeded.push(...dropped);
  }
}

/** Throws where a package of `remaining` can't do without one of `leaving`. */
export function checkRemoval(leaving: readonly InstalledPackage[], remaining: readonly InstalledPackage[]): void {
  const problems = leaving.flatMap((bundle) =>
    remaining.flatMap((dependent) =>
      unmetWithout(bundle, dependent, remaining).map(
        (need) =>
          `${bundle.package} can't be removed, as ${dependent.package} ${dependent.version} needs ${need}. Remove both, or name it in --provided.`,
      ),
    ),
  );
  if (problems.length > 0) throw new OlmError(problems);
}
