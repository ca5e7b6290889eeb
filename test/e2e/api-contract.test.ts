import { describe } from "node:test";
import { connectCluster, type Cluster } from "../../provider/kube/cluster.js";
import { apiContract } from "../support/api-contract.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox({ kubernetesPlugin: false });
let cluster: Cluster | undefined;

describe("the real API server", { concurrency: true }, () => {
  apiContract((request) => (cluster ??= connectCluster({ kubeconfig: sandbox.kubeconfig })).send(request));
});
