import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Discovery } from "../../../provider/kube/discovery.js";
import { removalObjections } from "../../../provider/plan/dependents.js";
import { parseLock } from "../../../provider/plan/lock.js";
import { crd, writeBundle } from "../../support/bundles.js";
import { gvk } from "../../support/catalogs.js";
import { catalogOf, conditions, down, emptyCache, FakeCluster, hops, needs, said, type Sketch } from "./selecting.js";

const versions = (...all: string[]): Sketch[] => all.map((version) => ({ package: "app", version }));
const hub = catalogOf(versions("1.0.0", "1.1.0", "1.2.0"));
const automatic = { updatePolicy: "automatic" } as const;

async function running(version: string, catalog = hub) {
  const cluster = new FakeCluster();
  await cluster.install(cluster.one("app", [catalog], { version }));
  return cluster;
}

test("manual keeps the installed version and reports the head; automatic walks to it", async () => {
  const cluster = await running("1.0.0");
  const manual = await cluster.one("app", [hub]);
  assert.deepEqual([hops(manual), manual.latestVersion], [["1.0.0"], "1.2.0"]);
  assert.match(said(manual), /1\.0\.0 stays, and 1\.2\.0 is available/);
  assert.deepEqual(hops(await cluster.one("app", [hub], automatic)), ["1.1.0", "1.2.0"]);
});

