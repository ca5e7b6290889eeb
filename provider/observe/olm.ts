import { ownedApiServices } from "../bundle/csv.js";
import { dig, objectsAt, parseQuietly, textAt } from "../common/json.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import type { Cluster, ListQuery } from "../kube/cluster.js";
import { FROM_OLM, isPaused, originOf } from "../model/olm.js";
import type { Property } from "../model/properties.js";
import type { OlmOrigin } from "../model/record.js";

/** An operator that a live OLM has installed. */
export interface OlmInstallation {
  readonly package: string;
  readonly name: string;
  readonly version: string;
  readonly properties: readonly Property[];
  readonly succeeded: boolean;
  readonly ownedCrds: readonly string[];
  readonly kind: string;
  readonly object: string;
  /** Unset where there is no CSV. */
  readonly origin?: OlmOrigin;
  /** A takeover has stopped OLM from reconciling it. */
  readonly paused?: boolean;
}

export async function listIfServed(
  cluster: Cluster,
  group: string,
  query: Omit<ListQuery, "apiVersion">,
): Promise<KubeObject[]> {
  const [resource] = (await cluster.discovery()).versionsOf({ group, kind: query.kind });
  return resource ? cluster.list({ ...query, apiVersion: `${group}/${resource.version}` }) : [];
}

function declaredProperties(csv: KubeObject): Property[] {
  const parsed = parseQuietly(csv.metadata.annotations?.["operatorframework.io/properties"] ?? "{}");
  return objectsAt(parsed, "properties").map(({ type, value }) => ({ type: String(type), value }));
}

export function packageOfCsv(csv: KubeObject, subscriptions: readonly KubeObject[]): string {
  const { name, namespace, labels = {} } = csv.metadata;
  const subscription = subscriptions.find(
    (item) => item.metadata.namespace === namespace && textAt(item, "status", "installedCSV") === name,
  );
  const declared = declaredProperties(csv).find(({ type }) => type === "olm.package");
  return (
    labels[FROM_OLM] ??
    textAt(declared?.value, "packageName") ??
    textAt(subscription, "spec", "name") ??
    Object.keys(labels)
      .map((label) => /^operators\.coreos\.com\/([^.]+)\./.exec(label)?.[1])
      .find(Boolean) ??
    name.replace(/\..*/, "")
  );
}

function fromCsv(csv: KubeObject, subscriptions: readonly KubeObject[]): OlmInstallation {
  const packageName = packageOfCsv(csv, subscriptions);
  const origin = originOf(csv);
  const { csv: name, version } = origin;
  const crds = objectsAt(csv, "spec", "customresourcedefinitions", "owned");
  const apis = [...crds, ...ownedApiServices(csv)].map((api) => ({
    type: "olm.gvk",
    value: { group: api.group ?? String(api.name).replace(/^[^.]*\./, ""), version: api.version, kind: api.kind },
  }));
  const labelled = declaredProperties(csv).filter(({ type }) => type !== "olm.package" && type !== "olm.gvk");
  return {
    package: packageName,
    name,
    version,
    properties: [{ type: "olm.package", value: { packageName, version } }, ...apis, ...labelled],
    succeeded: dig(csv, "status", "phase") === "Succeeded",
    ownedCrds: crds.map((crd) => String(crd.name)),
    kind: csv.kind,
    object: describe(csv),
    origin,
    paused: isPaused(csv),
  };
}

function withoutCsv(object: KubeObject, packageName = ""): OlmInstallation {
  return {
    package: packageName,
    name: object.metadata.name,
    version: "0.0.0",
    properties: [],
    succeeded: false,
    ownedCrds: [],
    kind: object.kind,
    object: describe(object),
  };
}

export async function olmInstallations(cluster: Cluster): Promise<OlmInstallation[]> {
  const [csvs, subscriptions, extensions] = await Promise.all([
    listIfServed(cluster, "operators.coreos.com", { kind: "ClusterServiceVersion", labelSelector: "!olm.copiedFrom" }),
    listIfServed(cluster, "operators.coreos.com", { kind: "Subscription" }),
    listIfServed(cluster, "olm.operatorframework.io", { kind: "ClusterExtension" }),
  ]);
  return [
    ...csvs.map((csv) => fromCsv(csv, subscriptions)),
    ...subscriptions.map((subscription) => withoutCsv(subscription, textAt(subscription, "spec", "name"))),
    ...extensions.map((extension) =>
      withoutCsv(extension, textAt(extension, "spec", "source", "catalog", "packageName")),
    ),
  ];
}
