import assert from "node:assert/strict";
import { generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { SIMPLE_SIGNING } from "../../../provider/signatures/artifacts.js";
import { checkout } from "../../../sandbox/checkout.js";
import { start } from "../../../sandbox/processes.js";
import { waitFor } from "../../../sandbox/wait.js";
import { bundleFiles } from "../../support/bundles.js";
import { jsonLines } from "../../support/catalog-servers.js";
import { startPushRegistry } from "../../support/push-registry.js";
import { serve, startRegistry } from "../../support/registry.js";
import { folder, terminalWith } from "./terminal.js";

const scratch = (name: string) => join(mkdtempSync(join(folder, "mirror-")), name);
const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));
const blobIn = (layout: string, digest: string) => join(layout, "blobs", ...digest.split(":"));

/** A lock of two hops. Each has an operator for two platforms, and both name one operand and one related image. */
async function setUp(t: TestContext, ...lockFlags: string[]) {
  process.env.PULUMI_OLM_CACHE = scratch("cache");
  const [source, target] = [await startRegistry(), await startPushRegistry()];
  t.after(() => Promise.all([source.stop(), target.stop()]));
  const base = { "base.bin": randomBytes(300_000) };
  const push = (name: string, content = name) => source.push(name, { layers: [base, { content }] });
  const [operand, tool] = [await push("acme/operand:1"), await push("tool:1")];
  const [operators, bundles] = [[] as any[], [] as any[]];
  for (const version of ["1.0.0", "2.0.0"]) {
    const platforms = [await push(`acme/operator:amd64-${version}`), await push(`acme/operator:arm64-${version}`)];
    const manifests = platforms.map(({ digest, size }) => ({ digest, size }));
    operators.push(source.pushManifest(`acme/operator:${version}`, { manifests }));
    const edit = ({ spec }) => {
      spec.relatedImages = [{ name: "tool", image: tool.pinned }];
      const [container] = spec.install.spec.deployments[0].spec.template.spec.containers;
      container.env = [{ name: "RELATED_IMAGE_OPERAND", value: operand.image }];
    };
    const files = bundleFiles({ version, image: operators.at(-1).image, edit });
    bundles.push({ ...(await source.push(`acme/bundle:${version}`, { layers: [[...files]] })), version });
  }
  const entries = [{ name: "widgets.v1.0.0" }, { name: "widgets.v2.0.0", replaces: "widgets.v1.0.0" }];
  const blobs = [
    { schema: "olm.package", name: "widgets", defaultChannel: "stable" },
    { schema: "olm.channel", name: "stable", package: "widgets", entries },
    ...bundles.map(({ image, version }) => ({
      ...{ schema: "olm.bundle", name: `widgets.v${version}`, package: "widgets", image },
      properties: [{ type: "olm.package", value: { packageName: "widgets", version } }],
    })),
  ];
  const labels = { "operators.operatorframework.io.index.configs.v1": "/configs" };
  const catalog = await source.push("catalog:1", { labels, layers: [{ "configs/all.json": jsonLines(blobs) }] });
  const [cli, lock] = [terminalWith(catalog.image), scratch("olm.lock.json")];
  const ok = async (...args: string[]) => {
    const result = await cli(...args, "--lock", lock);
    assert.equal(result.status, 0, result.stderr);
    return result;
  };
  const fails = async (status: number, message: RegExp, ...args: string[]) => {
    const result = await cli(...args, "--lock", lock);
    assert.deepEqual([result.status, result.stdout], [status, ""], result.stderr);
    assert.match(result.stderr, message);
  };
  await ok("update", "widgets@1.0.0", ...lockFlags);
  await ok("update", "widgets@latest");
  source.requests.length = 0;
  const to = `${target.host}/site`;
  /** The target takes a manifest only after all that it refers to, and a blob only if it matches its digest. */
  const assertComplete = () => {
    for (const { pinned } of [...operators, ...bundles, operand, tool])
      assert.ok(target.manifests.has(pinned.replace(source.host, "site")), pinned);
    assert.equal(target.tags.get("site/acme/operand:1"), operand.digest);
  };
  const shared = operand.layers[0];
  return {
    source,
    target,
    to,
    cli,
    ok,
    fails,
    lock,
    push,
    catalog,
    operators,
    bundles,
    operand,
    tool,
    shared,
    assertComplete,
  };
}

