import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { bundleFiles } from "../../support/bundles.js";
import { jsonLines } from "../../support/catalog-servers.js";
import { packageBlobs } from "../../support/catalog-servers-suite.js";
import { serve, startRegistry } from "../../support/registry.js";
import { selfSignedCertificate } from "../../support/registry-tls.js";
import { folder, terminalWith } from "./terminal.js";

function fileWith(name: string, content: string) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** A catalog and its bundle behind a private CA. Tags are asked for on every run, so the cache hides no connection. */
async function setUp(t: TestContext) {
  const tls = await selfSignedCertificate();
  const registry = await startRegistry(tls);
  t.after(registry.stop);
  const bundle = await registry.push("widgets:1", { layers: [[...bundleFiles()]] });
  const blobs = packageBlobs("widgets");
  blobs[2].image = bundle.image;
  const catalog = await registry.push("catalog:1", {
    layers: [{ "configs/catalog.json": jsonLines(blobs) }],
    labels: { "operators.operatorframework.io.index.configs.v1": "/configs" },
  });
  const web = await serve((_request, response) => response.end(jsonLines(blobs)), tls);
  t.after(web.stop);
  const commands = [
    ["search"],
    ["show", "widgets"],
    ["render", "widgets"],
    ["images", "--bundle", bundle.image],
    ["show", "widgets", "--url", `https://${web.host}/all`],
  ];
  return { cli: terminalWith(catalog.image), ca: fileWith("ca.pem", tls.cert), registry, web, catalog, commands };
}

test("an untrusted certificate is refused, with the flags that would help", async (t) => {
  const { cli, commands } = await setUp(t);
  const otherCa = fileWith("other.pem", (await selfSignedCertificate()).cert);
  for (const flags of [[], ["--ca", otherCa], ["--insecure-host", "127.0.0.1:1"]])
    for (const command of commands) {
      const { status, stdout, stderr } = await cli(...command, ...flags);
      assert.deepEqual([status, stdout], [1, ""], [...command, ...flags].join(" "));
      assert.match(stderr, /is not trusted[^]*--ca <file> and .* --insecure-host <host>\. \[operation-failed\]\n$/);
    }
});

test("--ca and --insecure-host each reach catalogs and bundles", async (t) => {
  const { cli, ca, registry, web, commands } = await setUp(t);
  const waivers = [registry, web].flatMap(({ host }) => ["--insecure-host", host]);
  for (const flags of [["--ca", ca], waivers, ["--insecure-host", "127.0.0.1"]])
    for (const command of commands) {
      const { status, stdout, stderr } = await cli(...command, ...flags);
      assert.equal(status, 0, stderr);
      assert.match(stdout, /widgets/);
    }
});

test("the snippet reaches the registry as the command did", async (t) => {
  const { cli, ca, registry } = await setUp(t);
  const snippet = async (...flags: string[]) => (await cli("show", "widgets", "--json", ...flags)).json().snippet;
  const trusting = await snippet("--ca", ca);
  assert.match(trusting, /^import \* as fs from "node:fs";$/m);
  assert.ok(trusting.includes(`registry: { ca: fs.readFileSync(${JSON.stringify(ca)}, "utf8") }`), trusting);
  const waiving = await snippet("--insecure-host", registry.host);
  assert.ok(waiving.includes(`registry: { insecureHosts: ["${registry.host}"] }`), waiving);
  assert.doesNotMatch(waiving, /node:fs/);
});

test("a --ca file that is missing or holds no certificate is named", async (t) => {
  const { cli } = await setUp(t);
  for (const [path, reason] of [
    [join(folder, "absent.pem"), /The file of --ca can't be read: .*absent\.pem/],
    [fileWith("empty.pem", ""), /empty\.pem holds no PEM certificate/],
    [fileWith("binary.crt", "0\u0002"), /binary\.crt holds no PEM certificate/],
  ] as const) {
    const { status, stderr } = await cli("search", "--ca", path);
    assert.equal(status, 1);
    assert.match(stderr, reason);
  }
});

test("--registry-mirror is pulled from, and the original name is listed", async (t) => {
  const { cli, ca, registry } = await setUp(t);
  const flags = ["--ca", ca, "--registry-mirror", `localhost:1=${registry.host}`];
  const { stdout, stderr } = await cli("images", "--bundle", "localhost:1/widgets:1", ...flags);
  assert.equal(stdout, "example.com/widgets:v1.0.0\nlocalhost:1/widgets:1\n", stderr);
});

test("a slow pull shows its progress on stderr", async (t) => {
  const { cli, ca, registry, catalog } = await setUp(t);
  const [{ digest }] = catalog.layers;
  const layer = registry.content.get(digest)!;
  registry.intercept = ({ url }, response) =>
    url?.endsWith(digest) &&
    response.write(layer.subarray(0, 10), () => setTimeout(() => response.end(layer.subarray(10)), 1500));
  const { json, stderr } = await cli("search", "--json", "--ca", ca);
  assert.equal(json()[0].name, "widgets");
  assert.match(stderr, /^Pulling .*\/catalog: \d+ KiB of \d+ KiB$/m);
});
