// A registry can't list its charts, so its catalog holds only those that someone has asked for by name.
import { OlmError } from "../common/errors.js";
import { sha256 } from "../common/json.js";
import type { CatalogIndex } from "./model.js";
import type { CatalogSpec, OpenedCatalog } from "./source.js";

type Answers = ReadonlyMap<string, OpenedCatalog | OlmError>;

function indexOf(digest: string, answers: Answers): CatalogIndex {
  const indexes = [...answers.values()].flatMap((answer) => ("index" in answer ? answer.index : []));
  const names = indexes.flatMap((index) => index.packageNames());
  return {
    digest,
    packageCount: names.length,
    packageNames: () => names,
    summaries: () => indexes.flatMap((index) => index.summaries()),
    package(name) {
      const answer = answers.get(name);
      // A refusal may hide a chart that is there, and so must not hand its name to another catalog.
      if (answer instanceof OlmError) throw answer;
      return answer && "index" in answer ? answer.index.package(name) : undefined;
    },
    providersOf: () => [],
  };
}

/** `open` reads one chart as a catalog of its own. The whole is as available as the least available of those. */
export function chartRegistry(
  spec: CatalogSpec,
  prefix: string,
  open: (name: string) => Promise<OpenedCatalog>,
): OpenedCatalog {
  const asked = new Map<string, Promise<OpenedCatalog | OlmError>>();
  const ask = (name: string): Promise<OpenedCatalog | OlmError> => {
    const answer =
      asked.get(name) ??
      open(name).catch((error: unknown) => {
        if (!(error instanceof OlmError)) throw error;
        return new OlmError(`${error.message} If ${name} comes from another catalog, give that a higher priority.`);
      });
    asked.set(name, answer);
    return answer;
  };
  const catalogOf = (answers: Answers): OpenedCatalog => {
    const opened = [...answers.values()].filter((answer) => "state" in answer);
    const outage = opened.find((each) => !("index" in each));
    if (outage) return outage;
    const withPackages = async (names: readonly string[]): Promise<OpenedCatalog> => {
      const more = await Promise.all(names.map(async (name) => [name, await ask(name)] as const));
      return catalogOf(new Map([...answers, ...more]));
    };
    const common = { spec, priority: spec.priority ?? 0, index: indexOf(sha256(prefix), answers), withPackages };
    const stale = opened.find((each) => each.state === "Stale");
    return stale ? { ...stale, ...common } : { ...common, state: "Ready" };
  };
  return catalogOf(new Map());
}

/** The catalogs, each knowing of these packages if it has them. */
export function withPackages(catalogs: readonly OpenedCatalog[], names: readonly string[]): Promise<OpenedCatalog[]> {
  return Promise.all(catalogs.map(async (catalog) => catalog.withPackages?.(names) ?? catalog));
}
