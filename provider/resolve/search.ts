import { OlmError } from "../common/errors.js";
import type { Candidate } from "./candidate.js";
import type { Choice, Goal, ResolutionContext } from "./context.js";
import { meets } from "./matching.js";
import type { KnownBundle } from "./model.js";
import { apisOf } from "./requirements.js";
import { listOf } from "./words.js";

/** How many bundles one search may try. Real catalogs need a few for each package. */
const SEARCH_LIMIT = 100_000;
/** The search recurses once for each package, and must end before the stack does. */
const MOST_PACKAGES = 600;
const DEAD_ENDS_KEPT = 3;

/** A candidate that the search has settled on. */
export interface Pick {
  readonly candidate: Candidate;
  /** The goal for which this dependency was added. */
  readonly goal?: Goal;
  readonly dependent?: Pick;
  /** Set where the best candidate led to a dead end: that candidate, and the reason. */
  readonly abandoned?: { readonly candidate: Candidate; readonly deadEnd: DeadEnd };
}

/** A spot where the search could not go on. Its `key` identifies the cause, whichever version met it. */
export type DeadEnd = { readonly key: string } & (
  | {
      readonly kind: "unmet";
      readonly goal: Goal;
      readonly dependent?: Pick;
      /** The picks that are in the way, and the goals of all picks. */
      readonly rivals: readonly Pick[];
      readonly goals: readonly Goal[];
    }
  | { readonly kind: "clash"; readonly pick: Pick; readonly other: KnownBundle; readonly api: string }
);

export interface Failure {
  /** The packages whose picks caused it. Changing any other pick is of no use. */
  readonly culprits: ReadonlySet<string>;
  /** The dead end that the best candidates led to comes first. */
  readonly deadEnds: readonly DeadEnd[];
}

export type Outcome = { readonly picks: readonly Pick[] } | Failure;

/** The goals of the picks so far. Those before `next` and `nextLate` are settled. */
interface Agenda {
  readonly goals: readonly Goal[];
  readonly next: number;
  /** Goals that must not steer the others: what outsiders need, then the optional ones. */
  readonly late: readonly Goal[];
  readonly nextLate: number;
}

/** A depth-first search that tries the best candidate first, and jumps back over picks that had no part in a failure. */
export class Search {
  private readonly picks = new Map<string, Pick>();
  private readonly providers = new Map<string, Pick[]>();
  private readonly tries = new Map<string, number>();
  /** By bundle, its last failure: the picks that it can't go with, itself included. */
  private readonly failures = new Map<object, readonly Candidate[]>();
  private readonly choices: readonly Choice[];
  private steps = 0;

  /** `excused` holds the keys of dead ends to walk through, in order to find the problems behind them. */
  constructor(
    private readonly context: ResolutionContext,
    private readonly excused: ReadonlySet<string>,
  ) {
    this.choices = [...context.choices.values()];
  }

  run(): Outcome {
    return this.choose(0);
  }

  private choose(at: number): Outcome {
    const choice = this.choices[at];
    if (choice) return this.tryEach(choice.candidates, {}, () => this.choose(at + 1));
    const goals = [...this.picks.values()].flatMap(({ candidate }) => this.context.goalsOf(candidate));
    return this.pursue(extend({ goals: [], next: 0, late: this.context.obligations, nextLate: 0 }, goals));
  }

  private pursue(start: Agenda): Outcome {
    let agenda = start;
    for (;;) {
      const early = agenda.goals[agenda.next];
      const goal = early ?? agenda.late[agenda.nextLate];
      if (!goal) return { picks: [...this.picks.values()] };
      agenda = early ? { ...agenda, next: agenda.next + 1 } : { ...agenda, nextLate: agenda.nextLate + 1 };
      if (this.isMet(goal) || this.excused.has(keyOf(goal))) continue;

      const outcome = this.meet(goal, agenda);
      if ("picks" in outcome || !(goal.optional || this.isForcedOn(goal))) return outcome;
    }
  }

  private meet(goal: Goal, agenda: Agenda): Outcome {
    const { context, picks } = this;
    const options = context.optionsFor(goal);
    const dependent = goal.member && picks.get(goal.dependent.package);
    const outcome = this.tryEach(
      options.filter(({ bundle }) => !picks.has(bundle.package)),
      { goal, dependent },
      (candidate) => this.pursue(extend(agenda, context.goalsOf(candidate))),
    );
    if ("picks" in outcome) return outcome;

    const names = [
      ...options.map(({ bundle }) => bundle.package),
      ...context.requestsThatCouldMeet(goal),
      ...goal.metBy,
    ];
    const rivals = [...new Set(names)].flatMap((name) => picks.get(name) ?? []);
    const culprits = new Set([...outcome.culprits, ...rivals.map(nameOf), ...(dependent ? [nameOf(dependent)] : [])]);
    if (outcome.deadEnds.length > 0) return { culprits, deadEnds: outcome.deadEnds };
    const goals = [...agenda.goals, ...agenda.late];
    return { culprits, deadEnds: [{ kind: "unmet", key: keyOf(goal), goal, dependent, rivals, goals }] };
  }

