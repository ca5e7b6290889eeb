import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { COMMANDS } from "../../../cli/commands.js";
import { FLAGS } from "../../../cli/flags.js";
import { locationOf } from "../../../cli/locations.js";
import { checkout } from "../../../sandbox/checkout.js";
import { bundleFiles, writePackages } from "../../support/bundles.js";
import { jsonLines, startCatalogd, startGrpcCatalog } from "../../support/catalog-servers.js";
import { serve, startRegistry } from "../../support/registry.js";
import { folder, terminalWith } from "./terminal.js";

const packages = writePackages(join(folder, "packages"), [{}]);
const cli = terminalWith(packages);

const blobs = (image: string) => [
  { schema: "olm.package", name: "widgets", defaultChannel: "stable" },
  { schema: "olm.channel", package: "widgets", name: "stable", entries: [{ name: "widgets.v2.0.0" }] },
  {
    schema: "olm.bundle",
    package: "widgets",
    name: "widgets.v2.0.0",
    image,
    properties: [{ type: "olm.package", value: { packageName: "widgets", version: "2.0.0" } }],
  },
];
const fileBased = join(folder, "file-based");
mkdirSync(fileBased);
writeFileSync(join(fileBased, "catalog.json"), jsonLines(blobs("localhost/never-pulled:1")));

