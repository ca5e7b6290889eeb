import { clusterPool, type Cluster } from "../kube/cluster.js";
import type { Connection } from "../kube/kubeconfig.js";
import { engineLog, type EngineLog } from "./engine.js";

/** All that the providers know of the world outside their calls. The simulation has its own. */
export interface Host {
  clusterFor(connection: Connection): Cluster;
  readonly log: EngineLog;
}

export function processHost(): Host {
  // The engine's address is among a provider's arguments.
  const address = process.argv.findLast((argument) => /^[\w.-]+:\d+$/.test(argument));
  return {
    clusterFor: clusterPool(),
    log: address === undefined ? () => Promise.resolve() : engineLog(address),
  };
}
