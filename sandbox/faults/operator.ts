import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { KubeObject } from "../../provider/k8s/objects.js";

/** Each replaces the one before. 2.0.0 drops a ConfigMap and changes a CRD; 3.0.0 changes the Deployment's selector. */
export const VERSIONS = ["1.0.0", "2.0.0", "3.0.0"] as const;
export type Version = (typeof VERSIONS)[number];

const NAME = /pkg-\d{4}/g;

/** All packages are alike but for their name, which is in the name or namespace of each of their objects. */
export function packageName(serial: number): string {
  return `pkg-${String(serial).padStart(4, "0")}`;
}

export function packageIn(text: string): string | undefined {
  return text.match(NAME)?.[0];
}

/** The same text for every package. */
export function anonymous(text: string): string {
  return text.replace(NAME, "pkg");
}

/** Somebody else's, though every package names it as a prerequisite. */
export const BYSTANDER: KubeObject = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "shared-settings", namespace: "default" },
  data: { owner: "somebody else" },
};

export function widgetCrdName(name: string): string {
  return `widgets.${name}.example.com`;
}

/** A custom resource that Pulumi knows nothing of. */
export function usersWidget(name: string): KubeObject {
  const metadata = { name: "precious", namespace: "default" };
  return { apiVersion: `${name}.example.com/v1`, kind: "Widget", metadata, spec: { size: 7 } };
}

export const OPERAND = { kind: "Widget", metadata: { name: "main" }, spec: { size: 1 } };

export const PREREQUISITES = [
  { object: { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "licence" }, data: { seats: "3" } } },
  { object: { ...BYSTANDER, data: { owner: "the extension" } }, createOnly: true },
];

function crdOf(name: string, kind: string, scope: string, fields: readonly string[]): KubeObject {
  const plural = `${kind.toLowerCase()}s`;
  const group = `${name}.example.com`;
  const spec = { type: "object", properties: Object.fromEntries(fields.map((field) => [field, { type: "integer" }])) };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [{ name: "v1", served: true, storage: true, schema }] },
  };
}

function csvOf(name: string, version: Version): object {
  const previous = VERSIONS[VERSIONS.indexOf(version) - 1];
  const group = `${name}.example.com`;
  const labels = { app: version === "3.0.0" ? "controller" : "manager" };
  const containers = [{ name: "manager", image: `example.com/operator:${version}` }];
  const template = { metadata: { labels }, spec: { serviceAccountName: "manager", containers } };
  const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get"] }];
  const webhook = {
    type: "ValidatingAdmissionWebhook",
    generateName: `validate.${group}`,
    deploymentName: "manager",
    containerPort: 443,
    targetPort: 9443,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    // Nothing serves it on the simulated node.
    failurePolicy: "Ignore",
    rules: [{ apiGroups: [group], apiVersions: ["v1"], operations: ["CREATE"], resources: ["gadgets"] }],
  };
  return {
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "ClusterServiceVersion",
    metadata: { name: `${name}.v${version}` },
    spec: {
      version,
      replaces: previous && `${name}.v${previous}`,
      installModes: [{ type: "AllNamespaces", supported: true }],
      // Each owned CRD brings four more ClusterRoles, so the other is only shipped.
      customresourcedefinitions: { owned: [{ name: widgetCrdName(name), kind: "Widget", version: "v1" }] },
      webhookdefinitions: [webhook],
      install: {
        strategy: "deployment",
        spec: {
          clusterPermissions: [{ serviceAccountName: "manager", rules }],
          deployments: [{ name: "manager", spec: { selector: { matchLabels: labels }, template } }],
        },
      },
    },
  };
}

function filesOf(name: string, version: Version): Record<string, object> {
  const isFirst = version === VERSIONS[0];
  const annotations = Object.entries({ mediatype: "registry+v1", package: name, channels: "stable" }).map(
    ([key, value]) => [`operators.operatorframework.io.bundle.${key}.v1`, value] as const,
  );
  const legacy = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "legacy" }, data: { mode: "old" } };
  return {
    "metadata/annotations.yaml": { annotations: Object.fromEntries(annotations) },
    "manifests/operator.clusterserviceversion.yaml": csvOf(name, version),
    "manifests/widgets.yaml": crdOf(name, "Widget", "Namespaced", isFirst ? ["size"] : ["size", "weight"]),
    "manifests/gadgets.yaml": crdOf(name, "Gadget", "Cluster", ["size"]),
    ...(isFirst && { "manifests/legacy.yaml": legacy }),
  };
}

/** Writes every version of the operator under each name, as `packagesDirectory` reads them. */
export async function writeCopies(root: string, names: readonly string[]): Promise<void> {
  for (const name of names) {
    for (const version of VERSIONS) {
      for (const [file, document] of Object.entries(filesOf(name, version))) {
        const path = join(root, name, version, file);
        await mkdir(dirname(path), { recursive: true });
        await writeFile(path, JSON.stringify(document));
      }
    }
  }
}
