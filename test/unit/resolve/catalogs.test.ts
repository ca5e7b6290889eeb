import assert from "node:assert/strict";
import { test } from "node:test";
import {
  catalogPackage,
  memoryCatalog,
  memoryIndex,
  needsApi,
  needsPackage,
  providesApi,
} from "../../support/catalogs.js";
import { asSet, automatic, failure, hops, installed, one, plan, run, said } from "./helpers.js";

const old = catalogPackage("app", ["1.0.0"]);
const app = catalogPackage("app", ["1.0.0", "2.0.0"]);
const onCluster = { installed: [installed(app, "1.0.0")] };
const brokenCatalog = (name: string, priority: number) => ({
  name,
  priority,
  index: memoryIndex([], { app: "app is broken." }),
});

test("the higher priority wins, whatever the versions", () => {
  const catalogs = [memoryCatalog("hub", [app]), memoryCatalog("mine", [old], 5)];
  assert.deepEqual([one(app, { catalogs }).catalog, hops(one(app, { catalogs }))], ["mine", ["1.0.0"]]);
  const lower = one(app, { catalogs, version: "2.0.0" });
  assert.equal(lower.catalog, "hub");
  assert.match(said(lower), /"mine" has a higher priority/);
});

test("a deprecated bundle loses to a lower priority", () => {
  const deprecated = catalogPackage("app", [{ version: "3.0.0", deprecation: "No." }]);
  assert.equal(
    one(app, { catalogs: [memoryCatalog("hub", [app]), memoryCatalog("mine", [deprecated], 5)] }).catalog,
    "hub",
  );
});

test("a tie at the top names both catalogs, unless the package came from one", () => {
  const catalogs = [memoryCatalog("hub", [app]), memoryCatalog("other", [app]), memoryCatalog("low", [app], -1)];
  assert.match(failure(() => one(app, { catalogs })).message, /catalogs "hub" and "other", which share the priority 0/);
  const member = one(app, { catalogs, ...automatic }, { installed: [installed(app, "1.0.0", { catalog: "other" })] });
  assert.deepEqual([member.catalog, hops(member), said(member)], ["other", ["2.0.0"], ""]);
});

test("a change of catalog is announced", () => {
  const catalogs = [memoryCatalog("hub", [app]), memoryCatalog("mine", [app], 5)];
  assert.equal(one(app, { catalogs }, onCluster).catalog, "hub");
  for (const request of [{ catalogs, ...automatic }, { catalogs: catalogs.slice(1) }]) {
    const member = one(app, request, onCluster);
    assert.equal(member.catalog, "mine");
    assert.match(said(member), /warning: app came from catalog "hub", and now comes from "mine"/);
  }
});

test("a broken package fails whoever asks for it, and hands nothing to a lower priority", () => {
  const hub = memoryCatalog("hub", [app]);
  assert.equal(failure(() => one(app, { catalogs: [hub, brokenCatalog("mine", 5)] })).message, "app is broken.");
  assert.equal(one(app, { catalogs: [hub, brokenCatalog("mine", -5)] }).catalog, "hub");
  const member = one(app, { catalogs: [brokenCatalog("hub", 0)], ...automatic }, onCluster);
  assert.deepEqual([said(member), member.conditions], ["warning: app 1.0.0 stays as it is. app is broken.", []]);
  const user = catalogPackage("user", [{ version: "1.0.0", properties: [needsPackage("app")] }]);
  const catalogs = [brokenCatalog("mine", 5), memoryCatalog("hub", [app], 1), memoryCatalog("low", [user])];
  assert.match(failure(() => run([], { user: { catalogs } }, asSet)).message, /user 1\.0\.0 needs app.*app is broken/);
});

test("what has left the catalog stays, with a warning and a condition", () => {
  const cases = {
    PackageRemoved: [],
    BundleRemoved: [catalogPackage("app", ["5.0.0"])],
    ChannelRemoved: [catalogPackage("app", { next: ["5.0.0"], legacy: ["1.0.0"] })],
  };
  for (const [reason, packages] of Object.entries(cases)) {
    for (const request of [{}, automatic, { version: "1.0.0", channel: "stable" }]) {
      const member = one(app, { catalogs: [memoryCatalog("hub", packages)], ...request }, onCluster);
      assert.deepEqual([hops(member), member.catalog, member.channel], [[], "hub", "stable"]);
      assert.deepEqual(
        member.conditions.map((each) => [each.type, each.reason]),
        [["RemovedFromCatalog", reason]],
      );
      assert.match(said(member), /warning: .*no longer in/);
    }
  }
});

test("with no catalog, what satisfies its request stays and nothing else resolves", () => {
  const member = one(app, { catalogs: [], version: "^1", channel: "stable", ...automatic }, onCluster);
  assert.deepEqual([hops(member), member.conditions, member.findings], [[], [], []]);
  assert.match(failure(() => one(app, { catalogs: [], version: "^2" }, onCluster)).message, /no catalog is available/);
});

test("a dependency prefers its dependent's catalog, then priority, then name, and only listed catalogs", () => {
  const user = memoryCatalog("home", [
    catalogPackage("user", [{ version: "1.0.0", properties: [needsPackage("app")] }]),
  ]);
  const home = memoryCatalog("home", [user.index.package("user")!, old]);
  const [a, b, high] = [memoryCatalog("a", [app]), memoryCatalog("b", [app]), memoryCatalog("high", [app], 9)];
  const source = (...catalogs: (typeof a)[]) => run([], { user: { catalogs } }, asSet)[0]?.catalog;
  assert.deepEqual([source(high, home), source(user, a, high), source(user, b, a)], ["home", "high", "a"]);
  assert.match(failure(() => run([app], { user: { catalogs: [user] } }, asSet)).message, /Nothing in catalog "home"/);
});

test("only the packages that are needed are loaded", () => {
  const index = memoryIndex([
    catalogPackage("user", [{ version: "1.0.0", properties: [needsApi("Db"), needsPackage("app")] }]),
    catalogPackage("db", [{ version: "1.0.0", properties: [providesApi("Db")] }]),
    catalogPackage("bystander", ["1.0.0"]),
    app,
  ]);
  const loaded = new Set();
  const watched = {
    ...index,
    packageNames: () => assert.fail("It listed the catalog."),
    package: (name: string) => (loaded.add(name), index.package(name)),
  };
  const members = run([], { user: { catalogs: [{ name: "hub", priority: 0, index: watched }] } }, asSet);
  assert.deepEqual(plan(members), ["app 2.0.0", "db 1.0.0", "user 1.0.0"]);
  assert.deepEqual([...loaded].sort(), ["app", "db", "user"]);
  assert.ok(!Object.keys(require.cache).some((path) => path.includes("@bufbuild")));
});
