import { dig, objectsAt, textsAt, type JsonObject } from "../../common/json.js";
import { describe, isCrd, type KubeObject } from "../../k8s/objects.js";
import { note, warning, type Finding } from "../../model/findings.js";
import { OPERATOR_CONDITION } from "../../model/operator-condition.js";
import { installSpec, scalarAt, webhookDefinitions } from "../csv.js";
import { olmApisOf } from "../olm-apis.js";
import { namesOf, titleOf, type Context } from "./context.js";
import { accountsOf } from "./rbac.js";

/** Looks at the objects after patches, so that a patch which mends a fault also ends its warning. */
type Rule = (context: Context, objects: readonly KubeObject[]) => Finding[];

const noDeployments: Rule = ({ bundle, deploymentConfig }) => {
  if (installSpec(bundle.csv, "deployments").length > 0) return [];
  const unused = Object.keys(deploymentConfig).length > 0 ? " config.deploymentConfig has nothing to act on." : "";
  return [
    warning("bundle-has-no-deployments", `${titleOf(bundle)} has no deployments, so no operator will run.${unused}`),
  ];
};

const fixedSubjectNamespaces: Rule = ({ bundle, namespace }, objects) => {
  const shippedAccounts = objects.filter(({ kind }) => kind === "ServiceAccount").map(({ metadata }) => metadata.name);
  const accounts = [...accountsOf(bundle), ...shippedAccounts];
  const isElsewhere = (subject: JsonObject): boolean =>
    subject.kind === "ServiceAccount" && (subject.namespace || namespace) !== namespace;
  return objects.flatMap((binding) => {
    const subjects = objectsAt(binding, "subjects");
    const boundHere = subjects.filter((subject) => !isElsewhere(subject)).map(({ name }) => name);
    const isOurs = (subject: JsonObject): boolean =>
      isElsewhere(subject) && accounts.includes(scalarAt(subject, "name")) && !boundHere.includes(subject.name);
    const named = subjects
      .filter(isElsewhere)
      .map((subject) => `${scalarAt(subject, "namespace")}/${scalarAt(subject, "name")}`);
    if (named.length === 0) return [];
    const grants = `${describe(binding)} grants its role to the ServiceAccount ${named.join(", ")}`;
    if (!subjects.some(isOurs)) return [note("binding-outside-namespace", `${grants}, outside the install namespace.`)];
    const patch = {
      target: { kind: binding.kind, name: binding.metadata.name },
      patch: { subjects: subjects.map((subject) => (isOurs(subject) ? { ...subject, namespace } : subject)) },
    };
    return [
      warning(
        "binding-misses-operator",
        `${grants}, but the operator is installed in the namespace "${namespace}". To bind it there, add to patches: ${JSON.stringify(patch)}`,
      ),
    ];
  });
};

const needsOlm: Rule = ({ bundle }) => {
  const used = olmApisOf(bundle);
  if (used.length === 0) return [];
  return [
    warning(
      "bundle-uses-olm-apis",
      `${titleOf(bundle)} asks for OLM's own APIs (${used.join(", ")} in ${OPERATOR_CONDITION.group}). It gets no ClusterServiceVersion or Subscription here, so features that rely on OLM may not work.`,
    ),
  ];
};

const undeclaredConversion: Rule = ({ bundle }, objects) => {
  const declared = webhookDefinitions(bundle.csv, "conversion").flatMap((webhook) =>
    textsAt(webhook, "conversionCRDs"),
  );
  const stray = objects
    .filter((object) => isCrd(object) && dig(object, "spec", "conversion", "strategy") === "Webhook")
    .filter((crd) => !declared.includes(crd.metadata.name));
  if (stray.length === 0) return [];
  const names = declared.length === 0 && stray.length > 1 ? ["*"] : stray.map(({ metadata }) => metadata.name);
  const patches = names.map((name) =>
    JSON.stringify({ target: { kind: "CustomResourceDefinition", name }, patch: { spec: { conversion: null } } }),
  );
  return [
    warning(
      "conversion-webhook-undeclared",
      `${titleOf(bundle)} ships a conversion webhook that its CSV doesn't declare, in the CRD ${namesOf(stray)}. pulumi-olm leaves it as shipped, as OLM does, so converting between versions may fail. To turn it off, add to patches: ${patches.join(", ")}`,
    ),
  ];
};

const RULES: readonly Rule[] = [noDeployments, fixedSubjectNamespaces, needsOlm, undeclaredConversion];

export const warningsOf: Rule = (context, objects) => RULES.flatMap((rule) => rule(context, objects));
