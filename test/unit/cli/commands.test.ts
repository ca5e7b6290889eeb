import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { yamlText } from "../../../cli/yaml.js";
import { parseYamlDocuments } from "../../../provider/common/yaml.js";
import { crd, writePackages } from "../../support/bundles.js";
import { folder, terminalWith } from "./terminal.js";

const needs = (packageName: string) => [{ type: "olm.package", value: { packageName, version: ">=1.0.0" } }];
const HOSTILE = 'x\u001b[2J\u009b\u202e\u061c\u200e\u200f\u2067"]\nPermissions';

const packages = writePackages(join(folder, "packages"), [
  { version: "1.0.0" },
  { version: "1.1.0", replaces: "1.0.0" },
  {
    version: "1.2.0",
    replaces: "1.1.0",
    skips: ["1.0.5"],
    skipRange: "<1.2.0",
    crds: [crd()],
    clusterPermissions: [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }],
    edit: (csv) => (csv.spec.relatedImages = [{ image: "example.com/operand:1" }]),
  },
  {
    package: "gadgets",
    installModes: ["OwnNamespace"],
    dependencies: needs("widgets"),
    annotations: { description: "Works with widgets" },
    edit: (csv) =>
      Object.assign(csv.spec.install.spec.deployments[0].spec.template.spec.containers[0], {
        env: [
          { name: "RELATED_IMAGE_DB", value: "postgres:16" },
          { name: "IMAGE_PULL_POLICY", value: "Always" },
          { name: "ENDPOINT", value: "example.com:8080" },
        ],
        args: ["--agent-image=example.com/agent:2", "--proxy-image", "example.com/proxy:3", "--listen=localhost:80"],
      }),
  },
  { package: "orphan", dependencies: needs("absent") },
  {
    package: "hostile",
    annotations: { description: HOSTILE },
    skips: [HOSTILE],
    permissions: [{ apiGroups: [""], resources: [HOSTILE], verbs: ["get"] }],
    edit: (csv) => (csv.spec.relatedImages = [{ image: `a.example/b; ${HOSTILE}` }]),
  },
]);
const cli = terminalWith(packages);

test("search puts names before descriptions, and fails when nothing matches", async () => {
  const hits = (await cli("search", "WIDGET", "--json")).json();
  assert.deepEqual(
    hits.map(({ name, version }) => `${name} ${version}`),
    ["widgets 1.2.0", "gadgets 1.0.0"],
  );
  assert.match(
    (await cli("search", "works", "widgets")).stdout,
    /^NAME .*\ngadgets +1\.0\.0 +stable +Works with widgets\n$/,
  );
  assert.equal((await cli("search", "--json")).json().length, 4);
  const none = await cli("search", "wigdets", "--json");
  assert.deepEqual([none.status, none.json()], [1, []]);
  assert.match(none.stderr, /Did you mean "widgets"/);
});

test("show describes the latest version, or the one asked for", async () => {
  const { stdout } = await cli("show", "widgets");
  assert.match(stdout, /^widgets 1\.2\.0\n/);
  assert.match(stdout, /Install modes: +AllNamespaces, OwnNamespace, SingleNamespace/);
  assert.match(stdout, /1\.2\.0 +replaces 1\.1\.0; skips widgets\.v1\.0\.5; skipRange <1\.2\.0/);
  assert.match(stdout, /Permissions\n {2}\[secrets\] cluster: secrets: get\n/);
  assert.match(stdout, /Related images\n {2}example\.com\/operand:1\n/);
  const older = (await cli("show", "widgets", "--version", "~1.1", "--json")).json();
  assert.deepEqual([older.version, older.provides], ["1.1.0", []]);
  assert.deepEqual(older.channels, [{ name: "stable", versions: ["1.2.0", "1.1.0", "1.0.0"] }]);
  assert.deepEqual((await cli("show", "gadgets", "--schema")).json().required, ["watchNamespace"]);
  const missing = await cli("show", "widgets", "--channel", "beta");
  assert.equal(missing.status, 1);
  assert.match(missing.stderr, /stable/);
});

