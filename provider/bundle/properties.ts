import { OlmError } from "../common/errors.js";
import { canonicalJson, dig, objectsAt, textAt, type JsonObject } from "../common/json.js";
import { didYouMean } from "../common/suggest.js";
import { isCrd, type Gvk, type KubeObject } from "../k8s/objects.js";
import type { Property } from "../model/properties.js";
import type { BundleContent } from "./content.js";
import { jsonAnnotation, ownedApiServices, scalarAt } from "./csv.js";

export function gvkAt(value: unknown): Gvk {
  return { group: scalarAt(value, "group"), version: scalarAt(value, "version"), kind: scalarAt(value, "kind") };
}

/** A CSV names a CRD as `plural.group`. */
function describedCrd(description: JsonObject): Gvk {
  return { ...gvkAt(description), group: scalarAt(description, "name").replace(/^[^.]*\.?/, "") };
}

export function apisOfCrd(crd: KubeObject): Gvk[] {
  const versions = [...objectsAt(crd, "spec", "versions").map((version) => scalarAt(version, "name"))];
  if (versions.length === 0) versions.push(scalarAt(crd, "spec", "version"));
  const [group, kind] = [scalarAt(crd, "spec", "group"), scalarAt(crd, "spec", "names", "kind")];
  return versions.map((version) => ({ group, version, kind }));
}

function field(dependency: JsonObject, ...names: string[]): string {
  const value = names.map((name) => scalarAt(dependency, "value", name)).find(Boolean);
  if (value === undefined) throw new OlmError(`A dependency of type ${String(dependency.type)} has no ${names[0]}.`);
  return value;
}

const packageRequirement = (dependency: JsonObject): Property => ({
  type: "olm.package.required",
  value: { packageName: field(dependency, "packageName"), versionRange: field(dependency, "version", "versionRange") },
});

const apiRequirement = (dependency: JsonObject): Property => ({
  type: "olm.gvk.required",
  value: { ...gvkAt(dependency.value), version: field(dependency, "version"), kind: field(dependency, "kind") },
});

const REQUIREMENTS = new Map<string, (dependency: JsonObject) => Property>([
  ["olm.package", packageRequirement],
  ["olm.package.required", packageRequirement],
  ["olm.gvk", apiRequirement],
  ["olm.gvk.required", apiRequirement],
  ["olm.label", (dependency) => ({ type: "olm.label.required", value: { label: field(dependency, "label") } })],
  ["olm.constraint", ({ value }) => ({ type: "olm.constraint", value })],
]);

function requirementOf(dependency: JsonObject): Property {
  const type = String(dependency.type);
  const convert = REQUIREMENTS.get(type);
  if (!convert)
    throw new OlmError(`A dependency has the unknown type "${type}".${didYouMean(type, REQUIREMENTS.keys())}`);
  return convert(dependency);
}

function annotatedProperties(csv: KubeObject): JsonObject[] {
  const declared = jsonAnnotation(csv, "olm.properties") ?? [];
  if (!Array.isArray(declared) || !declared.every((entry) => textAt(entry, "type")))
    throw new OlmError("The CSV's olm.properties annotation must be a JSON list of { type, value }.");
  return objectsAt(declared);
}

/** The properties that opm would give the bundle in a catalog. */
export function deriveProperties(
  content: BundleContent,
  csv: KubeObject,
  objects: readonly KubeObject[],
  identity: { readonly packageName: string; readonly version: string; readonly release?: string },
): Property[] {
  const provided = [...objects.filter(isCrd).flatMap(apisOfCrd), ...ownedApiServices(csv).map(gvkAt)];
  const required = [
    ...objectsAt(csv, "spec", "customresourcedefinitions", "required").map(describedCrd),
    ...objectsAt(csv, "spec", "apiservicedefinitions", "required").map(gvkAt),
  ];
  const declared = [...annotatedProperties(csv), ...content.properties]
    .map((entry) => ({ type: String(entry.type), value: dig(entry, "value") ?? null }))
    .filter(({ type }) => type !== "olm.package");
  const all: Property[] = [
    { type: "olm.package", value: identity },
    ...provided.map((value) => ({ type: "olm.gvk", value })),
    ...required.map((value) => ({ type: "olm.gvk.required", value })),
    ...content.dependencies.map(requirementOf),
    ...declared,
  ];
  return [...new Map(all.map((property) => [canonicalJson(property), property])).values()];
}
