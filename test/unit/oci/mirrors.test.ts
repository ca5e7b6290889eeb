import assert from "node:assert/strict";
import { join } from "node:path";
import { beforeEach, test, type TestContext } from "node:test";
import { mirrorSetsOf } from "../../../provider/catalog/mirror-sets.js";
import { openCatalog } from "../../../provider/catalog/open.js";
import { OlmError, UnavailableError } from "../../../provider/common/errors.js";
import { connectCluster } from "../../../provider/kube/cluster.js";
import { parseReference, readImageFiles } from "../../../provider/oci/index.js";
import { pullOrder } from "../../../provider/oci/mirrors.js";
import type { MirrorRule } from "../../../provider/oci/options.js";
import { readRegistriesConf } from "../../../provider/oci/registries-conf.js";
import type { PullOptions } from "../../../provider/oci/session.js";
import { fetchBundle } from "../../../provider/plan/bundles.js";
import { bundleFiles } from "../../support/bundles.js";
import { jsonLines } from "../../support/catalog-servers.js";
import { packageBlobs, useScratch } from "../../support/catalog-servers-suite.js";
import { skipPauses } from "../../support/network.js";
import { serve, startRegistry } from "../../support/registry.js";
import { selfSignedCertificate } from "../../support/registry-tls.js";

const { folder, emptyCache } = useScratch();
const DIGEST = `@sha256:${"a".repeat(64)}`;

const useConf = (text: string) => (process.env.CONTAINERS_REGISTRIES_CONF = join(folder({ conf: text }), "conf"));
const rulesIn = (text: string) =>
  readRegistriesConf({ platform: "linux", home: folder(), env: { CONTAINERS_REGISTRIES_CONF: useConf(text) } });
const orderOf = (image: string, ...lists: MirrorRule[][]) =>
  pullOrder(parseReference(image), lists).sources.map((source) => source.image.replace(DIGEST, "@"));

beforeEach(() => {
  emptyCache();
  useConf("");
  process.env.DOCKER_CONFIG = folder();
  process.env.REGISTRY_AUTH_FILE = join(folder(), "auth.json");
});

async function registryFor(t: TestContext, tls?: { key: string; cert: string }) {
  const registry = await startRegistry(tls);
  t.after(registry.stop);
  return registry;
}

/** An API server that has only mirror sets, one of each kind. */
async function openShift(t: TestContext, spec: object, status = 200) {
  const kinds = ["ImageDigestMirrorSet", "ImageTagMirrorSet"];
  const resources = kinds.map((kind) => ({ resource: `${kind.toLowerCase()}s`, responseKind: { kind } }));
  const group = { metadata: { name: "config.openshift.io" }, versions: [{ version: "v1", resources }] };
  const requests: unknown[] = [];
  const { host, stop } = await serve(({ url = "" }, response) => {
    requests.push(url);
    const isList = url.includes("mirrorsets");
    const items = isList ? [{ metadata: { name: "site" }, spec }] : url === "/apis" ? [group] : [];
    response.writeHead(isList ? status : 200, { "content-type": "application/json" }).end(JSON.stringify({ items }));
  });
  t.after(stop);
  const kubeconfig = JSON.stringify({ clusters: [{ name: "c", cluster: { server: `http://${host}` } }] });
  return { cluster: connectCluster({ kubeconfig, cluster: "c" }), requests };
}

