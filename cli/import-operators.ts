import { jsonAnnotation, ownedCrdNames, scalarAt } from "../provider/bundle/csv.js";
import { olmApisOf } from "../provider/bundle/olm-apis.js";
import { gvkAt } from "../provider/bundle/properties.js";
import { compareText, dig, objectsAt, textAt, textsAt } from "../provider/common/json.js";
import { CSV_KIND, describe, gvkText, type KubeObject } from "../provider/k8s/objects.js";
import { Field, type Place } from "../provider/manifests/field.js";
import { subscriptionOptions } from "../provider/manifests/olm-v0.js";
import type { Finding } from "../provider/model/findings.js";
import { isPaused } from "../provider/model/olm.js";
import type { Property } from "../provider/model/properties.js";
import type { ExtensionOptions } from "../provider/plan/options.js";

/** An operator as OLM's objects on a cluster describe it. */
export interface OlmOperator {
  readonly package: string;
  readonly namespace?: string;
  /** The name of its installed CSV. */
  readonly bundle?: string;
  /** Its CatalogSource, as `namespace/name`. */
  readonly source?: string;
  readonly options: ExtensionOptions;
  /** Why it can't be taken over as it is. */
  readonly obstacle?: string;
  /** What the options don't carry over, and what to do before the move. */
  readonly notes: readonly string[];
  readonly olmApis: readonly string[];
  /** Packages, CRD names and `group/version/Kind`s. So is `requires`. */
  readonly provides: readonly string[];
  readonly requires: readonly string[];
}

/** The labels and annotations of tools that put a deleted object back. */
const KEEPERS = {
  "argocd.argoproj.io/instance": "Argo CD",
  "argocd.argoproj.io/tracking-id": "Argo CD",
  "kustomize.toolkit.fluxcd.io/name": "Flux",
  "meta.helm.sh/release-name": "Helm",
  "operator.ibm.com/opreq-control": "ODLM",
};

function keeperOf({
  metadata: { labels, annotations, ownerReferences: [owner] = [] },
}: KubeObject): string | undefined {
  const marks = { ...labels, ...annotations };
  return owner ? `${owner.kind} ${owner.name}` : Object.entries(KEEPERS).find(([key]) => key in marks)?.[1];
}

function propertiesOf(csv: KubeObject): Property[] {
  const listed = objectsAt(jsonAnnotation(csv, "operatorframework.io/properties"), "properties");
  return listed.map(({ type, value }) => ({ type: String(type), value }));
}

/** The packages and APIs among the properties whose type has this ending. */
function namesIn(csv: KubeObject, ending: "" | ".required"): string[] {
  return propertiesOf(csv).flatMap(({ type, value }) => {
    if (type === `olm.gvk${ending}`) return gvkText(gvkAt(value));
    return type === `olm.package${ending}` ? scalarAt(value, "packageName") : [];
  });
}

function factsOf(name: string, csv?: KubeObject): Pick<OlmOperator, "bundle" | "olmApis" | "provides" | "requires"> {
  if (!csv) return { olmApis: [], provides: [name], requires: [] };
  const requiredCrds = objectsAt(csv, "spec", "customresourcedefinitions", "required");
  const nativeApis = objectsAt(csv, "spec", "nativeAPIs").map(gvkAt);
  return {
    bundle: csv.metadata.name,
    olmApis: olmApisOf({ csv, properties: propertiesOf(csv), nativeApis }),
    provides: [name, ...namesIn(csv, ""), ...ownedCrdNames(csv)],
    requires: [...namesIn(csv, ".required"), ...requiredCrds.map((crd) => scalarAt(crd, "name"))],
  };
}

function obstacleOf(subscription: KubeObject, csv: KubeObject | undefined): string | undefined {
  if (!csv) return `${describe(subscription)} has installed nothing. Let OLM finish, or delete it.`;
  const phase = textAt(csv, "status", "phase") ?? "Pending";
  return phase === "Succeeded" ? undefined : `${describe(csv)} is ${phase}. Let OLM bring it to Succeeded first.`;
}

