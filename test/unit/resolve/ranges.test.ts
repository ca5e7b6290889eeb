import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import semver from "semver";
import { OlmError } from "../../../provider/common/errors.js";
import { parseCatalogRange } from "../../../provider/resolve/catalog-range.js";
import {
  compareVersions,
  meetsKubeVersion,
  parseUserRange,
  satisfiesRequest,
} from "../../../provider/resolve/index.js";

const seeded = { seed: 20_240_501, numRuns: 2000 };
const words = (text: string) => text.split(" ").filter(Boolean);

/** Each row has a range, versions inside it and versions outside it. */
function check(rows: [string, string, string][], matches: (range: string, version: string) => boolean | undefined) {
  for (const [range, inside, outside] of rows) {
    for (const version of words(inside)) assert.equal(matches(range, version), true, `${version} in ${range}`);
    for (const version of words(outside)) assert.equal(matches(range, version), false, `${version} not in ${range}`);
  }
}

test("a user's range is read as OLM v1 reads it", () => {
  check(
    [
      ["1.2.3", "1.2.3 1.2.3+7", "1.2.4 1.2.3-rc.1"],
      ["= v1.2.3+7", "1.2.3+7", "1.2.3 1.2.3+8"],
      [">=1.2.3+7", "1.2.3", "1.2.2"],
      ["1.2", "1.2.0 1.2.9", "1.3.0"],
      ["*", "0.0.0 9.0.0", "1.0.0-rc.1 nonsense"],
      [">=1.2, <2 != 1.5.0", "1.2.0 1.9.9", "1.5.0 2.0.0 1.6.0-rc.1"],
      ["!=1.X", "0.9.0 2.0.0", "1.4.0"],
      ["<1||>2", "0.9.0 3.0.0", "1.0.0 2.9.0"],
      ["=>1.1 =<1.2", "1.1.0 1.2.9", "1.3.0"],
      ["1.1 - 1.3", "1.1.0 1.3.9", "1.0.9 1.4.0"],
      ["~>1.2.3", "1.2.9", "1.3.0"],
      ["~0.0.0", "0.0.0 7.0.0", "7.0.0-a"],
      ["^0.0.3", "0.0.3", "0.0.4"],
      [">=1.0.0-0 <2", "1.0.0-a 1.5.0-rc.1 2.0.0-rc.1", "2.0.0"],
      ["1.0.0-a || ^2", "1.0.0-a 2.1.0", "2.1.0-a"],
    ],
    (range, version) => satisfiesRequest({ version }, range),
  );
  for (const bad of [
    "",
    " ",
    "==1.2.3",
    "1.2.3.4",
    ">=",
    "1 ||",
    "1,,2",
    "stable",
    ">=1<2",
    "1.2.3-01",
    "1".repeat(2000),
  ]) {
    assert.throws(() => parseUserRange(bad), OlmError, bad);
  }
  assert.deepEqual(
    ["1.2.3", "=v1.2.3-a", "1.2", "1.2.3 || 2.0.0"].map((text) => parseUserRange(text).exact),
    [true, true, false, false],
  );
});

test("a catalog's range is read as blang/semver reads it", () => {
  check(
    [
      [">=1.0.0 <2.0.0", "1.0.0 1.5.0-g1a2b3c 2.0.0-rc.1 1.0.0+7", "1.0.0-rc.1 2.0.0"],
      [">= 1.0.0 < 2.0.0 || ==3.0.0", "1.1.0 3.0.0", "2.0.0"],
      ["!1.0.0", "1.0.1", "1.0.0"],
      ["! 1.0.0", "1.0.0", "1.0.1"],
      [">=3.6.x", "3.6.0 4.0.0", "3.5.9"],
      ["1.x", "1.0.0 1.9.0", "2.0.0"],
      ["1.x.x", "1.0.5", "1.1.0"],
      ["<=1.2.x", "1.2.9", "1.3.0"],
      [">1.2.x", "1.3.0", "1.2.9"],
      ["!=1.x", "", "0.5.0 1.5.0 2.5.0"],
      [">=1.0.0-next", "1.0.0-next 1.0.0", "1.0.0-a"],
    ],
    (range, version) => parseCatalogRange(range)?.(version),
  );
  for (const bad of [
    "",
    "*",
    "<v2.9.0",
    ">=1.2",
    "^1.0.0",
    "1.X",
    ">=1.0.0, <2.0.0",
    "1.0.0||2.0.0",
    "|| 1.0.0",
    ">1.0.0-next",
  ]) {
    assert.equal(parseCatalogRange(bad), undefined, bad);
  }
});

