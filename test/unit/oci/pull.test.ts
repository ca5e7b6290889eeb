import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { beforeEach, test, type TestContext } from "node:test";
import { promisify } from "node:util";
import { cachePath } from "../../../provider/common/cache.js";
import { OlmError, UnavailableError } from "../../../provider/common/errors.js";
import { authFiles } from "../../../provider/oci/credentials.js";
import { readImageFiles, resolveImage } from "../../../provider/oci/index.js";
import { allowsPlainHttp } from "../../../provider/oci/transport.js";
import type { RegistryOptions } from "../../../provider/oci/options.js";
import { useScratch } from "../../support/catalog-servers-suite.js";
import { skipPauses, useEnv } from "../../support/network.js";
import { selfSignedCertificate } from "../../support/registry-tls.js";
import { serve, startRegistry } from "../../support/registry.js";

const { folder, emptyCache } = useScratch();
const login = { username: "me", password: "canary:1" };
const basic = `Basic ${btoa("me:canary:1")}`;

beforeEach(() => {
  emptyCache();
  process.env.DOCKER_CONFIG = folder();
  process.env.REGISTRY_AUTH_FILE = join(folder(), "auth.json");
});

async function setUp(t: TestContext, tls?: { key: string; cert: string }) {
  const registry = await startRegistry(tls);
  t.after(registry.stop);
  return { registry, ...(await registry.push("team/app:v1", { labels: { l: "1" }, layers: [{ file: "content" }] })) };
}

async function pull(image: string, registry?: RegistryOptions) {
  const { pinned } = await resolveImage(image, { registry });
  return String((await readImageFiles(pinned, { registry }, (_path, labels) => labels.l === "1")).files.get("file"));
}

function mistake(reason: RegExp) {
  return (error: Error) => {
    assert.ok(error instanceof OlmError && !(error instanceof UnavailableError));
    assert.match(error.message, reason);
    assert.doesNotMatch(error.message, /canary/);
    return true;
  };
}

