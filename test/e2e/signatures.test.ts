import assert from "node:assert/strict";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { run } from "../../cli/run.js";
import { openCatalog } from "../../provider/catalog/open.js";
import { cacheEntries } from "../../provider/common/cache-eviction.js";
import { errorsOf } from "../../provider/model/findings.js";
import { renderAlone } from "../../provider/plan/standalone.js";
import { Driver } from "../../sandbox/driver.js";
import { pushCatalogOf, pushImage } from "../../sandbox/images.js";
import { bundleFiles, writeBundle } from "../support/bundles.js";
import { jsonLines } from "../support/catalog-servers.js";
import { bundleBlob, packageBlobs } from "../support/catalog-servers-suite.js";
import { startCosign, type Cosign, type KeyPair } from "../support/cosign.js";
import { startCraneRegistry, withReferrersApi } from "../support/crane-registry.js";
import { assertNoStackTrace, program, recordOn } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { chainOf } from "../support/scenario.js";
import { ISSUER, startSigstore } from "../support/sigstore.js";
import { Stack } from "../support/stack.js";
import { FakeCluster } from "../unit/plan/selecting.js";

const sandbox = useSandbox({ kubernetesPlugin: false });
let cosign: Cosign, key: KeyPair, otherKey: KeyPair;
before(async () => {
  cosign = await startCosign();
  [key, otherKey] = await Promise.all([cosign.keyPair(), cosign.keyPair()]);
});
after(() => cosign.stop());

const by = ({ publicKey }: KeyPair, more = {}) => ({ keys: [publicKey], ...more });
const emptyCache = () => (process.env.PULUMI_OLM_CACHE = sandbox.tempFolder("cache"));
const open = (image: string, verify?: object, more = {}) =>
  openCatalog({ name: "hub", location: { image }, verify, ...more });
const refusal = (image: string, why: string) => (error: Error) => {
  assert.ok(error.message.includes(image) && error.message.includes(why), error.stack);
  return true;
};

/** Versions 1.0.0, 2.0.0 and so on, each with a pod image of its own. Nothing is signed yet. */
async function publish(name: string, versions = 1, host = sandbox.registry) {
  const pods = await Promise.all(
    Array.from({ length: versions }, (_, at) => pushImage(host, `pods/${name}:v${at}`, new Map([[name, `${at}`]]), {})),
  );
  const root = sandbox.tempFolder(name);
  const sketches = chainOf(
    name,
    pods.map(({ reference }) => ({ image: reference })),
  );
  const folders = sketches.map((sketch) => writeBundle(mkdtempSync(join(root, "bundle-")), sketch));
  const catalog = await pushCatalogOf(host, folders, `catalogs/${name}:latest`);
  const opened: any = await open(catalog);
  const listed = opened.index.package(name).bundles.toSorted((a, b) => a.version.localeCompare(b.version));
  return { catalog, folders, bundles: listed.map(({ source }) => source.image) as string[], pods };
}

test("a catalog's verify covers its image and its bundles, however warm the cache", async () => {
  const { catalog, bundles } = await publish("alpha");
  const cluster = new FakeCluster();
  await cluster.one("alpha", [await open(catalog)]);
  for (const onUnavailable of ["hold", "skip", "useCache"])
    await assert.rejects(open(catalog, by(key), { onUnavailable }), refusal("catalogs/alpha@sha256:", "no signature"));

  await cosign.sign(catalog, key, "bundle");
  await assert.rejects(open(catalog, by(otherKey)), /Catalog "hub".*matches none of verify\.keys/);
  const [strict, lenient] = [await open(catalog, by(key)), await open(catalog, by(key, { bundles: false }))];
  await assert.rejects(cluster.one("alpha", [strict], { force: true }), refusal(bundles[0]!, "no signature"));
  await cluster.one("alpha", [lenient]);

  await cosign.sign(bundles[0]!, otherKey, "tag");
  await cluster.one("alpha", [lenient], { verify: by(otherKey) });
  await assert.rejects(cluster.one("alpha", [strict], { verify: by(otherKey) }), refusal(bundles[0]!, "matches none"));
});

