import assert from "node:assert/strict";
import { test } from "node:test";
import { channelHeads, channelOrder, upgradeEdges } from "../../../provider/resolve/index.js";
import { catalogPackage } from "../../support/catalogs.js";
import { automatic, failure, forcing, hops, installed, one, run, said } from "./helpers.js";

const app = catalogPackage("app", {
  stable: ["1.0.0", "1.1.0", "1.2.0", "2.0.0"],
  fast: ["2.0.0", "3.0.0-rc.1"],
});
const at = (version: string, more = {}, pkg = app) => ({ installed: [installed(pkg, version, more)] });

test("a first install takes the head of the default channel, or what is nearest it", () => {
  const member = one(app);
  assert.deepEqual([hops(member), member.channel, member.catalog], [["2.0.0"], "stable", "hub"]);
  assert.deepEqual([member.entry?.name, member.findings, member.reasons], ["app.v2.0.0", [], []]);
  assert.deepEqual(hops(one(app, { version: "^1" })), ["1.2.0"]);
  assert.equal(one(app, { version: "1.0.0" }).latestVersion, "2.0.0");
  assert.deepEqual(hops(one(app, { channel: "fast" })), ["3.0.0-rc.1"]);
});

test("the head need not be the highest version, and a skipRange never leads back from it", () => {
  const pkg = catalogPackage("app", ["1.0.0", { version: "1.0.1", skipRange: "<1.0.1" }, "1.0.1-1"]);
  assert.deepEqual(hops(one(pkg)), ["1.0.1-1"]);
  assert.deepEqual(hops(one(pkg, automatic, at("1.0.1", {}, pkg))), ["1.0.1-1"]);
  assert.deepEqual(hops(one(pkg, automatic, at("1.0.1-1", {}, pkg))), []);
  assert.match(failure(() => one(pkg, { version: "1.0.1" }, at("1.0.1-1", {}, pkg))).message, /downgrade/);
});

test("skipped and deprecated bundles rank last, but can be pinned", () => {
  const pkg = catalogPackage("app", [
    "1.0.0",
    "1.1.0",
    { version: "2.0.0", replaces: "1.0.0", skips: ["1.1.0"] },
    { version: "2.1.0", deprecation: "It loses data.\n" },
  ]);
  assert.deepEqual(hops(one(pkg, { version: "^1" })), ["1.0.0"]);
  assert.deepEqual(hops(one(pkg, { version: "1.1.0" })), ["1.1.0"]);
  assert.deepEqual(hops(one(pkg)), ["2.0.0"]);
  assert.deepEqual(hops(one(pkg, automatic, at("2.0.0", {}, pkg))), []);
  const pinned = one(pkg, { version: "2.1.0" });
  assert.equal(said(pinned), "warning: app 2.1.0 is deprecated: It loses data.");
  assert.deepEqual([pinned.conditions[0]?.type, pinned.conditions[0]?.reason], ["Deprecated", "BundleDeprecated"]);
});

test("a deprecated package and channel are told, also while the version stays", () => {
  const pkg = { ...app, deprecation: "Use b.", channels: app.channels.map((c) => ({ ...c, deprecation: "Ended." })) };
  assert.equal(
    one(pkg, {}, at("2.0.0")).conditions[0]?.message,
    'Package app is deprecated: Use b.\nChannel "stable" of app is deprecated: Ended.',
  );
});

test("the olm.deprecated property bars a bundle", () => {
  const pkg = catalogPackage("app", [
    "1.0.0",
    { version: "2.0.0", properties: [{ type: "olm.deprecated", value: {} }] },
  ]);
  assert.deepEqual(hops(one(pkg)), ["1.0.0"]);
  assert.match(failure(() => one(pkg, { version: "2.0.0" })).message, /withdrawn/);
});

test("a release can be pinned as build metadata", () => {
  const pkg = catalogPackage("app", [
    { version: "1.0.0", release: "1" },
    { version: "1.0.0", release: "2" },
  ]);
  assert.equal(one(pkg, { version: "1.0.0" }).entry?.release, "2");
  assert.equal(one(pkg, { version: "1.0.0+1" }).entry?.release, "1");
});