test("the program has a shebang, prints its version and sets its exit status", () => {
  const { bin, version } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  const main = join(checkout, bin["pulumi-olm"]);
  assert.match(readFileSync(main, "utf8"), /^#!\/usr\/bin\/env node\n/);
  assert.equal(execFileSync(process.execPath, [main, "--version"]).toString(), `${version}\n`);
  assert.throws(() => execFileSync(process.execPath, [main], { stdio: "pipe" }), { status: 2 });
});

test("help names every command, and the manual every flag", async () => {
  const general = await cli("--help");
  for (const [name, { flags }] of COMMANDS) {
    assert.match(general.stdout, new RegExp(`^  ${name} `, "m"));
    const { status, stdout } = await cli(name, "--nonsense", "-h");
    assert.equal(status, 0);
    for (const flag of flags) assert.ok(stdout.includes(`--${flag}`), flag);
  }
  const manual = readFileSync(join(checkout, "docs/cli.md"), "utf8");
  for (const flag of Object.keys(FLAGS)) assert.ok(manual.includes(`--${flag}`), flag);
});

test("wrong usage exits with 2, says why, and prints nothing to stdout", async () => {
  const cases: [string[], RegExp][] = [
    [["serch"], /Did you mean "search"/],
    [["constructor"], /no command "constructor"/],
    [["show"], /Name a package/],
    [["show", "a", "b"], /only one package/],
    [["show", "widgets", "--graph", "dot", "--chanel=x"], /one of text, mermaid[^]*Did you mean "--channel"/],
    [["show", "widgets", "--channel", "--json"], /--channel needs a value/],
    [["show", "widgets", "--channel=a", "--channel=b"], /only once/],
    [["show", "widgets", "--version", "one"], /one/],
    [["search", "--json=no"], /takes no value/],
    [["search", "--catalog="], /--catalog needs a value/],
    [["search", "--registry-mirror", "x"], /from=to/],
    [["search", "--catalog-source", "x"], /namespace\/name/],
    [["render", "widgets", "--bundle", packages], /either a package or --bundle/],
    [["render", "widgets", "--config", "{a:1}"], /not JSON/],
    [["render", "widgets", "-n", "No_Good"], /--namespace/],
    [["images", "a", "b", "--config", "{}"], /Say which package each --config is for/],
    [["images", "a", "b", "--config", "c={}"], /--config is for c, but the packages are a, b/],
    [["render", "a", "--config", "{}", "--config", "a={}"], /given twice for a/],
    [["images", "a", "b", "--version", "1"], /one package only/],
  ];
  for (const [args, message] of cases) {
    const { status, stdout, stderr } = await cli(...args);
    assert.deepEqual({ status, stdout }, { status: 2, stdout: "" }, args.join(" "));
    assert.match(stderr, message);
  }
});

test("--catalog tells the kind from the value", () => {
  const kinds = {
    image: ["quay.io/a/b:latest", "localhost:5000/catalog", "registry:5000/a", `a.example/b@sha256:${"0".repeat(64)}`],
    url: ["https://a.example/catalogs/b"],
    grpc: ["localhost:50051", "127.0.0.1:50051", "[::1]:50051"],
    directory: [fileBased],
    packagesDirectory: [packages],
  };
  for (const [kind, values] of Object.entries(kinds))
    for (const value of values) assert.deepEqual(locationOf("catalog", value), { [kind]: value });
  for (const typo of ["catalgo", "./catalgo", "../my.catalog/x", "my/catalgo"])
    assert.throws(() => locationOf("catalog", typo), /There is no folder/);
  assert.throws(() => locationOf("catalog", join(fileBased, "catalog.json")), /is a file/);
  assert.throws(() => locationOf("catalog", join(packages, "widgets")), /the folder above/);
  assert.throws(() => locationOf("catalog", join(packages, "widgets/1.0.0")), /--bundle/);
});

test("a flag beats the variable, and the first catalog beats the next", async () => {
  const version = async (...flags: string[]) =>
    (await cli("show", "widgets", "--graph", "text", ...flags)).stdout.trim();
  assert.equal(await version(), "1.0.0");
  assert.equal(await version("-c", fileBased), "2.0.0");
  assert.equal(await version("--directory", fileBased, "-c", packages), "2.0.0");
  assert.equal(await version("--packages-directory", packages, "-c", fileBased), "1.0.0");
});

test("catalogs whose names look alike stay apart, and a folder keeps its whole name", async (t) => {
  const folders = ["1.0.0", "3.0.0"].map((version) => writePackages(join(folder, `${version}@ci/all`), [{ version }]));
  const { host, stop } = await serve(({ url = "" }, response) =>
    response.end(jsonLines(blobs("localhost/never-pulled:1")).replaceAll("2.0.0", url.slice(-5))),
  );
  t.after(stop);
  const found = async (...catalogs: string[]) =>
    (await cli("search", "--json", ...catalogs.flatMap((catalog) => ["-c", catalog])))
      .json()
      .map(({ version, catalog }) => `${version} ${catalog}`);
  assert.deepEqual(await found(...folders, folders[0]), [`1.0.0 ${folders[0]}`, `3.0.0 ${folders[1]}`]);
  const url = `http://${host}/all`;
  assert.deepEqual(await found(`${url}?v=4.0.0`, `${url}?v=5.0.0`), [`4.0.0 ${url}`, `5.0.0 ${url} (2)`]);
});

test("catalogs on servers", async (t) => {
  const registry = await startRegistry();
  t.after(() => registry.stop());
  const bundle = await registry.push("widgets:2", { layers: [[...bundleFiles({ version: "2.0.0" })]] });
  const catalog = await registry.push("catalog:1", {
    layers: [{ "configs/catalog.json": jsonLines(blobs(bundle.image)) }],
    labels: { "operators.operatorframework.io.index.configs.v1": "/configs" },
  });
  const [catalogd, grpc] = await Promise.all([
    startCatalogd(blobs(bundle.image)),
    startGrpcCatalog(blobs(bundle.image)),
  ]);
  t.after(() => catalogd.stop());
  t.after(() => grpc.stop());

  await t.test("an outage of the bundle's registry leaves show what the catalog knows", async () => {
    registry.intercept = (_request, response) => response.writeHead(503, { "retry-after": "0" }).end();
    const [shown, searched] = await Promise.all([
      cli("show", "widgets", "-c", catalogd.url),
      cli("search", "-c", catalog.image),
    ]);
    registry.intercept = undefined;
    assert.deepEqual([shown.status, searched.status], [3, 3]);
    assert.match(shown.stdout, /stable \(default\) +2\.0\.0/);
    assert.match(shown.stderr, /permissions and config are missing/);
    assert.match(searched.stderr, /is unavailable/);
  });

  await t.test("images has the catalog and the bundle as they are spelt", async () => {
    const { stdout } = await cli("images", "widgets", "-c", catalog.image);
    assert.equal(stdout, `${catalog.image}\n${bundle.image}\nexample.com/widgets:v2.0.0\n`);
    assert.equal(
      (await cli("images", "--bundle", bundle.image)).stdout,
      `${bundle.image}\nexample.com/widgets:v2.0.0\n`,
    );
  });

  await t.test("gRPC, and a URL whose credentials stay out of the output", async () => {
    assert.match((await cli("search", "--grpc", grpc.address)).stdout, /widgets +2\.0\.0/);
    const { status, stdout, stderr } = await cli("show", "widgets", "-c", catalogd.url.replace("//", "//me:hunter2@"));
    assert.equal(status, 0, stderr);
    assert.ok(stdout.includes(`{ url: "${catalogd.url}" }`));
    assert.doesNotMatch(stdout + stderr, /hunter2/);
  });
});
