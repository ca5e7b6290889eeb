import { textAt } from "../common/json.js";
import { isWorkload, routesToPods } from "../k8s/kinds.js";
import { CSV_KIND, gvkOf, RBAC, type KubeObject } from "../k8s/objects.js";
import type { Binding } from "../k8s/types.js";
import { caBundleHolders } from "./certificates.js";
import { isOperatorCondition } from "./operator-condition.js";
import type { OlmOrigin } from "./record.js";

export const OLM_GROUP = "operators.coreos.com";

export const OlmLabel = {
  managed: "olm.managed",
  owner: "olm.owner",
  ownerNamespace: "olm.owner.namespace",
  copiedFrom: "olm.copiedFrom",
  webhook: "olm.webhook-description-generate-name",
} as const;

/** OLM takes a CSV for a copy, and leaves it alone, where this annotation names another namespace than its own. */
export const OPERATOR_NAMESPACE = "olm.operatorNamespace";

/** Our label in place of OLM's, by which a later run finds what a killed takeover has left. Its value is the package. */
export const FROM_OLM = "pulumi-olm.dev/from-olm";

/** What tells OLM's objects for one package from all others. */
export interface OlmMarks {
  readonly package: string;
  /** The package's CSVs, and those that are gone and that its objects still name. */
  readonly csvNames: readonly string[];
  readonly namespace: string;
  readonly watchedNamespaces: readonly string[];
  /** The Services through which the API server calls the operator. */
  readonly services: readonly string[];
}

/** All that OLM has for one package. */
export interface OlmHoldings extends OlmMarks {
  readonly origin?: OlmOrigin;
  readonly subscriptions: readonly KubeObject[];
  readonly csvs: readonly KubeObject[];
  /** The copies of its CSV in other namespaces. */
  readonly copies: readonly KubeObject[];
  readonly installPlans: readonly KubeObject[];
  /** Whatever else has a mark of the package. Most have their metadata alone. */
  readonly objects: readonly KubeObject[];
  /** The API server's words for each list that it refused. */
  readonly unread: readonly string[];
}

export function originOf(csv: KubeObject): OlmOrigin {
  const { name, namespace = "", annotations } = csv.metadata;
  const watchedNamespaces = (annotations?.["olm.targetNamespaces"] ?? "").split(",").filter(Boolean);
  return { csv: name, version: textAt(csv, "spec", "version") ?? "0.0.0", namespace, watchedNamespaces };
}

export function isPaused({ metadata }: KubeObject): boolean {
  return metadata.labels?.[FROM_OLM] !== undefined && metadata.annotations?.[OPERATOR_NAMESPACE] !== metadata.namespace;
}

/** The name of the package's `Operator` object. */
function operatorNameOf(marks: OlmMarks): string {
  return `${marks.package}.${marks.namespace}`;
}

export function componentLabelOf(marks: OlmMarks): string {
  return `${OLM_GROUP}/${operatorNameOf(marks)
    .slice(0, 63)
    .replace(/[._-]+$/, "")}`;
}

export function hasOwnerLabel({ metadata: { labels = {} } }: KubeObject, marks: OlmMarks): boolean {
  // In a watched namespace, the owner is the CSV's copy there.
  const homes = [marks.namespace, ...marks.watchedNamespaces];
  return (
    marks.csvNames.includes(labels[OlmLabel.owner] ?? "") &&
    homes.includes(labels[OlmLabel.ownerNamespace] ?? marks.namespace)
  );
}

export function isCsvReference({ kind, name }: { kind: string; name: string }, marks: OlmMarks): boolean {
  return kind === CSV_KIND && marks.csvNames.includes(name);
}

/** OLM gives this binding no owner, and a name without the operator's namespace. */
function isAuthReader(object: KubeObject, marks: OlmMarks): boolean {
  return (
    object.kind === "RoleBinding" &&
    object.metadata.labels?.[OlmLabel.managed] !== undefined &&
    marks.services.some((service) => object.metadata.name === `${service}-auth-reader`) &&
    (object as Binding).subjects?.[0]?.namespace === marks.namespace
  );
}

/** The component label alone doesn't say so, as people may put it on objects of their own. */
export function isMadeByOlm(object: KubeObject, marks: OlmMarks): boolean {
  const { labels = {}, ownerReferences = [] } = object.metadata;
  return (
    labels[FROM_OLM] === marks.package ||
    hasOwnerLabel(object, marks) ||
    ownerReferences.some((reference) => isCsvReference(reference, marks)) ||
    isAuthReader(object, marks) ||
    (componentLabelOf(marks) in labels && OlmLabel.managed in labels)
  );
}

export function isOperatorObject(object: KubeObject): boolean {
  return object.kind === "Operator" && gvkOf(object).group === OLM_GROUP;
}

export function isMarked(object: KubeObject, marks: OlmMarks): boolean {
  if (isOperatorObject(object)) return object.metadata.name === operatorNameOf(marks);
  return isMadeByOlm(object, marks) || componentLabelOf(marks) in (object.metadata.labels ?? {});
}

/** Whether something else owns it too, such as another operator's CSV. */
export function isShared(object: KubeObject, marks: OlmMarks): boolean {
  const { labels = {}, ownerReferences = [] } = object.metadata;
  return (
    ownerReferences.some((reference) => !isCsvReference(reference, marks)) ||
    (OlmLabel.owner in labels && !hasOwnerLabel(object, marks)) ||
    Object.keys(labels).some((label) => label.startsWith(`${OLM_GROUP}/`) && label !== componentLabelOf(marks))
  );
}

/** Whether ours take its place. No object of such a kind holds a user's data, but for a workload's volumes. */
export function isReplaceable(object: KubeObject, marks: OlmMarks): boolean {
  const isOfKind =
    routesToPods(object) || isWorkload(object) || isOperatorCondition(object) || gvkOf(object).group === RBAC;
  return isOfKind && isMadeByOlm(object, marks) && !isShared(object, marks);
}

/** The names of the Services in `namespace` that the object has the API server call. */
export function servicesCalledBy(object: KubeObject, namespace: string): string[] {
  return caBundleHolders(object)
    .filter((holder) => textAt(holder, "service", "namespace") === namespace)
    .flatMap((holder) => textAt(holder, "service", "name") ?? []);
}
