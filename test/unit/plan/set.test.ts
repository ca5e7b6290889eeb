import assert from "node:assert/strict";
import { test } from "node:test";
import { crd } from "../../support/bundles.js";
import { needsPackage } from "../../support/catalogs.js";
import { catalogOf, down, FakeCluster, needs, outline, said } from "./selecting.js";

const hub = catalogOf([
  { package: "db", version: "1.0.0" },
  { package: "db", version: "2.0.0" },
  { package: "app", version: "1.0.0", ...needs("db", "<2.0.0") },
  { package: "app", version: "2.0.0", ...needs("db", ">=2.0.0") },
  { package: "app", version: "3.0.0" },
  { package: "report", ...needs("db") },
  { package: "quiet", listed: [needsPackage("db")] },
  { package: "solo" },
]);
const at = (version: string) => ({ app: { version } });

async function running(members: Parameters<FakeCluster["set"]>[0]) {
  const cluster = new FakeCluster();
  await cluster.install(cluster.set(members, [hub]), "set");
  return cluster;
}

test("a dependency comes first, with its reason", async () => {
  const [db, app] = await new FakeCluster().set(at("1.0.0"), [hub]);
  assert.deepEqual([db?.target.name, db?.reasons, app?.after], ["db.v1.0.0", ["app 1.0.0 needs db <2.0.0"], ["db"]]);
});

test("members are judged by their planned versions, and a dependency leaves with its last need", async () => {
  const cluster = await running(at("1.0.0"));
  await assert.rejects(cluster.one("db", [hub], { version: "2.0.0" }), /installed app 1\.0\.0 needs db <2\.0\.0/);
  assert.deepEqual(outline(await cluster.set(at("2.0.0"), [hub])), ["db 2.0.0", "app 2.0.0"]);
  assert.deepEqual(outline(await cluster.set(at("3.0.0"), [hub])), ["app 2.0.0>3.0.0"]);
});

test("a dependency stays for an extension outside the set, under a lock too", async () => {
  const cluster = await running(at("2.0.0"));
  await cluster.install(cluster.one("report", [hub]));
  const { lock } = (await running(at("3.0.0"))).locks;
  for (const defaults of [{}, { lock }])
    assert.deepEqual(outline(await cluster.set(at("3.0.0"), [hub], defaults)).sort(), ["app 3.0.0", "db 2.0.0"]);
});

test("a member that is struck from the list stays as a dependency while it is needed", async () => {
  const cluster = await running({ db: {}, report: {}, solo: {} });
  assert.deepEqual(outline(await cluster.set({ report: {} }, [hub])), ["db 2.0.0", "report 1.0.0"]);
});

test("a held catalog keeps the set and its dependencies", async () => {
  const cluster = await running(at("1.0.0"));
  assert.deepEqual(outline(await cluster.set({ app: {} }, [down(hub)])), ["db 1.0.0", "app 1.0.0"]);
});

test("a renamed set keeps its dependencies, while a member that changes sets brings none", async () => {
  const cluster = await running({ report: {}, solo: {} });
  assert.deepEqual(outline(await cluster.set({ report: {} }, [hub], {}, { name: "new" })), [
    "db 2.0.0",
    "report 1.0.0",
  ]);
  const beside = { name: "new", otherSets: ["set"], declaredElsewhere: ["report"] };
  assert.deepEqual(outline(await cluster.set({ solo: {} }, [hub], {}, beside)), ["solo 1.0.0"]);
});

test("a lock gives the needed bundles with no catalog, even where only the catalog stated the need", async () => {
  const { lock } = (await running({ quiet: {}, solo: {} })).locks;
  assert.deepEqual(outline(await new FakeCluster().set({ quiet: {} }, [], { lock })), ["db 2.0.0", "quiet 1.0.0"]);
  assert.deepEqual(outline(await new FakeCluster().set({ solo: {} }, [], { lock })), ["solo 1.0.0"]);
  assert.deepEqual(outline(await new FakeCluster().set({ quiet: {} }, [], { lock, provided: ["db"] })), [
    "quiet 1.0.0",
  ]);
});

test("under a lock no catalog adds a dependency", async () => {
  const { lock } = (await running({ report: { provided: ["db"] } })).locks;
  await assert.rejects(new FakeCluster().set({ report: {} }, [hub], { lock }), /lock has no db 2\.0\.0, and report/);
});

test("previousLock takes back what moved together, and brings back a dropped dependency", async () => {
  const cluster = await running({ ...at("1.0.0"), solo: {} });
  assert.equal(cluster.locks.previousLock, undefined);
  const back = () => cluster.set({ app: {}, solo: {} }, [hub], { lock: cluster.locks.previousLock });
  await cluster.install(cluster.set({ ...at("2.0.0"), solo: {} }, [hub]), "set");
  assert.deepEqual(outline(await back()), ["db 1.0.0", "app 1.0.0", "solo 1.0.0"]);
  await cluster.install(cluster.set({ ...at("3.0.0"), solo: {} }, [hub]), "set");
  const restored = await back();
  assert.deepEqual(outline(restored), ["db 2.0.0", "app 2.0.0", "solo 1.0.0"]);
  assert.match(said(restored[0]), /lock has no db.*takes it from catalog "hub"/);
});

test("cert-manager comes before those that use it, and doesn't wait for itself", async () => {
  const issuer = { package: "issuer", crds: [crd({ group: "cert-manager.io", kind: "Certificate" })] };
  const catalog = catalogOf([issuer, { package: "app" }, { package: "plain" }]);
  const members = { app: {}, issuer: {}, plain: { certificates: "self-signed" as const } };
  const all = await new FakeCluster().set(members, [catalog], { certificates: "cert-manager" });
  assert.deepEqual(
    all.map(({ request, after }) => [request.package, request.options.certificates, after]),
    [
      ["app", "cert-manager", ["issuer"]],
      ["issuer", "self-signed", []],
      ["plain", "self-signed", []],
    ],
  );
});
