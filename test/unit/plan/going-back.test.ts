import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import type { Pin } from "../../../provider/model/record.js";
import { lockText, parseLock, setLocks, skipping } from "../../../provider/plan/lock.js";
import type { ExtensionOptions } from "../../../provider/plan/options.js";
import { catalogOf, down, FakeCluster, hops, needs, outline, said } from "./selecting.js";

const versions = (...all: string[]) => all.map((version) => ({ package: "app", version }));
const hub = catalogOf(versions("0.9.0", "1.0.0", "1.1.0", "1.2.0"));
/** No edge leads to its one version. */
const island = catalogOf(versions("2.0.0"), "island");
const force = { checks: ["upgradeEdges"], forVersion: "2.0.0" } as const;
const bundle = (version: string) => ({ bundle: { directory: join(hub.folder, "app", version) } });

async function through(...steps: string[]) {
  const cluster = new FakeCluster();
  for (const version of steps)
    await cluster.install(cluster.one("app", [version === "2.0.0" ? island : hub], { version, force }));
  return cluster;
}

const lockAt = async (...steps: string[]) => (await through(...steps)).locks.lock;

test("a lock keeps its hops past a forced jump, and every cluster takes them", async () => {
  const lock = await lockAt("1.0.0", "1.2.0", "2.0.0");
  assert.deepEqual(
    parseLock(lock).app?.bundles.map(({ version }) => version),
    ["1.0.0", "1.1.0", "1.2.0", "2.0.0"],
  );
  const prod = await through("1.0.0");
  for (const options of [{ lock }, { lock, force }])
    assert.deepEqual(hops(await prod.one("app", [], options)), ["1.1.0", "1.2.0", "2.0.0"]);

  const behind = await through("0.9.0");
  const all = ["1.0.0", "1.1.0", "1.2.0", "2.0.0"];
  assert.deepEqual(hops(await behind.one("app", [hub], { lock })), all);
  assert.deepEqual(hops(await behind.one("app", [], { lock, force })), all);
  await assert.rejects(
    behind.one("app", [], { lock }),
    /from the installed app 0\.9\.0 to 1\.0\.0.*forVersion: "2\.0\.0"/,
  );
});

test("a lock's forced hop is noted where a catalog can tell", async () => {
  const lock = await lockAt("1.0.0", "1.2.0", "2.0.0");
  for (const cluster of [await through("1.0.0"), await through("0.9.0")])
    assert.match(
      said(await cluster.one("app", [hub, island], { lock })),
      /^The lock takes app from 1\.2\.0 to 2\.0\.0, where the catalogs have no upgrade edge/,
    );
  for (const catalogs of [[], [hub]])
    assert.equal(said(await (await through("1.0.0")).one("app", catalogs, { lock })), "");
});

test("a lock keeps the hops that were taken with the bundle option", async () => {
  const dev = new FakeCluster();
  for (const version of ["1.0.0", "1.1.0", "1.2.0"]) await dev.install(dev.one("app", [], bundle(version)));
  assert.deepEqual(hops(await (await through("1.0.0")).one("app", [], { lock: dev.locks.lock })), ["1.1.0", "1.2.0"]);
});

test("no cluster is led through an excluded version, and one that runs it goes on without a catalog", async () => {
  const [first, , last] = parseLock(await lockAt("1.0.0", "1.2.0")).app!.bundles;
  const locked = (...bundles: Pin[]) => lockText({ app: { range: "!=1.1.0", bundles } });
  const lock = locked(first!, skipping(last!, "app.v1.1.0"));
  const [ran, spared] = [await through("1.0.0", "1.1.0"), await through("1.0.0")];
  assert.deepEqual(hops(await spared.one("app", [], { lock })), ["1.2.0"]);
  assert.deepEqual((await ran.install(ran.one("app", [], { lock }))).map(hops), [["1.2.0"]]);
  const promoted = setLocks(Object.fromEntries(ran.records), parseLock(lock)).lock;
  assert.deepEqual(hops(await spared.one("app", [], { lock: promoted })), ["1.2.0"]);
  assert.deepEqual(hops(await (await through("1.1.0")).one("app", [], { lock: promoted })), ["1.2.0"]);

  await assert.rejects(spared.one("app", [hub], { lock: locked(last!) }), /knows no upgrade path/);
  await assert.rejects(spared.one("app", [hub], { version: "1.2.0, !=1.1.0" }), /through an excluded version/);
});

const WAYS: Record<string, (version: string) => ExtensionOptions | Promise<ExtensionOptions>> = {
  version: (version) => ({ version }),
  range: (version) => ({ version: `<=${version}` }),
  bundle,
  lock: async (version) => ({ lock: await lockAt(version) }),
};

for (const [way, optionsFor] of Object.entries(WAYS)) {
  test(`by ${way}, a version that has run here needs no force, and any other lower one does`, async () => {
    const cluster = await through("1.0.0", "1.2.0");
    const catalogs = way === "bundle" ? [] : [hub];
    const older = await optionsFor("0.9.0");
    await assert.rejects(cluster.one("app", catalogs, older), /app 1\.2\.0 to 0\.9\.0 is a downgrade.*upgradeEdges/);
    assert.deepEqual(hops(await cluster.one("app", catalogs, { ...older, force: ["upgradeEdges"] })), ["0.9.0"]);
    const [back] = await cluster.install(cluster.one("app", catalogs, await optionsFor("1.0.0")));
    assert.deepEqual(hops(back!), ["1.0.0"]);
    assert.equal(parseLock(cluster.locks.lock).app?.bundles.length, 1);
  });
}

test("another cluster's way back is no licence", async () => {
  const { previousLock } = (await through("1.1.0", "1.2.0")).locks;
  await assert.rejects((await through("1.2.0")).one("app", [hub], { lock: previousLock }), /is a downgrade/);
});

test("version goes back where the catalog has dropped that version, or is down", async () => {
  const cluster = await through("1.0.0", "1.2.0");
  for (const catalog of [catalogOf(versions("1.2.0")), down(hub)]) {
    const back = await cluster.one("app", [catalog], { version: "1.0.0" });
    assert.deepEqual([hops(back), back.target.catalog, back.target.channel], [["1.0.0"], "hub", "stable"]);
  }
});

test("going forward again takes the hops that were taken before", async () => {
  const cluster = await through("1.0.0", "1.2.0", "2.0.0", "1.0.0");
  assert.deepEqual(hops(await cluster.one("app", [], { lock: cluster.locks.previousLock })), [
    "1.1.0",
    "1.2.0",
    "2.0.0",
  ]);
});

test("a set goes back with its dependencies, by version or by last week's lock", async () => {
  const all = ["1.0.0", "2.0.0", "3.0.0"];
  const catalog = catalogOf(
    all.flatMap((version) => [
      { package: "db", version },
      { package: "app", version, ...needs("db", version) },
    ]),
  );
  const cluster = new FakeCluster();
  await cluster.install(cluster.set({ app: { version: "1.0.0" } }, [catalog]), "set");
  const { lock } = cluster.locks;
  await cluster.install(cluster.set({ app: { version: "3.0.0" } }, [catalog]), "set");
  assert.deepEqual(outline(await cluster.set({ app: { version: "1.0.0" } }, [catalog])), ["db 1.0.0", "app 1.0.0"]);
  assert.deepEqual(outline(await cluster.set({ app: {} }, [], { lock })), ["db 1.0.0", "app 1.0.0"]);
});
