import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { graphOf } from "../../cli/graph.js";
import { settle } from "../../components/inputs.js";
import { fitsWildcards } from "../../provider/bundle/render/patches.js";
import { BlobReader } from "../../provider/catalog/blobs.js";
import { cachePath } from "../../provider/common/cache.js";
import { leaseCacheForHours } from "../../provider/common/cache-eviction.js";
import { INPUT_LIMITS } from "../../provider/common/limits.js";
import { forDiff } from "../../provider/common/printable.js";
import { parseYamlDocuments } from "../../provider/common/yaml.js";
import { amountOf } from "../../provider/k8s/quantity.js";
import { readManifests } from "../../provider/manifests/index.js";
import { readImageFiles } from "../../provider/oci/index.js";
import { parseLock } from "../../provider/plan/lock.js";
import { postRender } from "../../provider/plan/post-render.js";
import { bundleFiles, crd, readBundle, writeBundle } from "../support/bundles.js";
import { jsonLines } from "../support/catalog-servers.js";
import { catalogPackage, needsPackage } from "../support/catalogs.js";
import { startRegistry } from "../support/registry.js";
import { folder, terminalWith } from "./cli/terminal.js";
import { GROUP, joined, SOURCE, SUBSCRIPTION } from "./manifests/samples.js";
import { asSet, failure, one, run, said } from "./resolve/helpers.js";

