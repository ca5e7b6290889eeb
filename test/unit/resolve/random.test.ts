import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { OlmError } from "../../../provider/common/errors.js";
import { resolve, type ResolutionInput } from "../../../provider/resolve/index.js";
import {
  catalogPackage,
  constraint,
  gvk,
  memoryCatalog,
  needsApi,
  needsPackage,
  providesApi,
} from "../../support/catalogs.js";
import { defaults, hops, installed, one } from "./helpers.js";
import { bestScore, domainOf, fits, isValid, puzzles, scoreOf, type Bundle, type Need, type Puzzle } from "./oracle.js";

const seeded = { seed: 20_240_502, numRuns: 2500 };
const rangeOf = ({ from, to }: { from: number; to: number }) => `>=${from}.0.0 <=${to}.0.0`;

function treeOf(need: Need): object {
  if (need.kind === "package") return { package: { packageName: need.name, versionRange: rangeOf(need) } };
  return need.kind === "api" ? { gvk: gvk(need.name) } : { [need.kind]: { constraints: need.children.map(treeOf) } };
}

const propertiesOf = ({ apis, needs }: Bundle) => [
  ...apis.map(providesApi),
  ...needs.map((need) =>
    need.kind === "package"
      ? needsPackage(need.name, rangeOf(need))
      : need.kind === "api"
        ? needsApi(need.name)
        : constraint(treeOf(need)),
  ),
];

function inputOf({ members, isSet }: Puzzle): ResolutionInput {
  const catalogs = [0, 1].map((catalog) => {
    const packages = members.flatMap(({ name, bundles }) => {
      const sketches = bundles
        .filter((bundle) => bundle.catalog === catalog)
        .map((bundle) => ({
          version: `${bundle.version}.0.0`,
          skipRange: `<${bundle.version}.0.0`,
          properties: propertiesOf(bundle),
        }));
      return sketches.length > 0 ? [catalogPackage(name, sketches)] : [];
    });
    return memoryCatalog(`${catalog}`, packages, -catalog);
  });
  return {
    requests: members
      .filter(({ role }) => role === "requested")
      .map((member) => ({
        ...defaults,
        catalogs,
        package: member.name,
        version: rangeOf(member),
        updatePolicy: member.automatic ? "automatic" : "manual",
      })),
    installed: members.flatMap(({ name, role, installed: bundle }) =>
      bundle
        ? [
            {
              package: name,
              name: `${name}.v${bundle.version}.0.0`,
              version: `${bundle.version}.0.0`,
              properties: propertiesOf(bundle),
              channel: "stable",
              catalog: `${bundle.catalog}`,
              ownDependency: role === "dependency",
            },
          ]
        : [],
    ),
    external: [],
    dependencyPolicy: isSet ? defaults : undefined,
  };
}

function attempt<Result>(action: () => Result) {
  try {
    return action();
  } catch (error) {
    if (error instanceof OlmError) return error;
    throw error;
  }
}

test("the solver agrees with brute force on random catalogs", async () => {
  const seen = { solved: 0, refused: 0, added: 0, backtracked: 0 };
  await fc.assert(
    fc.property(puzzles, (puzzle) => {
      const input = inputOf(puzzle);
      const answer = attempt(() => resolve(input));
      const best = bestScore(puzzle);
      if (answer instanceof OlmError) {
        seen.refused++;
        assert.doesNotMatch(answer.message, /undefined|, but \./);
        // Outside a set, an older version is no answer to a missing dependency.
        assert.ok(
          best === undefined || (!puzzle.isSet && /[1-9]/.test(best) && answer.message.includes("is not installed")),
          answer.message,
        );
        return;
      }

      const chosen = puzzle.members.map((member) => {
        const found = answer.find((each) => each.package === member.name);
        if (!found) return member.role === "dependency" && puzzle.isSet ? undefined : member.installed;
        const target = hops(found).at(-1);
        return target
          ? member.bundles.find((each) => `${each.version}.0.0` === target && `${each.catalog}` === found.catalog)
          : member.installed;
      });
      puzzle.members.forEach((member, at) =>
        assert.ok(domainOf(member, puzzle.isSet).includes(chosen[at]), member.name),
      );
      assert.ok(isValid(puzzle, chosen, false), "The answer breaks a rule.");
      assert.ok(best === undefined || scoreOf(puzzle, chosen) <= best, "There is a better answer.");

      answer.forEach((each, position) => {
        assert.ok(each.after.every((name) => answer.slice(0, position).some((other) => other.package === name)));
        if (input.requests.some((request) => request.package === each.package)) return;
        const bundle = chosen.find((other) => other?.name === each.package)!;
        assert.ok(chosen.some((other) => other !== bundle && other?.needs.some((need) => fits(bundle, need))));
        assert.ok(each.reasons.length > 0);
        seen.added++;
      });
      const shuffled = { ...input, requests: input.requests.toReversed(), installed: input.installed.toReversed() };
      assert.deepEqual(resolve(shuffled), answer);
      seen.solved++;
      if (/[1-9]/.test(scoreOf(puzzle, chosen))) seen.backtracked++;

      // A second run has nothing to do, unless a dependency that left has made room for another.
      if (puzzle.members.some((member, at) => member.installed && !chosen[at])) return;
      const members = puzzle.members.map((member, at) => ({ ...member, installed: chosen[at], automatic: false }));
      const again = resolve(inputOf({ ...puzzle, members }));
      const summary = (list: typeof answer) => list.map((each) => each.package).sort();
      assert.deepEqual([summary(again), again.flatMap(hops)], [summary(answer), []]);
    }),
    seeded,
  );
  for (const [outcome, count] of Object.entries(seen)) assert.ok(count > 50, `Only ${count} were ${outcome}.`);
});

test("upgrade paths are as short as any in random channels", async () => {
  const entry = fc.record({
    back: fc.integer({ min: 1, max: 2 }),
    skip: fc.nat(8),
    from: fc.nat(12),
    tooNew: fc.nat(5).map((roll) => roll === 0),
  });
  await fc.assert(
    fc.property(fc.array(entry, { minLength: 8, maxLength: 8 }), fc.nat(7), fc.nat(7), (entries, start, target) => {
      const text = (at: number) => `1.${at}.0`;
      const pkg = catalogPackage(
        "app",
        entries.map(({ back, skip, from, tooNew }, at) => ({
          version: text(at),
          replaces: at >= back ? text(at - back) : null,
          skips: skip < at ? [text(skip)] : [],
          skipRange: `>=${text(from)}`,
          minKubeVersion: tooNew ? "1.99.0" : undefined,
        })),
      );
      const isEdge = (a: number, b: number) => {
        const { back, skip, from, tooNew } = entries[b]!;
        return a < b && !tooNew && (b - back === a || skip === a || from <= a);
      };
      const distance = (a: number): number =>
        a === target ? 0 : 1 + Math.min(...entries.map((_, b) => (isEdge(a, b) ? distance(b) : Infinity)));

      const answer = attempt(() =>
        one(pkg, { version: text(target) }, { installed: [installed(pkg, text(start))], kubeVersion: "v1.30.0" }),
      );
      assert.equal(answer instanceof OlmError ? Infinity : answer.path.length, distance(start));
      if (answer instanceof OlmError) return;
      const stops = [start, ...hops(answer).map((version) => Number(version.split(".")[1]))];
      assert.ok(stops.slice(1).every((stop, at) => isEdge(stops[at]!, stop)) && stops.at(-1) === target);
    }),
    { ...seeded, numRuns: 1500 },
  );
});
