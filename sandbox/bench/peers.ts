import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { OlmError } from "../../provider/common/errors.js";
import { mergePlain } from "../../provider/k8s/merge.js";
import type { KubeObject } from "../../provider/k8s/objects.js";
import { connectCluster, type Cluster } from "../../provider/kube/cluster.js";
import { droppingUnknownFields } from "../../provider/kube/unknown-fields.js";
import { isOperatorCondition, operatorConditionCrd } from "../../provider/model/operator-condition.js";
import type { Sandbox } from "../index.js";
import { start } from "../processes.js";
import { waitFor } from "../wait.js";
import type { Contender } from "./lifecycle.js";
import type { Operator } from "./operators.js";
import { TimedStack } from "./timed-stack.js";

/** Without the fields that its API lacks, which we leave out as we apply and the peers fail on. */
function accepted(cluster: Cluster, object: KubeObject): Promise<KubeObject> {
  const dryRun = async (trimmed: KubeObject): Promise<KubeObject> => {
    const namespace = trimmed.metadata.namespace && "default";
    await cluster.apply({ ...trimmed, metadata: { ...trimmed.metadata, namespace } }, { dryRun: true });
    return trimmed;
  };
  return droppingUnknownFields(object, dryRun, () => true);
}

/** The operators, with objects that a peer can apply. */
export async function forPeers(sandbox: Sandbox, operators: readonly Operator[]): Promise<Operator[]> {
  await serveOperatorConditions(sandbox, operators);
  const cluster = connectCluster({ kubeconfig: sandbox.kubeconfig });
  const known = new Map<string, Promise<KubeObject>>();
  const trimmed = (objects: readonly KubeObject[]): Promise<KubeObject[]> =>
    Promise.all(
      objects.map((object) => {
        const text = JSON.stringify(object);
        const result = known.get(text) ?? accepted(cluster, object);
        known.set(text, result);
        return result;
      }),
    );
  const prepared: Operator[] = [];
  for (const { objects, next, ...rest } of operators)
    prepared.push({
      ...rest,
      objects: await trimmed(objects),
      next: { ...next, objects: await trimmed(next.objects) },
    });
  return prepared;
}

/** We install this CRD where it is missing, and the peers are given it. */
async function serveOperatorConditions({ api }: Sandbox, operators: readonly Operator[]): Promise<void> {
  const condition = operators.flatMap(({ objects }) => objects).find(isOperatorCondition);
  if (!condition) return;
  await api.apply(operatorConditionCrd);
  await waitFor("the OperatorCondition API", () => api.pathOf(condition).catch(() => undefined));
}

/** Writes the first version's files now, and the next version's before the upgrade. */
function contenderOf(
  steps: Contender["steps"],
  operators: readonly Operator[],
  write: (name: string, objects: readonly KubeObject[], version: string) => void,
): Contender {
  for (const operator of operators) write(operator.package, operator.objects, "1.0.0");
  return {
    steps,
    prepare(step) {
      if (step === "upgrade") for (const operator of operators) write(operator.package, operator.next.objects, "1.0.1");
    },
  };
}

function programOf(operators: readonly Operator[], resource: string): string {
  return `const k8s = require("@pulumi/kubernetes");
for (const name of ${JSON.stringify(operators.map((operator) => operator.package))}) ${resource};`;
}

/**
 * CRDs and namespaces are templates too, as Helm neither upgrades nor deletes those of `crds/` or `createNamespace`. All
 * are in a subchart, whose source Helm doesn't store: with it, the largest release would exceed a Secret's 1 MiB.
 */
export async function helm(sandbox: Sandbox, operators: readonly Operator[]): Promise<Contender> {
  await serveOperatorConditions(sandbox, operators);
  const release = 'new k8s.helm.v3.Release(name, { name, chart: "./charts/" + name, namespace: "default" })';
  const stack = await TimedStack.create(sandbox, "helm", programOf(operators, release));
  return contenderOf(stack.steps, operators, (name, objects, version) => {
    const subchart = `charts/${name}/charts/objects`;
    stack.write(`charts/${name}/Chart.yaml`, JSON.stringify({ apiVersion: "v2", name, version }));
    stack.write(`${subchart}/Chart.yaml`, JSON.stringify({ apiVersion: "v2", name: "objects", version }));
    // Two opening braces, which JSON has only inside a string, would start a template's action.
    const documents = objects.map((object) => JSON.stringify(object).replaceAll("{{", "{\\u007b"));
    stack.write(`${subchart}/templates/objects.yaml`, documents.join("\n---\n"));
  });
}

/** We don't wait for a Service's endpoints, and some bundles have one that never gets any. */
function withoutServiceWait(object: KubeObject): KubeObject {
  const annotations = { "pulumi.com/skipAwait": "true" };
  return object.kind === "Service" ? mergePlain(object, { metadata: { annotations } }) : object;
}

export async function configGroup(sandbox: Sandbox, operators: readonly Operator[]): Promise<Contender> {
  await serveOperatorConditions(sandbox, operators);
  const group = 'new k8s.yaml.v2.ConfigGroup(name, { objs: require("./" + name + ".json") })';
  const stack = await TimedStack.create(sandbox, "config-group", programOf(operators, group));
  // Its previews show changes to fields that the API server fills in.
  const steps = { ...stack.steps, preview: () => stack.run("firstPreview") };
  return contenderOf(steps, operators, (name, objects) =>
    stack.write(`${name}.json`, JSON.stringify(objects.map(withoutServiceWait))),
  );
}

/** One command for all objects. It keeps no state, so it has no preview or refresh, and it doesn't wait for pods. */
export async function kubectl(sandbox: Sandbox, operators: readonly Operator[]): Promise<Contender> {
  await serveOperatorConditions(sandbox, operators);
  const fileOf = (name: string): string => join(sandbox.folder, `${name}.objects.json`);
  const files = operators.map((operator) => `--filename=${fileOf(operator.package)}`);
  const run = async (...args: string[]): Promise<void> => {
    const { code, output } = await start("kubectl", [...args, ...files], { env: sandbox.env, keep: 8000 }).result;
    if (code !== 0) throw new OlmError(`kubectl ${args.join(" ")} failed:\n${output}`);
  };
  const apply = (): Promise<void> => run("apply", "--server-side");
  // Its own wait asks for the objects one by one. A namespace may take its content before kubectl gets to that.
  const destroy = (): Promise<void> => run("delete", "--wait=false", "--ignore-not-found");
  return contenderOf({ up: apply, upgrade: apply, destroy }, operators, (name, items) =>
    writeFileSync(fileOf(name), JSON.stringify({ apiVersion: "v1", kind: "List", items })),
  );
}

/** What Pulumi itself takes. */
export async function emptyProgram(sandbox: Sandbox): Promise<Contender> {
  return { steps: (await TimedStack.create(sandbox, "empty", 'require("@pulumi/pulumi");')).steps };
}
