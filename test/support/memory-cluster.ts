import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { refOf } from "../../provider/k8s/objects.js";
import { clusterOver, pathOf, type Cluster } from "../../provider/kube/cluster.js";
import { MemoryApiServer, memoryTransport } from "../../sandbox/simulation/api-server/index.js";
import type { TestSandbox } from "./sandbox.js";

/** What a scenario needs of a cluster, be it a sandbox or in memory. */
export type TestCluster = Pick<TestSandbox, "tempFolder" | "get" | "list" | "apply" | "patch" | "createNamespace"> & {
  /** What a `Driver` connects with. */
  readonly kubeconfig: string | Cluster;
};

/** The simulation's API server for one test file. It suits what we decide, and not what Kubernetes does about it. */
export function useMemoryCluster() {
  const folder = mkdtempSync(join(tmpdir(), "olm-memory-"));
  process.env.PULUMI_OLM_CACHE = join(folder, "cache");
  after(() => rmSync(folder, { recursive: true, force: true }));
  const server = new MemoryApiServer();
  const clientOf = (name: string) => clusterOver(memoryTransport((request) => server.handle(request, name)));
  const own = clientOf("test");
  const get = (target): Promise<any> => own.get(refOf(target));

  const pathTo = async (target) => pathOf((await own.resourceOf(target))!, { namespace: "default", ...refOf(target) });

  async function apply(object): Promise<any> {
    const [path, query] = [await pathTo(object), { fieldManager: "test", force: "true" }];
    return own.send({ method: "PATCH", contentType: "application/apply-patch+yaml", path, query, body: object });
  }

  return {
    kubeconfig: clientOf("pulumi-olm"),
    tempFolder: (name = "files") => mkdtempSync(join(folder, `${name}-`)),
    get,
    apply,
    list: (query): Promise<any[]> => own.list(query),
    patch: (target, patch: object, subresource?): Promise<any> => own.patch(refOf(target), patch, subresource),
    delete: async (target) => void (await own.send({ method: "DELETE", path: await pathTo(target), body: {} })),
    createNamespace: async (name: string) =>
      void (await apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
  };
}