test("update --pin-images locks each tag of every hop, and never moves a digest", async (t) => {
  const { ok, lock, push, operators, operand } = await setUp(t, "--pin-images");
  const pins = () => readJson(lock).packages.widgets.bundles.map(({ images }) => images);
  const expected = operators.map(({ image, digest }) => ({ [image]: digest, [operand.image]: operand.digest }));
  assert.deepEqual(pins(), expected);
  const moved = await push("acme/operand:1", "moved");
  assert.equal((await ok("update", "--pin-images")).stdout, "");
  assert.deepEqual(pins(), expected);
  await ok("update", "widgets", "--remove", "widgets");
  assert.deepEqual(pins(), [{ ...expected[1], [operand.image]: moved.digest }]);
});

test("render and images show the digests of a pinned lock, as an install would run them", async (t) => {
  const { ok, push, source, operators, bundles, operand, tool } = await setUp(t, "--pin-images");
  await push("acme/operand:1", "moved");
  const pods = [operators[1].pinned, operand.pinned];
  const rendered = async (...flags: string[]) => {
    const { spec } = (await ok("render", "widgets", "--json", ...flags))
      .json()
      .find(({ kind }) => kind === "Deployment");
    const [{ image, env }] = spec.template.spec.containers;
    return [image, env[0].value];
  };
  assert.deepEqual(await rendered(), pods);
  assert.deepEqual(
    await rendered("--image-mirror", `${source.host}=far.example`),
    pods.map((image) => image.replace(source.host, "far.example")),
  );
  const listed = (await ok("images", "--json")).json().filter(({ roles }) => !roles.includes("catalog"));
  assert.deepEqual(
    listed.map(({ image }) => image),
    [...pods, bundles[1].pinned, tool.pinned].sort(),
  );
});

test("what config or a stack's patches add to a lock is listed, and reaches the next version until it is skipped", async (t) => {
  const { ok, lock, push, operators, operand } = await setUp(t, "--pin-images");
  const [sidecar, extra] = [await push("sidecar:1"), await push("extra:1")];
  const old = readJson(lock);
  old.packages.widgets.bundles.pop();
  old.packages.widgets.bundles[0].images[sidecar.image] = sidecar.digest;
  const updated = async (...flags: string[]) => {
    writeFileSync(lock, JSON.stringify(old));
    await ok("update", ...flags);
    return readJson(lock).packages.widgets.bundles[1].images;
  };
  const own = { [operators[1].image]: operators[1].digest, [operand.image]: operand.digest };
  assert.deepEqual(await updated(), { ...own, [sidecar.image]: sidecar.digest });
  const config = JSON.stringify({ deploymentConfig: { env: [{ name: "RELATED_IMAGE_EXTRA", value: extra.pinned }] } });
  const listed = (await ok("images", "--json", "--config", config)).json();
  const rolesOf = ({ pinned }) => listed.find(({ image }) => image === pinned)?.roles;
  assert.deepEqual([rolesOf(sidecar), rolesOf(extra)], [["locked"], ["referenced"]]);
  assert.deepEqual(await updated("--config", config, "--skip-image", sidecar.image), {
    ...own,
    [extra.pinned]: extra.digest,
  });
});

test("update leaves an older hop unpinned, as a stack that pinned later has it, until it is asked", async (t) => {
  const { ok, lock } = await setUp(t, "--pin-images");
  const [whole, mixed] = [readJson(lock), readJson(lock)];
  delete mixed.packages.widgets.bundles[0].images;
  writeFileSync(lock, JSON.stringify(mixed));
  await ok("update");
  assert.deepEqual(readJson(lock), mixed);
  assert.match((await ok("update", "--pin-images")).stdout, /^update widgets 2\.0\.0/);
  assert.deepEqual(readJson(lock), whole);
});

