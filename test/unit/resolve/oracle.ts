import fc from "fast-check";

// A second model of resolution that shares no code with the first: versions are whole numbers, and every
// assignment of bundles to packages is tried.

export type Need =
  | { kind: "package"; name: string; from: number; to: number }
  | { kind: "api"; name: string }
  | { kind: "any" | "all" | "not"; children: Need[] };

export interface Bundle {
  name: string;
  version: number;
  catalog: number;
  apis: string[];
  needs: Need[];
}

export interface Member {
  name: string;
  /** A lower catalog number has the higher priority. Every bundle upgrades from all lower versions. */
  bundles: Bundle[];
  installed?: Bundle;
  role: "requested" | "outsider" | "dependency";
  from: number;
  to: number;
  automatic: boolean;
}

export interface Puzzle {
  members: Member[];
  isSet: boolean;
}

const NAMES = ["a", "b", "c", "d", "e"];
const APIS = ["W", "X", "Y", "Z"];
const span = fc
  .constantFrom([1, 3], [1, 3], [1, 3], [1, 1], [1, 2], [2, 2], [2, 3], [3, 3])
  .map(([from, to]) => ({ from, to }));
const api = fc.constantFrom(...APIS);
const leaf: fc.Arbitrary<Need> = fc.oneof(
  {
    weight: 2,
    arbitrary: fc
      .tuple(fc.constantFrom(...NAMES), span)
      .map(([name, range]) => ({ kind: "package" as const, name, ...range })),
  },
  { weight: 1, arbitrary: api.map((name) => ({ kind: "api" as const, name })) },
);
const need: fc.Arbitrary<Need> = fc.oneof(
  { weight: 4, arbitrary: leaf },
  fc
    .tuple(leaf, leaf)
    .map((children) => ({ kind: "any" as const, children }))
    .map((each) => each as Need),
  fc
    .tuple(leaf, leaf)
    .map(([wanted, not]): Need => ({ kind: "all", children: [wanted, { kind: "not", children: [not] }] })),
);
const facts = fc.record({ apis: fc.uniqueArray(api, { maxLength: 1 }), needs: fc.array(need, { maxLength: 2 }) });
const slots = [0, 1].flatMap((catalog) => [1, 2, 3].map((version) => ({ catalog, version })));

const member = (name: string) =>
  fc
    .record({
      bundles: fc.tuple(
        ...slots.map((slot) =>
          fc.option(
            facts.map((each) => ({ name, ...slot, ...each })),
            { freq: 2, nil: undefined },
          ),
        ),
      ),
      installedAt: fc.integer({ min: 0, max: 8 }),
      role: fc.constantFrom("requested", "requested", "outsider", "dependency", "dependency"),
      span,
      automatic: fc.boolean(),
    })
    .map(({ bundles, installedAt, role, span, automatic }): Member => {
      const installed = bundles[installedAt];
      const listed = bundles.filter((bundle) => bundle !== undefined);
      return {
        name,
        bundles: listed,
        installed,
        role: role === "outsider" && !installed ? "dependency" : role,
        ...span,
        automatic,
      };
    });

export const puzzles: fc.Arbitrary<Puzzle> = fc.record({
  members: fc.tuple(...NAMES.map(member)),
  isSet: fc.constantFrom(true, true, true, false),
});

export function fits(bundle: Bundle, need: Need): boolean {
  if (need.kind === "package")
    return bundle.name === need.name && need.from <= bundle.version && bundle.version <= need.to;
  if (need.kind === "api") return bundle.apis.includes(need.name);
  const count = need.children.filter((child) => fits(bundle, child)).length;
  return need.kind === "any" ? count > 0 : count === (need.kind === "all" ? need.children.length : 0);
}

/** What a package may end up as; for a request, best first. `undefined` is absent. */
export function domainOf(member: Member, isSet: boolean): (Bundle | undefined)[] {
  const { installed, role } = member;
  const newer = member.bundles.filter(({ version }) => version > (installed?.version ?? 0));
  if (role === "outsider" || (role === "dependency" && !isSet)) return [installed];
  if (role === "dependency") return [undefined, ...(installed ? [installed] : []), ...newer];

  const inRange = ({ version }: Bundle) => member.from <= version && version <= member.to;
  const stay = installed && inRange(installed) ? [installed] : [];
  if (stay.length > 0 && !member.automatic) return stay;
  for (const catalog of [0, 1]) {
    const moves = newer.filter((bundle) => bundle.catalog === catalog && inRange(bundle)).reverse();
    const listsIt = member.bundles.some((each) => each.catalog === catalog && each.version === stay[0]?.version);
    if (moves.length > 0 || listsIt) return [...moves, ...stay];
  }
  return stay;
}

/** With `strict`, a package that is new to the cluster can't stand in for what an outsider needs. */
export function isValid({ members, isSet }: Puzzle, chosen: (Bundle | undefined)[], strict: boolean): boolean {
  const present = members.flatMap((member, at) => {
    const bundle = chosen[at];
    const role = member.role === "dependency" && !isSet ? "outsider" : member.role;
    return bundle ? [{ bundle, role, was: member.installed }] : [];
  });
  return present.every(({ bundle, role, was }) => {
    const binding = bundle.needs.filter(
      (need) => bundle !== was || members.some(({ installed }) => installed && fits(installed, need)),
    );
    const helpers = present.filter(
      (other) => !strict || role !== "outsider" || other.was || other.role === "requested",
    );
    const clashes = present.some((other) =>
      bundle.apis.some((api) => {
        if (other.bundle === bundle || role === "outsider" || !other.bundle.apis.includes(api)) return false;
        if (other.role === "outsider") return role === "dependency" && !was?.apis.includes(api);
        return !(was?.apis.includes(api) && other.was?.apis.includes(api));
      }),
    );
    return !clashes && binding.every((need) => helpers.some((other) => fits(other.bundle, need)));
  });
}

/** A digit for each request, in name order: the rank of its bundle. Lower is better. */
export function scoreOf({ members, isSet }: Puzzle, chosen: (Bundle | undefined)[]): string {
  return members
    .map((member, at) => (member.role === "requested" ? domainOf(member, isSet).indexOf(chosen[at]) : ""))
    .join("");
}

export function bestScore(puzzle: Puzzle): string | undefined {
  const assignments = puzzle.members.reduce<(Bundle | undefined)[][]>(
    (partial, member) => {
      const domain = domainOf(member, puzzle.isSet);
      return partial.flatMap((start) => domain.map((bundle) => [...start, bundle]));
    },
    [[]],
  );
  return assignments
    .filter((chosen) => isValid(puzzle, chosen, true))
    .map((chosen) => scoreOf(puzzle, chosen))
    .sort()[0];
}
