import { generateKeyPairSync, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../provider/common/errors.js";
import { Api, kubeconfigText } from "./api.js";
import { createAuthority, type Authority } from "./certificates.js";
import { restoreObjects, type StoredObjects } from "./restore.js";
import { freePort, type Servers } from "./servers.js";

export const KUBECONFIG_FILE = "kubeconfig";
export const EGRESS_SOCKET = "egress.sock";
// etcd wants a port in every URL, and makes it part of the socket's file name.
const ETCD_SOCKET = "etcd.sock:0";

const CONTROLLERS = [
  "clusterrole-aggregation",
  "cronjob",
  "daemonset",
  "deployment",
  "endpoints",
  "endpointslice",
  "garbage-collector",
  "job",
  "namespace",
  "persistentvolumeclaim-protection",
  "replicaset",
  "resourcequota",
  "root-ca-certificate-publisher",
  "serviceaccount",
  "serviceaccount-token",
  "statefulset",
  "ttl-after-finished",
];

function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}

async function writeConfiguration(folder: string, authority: Authority, token: string): Promise<void> {
  const serving = await authority.issue("kube-apiserver", ["127.0.0.1", "localhost", "kubernetes.default.svc"]);
  const proxyAuthority = await createAuthority("sandbox-front-proxy");
  const proxy = await proxyAuthority.issue("front-proxy-client");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const connection = { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: EGRESS_SOCKET } } };
  const files = {
    "ca.crt": authority.cert,
    "serving.crt": serving.cert,
    "serving.key": serving.key,
    "proxy-ca.crt": proxyAuthority.cert,
    "proxy.crt": proxy.cert,
    "proxy.key": proxy.key,
    "accounts.key": privateKey.export({ type: "sec1", format: "pem" }),
    "tokens.csv": `${token},admin,admin,system:masters\n`,
    "egress.json": JSON.stringify({
      apiVersion: "apiserver.k8s.io/v1beta1",
      kind: "EgressSelectorConfiguration",
      egressSelections: ["cluster", "controlplane"].map((name) => ({ name, connection })),
    }),
  };
  await Promise.all(Object.entries(files).map(([name, text]) => writeFile(join(folder, name), text, { mode: 0o600 })));
}

async function startEtcd(servers: Servers): Promise<void> {
  const args = flags({
    "data-dir": "etcd",
    "listen-client-urls": `unix://${ETCD_SOCKET}`,
    "advertise-client-urls": `unix://${ETCD_SOCKET}`,
    "listen-peer-urls": "unix://etcd-peer.sock:0",
    "unsafe-no-fsync": true,
    logger: "zap",
    "log-level": "error",
  });
  await servers.start("etcd", args, () => Promise.resolve(existsSync(join(servers.folder, ETCD_SOCKET))));
}

async function startApiServer(servers: Servers, api: Api): Promise<void> {
  const args = flags({
    "etcd-servers": `unix://${ETCD_SOCKET}`,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": new URL(api.credentials.server).port,
    "tls-cert-file": "serving.crt",
    "tls-private-key-file": "serving.key",
    "client-ca-file": "ca.crt",
    "token-auth-file": "tokens.csv",
    "authorization-mode": "RBAC",
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": "accounts.key",
    "service-account-signing-key-file": "accounts.key",
    "requestheader-client-ca-file": "proxy-ca.crt",
    "requestheader-allowed-names": "front-proxy-client",
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "proxy-client-cert-file": "proxy.crt",
    "proxy-client-key-file": "proxy.key",
    "egress-selector-config-file": "egress.json",
    // The API server then resolves a Service to a ready pod and its target port by itself.
    "enable-aggregator-routing": true,
    "kubelet-preferred-address-types": "InternalIP",
    "service-cluster-ip-range": "198.19.0.0/16",
    "endpoint-reconciler-type": "none",
    // No controller would lift the taint that it puts on a new node.
    "disable-admission-plugins": "TaintNodesByCondition",
    // With it, a watch that starts from the current state fails on an etcd as old as conda-forge's.
    "feature-gates": "WatchList=false",
    "allow-privileged": true,
    "enable-priority-and-fairness": false,
    profiling: false,
  });
  await servers.start("kube-apiserver", args, () => api.request<string>("GET", "/readyz"));
}

async function startControllers(servers: Servers, api: Api): Promise<void> {
  const args = flags({
    kubeconfig: KUBECONFIG_FILE,
    controllers: CONTROLLERS.map((name) => `${name}-controller`).join(","),
    "secure-port": 0,
    "leader-elect": false,
    "kube-api-qps": 1000,
    "kube-api-burst": 2000,
    "concurrent-deployment-syncs": 20,
    "concurrent-replicaset-syncs": 20,
    "concurrent-namespace-syncs": 30,
    "root-ca-file": "ca.crt",
    "service-account-private-key-file": "accounts.key",
  });
  // Ready means that all of a new cluster's own objects exist, so that a test can tell its changes from them.
  const expected = [
    ...["default", "kube-system", "kube-public", "kube-node-lease"].flatMap((namespace) => [
      `${namespace}/serviceaccounts/default`,
      `${namespace}/configmaps/kube-root-ca.crt`,
    ]),
    "default/services/kubernetes",
    "kube-system/configmaps/extension-apiserver-authentication",
    "kube-system/configmaps/kube-apiserver-legacy-service-account-token-tracking",
  ];
  await servers.start("kube-controller-manager", args, async () => {
    for (const path of expected) await api.request("GET", `/api/v1/namespaces/${path}`);
    return true;
  });
}

/** Starts etcd, the API server and its controllers, and returns an administrator's client. */
export async function startControlPlane(
  servers: Servers,
  authority: Authority,
  objects: StoredObjects = {},
): Promise<Api> {
  const token = randomBytes(24).toString("hex");
  await Promise.all([writeConfiguration(servers.folder, authority, token), startEtcd(servers)]);
  await restoreObjects(join(servers.folder, ETCD_SOCKET), objects);
  for (let attempt = 1; ; attempt++) {
    const api = new Api({ server: `https://127.0.0.1:${await freePort()}`, ca: authority.cert, token });
    try {
      await startApiServer(servers, api);
    } catch (error) {
      // Something else may take the port before the API server does.
      if (attempt < 3 && messageOf(error).includes("address already in use")) continue;
      throw error;
    }
    await writeFile(join(servers.folder, KUBECONFIG_FILE), kubeconfigText(api.credentials), { mode: 0o600 });
    await startControllers(servers, api);
    servers.keepRunning("kube-controller-manager", () => startControllers(servers, api));
    return api;
  }
}