test("every hop is checked, and so is what is installed, be it from a catalog, a lock or a bundle", async () => {
  const { catalog, bundles } = await publish("beta", 3);
  const [catalogs, cluster, verify] = [[await open(catalog)], new FakeCluster(), by(key)];
  await cluster.install(cluster.one("beta", catalogs, { version: "1.0.0" }));
  const unsigned = refusal(bundles[0]!, "no signature");
  await assert.rejects(cluster.one("beta", catalogs, { verify }), unsigned);
  await assert.rejects(cluster.one("beta", [], { verify, lock: cluster.locks.lock }), unsigned);
  await assert.rejects(cluster.one("beta", [], { verify, bundle: { image: bundles[0]! } }), unsigned);
  await assert.rejects(cluster.set({ beta: {} }, catalogs, { verify }), unsigned);

  await cosign.sign(catalog, key, "tag");
  await assert.rejects(cluster.one("beta", [await open(catalog, verify)], { lock: cluster.locks.lock }), unsigned);
  const down = {
    spec: { name: "hub", location: { image: catalog }, verify },
    priority: 0,
    state: "Unavailable" as const,
    reason: "",
  };
  await assert.rejects(cluster.one("beta", [down], { lock: cluster.locks.lock }), unsigned);

  await cosign.sign(bundles[2]!, key, "tag");
  const upgrade = () => cluster.one("beta", catalogs, { verify, version: "3.0.0" });
  await assert.rejects(upgrade(), refusal(bundles[1]!, "no signature"));
  await cosign.sign(bundles[1]!, key, "bundle");
  assert.equal((await upgrade()).steps.length, 2);
});

test("a lock can't pair a signed image with other content from the cache", async () => {
  const { bundles } = await publish("gamma");
  await cosign.sign(bundles[0]!, key, "tag");
  const tampered = await pushImage(sandbox.registry, "bundles/gamma", bundleFiles({ package: "gamma" }), {});
  const cluster = new FakeCluster();
  await cluster.install(cluster.one("gamma", [], { bundle: { image: tampered.pinned } }));
  const lock = cluster.locks.lock.replace(tampered.pinned, bundles[0]!);
  await cluster.one("gamma", [], { lock });
  await assert.rejects(cluster.one("gamma", [], { lock, verify: by(key) }), /no longer what was pinned/);
});

