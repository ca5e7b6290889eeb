import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, test } from "node:test";
import type { TLSSocket } from "node:tls";
import { WebSocket } from "ws";
import { checkout } from "../../sandbox/checkout.js";
import { createAuthority } from "../../sandbox/cluster/certificates.js";
import { pushCatalogOf } from "../../sandbox/images.js";
import { serveAt } from "../../sandbox/node/serving.js";
import { writeBundle } from "../support/bundles.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox();

const core = (kind, name, rest = {}) => ({ apiVersion: "v1", kind, metadata: { name }, ...rest });
const pod = (name, container, spec = {}) =>
  core("Pod", name, { spec: { containers: [{ name: "main", ...container }], ...spec } });
const job = (name, image) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: { backoffLimit: 0, template: { spec: { restartPolicy: "Never", containers: [{ name: "main", image }] } } },
});
const deployment = (name, container, spec = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: pod(name, container, spec)["spec"] },
  },
});

const holds = (status, type) => status.conditions?.some((each) => each.type === type && each.status === "True");
const statusOf = (object, check) =>
  waitFor(`${object.metadata.name}: ${check}`, async () => {
    const { status } = await sandbox.get(object);
    return check(status) && status;
  });
const waiting = (reason) => (status) => status.containerStatuses?.[0].state.waiting?.reason === reason;
const logOf = (name, query = "") =>
  sandbox.api.request<string>("GET", `/api/v1/namespaces/default/pods/${name}/log?${query}`);

