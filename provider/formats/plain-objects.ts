import type { Rendered } from "../bundle/model.js";
import { addPullSecrets, imagesOf, mirrorImages } from "../bundle/render/images.js";
import { applyPatches } from "../bundle/render/patches.js";
import { tidy } from "../bundle/render/tidy.js";
import { servedVersions } from "../crd/crd.js";
import { isBuiltIn, isCrd, keyOf, type KubeObject } from "../k8s/objects.js";
import type { Crd } from "../k8s/types.js";
import { isNamespaced } from "../kube/discovery.js";
import { blocker, hasErrors, type Finding } from "../model/findings.js";
import type { Property } from "../model/properties.js";
import { withoutRepeatedKeys } from "../model/repeated-keys.js";
import type { Installable, RenderRequest } from "./installable.js";

/** In its namespace, where its kind has one. Whatever else a manifest's metadata holds is the API server's. */
export function inPlace(
  object: KubeObject,
  all: readonly KubeObject[],
  { namespace, facts }: Pick<RenderRequest, "namespace" | "facts">,
): KubeObject {
  const { name, labels, annotations, finalizers, ownerReferences } = object.metadata;
  const scope = isNamespaced(object, all, facts?.discovery) ? object.metadata.namespace || namespace : undefined;
  const { status: _status, ...body } = object;
  return { ...body, metadata: { name, namespace: scope, labels, annotations, finalizers, ownerReferences } };
}

/** Tidying goes by Kubernetes' own field names, which mean other things in a custom resource. */
function tidied(object: KubeObject): KubeObject {
  if (isBuiltIn(object)) return tidy(object);
  return { ...object, metadata: tidy({ apiVersion: "v1", kind: "Namespace", metadata: object.metadata }).metadata };
}

/** Takes the objects of a chart or of manifests through the options that every format has. */
export function withOptions(
  given: readonly KubeObject[],
  bundle: Pick<Installable, "package" | "version">,
  options: RenderRequest,
): Rendered {
  const findings: Finding[] = given
    .filter(({ apiVersion }) => typeof apiVersion !== "string")
    .map((object) =>
      blocker("render-invalid", `${object.kind} ${object.metadata.name} has no apiVersion. Tell its author.`),
    );
  if (options.certificates)
    findings.push(blocker("options-invalid", "certificates is only for an OLM bundle. Remove it."));
  const context = { bundle, options, report: (finding: Finding): void => void findings.push(finding) };
  const withUniqueKeys = (objects: readonly KubeObject[]): KubeObject[] => {
    const merged = withoutRepeatedKeys(objects);
    findings.push(...merged.findings);
    return merged.objects;
  };
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: options.namespace } };
  const all = hasErrors(findings) ? [] : [namespace, ...given].map((object) => tidied(inPlace(object, given, options)));
  const own = withUniqueKeys([...new Map(all.map((object) => [keyOf(object), object])).values()]);
  addPullSecrets(own, context);
  const patched = applyPatches(own, context).map((object) => (own.includes(object) ? object : tidied(object)));
  mirrorImages(patched, context);
  const changed = hasErrors(findings) ? undefined : options.postRender?.(patched);
  findings.push(...(changed?.findings ?? []));
  const objects = withUniqueKeys(changed?.objects ?? patched);
  return { objects, watchedNamespaces: [], certificates: [], images: imagesOf(objects), findings };
}

/** The `olm.gvk` properties of the CRDs among the objects, by which they meet other packages' dependencies. */
export function apiPropertiesOf(objects: readonly KubeObject[]): Property[] {
  return objects.filter(isCrd).flatMap((crd) => {
    const { group, names } = (crd as Crd).spec;
    return servedVersions(crd).map((version) => ({ type: "olm.gvk", value: { group, kind: names.kind, version } }));
  });
}

export function refused(findings: readonly Finding[]): Rendered {
  return { objects: [], watchedNamespaces: [], certificates: [], images: [], findings };
}

/** What a chart and manifests say of themselves alike. */
export function plainPackage(
  name: string,
  version: string,
  objects: readonly KubeObject[] = [],
): Omit<Installable, "digest" | "defaultNamespace" | "configSchema" | "render"> {
  return {
    package: name,
    name: `${name}.v${version}`,
    version,
    properties: [{ type: "olm.package", value: { packageName: name, version } }, ...apiPropertiesOf(objects)],
    nativeApis: [],
    examples: [],
    relatedImages: [],
    defaultConfig: () => undefined,
  };
}