test("an image that is gone stops update and mirror before they write, and --skip-image leaves it out", async (t) => {
  const { source, target, to, ok, fails, lock, operand } = await setUp(t);
  source.intercept = (request, response) => request.url?.includes("/acme/operand/") && response.writeHead(404).end();
  const before = readFileSync(lock, "utf8");
  for (const command of [
    ["update", "--pin-images"],
    ["mirror", "--to", to],
  ])
    await fails(1, /has no tag "1"[^]*add --skip-image \S+acme\/operand:1\./, ...command);
  assert.deepEqual([readFileSync(lock, "utf8"), target.requests], [before, []]);
  await ok("update", "--pin-images", "--skip-image", operand.image);
  const { images } = (await ok("mirror", "--to", to, "--skip-image", `${source.host}/acme/operand`, "--json")).json();
  assert.equal(images.length, 5);
  assert.doesNotMatch(JSON.stringify(images), /operand/);
});

test("mirror copies every hop under its own digests, sends a shared layer once, and then skips it all", async (t) => {
  const { source, target, to, ok, lock, shared, assertComplete } = await setUp(t);
  const { stdout, stderr } = await ok("mirror", "--to", to);
  assertComplete();
  assert.equal(source.requests.filter((line) => line.includes(`blobs/${shared.digest}`)).length, 1);
  assert.match(stderr, /6 of 6: [^]*has 6 images and 0 signature manifests/);
  const fs = { readFileSync: (path: string) => path };
  const mirrors = { [source.host]: to };
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- The output is code to paste.
  assert.deepEqual(new Function("fs", `return {\n${stdout}}`)(fs), {
    lock,
    registry: { mirrors },
    imageMirrors: mirrors,
  });

  target.requests.length = source.requests.length = 0;
  assert.equal((await ok("mirror", "--to", to, "--json")).json().copiedBytes, 0);
  assert.deepEqual(
    target.requests.filter((line) => !line.startsWith("HEAD")),
    [],
  );
  assert.deepEqual(
    source.requests.filter((line) => line.includes("/blobs/")),
    [],
  );
});

test("a pinned lock carries its digests when a tag has moved, and what a moved tag leaves stays tagged", async (t) => {
  const { target, to, ok, push, operand, assertComplete } = await setUp(t, "--pin-images");
  const moved = await push("acme/operand:1", "moved");
  await ok("mirror", "--to", to);
  assertComplete();
  await ok("mirror", "--to", to, "--add-image", moved.image);
  assert.equal(target.tags.get("site/acme/operand:1"), moved.digest);
  assert.ok([...target.tags.values()].includes(operand.digest));
});

test("a layout carries it all with the source gone, and must hold what the lock names", async (t) => {
  const { source, to, ok, fails, cli, tool, assertComplete } = await setUp(t, "--pin-images");
  const [layout, partial] = [scratch("layout"), scratch("partial")];
  const { stdout } = await ok("mirror", "--to-dir", partial, "--skip-image", `${source.host}/acme/bundle`);
  assert.match(stdout, /^On the far side, run: .* --to <prefix> --lock \S+ --skip-image \S+acme\/bundle$/m);
  await ok("mirror", "--to-dir", layout);
  writeFileSync(blobIn(layout, tool.config.digest), "damaged");
  assert.equal((await ok("mirror", "--to-dir", layout, "--json")).json().copiedBytes, tool.config.size);
  await source.stop();
  process.env.PULUMI_OLM_CACHE = scratch("cache");

  await fails(1, /lacks \S+acme\/bundle@sha256/, "mirror", "--from-dir", partial, "--to", to);
  await fails(1, /has no index\.json/, "mirror", "--from-dir", scratch("none"), "--to", to);
  await ok("mirror", "--from-dir", layout, "--to", to);
  assertComplete();
  assert.equal((await cli("mirror", "--from-dir", layout, "--to", to, "--json")).json().copiedBytes, 0);
});