test("show draws the graph in Mermaid", async () => {
  const lines = (await cli("show", "widgets", "--graph", "mermaid")).stdout.trim().split(/\n */);
  const expected = [
    ...["flowchart BT", 'v0["1.2.0"]', 'v1["1.1.0"]', 'v2["1.0.0"]', 'v3["widgets.v1.0.5"]'],
    ...["v1 --> v0", "v3 -.->|skips| v0", "v2 --> v1", 'r0(["#60;1.2.0"]) -.->|skipRange| v0'],
  ];
  assert.deepEqual(lines, expected);
});

test("show draws a channel with two heads, and warns of it", async () => {
  const entries = [{ name: "w.1" }, { name: "w.2", replaces: "w.1" }, { name: "w.3", replaces: "w.1" }];
  const bundles = entries.map(({ name }, index) => ({
    ...{ schema: "olm.bundle", package: "widgets", name, image: "localhost/never-pulled:1" },
    properties: [{ type: "olm.package", value: { packageName: "widgets", version: `1.${index}.0` } }],
  }));
  const blobs = [
    { schema: "olm.package", name: "widgets", defaultChannel: "stable" },
    { schema: "olm.channel", package: "widgets", name: "stable", entries },
    ...bundles,
  ];
  const forked = join(folder, "forked");
  mkdirSync(forked);
  writeFileSync(join(forked, "catalog.json"), blobs.map((blob) => JSON.stringify(blob)).join("\n"));
  const { status, stdout, stderr } = await cli("show", "widgets", "--graph=text", "--catalog", forked);
  assert.deepEqual([status, stdout], [0, "1.2.0  replaces 1.0.0\n1.1.0  replaces 1.0.0\n1.0.0\n"]);
  assert.match(stderr, /warning: .* has 2 heads, w\.3 and w\.2.* \[catalog-package-invalid\]/);
  assert.equal((await cli("show", "widgets", "--graph=text", "--version=9", "--catalog", forked)).status, 1);
});

test("the snippet is a set where there are dependencies, with the config that is required", async () => {
  const constructed = async (name: string) => {
    const calls: string[] = [];
    const record = (type: string) =>
      function (...args: unknown[]) {
        calls.push(JSON.stringify([type, ...args]));
      };
    const olm = Object.fromEntries(["Catalog", "Extension", "ExtensionSet"].map((type) => [type, record(type)]));
    runInNewContext((await cli("show", name, "--json")).json().snippet.replace(/^import .*/, ""), { olm });
    return calls.map((call) => JSON.parse(call));
  };
  assert.deepEqual(await constructed("widgets"), [
    ["Catalog", "catalog", { packagesDirectory: packages }],
    ["Extension", "widgets", { catalogs: [{}], channel: "stable", version: "1.2.0", namespace: "widgets" }],
  ]);
  const gadgets = { channel: "stable", version: "1.0.0", namespace: "gadgets", config: { watchNamespace: "gadgets" } };
  assert.deepEqual((await constructed("gadgets"))[1], [
    "ExtensionSet",
    "gadgets",
    { catalogs: [{}], extensions: { gadgets } },
  ]);
});

test("render gives the same objects as YAML and as JSON, from a catalog and from a folder", async () => {
  const flags = ["-n", "apps", "--config", '{"watchNamespace":"apps"}', "--image-mirror", "example.com=m.example"];
  const objects = (await cli("render", "gadgets", ...flags, "--json")).json();
  const { stdout, stderr } = await cli("render", "--bundle", join(packages, "gadgets/1.0.0"), ...flags);
  assert.deepEqual(parseYamlDocuments(stdout, "output"), objects);
  assert.match(stderr, /warning: .*needs widgets/);
  const { metadata, spec } = objects.find(({ kind }) => kind === "Deployment");
  assert.equal(metadata.namespace, "apps");
  assert.equal(spec.template.metadata.annotations["olm.targetNamespaces"], "apps");
  assert.equal(spec.template.spec.containers[0].image, "m.example/gadgets:v1.0.0");
});

test("render names a key that its config gives twice", async () => {
  const file = join(folder, "twice.yaml");
  writeFileSync(file, "watchNamespace: a\n# Or:\nwatchNamespace: b\n");
  for (const [config, warning] of [
    ['{"watchNamespace":"a","watchNamespace":"b"}', /--config gives the key "watchNamespace" twice/],
    ['{"watchNamespace":"b","deploymentConfig":{"annotations":{"k":"1","\\u006b":"2"}}}', /the key "k" twice/],
    [`@${file}`, /twice\.yaml, line 3, gives the key "watchNamespace" twice/],
  ] as const) {
    const { stdout, stderr } = await cli("render", "widgets", "--config", config);
    assert.match(stderr, warning);
    assert.match(stdout, /olm.targetNamespaces: b/);
  }
});

