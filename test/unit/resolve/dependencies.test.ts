import assert from "node:assert/strict";
import { test } from "node:test";
import type { Property } from "../../../provider/model/properties.js";
import { MissingDependencyError, unmetWithout } from "../../../provider/resolve/index.js";
import { catalogPackage, hasLabel, needsApi, needsLabel, needsPackage, providesApi } from "../../support/catalogs.js";
import { asSet, automatic, defaults, failure, forcing, installed, plan, run, said } from "./helpers.js";

/** Versions 1.0.0, 2.0.0 and so on, each with its properties. */
const pkg = (name: string, ...versions: Property[][]) =>
  catalogPackage(
    name,
    versions.map((properties, at) => ({ version: `${at + 1}.0.0`, properties })),
  );

const db = pkg("db", [providesApi("Db")], [providesApi("Db")], [providesApi("Db")]);
const app = pkg("app", [], [needsPackage("db", "<3.0.0"), needsApi("Db")]);

test("a set adds dependencies first, and says why", () => {
  const members = run([app, db], { app: {} }, asSet);
  assert.deepEqual(plan(members), ["db 2.0.0", "app 2.0.0"]);
  assert.deepEqual(members[0]?.reasons, ["app 2.0.0 needs db <3.0.0", "app 2.0.0 needs the API example.com/v1/Db"]);
  assert.deepEqual(
    members.map(({ after }) => after),
    [[], ["db"]],
  );
});

test("a lone request names what is missing instead of taking an older version", () => {
  const error = failure(() => run([app, db], { app: {} }, { serves: () => true }));
  assert.ok(error instanceof MissingDependencyError);
  assert.equal(error.problems.length, 2);
  assert.match(
    error.problems[0] ?? "",
    /^app 2\.0\.0 needs db <3\.0\.0, which is not installed\. db 2\.0\.0 \(catalog "hub"\)/,
  );
  assert.match(error.problems[1] ?? "", /The cluster serves that API.*provided: \["example\.com\/v1\/Db"\]/);
  assert.ok(!(failure(() => run([app, db], { app: {}, nope: {} })) instanceof MissingDependencyError));
});

test("an automatic upgrade that lacks a dependency waits, and says so", () => {
  const members = run([app, db], { app: automatic }, { installed: [installed(app, "1.0.0")] });
  assert.deepEqual(plan(members), ["app stays"]);
  assert.match(said(members[0]), /^warning: app 1\.0\.0 stays instead of app 2\.0\.0\. app 2\.0\.0 needs db/);
});

test("an extension, a live OLM, provided or the bundle itself meets a requirement", () => {
  const present = [installed(db, "1.0.0")];
  for (const mode of [{}, asSet]) {
    assert.deepEqual(plan(run([app, db], { app: {} }, { ...mode, installed: present })), ["app 2.0.0"]);
    assert.deepEqual(plan(run([app, db], { app: {} }, { ...mode, external: present })), ["app 2.0.0"]);
    assert.deepEqual(plan(run([app, db], { app: { provided: ["db"] } }, mode)), ["app 2.0.0"]);
    assert.deepEqual(plan(run([app], { app: { provided: ["db", "example.com/v1/Db"] } }, mode)), ["app 2.0.0"]);
    assert.deepEqual(plan(run([pkg("own", [providesApi("X"), needsApi("X")])], { own: {} }, mode)), ["own 1.0.0"]);
  }
});

test("what is installed outside can't move, and gets no twin", () => {
  const error = failure(() =>
    run([app, db], { app: { version: "2.0.0" } }, { ...asSet, external: [installed(db, "3.0.0")] }),
  );
  assert.match(error.message, /^app 2\.0\.0 needs db <3\.0\.0, but db 3\.0\.0 is installed by OLM\./);
  const members = run([app, db], { app: {} }, { installed: [installed(db, "3.0.0")] });
  assert.deepEqual(plan(members), ["app 1.0.0"]);
  assert.match(said(members[0]), /^warning: app 1\.0\.0 is used instead of app 2\.0\.0.*db 3\.0\.0 is installed/);
});

test("a conflict is told as a chain", () => {
  const packages = [
    pkg("a", [needsPackage("b", "<2.0.0")]),
    pkg("b", [], []),
    pkg("c", [needsPackage("d")]),
    pkg("d", [needsPackage("b", ">=2.0.0")]),
  ];
  const error = failure(() => run(packages, { a: {}, c: {} }, asSet));
  assert.match(
    error.message,
    /^c 1\.0\.0 needs d >=0\.0\.0; d 1\.0\.0 needs b >=2\.0\.0, but a 1\.0\.0 needs b <2\.0\.0\./,
  );
  assert.ok(!(error instanceof MissingDependencyError));
});

