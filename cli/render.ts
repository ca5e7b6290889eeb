import { cloneJson } from "../provider/common/json.js";
import { describe, groupKindOf, gvkOf, isBuiltIn, isCrd, type KubeObject } from "../provider/k8s/objects.js";
import { mainContainersOf } from "../provider/k8s/pods.js";
import { kindDefinedBy, type Deployment } from "../provider/k8s/types.js";
import { droppedFieldWarning } from "../provider/kube/unknown-fields.js";
import { warning, type Finding } from "../provider/model/findings.js";
import { conditionRoleName, OPERATOR_CONDITION, operatorConditionCrd } from "../provider/model/operator-condition.js";
import { renderAlone } from "../provider/plan/standalone.js";
import type { Answer, Invocation } from "./command.js";
import { pairsOf } from "./flags.js";
import { withKnownFields } from "./known-fields.js";
import { requestsOf } from "./requests.js";
import { yamlText } from "./yaml.js";

function isCondition(object: KubeObject): boolean {
  return groupKindOf(object) === `${OPERATOR_CONDITION.kind}.${OPERATOR_CONDITION.group}`;
}

/** kubectl can't apply a CRD and an object of it in one pass. Without this one, the operator runs as under OLM v1. */
function withoutCondition(objects: readonly KubeObject[]): KubeObject[] {
  const name = conditionRoleName(objects.find(isCondition)?.metadata.name ?? "");
  const isPart = (object: KubeObject): boolean =>
    isCondition(object) || (["Role", "RoleBinding"].includes(object.kind) && object.metadata.name === name);
  return objects
    .filter((object) => !isPart(object))
    .map((object) => {
      if (groupKindOf(object) !== "Deployment.apps") return object;
      const copy = cloneJson(object);
      for (const container of mainContainersOf((copy as Deployment).spec?.template.spec)) {
        const env = (container.env ?? []).filter((variable) => variable.name !== "OPERATOR_CONDITION_NAME");
        if (env.length > 0) container.env = env;
        else delete container.env;
      }
      return copy;
    });
}

function apiWarnings(objects: readonly KubeObject[]): Finding[] {
  const shipped = objects.filter(isCrd).map((crd) => kindDefinedBy(crd).group);
  const custom = objects.filter((object) => !isBuiltIn(object));
  return [...Map.groupBy(custom, (object) => gvkOf(object).group)].map(([group, some]) => {
    const fix = shipped.includes(group) ? "Apply the output of --crds first." : "Install what provides it first.";
    return warning(
      "api-unserved",
      `The cluster must serve ${group} before it takes ${some.map(describe).join(", ")}. ${fix}`,
    );
  });
}

export async function render(invocation: Invocation): Promise<Answer> {
  const { flags } = invocation;
  const [request] = await requestsOf(invocation, {
    certificates: flags.certificates,
    imageMirrors: pairsOf(flags["image-mirror"]),
    imagePullSecrets: flags["image-pull-secret"],
  });
  const rendered = await renderAlone(request);
  const all = flags["operator-condition"]
    ? rendered.objects.toSpliced(1, 0, operatorConditionCrd)
    : withoutCondition(rendered.objects);
  const objects = (flags.crds ? all.filter(isCrd) : all).map((object) =>
    withKnownFields(object, (path) => invocation.warn("field-dropped", droppedFieldWarning(object, path))),
  );
  invocation.show([...rendered.findings, ...apiWarnings(objects)]);
  return { data: objects, text: () => yamlText(objects) };
}
