import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs, { existsSync, mkdirSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { run } from "../../../cli/run.js";
import { loadBundle } from "../../../provider/bundle/load.js";
import {
  cacheEntries,
  cacheLimit,
  leaseCache,
  parseSize,
  shrinkCache,
} from "../../../provider/common/cache-eviction.js";
import { cachePath, markUsed } from "../../../provider/common/cache.js";
import { sha256 } from "../../../provider/common/json.js";
import { openImage } from "../../../provider/oci/index.js";
import { bundleFiles } from "../../support/bundles.js";
import { packageBlobs, readyIndex, useScratch } from "../../support/catalog-servers-suite.js";
import { jsonLines } from "../../support/catalog-servers.js";
import { startRegistry } from "../../support/registry.js";

const { folder, emptyCache } = useScratch();
const blob = (name: string) => cachePath("blobs", ...sha256(name).split(":"));
const present = (...names: string[]) => names.filter((name) => existsSync(blob(name)));

function age(path: string, hours: number) {
  const time = new Date(Date.now() - hours * 3_600_000);
  utimesSync(path, time, time);
}

function put(path: string, hoursOld: number, bytes = 1000) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, Buffer.alloc(bytes));
  age(path, hoursOld);
  return path;
}

/** Blobs of 1 kB, the first being the oldest. */
function fill(...names: string[]) {
  emptyCache();
  names.forEach((name, index) => put(blob(name), 100 - index));
}

async function cli(env: NodeJS.ProcessEnv, ...args: string[]) {
  let output = "";
  const print = (text: string) => (output += text);
  return { status: await run(args, { env, stdout: print, stderr: print }), output };
}

test("sizes are read as people write them, and the limit is 2 GB unless it is set", () => {
  const sizes = { "0": 0, "12": 12, "500MB": 5e8, "500 mb": 5e8, "2G": 2e9, "1.5GiB": 1.5 * 2 ** 30, "4Ki\r\n": 4096 };
  for (const [text, bytes] of Object.entries(sizes)) assert.equal(parseSize(text, "it"), bytes, text);
  for (const text of ["-1", "1,5GB", "GB", "2 gigs", " "])
    assert.throws(() => parseSize(text, "it"), /it must be a size/);
  assert.deepEqual([cacheLimit({}), cacheLimit({ PULUMI_OLM_CACHE_LIMIT: "1kB" })], [2e9, 1000]);
});

test("the least recently used go first, and no more than the limit demands", () => {
  fill("a", "b", "c", "d");
  markUsed(blob("a"));
  assert.equal(shrinkCache(4000).removedEntries, 0);
  assert.deepEqual(shrinkCache(2500), { removedEntries: 2, removedBytes: 2000, remainingBytes: 2000 });
  assert.deepEqual(present("a", "b", "c", "d"), ["a", "d"]);
});

test("only the cache's own files go, and scratch files once they are abandoned", () => {
  fill("a");
  const name = sha256("x").slice(7);
  const outside = put(`${folder()}/${name}`, 100);
  symlinkSync(dirname(outside), cachePath("blobs", "linked"));
  const others = ["notes.txt", `photos/${name}`, "blobs/notes.txt", name].map((path) => put(cachePath(path), 100));
  const [abandoned, fresh] = [2, 0].map((hours) => put(cachePath("blobs", `${randomUUID()}.tmp`), hours));
  shrinkCache(Infinity);
  assert.deepEqual([existsSync(abandoned!), present("a")], [false, ["a"]]);
  shrinkCache(0);
  assert.deepEqual(present("a"), []);
  for (const path of [outside, fresh!, ...others]) assert.ok(existsSync(path), path);
});

test("what another process has used stays for as long as that process lives", async (t) => {
  fill("used", "idle");
  const script = `
    require(${JSON.stringify(require.resolve("../../../provider/common/cache-eviction.js"))}).leaseCache();
    require(${JSON.stringify(require.resolve("../../../provider/common/cache.js"))}).markUsed(process.argv[1]);
    console.log("ready");
    process.stdin.resume();`;
  const child = spawn(process.execPath, ["-e", script, blob("used")]);
  t.after(() => child.kill());
  await once(child.stdout, "data");
  assert.match((await cli({}, "cache", "prune", "--max-size", "0")).output, /leaves 1 kB.*in use by a run/);
  assert.deepEqual(present("used", "idle"), ["used"]);
  child.kill("SIGKILL");
  await once(child, "exit");
  shrinkCache(0);
  assert.deepEqual([present("used"), readdirSync(cachePath("runs"))], [[], []]);
});