test("the search backtracks to the one provider that suits everybody", () => {
  const packages = [
    pkg("a", [needsApi("X")]),
    pkg("b", [needsApi("Y")]),
    pkg("p", [providesApi("X")]),
    pkg("q", [providesApi("X"), providesApi("Y")]),
  ];
  assert.deepEqual(plan(run(packages, { a: {} }, asSet)), ["p 1.0.0", "a 1.0.0"]);
  assert.deepEqual(plan(run(packages, { a: {}, b: {} }, asSet)), ["q 1.0.0", "a 1.0.0", "b 1.0.0"]);
  assert.match(
    failure(() => run(packages, { p: {}, q: {} }, asSet)).message,
    /both provide the API example\.com\/v1\/X/,
  );
  const outside = { installed: [installed(packages[2]!, "1.0.0")] };
  assert.match(
    failure(() => run(packages, { b: {} }, { ...asSet, ...outside })).message,
    /q 1\.0\.0 and p 1\.0\.0 both/,
  );
  assert.match(said(run(packages, { q: {} }, outside)[0]), /^warning: q 1\.0\.0 and p 1\.0\.0 both provide/);
});

test("default channels come before package names, and nothing is added in vain", () => {
  const labelled = { version: "1.0.0", properties: [hasLabel("fast")] };
  const packages = [
    pkg("a", [needsLabel("fast")]),
    pkg("b", [needsPackage("z")]),
    catalogPackage("m", { stable: ["0.1.0"], beta: [labelled] }),
    catalogPackage("n", [labelled]),
    catalogPackage("z", [labelled]),
  ];
  assert.deepEqual(plan(run(packages, { a: {} }, asSet)), ["n 1.0.0", "a 1.0.0"]);
  assert.deepEqual(plan(run(packages, { a: {}, b: {} }, asSet)), ["z 1.0.0", "a 1.0.0", "b 1.0.0"]);
});

test("a cycle is broken the same way whoever is requested", () => {
  const packages = [pkg("a", [needsPackage("b")]), pkg("b", [needsPackage("a")])];
  for (const name of ["a", "b"]) {
    const members = run(packages, { [name]: {} }, asSet);
    assert.deepEqual(
      members.map((member) => [member.package, member.after]),
      [
        ["b", []],
        ["a", ["b"]],
      ],
    );
  }
});

test("a set's own dependency stays unless it must move, and leaves when nobody needs it", () => {
  const user = pkg("user", [needsPackage("db")], [needsPackage("db", ">=2.0.0")], []);
  const state = { ...asSet, installed: [installed(user, "1.0.0"), installed(db, "1.0.0", { ownDependency: true })] };
  const to = (version: string, more = {}) => plan(run([user, db], { user: { version } }, { ...state, ...more }));
  assert.deepEqual(to("1.0.0"), ["db stays", "user stays"]);
  assert.deepEqual(to("2.0.0"), ["db 2.0.0>3.0.0", "user 2.0.0"]);
  assert.deepEqual(to("3.0.0"), ["user 2.0.0>3.0.0"]);
  assert.deepEqual(to("1.0.0", { dependencyPolicy: { ...defaults, ...automatic } }), ["db 2.0.0>3.0.0", "user stays"]);
  const neededOutside = { installed: [...state.installed, installed(app, "2.0.0")] };
  assert.deepEqual(to("3.0.0", neededOutside), ["db stays", "user 2.0.0>3.0.0"]);
  assert.deepEqual(to("2.0.0", neededOutside), ["db 2.0.0", "user 2.0.0"]);
  const requested = failure(() => run([user, db], { user: { version: "2.0.0" }, db: {} }, state));
  assert.match(requested.message, /but db stays at 1\.0\.0 until its `version` changes/);
});

test("an upgrade that would break an installed dependent is refused, held back or forced", () => {
  const state = { installed: [installed(db, "1.0.0"), installed(app, "2.0.0")] };
  const { message } = failure(() => run([db], { db: { version: "3.0.0" } }, state));
  assert.match(message, /^The installed app 2\.0\.0 needs db <3\.0\.0, but db would be at 3\.0\.0/);
  assert.ok(message.includes('force: { checks: ["dependencies"], forVersion: "3.0.0" } on db'));
  assert.deepEqual(plan(run([db], { db: automatic }, state)), ["db 2.0.0"]);
  const forced = run([db], { db: { version: "3.0.0", ...forcing("dependencies", "3.0.0") } }, state);
  assert.match(said(forced[0]), /^warning: app 2\.0\.0 needs db <3\.0\.0, which db 3\.0\.0 no longer meets/);
  const vouched = { installed: [installed(db, "1.0.0"), installed(app, "2.0.0", { provided: ["db"] })] };
  assert.deepEqual(plan(run([db], { db: automatic }, vouched)), ["db 2.0.0>3.0.0"]);
});

test("members are judged by their planned versions", () => {
  const user = pkg("user", [needsPackage("db", "<2.0.0")], [needsPackage("db", ">=2.0.0")]);
  const state = { ...asSet, installed: [installed(user, "1.0.0"), installed(db, "1.0.0")] };
  const upgrade = { version: "2.0.0" };
  assert.deepEqual(plan(run([user, db], { db: upgrade, user: upgrade }, state)), ["db 2.0.0", "user 2.0.0"]);
  assert.match(failure(() => run([user, db], { db: upgrade, user: {} }, state)).message, /user 1\.0\.0 needs db <2/);
});

