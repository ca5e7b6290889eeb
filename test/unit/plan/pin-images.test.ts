import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { podImagesOf } from "../../../provider/bundle/pod-images.js";
import { UNKNOWN } from "../../../provider/common/unknown.js";
import { Secrets } from "../../../provider/k8s/secrets.js";
import { renderHop } from "../../../provider/plan/hop.js";
import type { ExtensionOptions } from "../../../provider/plan/options.js";
import { pinHop } from "../../../provider/plan/pin-images.js";
import { startRegistry } from "../../support/registry.js";
import { catalogOf, FakeCluster } from "./selecting.js";

const containerOf = (csv) => csv.spec.install.spec.deployments[0].spec.template.spec.containers[0];
const withSidecar = (image: string) => ({
  patches: [
    {
      target: { kind: "Deployment" },
      patch: { spec: { template: { spec: { containers: [{ name: "side", image }] } } } },
    },
  ],
});

async function setUp(t: TestContext, related?: string) {
  const registry = await startRegistry();
  t.after(registry.stop);
  const push = (name: string, content = name) => registry.push(name, { layers: [{ file: content }] });
  const platform = await push("operator:amd64");
  const operator = registry.pushManifest("operator:1", {
    manifests: [{ digest: platform.digest, size: platform.size }],
  });
  const [next, operand] = [await push("operator:2"), await push("operand:1")];
  const env = [
    { name: "RELATED_IMAGE_OPERAND", value: related ?? operand.image },
    { name: "OTHER", value: operand.image },
  ];
  const edit = (csv) => Object.assign(containerOf(csv), { env });
  const catalog = catalogOf([
    { package: "app", version: "1.0.0", image: operator.image, edit },
    { package: "app", version: "2.0.0", image: next.image, edit },
  ]);

  /** Plans and records an update, and gives its last hop. */
  const up = async (cluster: FakeCluster, given: ExtensionOptions, secrets = new Secrets()) => {
    const options = given.lock ? given : { version: "1.0.0", ...given };
    const selection = await cluster.one("app", [catalog], options);
    const run = { owner: "o/p/s", startedAt: "", preview: true, secrets };
    const context = { ...run, selection, record: cluster.records.get("app"), options, namespace: "app" };
    const hops = await Promise.all(
      selection.steps.map(async (step) => pinHop(await renderHop(step, context), step, context)),
    );
    const steps = selection.steps.map((step, index) => ({ ...step, release: hops[index].hop.release }));
    await cluster.install(Promise.resolve({ ...selection, steps }));
    const { hop, findings } = hops.at(-1)!;
    const objects = hop.objects.map(({ object }) => object);
    const said = findings.filter(({ code }) => code.startsWith("image-"));
    const codes = said.map(({ severity, code }) => `${severity} ${code}`);
    return { hop, objects, said, codes, images: podImagesOf(objects).map(({ image }) => image) };
  };
  return { registry, push, operator, next, operand, up };
}

const pinsIn = (lock: string) => JSON.parse(lock).packages.app.bundles.map(({ images }) => images);

test("pod images and RELATED_IMAGE values become digests, and an index keeps its own", async (t) => {
  const { operator, operand, up } = await setUp(t);
  const cluster = new FakeCluster();
  const { images, hop, objects, codes } = await up(cluster, { pinImages: true });
  assert.deepEqual([images, hop.images, codes], [[operator.pinned, operand.pinned], [operator.pinned], []]);
  assert.ok(JSON.stringify(objects).includes(JSON.stringify({ name: "OTHER", value: operand.image })));
  assert.deepEqual(pinsIn(cluster.locks.lock), [
    { [operator.image]: operator.digest, [operand.image]: operand.digest },
  ]);
  assert.equal(JSON.parse(cluster.locks.lock).format, 2);
});

test("without the option no registry is asked, and the lock has format 1, also once it is turned off", async (t) => {
  const { registry, operator, operand, up } = await setUp(t);
  const cluster = new FakeCluster();
  await up(cluster, {});
  const { lock } = cluster.locks;
  assert.deepEqual([registry.requests, JSON.parse(lock).format], [[], 1]);
  await up(cluster, { pinImages: true });
  assert.deepEqual((await up(cluster, {})).images, [operator.image, operand.image]);
  assert.equal(cluster.locks.lock, lock);
});