test("escaped YAML reads back as it was", () => {
  const document = { "k\u200f": ["a\u061c\n\u202eb\n", { c: "\u2066" }] };
  assert.doesNotMatch(yamlText([document]), /\p{Bidi_Control}/u);
  assert.deepEqual(parseYamlDocuments(yamlText([document]), "output"), [document]);
});

test("render reads config from a file as Windows saves it, and refuses a wrong one", async () => {
  const file = join(folder, "config.yaml");
  writeFileSync(file, Buffer.from("\uFEFFwatchNamespace: other\r\n", "utf16le"));
  assert.match((await cli("render", "widgets", "--config", `@${file}`)).stdout, /olm.targetNamespaces: other/);
  const { status, stdout, stderr } = await cli("render", "widgets", "--config", '{"watchNamespce":"a"}');
  assert.deepEqual([status, stdout], [1, ""]);
  assert.match(stderr, /watchNamespce/);
  for (const [text, cause] of [
    ["", /config\.yaml is empty/],
    ['// ours\n{"watchNamespace":"other"}', /config\.yaml holds no object.*# for comments/],
  ] as const) {
    writeFileSync(file, text);
    assert.match((await cli("render", "widgets", "--config", `@${file}`)).stderr, cause);
  }
});

test("render has the OperatorCondition only on request", async () => {
  assert.doesNotMatch((await cli("render", "widgets")).stdout, /operator_?condition|name: widgets\.v1\.2\.0$/im);
  const full = await cli("render", "widgets", "--operator-condition");
  assert.match(full.stdout, /^kind: OperatorCondition$[^]*OPERATOR_CONDITION_NAME/m);
  assert.match(full.stderr, /--crds first/);
  const crds = (await cli("render", "widgets", "--operator-condition", "--crds", "--json")).json();
  assert.deepEqual(
    crds.map(({ metadata }) => metadata.name),
    ["operatorconditions.operators.coreos.com", "widgets.example.com"],
  );
});

test("strings that Go's YAML would read as something else stay strings", () => {
  const texts = "yes No y N on OFF 0644 0o17 0X1F 0B1 1_000 1e3 +.5 -.inf 1. ~ null << 2001-01-01 1:30".split(" ");
  const document = { values: texts, keys: Object.fromEntries(texts.map((text) => [text, 420])) };
  assert.deepEqual(parseYamlDocuments(yamlText([document]), "output"), [document]);
});

test("images covers dependencies and what the operator is told of, and warns of short lists", async () => {
  const { json, stderr } = await cli("images", "gadgets", "--json");
  assert.deepEqual(
    json().map(({ image, roles }) => `${image} ${roles}`),
    [
      "example.com/agent:2 referenced",
      "example.com/gadgets:v1.0.0 operator",
      "example.com/operand:1 related",
      "example.com/proxy:3 referenced",
      "example.com/widgets:v1.2.0 operator",
      "postgres:16 referenced",
    ],
  );
  assert.match(stderr, /^warning: gadgets\.v1\.0\.0 refers to postgres:16, .* outside its relatedImages[^\n]*\n$/);
  assert.doesNotMatch((await cli("images", "gadgets", "--no-dependencies")).stdout, /widgets/);
  const orphan = await cli("images", "orphan");
  assert.equal(orphan.stdout, "example.com/orphan:v1.0.0\n");
  assert.match(orphan.stderr, /images of dependencies are missing[^]*lists no relatedImages/);
});

test("a catalog's text can't steer the terminal or pose as a line of ours", async () => {
  const lines = [["search"], ["show"], ["show", "--graph=mermaid"], ["images"], ["render"]];
  for (const args of [...lines, ...lines.map((line) => [...line, "--json"])]) {
    const { status, stdout, stderr } = await cli(...args, "hostile");
    assert.equal(status, 0, stderr);
    assert.doesNotMatch(stdout + stderr, /(?!\n)[\p{Cc}\p{Bidi_Control}]/u, args.join(" "));
    assert.ok((stdout.match(/^Permissions/gm) ?? []).length <= 1);
  }
  assert.equal((await cli("images", "hostile")).stdout, "example.com/hostile:v1.0.0\n");
});
