import { OlmError } from "../common/errors.js";
import { compareText } from "../common/json.js";
import { explain } from "./explain.js";
import { membersOf } from "./members.js";
import type { ResolutionInput, ResolvedPackage } from "./model.js";
import { UnknownPackageError } from "./request-problems.js";
import { candidatesFor } from "./requests.js";
import { Search, type Failure } from "./search.js";
import { ResolutionContext, type Choice } from "./context.js";

const MOST_PROBLEMS = 10;

/** Every problem is a dependency that isn't there, so a resource that is still to be created could cure them. */
export class MissingDependencyError extends OlmError {}

interface Problem {
  readonly message: string;
  /** The class to throw, if every problem agrees on it. */
  readonly kind: typeof OlmError;
}

/** Decides which bundle each requested package and each of its dependencies ends up at, in install order. */
export function resolve(input: ResolutionInput): ResolvedPackage[] {
  const { choices, failed, problems } = readRequests(input);
  const open = new ResolutionContext(input, choices, failed);
  const context = input.dependencyPolicy
    ? open
    : new ResolutionContext(
        input,
        choices.map((each) => upToMissing(open, each)),
        failed,
      );

  // Each search passes over the dead ends of those before it, and so finds the next problem.
  const excused = new Set<string>();
  while (excused.size < MOST_PROBLEMS) {
    const outcome = new Search(context, excused).run();
    if ("picks" in outcome) {
      if (problems.length === 0) return membersOf(context, outcome.picks);
      break;
    }
    problems.push(problemOf(context, outcome));
    const [first] = outcome.deadEnds;
    if (!first) break;
    excused.add(first.key);
  }
  const messages = problems.map(({ message }) => message);
  const Kind = [MissingDependencyError, UnknownPackageError].find((each) =>
    problems.every(({ kind }) => kind === each),
  );
  throw new (Kind ?? OlmError)(messages);
}

function readRequests(input: ResolutionInput): { choices: Choice[]; failed: string[]; problems: Problem[] } {
  const installed = new Map(input.installed.map((each) => [each.package, each]));
  const sorted = input.requests.toSorted((a, b) => compareText(a.package, b.package));
  const choices: Choice[] = [];
  const failed: string[] = [];
  const problems: Problem[] = [];
  for (const [name, [request, twin]] of Map.groupBy(sorted, (each) => each.package)) {
    try {
      if (!request || twin) throw new OlmError(`${name} is requested twice, but a cluster can hold it only once.`);
      choices.push({ request, candidates: candidatesFor(request, installed.get(name), input) });
    } catch (error) {
      if (!(error instanceof OlmError)) throw error;
      failed.push(name);
      const kind = error instanceof UnknownPackageError ? UnknownPackageError : OlmError;
      problems.push(...error.problems.map((message) => ({ message, kind })));
    }
  }
  return { choices, failed, problems };
}

/** Drops the candidates after the first that lacks a dependency, so that an extension never falls back to an older version for it. */
function upToMissing(context: ResolutionContext, choice: Choice): Choice {
  if (choice.candidates.some(({ stays }) => stays)) return choice;
  const last = choice.candidates.findIndex((candidate) =>
    context.goalsOf(candidate).some((goal) => !goal.optional && context.presentFor(goal).length === 0),
  );
  return last < 0 ? choice : { ...choice, candidates: choice.candidates.slice(0, last + 1) };
}

function problemOf(context: ResolutionContext, { deadEnds }: Failure): Problem {
  const [first, ...others] = deadEnds.map((deadEnd) => explain(context, deadEnd));
  const lines = [`${first?.cause} ${first?.fix}`, ...others.map(({ cause }) => `Another choice fails too: ${cause}`)];
  return { message: lines.join("\n"), kind: first?.missing ? MissingDependencyError : OlmError };
}
