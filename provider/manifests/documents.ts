import { canonicalJson, isObject, textAt } from "../common/json.js";
import { Budget } from "../common/limits.js";
import { didYouMean } from "../common/suggest.js";
import type { ManifestText } from "../common/text.js";
import { gvkOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Finding } from "../model/findings.js";
import type { Field } from "./field.js";
import { parseFields } from "./parse.js";

/** The kinds that are read, each with its API versions. */
const KINDS = {
  CatalogSource: ["operators.coreos.com/v1alpha1"],
  Subscription: ["operators.coreos.com/v1alpha1"],
  OperatorGroup: ["operators.coreos.com/v1", "operators.coreos.com/v1alpha2"],
  ClusterCatalog: ["olm.operatorframework.io/v1"],
  ClusterExtension: ["olm.operatorframework.io/v1"],
  OperandRegistry: ["operator.ibm.com/v1alpha1"],
  OperandConfig: ["operator.ibm.com/v1alpha1"],
  OperandRequest: ["operator.ibm.com/v1alpha1"],
  Namespace: ["v1"],
} satisfies Record<string, readonly string[]>;

export type Kind = keyof typeof KINDS;

/** Real kinds of those API groups that would pass for a misspelling of one above. */
const LOOKALIKES = ["ClusterExtensionRevision", "Operator", "OperatorConfig"];

const METADATA_FIELDS = [
  ...["name", "namespace", "labels", "annotations", "generateName", "finalizers", "ownerReferences", "managedFields"],
  ...[
    "uid",
    "resourceVersion",
    "generation",
    "selfLink",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
  ],
];

export interface Manifest {
  readonly kind: Kind;
  readonly name: string;
  readonly namespace?: string;
  readonly root: Field;
  readonly spec: Field;
}

/** An object that is neither OLM's nor ODLM's. */
export interface OtherObject extends ObjectRef {
  readonly root: Field;
  /** What to apply, where that is not what `root` holds. */
  readonly content?: KubeObject;
}

export function ofKind(manifests: readonly Manifest[], kind: Kind): Manifest[] {
  return manifests.filter((manifest) => manifest.kind === kind);
}

function withoutLists(document: Field): Field[] {
  const kind = document.get("kind").value;
  const isList = typeof kind === "string" && kind.endsWith("List") && document.get("items").value !== undefined;
  const items = isList ? document.get("items").items() : Array.isArray(document.value) ? document.items() : undefined;
  return items ? items.flatMap((item) => withoutLists(item.asRoot())) : [document];
}

/** Objects that only OLM, ODLM or Kustomize would act on. */
function isForAbsentTool(root: Field, group: string, kind: string): boolean {
  return (
    ["operators.coreos.com", "olm.operatorframework.io", "kustomize.config.k8s.io"].includes(group) ||
    (group === "operator.ibm.com" && kind === "OperatorConfig") ||
    root.get("metadata").get("annotations").get("config.kubernetes.io/local-config").value === "true"
  );
}

/** Adds the object to `others`, or says why it is not applied. */
function passOver(root: Field, apiVersion: string, kind: string, others: OtherObject[]): undefined {
  const { group } = gvkOf({ apiVersion, kind });
  const siblings = Object.entries(KINDS).flatMap(([name, versions]) =>
    versions[0]?.startsWith(`${group}/`) ? [name] : [],
  );
  if (kind === "OperandBindInfo") {
    return root.report(
      "warning",
      "manifest-kind-ignored",
      "OperandBindInfo is not applied: nothing is copied between namespaces. Use an Operand's readSecret instead.",
    );
  }
  const suggestion = didYouMean(kind, siblings);
  if (suggestion && !LOOKALIKES.includes(kind)) return root.get("kind").fail(`"${kind}" is not known.${suggestion}`);
  const [name = "", namespace] = ["name", "namespace"].map((key) => textAt(root.value, "metadata", key));
  if (!isForAbsentTool(root, group, kind)) return void others.push({ apiVersion, kind, name, namespace, root });
  const object = `${kind} ${name}`.trim();
  return root.report(
    "warning",
    "manifest-kind-ignored",
    `${object} is not applied: only OLM, ODLM or Kustomize would act on it.`,
  );
}

/** Other projects have a Namespace or a Subscription too. One with a `source` beside a package's name is OLM's. */
function isNamesake(root: Field, apiVersion: string, kind: Kind): boolean {
  if (kind === "Namespace") return gvkOf({ apiVersion, kind }).group.includes(".");
  const spec = root.get("spec");
  return (
    kind === "Subscription" &&
    !apiVersion.startsWith("operators.") &&
    !(spec.get("source").isSet && spec.get("name").isSet)
  );
}

function readManifest(root: Field, others: OtherObject[]): Manifest | undefined {
  if (!isObject(root.value)) return root.fail("expected a Kubernetes object, with apiVersion and kind.");
  const apiVersion = root.get("apiVersion").required().text();
  const written = root.get("kind").required().text();
  if (apiVersion === undefined || written === undefined) return undefined;
  if (!Object.hasOwn(KINDS, written)) return passOver(root, apiVersion, written, others);
  const kind = written as Kind;
  if (!KINDS[kind].includes(apiVersion)) {
    return isNamesake(root, apiVersion, kind)
      ? passOver(root, apiVersion, kind, others)
      : root.get("apiVersion").fail(`must be ${KINDS[kind].join(" or ")} for a ${kind}.`);
  }
  root.only("apiVersion", "kind", "metadata", "spec", "status");
  const metadata = root.get("metadata").only(...METADATA_FIELDS);
  const name =
    metadata.get("name").name() ?? metadata.get("generateName").text() ?? metadata.get("name").required().text();
  if (name === undefined) return undefined;
  return { kind, name, namespace: metadata.get("namespace").name(), root, spec: root.get("spec") };
}

/** The OLM and ODLM objects in some files, each one once, and every Namespace. The rest go to `others`. */
export function readDocuments(texts: readonly ManifestText[], findings: Finding[], others: OtherObject[]): Manifest[] {
  const manifests = new Map<string | Manifest, Manifest>();
  const budget = new Budget();
  for (const root of texts.flatMap((text) => parseFields(text, findings, budget)).flatMap(withoutLists)) {
    const manifest = readManifest(root, others);
    if (!manifest) continue;
    const key =
      manifest.kind === "Namespace" ? manifest : `${manifest.kind}/${manifest.namespace ?? ""}/${manifest.name}`;
    const earlier = manifests.get(key);
    if (!earlier) manifests.set(key, manifest);
    else if (canonicalJson(earlier.spec.data()) !== canonicalJson(manifest.spec.data())) {
      root.fail(
        `${manifest.kind} ${manifest.name} is also declared at ${earlier.root.location}, with another spec. Keep one.`,
      );
    }
  }
  return [...manifests.values()];
}
