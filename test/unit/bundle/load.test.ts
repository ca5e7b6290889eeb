import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  cachedBundle,
  loadBundle,
  readBundleDirectory,
  readBundleSummary,
  storeBundle,
} from "../../../provider/bundle/load.js";
import { INPUT_LIMITS } from "../../../provider/common/limits.js";
import { parseYamlDocuments } from "../../../provider/common/yaml.js";
import { bundleFiles, bundleOf, crd, readBundle, writeBundle } from "../../support/bundles.js";
import { startRegistry } from "../../support/registry.js";
import { object } from "./rendered.js";

const root = mkdtempSync(join(tmpdir(), "load-"));
process.env.PULUMI_OLM_CACHE = join(root, "cache");
after(() => rmSync(root, { recursive: true }));

const folder = (options = {}) => writeBundle(mkdtempSync(join(root, "bundle-")), options);
const withFiles = (more) =>
  readBundle(
    new Map([
      ...bundleFiles(),
      ...Object.entries<string>(more).map(([path, text]) => [path, Buffer.from(text)] as const),
    ]),
  );

test("the digest is of the content, not of file names, encoding or syntax", () => {
  const files = [...bundleFiles({ crds: [crd()] })];
  const { digest } = readBundle(new Map(files));
  const resaved = (save) =>
    readBundle(
      new Map(files.map(([path, bytes], index) => [path.replace("/", `/${9 - index}`), save(bytes.toString())])),
    );
  assert.equal(
    resaved((text) => Buffer.from(`\uFEFF---\n${text}---\n`.replaceAll("\n", "\r\n"), "utf16le")).digest,
    digest,
  );
  assert.equal(
    resaved((text) => Buffer.from(JSON.stringify(parseYamlDocuments(text, "")[0], null, "\t"))).digest,
    digest,
  );
  assert.notEqual(bundleOf({ crds: [crd()], image: "other" }).digest, digest);
});

test("the digest never changes, since lock files hold it", () => {
  const csv = "kind: ClusterServiceVersion\nmetadata: {name: a}\nspec: {version: 1.0.0}";
  const annotations = "annotations: {operators.operatorframework.io.bundle.package.v1: a}";
  const files = new Map([
    ["manifests/a", Buffer.from(csv)],
    ["metadata/annotations.yaml", Buffer.from(annotations)],
  ]);
  assert.equal(readBundle(files).digest, "sha256:7f6d2fa01884057a4b0a27bbd21948a52f76be8fa59d411f5f35f047285f15c0");
});

test("properties are those that opm derives", () => {
  const constraint = { cel: { rule: "true" } };
  const gvk = (group, version, kind) => ({ group, version, kind });
  const { properties } = bundleOf({
    crds: [crd({ versions: ["v1", "v2"] })],
    apiServices: [{ ...gvk("m.io", "v1", "M"), name: "ms" }],
    dependencies: [
      { type: "olm.package", value: { packageName: "db", version: ">=1.0.0" } },
      { type: "olm.gvk", value: gvk("a.io", "v1", "A") },
      { type: "olm.label", value: { label: "fast" } },
      { type: "olm.constraint", value: constraint },
    ],
    properties: [{ type: "olm.label", value: { label: "mine" } }],
    annotations: { "olm.properties": '[{"type":"olm.maxOpenShiftVersion","value":"4.9"}]' },
    edit(csv) {
      csv.spec.customresourcedefinitions.required = [{ name: "as.a.io", version: "v1", kind: "A" }];
      csv.spec.apiservicedefinitions.required = [gvk("b.io", "v1", "B")];
    },
  });
  assert.deepEqual(
    properties.map(({ type, value }) => [type, value]),
    [
      ["olm.package", { packageName: "widgets", version: "1.0.0" }],
      ["olm.gvk", gvk("example.com", "v1", "Widget")],
      ["olm.gvk", gvk("example.com", "v2", "Widget")],
      ["olm.gvk", gvk("m.io", "v1", "M")],
      ["olm.gvk.required", gvk("a.io", "v1", "A")],
      ["olm.gvk.required", gvk("b.io", "v1", "B")],
      ["olm.package.required", { packageName: "db", versionRange: ">=1.0.0" }],
      ["olm.label.required", { label: "fast" }],
      ["olm.constraint", constraint],
      ["olm.maxOpenShiftVersion", "4.9"],
      ["olm.label", { label: "mine" }],
    ],
  );
});

test("untidy bundles are read by their content", () => {
  const bundle = withFiles({
    "manifests/.DS_Store": "\0",
    "manifests/list.txt": "kind: List\nitems:\n- {kind: Role, metadata: {name: r}}",
    "metadata/dependency.yml": "dependencies: [{type: olm.label, value: {label: x}}]",
    "metadata/README.md": "a: b: c",
  });
  assert.deepEqual(bundle.objects, [object("rbac.authorization.k8s.io/v1", "Role", "r")]);
  assert.equal(bundle.properties.at(-1)?.type, "olm.label.required");
  const odd = bundleOf({
    minKubeVersion: "",
    annotations: { "alm-examples": "[{", "pulumi-olm.dev/upgrade-readiness": '{"podAnnotation":"a"}' },
    edit(csv) {
      delete csv.apiVersion;
      csv.spec.version = "v1.2.3+4";
      csv.spec.installModes[0].type = "AllNamespace";
    },
  });
  assert.deepEqual(
    [odd.version, odd.minKubeVersion, odd.examples, odd.installModes, odd.upgradeReadiness],
    ["1.2.3+4", undefined, [], ["OwnNamespace", "SingleNamespace"], { podAnnotation: "a" }],
  );
});

