import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { selectAlone } from "../../provider/plan/standalone.js";
import { checkout } from "../../sandbox/checkout.js";
import { pushCatalogOf, pushImage } from "../../sandbox/images.js";
import { bundleFiles, bundleOf, writeBundle, type BundleOptions } from "../support/bundles.js";
import { startCosign, type Cosign, type KeyPair } from "../support/cosign.js";
import { startCraneRegistry } from "../support/crane-registry.js";
import { serve } from "../support/registry.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

// The sandbox's registry and cluster are the far side. The publisher's registry is gone before the first test.
const sandbox = useSandbox({ kubernetesPlugin: false });

let cosign: Cosign;
let key: KeyPair;
let stack: Stack;
let publisher: string;
let mirrors: Record<string, string>;
let widgets: BundleOptions;
/** The lock's text, by the version of widgets. */
const locks: Record<string, string> = {};
/** By `name:tag`, as `name@digest`. */
const pinned: Record<string, string> = {};

async function cli(...args: string[]) {
  const env = { PULUMI_OLM_CACHE: sandbox.tempFolder("cache") };
  const { code, output, stdout } = await sandbox.run("pulumi-olm", [...args, "--json"], { cwd: stack.folder, env });
  assert.equal(code, 0, output);
  return JSON.parse(stdout);
}

/** Four versions of widgets, which needs gears. The last asks for every permission. */
async function publish(host: string) {
  for (const name of ["widgets:1", "widgets:2", "widgets:3", "widgets:4", "operand:1", "gears:1"]) {
    const image = await pushImage(host, `acme/${name}`, new Map([["file", name]]), {});
    await cosign.sign(image.pinned, key, "bundle");
    pinned[name] = image.pinned.slice(host.length);
  }
  const env = [{ name: "RELATED_IMAGE_OPERAND", value: `${host}/acme/operand:1` }];
  const versions = [1, 2, 3, 4].map((major): BundleOptions => ({
    version: `${major}.0.0`,
    replaces: major > 1 ? `${major - 1}.0.0` : undefined,
    image: `${host}/acme/widgets:${major}`,
    dependencies: [{ type: "olm.package", value: { packageName: "gears", version: ">=1.0.0" } }],
    clusterPermissions: major === 4 ? [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }] : [],
    edit: (csv) => Object.assign(csv.spec.install.spec.deployments[0].spec.template.spec.containers[0], { env }),
  }));
  widgets = versions[0]!;
  const bundles = [...versions, { package: "gears", image: `${host}/acme/gears:1` }];
  return pushCatalogOf(
    host,
    bundles.map((bundle) => writeBundle(sandbox.tempFolder(), bundle)),
  );
}

before(async () => {
  await sandbox.start();
  const read = (file: string) => readFileSync(join(checkout, "examples/air-gap", file), "utf8");
  const env = { PULUMI_NODEJS_TRANSPILE_ONLY: "true" };
  stack = await Stack.create(sandbox, read("index.ts"), { project: "air-gap", language: "typescript", env });
  await stack.writeFile("Pulumi.yaml", read("Pulumi.yaml"));
  cosign = await startCosign();
  key = await cosign.keyPair();

  const source = await startCraneRegistry();
  publisher = source.host;
  try {
    const catalog = await publish(publisher);
    for (const repository of [`${publisher}/bundles/widgets`, `${publisher}/bundles/gears`])
      for (const tag of (await source.crane("ls", repository)).trim().split("\n"))
        await cosign.sign(`${repository}:${tag}`, key, "tag");
    for (const version of ["1.0.0", "3.0.0", "4.0.0"]) {
      await cli("update", `widgets@${version}`, "--pin-images", "--lock", "olm.lock.json", "--catalog", catalog);
      locks[version] = readFileSync(join(stack.folder, "olm.lock.json"), "utf8");
    }
    await cli("mirror", "--lock", "olm.lock.json", "--to-dir", "carried");
    await cli("mirror", "--lock", "olm.lock.json", "--to-dir", "unsigned", "--no-signatures");
  } finally {
    await source.stop();
  }
  mirrors = await push("carried");
});
after(() => cosign?.stop());