test("what can't be signed is an error, but a signed catalog vouches for a bundle inside it", async () => {
  const { folders } = await publish("delta");
  const [cluster, verify, directory] = [new FakeCluster(), by(key), folders[0]!];
  await assert.rejects(
    cluster.one("delta", [], { verify, bundle: { directory } }),
    refusal(directory, "can't be signed"),
  );
  const address = sandbox.registry;
  for (const location of [
    { directory },
    { packagesDirectory: directory },
    { url: `http://${address}` },
    { grpc: address },
  ])
    await assert.rejects(openCatalog({ name: "hub", location, verify }), /verify needs a catalog image/);

  const csv = bundleFiles({ package: "delta" }).get("manifests/delta.clusterserviceversion.yaml")!;
  const inline = {
    ...bundleBlob("delta", "1.0.0", { type: "olm.bundle.object", value: { data: csv.toString("base64") } }),
    image: "",
  };
  const blobs = packageBlobs("delta").map((blob) => (blob.image ? inline : blob));
  const labels = { "operators.operatorframework.io.index.configs.v1": "/configs" };
  const { pinned } = await pushImage(address, "inline", new Map([["configs/all.json", jsonLines(blobs)]]), labels);
  await cosign.sign(pinned, key, "tag");
  const catalogs = [await open(pinned, verify)];
  assert.ok("cached" in (await cluster.one("delta", catalogs)).target.source);
  await assert.rejects(cluster.one("delta", catalogs, { verify }), /came inline.*can't be signed/);
});

test("in an outage, only what was verified on this machine goes on", async () => {
  const front = await withReferrersApi(sandbox.registry);
  const { catalog, bundles } = await publish("epsilon", 1, front.host);
  const [cluster, verify, onUnavailable] = [new FakeCluster(), by(key), "useCache"];
  for (const image of [catalog, bundles[0]!]) await cosign.sign(image, key, "bundle");
  await cluster.install(cluster.one("epsilon", [await open(catalog, verify)]));
  await front.stop();

  const stale = await open(catalog, verify, { onUnavailable });
  assert.equal(stale.state, "Stale");
  assert.equal((await cluster.one("epsilon", [stale])).steps.length, 1);
  const changed = await open(catalog, by(otherKey), { onUnavailable });
  assert.equal(changed.state, "Unavailable");
  await assert.rejects(cluster.one("epsilon", [changed]), refusal(bundles[0]!, "can't be checked"));
  emptyCache();
  const onlyPods = await open(catalog, by(key, { bundles: false, images: true }));
  await assert.rejects(cluster.one("epsilon", [onlyPods]), /Can't reach/);
  await assert.rejects(cluster.one("epsilon", [await open(catalog, verify)]), refusal(bundles[0]!, "can't be checked"));
});

test("images: true pins the pods' images, and checks them as postRender leaves them", async () => {
  const { bundles, pods } = await publish("zeta");
  const extra = await pushImage(sandbox.registry, "pods/extra:v1", new Map([["extra", ""]]), {});
  await cosign.sign(bundles[0]!, key, "tag");
  const options = { bundle: { image: bundles[0]! }, verify: by(key, { images: true }), force: true, pinImages: false };
  const driver = new Driver(sandbox.kubeconfig, "zeta");
  const errors = async (more = {}) =>
    (await driver.preview({ ...options, ...more })).findings
      .filter(({ severity }) => severity === "error")
      .map(({ code, message }) => [code, /\S+@sha256:\w+/.exec(message)?.[0]]);
  assert.deepEqual(await errors({ verify: by(key) }), []);
  assert.deepEqual(await errors(), [["image-unsigned", pods[0]!.pinned]]);
  await cosign.sign(pods[0]!.pinned, key, "bundle");
  assert.deepEqual(await errors(), []);

  const editing = (edit) => (objects) => {
    edit(objects.find(({ kind }) => kind === "Deployment").spec.template.spec);
    return objects;
  };
  for (const edit of [
    (pod) => (pod.containers[0].image = extra.reference),
    (pod) => (pod.initContainers = [{ name: "first", image: extra.pinned }]),
    (pod) => (pod.containers[0].env = [{ name: "RELATED_IMAGE_EXTRA", value: extra.reference }]),
  ])
    assert.deepEqual(await errors({ postRender: editing(edit) }), [["image-unsigned", extra.pinned]]);

  const render = (more = {}) => renderAlone({ package: "zeta", catalogs: [], options: { ...options, ...more } });
  await assert.rejects(render(), refusal(pods[0]!.reference, "has no digest"));
  await render({ postRender: editing((pod) => (pod.containers[0].image = pods[0]!.pinned)) });
});

test("through Pulumi: a key that changes stops an installed extension", async () => {
  const { catalog, bundles } = await publish("eta");
  for (const image of [catalog, bundles[0]!]) await cosign.sign(image, key, "bundle");
  const programWith = (verify?: object) =>
    program(`
      const catalogs = [new olm.Catalog("hub", { image: "${catalog}", verify: ${JSON.stringify(verify && by(key))} })];
      new olm.Extension("eta", { catalogs, stableSeconds: 0, verify: ${JSON.stringify(verify)} });
      process.on("exit", () => console.log("Sigstore:", Object.keys(require.cache).some((path) => path.includes("@sigstore"))));`);
  const stack = await Stack.create(sandbox, programWith());
  assert.match(await stack.ok.up(), /Sigstore: false/);
  await stack.write(programWith(by(key)));
  assert.match(await stack.ok.preview("--expect-no-changes"), /Sigstore: true/);

  await stack.write(programWith(by(otherKey)));
  const refused = await stack.fails.preview();
  assert.ok(refused.includes(`${bundles[0]} has no valid signature`), refused);
  assertNoStackTrace(refused);
});

test("a mirror under its source's own host is asked for a pod image's signature once", async (t) => {
  const [source, sigstore] = await Promise.all([startCraneRegistry(), startSigstore(cosign)]);
  t.after(() => Promise.all([source.stop(), sigstore.stop()]));
  const { catalog, bundles, pods } = await publish("iota", 1, source.host);
  const subject = "release@example.com";
  for (const image of [bundles[0]!, pods[0]!.pinned]) await sigstore.sign(image, subject, "tag");
  const lockFile = join(sandbox.tempFolder("lock"), "olm.lock.json");
  let printed = "";
  const terminal = { env: {}, stdout: (text) => (printed = text), stderr: () => undefined };
  assert.equal(await run(["update", "iota", "--pin-images", "--catalog", catalog, "--lock", lockFile], terminal), 0);
  assert.equal(await run(["mirror", "--to", `${source.host}/far`, "--lock", lockFile, "--json"], terminal), 0);
  const verify = { issuer: ISSUER, subject, trustedRoot: sigstore.trustedRoot, images: true };
  const options = { lock: readFileSync(lockFile, "utf8"), ...JSON.parse(printed).settings, verify };
  const { findings } = await new Driver(sandbox.kubeconfig, "iota").preview(options);
  assert.deepEqual(errorsOf(findings), []);
});

test("through Pulumi: beyond an air gap, the lock and a mirror are enough", async (t) => {
  const [source, sigstore] = await Promise.all([startCraneRegistry(), startSigstore(cosign)]);
  t.after(() => Promise.all([source.stop(), sigstore.stop()]));
  const { catalog, bundles, pods } = await publish("theta", 1, source.host);
  const subject = "release@example.com";
  await sigstore.sign(bundles[0]!, subject, "bundle");
  await sigstore.sign(pods[0]!.pinned, subject, "tag");

  const cli = async (...args: string[]) => {
    let [stdout, stderr] = ["", ""];
    const terminal = { env: {}, stdout: (text) => (stdout += text), stderr: (text) => (stderr += text) };
    assert.equal(await run([...args, "--lock", lockFile, "--json"], terminal), 0, stderr);
    return JSON.parse(stdout);
  };
  const [lockFile, disk] = [
    join(sandbox.tempFolder("lock"), "olm.lock.json"),
    join(sandbox.tempFolder("disk"), "layout"),
  ];
  await cli("update", "theta", "--pin-images", "--catalog", catalog);
  await cli("mirror", "--to-dir", disk);
  const bare = await cli("mirror", "--no-signatures", "--to", `${sandbox.registry}/bare`);
  await Promise.all([source.stop(), sigstore.stop()]);
  const whole = await cli("mirror", "--from-dir", disk, "--to", `${sandbox.registry}/whole`);

  const verify = { issuer: ISSUER, subject, trustedRoot: sigstore.trustedRoot, images: true };
  const programWith = ({ settings }) =>
    program(
      `new olm.Extension("theta", ${JSON.stringify({ lock: readFileSync(lockFile, "utf8"), ...settings, verify, namespace: "theta", stableSeconds: 0 })});`,
    );
  const env = { PULUMI_OLM_CACHE: emptyCache(), PULUMI_OLM_CACHE_LIMIT: "0" };
  const stack = await Stack.create(sandbox, programWith(bare), { env });
  assert.match(await stack.fails.up(), /bare\/bundles\/theta holds no signature/);
  assert.equal(await recordOn(sandbox, "theta"), undefined);

  // The failed run's program may outlive Pulumi by a moment, and its lease would keep what this run uses.
  stack.env.PULUMI_OLM_CACHE = emptyCache();
  await stack.write(programWith(whole));
  await stack.ok.up();
  const [deployment] = await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment", namespace: "theta" });
  const mirrored = pods[0]!.pinned.replace(source.host, `${sandbox.registry}/whole`);
  assert.equal(deployment.spec.template.spec.containers[0].image, mirrored);
  assert.deepEqual(cacheEntries(), [], "the program kept to the cache's limit as it ended");
});
