import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { OlmError, UnavailableError } from "../../common/errors.js";
import { dig, isObject, objectsAt, textAt } from "../../common/json.js";
import { didYouMean } from "../../common/suggest.js";
import { describe, type KubeObject } from "../../k8s/objects.js";
import type { Cluster } from "../../kube/cluster.js";
import { hasCode } from "../../kube/errors.js";
import type { Reading } from "../history.js";
import type { CatalogReader, ReadContext } from "../reader.js";
import { grpcReader, indexRegistry } from "./grpc.js";

interface Named {
  readonly name: string;
  readonly namespace: string;
}

const CATALOG_SOURCE = { apiVersion: "operators.coreos.com/v1alpha1", kind: "CatalogSource" };

/** The address that OLM itself dials. */
function addressOf(source: KubeObject): string {
  const given = textAt(source, "spec", "address");
  if (given && !textAt(source, "spec", "image")) return given;
  const registry = (key: string): string | undefined => textAt(source, "status", "registryService", key);
  const name = registry("serviceName") ?? source.metadata.name.replaceAll(".", "-");
  return `${name}.${registry("serviceNamespace") ?? source.metadata.namespace}.svc:${registry("port") ?? 50051}`;
}

/** `undefined` for a host outside the cluster. */
async function serviceAt(cluster: Cluster, host: string, ownNamespace: string): Promise<KubeObject | undefined> {
  const [, name, namespace = ownNamespace, suffix] = /^([\w-]+)(?:\.([\w-]+)(\.svc(?:\..*)?)?)?$/.exec(host) ?? [];
  const services = { apiVersion: "v1", kind: "Service", namespace };
  if (name === undefined)
    return (await cluster.list(services)).find((one) => textAt(one, "spec", "clusterIP") === host);
  const service = await cluster.get({ ...services, name });
  if (!service && suffix) throw new UnavailableError(`Its Service ${namespace}/${name} doesn't exist.`);
  return service;
}

function isReady(pod: KubeObject): boolean {
  const conditions = objectsAt(pod, "status", "conditions");
  return (
    !pod.metadata.deletionTimestamp && conditions.some(({ type, status }) => type === "Ready" && status === "True")
  );
}

async function podBehind(cluster: Cluster, service: KubeObject, port: number): Promise<Named & { port: number }> {
  const { namespace = "" } = service.metadata;
  const selector = dig(service, "spec", "selector");
  const labelSelector = Object.entries(isObject(selector) ? selector : {})
    .map((label) => label.join("="))
    .join(",");
  const pods = labelSelector ? await cluster.list({ apiVersion: "v1", kind: "Pod", namespace, labelSelector }) : [];
  const pod = pods.find(isReady);
  if (!pod) throw new UnavailableError(`No pod behind ${describe(service)} is ready.`);
  const target = objectsAt(service, "spec", "ports").find((one) => one.port === port)?.targetPort ?? port;
  const named = objectsAt(pod, "spec", "containers")
    .flatMap((container) => objectsAt(container, "ports"))
    .find(({ name }) => name === target)?.containerPort;
  return { namespace, name: pod.metadata.name, port: Number(named ?? target) || port };
}

/** The gRPC library dials addresses only, so it gets a loopback port, as `kubectl port-forward` would give it. */
async function throughLoopback<T>(stream: Duplex, use: (address: string) => Promise<T>): Promise<T> {
  // A failure of the stream shows as a failed call.
  stream.on("error", () => undefined);
  const server = createServer({ noDelay: true }, (socket) => {
    server.close();
    pipeline(socket, stream, socket, () => undefined);
  });
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    return await use(`127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close();
    stream.destroy();
  }
}

async function readSource(cluster: Cluster, source: KubeObject, context: ReadContext): Promise<Reading> {
  const state = textAt(source, "status", "connectionState", "lastObservedState");
  if (state && state !== "READY")
    throw new UnavailableError(`OLM's connection to ${describe(source)} is ${state}, not READY. Look at its pod.`);
  const address = addressOf(source);
  const [, host = address, port = "50051"] = /^(.*):(\d+)$/.exec(address) ?? [];
  const service = await serviceAt(cluster, host, source.metadata.namespace ?? "");
  if (!service) return grpcReader(address, context).read();
  const pod = await podBehind(cluster, service, Number(port));
  const stream = await cluster.portForward(pod.namespace, pod.name, pod.port);
  return { index: await throughLoopback(stream, (local) => indexRegistry(local, describe(source), context)) };
}

function explained(error: unknown): never {
  if (!hasCode(error, 403)) throw error;
  throw new OlmError(`${error.message}. Reading a CatalogSource needs it, its Service, its pods and pods/portforward.`);
}

export async function catalogSourceReader({ name, namespace }: Named, context: ReadContext): Promise<CatalogReader> {
  const { cluster } = context;
  if (!cluster) throw new UnavailableError(`The cluster of CatalogSource ${namespace}/${name} is not known yet.`);
  const source = await cluster.get({ ...CATALOG_SOURCE, name, namespace }).catch(explained);
  if (!source) {
    const others = await cluster.list({ ...CATALOG_SOURCE, namespace }).catch(() => []);
    const hint = didYouMean(
      name,
      others.map(({ metadata }) => metadata.name),
    );
    throw new OlmError(
      `The cluster has no CatalogSource ${namespace}/${name}.${hint || ' See "kubectl get catalogsources -A".'}`,
    );
  }
  const priority = dig(source, "spec", "priority");
  return {
    // The UID tells it from a namesake in another cluster.
    key: `catalogSource ${source.metadata.uid}`,
    priority: typeof priority === "number" ? priority : undefined,
    read: () => readSource(cluster, source, context).catch(explained),
  };
}