describe("the simulated node", { concurrency: true }, () => {
  test("holds a pod until its Secret and ConfigMap exist", async () => {
    const needy = await sandbox.apply(
      pod(
        "needy",
        {
          image: "app:1",
          envFrom: [{ configMapRef: { name: "late" } }],
          volumeMounts: [{ name: "v", mountPath: "/v" }],
        },
        { volumes: [{ name: "v", secret: { secretName: "late" } }] },
      ),
    );
    await statusOf(needy, waiting("ContainerCreating"));
    const events = await sandbox.kubectl("get", "events", "--field-selector=involvedObject.name=needy");
    assert.match(events, /FailedMount.*volume "v" : secret "late" not found/);
    await sandbox.apply(core("Secret", "late"));
    await statusOf(needy, waiting("CreateContainerConfigError"));
    await sandbox.apply(core("ConfigMap", "late"));
    assert.match((await statusOf(needy, (status) => holds(status, "Ready"))).podIP, /^198\.18\./);
  });

  test("crash-loops :crash, with logs", async () => {
    const crashing = await sandbox.apply(pod("crashing", { image: "app:crash" }));
    const status = await statusOf(crashing, ({ containerStatuses }) => containerStatuses?.[0].restartCount >= 2);
    assert.ok(waiting("CrashLoopBackOff")(status));
    assert.equal(status.containerStatuses[0].lastState.terminated.exitCode, 1);
    assert.equal(
      await sandbox.kubectl("logs", "crashing", "--previous", "--tail=1"),
      "fatal: simulated crash of app:crash\n",
    );
  });

  test("can't pull :missing", async () => {
    const missing = await sandbox.apply(pod("missing", { image: "example.test:5000/app:missing" }));
    const status = await statusOf(missing, waiting("ImagePullBackOff"));
    assert.match(status.containerStatuses[0].state.waiting.message, /app:missing: not found/);
    await assert.rejects(logOf("missing"), /is waiting to start/);
  });

  test("runs :hang without ever making it ready, after the init containers", async () => {
    const hanging = await sandbox.apply(
      pod("hanging", { image: "app:hang" }, { initContainers: [{ name: "init", image: "init" }] }),
    );
    const status = await statusOf(hanging, ({ phase }) => phase === "Running");
    assert.equal(status.initContainerStatuses[0].state.terminated.reason, "Completed");
    assert.ok(holds(status, "Initialized") && !holds(status, "Ready"));
    await sandbox.delete(hanging);
  });

  test("starts no container while an init container crashes", async () => {
    const blocked = await sandbox.apply(
      pod("blocked", { image: "app" }, { initContainers: [{ name: "init", image: "init:crash" }] }),
    );
    const status = await statusOf(blocked, ({ initContainerStatuses }) => initContainerStatuses?.[0].restartCount > 0);
    assert.ok(status.phase === "Pending" && waiting("PodInitializing")(status));
  });

  test("completes and fails Jobs", async () => {
    sandbox.node.attach({ image: "migrate", start: () => Promise.reject(new Error("no database")) });
    await statusOf(await sandbox.apply(job("fine", "task:1")), (status) => holds(status, "Complete"));
    await statusOf(await sandbox.apply(job("crash", "task:crash")), (status) => holds(status, "Failed"));
    await statusOf(await sandbox.apply(job("migrate", "migrate:1")), (status) => holds(status, "Failed"));
    assert.equal(await sandbox.kubectl("logs", "job/migrate"), "no database\n");
  });

  test("joins the pod proxy and port-forward to an attached server, and stops it with the pod", async () => {
    const server = createServer();
    sandbox.node.attach({
      image: /^web:/,
      start(_pod, { env, log }) {
        log("listening");
        return serveAt(
          server.on("request", (_request, response) => response.end(`hello from ${env.POD}`)),
          8080,
        );
      },
    });
    const env = [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }];
    const web = await sandbox.apply(pod("web", { image: "web:1", env }));
    await statusOf(web, (status) => holds(status, "Ready"));
    const path = "/api/v1/namespaces/default/pods/web";
    assert.equal(await sandbox.kubectl("get", "--raw", `${path}:8080/proxy/`), "hello from web");
    await assert.rejects(sandbox.api.request("GET", `${path}:9090/proxy/`), /connection refused/);
    assert.equal(await logOf("web"), "listening\n");

    const forward = async (port) => {
      const { server: url, ca, token } = sandbox.api.credentials;
      const headers = { authorization: `Bearer ${token}` };
      const socket = new WebSocket(`${url}${path}/portforward?ports=${port}`, "v4.channel.k8s.io", { ca, headers });
      const frames: Buffer[] = [];
      socket.on("message", (frame: Buffer) => frames.push(frame));
      socket.on("open", () => socket.send(Buffer.from("\0GET / HTTP/1.0\r\n\r\n")));
      await once(socket, "close");
      assert.deepEqual(
        frames.splice(0, 2).map((frame) => [frame[0], frame.readUInt16LE(1)]),
        [
          [0, port],
          [1, port],
        ],
      );
      return [0, 1].map((channel) =>
        frames.map((frame) => (frame[0] === channel ? frame.toString("utf8", 1) : "")).join(""),
      );
    };
    assert.match((await forward(8080))[0] ?? "", /200 OK.*hello from web/s);
    assert.match((await forward(9090))[1] ?? "", /error forwarding port 9090.*connection refused/);

    await sandbox.delete(web);
    assert.equal(server.listening, false);
  });
});