test("a moved tag changes neither what runs nor what a lock installs, and the next bundle asks anew", async (t) => {
  const { registry, push, operator, next, operand, up } = await setUp(t);
  const cluster = new FakeCluster();
  await up(cluster, { pinImages: true });
  const { lock } = cluster.locks;
  const moved = await push("operand:1", "other content");
  registry.requests.length = 0;
  const pinned = [operator.pinned, operand.pinned];
  assert.deepEqual((await up(cluster, { pinImages: true })).images, pinned);
  assert.deepEqual((await up(new FakeCluster(), { lock })).images, pinned);
  assert.deepEqual((await up(new FakeCluster(), { lock, pinImages: false })).images, [operator.image, operand.image]);
  assert.deepEqual(registry.requests, []);

  assert.deepEqual((await up(cluster, { pinImages: true, version: "2.0.0" })).images, [next.pinned, moved.pinned]);
  assert.deepEqual((await up(cluster, { lock: cluster.locks.previousLock })).images, pinned);
});

test("a mirror is asked where the pods pull from it, and the lock keeps the original names", async (t) => {
  const { registry, operator, operand, up } = await setUp(t);
  const mirror = await startRegistry();
  t.after(mirror.stop);
  const copies = await Promise.all(
    ["operator", "operand"].map((name) => mirror.push(`site/${name}:1`, { layers: [{ name }] })),
  );
  const cluster = new FakeCluster();
  const imageMirrors = { [registry.host]: `${mirror.host}/site` };
  const { images } = await up(cluster, { pinImages: true, imageMirrors }, new Secrets([`${mirror.host}/site`]));
  assert.deepEqual([images, registry.requests], [copies.map(({ pinned }) => pinned), []]);
  assert.deepEqual(pinsIn(cluster.locks.lock), [
    { [operator.image]: copies[0].digest, [operand.image]: copies[1].digest },
  ]);
});

test("what patches and prerequisites add is pinned too and listed for mirror, and a lock that lacks it is refused", async (t) => {
  const { push, up } = await setUp(t);
  const [sidecar, job, volume] = [await push("sidecar:1"), await push("job:1"), await push("volume:1")];
  const spec = {
    containers: [{ name: "job", image: job.image }],
    volumes: [{ name: "data", image: { reference: volume.image } }],
  };
  const object = { apiVersion: "batch/v1", kind: "Job", metadata: { name: "seed" }, spec: { template: { spec } } };
  const cluster = new FakeCluster();
  await up(cluster, { pinImages: true });
  const options = { lock: cluster.locks.lock, ...withSidecar(sidecar.pinned), prerequisites: [{ object }] };
  assert.deepEqual((await up(new FakeCluster(), options)).codes, ["error image-unresolved", "error image-unresolved"]);
  const { images, codes } = await up(cluster, { ...options, lock: undefined, pinImages: true });
  for (const { pinned } of [sidecar, job, volume]) assert.ok(images.includes(pinned), pinned);
  assert.deepEqual(codes, []);
  const [pins] = pinsIn(cluster.locks.lock);
  assert.deepEqual([pins[sidecar.pinned], pins[job.image]], [sidecar.digest, job.digest]);
  assert.equal(spec.containers[0].image, job.image, "the program's own object was changed");
});

test("what can't be pinned is named", async (t) => {
  const { registry, push, up } = await setUp(t);
  const hidden = await push("hidden:1");
  const cases: [string, string[], RegExp][] = [
    [
      `${registry.host}/gone:1`,
      ["error image-unresolved"],
      /gone:1 of app\.v1\.0\.0 can't be pinned: .* has no tag "1"/,
    ],
    ["Not An Image", ["error image-unresolved"], /runs "Not An Image", which is no image/],
    [hidden.image, ["error image-unresolved"], /is secret/],
    [hidden.pinned, [], /^$/],
    [UNKNOWN, [], /^$/],
  ];
  for (const [image, expected, message] of cases) {
    const cluster = new FakeCluster();
    const secrets = new Secrets([hidden.image, hidden.pinned]);
    const { codes, said } = await up(cluster, { pinImages: true, ...withSidecar(image) }, secrets);
    assert.deepEqual(codes, expected, image);
    assert.match(said.map((finding) => finding.message).join(), message);
    assert.doesNotMatch(cluster.locks.lock, /hidden/);
  }
  const odd = await setUp(t, "$(REGISTRY)/operand");
  assert.deepEqual((await odd.up(new FakeCluster(), { pinImages: true })).codes, ["warning image-not-pinned"]);
});
