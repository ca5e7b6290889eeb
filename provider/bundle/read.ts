import { OlmError } from "../common/errors.js";
import { dig, isObject, objectsAt, textAt, textsAt, type JsonObject } from "../common/json.js";
import { SHIPPED_KINDS } from "../k8s/kinds.js";
import { CSV_KIND, type KubeObject } from "../k8s/objects.js";
import { ANNOTATION_PREFIX, digestOf, type BundleContent } from "./content.js";
import { annotationOf, jsonAnnotation, namespaceTemplate, scalarAt } from "./csv.js";
import type { Bundle, InstallMode } from "./model.js";
import { deriveProperties, gvkAt } from "./properties.js";

const REGISTRY_V1 = "registry+v1";

export type BundleSummary = Omit<Bundle, "objects" | "digest"> & {
  readonly replaces?: string;
  readonly skips?: readonly string[];
  readonly skipRange?: string;
};

const INSTALL_MODES: readonly InstallMode[] = ["AllNamespaces", "OwnNamespace", "SingleNamespace", "MultiNamespace"];
const SEMVER = /^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\w-]+(\.[\w-]+)*)?(\+[\w-]+(\.[\w-]+)*)?$/;

/** The fields that have a value, so that a bundle equals its own JSON. */
function present<T extends JsonObject>(fields: T): Partial<T> {
  return Object.fromEntries(
    Object.entries(fields).filter(([, value]) => value !== undefined && value !== ""),
  ) as Partial<T>;
}

function withApiVersion(manifest: JsonObject): KubeObject {
  const kind = scalarAt(manifest, "kind");
  const apiVersion = textAt(manifest, "apiVersion") || SHIPPED_KINDS.get(kind);
  if (apiVersion === undefined)
    throw new OlmError(`${kind} ${scalarAt(manifest, "metadata", "name")} has no apiVersion. Add one.`);
  return { ...manifest, apiVersion } as KubeObject;
}

function csvOf({ manifests }: BundleContent): KubeObject {
  const [csv, ...others] = manifests.filter(({ kind }) => kind === CSV_KIND);
  if (csv === undefined) throw new OlmError(`There is no ${CSV_KIND} in manifests/. A bundle needs exactly one.`);
  if (others.length > 0) {
    const names = [csv, ...others].map((one) => scalarAt(one, "metadata", "name")).join(", ");
    throw new OlmError(`There are several ${CSV_KIND}s in manifests/: ${names}. A bundle needs exactly one.`);
  }
  return { ...csv, apiVersion: "operators.coreos.com/v1alpha1" } as KubeObject;
}

/** Examples are a convenience, so a bundle whose annotation is broken merely has none. */
function examplesOf(csv: KubeObject): KubeObject[] {
  return objectsAt([jsonAnnotation(csv, "alm-examples")].flat())
    .filter((example) => textAt(example, "kind") && textAt(example, "apiVersion"))
    .map(
      (example) =>
        ({ ...example, metadata: isObject(example.metadata) ? example.metadata : {} }) as unknown as KubeObject,
    );
}

function toUndigested(content: BundleContent): Omit<Bundle, "digest"> {
  const annotation = (name: string): string => scalarAt(content.annotations, `${ANNOTATION_PREFIX}${name}.v1`).trim();
  const format = annotation("mediatype") || REGISTRY_V1;
  if (format !== REGISTRY_V1) throw new OlmError(`Its format is "${format}". Only ${REGISTRY_V1} bundles can be read.`);
  const csv = csvOf(content);
  const declared = content.properties.find(({ type }) => type === "olm.package");
  const packageName = annotation("package");
  const version = (scalarAt(csv, "spec", "version") || scalarAt(declared, "value", "version")).trim().replace(/^v/, "");
  const release = scalarAt(csv, "spec", "release") || scalarAt(declared, "value", "release");
  const problems = [
    ...(packageName ? [] : [`It names no package. Set ${ANNOTATION_PREFIX}package.v1 in metadata/annotations.yaml.`]),
    ...(SEMVER.test(version) ? [] : [`The CSV's spec.version is "${version}". It must be a version such as "1.2.3".`]),
  ];
  if (problems.length > 0) throw new OlmError(problems);
  const objects = content.manifests.filter(({ kind }) => kind !== CSV_KIND).map(withApiVersion);
  const modes = objectsAt(csv, "spec", "installModes").filter(({ supported }) => supported === true);
  return {
    package: packageName,
    name: csv.metadata.name,
    version,
    channels: [
      ...new Set(
        annotation("channels")
          .split(/\s*,\s*/)
          .filter(Boolean),
      ),
    ],
    properties: deriveProperties(content, csv, objects, { packageName, version, ...present({ release }) }),
    nativeApis: objectsAt(csv, "spec", "nativeAPIs").map(gvkAt),
    installModes: INSTALL_MODES.filter((mode) => modes.some(({ type }) => type === mode)),
    examples: examplesOf(csv),
    relatedImages: [...new Set(objectsAt(csv, "spec", "relatedImages").flatMap((one) => textAt(one, "image") || []))],
    ...present({
      release,
      defaultChannel: annotation("channel.default"),
      minKubeVersion: scalarAt(csv, "spec", "minKubeVersion").trim(),
      suggestedNamespace:
        textAt(namespaceTemplate(csv), "name") || annotationOf(csv, "operatorframework.io/suggested-namespace"),
      upgradeReadiness: jsonAnnotation(csv, "pulumi-olm.dev/upgrade-readiness"),
    }),
    csv,
    objects,
  };
}

export function toBundle(content: BundleContent, digest = digestOf(content)): Bundle {
  return { ...toUndigested(content), digest };
}

export function toSummary(content: BundleContent): BundleSummary {
  const { objects, ...summary } = toUndigested(content);
  const { csv } = summary;
  return {
    ...summary,
    ...present({
      replaces: scalarAt(csv, "spec", "replaces"),
      skips: dig(csv, "spec", "skips") ? textsAt(csv, "spec", "skips") : undefined,
      skipRange: annotationOf(csv, "olm.skipRange"),
    }),
  };
}
