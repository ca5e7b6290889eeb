import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { mergePlain } from "../../provider/common/merge.js";
import type { KubeObject } from "../../provider/common/objects.js";
import { connectCluster, type Cluster } from "../../provider/kube/cluster.js";
import { droppingUnknownFields } from "../../provider/kube/unknown-fields.js";
import type { Sandbox } from "../index.js";
import type { Lifecycle } from "./lifecycle.js";
import type { Operator } from "./operators.js";
import { TimedStack } from "./timed-stack.js";

/** Without the fields that its API lacks, which we leave out as we apply and the peer fails on. */
function accepted(cluster: Cluster, object: KubeObject): Promise<KubeObject> {
  const dryRun = async (trimmed: KubeObject): Promise<KubeObject> => {
    const namespace = trimmed.metadata.namespace && "default";
    await cluster.apply({ ...trimmed, metadata: { ...trimmed.metadata, namespace } }, { dryRun: true });
    return trimmed;
  };
  return droppingUnknownFields(object, dryRun, () => true);
}

/** We don't wait for a Service's endpoints, and some bundles have one that never gets any. */
function withoutServiceWait(object: KubeObject): KubeObject {
  const annotations = { "pulumi.com/skipAwait": "true" };
  return object.kind === "Service" ? mergePlain(object, { metadata: { annotations } }) : object;
}

/** The cluster must have the OperatorCondition CRD, which an earlier install of ours leaves. */
export async function measurePeer(sandbox: Sandbox, operators: readonly Operator[]): Promise<Lifecycle> {
  const program = `const k8s = require("@pulumi/kubernetes");
for (const name of ${JSON.stringify(operators.map((operator) => operator.package))}) new k8s.yaml.v2.ConfigGroup(name, { objs: require("./" + name + ".json") });`;
  const stack = await TimedStack.create(sandbox, "peer", program);
  const cluster = connectCluster({ kubeconfig: sandbox.kubeconfig });
  for (const { package: name, objects } of operators) {
    const given = await Promise.all(objects.map((object) => accepted(cluster, withoutServiceWait(object))));
    writeFileSync(join(stack.folder, `${name}.json`), JSON.stringify(given));
  }
  const up = (await stack.run("up")).seconds;
  const { stateBytes } = stack;
  return {
    up,
    stateBytes,
    preview: (await stack.run("anyPreview")).seconds,
    destroy: (await stack.run("destroy")).seconds,
  };
}
