import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { dump } from "js-yaml";
import { parseContent } from "../../provider/bundle/content.js";
import type { Bundle, InstallMode } from "../../provider/bundle/model.js";
import { toBundle } from "../../provider/bundle/read.js";

export interface CrdOptions {
  /** Default `example.com`. */
  group?: string;
  /** Default `Widget`. */
  kind?: string;
  plural?: string;
  /** Default `["v1"]`. The last is stored, unless one says `storage: true`. */
  versions?: (string | { name: string; served?: boolean; storage?: boolean; schema?: object })[];
  /** The whole `openAPIV3Schema`. By default anything goes. */
  schema?: object;
  scope?: "Namespaced" | "Cluster";
}

export function crd(options: CrdOptions = {}): any {
  const { group = "example.com", kind = "Widget", scope = "Namespaced" } = options;
  const {
    plural = `${kind.toLowerCase()}s`,
    schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true },
  } = options;
  const versions = (options.versions ?? ["v1"]).map((version) =>
    typeof version === "string" ? { name: version } : version,
  );
  const stored = versions.find((version) => version.storage) ?? versions.at(-1);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase() },
      versions: versions.map((version) => ({
        name: version.name,
        served: version.served ?? true,
        storage: version === stored,
        schema: { openAPIV3Schema: version.schema ?? schema },
        subresources: { status: {} },
      })),
    },
  };
}

/** The CSV is `<package>.v<version>`. Its Deployment and ServiceAccount are `<package>`, its container `manager`. */
export interface BundleOptions {
  /** Default `widgets`. */
  package?: string;
  /** Default `1.0.0`. */
  version?: string;
  /** Default `["stable"]`. */
  channels?: string[];
  /** Default: the first channel. `null`: none. */
  defaultChannel?: string | null;
  /** A CSV name, or a bare version of the same package. So are `skips`. */
  replaces?: string;
  skips?: string[];
  skipRange?: string;
  /** The pod's image. Default `example.com/<package>:v<version>`. */
  image?: string;
  /** Default: AllNamespaces, OwnNamespace and SingleNamespace. */
  installModes?: InstallMode[];
  /** Shipped and owned. Default: none. */
  crds?: any[];
  /** RBAC rules of the operator's account. Default: reading ConfigMaps. */
  permissions?: object[];
  clusterPermissions?: object[];
  /** Webhook definitions. `type` may be `validating`, `mutating` or `conversion`; all else has defaults. */
  webhooks?: Record<string, any>[];
  /** Owned APIServices: `{ group, version, kind, name }`. */
  apiServices?: object[];
  /** As in dependencies.yaml: `{ type: "olm.package", value: { packageName, version } }`. */
  dependencies?: object[];
  properties?: object[];
  /** Of the CSV. */
  annotations?: Record<string, unknown>;
  examples?: object[];
  minKubeVersion?: string;
  /** Further manifests. */
  objects?: object[];
  edit?: (csv: any) => void;
}

const WEBHOOK_TYPES = {
  validating: "ValidatingAdmissionWebhook",
  mutating: "MutatingAdmissionWebhook",
  conversion: "ConversionWebhook",
};

function webhook({ type = "validating", ...given }: Record<string, any>, deploymentName: string, crds: any[]) {
  const fullType: string = WEBHOOK_TYPES[type] ?? type;
  const verb = { ConversionWebhook: "convert", MutatingAdmissionWebhook: "mutate" }[fullType] ?? "validate";
  const rules = crds.map(({ spec }) => ({
    apiGroups: [spec.group],
    apiVersions: ["*"],
    operations: ["CREATE", "UPDATE"],
    resources: [spec.names.plural],
  }));
  return {
    type: fullType,
    generateName: `${verb}.example.com`,
    deploymentName,
    containerPort: 443,
    targetPort: 9443,
    webhookPath: `/${verb}`,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    ...(verb === "convert"
      ? { conversionCRDs: crds.map(({ metadata }) => metadata.name) }
      : { failurePolicy: "Fail", rules }),
    ...given,
  };
}

