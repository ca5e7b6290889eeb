import { compareText } from "../common/json.js";
import { usablePackage, type Candidate } from "./candidate.js";
import { isProvided, meets, namedIn, scopeOf } from "./matching.js";
import { lazy, memoize } from "./memo.js";
import type { InstalledPackage, KnownBundle, PackageRequest, RankedCatalog, ResolutionInput } from "./model.js";
import { futuresOf, providersOf, type Providers } from "./providers.js";
import { apisOf, requirementsOf, type Constraint, type Requirement } from "./requirements.js";

/** A requirement that only a member can meet. A member is a package whose version this resolution chooses. */
export interface Goal {
  readonly requirement: Requirement;
  readonly dependent: KnownBundle;
  /** Absent where the dependent is installed and no part of this resolution. */
  readonly member?: Candidate;
  /** For a dependent that doesn't change: the installed packages that meet the requirement today. */
  readonly metBy: readonly string[];
  /** An optional goal is forced or was unmet before, so leaving it unmet only gives a warning. */
  readonly optional: boolean;
}

export interface Choice {
  readonly request: PackageRequest;
  /** The best candidate comes first. */
  readonly candidates: readonly Candidate[];
}

type Catalogs = readonly RankedCatalog[];

/** The facts that hold throughout a search, each worked out once and only when asked for. */
export class ResolutionContext {
  /** The bundles on the cluster that this resolution can't change. */
  readonly outsiders: readonly KnownBundle[];
  /** Dependencies that the set installed earlier. They stay only if something needs them. */
  readonly own: ReadonlyMap<string, InstalledPackage>;
  /** What the installed outsiders need of the members. */
  readonly obligations: readonly Goal[];
  readonly choices: ReadonlyMap<string, Choice>;
  private readonly movable: readonly InstalledPackage[];
  private readonly outsidersByApi: ReadonlyMap<string, readonly KnownBundle[]>;
  private readonly allCatalogs = lazy(() => this.input.requests.flatMap(({ catalogs }) => catalogs));
  private readonly knownProviders = memoize((_catalogs: Catalogs) => new Map<string, Providers>());

  constructor(
    readonly input: ResolutionInput,
    choices: readonly Choice[],
    /** Requested packages that have their own errors already. A need for one of them gives no second error. */
    private readonly failed: readonly string[] = [],
  ) {
    const requested = new Set(input.requests.map((request) => request.package));
    const installed = input.installed.toSorted((a, b) => compareText(a.package, b.package));
    const own = installed.filter(
      (each) => each.ownDependency && input.dependencyPolicy && !requested.has(each.package),
    );
    this.choices = new Map(choices.map((choice) => [choice.request.package, choice]));
    this.own = new Map(own.map((each) => [each.package, each]));
    const isMovable = (bundle: KnownBundle): boolean => requested.has(bundle.package) || this.own.has(bundle.package);
    const settled = installed.filter((each) => !isMovable(each));
    this.movable = installed.filter(isMovable);
    this.outsiders = [...settled, ...input.external.filter((each) => !isMovable(each))];

    const byApi = new Map<string, KnownBundle[]>();
    for (const bundle of this.outsiders) {
      for (const api of apisOf(bundle.properties).keys()) byApi.set(api, [...(byApi.get(api) ?? []), bundle]);
    }
    this.outsidersByApi = byApi;
    this.obligations = this.movable.length > 0 ? settled.flatMap((each) => this.obligationsTo(each)) : [];
  }

  readonly goalsOf = memoize((member: Candidate): readonly Goal[] => {
    const { bundle: dependent, policy, stays } = member;
    const provided = [...policy.provided, ...this.failed];
    return this.openRequirements(dependent, provided, policy.catalogs).map((requirement) => {
      const metBy = stays ? this.metToday(requirement, dependent) : [];
      const optional = policy.forces("dependencies", dependent.version) || (stays && metBy.length === 0);
      return { requirement, dependent, member, metBy, optional };
    });
  });

  /** The bundles that could be added to meet a goal, best first. Some may be of packages that are taken. */
  readonly optionsFor = memoize((goal: Goal): readonly Candidate[] => {
    if (!this.input.dependencyPolicy) return [];
    const futures = [...this.own.values()].map((each) => this.futures(this.catalogsOf(goal))(each));
    const fits = ({ bundle }: Candidate): boolean => meets(bundle, goal.requirement.constraint);
    // A dependency that will do as it is comes before one that would have to move.
    const rank = (candidates: readonly Candidate[]): number => Number(!candidates.some((each) => each.stays));
    const kept = futures.map((candidates) => candidates.filter(fits)).sort((a, b) => rank(a) - rank(b));
    const fresh = goal.member ? this.providersFor(goal).candidates : [];
    return [...kept.flat(), ...fresh.filter(({ bundle }) => !this.isTaken(bundle.package))];
  });

