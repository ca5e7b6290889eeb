import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { KubeObject } from "../../provider/k8s/objects.js";

/** `app` needs `db`. */
export const PACKAGES = ["db", "app"] as const;
export type PackageName = (typeof PACKAGES)[number];

/**
 * Each replaces the one before. In `db`, 2.0.0 drops a ConfigMap and adds a CRD version and a webhook with its
 * certificate, and 3.0.0 drops a CRD and changes the Deployment's selector.
 */
export const VERSIONS = ["1.0.0", "2.0.0", "3.0.0"];

/** It replaces the last of `VERSIONS`, and its image is missing. */
export const BROKEN_VERSION = "4.0.0";

export const GROUP = "db.example.com";

export function imageOf(name: PackageName, version: string): string {
  return `example.com/${name}:${version === BROKEN_VERSION ? "missing" : version}`;
}

function crdOf(kind: string, versions: readonly string[]): KubeObject {
  const plural = `${kind.toLowerCase()}s`;
  const engine = {
    type: "string",
    "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "it is immutable" }],
  };
  const spec = { type: "object", properties: { size: { type: "integer" }, ...(kind === "Database" && { engine }) } };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: { kind, plural },
      versions: versions.map((name) => ({ name, served: true, storage: name === versions.at(-1), schema })),
    },
  };
}

const WEBHOOK = {
  type: "ValidatingAdmissionWebhook",
  generateName: `validate.${GROUP}`,
  deploymentName: "db",
  containerPort: 443,
  admissionReviewVersions: ["v1"],
  sideEffects: "None",
  failurePolicy: "Fail",
  rules: [{ apiGroups: [GROUP], apiVersions: ["*"], operations: ["CREATE", "UPDATE"], resources: ["databases"] }],
};

function csvOf(name: PackageName, version: string, previous: string | undefined): object {
  const labels = { app: name === "db" && version >= "3" ? "controller" : name };
  const env = [
    version < "2"
      ? { name: "MODE", value: "a" }
      : { name: "MODE", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
  ];
  const template = {
    metadata: { labels },
    spec: {
      serviceAccountName: name === "db" ? name : undefined,
      containers: [{ name: "manager", image: imageOf(name, version), env }],
    },
  };
  return {
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "ClusterServiceVersion",
    metadata: { name: `${name}.v${version}` },
    spec: {
      version,
      replaces: previous && `${name}.v${previous}`,
      installModes: ["AllNamespaces", "OwnNamespace", "SingleNamespace"].map((type) => ({ type, supported: true })),
      webhookdefinitions: name === "db" && version >= "2" ? [WEBHOOK] : undefined,
      install: {
        strategy: "deployment",
        spec: { deployments: [{ name, spec: { selector: { matchLabels: labels }, template } }] },
      },
    },
  };
}

/** The CRDs are only shipped: owning one would add four ClusterRoles to every run, and no new case. */
function manifestsOf(name: PackageName, version: string): KubeObject[] {
  if (name === "app") return [];
  const settings = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { mode: "old" } };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } },
    crdOf("Database", version < "2" ? ["v1"] : ["v1", "v2"]),
    ...(version < "3" ? [crdOf("Backup", ["v1"])] : []),
    ...(version < "2" ? [settings] : []),
  ];
}

function filesOf(name: PackageName, version: string, previous: string | undefined): Record<string, object> {
  const annotations = Object.entries({ mediatype: "registry+v1", package: name, channels: "stable" }).map(
    ([key, value]) => [`operators.operatorframework.io.bundle.${key}.v1`, value] as const,
  );
  const dependencies = [{ type: "olm.package", value: { packageName: "db", version: ">=1.0.0" } }];
  return {
    "metadata/annotations.yaml": { annotations: Object.fromEntries(annotations) },
    ...(name === "app" && { "metadata/dependencies.yaml": { dependencies } }),
    "manifests/operator.clusterserviceversion.yaml": csvOf(name, version, previous),
    ...Object.fromEntries(
      manifestsOf(name, version).map((object) => [`manifests/${object.metadata.name}.yaml`, object]),
    ),
  };
}

/** Writes both operators, as `packagesDirectory` reads them. */
export async function writeOperators(root: string): Promise<void> {
  for (const name of PACKAGES) {
    for (const [index, version] of [...VERSIONS, BROKEN_VERSION].entries()) {
      for (const [file, document] of Object.entries(filesOf(name, version, VERSIONS[index - 1]))) {
        const path = join(root, name, version, file);
        await mkdir(dirname(path), { recursive: true });
        await writeFile(path, JSON.stringify(document));
      }
    }
  }
}
