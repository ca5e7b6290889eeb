import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { catalogCachePath } from "../../../provider/catalog/index-file.js";
import { openCatalog } from "../../../provider/catalog/open.js";
import type { CatalogSpec } from "../../../provider/catalog/source.js";
import { loadSource } from "../../../provider/formats/load.js";
import { basicAuthorization } from "../../../provider/oci/transport.js";
import { usable } from "../../../provider/plan/catalog-states.js";
import { lockOf, lockText, parseLock } from "../../../provider/plan/lock.js";
import type { ExtensionOptions } from "../../../provider/plan/options.js";
import { selectAlone } from "../../../provider/plan/standalone.js";
import { resolve } from "../../../provider/resolve/index.js";
import { readyIndex, useScratch } from "../../support/catalog-servers-suite.js";
import { pushChart, startChartRepository, type ChartSketch } from "../../support/chart-repository.js";
import { useEnv } from "../../support/network.js";
import { startRegistry } from "../../support/registry.js";
import { terminalWith } from "../cli/terminal.js";
import { readFileSync } from "node:fs";

const { folder, emptyCache } = useScratch();
process.env.HELM_CONFIG_HOME = folder();

const versionsOf = (...versions: string[]) => versions.map((version) => ({ name: "app", version }));

async function repositoryOf(t: TestContext, charts: ChartSketch[]) {
  const repository = await startChartRepository(charts);
  t.after(repository.stop);
  return repository;
}

/** It lists one tag on each page. */
async function registryOf(t: TestContext, charts: ChartSketch[]) {
  const registry = await startRegistry();
  t.after(registry.stop);
  for (const chart of charts) await pushChart(registry, chart);
  const tags = ["latest", "sha256-0.sig", ...charts.map(({ version }) => version.replace("+", "_"))];
  registry.intercept = ({ url = "" }, response) => {
    if (url.includes("/private/")) return response.writeHead(401).end();
    if (!url.startsWith("/v2/charts/app/tags/list")) return false;
    const page = Number(/page=(\d+)/.exec(url)?.[1] ?? 0);
    const link = page + 1 < tags.length ? { link: `</v2/charts/app/tags/list?page=${page + 1}>; rel="next"` } : {};
    return response.writeHead(200, link).end(JSON.stringify({ tags: [tags[page]] }));
  };
  return { ...registry, url: `oci://${registry.host}/charts` };
}

async function selected(helmRepository: string, options: ExtensionOptions = {}, spec: Partial<CatalogSpec> = {}) {
  const catalogs = [await openCatalog({ name: "charts", location: { helmRepository }, ...spec })];
  return selectAlone({ package: options.package ?? "app", options, catalogs });
}

test("any higher version is an upgrade, by way of each minor or major if asked, and prereleases only by name", async (t) => {
  const all = [
    "1.0.0",
    "1.0.1",
    "v1.1.0",
    "1.1.1",
    "1.1.2-rc.1",
    "1.10.0",
    "2.0.0",
    "2.1.0",
    "3.0.0",
    "3.1.0-rc.1",
    "nightly",
  ];
  const { url } = await repositoryOf(t, versionsOf(...all));
  const catalogs = usable([await openCatalog({ name: "charts", location: { helmRepository: url } })]);
  const cases: [from: string | undefined, request: object, path: string | RegExp][] = [
    [undefined, {}, "3.0.0"],
    [undefined, { channel: "*" }, "3.0.0"],
    [undefined, { version: "^1" }, "1.10.0"],
    [undefined, { version: "v1.1.0" }, "1.1.0"],
    [undefined, { version: ">=3.0.0-0" }, "3.1.0-rc.1"],
    [undefined, { upgradeThrough: "minors" }, "3.0.0"],
    [undefined, { version: "4.0.0" }, /app has no version 4\.0\.0/],
    [undefined, { package: "apq" }, /no package "apq".*Did you mean "app"/],
    ["1.0.0", {}, "3.0.0"],
    ["0.9.0", {}, "3.0.0"],
    ["3.0.0", {}, ""],
    ["3.1.0-rc.1", {}, ""],
    ["1.1.2-rc.1", { version: "^1" }, "1.10.0"],
    ["1.0.0", { upgradeThrough: "minors" }, "1.1.1 1.10.0 2.0.0 2.1.0 3.0.0"],
    ["1.0.0", { upgradeThrough: "minors", version: "1.1.0" }, "1.1.0"],
    ["1.0.0", { upgradeThrough: "majors" }, "2.1.0 3.0.0"],
    ["0.9.0", { upgradeThrough: "majors", version: "2.0.0" }, "1.10.0 2.0.0"],
    ["2.0.0", { version: "1.0.0" }, /is a downgrade/],
    ["2.0.0", { version: "1.0.0", upgradeThrough: "minors", forces: () => true }, "1.0.0"],
  ];
  for (const [from, request, expected] of cases) {
    const path = () =>
      resolve({
        requests: [
          { package: "app", catalogs, updatePolicy: "automatic", provided: [], forces: () => false, ...request },
        ],
        installed: from ? [{ package: "app", name: `app.v${from}`, version: from, properties: [] }] : [],
        external: [],
      })[0]!
        .path.map(({ version }) => version)
        .join(" ");
    const about = `${from} ${JSON.stringify(request)}`;
    if (expected instanceof RegExp) assert.throws(path, expected, about);
    else assert.equal(path(), expected, about);
  }
});