test("a dependency that has gone missing is a warning, and a set adds it again", () => {
  const state = { installed: [installed(app, "2.0.0")] };
  assert.match(said(run([app, db], { app: {} }, state)[0]), /^warning: .*needs db <3\.0\.0, which nothing provides/);
  assert.deepEqual(plan(run([app, db], { app: {} }, { ...asSet, ...state })), ["db 2.0.0", "app stays"]);
  assert.deepEqual(plan(run([app], { app: {} }, { ...asSet, ...state })), ["app stays"]);
});

test("force turns an unmet requirement into a warning", () => {
  const members = run([app], { app: forcing("dependencies") });
  assert.deepEqual(plan(members), ["app 2.0.0"]);
  assert.match(
    said(members[0]),
    /^warning: app 2\.0\.0 needs db <3\.0\.0, which nothing provides\. The update goes ahead, as force waives this/,
  );
});

test("a fixed bundle needs no edge or catalog, but does need its dependencies", () => {
  const fixed = installed(app, "2.0.0");
  assert.deepEqual(plan(run([db], { app: { fixed } }, asSet)), ["db 2.0.0", "app stays"]);
  assert.ok(failure(() => run([], { app: { fixed, catalogs: [] } })) instanceof MissingDependencyError);
  const edited = { installed: [{ ...fixed, properties: [] }] };
  assert.ok(failure(() => run([], { app: { fixed } }, edited)) instanceof MissingDependencyError);
  const back = run(
    [],
    { db: { fixed: installed(db, "1.0.0"), catalogs: [] } },
    { installed: [installed(db, "3.0.0")] },
  );
  assert.deepEqual([plan(back), back[0]?.conditions], [["db stays"], []]);
});

test("unmetWithout lists what only the leaving bundle meets", () => {
  const [leaving, dependent] = [installed(db, "1.0.0"), installed(app, "2.0.0")];
  assert.deepEqual(unmetWithout(leaving, dependent, []), ["db <3.0.0", "the API example.com/v1/Db"]);
  assert.deepEqual(unmetWithout(leaving, dependent, [installed(pkg("fork", [providesApi("Db")]), "1.0.0")]), [
    "db <3.0.0",
  ]);
  assert.deepEqual(unmetWithout(leaving, { ...dependent, provided: ["db", "example.com/v1/Db"] }, []), []);
  assert.deepEqual(unmetWithout(installed(pkg("other", []), "1.0.0"), dependent, []), []);
});

test("one failure among many packages doesn't send the search through all their versions", () => {
  const many = Array.from({ length: 25 }, (_, at) =>
    pkg(`p${at}`, ...Array.from({ length: 20 }, () => [needsPackage("db")])),
  );
  const packages = [...many, pkg("z", [needsPackage("absent")])];
  const error = failure(() =>
    run([...packages, db], Object.fromEntries(packages.map(({ name }) => [name, {}])), asSet),
  );
  assert.match(error.message, /^z 1\.0\.0 needs absent >=0\.0\.0, which is not installed\. Nothing in catalog "hub"/);
});

test("a search that would run away stops at its limit", () => {
  // Eleven packages that each need one of ten APIs to themselves.
  const seats = Array.from({ length: 10 }, (_, at) => [providesApi(`Seat${at}`)]);
  const guests = Array.from({ length: 11 }, (_, at) => pkg(`guest${at}`, ...seats));
  const party = pkg(
    "party",
    guests.map(({ name }) => needsPackage(name)),
  );
  assert.match(failure(() => run([party, ...guests], { party: {} }, asSet)).message, /limit of 100,000 tries.*guest/);
});

test("a dependency that a new one makes needless leaves in the same run", () => {
  const [first, second] = [pkg("first", [hasLabel("fast")]), pkg("second", [hasLabel("fast")])];
  const packages = [pkg("a", [needsLabel("fast")]), pkg("b", [needsPackage("second")]), first, second];
  const state = { ...asSet, installed: [installed(first, "1.0.0", { ownDependency: true })] };
  assert.deepEqual(plan(run(packages, { a: {} }, state)), ["first stays", "a 1.0.0"]);
  assert.deepEqual(plan(run(packages, { a: {}, b: {} }, state)), ["second 1.0.0", "a 1.0.0", "b 1.0.0"]);
});

test("a chain of dependencies resolves up to the limit on packages", () => {
  const chain = Array.from({ length: 601 }, (_, at) => pkg(`p${at}`, at < 600 ? [needsPackage(`p${at + 1}`)] : []));
  assert.equal(run(chain, { p1: {} }, asSet).length, 600);
  assert.match(failure(() => run(chain, { p0: {} }, asSet)).message, /may hold 600 packages/);
});