test("content that doesn't match its digest never arrives", async (t) => {
  const { source, target, to, ok, fails, tool } = await setUp(t);
  const layout = scratch("layout");
  await ok("mirror", "--to-dir", layout);
  const [{ digest, size }, path] = [tool.layers[1], blobIn(layout, tool.layers[1].digest)];
  const damaged = new RegExp(`${digest} of \\S+ doesn't match its digest`);
  for (const length of [size, size - 1, size + 1, 0]) {
    writeFileSync(path, Buffer.alloc(length));
    await fails(1, damaged, "mirror", "--from-dir", layout, "--to", to);
  }
  rmSync(path);
  await fails(1, /is incomplete/, "mirror", "--from-dir", layout, "--to", to);
  source.content.set(digest, Buffer.alloc(size));
  await fails(1, damaged, "mirror", "--to", to);
  await fails(1, damaged, "mirror", "--to-dir", layout);
  assert.deepEqual(
    [existsSync(path), target.manifests.has(`site/tool@${tool.digest}`), target.mismatches],
    [false, false, []],
  );
});

test("after a kill, the next run goes on inside the blob that was under way", async (t) => {
  const { source, ok, lock, shared } = await setUp(t);
  const [layout, bytes, half] = [scratch("layout"), source.content.get(shared.digest)!, 100_000];
  const ranges: unknown[] = [];
  source.intercept = ({ url, headers: { range } }, response) => {
    if (!url?.endsWith(shared.digest)) return false;
    ranges.push(range);
    if (range) return response.writeHead(206).end(bytes.subarray(half));
    return response.writeHead(200, { "content-length": bytes.length }).write(bytes.subarray(0, half)) || true;
  };
  const running = start(process.execPath, [
    join(checkout, "dist/package/cli.js"),
    "mirror",
    "--lock",
    lock,
    "--to-dir",
    layout,
  ]);
  t.after(() => running.kill());
  const partial = join(layout, ".partial", shared.digest.replace(":", "-"));
  await waitFor("half of the layer", () => statSync(partial, { throwIfNoEntry: false })?.size === half);
  await running.kill();
  assert.ok(!existsSync(join(layout, "index.json")));
  await ok("mirror", "--to-dir", layout);
  assert.deepEqual(ranges, [undefined, `bytes=${half}-${bytes.length - 1}`]);
  assert.deepEqual(readFileSync(blobIn(layout, shared.digest)), bytes);
});

test("a registry that refuses a range is asked for the whole blob", async (t) => {
  const { source, ok, shared } = await setUp(t);
  const [layout, bytes] = [scratch("layout"), source.content.get(shared.digest)!];
  let cuts = 0;
  source.intercept = ({ url, headers: { range } }, response) => {
    if (range) return response.writeHead(416).end('{"errors":[]}');
    if (!url?.endsWith(shared.digest) || cuts++ > 0) return false;
    response
      .writeHead(200, { "content-length": bytes.length })
      .write(bytes.subarray(0, 1000), () => response.socket?.end());
    return true;
  };
  await ok("mirror", "--to-dir", layout);
  assert.deepEqual([cuts, readFileSync(blobIn(layout, shared.digest))], [2, bytes]);
});

test("a broken download feeds the same upload, and a failed upload is tried again", async (t) => {
  const { source, target, to, ok, shared, tool, assertComplete } = await setUp(t);
  let [cuts, faults] = [0, 0];
  source.intercept = ({ url }, response) => {
    if (!url?.endsWith(shared.digest) || cuts++ > 0) return false;
    response.writeHead(200, { "content-length": shared.size });
    response.write(source.content.get(shared.digest)!.subarray(0, 100_000), () => response.socket?.end());
    return true;
  };
  const uploadsOf = ({ digest }) => target.requests.filter((line) => line.startsWith("PUT") && line.endsWith(digest));
  target.intercept = ({ method, url }, response) =>
    method === "PUT" && url?.endsWith(tool.config.digest) && faults++ === 0 && response.writeHead(503).end();
  await ok("mirror", "--to", to);
  assertComplete();
  assert.deepEqual([cuts, uploadsOf(shared).length, uploadsOf(tool.config).length], [2, 1, 2]);
});

