import { OlmError } from "../common/errors.js";
import { dig, textAt, textsAt, type JsonObject } from "../common/json.js";
import type { KubeObject } from "../k8s/objects.js";
import type { ExtensionOptions } from "../plan/options.js";
import type { CatalogIndex } from "./catalogs.js";
import { ofKind, type Manifest } from "./documents.js";
import type { Field } from "./field.js";
import type { Install } from "./installs.js";
import { defined, KEEP_LABEL, unlessEmpty } from "./model.js";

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

/** The group of a namespace, from those that the cluster has `found` there. Errors start with `at`. */
export function liveGroup(found: readonly KubeObject[], namespace: string, at: string): OperatorGroup {
  const refuse = (fault: string): never => {
    throw new OlmError(
      `${at}: the files have no OperatorGroup in ${namespace}, and ${fault}. Add one to the files: its spec.targetNamespaces lists what the operator may watch, and without that list it watches all namespaces.`,
    );
  };
  const [group, second] = found;
  if (!group) return GLOBAL_NAMESPACES.includes(namespace) ? { targets: [] } : refuse("neither has the cluster");
  if (second) refuse("the cluster has several");
  const targets = textsAt(group, "spec", "targetNamespaces");
  const selects = ["matchLabels", "matchExpressions"].some((part) =>
    unlessEmpty(dig(group, "spec", "selector", part) ?? {}),
  );
  if (targets.length === 0 && selects) refuse("the cluster's has a selector, which nothing here follows");
  return { targets, serviceAccount: textAt(group, "spec", "serviceAccountName") || undefined };
}

/** `options`, with what their OperatorGroup says. */
export function groupOptions(options: ExtensionOptions, group: OperatorGroup): ExtensionOptions {
  const targets = [...new Set(group.targets)];
  const watch = targets.length > 1 ? { watchNamespaces: targets } : { watchNamespace: targets[0] };
  const config = unlessEmpty(defined({ ...watch, ...(options.config as object) }));
  return defined({ ...options, config, installAs: group.serviceAccount });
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
  const options: ExtensionOptions = {
    namespace,
    channel: spec.get("channel").text(),
    startingVersion: spec.get("startingCSV").text(),
    updatePolicy: spec.get("installPlanApproval").choice("Automatic", "Manual") === "Manual" ? "manual" : "automatic",
    config: defined({ deploymentConfig: readDeploymentConfig(config) }),
  };
  return groupOptions(options, group);
}

/** What the files leave for the program or the cluster to say. */
export function gapsAt({ location }: Field, namespace?: string, group?: OperatorGroup): Partial<Install> {
  return defined({ lacksGroupAt: group ? undefined : location, lacksNamespaceAt: namespace ? undefined : location });
}

export function readSubscription(
  { name, namespace, root, spec }: Manifest,
  groups: OperatorGroups,
  catalogs: CatalogIndex,
): Install[] {
  spec.only("name", "channel", "source", "sourceNamespace", "startingCSV", "installPlanApproval", "config");
  const group = groups.get(namespace);
  const at = spec.get("name").required();
  const options = subscriptionOptions(spec, spec.get("config"), namespace, group ?? { targets: [] });
  const sources = catalogs.named(spec.get("source"), spec.get("sourceNamespace"));
  const packageName = at.text();
  if (packageName === undefined) return [];
  const isKept = root.get("metadata").get("labels").get(KEEP_LABEL).text() === "true" || undefined;
  return [
    defined({ name, at, package: packageName, catalogs: sources, options, ...gapsAt(root, namespace, group), isKept }),
  ];
}