test("registries.conf gives mirrors in order and then the source, by the longest prefix", async () => {
  const text = `
    [[registry]]
    location = "a.test"
    mirror = [{ location = "tags.test", pull-from-mirror = "tag-only" }, { location = "m.test/a/" }]
    [[registry]]
    prefix = "a.test/team"
    location = "moved.test/team"
    mirror-by-digest-only = true
    mirror = [{ location = "digests.test" }]
    [[registry]]
    prefix = "*.b.test"
    blocked = true
    mirror = [{ location = "m.test/b" }]
    [[registry]]
    location = "docker.io/library"
    mirror = [{ location = "m.test/hub" }]`;
  const rules = await rulesIn(`\uFEFF${text.replaceAll("\n", "\r\n")}`);
  const cases: [string, string[]][] = [
    ["a.test/teams:v1", ["tags.test/teams:v1", "m.test/a/teams:v1", "a.test/teams:v1"]],
    [`a.test/app:v1${DIGEST}`, ["m.test/a/app@", "tags.test/app@", "a.test/app@"]],
    ["a.test/team/app:v1", ["moved.test/team/app:v1"]],
    [`a.test/team/app${DIGEST}`, ["digests.test/app@", "moved.test/team/app@"]],
    ["a.test:5000/app:v1", ["a.test:5000/app:v1"]],
    ["x.y.b.test/app:v1", ["m.test/b/app:v1"]],
    ["b.test/x.b.test/app:v1", ["b.test/x.b.test/app:v1"]],
    ["app", ["m.test/hub/app:latest", "docker.io/library/app:latest"]],
  ];
  for (const [image, expected] of cases) assert.deepEqual(orderOf(image, rules), expected);
  const cluster = [{ origin: "set", prefix: "a.test", mirrors: [{ location: "c.test" }], blocked: true }];
  assert.deepEqual(orderOf(`a.test/team/app${DIGEST}`, cluster, rules), ["c.test/team/app@", "digests.test/app@"]);
  for (const faulty of ["[[registry]\n", "[[registry]]\nblocked = true", '[[registry]]\nprefix = "a"\nmirror = [{}]'])
    await assert.rejects(rulesIn(faulty), /conf can't be read as a registries.conf.*Correct it/s);
});

test("registries.conf of version 1 is read, and a value of the wrong type is refused", async () => {
  const rules = await rulesIn(
    '[registries.insecure]\nregistries = ["localhost:1"]\n[registries.block]\nregistries = ["localhost:2"]',
  );
  assert.deepEqual(pullOrder(parseReference("localhost:1/a:1"), [rules]).sources, [
    { image: "localhost:1/a:1", insecure: true },
  ]);
  assert.deepEqual(orderOf("localhost:2/a:1", rules), []);
  const table = '[[registry]]\nlocation = "localhost:1"\n';
  const cases: [string, RegExp][] = [
    [`${table}blocked = "true"`, /registry\[0\]\.blocked must be true or false/],
    [`${table}[registry.mirror]\nlocation = "localhost:2"`, /registry\[0\]\.mirror must be a list/],
    [`${table}[[registry.mirror]]\nlocation = "localhost:2"\npull-from-mirror = "digest"`, /pull-from-mirror must be/],
  ];
  for (const [text, message] of cases) await assert.rejects(rulesIn(text), message);
});

test("the user's registries.conf hides the system's, and drop-ins follow by name", async () => {
  const table = (prefix: string, location: string) => `[[registry]]\nprefix = "${prefix}"\nlocation = "${location}"\n`;
  const home = folder({
    ".config/containers/registries.conf": table("a", "user") + table("b", "user"),
    ".config/containers/registries.conf.d/1.conf": table("b", "user-1") + table("c", "user-1"),
    ".config/containers/registries.conf.d/3.conf.bak": table("a", "backup"),
  });
  const system = folder({
    "registries.conf": table("d", "system"),
    "registries.conf.d/1.conf": table("e", "system-1"),
    "registries.conf.d/2.conf": table("c", "system-2"),
  });
  const read = async (env: NodeJS.ProcessEnv) =>
    (await readRegistriesConf({ platform: "linux", env, home }, [system])).map((rule) => rule.source?.location);
  assert.deepEqual(await read({}), ["user", "user-1", "system-2"]);
  assert.deepEqual(await read({ XDG_CONFIG_HOME: folder() }), ["system", "system-1", "system-2"]);
});

test("a mirror that is down, lacks the image or damages it gives way to the next, and at last to the source", async (t) => {
  skipPauses(t);
  const [source, down, empty, damaged] = await Promise.all([1, 2, 3, 4].map(() => registryFor(t)));
  const good = await registryFor(t, await selfSignedCertificate());
  const image = { layers: [{ file: "content" }] };
  const [pushed] = await Promise.all([source, damaged, good].map((one) => one.push("app:v1", image)));
  damaged.content.set(pushed.layers[0].digest, Buffer.from("x".repeat(pushed.layers[0].size)));
  down.intercept = (_request, response) => response.writeHead(503).end();
  const pull = async (mirrors: { host: string }[], blocked = false, options: PullOptions = {}) => {
    emptyCache();
    const list = mirrors.map(({ host }) => `{ location = "${host}", insecure = true }`).join();
    useConf(`[[registry]]\nlocation = "${source.host}"\nblocked = ${blocked}\nmirror = [${list}]`);
    return String((await readImageFiles(pushed.image, options, () => true)).files.get("file"));
  };
  assert.equal(await pull([down, empty, damaged, good]), "content");
  const mistake = (error: Error) =>
    error instanceof OlmError &&
    !(error instanceof UnavailableError) &&
    /has no tag.*conf forbids/s.test(error.message);
  await assert.rejects(pull([empty], true), mistake);
  await assert.rejects(pull([empty, down], true), UnavailableError);
  await assert.rejects(pull([good], false, { registry: { mirrors: { [source.host]: empty.host } } }), /has no tag/);
  assert.deepEqual(source.requests, []);
  assert.equal(await pull([empty]), "content");
  assert.equal(source.requests.length, 4);
});

test("a cluster's mirror sets serve catalogs and bundles, under their original names", async (t) => {
  const [source, mirror] = [await registryFor(t), await registryFor(t)];
  const labels = { "operators.operatorframework.io.index.configs.v1": "/configs" };
  await mirror.push("tags/hub:v1", { labels, layers: [{ "configs/all.json": jsonLines(packageBlobs("a")) }] });
  const { digest } = await mirror.push("digests/bundle:v1", { layers: [[...bundleFiles()]] });
  const entry = (path: string) => ({
    source: source.host,
    mirrors: [`${mirror.host}/${path}`],
    mirrorSourcePolicy: "NeverContactSource",
  });
  const spec = {
    imageDigestMirrors: [entry("digests"), { source: `${source.host}/bundle` }],
    imageTagMirrors: [entry("tags")],
  };
  const { cluster, requests } = await openShift(t, spec);

  const opened = await openCatalog({ name: "hub", location: { image: `${source.host}/hub:v1` } }, { cluster });
  assert.deepEqual("index" in opened && opened.index.packageNames(), ["a"]);
  const fetch = (image: string, from = cluster) =>
    fetchBundle({ package: "widgets", options: {}, catalogs: [], clusterMirrors: mirrorSetsOf(from) }, { image });
  const pinned = `${source.host}/bundle@${digest}`;
  assert.equal((await fetch(pinned)).image, pinned);
  requests.length = 0;
  await fetch(pinned);
  assert.deepEqual(requests, []);
  await assert.rejects(
    fetch(`${source.host}/bundle:v1`),
    /tags\/bundle has no tag.*ImageDigestMirrorSet site forbids/s,
  );
  assert.deepEqual(source.requests, []);

  await assert.rejects(fetch(`${source.host}/bundle:v1`, (await openShift(t, spec, 403)).cluster), /has no tag/);
  assert.equal(source.requests.length, 2);
});
