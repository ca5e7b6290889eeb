import { messageOf } from "../provider/common/errors.js";
import { isObject, objectsAt, textAt } from "../provider/common/json.js";
import { describe, groupKindOf, gvkOf, isBuiltIn, isCrd, type KubeObject } from "../provider/common/objects.js";
import { OPERATOR_CONDITION, operatorConditionCrd } from "../provider/common/operator-condition.js";
import { parseYamlDocuments } from "../provider/common/yaml.js";
import { renderAlone } from "../provider/plan/standalone.js";
import { UsageError, type Answer, type Invocation } from "./command.js";
import { pairsOf } from "./flags.js";
import { requestsOf } from "./requests.js";
import { readText } from "./sources.js";
import { yamlText } from "./yaml.js";

function configOf(given: string | undefined): unknown {
  if (given === undefined) return undefined;
  if (given.startsWith("@")) {
    const [config, ...more] = parseYamlDocuments(readText(given.slice(1), "--config"), given.slice(1));
    if (more.length > 0) throw new UsageError(`${given.slice(1)} holds several documents. Keep one.`);
    // YAML reads JSON that follows a // comment as one string.
    if (!isObject(config))
      throw new UsageError(
        `${given.slice(1)} ${config === undefined ? "is empty" : "holds no object"}. Write it like {"watchNamespace":"apps"}, with # for comments.`,
      );
    return config;
  }
  try {
    return JSON.parse(given);
  } catch (error) {
    throw new UsageError(
      `--config is not JSON: ${messageOf(error)}. Write it like '{"watchNamespace":"apps"}', or name a file as @config.yaml.`,
    );
  }
}

function isCondition(object: KubeObject): boolean {
  return groupKindOf(object) === `${OPERATOR_CONDITION.kind}.${OPERATOR_CONDITION.group}`;
}

/** kubectl can't apply a CRD and an object of it in one pass. Without this one, the operator runs as under OLM v1. */
function withoutCondition(objects: readonly KubeObject[]): KubeObject[] {
  const name = objects.find(isCondition)?.metadata.name;
  const isPart = (object: KubeObject): boolean =>
    isCondition(object) || (["Role", "RoleBinding"].includes(object.kind) && object.metadata.name === name);
  return objects
    .filter((object) => !isPart(object))
    .map((object) => {
      if (groupKindOf(object) !== "Deployment.apps") return object;
      const copy = structuredClone(object);
      for (const container of objectsAt(copy, "spec", "template", "spec", "containers")) {
        const env = objectsAt(container, "env").filter((variable) => variable.name !== "OPERATOR_CONDITION_NAME");
        if (env.length > 0) container.env = env;
        else delete container.env;
      }
      return copy;
    });
}

function apiWarnings(objects: readonly KubeObject[]): string[] {
  const shipped = objects.filter(isCrd).map((crd) => textAt(crd, "spec", "group"));
  const custom = objects.filter((object) => !isBuiltIn(object));
  return [...Map.groupBy(custom, (object) => gvkOf(object).group)].map(([group, some]) => {
    const fix = shipped.includes(group) ? "Apply the output of --crds first." : "Install what provides it first.";
    return `The cluster must serve ${group} before it takes ${some.map(describe).join(", ")}. ${fix}`;
  });
}

export async function render(invocation: Invocation): Promise<Answer> {
  const { flags, warn } = invocation;
  const [request] = await requestsOf(invocation, {
    config: configOf(flags.config),
    certificates: flags.certificates,
    imageMirrors: pairsOf(flags["image-mirror"]),
    imagePullSecrets: flags["image-pull-secret"],
  });
  const rendered = await renderAlone(request);
  const all = flags["operator-condition"]
    ? rendered.objects.toSpliced(1, 0, operatorConditionCrd)
    : withoutCondition(rendered.objects);
  const objects = flags.crds ? all.filter(isCrd) : all;
  for (const message of [...rendered.findings.map((finding) => finding.message), ...apiWarnings(objects)])
    warn(message);
  return { data: objects, text: () => yamlText(objects) };
}