const number = fc.integer({ min: 0, max: 3 });
const release = fc.tuple(number, number, number).map((parts) => parts.join("."));
const version = fc
  .tuple(release, fc.constantFrom("", "", "-0", "-rc.1", "-rc.10"), fc.constantFrom("", "+1", "+12"))
  .map((parts) => parts.join(""));
const partial = fc
  .tuple(fc.array(number, { minLength: 1, maxLength: 3 }), fc.boolean())
  .map(([parts, wild]) => [...parts, ...(wild ? ["x"] : [])].slice(0, 3).join("."));
const rangeOf = (operators: string[], bound: fc.Arbitrary<string>) => {
  const term = fc.tuple(fc.constantFrom(...operators), bound).map((parts) => parts.join(""));
  const group = fc.array(term, { minLength: 1, maxLength: 3 }).map((terms) => terms.join(" "));
  return fc.array(group, { minLength: 1, maxLength: 2 }).map((groups) => groups.join(" || "));
};
const comparisons = ["", "=", "<", "<=", ">", ">="];

test("without prereleases, a user's range agrees with npm on the syntax they share", async () => {
  const ranges = rangeOf([...comparisons, "~", "^"], partial).filter((range) => !range.includes("~0.0.0"));
  await fc.assert(
    fc.property(
      ranges,
      release,
      (range, each) => satisfiesRequest({ version: each }, range) === semver.satisfies(each, range),
    ),
    seeded,
  );
});

test("a catalog's range agrees with npm on plain comparisons, once npm admits prereleases", async () => {
  await fc.assert(
    fc.property(
      rangeOf(comparisons, version),
      version,
      (range, each) => parseCatalogRange(range)?.(each) === semver.satisfies(each, range, { includePrerelease: true }),
    ),
    seeded,
  );
});

test("any text is a range or is refused cleanly", async () => {
  const pieces = fc.constantFrom(
    ...words("1 0 1.2.3 . x * - + v rc || | , < > = ! ~ ^ é 99999999999999999999"),
    " ",
    "\n",
  );
  await fc.assert(
    fc.property(fc.array(pieces, { maxLength: 8 }), version, (parts, each) => {
      assert.equal(typeof (parseCatalogRange(parts.join(""))?.(each) ?? false), "boolean");
      try {
        return typeof satisfiesRequest({ version: each }, parts.join("")) === "boolean";
      } catch (error) {
        return error instanceof OlmError;
      }
    }),
    seeded,
  );
});

test("versions order by precedence, then by release", () => {
  const ordered = ["junk", "1.0.0-rc.2", "1.0.0-rc.10", "1.0.0", "1.0.0+2", "1.0.0+10", "1.0.0+a", "1.0.1"];
  assert.deepEqual(ordered.toReversed().sort(compareVersions), ordered);
  assert.equal(compareVersions({ version: "1.0.0", release: "10" }, { version: "1.0.0", release: "9" }), 1);
  const builds = ["1.0.0", "1.0.0+9.1030", "1.0.0+10.0930", "1.0.0+10.1030"];
  assert.deepEqual(builds.toReversed().sort(compareVersions), builds);
});

test("a Kubernetes version is compared without its suffix", () => {
  check(
    [
      ["1.30.2", "v1.30.2-eks-1552ad0 v1.30.2+k3s1 v1.31.0-gke.100", "v1.30.1 v1.9.9-eks-1"],
      ["v1.20.0-0", "v1.20.0", "v1.19.16"],
      ["", "v1.0.0", ""],
    ],
    meetsKubeVersion,
  );
});
