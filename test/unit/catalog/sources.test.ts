import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { status } from "@grpc/grpc-js";
import { dump, load } from "js-yaml";
import { loadBundle } from "../../../provider/bundle/load.js";
import { openCatalog } from "../../../provider/catalog/open.js";
import { routeTo } from "../../../provider/catalog/sources/grpc.js";
import { cachePath } from "../../../provider/common/cache.js";
import { bundleFiles, writePackages } from "../../support/bundles.js";
import { describeSource, packageBlobs, readyIndex, SAMPLE, useScratch } from "../../support/catalog-servers-suite.js";
import { type Blob, jsonLines, startCatalogd, startGrpcCatalog } from "../../support/catalog-servers.js";
import { skipPauses, startTunnel, useEnv } from "../../support/network.js";
import { serve, startRegistry } from "../../support/registry.js";

const { folder, emptyCache } = useScratch();
const labels = { "operators.operatorframework.io.index.configs.v1": "/configs" };
const yaml = (blobs: Blob[]) => blobs.map((blob) => `---\n${dump(blob)}`).join("");

describeSource("an image", async (blobs, fewer) => {
  const registry = await startRegistry();
  const push = (content: Blob[]) =>
    registry.push("hub:latest", { labels, layers: [{ "bin/opm": "\0", "configs/all.json": jsonLines(content) }] });
  return { location: { image: (await push(blobs)).image }, dropGadgets: () => push(fewer), stop: registry.stop };
});

describeSource(
  "a directory",
  (blobs, fewer) => {
    const directory = folder({ "catalog.yaml": yaml(blobs) });
    return { location: { directory }, dropGadgets: () => writeFileSync(join(directory, "catalog.yaml"), yaml(fewer)) };
  },
  { remote: false },
);

describeSource(
  "a packages directory",
  () => {
    const root = writePackages(folder(), SAMPLE.bundles);
    return {
      location: { packagesDirectory: root },
      dropGadgets: () => rmSync(join(root, "gadgets"), { recursive: true }),
    };
  },
  { remote: false, deprecations: false },
);

describeSource("a gRPC server", async (blobs, fewer) => {
  const server = await startGrpcCatalog(blobs);
  return { location: { grpc: server.address }, dropGadgets: () => server.publish(fewer), stop: server.stop };
});

describeSource("catalogd", async (blobs, fewer) => {
  const server = await startCatalogd(blobs);
  return { location: { url: server.url }, dropGadgets: () => server.publish(fewer), stop: server.stop };
});

test("a warm image costs one HEAD by tag and nothing by digest", async (t) => {
  const registry = await startRegistry();
  t.after(registry.stop);
  const pushed = await registry.push("hub:v1", { labels, layers: [{ "configs/a": jsonLines(packageBlobs("warm")) }] });
  assert.equal((await readyIndex({ image: pushed.image })).digest, pushed.digest);
  rmSync(cachePath("blobs"), { recursive: true });
  registry.requests.length = 0;
  for (const image of [pushed.image, pushed.pinned]) assert.ok((await readyIndex({ image })).package("warm"));
  assert.deepEqual(registry.requests, ["HEAD /v2/hub/manifests/v1"]);
});

test("an image's .indexignore counts wherever it comes in the archive, and a repeated file once", async (t) => {
  const registry = await startRegistry();
  t.after(registry.stop);
  const { image } = await registry.push("hub:v1", {
    labels,
    layers: [
      { "configs/.indexignore": "drafts/\n", "configs-old/a.json": jsonLines(packageBlobs("outside")) },
      [
        ["configs/drafts/a.json", `${jsonLines(packageBlobs("draft"))}{ oops`],
        ["configs/a.json", jsonLines(packageBlobs("first"))],
        ["configs/a.json", jsonLines(packageBlobs("second"))],
      ],
    ],
  });
  assert.deepEqual((await readyIndex({ image })).packageNames(), ["second"]);
});