test("a held catalog resolves nothing new, and no lower priority stands in", async () => {
  const catalogs = [down(hub), catalogOf(versions("1.0.0", "1.1.0"), "spare", -1)];
  await assert.rejects(new FakeCluster().one("app", catalogs), /"hub" is unavailable[^]*"useCache" or "skip"/);
  const cluster = await running("1.0.0");
  await assert.rejects(cluster.one("app", catalogs, { version: "1.1.0" }), /can't be resolved while/);
  const held = await cluster.one("app", catalogs, automatic);
  assert.deepEqual([hops(held), conditions(held)], [["1.0.0"], ["CatalogUnavailable/Hold"]]);
});

test("an installed bundle that can't be read is left as it is", async () => {
  const gone = catalogOf(versions("1.0.0"));
  const cluster = await running("1.0.0", gone);
  rmSync(gone.folder, { recursive: true });
  emptyCache();
  for (const options of [{}, { lock: cluster.locks.lock }]) {
    const held = await cluster.one("app", [down(gone)], options);
    assert.deepEqual([hops(held), held.target.version], [[], "1.0.0"]);
    assert.match(said(held), /leaves the extension as it is/);
  }
});

test("useCache resolves from the last copy and gives its age", async () => {
  const stale = { ...hub, state: "Stale" as const, reason: "Timeout.", readAt: new Date(Date.now() - 5 * 3_600_000) };
  const selection = await new FakeCluster().one("app", [stale]);
  assert.deepEqual([hops(selection), conditions(selection)], [["1.2.0"], ["UsingStaleCatalog/UseCache"]]);
  assert.match(said(selection), /cached copy, 5 hours old/);
});

test("skip goes on with the others, and doesn't claim that anything has left the skipped catalog", async () => {
  const other = catalogOf([{ package: "db" }], "spare");
  const catalogs = [down(hub, "Skipped"), other];
  assert.equal((await new FakeCluster().one("db", catalogs)).target.catalog, "spare");
  await assert.rejects(new FakeCluster().one("app", catalogs), /no package "app"[^]*"hub" is unavailable/);
  const stays = await (await running("1.0.0")).one("app", catalogs);
  assert.deepEqual(conditions(stays), ["CatalogUnavailable/Skip"]);
  assert.doesNotMatch(said(stays), /no longer/);
});

test("an outage doesn't hand an installed package to another catalog", async () => {
  const catalogs = [down(hub, "Skipped"), catalogOf(versions("1.0.0", "6.6.6"), "spare", -1)];
  assert.deepEqual(hops(await (await running("1.0.0")).one("app", catalogs, automatic)), ["1.0.0"]);
});

test("what has left its catalog stays, and a deprecated bundle says so", async () => {
  const cluster = await running("1.0.0");
  const left = await cluster.one("app", [catalogOf([{ package: "db" }])]);
  assert.deepEqual([hops(left), conditions(left)], [["1.0.0"], ["RemovedFromCatalog/PackageRemoved"]]);
  const old = await cluster.one("app", [catalogOf([{ package: "app", deprecation: "It leaks." }])]);
  assert.deepEqual(conditions(old), ["Deprecated/BundleDeprecated"]);
  assert.match(said(old), /deprecated: It leaks/);
});

test("a minKubeVersion that only the bundle states is passed over", async () => {
  const catalog = catalogOf([...versions("1.0.0"), { package: "app", version: "2.0.0", minKubeVersion: "1.31.0" }]);
  const selection = await new FakeCluster().one("app", [catalog]);
  assert.deepEqual(hops(selection), ["1.0.0"]);
  assert.match(said(selection), /Passed over app 2\.0\.0.*Kubernetes 1\.31\.0/);
  assert.deepEqual(hops(await new FakeCluster().one("app", [catalog], { force: ["clusterRequirements"] })), ["2.0.0"]);
});

test("a lock carries its hops, also of a run that needn't have been forced", async () => {
  const staging = await running("1.0.0");
  await staging.install(staging.one("app", [hub], { version: "1.2.0", force: true }));
  const { lock, previousLock } = staging.locks;
  assert.deepEqual(hops(await new FakeCluster().one("app", [], { lock })), ["1.2.0"]);
  assert.deepEqual(hops(await (await running("1.0.0")).one("app", [], { lock })), ["1.1.0", "1.2.0"]);
  assert.deepEqual(hops(await staging.one("app", [], { lock: previousLock })), ["1.1.0"]);

  await staging.install(staging.one("app", [hub], { version: "1.0.0", force: true }));
  assert.deepEqual(hops(await staging.one("app", [], { lock })), ["1.1.0", "1.2.0"]);
});

test("a lock that doesn't know the way takes it from a catalog, or must be forced", async () => {
  const { lock } = (await running("1.2.0")).locks;
  const cluster = await running("1.0.0");
  assert.deepEqual(hops(await cluster.one("app", [hub], { lock })), ["1.1.0", "1.2.0"]);
  await assert.rejects(
    cluster.one("app", [], { lock }),
    /knows no upgrade path[^]*`pulumi-olm update`[^]*upgradeEdges/,
  );
  const forced = await cluster.one("app", [], { lock, force: ["upgradeEdges"] });
  assert.deepEqual(hops(forced), ["1.2.0"]);
  assert.deepEqual(
    forced.findings.flatMap((finding) => finding.forced ?? []),
    ["upgradeEdges"],
  );
});

test("a lock refuses another version, package or content", async () => {
  const catalog = catalogOf(versions("1.0.0"));
  const { lock } = (await running("1.0.0", catalog)).locks;
  const cluster = new FakeCluster();
  await assert.rejects(cluster.one("app", [], { lock, version: "^2" }), /conflicts with version/);
  await assert.rejects(cluster.one("db", [], { lock }), /lock has no db, only app/);
  writeBundle(join(catalog.folder, "app/1.0.0"), { package: "app", image: "example.com/other:1" });
  emptyCache();
  await assert.rejects(cluster.one("app", [], { lock }), /no longer what was pinned/);
});

test("a lock reads the same however it was saved", async () => {
  const { lock } = (await running("1.0.0")).locks;
  const windows = `\uFEFF${lock.replaceAll("\n", "\r\n")}\r\n`;
  for (const saved of [windows, Buffer.from(windows, "utf16le").toString(), JSON.stringify(lock), JSON.parse(lock)])
    assert.deepEqual(parseLock(saved), JSON.parse(lock).packages);
  assert.throws(() => parseLock("{"), /isn't JSON/);
  assert.throws(() => parseLock({ format: 4 }), /Upgrade pulumi-olm/);
});

const withApi = catalogOf([
  { package: "db", crds: [crd({ kind: "Table" })] },
  { package: "app", dependencies: [{ type: "olm.gvk", value: gvk("Table") }] },
]);

test("a dependency is met by dependsOn or a Succeeded CSV, and not by a bare CRD", async () => {
  const { target } = await new FakeCluster().one("db", [withApi]);
  const db = { ...target, package: "db" };
  await new FakeCluster().one("app", [withApi], {}, { planned: [db] });
  const csv = (succeeded: boolean) => new FakeCluster({ olm: [{ ...db, succeeded, ownedCrds: [], object: "CSV" }] });
  await csv(true).one("app", [withApi]);
  await assert.rejects(csv(false).one("app", [withApi]), /not installed/);
  const discovery = new Discovery([{ ...gvk("Table"), plural: "tables", namespaced: true, verbs: [] }], []);
  await assert.rejects(
    new FakeCluster({ discovery }).one("app", [withApi]),
    /serves that API[^]*provided: \["example\.com\/v1\/Table"\]/,
  );
});

test("a provided package covers its APIs with no catalog too: under a lock, and while held", async () => {
  const staging = new FakeCluster();
  const provided = ["db"];
  await staging.install(staging.one("app", [withApi], { provided }));
  const { lock } = staging.locks;
  assert.equal(said(await new FakeCluster().one("app", [], { lock, provided })), "");
  await assert.rejects(new FakeCluster().one("app", [], { lock, provided: ["other"] }), /needs the API/);
  assert.doesNotMatch(said(await staging.one("app", [down(withApi)], { provided })), /nothing provides/);
});

test("ignoring dependencies isn't reported as forcing, while real forcing is", async () => {
  assert.equal(said(await new FakeCluster().one("app", [withApi], {}, { ignoreDependencies: true })), "");
  assert.match(
    said(await new FakeCluster().one("app", [withApi], { force: ["dependencies"] })),
    /The update goes ahead, as force waives this/,
  );
});

test("removal is refused while a dependent stays, unless forced", async () => {
  const catalog = catalogOf([{ package: "db" }, { package: "app", ...needs("db") }]);
  const cluster = new FakeCluster();
  await cluster.install(cluster.set({ app: {} }, [catalog]));
  const db = cluster.records.get("db")!;
  assert.match(removalObjections(db, cluster.facts, () => true).join(), /db can't be removed while app/);
  const records = cluster.facts.records.map((record) => ({ ...record, set: "shop" }));
  assert.match(removalObjections(db, { records, olm: [] }, () => true).join(), /hand it to the set "shop", list it/);
  assert.deepEqual(
    removalObjections(db, cluster.facts, () => false),
    [],
  );
  const removal = { crdsOnRemove: "keep", timeoutSeconds: 1, ignoreDependents: true } as const;
  assert.deepEqual(
    removalObjections({ ...db, removal }, cluster.facts, () => true),
    [],
  );
});