test("an index is parsed once per change, with or without validators", async (t) => {
  const repository = await repositoryOf(t, versionsOf("1.0.0"));
  const read = async () => {
    const { digest } = await readyIndex({ helmRepository: `${repository.url}/` });
    return statSync(catalogCachePath("index", digest.replace(":", "-"))).ino;
  };
  const first = await read();
  assert.equal(await read(), first);
  repository.hasEtags = false;
  assert.equal(await read(), first);
  assert.deepEqual(
    repository.requests.map((line) => line.slice(0, 3)),
    ["200", "304", "200"],
  );
  await repository.publish(versionsOf("1.0.0", "2.0.0"));
  assert.equal((await selected(repository.url)).target.version, "2.0.0");
});

test("an index's addresses, digests and deprecations", async (t) => {
  const registry = await registryOf(t, versionsOf("2.0.0"));
  const repository = await repositoryOf(t, [
    { name: "app", version: "1.0.0" },
    { name: "app", version: "2.0.0", entry: { urls: [`${registry.url}/app:2.0.0`], deprecated: true } },
    { name: "altered", version: "1.0.0", entry: { digest: "0".repeat(64) } },
    { name: "gone", version: "1.0.0", entry: { urls: ["/elsewhere/gone.tgz"] } },
    { name: "local", version: "1.0.0", entry: { urls: [`file://${folder()}/local.tgz`] } },
    { name: "other", version: "1.0.0", entry: { urls: ["app-1.0.0.tgz"], digest: "" } },
  ]);
  const { url } = repository;
  const { target } = await selected(url, { version: "1.0.0" });
  assert.match(Object.values(target.source).join(), /^http:.*\/charts\/app-1\.0\.0\.tgz#sha256:[0-9a-f]{64}$/);
  await selected(url, { version: "1.0.0" });
  assert.equal(repository.requests.filter((line) => line.endsWith(".tgz")).length, 1);
  const latest = await selected(url);
  assert.match(Object.values(latest.target.source).join(), /^oci:.*\/charts\/app@sha256:/);
  assert.deepEqual(
    latest.conditions.map(({ type }) => type),
    ["Deprecated"],
  );
  await assert.rejects(selected(url, { package: "altered" }), /has the digest sha256:\w+, and not sha256:0+ as listed/);
  await assert.rejects(selected(url, { package: "gone" }), /\d\/elsewhere\/gone\.tgz answers 404/);
  await assert.rejects(selected(url, { package: "local" }), /There is no package "local"/);
  await assert.rejects(selected(url, { package: "other" }), /as other 1\.0\.0, but its bundle is app 1\.0\.0/);
  await assert.rejects(selected(`${url}/none`), /Catalog "charts": .*index\.yaml answers 404/);
  await assert.rejects(selected(url, { version: "1.0.0", verify: { keys: ["key"] } }), /can't be signed/);
  repository.files.set("/charts/index.yaml", Buffer.from("<html>Sign in</html>"));
  await assert.rejects(selected(url), /is not a Helm repository's index/);
});

test("an index's signed address goes into no pin, which the catalog then serves", async (t) => {
  const signed = "app-1.0.0.tgz?ref=main&sig=canary";
  const { url, files } = await repositoryOf(t, [{ name: "app", version: "1.0.0", entry: { urls: [signed] } }]);
  files.set(`/charts/${signed}`, files.get("/charts/app-1.0.0.tgz")!);
  const { target } = await selected(url);
  assert.match(Object.values(target.source).join(), /app-1\.0\.0\.tgz\?ref=main#sha256:\w+$/);
  const path = join(folder(), "lock.json");
  await terminalWith(folder())("update", "app", "--helm-repository", url, "--lock", path);
  const lock = readFileSync(path, "utf8");
  emptyCache();
  const locked = await selected(url, { lock });
  assert.equal(locked.steps[0]?.bundle.digest, target.digest);
  assert.doesNotMatch(lock + JSON.stringify(locked.target), /canary/);
});

test("a login comes from the address, the options or helm repo add, and goes to no other host and into no pin", async (t) => {
  const open = await repositoryOf(t, versionsOf("2.0.0"));
  const elsewhere = { name: "app", version: "2.0.0", entry: { urls: [`${open.url}/app-2.0.0.tgz`] } };
  const repository = await repositoryOf(t, [...versionsOf("1.0.0"), elsewhere]);
  repository.authorization = basicAuthorization("me", "p@ss");
  const { url, host } = repository;
  const works = async (address: string, spec = {}) => {
    emptyCache();
    for (const version of ["1.0.0", "2.0.0"])
      assert.doesNotMatch(JSON.stringify((await selected(address, { version }, spec)).target), /me:|ss@/);
  };
  await assert.rejects(selected(url), /answers 401\. Put credentials that it accepts in registry\.credentials/);
  await works(url.replace("//", "//me:p%40ss@"));
  await works(url, { registry: { credentials: { [host]: { username: "me", password: "p@ss" } } } });
  const repositories = [{ name: "mine", url, username: "me", password: "p@ss" }];
  useEnv(t, { HELM_CONFIG_HOME: folder({ "repositories.yaml": JSON.stringify({ repositories }) }) });
  await works(url);
  await assert.rejects(loadSource({ chart: `http://me:hunter2@${host}/a.tgz` }), /^(?!.*hunter2).*holds a login/);
});

test("a registry's tags are its charts' versions, and its outages follow onUnavailable", async (t) => {
  const registry = await registryOf(t, versionsOf("v1.0.0", "1.1.0+up2", "2.0.0-rc.1"));
  const { url } = registry;
  const { target } = await selected(url);
  assert.equal(target.version, "1.1.0+up2");
  assert.equal((await selected(url, { version: "1.0.0" })).bundle.version, "1.0.0");
  assert.equal((await loadSource({ chart: `${url}/app:1.1.0+up2` })).bundle.digest, target.digest);
  await assert.rejects(selected(url, { package: "none" }), /There is no package "none"/);
  await assert.rejects(selected(url, { package: "private" }), /wants credentials for charts\/private/);
  await assert.rejects(selected(`${url}/app:1.0.0`), /with no chart or version/);
  await assert.rejects(loadSource({ chart: `${url}/app` }), /needs a version/);
  const { image } = await registry.push("plain:1", { layers: [{ file: "" }] });
  await assert.rejects(loadSource({ chart: `oci://${image}` }), /is not a Helm chart/);

  await registry.stop();
  await assert.rejects(selected(url), /can't be resolved while catalog "charts" is unavailable/);
  const stale = await openCatalog({ name: "charts", location: { helmRepository: url }, onUnavailable: "useCache" });
  assert.equal((await stale.withPackages!(["app"])).state, "Stale");
});

test("update, outdated and search take both kinds of repository, and the lock needs none", async (t) => {
  const charts = versionsOf("1.0.0", "1.1.0", "1.2.0", "2.0.0-rc.1");
  for (const { url } of [await repositoryOf(t, charts), await registryOf(t, charts)]) {
    const lock = join(folder(), "lock.json");
    const flag = url.startsWith("oci") ? "--catalog" : "--helm-repository";
    const run = (...args: string[]) => terminalWith(folder())(...args, flag, url, "--json");
    assert.equal((await run("search", "app")).json()[0].version, "1.2.0");
    assert.match((await run("update", "app@1.0.0", "--lock", lock)).stderr, /^note: .*leaves out 1\.2\.0\..*\n$/);
    assert.equal((await run("outdated", "--lock", lock)).json().app.latest, "1.2.0");
    await run("update", "app@^1", "--lock", lock, "--upgrade-through", "minors");
    const text = readFileSync(lock, "utf8");
    assert.equal(JSON.parse(text).format, 3);
    assert.deepEqual(
      parseLock(text).app!.bundles.map(({ version }) => version),
      ["1.0.0", "1.1.0", "1.2.0"],
    );
    emptyCache();
    assert.equal(
      (await selectAlone({ package: "app", options: { lock: text }, catalogs: [] })).bundle.version,
      "1.2.0",
    );
  }
});

test("a lock whose repository is gone takes the same files from another, and no others", async (t) => {
  const first = await repositoryOf(t, versionsOf("1.0.0"));
  const lock = lockText({ app: lockOf({ installed: (await selected(first.url)).target }) });
  first.files.clear();
  emptyCache();
  const altered = await repositoryOf(t, [{ name: "app", version: "1.0.0", files: { "values.yaml": "a: 1" } }]);
  await assert.rejects(selected(altered.url, { lock }), /answers 404/);
  const registry = await registryOf(t, versionsOf("1.0.0"));
  assert.equal((await selected(registry.url, { lock })).bundle.version, "1.0.0");
});
