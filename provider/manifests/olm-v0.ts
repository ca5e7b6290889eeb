import type { JsonObject } from "../common/json.js";
import type { CatalogIndex } from "./catalogs.js";
import { ofKind, type Manifest } from "./documents.js";
import type { Field } from "./field.js";
import type { Install } from "./installs.js";
import { defined, unlessEmpty, type ExtensionOptions } from "./model.js";

/** Where OLM and OpenShift keep an OperatorGroup for all namespaces. */
const GLOBAL_NAMESPACES = ["operators", "openshift-operators"];
const DEPLOYMENT_FIELDS = [
  "env",
  "envFrom",
  "volumes",
  "volumeMounts",
  "tolerations",
  "resources",
  "nodeSelector",
  "affinity",
  "annotations",
];

export interface OperatorGroup {
  /** Empty: all namespaces. */
  readonly targets: readonly string[];
  readonly serviceAccount?: string;
}

export type OperatorGroups = ReadonlyMap<string | undefined, OperatorGroup>;

function readOperatorGroup({ spec }: Manifest): OperatorGroup {
  spec.only("targetNamespaces", "selector", "serviceAccountName", "staticProvidedAPIs", "upgradeStrategy");
  const targets = spec.get("targetNamespaces").names();
  const selector = spec.get("selector");
  if (targets.length > 0) selector.ignore("targetNamespaces is set.");
  else if (selector.entries().some(([, part]) => Object.keys(part.value ?? {}).length > 0)) {
    selector.fail("is not supported, since nothing follows namespaces' labels. List them in targetNamespaces.");
  }
  spec.get("staticProvidedAPIs").ignore("an API always has one owner in the cluster.");
  if (
    spec.get("upgradeStrategy").choice("Default", "TechPreviewUnsafeFailForward") === "TechPreviewUnsafeFailForward"
  ) {
    spec.get("upgradeStrategy").ignore("a failed upgrade is rolled back.");
  }
  return { targets, serviceAccount: spec.get("serviceAccountName").text() };
}

/** By namespace. */
export function readOperatorGroups(manifests: readonly Manifest[]): OperatorGroups {
  const groups = new Map<string | undefined, OperatorGroup>();
  for (const manifest of ofKind(manifests, "OperatorGroup")) {
    if (groups.has(manifest.namespace))
      manifest.root.fail(`OperatorGroup ${manifest.name} is the second in its namespace. Keep one.`);
    groups.set(manifest.namespace, readOperatorGroup(manifest));
  }
  return groups;
}

function readDeploymentConfig(config: Field): JsonObject | undefined {
  config.only(...DEPLOYMENT_FIELDS, "selector");
  config.get("selector").ignore("the settings apply to all of the operator's deployments.");
  const read = (key: string, field: Field): unknown => {
    if (key === "nodeSelector" || key === "annotations") return field.textMap();
    if (key !== "env") return field.data();
    return field.items().map((item) =>
      Object.fromEntries(
        item
          .only("name", "value", "valueFrom")
          .entries()
          .map(([part, value]) => [part, part === "valueFrom" ? value.data() : (value.text() ?? "")]),
      ),
    );
  };
  const given = config.entries().filter(([key, field]) => DEPLOYMENT_FIELDS.includes(key) && field.isSet);
  return unlessEmpty(Object.fromEntries(given.map(([key, field]) => [key, read(key, field)])));
}

/** The options that a Subscription and an operator of an OperandRegistry spell alike. */
export function subscriptionOptions(
  spec: Field,
  config: Field,
  namespace: string | undefined,
  group: OperatorGroup,
): ExtensionOptions {
  const targets = [...new Set(group.targets)];
  const watch = targets.length > 1 ? { watchNamespaces: targets } : { watchNamespace: targets[0] };
  return defined({
    namespace,
    channel: spec.get("channel").text(),
    startingVersion: spec.get("startingCSV").text(),
    updatePolicy: spec.get("installPlanApproval").choice("Automatic", "Manual") === "Manual" ? "manual" : "automatic",
    config: unlessEmpty(defined({ ...watch, deploymentConfig: readDeploymentConfig(config) })),
    installAs: group.serviceAccount,
  });
}

export function readSubscription(
  { name, namespace, root, spec }: Manifest,
  groups: OperatorGroups,
  catalogs: CatalogIndex,
): Install[] {
  spec.only("name", "channel", "source", "sourceNamespace", "startingCSV", "installPlanApproval", "config");
  const group = groups.get(namespace);
  if (namespace === undefined) {
    root.report(
      "warning",
      "subscription-namespace-missing",
      `Subscription ${name} has no namespace, so the operator goes into the one that its bundle suggests, or one named after its package.`,
    );
  } else if (!group && !GLOBAL_NAMESPACES.includes(namespace)) {
    root.report(
      "warning",
      "operator-group-missing",
      `the files have no OperatorGroup in ${namespace}, so ${name} will watch all namespaces.`,
    );
  }
  const at = spec.get("name").required();
  const options = subscriptionOptions(spec, spec.get("config"), namespace, group ?? { targets: [] });
  const sources = catalogs.named(spec.get("source"), spec.get("sourceNamespace"));
  const packageName = at.text();
  return packageName === undefined ? [] : [{ name, at, package: packageName, catalogs: sources, options }];
}