test("webhooks and aggregated APIs reach an attached server through a Service's named port", async (t) => {
  const authority = await createAuthority("test");
  const caBundle = Buffer.from(authority.cert).toString("base64");
  await sandbox.apply(core("Secret", "tls", { stringData: await authority.issue("guard.default.svc") }));
  const authentication = { apiVersion: "v1", kind: "ConfigMap", namespace: "kube-system" };
  const { data } = await sandbox.get({ ...authentication, name: "extension-apiserver-authentication" });
  const answer = async (request) => {
    if (request.url.startsWith("/validate")) {
      const {
        request: { uid },
        ...review
      }: any = await json(request);
      return { ...review, response: { uid, allowed: false, status: { message: "the guard says no" } } };
    }
    const user = (request.socket as TLSSocket).authorized && request.headers["x-remote-user"];
    return request.url.endsWith("/whoami")
      ? { user }
      : { kind: "APIResourceList", groupVersion: "guard.test/v1", resources: [] };
  };
  sandbox.node.attach({
    image: "guard",
    start(_pod, { files }) {
      const tls = { cert: files["/tls/cert"], key: files["/tls/key"], ca: data["requestheader-client-ca-file"] };
      const server = createTlsServer({ ...tls, requestCert: true, rejectUnauthorized: false }, (request, response) => {
        response.statusCode = /^\/(validate|apis\/guard)/.test(request.url ?? "") ? 200 : 404;
        void answer(request).then((body) =>
          response.setHeader("content-type", "application/json").end(JSON.stringify(body)),
        );
      });
      return serveAt(server, 9443);
    },
  });
  const container = {
    image: "guard:1",
    ports: [{ name: "tls", containerPort: 9443 }],
    volumeMounts: [{ name: "tls", mountPath: "/tls" }],
  };
  await sandbox.apply(deployment("guard", container, { volumes: [{ name: "tls", secret: { secretName: "tls" } }] }));
  await sandbox.apply(
    core("Service", "guard", { spec: { selector: { app: "guard" }, ports: [{ port: 443, targetPort: "tls" }] } }),
  );
  const service = { name: "guard", namespace: "default" };
  const apiService = await sandbox.apply({
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: "v1.guard.test" },
    spec: { group: "guard.test", version: "v1", service, caBundle, groupPriorityMinimum: 1000, versionPriority: 1 },
  });
  t.after(() => sandbox.delete(apiService));
  await statusOf(apiService, (status) => holds(status, "Available"));
  assert.deepEqual(JSON.parse(await sandbox.kubectl("get", "--raw", "/apis/guard.test/v1/whoami")), { user: "admin" });

  const webhook = await sandbox.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "guard" },
    webhooks: [
      {
        name: "guard.example.test",
        clientConfig: { service: { ...service, path: "/validate" }, caBundle },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      },
    ],
  });
  t.after(() => sandbox.delete(webhook));
  const attempt = () => sandbox.run("kubectl", ["create", "configmap", "probe", "--dry-run=server"]);
  const refusal = await waitFor("the webhook", () => attempt().then(({ code, output }) => code !== 0 && output));
  assert.match(refusal, /the guard says no/);
});

test("a snapshot shows what came, and is the same once it has gone", async () => {
  const before = await sandbox.snapshot();
  await sandbox.createNamespace("passing");
  const app = await sandbox.apply({
    ...deployment("app", { image: "app:1" }),
    metadata: { name: "app", namespace: "passing" },
  });
  await statusOf(app, (status) => holds(status, "Available"));
  assert.equal((await sandbox.snapshot())["Deployment.apps/passing/app"], app.metadata.uid);
  await sandbox.delete(core("Namespace", "passing"));
  assert.deepEqual(await sandbox.snapshot(), before);
});

test("a ServiceAccount's kubeconfig has its rules and no more", async () => {
  const reading = (resource) => [{ apiGroups: [""], resources: [resource], verbs: ["list"] }];
  const KUBECONFIG = await sandbox.kubeconfigFor("reader", reading("pods"), { default: reading("secrets") });
  const get = (...args) => sandbox.run("kubectl", ["get", ...args], { env: { KUBECONFIG } });
  assert.equal((await get("pods", "-A")).code, 0);
  assert.equal((await get("secrets")).code, 0);
  assert.match((await get("secrets", "-A")).output, /forbidden: User "system:serviceaccount:default:reader"/);
});

test("bundle folders become images and a catalog that crane can read", async () => {
  const label = "operators.operatorframework.io";
  const folders = ["1.0.0", "1.1.0"].map((version) => writeBundle(sandbox.tempFolder(), { package: "tiny", version }));
  const catalog = await pushCatalogOf(sandbox.registry, folders);
  const labelsOf = async (image) => JSON.parse((await sandbox.run("crane", ["config", image])).stdout).config.Labels;
  assert.deepEqual(await labelsOf(catalog), { [`${label}.index.configs.v1`]: "/configs" });
  const { stdout } = await sandbox.run("sh", [
    "-c",
    'crane export "$0" - | tar -xOf - configs/tiny/catalog.json',
    catalog,
  ]);
  const [, channel, bundle] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(channel.entries, [{ name: "tiny.v1.0.0" }, { name: "tiny.v1.1.0", replaces: "tiny.v1.0.0" }]);
  assert.equal((await labelsOf(bundle.image))[`${label}.bundle.package.v1`], "tiny");
});