test("transfers run side by side, up to --parallel", async (t) => {
  const { target, to, ok } = await setUp(t);
  const waiting: (() => void)[] = [];
  let [open, most] = [0, 0];
  target.intercept = (request, response) => {
    if (!request.url?.includes("/blobs/")) return false;
    most = Math.max(most, ++open);
    response.on("finish", () => open--);
    waiting.push(() => void target.answer(request, response));
    // Nothing is answered until three have asked.
    if (most >= 3) for (const answer of waiting.splice(0)) answer();
    return true;
  };
  await ok("mirror", "--to", to, "--parallel", "3");
  assert.equal(most, 3);
});

test("a push asks for push rights, and its token stays with the registry", async (t) => {
  const { target, to, ok, fails, assertComplete } = await setUp(t);
  const seenByStorage = new Set<unknown>();
  const storage = await serve((request, response) => {
    seenByStorage.add(request.headers.authorization);
    void target.answer(request, response);
  });
  t.after(storage.stop);
  target.uploadsAt = `http://${storage.host}`;
  target.intercept = ({ url = "", method, headers: { authorization = "" } }, response) => {
    const { pathname, searchParams } = new URL(url, `http://${target.host}`);
    if (pathname === "/token") {
      const scopes = searchParams.getAll("scope");
      const granted =
        authorization === `Basic ${btoa("robot:password")}` ? scopes : scopes.map((one) => one.replace(",push", ""));
      return response.end(JSON.stringify({ token: granted.join("+") }));
    }
    const [repository, from] = [/^\/v2\/(.*)\/(blobs|manifests)\//.exec(pathname)?.[1], searchParams.get("from")];
    const needs = [
      `repository:${repository}:pull${["GET", "HEAD"].includes(method!) ? "" : ",push"}`,
      ...(from ? [`repository:${from}:pull`] : []),
    ];
    const challenge = `Bearer realm="http://${target.host}/token",scope="${needs.join(" ")}"`;
    return (
      !needs.every((scope) => authorization.includes(scope)) &&
      response.writeHead(401, { "www-authenticate": challenge }).end()
    );
  };
  await fails(1, /wants credentials to push site\/.*docker login/, "mirror", "--to", to);
  process.env.DOCKER_AUTH_CONFIG = JSON.stringify({ auths: { [target.host]: { auth: btoa("robot:password") } } });
  t.after(() => delete process.env.DOCKER_AUTH_CONFIG);
  await ok("mirror", "--to", to, "--parallel", "1");
  assertComplete();
  assert.deepEqual([[...seenByStorage], target.mounts], [[undefined], 2]);
});

test("what would go wrong is refused before anything is copied", async (t) => {
  const { target, to, fails } = await setUp(t);
  const other = await startRegistry();
  t.after(other.stop);
  const rival = await other.push("acme/operand:1", { layers: [{ rival: "" }] });
  const cases: [number, RegExp, string[]][] = [
    [2, /Give one of --to/, []],
    [2, /Give one of --to/, ["--to", to, "--to-dir", scratch("layout")]],
    [2, /--to takes a registry/, ["--to", `http://${to}`]],
    [2, /--to takes a registry/, ["--to", `${to}:tag`]],
    [2, /--parallel takes a number/, ["--to", to, "--parallel", "0"]],
    [2, /takes no package/, ["widgets", "--to", to]],
    [1, /both would become acme\/operand:1/, ["--to", to, "--add-image", rival.image]],
    [1, /Can't write to/, ["--to-dir", join(checkout, "package.json/layout")]],
  ];
  for (const [status, message, args] of cases) await fails(status, message, "mirror", ...args);
  assert.deepEqual(target.requests, []);
});

test("an index keeps its digest where the source lacks a platform, also through a folder", async (t) => {
  const { source, target, to, ok, fails, push } = await setUp(t);
  const [held, lost] = [await push("sparse:amd64"), await push("sparse:s390x")];
  const index = source.pushManifest("sparse:1", {
    manifests: [held, lost].map(({ digest, size }) => ({ digest, size })),
  });
  const lostBytes = source.content.get(lost.digest)!;
  source.content.delete(lost.digest);
  const carried = scratch("carried");
  const { stderr } = await ok("mirror", "--to-dir", carried, "--add-image", index.image);
  assert.match(stderr, /The source lacks 1 platform of \S+sparse:1/);
  await fails(1, /refuses the index .* accept sparse indexes/, "mirror", "--from-dir", carried, "--to", to);
  target.takesSparseIndexes = true;
  await ok("mirror", "--from-dir", carried, "--to", to);
  const copied = () => [index, held, lost].map(({ digest }) => target.manifests.has(`site/sparse@${digest}`));
  assert.deepEqual([target.tags.get("site/sparse:1"), copied()], [index.digest, [true, true, false]]);
  source.store(lostBytes);
  await ok("mirror", "--to", to, "--add-image", index.image);
  assert.deepEqual(copied(), [true, true, true]);
  rmSync(blobIn(carried, held.digest));
  await fails(1, /is incomplete/, "mirror", "--from-dir", carried, "--to", to);
});

test("update and mirror demand signatures of catalogs, bundles and images, before they write", async (t) => {
  const { source, target, to, ok, fails, lock, catalog, bundles, operators, operand, tool } = await setUp(t);
  const [vendor, stranger] = [0, 1].map(() => generateKeyPairSync("ec", { namedCurve: "P-256" }));
  const keyFile = scratch("cosign.pub");
  writeFileSync(keyFile, vendor!.publicKey.export({ format: "pem", type: "spki" }));
  const signed = ({ pinned, digest }, { privateKey } = vendor!) => {
    const critical = { type: "cosign container image signature", image: { "docker-manifest-digest": digest } };
    const payload = Buffer.from(JSON.stringify({ critical }));
    const annotations = {
      "dev.cosignproject.cosign/signature": sign("sha256", payload, privateKey).toString("base64"),
    };
    const layers = [{ mediaType: SIMPLE_SIGNING, ...source.store(payload), annotations }];
    const name = `${pinned.slice(source.host.length + 1).split("@")[0]}:${digest.replace(":", "-")}.sig`;
    source.pushManifest(name, { config: source.store({}), layers });
  };
  const key = ["--verify-key", keyFile];
  const before = readFileSync(lock, "utf8");
  const refused = async (message: RegExp, ...flags: string[]) => {
    await fails(1, message, "update", ...key, ...flags);
    await fails(1, message, "mirror", "--to", to, "--catalog", catalog.image, ...key, ...flags);
    assert.deepEqual([readFileSync(lock, "utf8"), target.requests], [before, []]);
  };
  await refused(/catalog@\S+ has no valid signature/);
  for (const image of [catalog, bundles[1]]) signed(image);
  signed(bundles[0], stranger);
  await refused(/bundle@\S+ has no valid signature.* matches none/);
  await ok("update", ...key, "--verify", "catalog");
  for (const image of [bundles[0], ...operators, tool]) signed(image);
  await ok("update", ...key);
  await refused(/operand@\S+ has no valid signature/, "--verify", "images");
  signed(operand);
  await ok("update", ...key, "--verify", "images");
  assert.equal(readJson(lock).packages.widgets.bundles[0].images[operand.image], operand.digest);
  await ok("mirror", "--to", to, ...key, "--verify", "images", "--verify", "bundles");
  await fails(2, /Name the signer/, "update", "--verify-issuer", "https://issuer.example.com");
  await fails(2, /Name the signer/, "mirror", "--to", to, "--verify", "images");
  await fails(2, /the run that writes it/, "mirror", "--to", to, "--from-dir", folder, ...key);
});
