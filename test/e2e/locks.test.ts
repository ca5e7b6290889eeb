import assert from "node:assert/strict";
import { test } from "node:test";
import { bundleFiles, type BundleOptions } from "../support/bundles.js";
import { needsPackage } from "../support/catalogs.js";
import { startRegistry } from "../support/registry.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

type Registry = Awaited<ReturnType<typeof startRegistry>>;

function pushBundle(registry: Registry, options: BundleOptions) {
  return registry.push(`${options.package}:${options.version}`, { layers: [[...bundleFiles(options)]] });
}

/** Each version replaces the one before it. Bundles are named by tag, and `app` needs the `db` of its own version. */
async function publish(catalogs: Registry, bundles: Registry, packages: Record<string, string[]>, more: object[] = []) {
  const blobs = [...more];
  for (const [name, versions] of Object.entries(packages)) {
    const entries = versions.map((version, index) => ({
      name: `${name}.v${version}`,
      replaces: versions[index - 1] && `${name}.v${versions[index - 1]}`,
    }));
    blobs.push({ schema: "olm.package", name, defaultChannel: "stable" });
    blobs.push({ schema: "olm.channel", package: name, name: "stable", entries });
    for (const version of versions) {
      const { image } = await pushBundle(bundles, { package: name, version });
      const own = { type: "olm.package", value: { packageName: name, version } };
      const properties = [own, ...(name === "app" ? [needsPackage("db", version)] : [])];
      blobs.push({ schema: "olm.bundle", package: name, name: `${name}.v${version}`, image, properties });
    }
  }
  await catalogs.push("catalog:latest", {
    layers: [{ "configs/catalog.json": blobs.map((blob) => JSON.stringify(blob)).join("\n") }],
    labels: { "operators.operatorframework.io.index.configs.v1": "/configs" },
  });
}

/** The image of each operator on the cluster, less the part that all share. */
async function running() {
  const all = await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace: "default" });
  return all.map(({ spec }) => spec.template.spec.containers[0].image.replace("example.com/", "")).sort();
}

async function conditionsOf(stack: Stack, name: string) {
  const { conditions } = await stack.outputs();
  return conditions[name].map(({ type, reason }) => `${type}/${reason}`);
}

