import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { readPackagesDirectory } from "../../../provider/catalog/packages-folder.js";
import { type BundleOptions, writeBundle, writePackages } from "../../support/bundles.js";
import { readyIndex, SAMPLE, useScratch } from "../../support/catalog-servers-suite.js";
import { jsonLines } from "../../support/catalog-servers.js";

const { folder } = useScratch();

async function widgets(bundles: BundleOptions[], ci?: string) {
  const root = writePackages(folder(ci === undefined ? {} : { "widgets/ci.yaml": ci }), bundles);
  return (await readyIndex({ packagesDirectory: root })).package("widgets")!;
}

async function edges(bundles: BundleOptions[], ci?: string) {
  const { entries } = (await widgets(bundles, ci)).channels[0];
  return entries.map(({ replaces = "-", skips = [] }) => [replaces, ...skips].join(" ").replaceAll("widgets.v", ""));
}

const plain = ["1.9.0", "1.10.0", "1.10.1", "1.10.2"].map((version) => ({ version }));
const linked = [...plain.slice(0, 3), { version: "1.10.2", replaces: "1.9.0", skips: ["1.10.1"] }];

test("edges follow ci.yaml", async () => {
  const ordered = ["-", "1.9.0", "1.10.0", "1.10.1"];
  const declared = ["-", "-", "-", "1.9.0 1.10.1"];
  assert.deepEqual(await edges(plain), ordered);
  assert.deepEqual(await edges(linked, "reviewers: []"), declared);
  assert.deepEqual(await edges(linked, "\uFEFF---\r\nupdateGraph: semver-mode\r\n"), ordered);
  assert.deepEqual(await edges(plain, "updateGraph: replaces-mode"), ["-", "-", "-", "-"]);
  assert.deepEqual(await edges(plain, "updateGraph: semver-skippatch"), [
    "-",
    "1.9.0",
    "1.9.0 1.10.0",
    "1.9.0 1.10.0 1.10.1",
  ]);
  await assert.rejects(edges(plain, "updateGraph: semverr"), /"semverr". Use replaces-mode/);
});

test("the highest version that names a default channel sets it", async () => {
  const versions = (...defaults: (string | null)[]) =>
    defaults.map((defaultChannel, n) => ({ ...plain[n], channels: [`c${n}`], defaultChannel }));
  assert.equal((await widgets(versions("c0", "c1", null))).defaultChannel, "c1");
  assert.equal((await widgets(versions("c0", "c1", "c0"))).defaultChannel, "c0");
  assert.equal((await widgets(versions(null, "absent"))).defaultChannel, "c1");
});

test("a bundle's content counts, not its folder's name", async () => {
  const root = folder({ "other/catalog-templates/basic.yaml": "", "README.md": "" });
  for (const [name, version] of [
    ["0.4.0", "0.4.0"],
    ["0.4.1", "0.4.0"],
    ["latest", "0.5.0"],
  ])
    writeBundle(join(root, "other", name), { version, minKubeVersion: "1.30.0" });
  const index = await readyIndex({ packagesDirectory: root });
  assert.deepEqual(index.packageNames(), ["widgets"]);
  assert.deepEqual(
    index.package("widgets")!.bundles.map(({ source, minKubeVersion }) => [source, minKubeVersion]),
    ["0.4.0", "latest"].map((name) => [{ directory: join(root, "other", name) }, "1.30.0"]),
  );
});

test("two copies of a folder have one digest, and each its own bundles", async () => {
  const roots = [folder(), folder()].map((root) => writePackages(root, SAMPLE.bundles));
  const [first, second] = await Promise.all(roots.map((root) => readyIndex({ packagesDirectory: root })));
  assert.equal(first.digest, second.digest);
  assert.deepEqual(second.package("gadgets")!.bundles[0].source, { directory: join(roots[1], "gadgets/1.0.0") });
});

test("a packages folder gives the objects of a file-based catalog", async () => {
  const root = writePackages(folder(), SAMPLE.bundles.slice(0, 3));
  const [{ blobs, bundles, problems }] = await readPackagesDirectory(root);
  const withImages = bundles.map(({ blob, version }) => ({ ...blob, image: `example.com/widgets:${version}` }));
  const built = await readyIndex({ directory: folder({ "a.json": jsonLines([...blobs, ...withImages]) }) });
  assert.deepEqual(problems, []);
  assert.deepEqual(
    built.package("widgets")!.channels,
    (await readyIndex({ packagesDirectory: root })).package("widgets")!.channels,
  );
});