const cli = terminalWith(folder);
const TOO_MANY = /over the limit of 2,000,000 keys and values/;
const DEEP = `${"[".repeat(10_000)}${"]".repeat(10_000)}`;
const configMap = (name: string, rest = "") => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n${rest}`;
const bundleWith = (files: [string, string | Buffer][]) =>
  readBundle(
    new Map([...bundleFiles(), ...files.map(([name, data]) => [`manifests/${name}`, Buffer.from(data)] as const)]),
  );
const versions = (count: number) => Array.from({ length: count }, (_, minor) => `1.${minor}.0`);

function folderOf(files: Record<string, string | Buffer>) {
  const root = mkdtempSync(join(folder, "files-"));
  for (const [path, data] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), data);
  }
  return root;
}

function doubling(times: number, leaf: string) {
  const lines = Array.from({ length: times }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
  return [`a0: &a0 ${leaf}`, ...lines].join("\n");
}

test("the files of a bundle, a catalog and a fromYaml share one budget for aliases", async () => {
  const text = configMap("big", doubling(12, "x".repeat(1000)));
  const files = Array.from({ length: 30 }, (_, n): [string, string] => [`${n}.yaml`, text]);
  assert.equal(bundleWith(files.slice(0, 1)).objects.length, 1);
  assert.match(
    failure(() => bundleWith(files)).message,
    /^manifests\/\d+\.yaml: its aliases expand to more than 16 MiB/,
  );
  const { findings } = readManifests(files.map(([name]) => ({ name, text })));
  assert.ok(findings.some(({ message }) => message.includes("aliases expand")));
  let values = 0;
  for await (const parsed of new BlobReader().read([Buffer.from(`${text}\n---\n`.repeat(30))], "f"))
    values += Number("value" in parsed);
  assert.equal(values, 2);
});

test("too many values are refused before they are built", async () => {
  const many = `[${"{},".repeat(INPUT_LIMITS.values + 10)}{}]`;
  assert.throws(() => bundleWith([["many.json", `{"items":${many}}`]]), TOO_MANY);
  assert.throws(() => parseLock(many), TOO_MANY);
  assert.throws(() => parseYamlDocuments(doubling(21, "1"), "f"), TOO_MANY);
  assert.throws(() => parseYamlDocuments(`[${"a,".repeat(INPUT_LIMITS.values * 2)}}`, "f"), TOO_MANY);
  const { value } = await new BlobReader().read([Buffer.from(`{"a":${many}}`)], "f").next();
  assert.match(value.fault, TOO_MANY);
});

test("a lock and a --config are measured before they are read", async () => {
  const path = join(folderOf({ large: "" }), "large");
  truncateSync(path, 100_000_000);
  assert.match((await cli("update", "--lock", path)).stderr, /is larger than 32 MiB/);
  assert.match((await cli("render", "a", "--config", `@${path}`)).stderr, /is larger than 32 MiB/);
});

test("an image's paths are limited, and empty documents count towards a catalog's limit", async (t) => {
  const registry = await startRegistry();
  t.after(registry.stop);
  for (const path of [`${"a/".repeat(100_000)}b`, `${"a/".repeat(201)}b`]) {
    const { pinned } = await registry.push("a:1", { layers: [{ [path]: "" }] });
    await assert.rejects(
      readImageFiles(pinned, {}, () => true),
      /path over the limit of 4096 characters or 200 folders/,
    );
  }
  let chunks = 0;
  function* endless() {
    for (; ; chunks++) yield Buffer.from("---\n".repeat(100_000));
  }
  await assert.rejects(new BlobReader().read(endless(), "f").next(), /over the limit of 1000000 objects/);
  assert.equal(chunks, 10);
});

test("deep and cyclic values are refused by name", async () => {
  for (const name of ["alm-examples", "olm.properties", "operatorframework.io/suggested-namespace-template"]) {
    const edit = (csv) => void (csv.metadata.annotations = { [name]: DEEP });
    const directory = writeBundle(mkdtempSync(join(folder, "deep-")), { edit });
    assert.match((await cli("render", "--bundle", directory)).stderr, /The annotation \S+ nests deeper than 200/);
  }
  const cyclic: any = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } };
  cyclic.data = { one: cyclic, other: cyclic };
  for (const lock of [DEEP, cyclic]) assert.throws(() => parseLock(lock), /lock nests deeper than 200/);
  for (const value of [cyclic, { spec: JSON.parse(DEEP) }]) {
    await assert.rejects(
      settle({ patches: [{ patch: value }] }),
      (error: Error) =>
        pulumi.RunError.isInstance(error) && /^patches\[0]\.patch.* contains itself, or nests/.test(error.message),
    );
    const { findings } = postRender(() => [value], [], { package: "a", version: "1.0.0", namespace: "a" });
    assert.match(findings[0]?.message ?? "", /postRender returned an object that contains itself, or nests deeper/);
  }
});

test("a chain of dependencies names what its end lacks, however many versions lead there", () => {
  const needing = (name: string, needed: string, range?: string) =>
    catalogPackage(
      name,
      versions(50).map((version, n) => ({ version, properties: [needsPackage(needed, range ?? `>=0.${n}.0`)] })),
    );
  const chain = [needing("app", "b"), needing("b", "c"), needing("c", "d")];
  // Without learning from failures, either takes 50^4 tries and ends at the search's limit.
  const missing = failure(() => run([...chain, needing("d", "missing", ">=1.0.0")], { app: {} }, asSet));
  assert.match(missing.message, /^app 1.49.0 needs b .*; d 1.49.0 needs missing >=1.0.0, which is not installed/);
  const held = [...chain, needing("d", "held", ">=2.0.0"), catalogPackage("held", ["1.0.0", "2.0.0"])];
  const conflict = failure(() => run(held, { app: {}, held: { version: "1.0.0" } }, asSet));
  assert.match(conflict.message, /d 1.49.0 needs held >=2.0.0, but held would be at 1.0.0/);
});

test("a graph that is shown as text has no edge for each version in a skipRange", () => {
  const pkg = catalogPackage(
    "a",
    versions(300).map((version) => ({ version, skipRange: `<${version}` })),
  );
  assert.equal(graphOf(pkg, pkg.channels[0]!).edges.length, 299);
  assert.equal(graphOf(pkg, pkg.channels[0]!, true).edges.length, (300 * 299) / 2);
});

test("fromYaml looks for a file's lines once, however many objects it skips", (t) => {
  const text = joined(SOURCE, GROUP, SUBSCRIPTION, ...versions(500).map((_, n) => configMap(`c${n}`)));
  const scans = [t.mock.method(String.prototype, "matchAll"), t.mock.method(String.prototype, "split")];
  const { findings } = readManifests([{ name: "f", text }], undefined, () => "skip");
  const scanned = scans.flatMap(({ mock }) => mock.calls.map((call) => String(call.this))).join("").length;
  t.mock.restoreAll();
  assert.equal(findings.at(-1)?.message, "f:2020:1: ConfigMap c499 is not applied: otherObjects skips it.");
  assert.ok(scanned < 3 * text.length, `${scanned} characters`);
});

test("a quantity and a patch's target never backtrack", () => {
  assert.equal(amountOf(`${"1".repeat(1_000_000)}x`), NaN);
  assert.equal(fitsWildcards(`${"*a".repeat(30)}*b`, "a".repeat(253)), false);
});

test("bytes that aren't UTF-8 are refused, and an editor's leftovers are passed over", async () => {
  const latin1 = Buffer.from(configMap("a", "data: {city: Zürich}"), "latin1");
  assert.throws(() => bundleWith([["a.yaml", latin1]]), /manifests\/a\.yaml: .* isn't UTF-8\. Save it as UTF-8/);
  const binary = Buffer.from([0xd0, 0xcf, 0, 0x11]);
  const leftovers = ["Thumbs.db", "desktop.ini", "#a.yaml#", "a.yaml:Zone.Identifier"];
  assert.equal(bundleWith(leftovers.map((name) => [name, binary])).digest, bundleWith([]).digest);

  const catalog = jsonLines([
    { schema: "olm.package", name: "a", defaultChannel: "stable", description: "Zürich" },
    { schema: "olm.channel", name: "stable", package: "a", entries: [{ name: "a.v1" }] },
    {
      ...{ schema: "olm.bundle", name: "a.v1", package: "a", image: "localhost/a:1" },
      properties: [{ type: "olm.package", value: { packageName: "a", version: "1.0.0" } }],
    },
  ]);
  const graph = (files: Record<string, string | Buffer>) => cli("show", "a", "--graph", "text", "-c", folderOf(files));
  const backups = ["a/catalog.yaml", "a/catalog.yaml~", "a/catalog.yaml.bak", "a/.catalog.yaml.swp"];
  assert.equal((await graph(Object.fromEntries(backups.map((path) => [path, catalog])))).stdout, "1.0.0\n");
  assert.match(
    (await graph({ "all.json": `[${String(catalog).trim().replaceAll("\n", ",")}]` })).stderr,
    /it is a list/,
  );
  assert.match((await graph({ "all.json": `// ours\n${String(catalog)}` })).stderr, /starts with #/);
  assert.match((await graph({ "a/catalog.yaml": Buffer.from(String(catalog), "latin1") })).stderr, /isn't UTF-8/);
});

