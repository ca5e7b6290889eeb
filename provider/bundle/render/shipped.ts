import { canonicalJson, objectsAt } from "../../common/json.js";
import { didYouMean } from "../../common/suggest.js";
import { removedIn, rulesFor, SHIPPED_KINDS } from "../../k8s/kinds.js";
import { describe, gvkOf, gvkText, isCrd, keyOf, type KubeObject } from "../../k8s/objects.js";
import { blocker, warning, type Finding } from "../../model/findings.js";
import type { Bundle } from "../model.js";
import { apisOfCrd } from "../properties.js";
import { namesOf, titleOf, type Context } from "./context.js";
import { tidy } from "./tidy.js";

function isUsable(object: KubeObject): boolean {
  const known = rulesFor(object).shipped;
  return known !== undefined && (known.optional === true || object.apiVersion === SHIPPED_KINDS.get(object.kind));
}

/** Why the bundle's objects of one API can't be installed. */
function whyUnusable(bundle: Bundle, objects: readonly KubeObject[]): Finding[] {
  const [object] = objects;
  if (object === undefined) return [];
  const known = rulesFor(object).shipped;
  const ships = `${titleOf(bundle)} ships ${object.kind} ${namesOf(objects)} (${object.apiVersion})`;
  if (known) {
    const release = removedIn(object);
    const fate = release ? `removed in ${release}` : "doesn't serve";
    return [
      blocker(
        "bundle-api-removed",
        `${ships}, an API that Kubernetes ${fate}. Choose a version of the bundle that uses ${SHIPPED_KINDS.get(object.kind)}.`,
      ),
    ];
  }
  // In real bundles these are samples, which got past the packaging tools by their kind's name.
  if (SHIPPED_KINDS.has(object.kind))
    return [
      warning(
        "bundle-custom-resource-skipped",
        `${ships}, a custom resource that only shares its kind's name with one that bundles may hold. pulumi-olm leaves it out. If you want it, declare it as an Operand.`,
      ),
    ];
  return [
    blocker(
      "bundle-kind-unsupported",
      `${ships}, a kind that a bundle may not hold.${didYouMean(object.kind, SHIPPED_KINDS.keys())} Its author must remove it; you can create such an object with prerequisites or an Operand.`,
    ),
  ];
}

function placed(object: KubeObject, namespace: string): KubeObject {
  const metadata = {
    ...object.metadata,
    namespace: rulesFor(object).shipped && !rulesFor(object).clusterScoped ? namespace : undefined,
  };
  // A CRD's schemas run to megabytes, so they are tidied once only, after patches.
  if (isCrd(object)) return { ...tidy({ ...object, metadata, spec: undefined }), spec: object.spec };
  const tidied = tidy({ ...object, metadata });
  // The server refuses an account without a namespace here. In a RoleBinding it means the binding's own.
  if (tidied.kind === "ClusterRoleBinding")
    for (const subject of objectsAt(tidied, "subjects"))
      if (subject.kind === "ServiceAccount") subject.namespace ||= namespace;
  return tidied;
}

/** The bundle's objects, each once, in the install namespace. */
export function shippedObjects(bundle: Bundle, namespace: string, report: Context["report"]): KubeObject[] {
  const objects = new Map<string, KubeObject>();
  const unusable = bundle.objects.filter((object) => !isUsable(object));
  for (const sameApi of Map.groupBy(unusable, (object) => gvkText(gvkOf(object))).values())
    whyUnusable(bundle, sameApi).forEach(report);
  for (const original of bundle.objects.filter(isUsable)) {
    const object = placed(original, namespace);
    const earlier = objects.get(keyOf(object));
    if (earlier && canonicalJson(earlier) !== canonicalJson(object))
      report(
        warning(
          "bundle-object-repeated",
          `${titleOf(bundle)} ships ${describe(object)} twice, with different content. The last one is used.`,
        ),
      );
    objects.set(keyOf(object), object);
  }
  return [...objects.values()];
}

/** Leaves out what the operator can live without, where neither the cluster nor the bundle has its API. */
export function withoutUnserved(
  objects: readonly KubeObject[],
  { options: { serves }, shipped, report }: Context,
): KubeObject[] {
  const brought = new Set(shipped.filter(isCrd).flatMap(apisOfCrd).map(gvkText));
  const unserved = objects.filter(
    (object) =>
      rulesFor(object).shipped?.optional && !brought.has(gvkText(gvkOf(object))) && serves?.(gvkOf(object)) === false,
  );
  for (const [api, skipped] of Map.groupBy(unserved, (object) => gvkText(gvkOf(object))))
    report(
      warning(
        "bundle-object-unserved",
        `Skipped ${skipped.map(describe).join(", ")}: the cluster doesn't serve ${api}. The first update after it does will add what was skipped.`,
      ),
    );
  return objects.filter((object) => !unserved.includes(object));
}