function csvOf(name: string, version: string, options: BundleOptions) {
  const { crds = [], installModes = ["AllNamespaces", "OwnNamespace", "SingleNamespace"] } = options;
  const { permissions = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] }] } = options;
  const csvName = (other: string) => (/^\d+\.\d+\.\d+/.test(other) ? `${name}.v${other}` : other);
  const grant = (rules: object[] = []) => (rules.length > 0 ? [{ serviceAccountName: name, rules }] : []);
  const containers = [{ name: "manager", image: options.image ?? `example.com/${name}:v${version}` }];
  const template = { metadata: { labels: { app: name } }, spec: { serviceAccountName: name, containers } };
  const csv = {
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "ClusterServiceVersion",
    metadata: {
      name: csvName(version),
      annotations: {
        "olm.skipRange": options.skipRange,
        "alm-examples": options.examples && JSON.stringify(options.examples),
        ...options.annotations,
      },
    },
    spec: {
      displayName: name,
      version,
      replaces: options.replaces && csvName(options.replaces),
      skips: options.skips?.map(csvName),
      minKubeVersion: options.minKubeVersion,
      installModes: (["AllNamespaces", "OwnNamespace", "SingleNamespace", "MultiNamespace"] as const).map((type) => ({
        type,
        supported: installModes.includes(type),
      })),
      customresourcedefinitions: {
        owned: crds.flatMap(({ metadata, spec }) =>
          spec.versions.map((served) => ({ name: metadata.name, kind: spec.names.kind, version: served.name })),
        ),
      },
      apiservicedefinitions: { owned: options.apiServices?.map((api) => ({ deploymentName: name, ...api })) },
      webhookdefinitions: options.webhooks?.map((definition) => webhook(definition, name, crds)),
      install: {
        strategy: "deployment",
        spec: {
          permissions: grant(permissions),
          clusterPermissions: grant(options.clusterPermissions),
          deployments: [{ name, spec: { replicas: 1, selector: { matchLabels: { app: name } }, template } }],
        },
      },
    },
  };
  const copy = JSON.parse(JSON.stringify(csv));
  options.edit?.(copy);
  return copy;
}

/** A small invented bundle's files, by their path inside it. */
export function bundleFiles(options: BundleOptions = {}): Map<string, Buffer> {
  const { package: name = "widgets", version = "1.0.0", channels = ["stable"], defaultChannel = channels[0] } = options;
  const annotations = Object.entries({
    mediatype: "registry+v1",
    manifests: "manifests/",
    metadata: "metadata/",
    package: name,
    channels: channels.join(","),
    "channel.default": defaultChannel ?? undefined,
  }).map(([key, value]) => [`operators.operatorframework.io.bundle.${key}.v1`, value]);
  const files = new Map<string, Buffer>();
  const add = (path: string, document: object) =>
    files.set(path, Buffer.from(dump(JSON.parse(JSON.stringify(document)))));
  add("metadata/annotations.yaml", { annotations: Object.fromEntries(annotations) });
  if (options.dependencies) add("metadata/dependencies.yaml", { dependencies: options.dependencies });
  if (options.properties) add("metadata/properties.yaml", { properties: options.properties });
  add(`manifests/${name}.clusterserviceversion.yaml`, csvOf(name, version, options));
  for (const definition of options.crds ?? []) add(`manifests/${definition.metadata.name}.yaml`, definition);
  options.objects?.forEach((object, index) => add(`manifests/object-${index}.yaml`, object));
  return files;
}

/** The same bundle, parsed. */
export function bundleOf(options: BundleOptions = {}): Bundle {
  return readBundle(bundleFiles(options));
}

/** Writes `manifests/` and `metadata/` into the folder, and returns it. */
export function writeBundle(directory: string, options: BundleOptions = {}): string {
  for (const [path, bytes] of bundleFiles(options)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), bytes);
  }
  return directory;
}

/** Writes `<root>/<package>/<version>/` for each bundle, as `packagesDirectory` reads it, and returns the root. */
export function writePackages(root: string, bundles: BundleOptions[]): string {
  for (const options of bundles)
    writeBundle(join(root, options.package ?? "widgets", options.version ?? "1.0.0"), options);
  return root;
}

export function readBundle(files) {
  return toBundle(parseContent(files));
}
