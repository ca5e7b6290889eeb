import { dig, objectsAt, type JsonObject } from "../../common/json.js";
import type { KubeObject } from "../../common/objects.js";
import { installSpec, objectAt, scalarAt } from "../csv.js";
import { mountCertificate } from "./certificates.js";
import type { Context, Generator } from "./context.js";
import { applyDeploymentConfig, replaceByName } from "./deployment-config.js";
import { conditionName } from "./rbac.js";
import { serversOf } from "./servers.js";
import { podSpecOf, textMap, tidy } from "./tidy.js";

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

export const deployments: Generator = (context) =>
  installSpec(context.bundle.csv, "deployments").map((described) => {
    const deployment = fromCsv(context, described);
    const pod = podSpecOf(deployment);
    for (const container of objectsAt(pod, "containers"))
      replaceByName(container, "env", [{ name: "OPERATOR_CONDITION_NAME", value: conditionName(context.bundle) }]);
    const server = serversOf(context).find((one) => one.deployment === described);
    if (server) mountCertificate(context, server, pod);
    applyDeploymentConfig(context, deployment);
    return deployment;
  });