test("unknown packages, channels and versions list the near ones, all at once", () => {
  const error = failure(() =>
    run([app, catalogPackage("grafana", ["1.0.0"])], { grafna: {}, app: { channel: "stabel" } }),
  );
  assert.equal(error.problems.length, 2);
  assert.match(error.message, /no channel "stabel".*Did you mean "stable"\? Set `channel` to "stable" or "fast"/);
  assert.match(error.message, /no package "grafna" in catalog "hub"\. Did you mean "grafana"/);
  const long = catalogPackage(
    "app",
    Array.from({ length: 30 }, (_, minor) => `1.${minor}.0`),
  );
  assert.match(failure(() => one(long, { version: "1.10.5" })).message, /: 1\.8\.0, 1\.9\.0, .* and 1\.13\.0\.$/);
  assert.match(failure(() => one(app, { version: "3.0.0-rc.1" })).message, /set channel: "fast"/);
  assert.match(failure(() => one(app, { version: "^3", channel: "fast" })).message, /prerelease such as 3\.0\.0-rc\.1/);
  assert.match(failure(() => one(app, { version: "latest" })).message, /^app: .*Leave `version` out/);
});

test("a range that misses a dated build suggests one that finds it", () => {
  const dated = catalogPackage("app", ["4.15.0-202401010000", "4.16.0-202409051837", "4.17.0-202501010000"]);
  assert.match(failure(() => one(dated, { version: "4.16.x" })).message, /such as "~4\.16\.0-0"/);
  assert.deepEqual(hops(one(dated, { version: "~4.16.0-0" })), ["4.16.0-202409051837"]);
});

test("manual keeps what satisfies the request and reports what is newer", () => {
  const member = one(app, { version: ">=1" }, at("1.0.0"));
  assert.deepEqual([hops(member), member.entry?.version, member.conditions], [[], "1.0.0", []]);
  assert.match(said(member), /^info: app 1\.0\.0 stays, and 2\.0\.0 is available/);
  assert.deepEqual(hops(one(app, { version: "^1.1" }, at("1.0.0"))), ["1.1.0", "1.2.0"]);
});

test("an unfinished upgrade is offered again while it satisfies the request", () => {
  const halfway = at("1.0.0", { unfinishedTarget: "app.v1.2.0" });
  assert.deepEqual(hops(one(app, {}, halfway)), ["1.1.0", "1.2.0"]);
  assert.deepEqual(hops(one(app, { version: ">=1.1" }, halfway)), ["1.1.0", "1.2.0"]);
  assert.deepEqual(hops(one(app, { version: "1.0.0" }, halfway)), []);
});

test("the installed channel holds while it exists", () => {
  assert.deepEqual(hops(one(app, automatic, at("2.0.0", { channel: "fast" }))), ["3.0.0-rc.1"]);
  assert.equal(one(app, automatic, at("1.2.0", { channel: "gone" })).channel, "stable");
  const switched = one(app, { channel: "fast" }, at("2.0.0"));
  assert.deepEqual([hops(switched), switched.channel], [[], "fast"]);
  assert.match(failure(() => one(app, { channel: "fast" }, at("1.0.0"))).message, /"fast" has no upgrade path/);
});

test("upgrades take the shortest path, also from a bundle that left the catalog", () => {
  const pkg = catalogPackage("app", [
    { version: "1.0.0", replaces: "0.9.0" },
    "1.1.0",
    { version: "1.2.0", skipRange: ">=0.5.0-0 <0.9.0" },
    "1.3.0",
    { version: "2.0.0", skips: ["1.1.0"] },
  ]);
  assert.deepEqual(hops(one(pkg, automatic, at("0.9.0", {}, pkg))), ["1.0.0", "1.1.0", "2.0.0"]);
  assert.deepEqual(hops(one(pkg, { version: "1.3.0" }, at("0.6.0-g1a2b3c", {}, pkg))), ["1.2.0", "1.3.0"]);
  const stranded = one(pkg, automatic, at("0.1.0", {}, pkg));
  assert.deepEqual([hops(stranded), stranded.conditions[0]?.reason], [[], "BundleRemoved"]);
  assert.match(said(stranded), /no upgrade path from app 0\.1\.0 to 2\.0\.0/);
});

