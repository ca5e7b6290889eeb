import assert from "node:assert/strict";
import fs, { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { after, test, type TestContext } from "node:test";
import { dump, load } from "js-yaml";
import { connectCluster } from "../../../provider/kube/cluster.js";
import { credentialsOf } from "../../../provider/kube/credentials.js";
import { UnauthorizedError } from "../../../provider/kube/errors.js";
import { ambientPaths, endpointOf, withoutAmbientKubeconfig } from "../../../provider/kube/kubeconfig.js";
import { skipPauses, useEnv } from "../../support/network.js";
import { serve } from "../../support/registry.js";

const folder = mkdtempSync(join(tmpdir(), "olm-kubeconfig-"));
after(() => rmSync(folder, { recursive: true }));

function file(path: string, content: string | Buffer) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
  return join(folder, path);
}

function kubeconfig(name: string, server: string, user: object = {}) {
  return dump({
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server } }],
    users: [{ name, user }],
  });
}

test("the files in KUBECONFIG merge, the first to define a name wins, and paths start at their own file", async () => {
  file("b/token", "from-b\n");
  process.env.KUBECONFIG = [
    join(folder, "absent"),
    file("empty", ""),
    file("a/config", kubeconfig("a", "https://a.test")),
    file("b/config", kubeconfig("b", "b.test:6443", { tokenFile: "token" })),
    file("shadowed", kubeconfig("a", "https://shadowed.test")),
  ].join(delimiter);
  assert.equal(endpointOf({}).server.host, "a.test");
  assert.equal(endpointOf({ context: "b" }).server.origin, "https://b.test:6443");
  const crossed = endpointOf({ context: "b", cluster: "a" });
  assert.equal(crossed.server.host, "a.test");
  assert.equal((await credentialsOf(crossed)).authorization, "Bearer from-b");
  assert.throws(() => endpointOf({ context: "c" }), /no context "c"\. Choose one of: a, b/);
});

test("a provider's kubeconfig is its content or a path, however the file was saved", () => {
  const text = kubeconfig("own", "https://own.test");
  const windows = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  for (const given of [text, windows, file("bom", windows), file("utf16", Buffer.from(windows, "utf16le"))])
    assert.equal(endpointOf({ kubeconfig: given }).server.host, "own.test");
});

