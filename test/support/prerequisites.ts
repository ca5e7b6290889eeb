import { Driver } from "../../sandbox/driver.js";
import { writeBundle, type BundleOptions } from "./bundles.js";
import type { TestCluster } from "./memory-cluster.js";

export const core = (kind: string, name: string, body = {}, namespace?: string) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace },
  ...body,
});

export const settings = (value: string, namespace?: string) =>
  core("ConfigMap", "settings", { data: { value } }, namespace);

/** One package, in an existing namespace of its name. */
export async function extensionOn(
  sandbox: TestCluster,
  name: string,
  bundle: BundleOptions = {},
  kubeconfig = sandbox.kubeconfig,
) {
  await sandbox.createNamespace(name);
  const driver = new Driver(kubeconfig, name);
  const directory = writeBundle(sandbox.tempFolder(), { package: name, ...bundle });
  const options = (list: any[], more = {}) => ({
    bundle: { directory },
    prerequisites: list.map((item) => (item.object ? item : { object: item })),
    ...more,
  });
  const get = (object) => sandbox.get({ ...object, metadata: { ...object.metadata, namespace: name } });
  return {
    driver,
    get,
    up: (list: any[], more = {}) => driver.up(options(list, more)),
    plan: (list: any[], more = {}) => driver.preview(options(list, more)),
    async preview(list: any[], more = {}) {
      return (await this.plan(list, more)).findings
        .map(({ severity, message }) => `${severity}: ${message}`)
        .join("\n");
    },
    deployment: () => get({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name } }),
    stateOf: async (kind: string) => (await driver.record())?.inventory.find((entry) => entry.kind === kind)?.state,
  };
}