async function push(folder: string) {
  const to = `${sandbox.registry}/${folder}`;
  return (await cli("mirror", "--lock", "olm.lock.json", "--from-dir", folder, "--to", to)).settings.imageMirrors;
}

/** Sets the project up, with an empty cache, and gives the flags of its config. */
async function given({ lock = locks["1.0.0"]! } = {}) {
  await stack.writeFile("olm.lock.json", lock);
  await stack.writeFile("cosign.pub", key.publicKey);
  stack.env.PULUMI_OLM_CACHE = sandbox.tempFolder("cache");
  return ["--config=package=widgets", `--config=mirrors=${JSON.stringify(mirrors)}`];
}

async function running() {
  const deployments = await sandbox.list({ apiVersion: "apps/v1", kind: "Deployment" });
  return deployments.flatMap(({ spec }) => {
    const [{ image, env = [] }] = spec.template.spec.containers;
    return [image, ...env.filter(({ name }) => name.startsWith("RELATED_IMAGE_")).map(({ value }) => value)];
  });
}

const copiesOf = (...names: string[]) => names.map((name) => `${sandbox.registry}/carried${pinned[name]}`);

/** Chooses the bundle with the example's options and an empty cache, as a preview does first. */
function selecting({ lock = locks["1.0.0"]!, through = mirrors }) {
  process.env.PULUMI_OLM_CACHE = sandbox.tempFolder("cache");
  const options = { lock, registry: { mirrors: through }, verify: { keys: [key.publicKey], images: true } };
  return selectAlone({ package: "widgets", options, catalogs: [] });
}

test("a missing signature is refused", async () => {
  await assert.rejects(selecting({ through: await push("unsigned") }), /unsigned\/bundles\/widgets holds no signature/);
});

test("a bundle whose bytes were changed in the mirror is refused", async (t) => {
  const tampering = await serve(async ({ url = "", method }, response) => {
    const answer = await fetch(`http://${sandbox.registry}${url}`, { method });
    const body = Buffer.from(await answer.arrayBuffer());
    const isLayer = url.includes("/bundles/widgets/blobs/") && body[0] === 0x1f;
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(isLayer ? body.reverse() : body);
  });
  t.after(tampering.stop);
  const through = { [publisher]: `${tampering.host}/carried` };
  await assert.rejects(selecting({ through }), /bundles\/widgets sent for sha256:\w+ doesn't match that digest/);
});

test("a changed bundle is refused, even with a lock that names it and the original's signature", async () => {
  const changed = { ...widgets, permissions: [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }] };
  const image = await pushImage(sandbox.registry, "carried/bundles/widgets:changed", bundleFiles(changed), {});
  const lock = JSON.parse(locks["1.0.0"]!);
  const [pin] = lock.packages.widgets.bundles;
  const signatureOf = (one: string) => `${mirrors[publisher]}/bundles/widgets:sha256-${one.split("@sha256:")[1]}.sig`;
  const copied = await sandbox.run("crane", ["copy", signatureOf(pin.source.image), signatureOf(image.pinned)]);
  assert.equal(copied.code, 0, copied.output);
  pin.source.image = image.pinned.replace(mirrors[publisher]!, publisher);
  pin.digest = bundleOf(changed).digest;
  await assert.rejects(selecting({ lock: JSON.stringify(lock) }), /is for another image/);
});

test("it installs and upgrades from the lock alone, until the policy refuses a version", async () => {
  await stack.ok.up(...(await given()));
  assert.deepEqual(await running(), copiesOf("gears:1", "widgets:1", "operand:1"));
  await stack.ok.preview("--expect-no-changes");

  assert.match(await stack.ok.up(...(await given({ lock: locks["3.0.0"] }))), /1\.0\.0 -> 2\.0\.0 -> 3\.0\.0/);
  const upgraded = copiesOf("gears:1", "widgets:3", "operand:1");
  assert.deepEqual(await running(), upgraded);
  const pinsIn = (lock: string) =>
    JSON.parse(lock).packages.widgets.bundles.map(({ source, images }) => [source, images]);
  assert.deepEqual(pinsIn((await stack.outputs()).lock), pinsIn(locks["3.0.0"]!));

  assert.match(await stack.fails.up(...(await given({ lock: locks["4.0.0"] }))), /policy refuses widgets/i);
  assert.deepEqual(await running(), upgraded);
});