test("others' text can't act on a terminal, or start a line of its own", () => {
  assert.deepEqual(forDiff({ "Role \u001b[2J\nx": "\u001b[2J\ta\r\nb\n\r<{%fg 1%}>" }), {
    "Role \\u001b[2J\\u000ax": "\\u001b[2J\ta\r\nb\n\\u000d<{ %fg 1%}>",
  });
  const pkg = catalogPackage("a", [{ version: "1.0.0", deprecation: "Old.\nerror: run this" }]);
  assert.equal(said(one(pkg)), "warning: a 1.0.0 is deprecated: Old. error: run this");
});

test("render leaves out the fields that kubectl would reject, and names them", async () => {
  const edit = ({ spec }) => {
    const pod = spec.install.spec.deployments[0].spec.template.spec;
    Object.assign(pod, { hostUsers: false, securityContext: { allowPrivilegeEscalation: false, runAsUser: 1 } });
  };
  const schema = {
    type: "object",
    properties: { anyName: { type: "string", "x-kubernetes-int-or-string": true, typ: 1 } },
  };
  const directory = writeBundle(mkdtempSync(join(folder, "misplaced-")), { edit, crds: [crd({ schema })] });
  const { stderr, json } = await cli("render", "--bundle", directory, "--json");
  const pod = json().find(({ kind }) => kind === "Deployment").spec.template.spec;
  assert.deepEqual([pod.hostUsers, pod.securityContext], [false, { runAsUser: 1 }]);
  assert.deepEqual(stderr.match(/(?<=has the field )\S+(?=,)/g), [
    ".spec.versions[0].schema.openAPIV3Schema.properties.anyName.typ",
    ".spec.template.spec.securityContext.allowPrivilegeEscalation",
  ]);
});

test("the inline runs of one process share a lease on the cache", (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  for (let runs = 0; runs < 20; runs++) leaseCacheForHours();
  assert.equal(readdirSync(cachePath("runs")).length, 1);
});
