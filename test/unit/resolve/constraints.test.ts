import assert from "node:assert/strict";
import { test } from "node:test";
import { describeRequirements, providedApis } from "../../../provider/resolve/index.js";
import { catalogPackage, constraint, gvk, needsPackage, providesApi } from "../../support/catalogs.js";
import { asSet, failure, forcing, plan, run } from "./helpers.js";

const others = [
  catalogPackage("blue", [{ version: "1.0.0", properties: [providesApi("X")] }, "2.0.0"]),
  catalogPackage("green", [
    { version: "1.0.0", properties: [providesApi("Y"), { type: "certified", value: { level: 3, since: "v4.9" } }] },
  ]),
];
const named = (packageName: string, versionRange = ">=1.0.0") => ({ package: { packageName, versionRange } });
const group = (kind: string, ...constraints: unknown[]) => ({ [kind]: { constraints } });
const solve = (value: unknown, request = {}) => {
  const app = catalogPackage("app", [{ version: "1.0.0", properties: [constraint(value)] }]);
  return plan(run([app, ...others], { app: request }, asSet)).slice(0, -1);
};

test("one bundle must meet the whole tree", () => {
  assert.deepEqual(solve(group("any", named("red"), named("green"))), ["green 1.0.0"]);
  assert.deepEqual(solve(group("all", named("blue"), { gvk: gvk("X") })), ["blue 1.0.0"]);
  assert.deepEqual(solve(group("all", named("blue"), group("not", named("blue", "2.0.0")))), ["blue 1.0.0"]);
  const { message } = failure(() =>
    solve({ failureMessage: "Get both", ...group("all", named("blue"), named("green")) }),
  );
  assert.match(message, /needs one bundle with blue >=1\.0\.0 and green >=1\.0\.0.*Its author says: "Get both"/);
});

test("provided vouches for one branch of any, and for every branch of all", () => {
  assert.deepEqual(solve(group("any", named("red"), named("green")), { provided: ["red"] }), []);
  const both = group("all", named("red"), { gvk: gvk("Z") });
  assert.deepEqual(solve(both, { provided: ["red", "example.com/v1/Z"] }), []);
  assert.match(failure(() => solve(both, { provided: ["red"] })).message, /provided: \["red", "example.com\/v1\/Z"\]/);
});

test("CEL rules see a bundle's properties and semver_compare", () => {
  const rule = (body: string) => ({ cel: { rule: `properties.exists(p, ${body})` } });
  assert.deepEqual(solve(rule("p.type == 'certified' && p.value.level > 2")), ["green 1.0.0"]);
  assert.deepEqual(solve(rule("p.type == 'certified' && semver_compare(p.value.since, '4.10.0') < 0")), [
    "green 1.0.0",
  ]);
  assert.deepEqual(solve(rule("p.type == 'olm.package' && semver_compare(p.value.version, 2) == 0")), ["blue 2.0.0"]);
  assert.match(failure(() => solve(rule("p.value.absent == 1"))).message, /passes the rule.*Nothing in catalog/);
  assert.match(failure(() => solve({ cel: { rule: "size(properties)" } })).message, /Nothing in catalog/);
});

test("a CEL rule that would run away is stopped", () => {
  const digits = "[0,1,2,3,4,5,6,7,8,9]";
  const rule = [..."abcdefghijkl"].reduce((body, name) => `${digits}.all(${name}, ${body})`, "true");
  assert.match(failure(() => solve({ cel: { rule } })).message, /ran for over 2 seconds/);
});

test("a constraint that can't be read says why, and can be forced", () => {
  const nested = (depth: number) => Array.from({ length: depth }).reduce((inner) => group("any", inner), named("blue"));
  const cases: [unknown, RegExp][] = [
    [{ pakage: {} }, /unknown key "pakage"/],
    [{ ...named("blue"), gvk: gvk("X") }, /exactly one of/],
    [null, /exactly one of/],
    [group("all"), /lists no constraints/],
    [named("blue", "^1.0.0"), /"\^1\.0\.0", for package blue, is not a version range/],
    [{ cel: { rule: "properties.(" } }, /can't be read/],
    [{ failureMessage: "x".repeat(131_072), ...named("blue") }, /limit of 131072 bytes/],
    [nested(32), /limit of 32 levels/],
    [nested(20_000), /limit of/],
  ];
  for (const [value, why] of cases) {
    const properties = [constraint(value)];
    const attempt = (request: object) =>
      run([], { app: { fixed: { package: "app", name: "a", version: "1.0.0", properties }, ...request } });
    assert.match(failure(() => attempt({})).message, why);
    assert.equal(attempt(forcing("dependencies")).length, 1);
  }
  assert.deepEqual(solve(nested(31)), ["blue 2.0.0"]);
});

test("requirements and APIs are listed once each", () => {
  const properties = [needsPackage("db", ">2.0.0"), needsPackage("db", ">2.0.0"), providesApi("X"), providesApi("X")];
  assert.deepEqual(describeRequirements(properties), ["db >2.0.0"]);
  assert.deepEqual(providedApis(properties), [gvk("X")]);
});
