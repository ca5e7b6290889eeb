import assert from "node:assert/strict";
import { join } from "node:path";
import { before, test } from "node:test";
import { realProgram } from "../../sandbox/node/real-program.js";
import { useSandbox, waitFor } from "../support/sandbox.js";

const sandbox = useSandbox({ kubernetesPlugin: false });
const PODS = "/api/v1/namespaces/default/pods";

const object = (kind: string, name: string, rest = {}) => ({ apiVersion: "v1", kind, metadata: { name }, ...rest });
const pod = (name: string, container: object, spec = {}) => {
  const containers = [{ name: "main", image: "kubectl:1", ...container }];
  return object("Pod", name, { spec: { serviceAccountName: "reader", containers, ...spec } });
};
const containerOf = async (created) => (await sandbox.get(created)).status.containerStatuses?.[0];

// kubectl stands for any real program: it serves HTTP and knows how to run in a pod.
before(async () => {
  const { node, folder } = await sandbox.start();
  await sandbox.kubeconfigFor("reader", [
    { apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] },
  ]);
  // Some builds of kubectl need the system's loader.
  const libraries = (await sandbox.run("ldd", ["/bin/sh"])).stdout.match(/\/\S+/g) ?? [];
  node.attach(realProgram({ image: "kubectl", path: join(folder, "bin/kubectl"), libraries, folder }));
});

test("a real program gets its pod's arguments, variables, files, token and port", async () => {
  const secret = await sandbox.apply(object("Secret", "site", { stringData: { page: "first" } }));
  const container = {
    command: ["/kubectl", "proxy"],
    args: ["--port=$(PORT)", "--www=/etc/site", "--www-prefix=/site/", "--accept-hosts=.*"],
    env: [{ name: "PORT", value: "8001" }],
    ports: [{ name: "http", containerPort: 8001 }],
    readinessProbe: { httpGet: { path: "/site/page", port: "http" } },
    volumeMounts: [{ name: "site", mountPath: "/etc/site" }],
  };
  const volumes = [{ name: "site", secret: { secretName: "site" } }];
  // Two pods listen on one port, as in a rolling update.
  const pods = await Promise.all(["one", "two"].map((name) => sandbox.apply(pod(name, container, { volumes }))));
  for (const each of pods) await waitFor("the pod to be ready", async () => (await containerOf(each))?.ready);
  const ask = (name: string, path: string) => sandbox.api.request<any>("GET", `${PODS}/${name}:8001/proxy${path}`);

  assert.deepEqual([await ask("one", "/site/page"), await ask("two", "/site/page")], ["first", "first"]);
  assert.equal((await ask("one", "/api/v1/configmaps")).kind, "ConfigMapList");
  await assert.rejects(ask("one", "/api/v1/secrets"), /system:serviceaccount:default:reader.* cannot list/);
  assert.match(await sandbox.api.request<string>("GET", `${PODS}/one/log`), /Starting to serve on 127\.0\.0\.1:8001/);

  await sandbox.patch(secret, { stringData: { page: "second" } });
  await waitFor("the file to follow its Secret", async () => (await ask("one", "/site/page")) === "second");
  for (const each of pods) await sandbox.delete(each);
});

test("a real program that exits is restarted, and its last log is kept", async () => {
  const waiter = await sandbox.apply(pod("waiter", { args: ["wait", "--for=create", "configmap/go", "--timeout=5m"] }));
  await waitFor("the pod to be ready", async () => (await containerOf(waiter))?.ready);
  await sandbox.apply(object("ConfigMap", "go"));
  await waitFor("a restart", async () => (await containerOf(waiter)).restartCount > 0);
  assert.match(await sandbox.api.request<string>("GET", `${PODS}/waiter/log?previous=true`), /exit status 0/);
  await sandbox.delete(waiter);
});