  private tryEach(
    candidates: readonly Candidate[],
    origin: { goal?: Goal; dependent?: Pick },
    proceed: (candidate: Candidate) => Outcome,
  ): Outcome {
    const culprits = new Set<string>();
    const deadEnds: DeadEnd[] = [];
    for (const candidate of candidates) {
      const name = candidate.bundle.package;
      // The first is always tried, so that the dead end tells how this very goal led to it.
      const known = deadEnds.length > 0 ? this.knownCulprits(candidate) : undefined;
      if (known) {
        for (const culprit of known) if (culprit !== name) culprits.add(culprit);
        continue;
      }
      this.count(name);
      const abandoned = candidates[0] && deadEnds[0] && { candidate: candidates[0], deadEnd: deadEnds[0] };
      const pick = { ...origin, candidate, abandoned };
      const outcome = this.clashOf(pick) ?? this.holding(pick, () => proceed(candidate));
      if ("picks" in outcome || !outcome.culprits.has(name)) return outcome;

      const others = [...outcome.culprits].flatMap((culprit) => this.picks.get(culprit)?.candidate ?? []);
      this.failures.set(candidate.entry ?? candidate, [candidate, ...others]);
      for (const culprit of outcome.culprits) if (culprit !== name) culprits.add(culprit);
      for (const deadEnd of outcome.deadEnds) {
        if (deadEnds.length < DEAD_ENDS_KEPT && !deadEnds.some(({ key }) => key === deadEnd.key))
          deadEnds.push(deadEnd);
      }
    }
    return { culprits, deadEnds };
  }

  /** Set where the candidate has failed beside picks that are all held again. Without this, a chain's tries multiply. */
  private knownCulprits(candidate: Candidate): string[] | undefined {
    const [failed, ...others] = this.failures.get(candidate.entry ?? candidate) ?? [];
    const holds =
      isSame(candidate, failed) &&
      others.every((other) => isSame(other, this.picks.get(other.bundle.package)?.candidate));
    return holds ? others.map(({ bundle }) => bundle.package) : undefined;
  }

  private holding(pick: Pick, proceed: () => Outcome): Outcome {
    const apis = [...apisOf(pick.candidate.bundle.properties).keys()];
    this.picks.set(nameOf(pick), pick);
    for (const api of apis) this.providers.set(api, [...(this.providers.get(api) ?? []), pick]);
    const outcome = proceed();
    for (const api of apis) this.providers.get(api)?.pop();
    this.picks.delete(nameOf(pick));
    return outcome;
  }

  /** Two packages may provide one API only if both provide it already or one of them is forced. */
  private clashOf(pick: Pick): Failure | undefined {
    const { context } = this;
    const name = nameOf(pick);
    if (isForced(pick)) return undefined;
    for (const api of apisOf(pick.candidate.bundle.properties).keys()) {
      const had = (): boolean => context.providesToday(name, api);
      const members = (this.providers.get(api) ?? [])
        .filter((other) => !isForced(other) && !(had() && context.providesToday(nameOf(other), api)))
        .map(({ candidate }) => candidate.bundle);
      // Extensions that the user asked for one by one may share a CRD; ownership checks that they agree on it.
      const outsiders = pick.goal ? context.outsidersProviding(api).filter(() => !had()) : [];
      for (const other of [...outsiders, ...members]) {
        const key = JSON.stringify([name, other.package].sort());
        if (this.excused.has(key)) continue;
        return { culprits: new Set([name, other.package]), deadEnds: [{ kind: "clash", key, pick, other, api }] };
      }
    }
    return undefined;
  }

  private isMet({ requirement: { constraint } }: Goal): boolean {
    if (constraint.kind === "api") return (this.providers.get(constraint.text)?.length ?? 0) > 0;
    const picks = constraint.kind === "package" ? [this.picks.get(constraint.name)] : [...this.picks.values()];
    return picks.some((pick) => pick && meets(pick.candidate.bundle, constraint));
  }

  /** Whether a package that met the goal so far is forced to leave its dependents behind. */
  private isForcedOn({ metBy }: Goal): boolean {
    return metBy.flatMap((name) => this.picks.get(name) ?? []).some(isForced);
  }

  private count(name: string): void {
    if (this.picks.size >= MOST_PACKAGES) {
      throw new OlmError(`A set may hold ${MOST_PACKAGES} packages, dependencies included. Split it into several.`);
    }
    this.tries.set(name, (this.tries.get(name) ?? 0) + 1);
    if (++this.steps <= SEARCH_LIMIT) return;
    const busiest = [...this.tries].sort(([, a], [, b]) => b - a).map(([each]) => each);
    throw new OlmError(
      `Resolution stopped at its limit of ${SEARCH_LIMIT.toLocaleString("en")} tries, most of them spent on ` +
        `${listOf(busiest.slice(0, 3))}. Request those packages with exact versions, or list fewer catalogs.`,
    );
  }
}

export function nameOf({ candidate }: Pick): string {
  return candidate.bundle.package;
}

/** Each requirement has candidates of its own, though they may stand for the same bundle. */
function isSame(one: Candidate, other: Candidate | undefined): boolean {
  if (one.entry === undefined || one.entry !== other?.entry) return one === other;
  return one.stays === other.stays && one.policy.catalogs === other.policy.catalogs;
}

function isForced({ candidate }: Pick): boolean {
  return candidate.policy.forces("dependencies", candidate.bundle.version);
}

function keyOf({ dependent, requirement }: Goal): string {
  return `${dependent.package} needs ${requirement.text}`;
}

function extend(agenda: Agenda, goals: readonly Goal[]): Agenda {
  return {
    ...agenda,
    goals: [...agenda.goals, ...goals.filter(({ optional }) => !optional)],
    late: [...agenda.late, ...goals.filter(({ optional }) => optional)],
  };
}
