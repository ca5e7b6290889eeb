import { dig, type JsonObject } from "../../common/json.js";
import type { KubeObject } from "../../k8s/objects.js";
import { installSpec, objectAt, scalarAt } from "../csv.js";
import { mountCertificate } from "./certificates.js";
import type { Context, Generator } from "./context.js";
import { applyDeploymentConfig, replaceByName } from "./deployment-config.js";
import { deploymentsIn, shapeFaults } from "./deployment-shape.js";
import { conditionName } from "./rbac.js";
import { serversOf } from "./servers.js";
import { textMap, tidy } from "./tidy.js";

const ANNOTATIONS_LIMIT = 256 * 1024;
const PROPERTIES_ANNOTATION = "operatorframework.io/properties";

function podAnnotations({ bundle, namespace, watched }: Context, template: JsonObject): Record<string, string> {
  const annotations: Record<string, string> = {
    ...textMap(bundle.csv.metadata.annotations),
    ...textMap(dig(template, "metadata", "annotations")),
    "olm.targetNamespaces": watched.join(","),
    "olm.operatorNamespace": namespace,
  };
  // OLM v0 puts this on every pod. It is bulky, so only a pod that reads it gets it.
  if (JSON.stringify(template).includes(`'${PROPERTIES_ANNOTATION}'`))
    annotations[PROPERTIES_ANNOTATION] ??= JSON.stringify({ properties: bundle.properties });
  if (Buffer.byteLength(Object.entries(annotations).flat().join("")) > ANNOTATIONS_LIMIT)
    delete annotations["alm-examples"];
  return annotations;
}

function fromCsv(context: Context, described: JsonObject): KubeObject {
  const template = objectAt(described, "spec", "template");
  const metadata = { labels: dig(template, "metadata", "labels"), annotations: podAnnotations(context, template) };
  return tidy({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: scalarAt(described, "name"), namespace: context.namespace, labels: textMap(described.label) },
    spec: { ...objectAt(described, "spec"), revisionHistoryLimit: 1, template: { ...template, metadata } },
  });
}

/** The CSV's deployments as it describes them. `defectsOf` reports those that are left out as malformed. */
export const deployments: Generator = (context) =>
  installSpec(context.bundle.csv, "deployments")
    .map((described) => fromCsv(context, described))
    .filter((deployment) => shapeFaults(deployment).length === 0);

/** Gives the Deployments among `objects` their OperatorCondition's name, certificate and config. Changes them. */
export function configureDeployments(objects: readonly KubeObject[], context: Context): void {
  const variable = { name: "OPERATOR_CONDITION_NAME", value: conditionName(context.bundle) };
  for (const deployment of deploymentsIn(objects)) {
    const pod = deployment.spec.template.spec;
    for (const container of pod.containers) container.env = replaceByName(container.env, [variable]);
    const server = serversOf(context).find(({ name }) => name === deployment.metadata.name);
    if (server) mountCertificate(context, server, pod);
    applyDeploymentConfig(context, deployment);
  }
}
