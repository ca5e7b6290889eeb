import { compareVersions, labelOf, versionText } from "../model/versions.js";
import { adviceFor } from "./advice.js";
import { usablePackage } from "./candidate.js";
import type { Goal, ResolutionContext } from "./context.js";
import { meets, namedIn } from "./matching.js";
import type { KnownBundle } from "./model.js";
import { nameOf, type DeadEnd, type Pick } from "./search.js";
import { listOf, named } from "./words.js";

type Unmet = Extract<DeadEnd, { kind: "unmet" }>;

export interface Explanation {
  /** What stands in the way, as whole sentences. */
  readonly cause: string;
  readonly fix: string;
  /** Whether installing another package first would solve the problem. */
  readonly missing: boolean;
}

export function explain(context: ResolutionContext, deadEnd: DeadEnd): Explanation {
  if (deadEnd.kind === "clash") {
    const { pick, other, api } = deadEnd;
    const { bundle } = pick.candidate;
    const clash = `${labelOf(bundle)} and ${labelOf(other)} both provide the API ${api}, which can have only one provider`;
    return {
      cause: `${[...chainTo(pick), clash].join("; ")}.`,
      fix: `Drop one of them${orForce(context, bundle)}.`,
      missing: false,
    };
  }
  const present = [...new Set([...deadEnd.rivals.map(nameOf), ...context.presentFor(deadEnd.goal)])].filter(
    (name) => name !== deadEnd.goal.dependent.package,
  );
  return present.length > 0 ? explainConflict(context, deadEnd, present) : explainMissing(context, deadEnd);
}

export function needs({ dependent, requirement }: Goal): string {
  return `${labelOf(dependent)} needs ${requirement.text}`;
}

function explainConflict(context: ResolutionContext, deadEnd: Unmet, present: readonly string[]): Explanation {
  const { goal, rivals } = deadEnd;
  const obstacles = present.map((name) => obstacle(context, deadEnd, name));
  const cause = `${lead(deadEnd)}, but ${listOf(obstacles, "and", 3)}.${authorsNote(goal)}`;
  const breaker = rivals.find((rival) => goal.metBy.includes(nameOf(rival)))?.candidate.bundle;
  const fix = breaker
    ? `Keep ${breaker.package} where it is, upgrade or remove ${goal.dependent.package} first${orForce(context, breaker)}.`
    : `Choose versions that agree${orForce(context, goal.dependent)}.`;
  return { cause, fix, missing: false };
}

/** Why a package that is there isn't at a version that would do. */
function obstacle(context: ResolutionContext, { goal, rivals, goals }: Unmet, name: string): string {
  const outsider = context.outsiders.find((each) => each.package === name);
  if (outsider) {
    const by = context.input.external.includes(outsider) ? "by OLM" : "as an extension of its own";
    return `${labelOf(outsider)} is installed ${by}`;
  }
  const rival = rivals.find((each) => nameOf(each) === name);
  const choice = context.choices.get(name);
  const fits = ({ bundle }: { bundle: KnownBundle }): boolean => meets(bundle, goal.requirement.constraint);
  const wanted = (choice?.candidates ?? context.optionsFor(goal)).filter(
    (each) => each.bundle.package === name && fits(each),
  );

  if (rival && wanted.length > 0) {
    const { bundle } = rival.candidate;
    const served = goals.filter(({ requirement }) => meets(bundle, requirement.constraint));
    const opposed = served.filter(
      ({ requirement }) => !wanted.some((each) => meets(each.bundle, requirement.constraint)),
    );
    return opposed.length > 0 ? listOf(opposed.map(needs), "and", 3) : `${name} would be at ${versionText(bundle)}`;
  }
  const [best] = choice?.candidates ?? [];
  if (!choice || !best) {
    const installed = context.own.get(name);
    return `the installed ${installed ? labelOf(installed) : name} has no upgrade path to such a version`;
  }
  const { version, fixed, updatePolicy } = choice.request;
  if (fixed) return `${name} is fixed at ${versionText(fixed)}`;
  if (best.stays && updatePolicy === "manual")
    return `${name} stays at ${versionText(best.bundle)} until its \`version\` changes`;
  return `${name} would be at ${versionText(best.bundle)}${version === undefined ? "" : ` (requested as "${version}")`}`;
}

