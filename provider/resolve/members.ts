import { compareText } from "../common/json.js";
import { forcedWarning, note, warning, type Condition, type Finding } from "../model/findings.js";
import { labelOf } from "../model/versions.js";
import type { Candidate } from "./candidate.js";
import type { Goal, ResolutionContext } from "./context.js";
import { explain, needs } from "./explain.js";
import { graphOf } from "./graph.js";
import { meets } from "./matching.js";
import type { ResolvedPackage } from "./model.js";
import { apisOf } from "./requirements.js";
import { nameOf, type Pick } from "./search.js";
import { listOf } from "./words.js";

/** A goal and the picks that meet it. */
interface Link {
  readonly goal: Goal;
  readonly providers: readonly Pick[];
}

/** Turns the picks of a search into its answer, in install order. */
export function membersOf(context: ResolutionContext, found: readonly Pick[]): ResolvedPackage[] {
  const goals = [...context.obligations, ...found.flatMap(({ candidate }) => context.goalsOf(candidate))];
  const linked = goals.map((goal) => ({
    goal,
    providers: found.filter(({ candidate }) => meets(candidate.bundle, goal.requirement.constraint)),
  }));
  const picks = withoutSurplus(context, found, linked);
  const kept = new Set(picks.map(({ candidate }) => candidate));
  const links = linked
    .filter(({ goal }) => !goal.member || kept.has(goal.member))
    .map(({ goal, providers }) => ({ goal, providers: providers.filter(({ candidate }) => kept.has(candidate)) }));
  const byApi = Map.groupBy(
    picks.flatMap(({ candidate: { bundle } }) => [...apisOf(bundle.properties).keys()].map((api) => ({ api, bundle }))),
    ({ api }) => api,
  );

  return installOrder(picks, links).map(({ pick, after }) => {
    const { bundle, path, jumps, entry, place, findings, conditions = [] } = pick.candidate;
    const heads = place ? graphOf(place.pkg, place.channel).heads : [];
    const deprecated = deprecationOf(pick.candidate);
    const served = links.filter(({ providers }) => providers.includes(pick));
    const shared = [...apisOf(bundle.properties).keys()].flatMap((api) =>
      [...context.outsidersProviding(api), ...(byApi.get(api) ?? []).map((each) => each.bundle)]
        .filter((other) => other !== bundle && !pick.candidate.stays)
        .map((other) => ({ api, other })),
    );
    return {
      package: bundle.package,
      catalog: bundle.catalog,
      channel: bundle.channel,
      path,
      jumps,
      entry,
      latestVersion: heads.length === 1 ? heads[0]?.version : undefined,
      reasons: pick.goal ? served.map(({ goal }) => needs(goal)) : [],
      after,
      conditions: [...deprecated, ...conditions],
      findings: [
        ...findings,
        ...deprecated.map(({ message }) => warning("deprecated", message)),
        ...fallback(context, pick),
        ...links.flatMap((link) => unmet(context, link, pick)),
        ...[...Map.groupBy(shared, ({ other }) => other)].map(([other, apis]) =>
          warning(
            "api-provided-twice",
            `${labelOf(bundle)} and ${labelOf(other)} both provide ${listOf(
              apis.map(({ api }) => api),
              "and",
              3,
            )}.`,
          ),
        ),
      ],
    };
  });
}

/** Drops each dependency whose job another pick does as well: new ones first, then installed ones. */
function withoutSurplus(context: ResolutionContext, found: readonly Pick[], links: readonly Link[]): readonly Pick[] {
  const byMember = Map.groupBy(links, ({ goal }) => goal.member);
  const needed = (allowed: ReadonlySet<Pick>): Set<Pick> | undefined => {
    const reached = new Set(found.filter(({ goal }) => !goal));
    const follow = ({ providers }: Link): boolean => {
      const left = providers.filter((provider) => allowed.has(provider));
      for (const provider of left) reached.add(provider);
      return left.length > 0 || providers.length === 0;
    };
    if (!(byMember.get(undefined) ?? []).every(follow)) return undefined;
    for (const { candidate } of reached) if (!(byMember.get(candidate) ?? []).every(follow)) return undefined;
    return reached;
  };

  const rank = (pick: Pick): number => Number(context.own.has(nameOf(pick)));
  const contested = new Set(links.flatMap(({ providers }) => (providers.length > 1 ? providers : [])));
  let kept = new Set(found);
  for (const pick of found.filter((each) => each.goal && contested.has(each)).sort((a, b) => rank(a) - rank(b))) {
    kept = needed(new Set([...kept].filter((other) => other !== pick))) ?? kept;
  }
  return found.filter((pick) => kept.has(pick));
}

