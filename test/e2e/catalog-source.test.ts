import assert from "node:assert/strict";
import { test } from "node:test";
import { openCatalog } from "../../provider/catalog/open.js";
import { connectCluster } from "../../provider/kube/cluster.js";
import { crd } from "../support/bundles.js";
import { startGrpcCatalog, type Blob } from "../support/catalog-servers.js";
import { describeSource, packageBlobs, readyIndex, useScratch } from "../support/catalog-servers-suite.js";
import { useSandbox, waitFor } from "../support/sandbox.js";

const sandbox = useSandbox();
useScratch();
const namespace = "default";
const contextFor = (kubeconfig = sandbox.kubeconfig) => ({ cluster: connectCluster({ kubeconfig }) });

async function applySource(name: string, spec: object, status?: object) {
  await sandbox.start();
  await sandbox.apply(crd({ group: "operators.coreos.com", kind: "CatalogSource", versions: ["v1alpha1"] }));
  const source = await sandbox.apply({
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "CatalogSource",
    metadata: { name, namespace },
    spec: { sourceType: "grpc", ...spec },
  });
  if (status) await sandbox.patch(source, { status }, "status");
  return { catalogSource: { name, namespace } };
}

/** A registry pod and its Service, as OLM would make them. */
async function startRegistryPod(name: string, blobs: Blob[]) {
  await sandbox.start();
  const server = await startGrpcCatalog(blobs);
  const image = `example.com/${name}:v1`;
  sandbox.node.attach({ image, start: () => ({ ports: { 5000: server.port }, stop: server.stop }) });
  await sandbox.createNamespace(namespace);
  const metadata = { name, namespace, labels: { "olm.catalogSource": name } };
  const containers = [{ name: "registry", image, ports: [{ name: "grpc", containerPort: 5000 }] }];
  const pod = await sandbox.apply({ apiVersion: "v1", kind: "Pod", metadata, spec: { containers } });
  const spec = { selector: metadata.labels, ports: [{ port: 50051, targetPort: "grpc" }] };
  const service = await sandbox.apply({ apiVersion: "v1", kind: "Service", metadata, spec });
  await waitFor("the registry pod", async () =>
    (await sandbox.get(pod)).status.conditions?.some(({ type, status }) => type === "Ready" && status === "True"),
  );
  return { server, pod, service };
}

describeSource("a CatalogSource", async (blobs, fewer) => {
  const { server } = await startRegistryPod("sample", blobs);
  const status = {
    connectionState: { lastObservedState: "READY" },
    registryService: { protocol: "grpc", serviceName: "sample", serviceNamespace: namespace, port: "50051" },
  };
  const location = await applySource("sample", { image: "example.com/sample:v1" }, status);
  return { location, context: contextFor(), dropGadgets: () => server.publish(fewer), stop: server.stop };
});

test("a CatalogSource's priority and connection state are respected", async () => {
  const { pod } = await startRegistryPod("my-hub", packageBlobs("a"));
  const spec = { image: "example.com/my-hub:v1", priority: -200 };
  const location = await applySource("my.hub", spec);
  const open = async (priority?: number) => {
    const opened = await openCatalog({ name: "hub", location, priority }, contextFor());
    return `${opened.state} ${opened.priority} ${"reason" in opened ? opened.reason : opened.index.packageCount}`;
  };
  assert.equal(await open(), "Ready -200 1");
  assert.equal(await open(0), "Ready 0 1");
  await applySource("my.hub", spec, { connectionState: { lastObservedState: "TRANSIENT_FAILURE" } });
  assert.match(await open(), /^Unavailable -200 .*TRANSIENT_FAILURE/);
  await applySource("my.hub", spec, { connectionState: { lastObservedState: "READY" } });
  await sandbox.delete(pod);
  assert.match(await open(), /^Unavailable -200 No pod behind Service default\/my-hub is ready/);
});

test("an address is reached by port-forward if it is a Service's, and directly if not", async () => {
  const large = packageBlobs("a", { type: "example.large", value: "x".repeat(3e6) });
  const { server } = await startRegistryPod("addressed", large);
  for (const address of ["addressed.default.svc.cluster.local:50051", server.address]) {
    const index = await readyIndex(await applySource("by-address", { address }), contextFor());
    assert.equal(index.package("a")?.bundles[0].properties[0].value, "x".repeat(3e6));
  }
});

test("the command line reads a CatalogSource in the kubeconfig's cluster", async () => {
  await startRegistryPod("listed", packageBlobs("gizmos"));
  await applySource("listed", { image: "example.com/listed:v1" });
  const { code, output, stdout } = await sandbox.run("pulumi-olm", [
    "search",
    "--catalog-source",
    "default/listed",
    "--json",
  ]);
  assert.equal(code, 0, output);
  assert.deepEqual(
    JSON.parse(stdout).map(({ name, version, catalog }) => [name, version, catalog]),
    [["gizmos", "1.0.0", "default/listed"]],
  );
});

test("a misspelt CatalogSource and missing permissions are errors", async () => {
  const location = await applySource("operatorhub", { image: "example.com/hub:v1" });
  const misspelt = { catalogSource: { name: "operatorhib", namespace } };
  await assert.rejects(readyIndex(misspelt, contextFor()), /Did you mean "operatorhub"/);
  await assert.rejects(readyIndex(location, contextFor(await sandbox.kubeconfigFor("nobody"))), /pods\/portforward/);
});