describe("Pulumi", () => {
  test("runs a dynamic provider and the Kubernetes plugin, with secret config", async () => {
    const stack = await Stack.create(
      sandbox,
      `const pulumi = require("@pulumi/pulumi");
       const k8s = require("@pulumi/kubernetes");
       const provider = { create: async (inputs) => ({ id: require("pulumi-olm/package.json").name, outs: inputs }) };
       exports.id = new pulumi.dynamic.Resource(provider, "thing", {}, {}, "olm", "Thing").id;
       exports.password = new pulumi.Config().requireSecret("password");
       new k8s.core.v1.ConfigMap("made", { metadata: { name: "made" } });`,
    );
    await stack.setSecret("password", "canary");
    assert.match(await stack.ok.up(), /pulumi-nodejs:dynamic\/olm:Thing thing created/);
    assert.deepEqual(await stack.outputsWithSecrets(), { id: "pulumi-olm", password: "canary" });
    assert.doesNotMatch(JSON.stringify(await stack.state()), /canary/);
    assert.ok(await sandbox.get(core("ConfigMap", "made")));
    await stack.ok.destroy();
    assert.equal(await sandbox.get(core("ConfigMap", "made")), undefined);
  });

  for (const [language, type] of [
    ["esm", ""],
    ["typescript", ": boolean"],
  ] as const) {
    test(`runs a program in ${language}`, async () => {
      const program = `import * as pulumi from "@pulumi/pulumi";\nexport const dry${type} = pulumi.runtime.isDryRun();`;
      const stack = await Stack.create(sandbox, program, { language });
      assert.match(await stack.ok.preview(), /dry: true/);
    });
  }

  test("shows a program's error once", async () => {
    const stack = await Stack.create(sandbox, `throw new (require("@pulumi/pulumi").RunError)("no luck");`);
    const output = await stack.fails.preview();
    assert.match(output, /error: no luck/);
    assert.doesNotMatch(output, /non-zero exit code/);
  });

  test("can be killed whole, in the middle of a create", async (t) => {
    const server = createServer();
    const { ports, stop } = await serveAt(server, 80);
    t.after(stop);
    const stack = await Stack.create(
      sandbox,
      `const create = () => new Promise(() => require("node:http").get("http://127.0.0.1:${ports[80]}"));
       new (require("@pulumi/pulumi").dynamic.Resource)({ create }, "slow", {});`,
    );
    const running = stack.spawn("up", "--yes", "--skip-preview");
    const endedEarly = running.result.then(({ output }) => [undefined, output]);
    const [request, output] = await Promise.race([once(server, "request"), endedEarly]);
    assert.ok(request, String(output));
    assert.equal((await running.kill()).code, 137);
    await waitFor("the provider to die", () => request.socket.destroyed);
    assert.equal((await stack.state()).pending_operations[0].type, "creating");
  });
});

test("the sandbox command keeps stdout and the status for its command, and leaves nothing", async () => {
  const script = 'kubectl get node -o name; echo "$KUBECONFIG"; echo "$SANDBOX_REGISTRY"; exit 7';
  const args = [join(checkout, "dist/sandbox/main.js"), "sh", "-c", script];
  const { code, stdout, output } = await sandbox.run("node", args, { env: { SANDBOX_KUBERNETES_PLUGIN: "off" } });
  assert.deepEqual(output.match(/(?<=^sandbox: from .* )pulumi[\w-]*/gm), ["pulumi"]);
  const [node, kubeconfig = "", registry, ...rest] = stdout.trim().split("\n");
  assert.deepEqual({ code, node, rest }, { code: 7, node: "node/sandbox", rest: [] });
  assert.ok(kubeconfig !== sandbox.kubeconfig && !existsSync(dirname(kubeconfig)));
  await assert.rejects(fetch(`http://${registry}/v2/`), (error: any) => error.cause.code === "ECONNREFUSED");
});
