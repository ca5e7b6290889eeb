import { OlmError } from "../provider/common/errors.js";
import { didYouMean } from "../provider/common/suggest.js";
import { connectCluster, type Cluster } from "../provider/kube/cluster.js";
import type { Records } from "../provider/record/store.js";
import { commandLine } from "./advice.js";
import type { Invocation } from "./command.js";

export function clusterOf({ flags: { kubeconfig, context } }: Invocation): Cluster {
  return connectCluster({ kubeconfig, context });
}

export function notInstalled(name: string, { records }: Records, invocation: Invocation): OlmError {
  const names = records.map((record) => record.package);
  return new OlmError(
    `This cluster has no record of ${name}.${didYouMean(name, names)} \`${commandLine(invocation, "status")}\` lists what it has.`,
  );
}