test("a catalog moves, fails and is done without", async (t) => {
  const [catalogs, bundles, mirror] = await Promise.all([startRegistry(), startRegistry(), startRegistry()]);
  t.after(() => Promise.all([catalogs, bundles, mirror].map((registry) => registry.stop())));
  const program = (more = "") => `
    const olm = require("pulumi-olm");
    const catalog = (name, args) => new olm.Catalog(name, { image: "${catalogs.host}/catalog:latest", ...args });
    const hub = [catalog("hub")];
    const all = {};
    const add = (name, args) => (all[name] = new olm.Extension(name, { catalogs: hub, stableSeconds: 0, namespace: "default", ...args }));
    add("auto", { updatePolicy: "automatic" });
    for (const name of ["manual", "gone", "old"]) add(name);
    const defaults = { namespace: "default", stableSeconds: 0, updatePolicy: "automatic" };
    const set = new olm.ExtensionSet("set", { catalogs: hub, extensions: { app: {} }, defaults });
    ${more}
    exports.conditions = Object.fromEntries(Object.entries(all).map(([name, each]) => [name, each.conditions]));
    exports.latest = all.manual.latestVersion;
    exports.lock = { auto: all.auto.lock, set: set.lock };
    exports.promoted = all.auto.lock;
    exports.previousLock = { auto: all.auto.previousLock, set: set.previousLock };`;
  const staging = await Stack.create(sandbox, program(), { env: { PULUMI_EXPERIMENTAL: "true" } });

  const first = Object.fromEntries(["auto", "manual", "gone", "old", "app", "db"].map((name) => [name, ["1.0.0"]]));
  await publish(catalogs, bundles, first);
  await staging.ok.up();

  const two = ["1.0.0", "2.0.0"];
  const entries = [{ reference: { schema: "olm.package" }, message: "Use something newer." }];
  const publishUpTo = async (...auto: string[]) => {
    const packages = { auto: ["1.0.0", ...auto], manual: two, old: ["1.0.0"], app: two, db: two, fresh: ["1.0.0"] };
    await publish(catalogs, bundles, packages, [{ schema: "olm.deprecations", package: "old", entries }]);
    await pushBundle(bundles, { package: "manual", version: "1.0.0", image: "example.com/impostor:1" });
  };
  const upgraded = ["app:v2.0.0", "auto:v1.2.0", "db:v2.0.0", "gone:v1.0.0", "manual:v1.0.0", "old:v1.0.0"];

  await t.test("the preview shows every hop, and what stays behind, has left or is deprecated", async () => {
    await publishUpTo("1.1.0", "1.2.0");
    const output = await staging.ok.preview("--save-plan=plan.json");
    assert.match(output, /auto: 1\.0\.0 -> 1\.1\.0 -> 1\.2\.0/);
    assert.match(output, /manual 1\.0\.0 stays, and 2\.0\.0 is available/);
    assert.match(output, /warning: gone is no longer in catalog "hub"/);
    assert.match(output, /warning: Package old is deprecated: Use something newer/);
  });

  await t.test("the saved plan is carried out, and a moved tag changes no installed bundle", async () => {
    await staging.ok.up("--plan=plan.json");
    assert.deepEqual(await running(), upgraded);
    assert.equal((await staging.outputs()).latest, "2.0.0");
    assert.deepEqual(await conditionsOf(staging, "gone"), ["Ready/Installed", "RemovedFromCatalog/PackageRemoved"]);
    assert.deepEqual(await conditionsOf(staging, "old"), ["Ready/Installed", "Deprecated/PackageDeprecated"]);
  });
  const { lock, previousLock } = await staging.outputs();
  const promoted = await staging.pulumi("stack", "output", "promoted");

  await t.test("a saved plan is refused once the catalog gives another result", async () => {
    await publishUpTo("1.1.0", "1.2.0", "1.3.0");
    await staging.ok.preview("--save-plan=plan.json");
    await publishUpTo("1.1.0", "1.2.0", "1.3.0", "1.4.0");
    assert.match(await staging.fails.up("--plan=plan.json"), /violates plan/);
    assert.deepEqual(await running(), upgraded);
  });

  await t.test("in an outage, hold keeps what is installed, while useCache and skip go on and say so", async () => {
    await publish(mirror, bundles, { spare: ["1.0.0"] });
    await catalogs.stop();
    await staging.write(
      program(`
        add("fresh", { catalogs: [catalog("cached", { onUnavailable: "useCache" })] });
        const backup = catalog("backup", { image: "${mirror.host}/catalog:latest", priority: -1 });
        add("spare", { catalogs: [catalog("skipped", { onUnavailable: "skip" }), backup] });`),
    );
    const output = await staging.ok.up();
    assert.deepEqual(await running(), [...upgraded, "fresh:v1.0.0", "spare:v1.0.0"].sort());
    assert.match(output, /warning: Catalog "cached" is unavailable, so its cached copy, \d+ minutes? old, is used/);
    const conditions = {
      auto: "CatalogUnavailable/Hold",
      fresh: "UsingStaleCatalog/UseCache",
      spare: "CatalogUnavailable/Skip",
    };
    for (const [name, condition] of Object.entries(conditions))
      assert.deepEqual(await conditionsOf(staging, name), ["Ready/Installed", condition]);
  });

  await t.test("with an empty cache and no bundles either, nothing changes", async () => {
    await bundles.stop();
    staging.env.PULUMI_OLM_CACHE = sandbox.tempFolder("cache");
    const output = await staging.ok.preview("--expect-no-changes");
    assert.match(output, /what is installed stays and nothing new is resolved/);
    assert.match(output, /This machine has no cached copy/);
  });

  for (const [digest, bytes] of bundles.content) mirror.content.set(digest, bytes);
  for (const [name, version] of Object.entries({ auto: "1.2.0", app: "2.0.0", db: "2.0.0" }))
    await pushBundle(mirror, { package: name, version, image: "example.com/impostor:1" });
  const locked = `
    const olm = require("pulumi-olm");
    const read = (name) => require("node:fs").readFileSync(name + ".lock.json", "utf8");
    const defaults = { namespace: "default", stableSeconds: 0, registry: { mirrors: { "${bundles.host}": "${mirror.host}" } } };
    exports.lock = {
      auto: new olm.Extension("auto", { ...defaults, lock: read("auto") }).lock,
      set: new olm.ExtensionSet("set", { lock: read("set"), extensions: { app: {} }, defaults }).lock,
    };`;
  const commit = (stack: Stack, locks: Record<string, string>) =>
    Promise.all(Object.entries(locks).map(([name, text]) => stack.writeFile(`${name}.lock.json`, text)));

  await t.test("previousLock leads back with no edge and no catalog", async () => {
    await staging.write(locked);
    await commit(staging, previousLock);
    await staging.ok.up();
    assert.deepEqual(await running(), ["app:v1.0.0", "auto:v1.1.0", "db:v1.0.0"]);
    await staging.ok.destroy();
  });

  await t.test("another stack installs the very same bundles from a mirror whose tags have moved", async () => {
    const production = await Stack.create(sandbox, locked, {
      env: { PULUMI_OLM_CACHE: sandbox.tempFolder("cache") },
    });
    await commit(production, { auto: promoted, set: lock.set });
    await production.ok.up();
    assert.deepEqual(await running(), ["app:v2.0.0", "auto:v1.2.0", "db:v2.0.0"]);
    const pins = (text: string) => Object.values<any>(JSON.parse(text).packages).map((each) => each.bundles.at(-1));
    const again = (await production.outputs()).lock;
    assert.deepEqual([pins(again.auto), pins(again.set)], [pins(lock.auto), pins(lock.set)]);
    await production.ok.preview("--expect-no-changes");
  });
});
