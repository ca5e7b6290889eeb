import { canonicalJson, dig, objectsAt, textsAt, type JsonObject } from "../../common/json.js";
import { isDnsSubdomain } from "../../k8s/dns-names.js";
import { isCrd } from "../../k8s/objects.js";
import { installSpec, ownedApiServices, ownedCrdNames, scalarAt, WEBHOOK_TYPES, webhookDefinitions } from "../csv.js";
import type { Bundle } from "../model.js";
import { titleOf } from "./context.js";
import { shapeFaults } from "./deployment-shape.js";
import { tidy } from "./tidy.js";
import { webhookName } from "./webhooks.js";

type Rule = (bundle: Bundle) => string[];

function repeated(names: readonly string[]): string[] {
  return [...new Set(names.filter((name, index) => names.indexOf(name) !== index))];
}

function deploymentNames({ csv }: Bundle): string[] {
  return installSpec(csv, "deployments").map((deployment) => scalarAt(deployment, "name"));
}

function convertedCrds({ csv }: Bundle): string[] {
  return webhookDefinitions(csv, "conversion").flatMap((webhook) => [...new Set(textsAt(webhook, "conversionCRDs"))]);
}

const hasInstallMode: Rule = ({ installModes }) =>
  installModes.length > 0
    ? []
    : ["its CSV supports no install mode (AllNamespaces, OwnNamespace, SingleNamespace or MultiNamespace)"];

const installsByDeployment: Rule = ({ csv }) => {
  const strategy = scalarAt(csv, "spec", "install", "strategy");
  return strategy === "" || strategy === "deployment"
    ? []
    : [`its install strategy is "${strategy}", not "deployment"`];
};

const deploymentNamesAreUsable: Rule = (bundle) => [
  ...repeated(deploymentNames(bundle)).map((name) => `it has more than one deployment named "${name}"`),
  ...deploymentNames(bundle)
    .filter((name) => !isDnsSubdomain(name))
    .map((name) => `the deployment name "${name}" is not a DNS subdomain`),
];

const deploymentsAreWellFormed: Rule = ({ csv }) =>
  installSpec(csv, "deployments").flatMap(({ name, spec }) =>
    shapeFaults(tidy({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "" }, spec })).map(
      (fault) => `the deployment "${scalarAt(name)}" has ${fault}`,
    ),
  );

const crdsAreDefinedOnce: Rule = ({ objects }) => {
  const byName = Map.groupBy(objects.filter(isCrd), (crd) => crd.metadata.name);
  return [...byName]
    .filter(([, crds]) => crds.length > 1 && new Set(crds.map(({ spec }) => canonicalJson(spec))).size > 1)
    .map(([name]) => `it ships different CRDs named ${name}`);
};

const ownedCrdsAreShipped: Rule = ({ csv, objects }) =>
  ownedCrdNames(csv)
    .filter((name) => !objects.some((object) => isCrd(object) && object.metadata.name === name))
    .map((name) => `its CSV owns the CRD ${name}, which is not in the bundle`);

const serversHaveDeployments: Rule = (bundle) =>
  [
    ...webhookDefinitions(bundle.csv).map((webhook) => [`the webhook "${webhookName(webhook)}"`, webhook] as const),
    ...ownedApiServices(bundle.csv).map(
      (api) => [`the APIService ${scalarAt(api, "version")}.${scalarAt(api, "group")}`, api] as const,
    ),
  ]
    .filter(([, server]) => !deploymentNames(bundle).includes(scalarAt(server, "deploymentName")))
    .map(
      ([name, server]) => `${name} names the deployment "${scalarAt(server, "deploymentName")}", which the CSV lacks`,
    );

const apiServicesAreNamed: Rule = ({ csv }) =>
  ownedApiServices(csv)
    .filter((api) => !scalarAt(api, "group") || !scalarAt(api, "version"))
    .map((api) => `the APIService of kind "${scalarAt(api, "kind")}" needs a group and a version`);

const webhookTypesAreKnown: Rule = ({ csv }) =>
  webhookDefinitions(csv)
    .filter(({ type }) => !Object.values<unknown>(WEBHOOK_TYPES).includes(type))
    .map((webhook) => `the webhook "${webhookName(webhook)}" has the unknown type "${scalarAt(webhook, "type")}"`);

const webhookNamesAreUsable: Rule = ({ csv }) => [
  ...(["validating", "mutating", "conversion"] as const).flatMap((type) =>
    repeated(webhookDefinitions(csv, type).map(webhookName)).map(
      (name) => `it has more than one ${type} webhook named "${name}"`,
    ),
  ),
  ...webhookDefinitions(csv)
    .map(webhookName)
    .filter((name) => !isDnsSubdomain(name))
    .map((name) => `the webhook name "${name}" is not a DNS subdomain`),
];

const convertedCrdsAreOwnedOnce: Rule = (bundle) => [
  ...repeated(convertedCrds(bundle)).map((name) => `more than one conversion webhook claims the CRD ${name}`),
  ...[...new Set(convertedCrds(bundle))]
    .filter((name) => !ownedCrdNames(bundle.csv).includes(name))
    .map((name) => `a conversion webhook claims the CRD ${name}, which the CSV doesn't own`),
];

const convertedCrdsPrune: Rule = (bundle) =>
  bundle.objects
    .filter((object) => isCrd(object) && dig(object, "spec", "preserveUnknownFields") === true)
    .filter((crd) => convertedCrds(bundle).includes(crd.metadata.name))
    .map((crd) => `the CRD ${crd.metadata.name} has a conversion webhook, so it can't set preserveUnknownFields`);

/** A webhook on these could keep everyone, us included, from removing it. */
function forbiddenTargets(rule: JsonObject): string[] {
  const groups = textsAt(rule, "apiGroups");
  const resources = groups.includes("admissionregistration.k8s.io") ? textsAt(rule, "resources") : [];
  return [
    ...groups
      .filter((group) => group === "*" || group === "olm.operatorframework.io")
      .map((group) => `the API group "${group}"`),
    ...resources
      .filter((resource) => /^(\*|(mutating|validating)webhookconfigurations?)$/i.test(resource))
      .map((resource) => `"${resource}" in admissionregistration.k8s.io`),
  ];
}

const webhookRulesAreAllowed: Rule = ({ csv }) =>
  webhookDefinitions(csv, "validating", "mutating").flatMap((webhook) =>
    objectsAt(webhook, "rules")
      .flatMap(forbiddenTargets)
      .map((target) => `the webhook "${webhookName(webhook)}" intercepts ${target}, which a bundle may not`),
  );

const RULES: readonly Rule[] = [
  hasInstallMode,
  installsByDeployment,
  deploymentNamesAreUsable,
  deploymentsAreWellFormed,
  crdsAreDefinedOnce,
  ownedCrdsAreShipped,
  serversHaveDeployments,
  apiServicesAreNamed,
  webhookTypesAreKnown,
  webhookNamesAreUsable,
  convertedCrdsAreOwnedOnce,
  convertedCrdsPrune,
  webhookRulesAreAllowed,
];

/** Everything about a bundle that only its author can mend. */
export function defectsOf(bundle: Bundle): string[] {
  return RULES.flatMap((rule) => rule(bundle)).map(
    (defect) => `The bundle ${titleOf(bundle)} is defective: ${defect}. Choose another version, or tell its author.`,
  );
}