/** Orders dependencies before their dependents, and otherwise by name. The edge that would close a cycle is left out. */
function installOrder(picks: readonly Pick[], links: readonly Link[]): { pick: Pick; after: string[] }[] {
  const byMember = Map.groupBy(links, ({ goal }) => goal.member);
  const byName = (a: Pick, b: Pick): number => compareText(nameOf(a), nameOf(b));
  const entered = new Set<Pick>();
  const placed = new Map<Pick, string[]>();
  const visit = (pick: Pick): void => {
    if (entered.has(pick)) return;
    entered.add(pick);
    const providers = [...new Set(byMember.get(pick.candidate)?.flatMap((link) => link.providers))].sort(byName);
    providers.forEach(visit);
    placed.set(pick, providers.filter((provider) => placed.has(provider)).map(nameOf));
  };
  picks.toSorted(byName).forEach(visit);
  return [...placed].map(([pick, after]) => ({ pick, after }));
}

function deprecationOf({ bundle, place, entry }: Candidate): Condition[] {
  const channel = place?.pkg.channels.find(({ name }) => name === bundle.channel);
  const notices = [
    { reason: "PackageDeprecated", what: `Package ${bundle.package}`, why: place?.pkg.deprecation },
    { reason: "ChannelDeprecated", what: `Channel "${channel?.name}" of ${bundle.package}`, why: channel?.deprecation },
    { reason: "BundleDeprecated", what: labelOf(bundle), why: entry?.deprecation },
  ].filter(({ why }) => why !== undefined);
  const message = notices
    .map(({ what, why = "" }) => `${what} is deprecated: ${why.trim().replace(/\s+/g, " ")}`)
    .join("\n");
  return notices.slice(0, 1).map(({ reason }) => ({ type: "Deprecated", status: "True", reason, message }));
}

function fallback(context: ResolutionContext, { abandoned, candidate }: Pick): Finding[] {
  if (!abandoned) return [];
  const { cause, fix } = explain(context, abandoned.deadEnd);
  const choice = `${labelOf(candidate.bundle)} ${candidate.stays ? "stays" : "is used"}`;
  const message = `${choice} instead of ${labelOf(abandoned.candidate.bundle)}. ${cause}`;
  // Dependencies often limit each other's versions, so only a requested package gets a warning.
  return [
    context.choices.has(candidate.bundle.package)
      ? warning("version-held-back", `${message} ${fix}`)
      : note("dependency-narrowed", message),
  ];
}

/** An unmet requirement is reported on the dependent, and on the member that stops meeting it. */
function unmet(context: ResolutionContext, { goal, providers }: Link, pick: Pick): Finding[] {
  if (providers.length > 0) return [];
  if (goal.metBy.includes(nameOf(pick))) {
    return [
      forcedWarning(
        "dependent-broken",
        `${needs(goal)}, which ${labelOf(pick.candidate.bundle)} no longer meets. The update goes ahead, as force waives this.`,
      ),
    ];
  }
  if (goal.member !== pick.candidate) return [];
  const offers = context.providersFor(goal).candidates.slice(0, 1);
  const hint = offers.map(({ bundle }) => ` ${labelOf(bundle)} would do.`).join("");
  const lack = `${needs(goal)}, which nothing provides.`;
  return pick.candidate.stays
    ? [warning("dependency-unmet", `${lack} It stays installed, but may not work.${hint}`)]
    : [forcedWarning("dependency-unmet", `${lack} The update goes ahead, as force waives this.${hint}`)];
}