  providersFor(goal: Goal): Providers {
    const { requirement, dependent } = goal;
    const catalogs = this.catalogsOf(goal);
    const known = this.knownProviders(catalogs);
    const key = JSON.stringify([dependent.catalog, requirement.text]);
    const policy = {
      updatePolicy: "manual" as const,
      provided: [],
      forces: () => false,
      ...this.input.dependencyPolicy,
      catalogs,
    };
    const providers = known.get(key) ?? providersOf(requirement.constraint, policy, dependent.catalog, this.input);
    known.set(key, providers);
    return providers;
  }

  /** The requested, installed or external packages that a goal is about, whatever their versions. */
  presentFor(goal: Goal): string[] {
    const { constraint } = goal.requirement;
    const inCatalogs = this.providersFor(goal);
    const names = [
      ...packagesNamedBy(constraint),
      ...[...inCatalogs.candidates, ...inCatalogs.refusals].map(({ bundle }) => bundle.package),
      ...this.requestsThatCouldMeet(goal),
      ...goal.metBy,
    ];
    return [...new Set(names)].filter((name) => name !== goal.dependent.package && this.isTaken(name));
  }

  readonly requestsThatCouldMeet = memoize(({ requirement }: Goal): readonly string[] =>
    [...this.choices.values()]
      .filter(({ candidates }) => candidates.some(({ bundle }) => meets(bundle, requirement.constraint)))
      .map(({ request }) => request.package),
  );

  outsidersProviding(api: string): readonly KnownBundle[] {
    return this.outsidersByApi.get(api) ?? [];
  }

  /** Whether the installed bundle of a package already provides an API. */
  providesToday(name: string, api: string): boolean {
    return this.movable.some((each) => each.package === name && apisOf(each.properties).has(api));
  }

  private readonly futures = memoize((catalogs: Catalogs) =>
    memoize((installed: InstalledPackage): readonly Candidate[] => {
      const policy = this.input.dependencyPolicy;
      return policy ? futuresOf(installed, { ...policy, catalogs }, this.input) : [];
    }),
  );

  private isTaken(name: string): boolean {
    return this.choices.has(name) || this.own.has(name) || this.outsiders.some((each) => each.package === name);
  }

  private catalogsOf(goal: Goal): Catalogs {
    return goal.member?.policy.catalogs ?? this.allCatalogs();
  }

  private obligationsTo(dependent: InstalledPackage): Goal[] {
    return this.openRequirements(dependent, [...(dependent.provided ?? []), ...this.failed], [])
      .map((requirement) => ({ requirement, dependent, metBy: this.metToday(requirement, dependent), optional: false }))
      .filter(({ metBy }) => metBy.some((name) => !this.failed.includes(name)));
  }

  private metToday({ constraint }: Requirement, dependent: KnownBundle): string[] {
    return this.movable
      .filter((each) => each.package !== dependent.package && meets(each, constraint))
      .map((each) => each.package);
  }

  /** The requirements that neither the bundle itself, nor an outsider, nor `provided` meets. */
  private openRequirements(bundle: KnownBundle, provided: readonly string[], catalogs: Catalogs): Requirement[] {
    return requirementsOf(bundle.properties).filter(
      ({ constraint }) =>
        !meets(bundle, constraint) &&
        !this.outsiders.some((outsider) => meets(outsider, constraint)) &&
        !isProvided(constraint, provided) &&
        !comesWithProvided(constraint, provided, catalogs),
    );
  }
}

/** A provided package brings the APIs and labels that the catalogs know it for. */
function comesWithProvided(constraint: Constraint, provided: readonly string[], catalogs: Catalogs): boolean {
  const packages = provided.filter((name) => !name.includes("/"));
  return packages.some((name) =>
    catalogs.some(
      (catalog) =>
        (scopeOf(constraint, catalog.index)?.includes(name) ?? true) &&
        usablePackage(catalog, name)?.bundles.some((bundle) => meets(bundle, constraint)),
    ),
  );
}

/** Of the APIs that a bundle requires, those that the catalogs know a package for. */
export function apisExpectedOf(name: string, properties: KnownBundle["properties"], catalogs: Catalogs): string[] {
  return requirementsOf(properties)
    .flatMap(({ constraint }) => namedIn(constraint))
    .flatMap((leaf) => (leaf.kind === "api" && comesWithProvided(leaf, [name], catalogs) ? [leaf.text] : []));
}

function packagesNamedBy(constraint: Constraint): string[] {
  return namedIn(constraint).flatMap((leaf) => (leaf.kind === "package" ? [leaf.name] : []));
}