function groupNotes(group: KubeObject | undefined): string[] {
  if (!group) return [];
  const hasSelector = ["matchLabels", "matchExpressions"].some(
    (key) => Object.keys(dig(group, "spec", "selector", key) ?? {}).length > 0,
  );
  return hasSelector && textsAt(group, "spec", "targetNamespaces").length === 0
    ? [
        `${describe(group)} selects namespaces by label. The program lists those that match today, and follows no label.`,
      ]
    : [];
}

function secretNotes(subscription: KubeObject): string[] {
  return objectsAt(subscription, "spec", "config", "env")
    .filter(
      ({ name, value }) =>
        value && (/pass|secret|token|key$/i.test(String(name)) || /\/\/[^/]*@/.test(scalarAt(value))),
    )
    .map(
      ({ name }) =>
        `The program holds the value of ${String(name)}, which may be a secret. Move it to Pulumi's config.`,
    );
}

function subscribed(subscription: KubeObject, csv: KubeObject | undefined, group: KubeObject | undefined): OlmOperator {
  const { namespace } = subscription.metadata;
  const findings: Finding[] = [];
  const place: Place = { location: describe(subscription), child: () => place };
  const spec = new Field(subscription, place, findings).get("spec");
  // What OLM has told the operator, with any selector resolved.
  const targets = (csv?.metadata.annotations?.["olm.targetNamespaces"] ?? "").split(",").filter(Boolean).sort();
  const serviceAccount = textAt(group, "spec", "serviceAccountName") || undefined;
  const { startingVersion: _past, ...options } = subscriptionOptions(spec, spec.get("config"), namespace, {
    targets,
    serviceAccount,
  });
  const keeper = keeperOf(subscription);
  const name = scalarAt(subscription, "spec", "name");
  return {
    ...factsOf(name, csv),
    package: name,
    namespace,
    source: `${scalarAt(subscription, "spec", "sourceNamespace")}/${scalarAt(subscription, "spec", "source")}`,
    options,
    obstacle: obstacleOf(subscription, csv),
    notes: [
      ...findings.map(({ message }) => message),
      ...groupNotes(group),
      ...secretNotes(subscription),
      ...(keeper ? [`${keeper} manages ${describe(subscription)}, and would create it again. Stop that first.`] : []),
    ],
  };
}

function unsubscribed(csv: KubeObject): OlmOperator {
  const { name: bundle, namespace } = csv.metadata;
  const name = namesIn(csv, "").find((each) => !each.includes("/")) ?? bundle.replace(/\..*/, "");
  const obstacle = isPaused(csv)
    ? "A takeover has begun, and OLM no longer looks after it. Run `pulumi up` in that stack to finish it."
    : `${describe(csv)} has no Subscription, so its catalog and channel are unknown.`;
  return { ...factsOf(name, csv), package: name, namespace, options: {}, notes: [], obstacle };
}

function ofOlmV1(extension: KubeObject): OlmOperator {
  const name = textAt(extension, "spec", "source", "catalog", "packageName") ?? extension.metadata.name;
  const obstacle = `${describe(extension)} is OLM v1's, and only OLM v0's operators can be taken over in place.`;
  return { ...factsOf(name), package: name, options: {}, notes: [], obstacle };
}

/** The operators that a cluster's Subscriptions, CSVs, OperatorGroups and ClusterExtensions describe, by package. */
export function olmOperatorsIn(objects: readonly KubeObject[]): OlmOperator[] {
  const ofKind = (kind: string): KubeObject[] => objects.filter((object) => object.kind === kind);
  // The package server is a part of OLM that OLM installs as an operator.
  const csvs = ofKind(CSV_KIND).filter(({ metadata }) => metadata.name !== "packageserver");
  const pairs = ofKind("Subscription").map((subscription) => {
    const isBeside = ({ metadata }: KubeObject): boolean => metadata.namespace === subscription.metadata.namespace;
    const status = (key: string): string | undefined => textAt(subscription, "status", key);
    const csv = csvs.find((each) => isBeside(each) && each.metadata.name === status("installedCSV"));
    return { csv, operator: subscribed(subscription, csv, ofKind("OperatorGroup").find(isBeside)) };
  });
  return [
    ...pairs.map(({ operator }) => operator),
    ...csvs.filter((csv) => !pairs.some((pair) => pair.csv === csv)).map(unsubscribed),
    ...ofKind("ClusterExtension").map(ofOlmV1),
  ].sort((a, b) => compareText(a.package, b.package));
}