test("another machine's lease holds for twelve hours", () => {
  fill("old");
  put(blob("new"), 1);
  const lease = put(cachePath("runs", `${"0".repeat(16)}-999999999-${randomUUID()}`), 11);
  shrinkCache(0);
  assert.deepEqual(present("old", "new"), ["new"]);
  age(lease, 13);
  shrinkCache(0);
  assert.deepEqual(present("new"), []);
});

test("an entry that a run takes up in the moment of its eviction is put back", (t) => {
  fill("a");
  const { renameSync } = fs;
  t.mock.method(fs, "renameSync", (from: string, to: string) => {
    if (from === blob("a")) markUsed(from);
    renameSync(from, to);
  });
  assert.equal(shrinkCache(0).removedEntries, 0);
  assert.deepEqual(present("a"), ["a"]);
});

for (const state of ["cold", "warm"])
  test(`a run on a ${state} cache keeps all that it has read, and what is evicted later comes back`, async (t) => {
    fill();
    const registry = await startRegistry();
    t.after(registry.stop);
    const bundle = await registry.push("bundle:v1", { layers: [[...bundleFiles()]] });
    const labels = { "operators.operatorframework.io.index.configs.v1": "/configs" };
    const catalog = await registry.push("hub:v1", {
      labels,
      layers: [{ "configs/all.json": jsonLines(packageBlobs("widgets")) }],
    });
    const use = async () => {
      await loadBundle({ image: bundle.pinned });
      await openImage(bundle.pinned);
      return readyIndex({ image: catalog.image });
    };
    if (state === "warm") await use();
    for (const { path } of cacheEntries()) age(path, 5);
    put(blob("idle"), 1);

    const release = leaseCache();
    const index = await use();
    shrinkCache(0);
    assert.deepEqual(present("idle"), []);
    assert.equal(index.package("widgets")?.name, "widgets");
    registry.requests.length = 0;
    await use();
    assert.deepEqual(registry.requests, ["HEAD /v2/hub/manifests/v1"]);

    release();
    assert.equal(shrinkCache(0).remainingBytes, 0);
    assert.equal((await use()).package("widgets")?.name, "widgets");
  });

test("cache shows without shrinking, cache prune shrinks, and every other command keeps to the limit", async () => {
  fill("a", "b", "c");
  const env = { PULUMI_OLM_CACHE_LIMIT: "2kB" };
  assert.match((await cli(env, "cache")).output, /holds 3 kB, and its limit is 2 kB\.\n {2}Image content +3 kB/);
  const { bytes, limitBytes, parts } = JSON.parse((await cli(env, "cache", "--json")).output);
  assert.deepEqual([bytes, limitBytes, parts[0]], [3000, 2000, { name: "blobs", entries: 3, bytes: 3000 }]);
  assert.equal((await cli(env, "cache", "prune")).output, "Removed 1 kB, which leaves 2 kB.\n");
  assert.match((await cli(env, "cache", "prune")).output, /Removed 0 B.*give --max-size/);
  for (const args of [["clean"], ["prune", "all"], ["--max-size", "1"], ["prune", "--max-size", "lots"]])
    assert.equal((await cli(env, "cache", ...args)).status, 2, args.join(" "));

  const search = ["search", "--directory", folder({ "all.json": jsonLines(packageBlobs("widgets")) })];
  const faulty = await cli({ PULUMI_OLM_CACHE_LIMIT: "lots" }, ...search);
  assert.match(faulty.output, /warning: PULUMI_OLM_CACHE_LIMIT must be a size/);
  assert.deepEqual([faulty.status, present("a", "b", "c")], [0, ["b", "c"]]);
  await cli({ PULUMI_OLM_CACHE_LIMIT: "0" }, ...search);
  assert.deepEqual(cacheEntries(), []);
});