test("a broken bundle is refused with every cause", async () => {
  assert.throws(
    () =>
      withFiles({ "manifests/a": "a: b: c", "manifests/b": "text", "manifests/c": "kind: Role", "manifests/d/e": "" }),
    /a, line 1.*\n.*b holds.*no kind.*\n.*no metadata.name.*\n.*subfolder/,
  );
  assert.throws(() => withFiles({ "manifests/a": "{kind: ClusterServiceVersion, metadata: {name: b}}" }), /several/);
  assert.throws(() => withFiles({ "manifests/a": "{kind: Thing, metadata: {name: b}}" }), /Thing b has no apiVersion/);
  assert.throws(() => withFiles({ "metadata/d.yaml": "dependencies: {a: b}" }), /must be a list/);
  assert.throws(
    () => withFiles({ "metadata/a.yaml": "annotations: {operators.operatorframework.io.bundle.mediatype.v1: helm}" }),
    /"helm"/,
  );
  assert.throws(() => bundleOf({ dependencies: [{ type: "olm.pakage", value: {} }] }), /Did you mean "olm.package"/);
  assert.throws(
    () => bundleOf({ dependencies: [{ type: "olm.package", value: { packageName: "a" } }] }),
    /has no version/,
  );
  assert.throws(() => bundleOf({ package: " ", version: "1.0" }), /names no package.*\n.*spec.version is "1.0"/);
  assert.throws(() => readBundle(new Map()), /no ClusterServiceVersion/);
  await assert.rejects(readBundleDirectory(root), /load-.*no manifests\/ folder/);
  await assert.rejects(readBundleDirectory(join(root, "absent")), /absent: It can't be read/);
  const large = join(folder(), "manifests", "large.yaml");
  writeFileSync(large, "");
  truncateSync(large, INPUT_LIMITS.fileBytes + 1);
  await assert.rejects(readBundleDirectory(join(large, "../..")), /large.yaml is larger than 32 MiB/);
});

test("a summary has the edges and every version of a CRD, without parsing its schema", async () => {
  const directory = folder({ replaces: "0.9.0", skips: ["0.8.0"], skipRange: "<1.0.0" });
  const versions =
    "  - name: v1\n    schema:\n      openAPIV3Schema:\n        not: valid: yaml\n\n        a: b\n  - name: v2\n";
  const head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.a.io}\n";
  writeFileSync(
    join(directory, "manifests/crd.yaml"),
    `${head}spec:\n  group: a.io\n  names: {kind: A}\n  versions:\n${versions}`,
  );
  const { replaces, skips, skipRange, properties } = await readBundleSummary(directory);
  assert.deepEqual([replaces, skips, skipRange], ["widgets.v0.9.0", ["widgets.v0.8.0"], "<1.0.0"]);
  assert.deepEqual(
    properties.slice(1).map(({ value }: any) => value.version),
    ["v1", "v2"],
  );
});

test("the cache follows edits and survives damage", async () => {
  const directory = folder();
  const first = await readBundleDirectory(directory);
  assert.deepEqual(await cachedBundle(first.digest), first);
  const shelf = join(root, "cache/bundles-v1/content");
  for (const entry of readdirSync(shelf)) truncateSync(join(shelf, entry), 200);
  assert.equal(await cachedBundle(first.digest), undefined);
  await assert.rejects(loadBundle({ cached: first.digest }), /not in the cache/);
  assert.deepEqual(await readBundleDirectory(directory), first);
  assert.equal((await readBundleDirectory(writeBundle(directory, { version: "2.0.0" }))).version, "2.0.0");
});

test("an inline bundle is stored with its catalog's properties", async () => {
  const manifests = [...bundleFiles()].filter(([path]) => path.startsWith("manifests/")).map(([, bytes]) => bytes);
  const required = { type: "olm.package.required", value: { packageName: "db", versionRange: "1.0.0" } };
  const { bundle } = await loadBundle({
    cached: await storeBundle("inline", manifests, [required, { type: "olm.bundle.object", value: {} }]),
  });
  assert.equal(bundle.package, "inline");
  assert.deepEqual(bundle.properties.slice(1), [required]);
});

test("an image reads like its folder, and once pinned needs no registry", async (t) => {
  const registry = await startRegistry();
  t.after(() => registry.stop());
  const files = [...bundleFiles({ version: "3.0.0" })];
  await registry.push("widgets:v3", { layers: [[...files, ["etc/hosts", "a: b: c"]]] });
  const loaded = await loadBundle({ image: `${registry.host}/widgets:v3` });
  assert.deepEqual(loaded.bundle, bundleOf({ version: "3.0.0" }));
  registry.requests.length = 0;
  assert.deepEqual(await loadBundle({ image: loaded.image ?? "" }), loaded);
  assert.deepEqual(registry.requests, []);

  const prefix = "operators.operatorframework.io.";
  await registry.push("widgets:labels", {
    layers: [files.slice(1).map(([path, bytes]): [string, Buffer] => [path.replace("manifests", "deploy"), bytes])],
    labels: { [`${prefix}bundle.package.v1`]: "labelled", [`${prefix}bundle.manifests.v1`]: "/deploy/" },
  });
  assert.equal((await loadBundle({ image: `${registry.host}/widgets:labels` })).bundle.package, "labelled");
  await registry.push("widgets:index", {
    layers: [{ "configs/a": "" }],
    labels: { [`${prefix}index.configs.v1`]: "/configs" },
  });
  await assert.rejects(loadBundle({ image: `${registry.host}/widgets:index` }), /a catalog, not a bundle/);
});
