import { readdir, readFile, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { load } from "js-yaml";
import { textAt } from "../provider/common/json.js";
import type { KubeObject } from "../provider/k8s/objects.js";
import { ignoring, type Api } from "./cluster/api.js";
import { KUBECONFIG_FILE } from "./cluster/control-plane.js";
import type { Servers } from "./cluster/servers.js";
import { olm } from "./tools/olm.js";
import { waitFor } from "./wait.js";

/** Every namespace may subscribe to a CatalogSource that is in this one. */
export const OLM_NAMESPACE = "olm";

const OPERATORS_V1 = "operators.coreos.com/v1";

/** The programs that were built with OLM's operator, if that is among the tools. */
export async function olmPrograms(tools: ReadonlyMap<string, string>): Promise<[name: string, path: string][]> {
  const path = tools.get(olm.name);
  if (path === undefined) return [];
  const folder = dirname(await realpath(path));
  return ["catalog-operator", "opm"].map((name) => [name, join(folder, name)]);
}

async function applyCrds(api: Api, folder: string): Promise<void> {
  for (const file of await readdir(folder)) {
    const crd = await api.apply(load(await readFile(join(folder, file), "utf8")) as KubeObject);
    const apiVersion = `operators.coreos.com/${textAt(crd, "status", "storedVersions", "0")}`;
    const kind = textAt(crd, "spec", "names", "kind") ?? "";
    await waitFor(`${kind} to be served`, () => api.list({ apiVersion, kind }).catch(ignoring(404, 429)));
  }
}

/** Runs OLM's two operators as the administrator, with the namespaces and the OperatorGroup that its installer makes. */
export async function startOlm(servers: Servers, api: Api, tools: ReadonlyMap<string, string>): Promise<void> {
  await applyCrds(api, join(await realpath(tools.get(olm.name) ?? ""), "../../crds"));
  for (const name of [OLM_NAMESPACE, "operators"]) {
    await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  }
  await api.apply({ apiVersion: OPERATORS_V1, kind: "OLMConfig", metadata: { name: "cluster" } });
  const metadata = { name: "global-operators", namespace: "operators" };
  const group = await api.apply({ apiVersion: OPERATORS_V1, kind: "OperatorGroup", metadata });
  // An empty status name turns off the reports to OpenShift.
  const args = [`--namespace=${OLM_NAMESPACE}`, "--writeStatusName="];
  const variables = { KUBECONFIG: KUBECONFIG_FILE };
  const hasSeenGroup = async (): Promise<string | undefined> => textAt(await api.get(group), "status", "lastUpdated");
  // The names that they have in OLM's image, which become those of their field managers.
  await Promise.all([
    servers.start("olm-operator", [...args, "--writePackageServerStatusName="], hasSeenGroup, {
      variables,
      alias: "olm",
    }),
    servers.start("catalog-operator", args, (log) => Promise.resolve(log.includes("starting workers")), {
      variables,
      alias: "catalog",
    }),
  ]);
}
