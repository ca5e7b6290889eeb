import { textAt } from "../../common/json.js";
import { rulesFor, SHIPPED_KINDS } from "../../k8s/kinds.js";
import { CSV_KIND, gvkOf, keyOf, RBAC, refOf, type KubeObject } from "../../k8s/objects.js";
import type { Cluster, ListQuery } from "../../kube/cluster.js";
import { hasCode, ignoring } from "../../kube/errors.js";
import { objectsIn, type Change, type Hop } from "../../model/change.js";
import {
  FROM_OLM,
  isMarked,
  isPaused,
  OLM_GROUP,
  OlmLabel,
  originOf,
  servicesCalledBy,
  type OlmHoldings,
  type OlmMarks,
} from "../../model/olm.js";
import { OPERATOR_CONDITION } from "../../model/operator-condition.js";
import type { ExtensionRecord } from "../../model/record.js";
import { listIfServed, packageOfCsv } from "../../observe/olm.js";

const WEBHOOK_LISTS: readonly ListQuery[] = ["Validating", "Mutating"].map((type) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: `${type}WebhookConfiguration`,
  labelSelector: OlmLabel.webhook,
}));

/** Every kind that OLM makes for an operator, where it would make it. */
function componentLists({ namespace, watchedNamespaces }: OlmMarks): ListQuery[] {
  const kinds = [
    ...[...SHIPPED_KINDS].map(([kind, apiVersion]) => ({ apiVersion, kind })),
    { apiVersion: "apps/v1", kind: "Deployment" },
    { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService" },
    { apiVersion: OPERATOR_CONDITION.apiVersion, kind: OPERATOR_CONDITION.kind },
  ];
  const apiVersion = `${RBAC}/v1`;
  const elsewhere = watchedNamespaces.flatMap((watched) =>
    ["Role", "RoleBinding"].map((kind) => ({ apiVersion, kind, namespace: watched })),
  );
  return [
    ...[
      ...kinds.map((each) => (rulesFor(each).clusterScoped ? each : { ...each, namespace })),
      ...elsewhere,
      { apiVersion: `${OLM_GROUP}/v1`, kind: "Operator" },
    ].map((query) => ({ ...query, metadataOnly: true })),
    { apiVersion, kind: "RoleBinding", namespace: "kube-system" },
  ];
}

/** Whether the change takes its operator from a live OLM, or goes on with that. */
export function takesFromOlm(change: Change, record: ExtensionRecord | undefined): boolean {
  return !record?.installed && (change.adopt?.olm === true || (change.adopt && record?.fromOlm) !== undefined);
}

/** A CSV that was deleted without its objects is known only by their labels. */
function goneCsvs(objects: readonly KubeObject[], csvs: readonly KubeObject[]): string[] {
  return objects
    .flatMap(({ metadata }) => metadata.labels?.[OlmLabel.owner] ?? [])
    .filter((name) => !csvs.some(({ metadata }) => metadata.name === name));
}

async function liveObjectsOf(cluster: Cluster, hop: Hop): Promise<KubeObject[]> {
  const reads = objectsIn(hop).map((each) => cluster.get(refOf(each), { metadataOnly: true }).catch(ignoring(403)));
  return (await Promise.all(reads)).filter((live) => live !== undefined);
}

/**
 * What OLM has for a package that is about to be adopted. Without `adopt.olm` that is only what a deleted CSV has left:
 * its marks on the objects that we declare, and its webhooks.
 */
export async function observeOlmHoldings(
  cluster: Cluster,
  change: Change,
  record: ExtensionRecord | undefined,
  declared?: readonly KubeObject[],
): Promise<OlmHoldings | undefined> {
  const hop = change.hops.at(-1);
  if (!change.adopt || record?.installed || !hop) return undefined;
  const isTakeover = takesFromOlm(change, record);
  const unread: string[] = [];
  const list = (query: ListQuery): Promise<KubeObject[]> =>
    (gvkOf(query).group === OLM_GROUP ? listIfServed(cluster, OLM_GROUP, query) : cluster.list(query)).catch(
      (error: unknown) => {
        if (!hasCode(error, 403)) throw error;
        unread.push(error.message);
        return [];
      },
    );
  const olm = (kind: string, query: Partial<ListQuery> = {}): Promise<KubeObject[]> =>
    list({ apiVersion: `${OLM_GROUP}/v1alpha1`, kind, ...query });
  const none: KubeObject[] = [];
  const [allCsvs, hidden, allSubscriptions, webhooks, live] = await Promise.all([
    olm(CSV_KIND, { labelSelector: `!${OlmLabel.copiedFrom}` }),
    isTakeover ? olm(CSV_KIND, { labelSelector: `${OlmLabel.copiedFrom},${FROM_OLM}=${change.package}` }) : none,
    isTakeover ? olm("Subscription") : none,
    Promise.all(WEBHOOK_LISTS.map(list)),
    declared ?? liveObjectsOf(cluster, hop),
  ]);
  const ofPackage = [...allCsvs.filter((csv) => packageOfCsv(csv, allSubscriptions) === change.package), ...hidden];
  const csvs = isTakeover ? ofPackage.filter((csv) => !hidden.includes(csv) || isPaused(csv)) : [];
  const origin = csvs[0] ? originOf(csvs[0]) : record?.fromOlm;
  const { namespace, watchedNamespaces } = origin ?? hop;
  const services = hop.objects.flatMap(({ object }) => servicesCalledBy(object, namespace));
  const calling = webhooks.flat().filter((each) => servicesCalledBy(each, namespace).some((n) => services.includes(n)));
  const gone = unread.length > 0 ? [] : goneCsvs([...live, ...calling], allCsvs);
  const csvNames = [...new Set([...(origin ? [origin.csv] : []), ...gone])];
  const marks = { package: change.package, csvNames, namespace, watchedNamespaces, services };
  const ofCopies = { labelSelector: `${OlmLabel.copiedFrom}=${namespace}`, metadataOnly: true };
  const [components, installPlans, copies] = await Promise.all([
    Promise.all((isTakeover ? componentLists(marks) : []).map(list)),
    isTakeover ? olm("InstallPlan", { namespace }) : [],
    origin ? olm(CSV_KIND, { ...ofCopies, fieldSelector: `metadata.name=${origin.csv}` }) : [],
  ]);
  const found = [...live, ...components.flat(), ...(isTakeover ? webhooks.flat() : calling), ...installPlans];
  return {
    ...marks,
    origin,
    subscriptions: allSubscriptions.filter((each) => textAt(each, "spec", "name") === change.package),
    csvs,
    copies,
    installPlans,
    objects: [...new Map(found.filter((each) => isMarked(each, marks)).map((each) => [keyOf(each), each])).values()],
    unread: isTakeover ? unread : [],
  };
}