function cachedFiles() {
  const entries = readdirSync(cachePath(), { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

const requireBasic = (request, response) =>
  request.headers.authorization !== basic && response.writeHead(401, { "www-authenticate": 'Basic realm="r"' }).end();

/** Hands out tokens that last for `uses` requests, to a password or a refresh token. */
function bearerAuth(host: string, { uses = Infinity, anonymous = false } = {}) {
  let [issued, left] = [0, 0];
  return (request, response) => {
    const url = new URL(request.url, `http://${host}`);
    if (url.pathname === "/token")
      return text(request).then((body) => {
        const form = new URLSearchParams(body || url.search);
        const known = anonymous || request.headers.authorization === basic || form.get("refresh_token") === "canary";
        if (!known || form.get("scope") !== "repository:team/app:pull" || form.get("service") !== "a,b")
          return response.writeHead(401).end(`no: ${login.password}`);
        left = uses;
        return response.end(JSON.stringify({ [body ? "access_token" : "token"]: `canary${++issued}` }));
      });
    if (request.headers.authorization === `Bearer canary${issued}` && left-- > 0) return false;
    return response.writeHead(401, { "www-authenticate": `Bearer realm="http://${host}/token",service="a,b"` }).end();
  };
}

test("concurrent pulls share the cache, and a damaged entry is fetched again", async (t) => {
  const { registry, image, pinned } = await setUp(t);
  assert.deepEqual(await Promise.all([pull(image), pull(image), pull(image)]), ["content", "content", "content"]);
  registry.requests.length = 0;
  assert.equal(await pull(pinned), "content");
  assert.deepEqual(registry.requests, []);
  assert.equal(cachedFiles().length, 3);
  for (const path of cachedFiles()) writeFileSync(path, "damaged");
  assert.equal(await pull(pinned), "content");
  assert.equal(registry.requests.length, 3);
});

test("a process exits after a pull, with the registry's connections still open", async (t) => {
  const { image } = await setUp(t);
  const script = `require(process.argv[1]).readImageFiles(process.argv[2], {}, () => true).then(() =>
    setImmediate(() => console.log(process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name)))))`;
  const module = join(__dirname, "../../../provider/oci/index.js");
  assert.equal((await promisify(execFile)(process.execPath, ["-e", script, module, image])).stdout, "[]\n");
});

test("a tag resolves where HEAD gives no digest", async (t) => {
  const { registry, image, digest } = await setUp(t);
  registry.intercept = ({ method }, response) => method === "HEAD" && response.writeHead(405).end();
  assert.equal((await resolveImage(image)).digest, digest);
});

test("a mirror is pulled from, and the original name is pinned", async (t) => {
  const { registry, digest } = await setUp(t);
  const options = { mirrors: { "127.0.0.1:1/origin": `${registry.host}/team` } };
  const { pinned } = await resolveImage("127.0.0.1:1/origin/app:v1", { registry: options });
  assert.equal(pinned, `127.0.0.1:1/origin/app@${digest}`);
  assert.equal(await pull(pinned, options), "content");
});

test("an index gives linux/amd64, else another Linux, and never an attestation", async (t) => {
  const { registry, digest, size } = await setUp(t);
  const other = await registry.push("team/app:other", { labels: { l: "1" }, layers: [{ file: "other" }] });
  const on = (os: string, architecture: string, target: object) => ({ ...target, platform: { os, architecture } });
  const index = (...manifests: object[]) => registry.pushManifest("team/app:multi", { manifests }).image;
  assert.equal(await pull(index(on("linux", "arm64", other), on("linux", "amd64", { digest, size }))), "content");
  assert.equal(await pull(index(on("unknown", "unknown", other), on("linux", "s390x", { digest, size }))), "content");
  await assert.rejects(pull(index(on("unknown", "unknown", other))), mistake(/lists no image/));
  await assert.rejects(pull(index({ digest: "sha256:../../a", size })), mistake(/valid digest/));
});

test("content that doesn't match its digest is refused and not cached", async (t) => {
  const { registry, pinned, digest, config, layers } = await setUp(t);
  for (const [stored, target] of [digest, config.digest, layers[0].digest].entries()) {
    const intact = registry.content.get(target)!;
    registry.content.set(target, intact.toReversed());
    await assert.rejects(pull(pinned), mistake(/doesn't match that digest/));
    assert.equal(cachedFiles().length, stored);
    registry.content.set(target, intact);
  }
});

test("basic auth, and what to do when it fails", async (t) => {
  const { registry, image } = await setUp(t);
  registry.intercept = requireBasic;
  await assert.rejects(pull(image), mistake(/wants credentials.*docker login/));
  const wrong = { credentials: { [registry.host]: { ...login, password: "canary2" } } };
  await assert.rejects(pull(image, wrong), mistake(/refuses the credentials from registry.credentials/));
  assert.equal(await pull(image, { credentials: { [registry.host]: login } }), "content");
});

test("bearer tokens are fetched, renewed when they expire, and never cached on disk", async (t) => {
  const { registry, image } = await setUp(t);
  registry.intercept = bearerAuth(registry.host, { uses: 2 });
  await assert.rejects(pull(image), mistake(/wants credentials/));
  assert.equal(await pull(image, { credentials: { [registry.host]: login } }), "content");
  for (const path of cachedFiles()) assert.doesNotMatch(readFileSync(path, "latin1"), /canary/);
  registry.intercept = bearerAuth(registry.host, { anonymous: true });
  assert.equal(await pull(image), "content");
  assert.equal(await pull(image, { credentials: { [registry.host]: { token: "canary1" } } }), "content");
});

test("Docker's config file and credential helpers supply logins", async (t) => {
  const helpers = folder({
    "docker-credential-good": `#!/bin/sh\necho '{"Username":"me","Secret":"canary:1"}'`,
    "docker-credential-oauth": `#!/bin/sh\necho '{"Username":"<token>","Secret":"canary"}'`,
    "docker-credential-empty": "#!/bin/sh\necho credentials not found in native keychain; exit 1",
    "docker-credential-failing": "#!/bin/sh\necho canary; exit 1",
  });
  for (const name of readdirSync(helpers)) chmodSync(join(helpers, name), 0o755);
  process.env.PATH = helpers + delimiter + process.env.PATH;
  const auth = btoa("me:canary:1");
  const cases: [(host: string) => object | string, RegExp?][] = [
    [(host) => ({ auths: { [host]: { auth } } })],
    [(host) => `\uFEFF${JSON.stringify({ auths: { [`https://${host}/v1/`]: login } })}\r\n`],
    [(host) => ({ auths: { [host]: { auth: btoa("a:b") }, [`${host}/team`]: { auth } } })],
    [(host) => ({ auths: { [host]: { identitytoken: "canary" } } })],
    [(host) => ({ credHelpers: { [host]: "good" }, credsStore: "failing" })],
    [() => ({ credsStore: "oauth" })],
    [(host) => ({ credsStore: "empty", auths: { [host]: { auth } } })],
    [(host) => ({ auths: { [`${host}0`]: { auth }, [`${host}/te`]: { auth } } }), /wants credentials/],
    [() => ({ credsStore: "failing" }), /docker-credential-failing failed/],
    [() => ({ credsStore: "absent" }), /docker-credential-absent is not on PATH/],
    [() => '{"auths": canary', /config.json can't be read as JSON/],
  ];
  for (const [configFor, reason] of cases) {
    const { registry, image } = await setUp(t);
    registry.intercept = bearerAuth(registry.host);
    const config = configFor(registry.host);
    process.env.DOCKER_CONFIG = folder({ "config.json": typeof config === "string" ? config : JSON.stringify(config) });
    if (reason) await assert.rejects(pull(image), mistake(reason));
    else assert.equal(await pull(image), "content");
  }
});

test("a redirect to another host gets no credentials, even if it asks", async (t) => {
  const { registry, image } = await setUp(t);
  const seen: unknown[] = [];
  let asks = true;
  const storage = await serve((request, response) => {
    seen.push(request.headers.authorization);
    if (asks) requireBasic(request, response);
    else response.end(registry.content.get(/sha256:\w+/.exec(request.url!)![0]));
  });
  t.after(storage.stop);
  registry.intercept = (request, response) =>
    requireBasic(request, response) ||
    (request.url!.includes("/blobs/") &&
      response.writeHead(307, { location: `http://${storage.host}${request.url}?signature=canary` }).end());
  const options = { credentials: { [registry.host]: login } };
  await assert.rejects(pull(image, options), mistake(/answers 401/));
  asks = false;
  assert.equal(await pull(image, options), "content");
  assert.deepEqual(seen, [undefined, undefined, undefined]);
});

test("a redirect loop ends", async (t) => {
  const { registry, image } = await setUp(t);
  registry.intercept = ({ url }, response) => response.writeHead(302, { location: url }).end();
  await assert.rejects(pull(image), mistake(/redirects more than 10 times/));
});

test("429, 5xx and a broken download are retried", async (t) => {
  skipPauses(t);
  const { registry, image, layers } = await setUp(t);
  const seen = new Set<unknown>();
  registry.intercept = ({ url, method }, response) => {
    if (seen.size === seen.add(url).size) return false;
    if (url!.endsWith(layers[0].digest)) return response.write("x", () => response.destroy()) || true;
    return response.writeHead(method === "HEAD" ? 429 : 503).end();
  };
  assert.equal(await pull(image), "content");
});

test("a registry that stays down, or keeps limiting the rate, is unavailable", async (t) => {
  const skipped = skipPauses(t);
  const { registry, image } = await setUp(t);
  const giveUp = async (status: number, headers = {}) => {
    const lines: string[] = [];
    registry.intercept = (_request, response) => response.writeHead(status, headers).end();
    await assert.rejects(resolveImage(image, { onProgress: (line) => lines.push(line) }), UnavailableError);
    const announced = lines.map((line) => Number(/answers \d+.*Trying again in (\d+) s/.exec(line)?.[1]));
    return { requests: registry.requests.splice(0).length, announced, waited: skipped() };
  };
  assert.deepEqual(await giveUp(429, { "retry-after": "3600" }), {
    requests: 5,
    announced: [60, 60, 60, 60],
    waited: 240_000,
  });
  assert.deepEqual(await giveUp(429), { requests: 5, announced: [2, 4, 8, 16], waited: 30_000 });
  const outage = await giveUp(502);
  assert.equal(outage.requests, 4);
  assert.ok(outage.waited < 2100);
  await registry.stop();
  await assert.rejects(pull(image), UnavailableError);
});

test("a private CA is trusted when given, or waived for an insecure host", async (t) => {
  const tls = await selfSignedCertificate();
  const { registry, image } = await setUp(t, tls);
  await assert.rejects(pull(image), mistake(/not trusted.*registry.ca/));
  await assert.rejects(pull(image, { ca: "ca.pem" }), mistake(/content, not its path/));
  assert.equal(await pull(image, { ca: `\uFEFF${tls.cert.replaceAll("\n", "\r\n")}` }), "content");
  assert.equal(await pull(image, { insecureHosts: [registry.host] }), "content");
});

test("an insecure host may be written with its default port, and covers no other port then", () => {
  const allows = (url: string, host: string) => allowsPlainHttp(new URL(url), { insecureHosts: [host] });
  assert.ok(allows("https://registry.test", "registry.test:443"));
  assert.ok(allows("http://registry.test/token", "Registry.test:80"));
  assert.ok(allows("https://registry.test:5000", "registry.test"));
  assert.ok(!allows("https://registry.test:5000", "registry.test:443"));
  assert.ok(!allows("https://registry.test", "registry.test:5000"));
});

test("HTTPS_PROXY is used, and nothing falls back to plain HTTP beyond loopback", async (t) => {
  const tls = await selfSignedCertificate();
  const { registry } = await setUp(t, tls);
  const targets = new Set<unknown>();
  const proxy = await serve((_request, response) => response.writeHead(400).end());
  proxy.server.on("connect", ({ url }, socket) => {
    targets.add(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(registry.port, "127.0.0.1"), socket, () => undefined);
  });
  const { env } = process;
  const address = `http://${proxy.host}`;
  process.env = { ...env, HTTPS_PROXY: address, HTTP_PROXY: address, NO_PROXY: "", no_proxy: "" };
  t.after(() => ((process.env = env), proxy.stop()));
  const [image, options] = ["registry.test/team/app:v1", { ca: tls.cert }];
  assert.equal(await pull(image, options), "content");

  const plain = "http://registry.test/a";
  for (const [status, headers] of [
    [302, { location: plain }],
    [401, { "www-authenticate": `Bearer realm="${plain}"` }],
  ] as const) {
    registry.intercept = (_request, response) => response.writeHead(status, headers).end();
    await assert.rejects(pull(image, options), mistake(/not HTTPS/));
  }
  assert.deepEqual([...targets], ["registry.test:443"]);

  process.env.HTTPS_PROXY = "http://me:canary@127.0.0.1:port";
  await assert.rejects(pull(image, options), mistake(/Check HTTPS_PROXY/));
});

test("DOCKER_AUTH_CONFIG outranks REGISTRY_AUTH_FILE, which outranks Docker's file", async (t) => {
  useEnv(t, { DOCKER_AUTH_CONFIG: "" });
  const cases: [string, string, string, RegExp?][] = [
    ["right", "wrong", "wrong"],
    ["{}", "right", "wrong"],
    ["{canary", "{}", "right"],
    ["wrong", "right", "right", /refuses the credentials from DOCKER_AUTH_CONFIG/],
    ["{canary", "{}", "{}", /DOCKER_AUTH_CONFIG can't be read as JSON/],
  ];
  for (const [variable, podman, docker, reason] of cases) {
    const { registry, image } = await setUp(t);
    registry.intercept = requireBasic;
    const config = (kind: string) =>
      kind.startsWith("{")
        ? kind
        : JSON.stringify({ auths: { [registry.host]: kind === "right" ? login : { password: "x" } } });
    process.env.DOCKER_AUTH_CONFIG = config(variable);
    writeFileSync(process.env.REGISTRY_AUTH_FILE!, config(podman));
    process.env.DOCKER_CONFIG = folder({ "config.json": config(docker) });
    if (reason) await assert.rejects(pull(image), mistake(reason));
    else assert.equal(await pull(image), "content");
  }
});

test("Podman's logins are looked for where each platform keeps them", () => {
  const [docker, user] = ["/h/.docker/config.json", "/h/.config/containers/auth.json"];
  const cases: [NodeJS.Platform, NodeJS.ProcessEnv, string[]][] = [
    ["linux", {}, [docker, "/run/containers/7/auth.json", user]],
    [
      "linux",
      { XDG_RUNTIME_DIR: "/r", XDG_CONFIG_HOME: "/c" },
      [docker, "/r/containers/auth.json", "/c/containers/auth.json"],
    ],
    ["linux", { REGISTRY_AUTH_FILE: "/a", XDG_RUNTIME_DIR: "/r" }, ["/a", docker]],
    ["darwin", {}, [docker, user]],
    ["win32", {}, ["\\h\\.docker\\config.json", "\\h\\.config\\containers\\auth.json"]],
  ];
  for (const [platform, env, files] of cases) assert.deepEqual(authFiles({ platform, env, home: "/h", uid: 7 }), files);
});

test("a registry's own words are quoted, short and with no credential", async (t) => {
  skipPauses(t);
  const { registry, pinned } = await setUp(t);
  const options = { credentials: { [registry.host]: login } };
  const failure = (status: number, body: string) => {
    registry.intercept = (request, response) => requireBasic(request, response) || response.writeHead(status).end(body);
    return pull(pinned, options).catch((error: Error) => error.message);
  };
  const saying = (message: string) => JSON.stringify({ errors: [{ code: "DENIED", message }] });
  for (const status of [400, 401, 403, 404, 429, 500])
    assert.match(await failure(status, saying("quota\nexceeded")), /\. It says "DENIED: quota exceeded"\.$/);
  assert.match(
    await failure(403, saying(`\u001b[2J ${basic} ${login.password} /a?signature=canary`)),
    /It says "DENIED: \\u001b\[2J Basic \[secret\] \[secret\] \/a"\.$/,
  );
  assert.match(await failure(403, saying("x".repeat(5000))), /"DENIED: x{292}…"\.$/);
  for (const body of ["<html>canary</html>", '{"errors":[7,{}]}', saying("x".repeat(100_000))])
    assert.match(await failure(403, body), /may pull it\.$/);
});

test("a broken download goes on where it stopped, or starts again if the registry can't do that", async (t) => {
  skipPauses(t);
  const partial = (from: number, bytes: Uint8Array) => (response) =>
    response
      .writeHead(206, { "content-range": `bytes ${from}-${bytes.length - 1}/${bytes.length}` })
      .end(bytes.subarray(from));
  const [resumed, restarted] = [
    [undefined, "bytes=20-"],
    [undefined, "bytes=20-", undefined],
  ];
  const cases: [(blob: Uint8Array) => (response) => unknown, unknown[]][] = [
    [(blob) => partial(20, blob), resumed],
    [(blob) => (response) => response.end(blob), resumed],
    [(blob) => partial(10, blob), restarted],
    [(blob) => partial(20, blob.toReversed()), restarted],
    [() => (response) => response.writeHead(416).end(), restarted],
  ];
  for (const [answer, expected] of cases) {
    emptyCache();
    const { registry, image, layers } = await setUp(t);
    const blob = registry.content.get(layers[0].digest)!;
    const ranges: unknown[] = [];
    registry.intercept = ({ url, headers }, response) => {
      if (!url!.endsWith(layers[0].digest)) return false;
      if (ranges.push(headers.range) === 1) return response.end(blob.subarray(0, 20));
      return headers.range && answer(blob)(response);
    };
    assert.equal(await pull(image), "content");
    assert.deepEqual(ranges, expected);
    assert.equal(cachedFiles().length, 3);
  }
});

test("a registry that hides an image from strangers with 403 or 404 gets the login", async (t) => {
  for (const status of [403, 404]) {
    emptyCache();
    const { registry, image } = await setUp(t);
    const auth = bearerAuth(registry.host);
    registry.intercept = (request, response) =>
      request.url!.startsWith("/v2/team") && !request.headers.authorization
        ? response.writeHead(status).end()
        : auth(request, response);
    await assert.rejects(pull(image), mistake(status === 403 ? /wants credentials/ : /has no tag/));
    assert.ok(!registry.requests.includes("GET /v2/"));
    const wrong = { credentials: { [registry.host]: { ...login, password: "canary2" } } };
    await assert.rejects(pull(image, wrong), mistake(/refuses the credentials/));
    const options = { credentials: { [registry.host]: login } };
    assert.equal(await pull(image, options), "content");
    await assert.rejects(pull(image.replace("v1", "v2"), options), mistake(/has no tag "v2"/));
  }
});
