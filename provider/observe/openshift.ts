import { textAt } from "../common/json.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import type { Discovery } from "../kube/discovery.js";
import { ignoring } from "../kube/errors.js";

export interface OpenShiftFacts {
  readonly version?: string;
  /** The cluster-wide proxy, as the variables that OLM gives an operator. */
  readonly proxyEnv: readonly { readonly name: string; readonly value: string }[];
}

export const PROXY_VARIABLES = { HTTP_PROXY: "httpProxy", HTTPS_PROXY: "httpsProxy", NO_PROXY: "noProxy" } as const;

/** Unset on any other cluster. What may not be read counts as not set. */
export async function readOpenShift(cluster: Cluster, discovery: Discovery): Promise<OpenShiftFacts | undefined> {
  if (!discovery.resources.some(({ group }) => group === "config.openshift.io")) return undefined;
  const read = (kind: string, name: string): Promise<KubeObject | undefined> =>
    cluster.get({ apiVersion: "config.openshift.io/v1", kind, name }).catch(ignoring(403));
  const [clusterVersion, proxy] = await Promise.all([read("ClusterVersion", "version"), read("Proxy", "cluster")]);
  const proxyEnv = Object.entries(PROXY_VARIABLES).map(([name, field]) => ({
    name,
    value: textAt(proxy, "status", field) ?? "",
  }));
  return {
    version: textAt(clusterVersion, "status", "desired", "version"),
    proxyEnv: proxyEnv.filter(({ value }) => value),
  };
}