test("a mistake throws, whatever onUnavailable says", async (t) => {
  const [registry, catalogd] = await Promise.all([startRegistry(), startCatalogd([])]);
  t.after(() => Promise.all([registry.stop(), catalogd.stop()]));
  const labelled = async (label: string) => {
    const own = { [`operators.operatorframework.io.${label}`]: "/x" };
    return { image: (await registry.push(`hub:${label}`, { labels: own, layers: [{ a: "" }] })).image };
  };
  const cases = [
    [await labelled("index.database.v1"), /SQLite.*grpc/],
    [await labelled("bundle.package.v1"), /is a bundle, not a catalog/],
    [await labelled("other"), /lacks the label/],
    [await labelled("index.configs.v1"), /has no files in \/x\//],
    [{ image: `${registry.host}/hub:typo` }, /has no tag "typo"/],
    [{ directory: join(folder(), "absent") }, /doesn't exist/],
    [{ directory: writePackages(folder(), [{}]) }, /use packagesDirectory/],
    [{ packagesDirectory: folder({ "a/catalog.yaml": "" }) }, /use directory/],
    [{ grpc: "http://127.0.0.1:1" }, /host:port/],
    [{ url: "127.0.0.1/catalogs/a" }, /http:\/\/ or https:\/\//],
    [{ url: `${catalogd.url}-typo` }, /answers 404/],
  ] as const;
  for (const [location, reason] of cases)
    await assert.rejects(openCatalog({ name: "hub", location, onUnavailable: "skip" }), (error: Error) => {
      assert.match(error.message, /Catalog "hub": /);
      assert.match(error.message, reason);
      return true;
    });
});

test("useCache without a cached copy, and a catalogSource without a cluster, are unavailable", async () => {
  const gone = await startCatalogd([]);
  await gone.stop();
  for (const location of [{ url: gone.url }, { catalogSource: { name: "a", namespace: "olm" } }]) {
    const opened = await openCatalog({ name: "hub", location, onUnavailable: "useCache", priority: 3 });
    assert.deepEqual([opened.state, opened.priority], ["Unavailable", 3]);
  }
});

test("an unchanged catalog renews its cached copy's age without replacing a file", async (t) => {
  emptyCache();
  const server = await startCatalogd(packageBlobs("a"));
  t.after(server.stop);
  await readyIndex({ url: server.url });
  const sources = cachePath("catalogs-v1", "sources");
  const entry = join(sources, readdirSync(sources)[0]);
  writeFileSync(entry, JSON.stringify({ ...JSON.parse(readFileSync(entry, "utf8")), readAt: new Date(0) }));
  const [{ ino }, before] = [statSync(entry), new Date()];
  await readyIndex({ url: server.url });
  assert.equal(statSync(entry).ino, ino);
  await server.stop();
  const stale = await openCatalog({ name: "hub", location: { url: server.url }, onUnavailable: "useCache" });
  assert.ok(stale.state === "Stale" && stale.readAt >= before);
});

test("a gzip file is read whatever its name, also behind a redirect", async (t) => {
  const body = jsonLines(packageBlobs("a"));
  const { host, stop } = await serve(({ url }, response) => {
    if (url === "/latest.json.gz") response.writeHead(302, { location: "/assets/1" }).end();
    else if (url === "/unpacked.gz") response.end(body);
    else if (url === "/twice.gz") response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(gzipSync(body)));
    else if (url === "/half.gz") response.end(gzipSync(body).subarray(0, 60));
    else response.end(gzipSync(body));
  });
  t.after(stop);
  for (const path of ["all.json.gz", "latest.json.gz", "unpacked.gz", "twice.gz"])
    assert.deepEqual((await readyIndex({ url: `http://${host}/${path}` })).packageNames(), ["a"], path);
  const half = await openCatalog({ name: "hub", location: { url: `http://${host}/half.gz` } });
  assert.ok(half.state === "Unavailable");
  assert.match(half.reason, /damaged or cut short/);
});

test("a url is fetched conditionally, and in full again once its index is gone", async (t) => {
  const server = await startCatalogd(packageBlobs("a"));
  t.after(server.stop);
  await readyIndex({ url: server.url });
  await readyIndex({ url: `${server.url}/api/v1/all` });
  rmSync(cachePath("catalogs-v1", "index"), { recursive: true });
  assert.ok((await readyIndex({ url: server.url })).package("a"));
  assert.deepEqual(server.statuses, [200, 304, 200]);
});

test("a url's login and ETag are used, and the login is never shown", async (t) => {
  const seen: unknown[] = [];
  const { host, stop } = await serve(({ headers }, response) => {
    seen.push(headers["if-none-match"]);
    if (headers.authorization !== `Basic ${btoa("me:p@ss")}`) response.writeHead(401).end();
    else if (headers["if-none-match"]) response.writeHead(304).end();
    else response.writeHead(200, { etag: '"1"' }).end(jsonLines(packageBlobs("a")));
  });
  t.after(stop);
  await readyIndex({ url: `http://me:p%40ss@${host}/all` });
  const registry = { credentials: { [host]: { username: "me", password: "p@ss" } } };
  assert.equal((await openCatalog({ name: "hub", location: { url: `http://${host}/all` }, registry })).state, "Ready");
  assert.deepEqual(seen, [undefined, '"1"']);
  await assert.rejects(readyIndex({ url: `http://me:canary@${host}/all?token=canary` }), /^(?!.*canary).*answers 401/s);
});

test("a download that breaks is repeated, and a page or half a catalog is refused", async (t) => {
  const body = jsonLines([...packageBlobs("a"), ...packageBlobs("b")]);
  let breaks = 1;
  const { host, stop } = await serve(({ url }, response) => {
    if (url === "/page") response.end("<html>Sign in</html>");
    else if (url === "/half") response.end(body.slice(0, 200));
    else if (breaks-- > 0) response.write(body.slice(0, body.indexOf("\n") + 1), () => response.destroy());
    else response.end(body);
  });
  t.after(stop);
  assert.deepEqual((await readyIndex({ url: `http://${host}/` })).packageNames(), ["a", "b"]);
  await assert.rejects(readyIndex({ url: `http://${host}/page` }), /not a catalog object/);
  await assert.rejects(readyIndex({ url: `http://${host}/half` }), /ends in the middle/);
});

test("catalogd's 404 is retried on new connections, and a plain file's is not", async (t) => {
  skipPauses(t);
  const sockets: unknown[] = [];
  const { host, stop } = await serve(({ url, socket }, response) => {
    if (!sockets.includes(socket)) sockets.push(socket);
    const isLeader = sockets.indexOf(socket) === 5;
    if (isLeader && url === "/catalogs/hub/api/v1/all") response.end(jsonLines(packageBlobs("a")));
    else response.writeHead(404).end();
  });
  t.after(stop);
  assert.deepEqual((await readyIndex({ url: `http://${host}/catalogs/hub` })).packageNames(), ["a"]);
  for (const [path, connections] of [
    ["catalogs/typo", 16],
    ["all.json", 1],
  ] as const) {
    sockets.length = 0;
    await assert.rejects(openCatalog({ name: "hub", location: { url: `http://${host}/${path}` } }), /answers 404/);
    assert.equal(sockets.length, connections);
  }
});

test("a gRPC catalog is read through HTTPS_PROXY, with its login", async (t) => {
  const server = await startGrpcCatalog(packageBlobs("a"));
  t.after(server.stop);
  const { host, tunnels } = await startTunnel(t, server.port);
  useEnv(t, { HTTPS_PROXY: `http://me:p%40ss@${host}` });
  assert.deepEqual((await readyIndex({ grpc: "catalog.test:50051" })).packageNames(), ["a"]);
  assert.deepEqual(tunnels, [["catalog.test:50051", `Basic ${btoa("me:p@ss")}`]]);
});

test("GRPC_PROXY comes first in either case, and NO_PROXY exempts", () => {
  const cases: [NodeJS.ProcessEnv, string][] = [
    [{ GRPC_PROXY: "http://a.test", HTTPS_PROXY: "http://b.test" }, "a.test:80"],
    [{ grpc_proxy: "a.test:3128", https_proxy: "http://b.test" }, "a.test:3128"],
    [{ https_proxy: "http://b.test:8080" }, "b.test:8080"],
    [{ GRPC_PROXY: "http://a.test", NO_PROXY: ".test" }, "catalog.test:1"],
    [{ HTTPS_PROXY: "socks5://b.test" }, "catalog.test:1"],
    [{ http_proxy: "http://b.test" }, "catalog.test:1"],
  ];
  for (const [env, dialled] of cases) assert.equal(routeTo("catalog.test:1", env).target, `dns:${dialled}`);
  assert.throws(() => routeTo("catalog.test:1", { GRPC_PROXY: "me:canary@a:port" }), /^(?!.*canary).*not a usable URL/);
});

test("a server without properties still tells what a bundle provides and requires", async (t) => {
  const server = await startGrpcCatalog(SAMPLE.blobs, { legacy: true });
  t.after(server.stop);
  const index = await readyIndex({ grpc: server.address });
  const types = (name: string) => index.package(name)!.bundles[0].properties.map(({ type }) => type);
  assert.deepEqual(types("gadgets"), ["olm.gvk.required", "olm.package", "olm.package.required"]);
  assert.deepEqual(types("widgets"), ["olm.gvk", "olm.package"]);
});

test("a listing that breaks off is not taken for a smaller catalog", async (t) => {
  const server = await startGrpcCatalog(SAMPLE.blobs, { breakWith: status.INTERNAL });
  t.after(server.stop);
  const opened = await openCatalog({ name: "hub", location: { grpc: server.address } });
  assert.ok(opened.state === "Unavailable");
  assert.match(opened.reason, /interrupted/);
});

test("a bundle carried inline can be loaded, also after the bundle cache was emptied or damaged", async (t) => {
  const large = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "large" }, data: { a: "a".repeat(4.5e6) } };
  const manifests = [...bundleFiles()].flatMap(([path, bytes]) =>
    path.startsWith("manifests") ? [load(String(bytes))] : [],
  );
  const carrying = (objects: unknown[]) =>
    packageBlobs(
      "widgets",
      ...objects.map((object) => ({ type: "olm.bundle.object", value: { data: btoa(JSON.stringify(object)) } })),
    ).map(({ image, ...blob }) => blob);
  const server = await startGrpcCatalog(carrying([...manifests, large]));
  t.after(server.stop);
  const directory = folder({ "a.json": jsonLines(carrying(manifests)) });
  for (const location of [{ directory }, { directory }, { grpc: server.address }]) {
    const { source } = (await readyIndex(location)).package("widgets")!.bundles[0];
    assert.equal((await loadBundle(source)).bundle.name, "widgets.v1.0.0");
    rmSync(cachePath("bundles-v1"), { recursive: true });
  }

  const reload = async () => loadBundle((await readyIndex({ directory })).package("widgets")!.bundles[0].source);
  const entry = cachePath("bundles-v1/content", (await reload()).bundle.digest.replace(":", "-"));
  writeFileSync(entry, "edited");
  assert.equal((await reload()).bundle.name, "widgets.v1.0.0");
  writeFileSync(entry, "rotten");
  utimesSync(entry, 1, 1);
  await assert.rejects(reload, /run again/);
  assert.equal((await reload()).bundle.name, "widgets.v1.0.0");
});

test("a warm folder loads no parser or client library", async () => {
  emptyCache();
  const locations = [
    { directory: folder({ "a.yaml": yaml(packageBlobs("widgets")) }) },
    { packagesDirectory: writePackages(folder(), [{}]) },
  ];
  for (const location of locations) await readyIndex(location);
  const script = `(async () => {
    const { openCatalog } = require(${JSON.stringify(join(__dirname, "../../../provider/catalog/open.js"))});
    for (const location of ${JSON.stringify(locations)})
      console.log((await openCatalog({ name: "hub", location })).index.package("widgets").name);
    console.log(Object.keys(require.cache).filter((path) => /js-yaml|grpc|undici|tar-stream/.test(path)).length);
  })()`;
  assert.equal(execFileSync(process.execPath, ["-e", script], { encoding: "utf8" }), "widgets\nwidgets\n0\n");
});