test("a faulty kubeconfig is explained and never quoted", async () => {
  const cases: [string, RegExp][] = [
    ["users: [{token: canary", /neither a valid kubeconfig nor the path of one/],
    [join(folder, "absent"), /neither a valid kubeconfig nor the path of one/],
    [folder, /The kubeconfig .* can't be read/],
    [kubeconfig("x", "https://canary@"), /cluster "x" isn't a URL/],
    [kubeconfig("x", "https://x.test", { tokenFile: join(folder, "absent") }), /tokenFile .* can't be read/],
    [
      kubeconfig("x", "https://x.test", {
        exec: { command: join(folder, "absent"), args: ["canary"], installHint: "Get it." },
      }),
      /is not installed\. Get it\./,
    ],
    [
      kubeconfig("x", "https://x.test", {
        exec: { command: "sh", args: ["-c", "echo expired >&2; exit 1", "canary"] },
      }),
      /failed: expired/,
    ],
    [
      kubeconfig("x", "https://x.test", { exec: { command: "sh", args: ["-c", "echo canary"] } }),
      /printed no ExecCredential/,
    ],
  ];
  for (const [given, expected] of cases) {
    await assert.rejects(
      async () => credentialsOf(endpointOf({ kubeconfig: given })),
      (error: Error) => {
        assert.match(error.message, expected);
        assert.doesNotMatch(error.message, /canary/);
        return true;
      },
    );
  }
});

/** A cluster whose plugin hands out token-1, token-2 and so on, and whose server echoes the token unless it is revoked. */
async function withPlugin(t: TestContext, name: string) {
  const revoked = new Set<string>();
  const server = await serve(({ headers }, response) => {
    const token = String(headers.authorization).replace("Bearer ", "");
    response.writeHead(revoked.has(token) ? 401 : 200).end(token);
  });
  t.after(() => server.stop());
  const [runs, expiry] = [file(`${name}/runs`, ""), file(`${name}/expiry`, "2100-01-01T00:00:00Z")];
  const script = `echo "$KUBERNETES_EXEC_INFO" >> "$RUNS"
    printf '{"status":{"token":"token-%d","expirationTimestamp":"%s"}}' $(wc -l < "$RUNS") $(cat "$0")`;
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: "sh",
    args: ["-c", script, expiry],
    env: [{ name: "RUNS", value: runs }],
  };
  const cluster = connectCluster({ kubeconfig: kubeconfig(name, `http://${server.host}`, { exec }) });
  const ask = () => cluster.send({ path: "/whoami" });
  return { revoked, runs, expiry, ask, askTwice: () => Promise.all([ask(), ask()]) };
}

test("a plugin's credentials are shared until they expire, and then renewed once", async (t) => {
  const { askTwice, runs, expiry } = await withPlugin(t, "expiring");
  assert.deepEqual([...(await askTwice()), ...(await askTwice())], Array(4).fill("token-1"));
  assert.deepEqual(JSON.parse(readFileSync(runs, "utf8")), {
    apiVersion: "client.authentication.k8s.io/v1",
    kind: "ExecCredential",
    spec: { interactive: false },
  });
  writeFileSync(expiry, "2200-01-01T00:00:00Z");
  t.mock.method(Date, "now", () => Date.parse("2100-01-01T00:00:01Z"));
  assert.deepEqual(await askTwice(), ["token-2", "token-2"]);
});

test("credentials that the server refuses are renewed, and a second refusal is an error", async (t) => {
  const { ask, askTwice, revoked } = await withPlugin(t, "revoked");
  assert.equal(await ask(), "token-1");
  revoked.add("token-1");
  assert.deepEqual(await askTwice(), ["token-2", "token-2"]);
  revoked.add("token-2").add("token-3");
  await assert.rejects(ask(), /refused the kubeconfig's credentials \(401\)/);
  revoked.add("token-4");
  await assert.rejects(ask(), UnauthorizedError);
});

test("KUBECONFIG may hold content or start with ~/, and stays out of the state", (t) => {
  useEnv(t, { HOME: folder, KUBECONFIG: "" });
  const text = kubeconfig("own", "https://own.test");
  file("home/config", text);
  for (const given of [
    text,
    `\uFEFF${text}`,
    JSON.stringify(load(text)),
    "~/home/config",
    `~/absent${delimiter}~/home/config`,
  ]) {
    process.env.KUBECONFIG = given;
    const connection = withoutAmbientKubeconfig({ kubeconfig: given });
    assert.equal(connection.kubeconfig, undefined);
    assert.equal(endpointOf(connection).server.host, "own.test");
  }
  assert.equal(withoutAmbientKubeconfig({ kubeconfig: text }).kubeconfig, text);
  process.env.KUBECONFIG = "users:\n- {token: canary";
  assert.throws(() => endpointOf({}), /^(?!.*canary).*KUBECONFIG is neither/s);
});

test("in a pod, a provider whose KUBECONFIG can't be read never gets the pod's cluster", (t) => {
  const absent = join(folder, "absent");
  useEnv(t, { KUBECONFIG: absent, KUBERNETES_SERVICE_HOST: undefined, KUBERNETES_SERVICE_PORT: "1" });
  assert.equal(withoutAmbientKubeconfig({ kubeconfig: absent }).kubeconfig, undefined);
  process.env.KUBERNETES_SERVICE_HOST = "127.0.0.1";
  const { existsSync } = fs;
  t.mock.method(fs, "existsSync", (path: string) => path.endsWith("/serviceaccount/token") || existsSync(path));
  assert.equal(endpointOf({}).server.host, "127.0.0.1:1");
  const reached = (given: string) => {
    process.env.KUBECONFIG = given;
    return endpointOf(withoutAmbientKubeconfig({ kubeconfig: given })).server.host;
  };
  assert.throws(() => reached(absent), /neither a valid kubeconfig nor the path of one/);
  assert.throws(() => reached(file("blank", "")), /No cluster is chosen/);
  assert.equal(reached(kubeconfig("own", "https://own.test")), "own.test");
});

test("on Windows the first home folder that has a kubeconfig counts", () => {
  const env = { HOME: "C:\\home", HOMEDRIVE: "H:", HOMEPATH: "\\me", USERPROFILE: "C:\\Users\\me" };
  const host = { platform: "win32", env, home: env.USERPROFILE } as const;
  const all = ["C:\\home", "H:\\me", "C:\\Users\\me"].map((home) => `${home}\\.kube\\config`);
  for (const present of [all, all.slice(1), all.slice(2), []])
    assert.deepEqual(
      ambientPaths(host, (path) => present.includes(path)),
      present.slice(0, 1),
    );
  const listed = { ...host, env: { KUBECONFIG: "D:\\a;~\\b" } };
  assert.deepEqual(
    ambientPaths(listed, () => true),
    ["D:\\a", "C:\\Users\\me\\b"],
  );
});

test("a plugin's prompt is shown while it waits", async (t) => {
  const loggedIn = join(folder, "logged-in");
  const written: string[] = [];
  t.mock.method(process.stderr, "write", (text: string) => (written.push(text), writeFileSync(loggedIn, ""), true));
  const script = `printf '\\033[1mEnter code 1234\\033[0m' >&2
    for _ in $(seq 500); do [ -e "$0" ] && exec echo '{"status":{"token":"t"}}'; sleep 0.02; done`;
  const exec = { command: "sh", args: ["-c", script, loggedIn] };
  const { authorization } = await credentialsOf(
    endpointOf({ kubeconfig: kubeconfig("x", "https://x.test", { exec }) }),
  );
  assert.deepEqual([authorization, written], ["Bearer t", ["Enter code 1234\n"]]);
});

test("the kubeconfig's whole impersonation is sent, and none of it under installAs", async (t) => {
  const { host, stop } = await serve(({ headersDistinct }, response) => {
    const sent = Object.entries(headersDistinct).filter(([name]) => name.startsWith("impersonate-"));
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(Object.fromEntries(sent)));
  });
  t.after(stop);
  const user = { as: "jo", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": { "example.com/(x)": ["1", "2"] } };
  const cluster = connectCluster({ kubeconfig: kubeconfig("x", `http://${host}`, user) });
  assert.deepEqual(await cluster.send({ path: "/" }), {
    "impersonate-user": ["jo"],
    "impersonate-uid": ["7"],
    "impersonate-group": ["a", "b"],
    "impersonate-extra-example.com%2f%28x%29": ["1", "2"],
  });
  assert.deepEqual(await cluster.as("installer").send({ path: "/" }), { "impersonate-user": ["installer"] });
});

test("a busy server is retried as it asks, a refusal or a probe is not, and a stranger only briefly", async (t) => {
  const skipped = skipPauses(t);
  let requests = 0;
  const { host, stop } = await serve(({ url }, response) => {
    requests++;
    if (url === "/hang-up") response.destroy();
    else response.writeHead(Number(url!.slice(1)), url === "/429" ? { "retry-after": "3600" } : {}).end();
  });
  t.after(stop);
  const cluster = connectCluster({ kubeconfig: kubeconfig("x", `http://${host}`) });
  const attempts = async (path: string, probe = false) => {
    requests = 0;
    skipped();
    await assert.rejects(cluster.send({ path, probe }));
    return requests;
  };
  assert.equal(await attempts("/hang-up"), 4);
  assert.equal(await attempts("/403"), 1);
  assert.equal(await attempts("/503", true), 1);
  assert.equal(await attempts("/hang-up"), 9);
  assert.deepEqual([await attempts("/429"), skipped()], [9, 80_000]);
});