test("a downgrade lists what can be reached, and force jumps for its version only", () => {
  const { message } = failure(() => one(app, { version: "1.0.0", ...forcing("upgradeEdges", "9.9.9") }, at("1.1.0")));
  assert.match(message, /is a downgrade.*It can reach 2\.0\.0 and 1\.2\.0\./);
  assert.ok(message.includes('force: { checks: ["upgradeEdges"], forVersion: "1.0.0" }'));
  const forced = one(app, { version: "1.0.0", ...forcing("upgradeEdges", "1.0.0") }, at("1.1.0"));
  assert.deepEqual(hops(forced), ["1.0.0"]);
  assert.match(said(forced), /^warning: .*no upgrade edge/);
  assert.deepEqual(hops(one(app, { ...automatic, ...forcing("upgradeEdges") }, at("5.0.0"))), []);
});

test("bundles that need a newer Kubernetes are passed over, as targets and as hops", () => {
  const pkg = catalogPackage("app", [
    "1.0.0",
    "1.1.0",
    { version: "1.2.0", replaces: "1.0.0", minKubeVersion: "1.31.0" },
    { version: "1.3.0", replaces: "1.1.0", minKubeVersion: "1.30.0" },
    { version: "1.4.0", replaces: "1.2.0", skips: ["1.3.0"] },
    { version: "2.0.0", minKubeVersion: "1.31.0" },
  ]);
  const kubeVersion = "v1.30.0-eks-4f2a";
  const member = one(pkg, {}, { kubeVersion });
  assert.deepEqual(hops(member), ["1.4.0"]);
  assert.match(said(member), /Passed over app 2\.0\.0\. .*Kubernetes 1\.31\.0 or later.*v1\.30\.0-eks/);
  const from = { kubeVersion, ...at("1.0.0", {}, pkg) };
  assert.deepEqual(hops(one(pkg, automatic, from)), ["1.1.0", "1.3.0", "1.4.0"]);
  assert.match(
    failure(() => one(pkg, { version: "2.0.0" }, from)).message,
    /\["clusterRequirements"\], forVersion: "2.0.0"/,
  );
  assert.deepEqual(hops(one(pkg, { version: "2.0.0", ...forcing("clusterRequirements") }, from)), [
    "1.2.0",
    "1.4.0",
    "2.0.0",
  ]);
  const minKubeVersions = new Map([["app.v1.1.0", "1.40.0"]]);
  assert.match(
    failure(() => one(pkg, { version: "1.4.0" }, { ...from, minKubeVersions })).message,
    /leads through 1\.2\.0/,
  );
});

test("two heads fail only where the latest is needed", () => {
  const pkg = catalogPackage("app", ["1.0.0", "1.1.0", { version: "2.0.0", replaces: null, skipRange: "<2.0.0" }]);
  assert.match(failure(() => one(pkg)).message, /2 heads, app\.v2\.0\.0 and app\.v1\.1\.0.*exact `version`/);
  assert.deepEqual(hops(one(pkg, { version: "2.0.0" }, at("1.0.0", {}, pkg))), ["2.0.0"]);
  assert.equal(said(one(pkg, {}, at("1.0.0", {}, pkg))), "");
  assert.match(said(one(pkg, automatic, at("1.0.0", {}, pkg))), /^warning: .*2 heads/);
  const circle = catalogPackage("app", [{ version: "1.0.0", replaces: "2.0.0" }, "2.0.0"]);
  assert.match(failure(() => one(circle)).message, /has no head/);
});

test("the graph has dangling edges, but none from a bundle to itself or from a bad skipRange", () => {
  const pkg = catalogPackage("app", [
    { version: "1.0.0", replaces: "0.9.0" },
    { version: "1.1.0", skipRange: "<=1.1.0" },
    { version: "1.2.0", skipRange: "<v1.2.0" },
    { version: "1.3.0", skips: ["1.1.0"], skipRange: ">=1.0.x" },
  ]);
  const [channel] = pkg.channels;
  assert.ok(channel);
  assert.deepEqual(channelHeads(channel), ["app.v1.3.0"]);
  assert.deepEqual(
    channelOrder(pkg, channel).map(({ version }) => version),
    ["1.3.0", "1.2.0", "1.0.0", "1.1.0"],
  );
  assert.deepEqual(
    upgradeEdges(pkg, channel).map(({ from, to, kind }) => `${to} ${kind} ${from}`.replaceAll("app.v", "")),
    [
      "1.3.0 replaces 1.2.0",
      "1.3.0 skips 1.1.0",
      "1.3.0 skipRange 1.0.0",
      "1.2.0 replaces 1.1.0",
      "1.1.0 replaces 1.0.0",
      "1.0.0 replaces 0.9.0",
    ],
  );
});