function explainMissing(context: ResolutionContext, deadEnd: Unmet): Explanation {
  const { goal } = deadEnd;
  const { dependent, requirement } = goal;
  if (requirement.constraint.kind === "unreadable") {
    return { cause: `${lead(deadEnd)}.`, fix: `Choose another version${orForce(context, dependent)}.`, missing: false };
  }
  const { candidates, refusals, faults } = context.providersFor(goal);
  const best = [...Map.groupBy(candidates, ({ bundle }) => bundle.package).values()].flatMap((each) =>
    each.slice(0, 1),
  );
  const others = best.filter(({ bundle }) => bundle.package !== dependent.package);
  const offers = others.map(({ bundle }) => `${labelOf(bundle)} (catalog "${bundle.catalog ?? ""}")`);
  const obstacles = [...refusals.slice(0, 1).map((refusal) => refusal.explain()), ...faults];
  const supply =
    offers.length > 0
      ? [`${listOf(offers, "or", 5)} would do.`]
      : obstacles.length > 0
        ? obstacles
        : nothingInCatalogs(goal);

  const leaves = namedIn(requirement.constraint);
  const served = leaves.filter((leaf) => leaf.kind === "api" && context.input.serves?.(leaf.api));
  const bareCrd = served.length > 0 ? ["The cluster serves that API, but no operator is known to be behind it."] : [];
  const names = leaves.map((leaf) => (leaf.kind === "api" ? leaf.text : leaf.name));
  const vouch = requirement.constraint.kind === "any" ? names.slice(0, 1) : names;
  const advice = adviceFor(context.input.requests[0]);
  const force = advice.force("dependencies", dependent);
  const fixes = [
    offers.length > 0
      ? "Install it first and name it in `dependsOn`, or use an ExtensionSet, which adds dependencies."
      : "Add a catalog that has it.",
    ...(vouch.length > 0 ? [`If something else supplies it, ${advice.provided(vouch)}.`] : []),
    ...(force ? [`To do without it, ${force}.`] : []),
  ];
  return {
    cause: [`${lead(deadEnd)}, which is not installed.${authorsNote(goal)}`, ...supply, ...bareCrd].join(" "),
    fix: fixes.join(" "),
    missing: true,
  };
}

function nothingInCatalogs({ requirement, member }: Goal): string[] {
  const catalogs = member?.policy.catalogs ?? [];
  if (catalogs.length === 0) return [];
  const others = namedIn(requirement.constraint).flatMap((leaf) => {
    if (leaf.kind !== "package") return [];
    const bundles = catalogs.flatMap((catalog) => usablePackage(catalog, leaf.name)?.bundles ?? []);
    const versions = bundles.sort((a, b) => compareVersions(b, a)).map(versionText);
    return versions.length > 0 ? [`${leaf.name} is there at ${listOf(versions)}.`] : [];
  });
  return [`Nothing in ${named("catalog", catalogs)} provides it.`, ...others];
}

function lead({ goal, dependent }: Unmet): string {
  return [...chainTo(dependent), goal.member ? needs(goal) : `The installed ${needs(goal)}`].join("; ");
}

/** From the requested package down to a dependency. */
function chainTo(pick: Pick | undefined): string[] {
  return pick?.goal ? [...chainTo(pick.dependent), needs(pick.goal)] : [];
}

function authorsNote({ requirement: { failureMessage } }: Goal): string {
  return failureMessage ? ` Its author says: ${JSON.stringify(failureMessage.slice(0, 500))}.` : "";
}

function orForce({ input }: ResolutionContext, bundle: KnownBundle): string {
  const force = adviceFor(input.requests[0]).force("dependencies", bundle);
  return force ? `, or ${force}` : "";
}
