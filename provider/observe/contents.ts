import { deadlineIn, pollUntil } from "../common/async.js";
import { OlmError } from "../common/errors.js";
import { dig } from "../common/json.js";
import { servedVersions, storageVersion } from "../crd/crd.js";
import { apiVersionOf, crdRef, groupKindOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { isTrue, type Crd } from "../k8s/types.js";
import type { Cluster, ListQuery } from "../kube/cluster.js";
import type { ApiResource } from "../kube/discovery.js";
import { hasCode } from "../kube/errors.js";
import { isFenced } from "../model/crd-fence.js";
import { ownersOf } from "../model/marks.js";

const TRANSIENT_KINDS = ["Event", "Event.events.k8s.io", "Lease.coordination.k8s.io"];

/** What Kubernetes, GKE, OpenShift and Istio put in every namespace. */
const DEFAULT_OBJECTS = [
  /^ResourceQuota\/gke-resource-quotas$/,
  /^ServiceAccount\/(default|builder|deployer)$/,
  /^ConfigMap\/(kube-root-ca\.crt|openshift-service-ca\.crt|istio-ca-root-cert)$/,
  /^Secret\/(default|builder|deployer)-(token|dockercfg)-[a-z0-9]{5}$/,
  /^RoleBinding\.[a-z0-9.]+\/system:(deployers|image-builders|image-pullers)$/,
];

/** How long an API group may take to answer again, or to leave discovery once its APIService is gone. */
const SILENCE_SECONDS = 10;
/** How long a busy API server may take to serve the version that we have just added to a CRD. */
const FENCE_SECONDS = 120;

/** The object, with only the owners that are outside its namespace. Nothing where its loss wouldn't matter. */
function asOccupant(object: KubeObject, resources: readonly ApiResource[]): KubeObject[] {
  const { name, ownerReferences = [], labels = {} } = object.metadata;
  if ("olm.copiedFrom" in labels || DEFAULT_OBJECTS.some((pattern) => pattern.test(`${groupKindOf(object)}/${name}`)))
    return [];
  // A Service's Endpoints copy its labels, and follow it without an owner reference.
  if (groupKindOf(object) === "Endpoints" && ownersOf(object).length > 0) return [];
  const outside = ownerReferences.filter((owner) =>
    resources.some((each) => !each.namespaced && each.kind === owner.kind && apiVersionOf(each) === owner.apiVersion),
  );
  // An owner in the namespace counts for its dependents.
  if (ownerReferences.length > 0 && outside.length === 0) return [];
  return [{ ...object, metadata: { ...object.metadata, ownerReferences: outside } }];
}

/** One query for each kind that can be listed and deleted. */
export function listableKinds(resources: readonly ApiResource[]): ListQuery[] {
  const listable = resources
    .filter(({ verbs }) => verbs.includes("list") && verbs.includes("delete"))
    .map((resource) => ({ apiVersion: apiVersionOf(resource), kind: resource.kind, metadataOnly: true }));
  return [...Map.groupBy(listable, groupKindOf)].flatMap(([kind, versions]) =>
    TRANSIENT_KINDS.includes(kind) ? [] : versions.slice(0, 1),
  );
}

async function isServedWithoutCrd(cluster: Cluster, { group, version }: ApiResource): Promise<boolean> {
  const ref = { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", name: `${version}.${group}` };
  return !group.includes(".") || group.endsWith(".k8s.io") || Boolean(dig(await cluster.get(ref), "spec", "service"));
}

/** On a busy API server, discovery can lag far behind a CRD that is being removed. The CRD itself says what it serves. */
async function listByCrd(cluster: Cluster, api: ApiResource, namespace: string, failure: Error): Promise<KubeObject[]> {
  const name = `${api.plural}.${api.group}`;
  const crd = await cluster.get(crdRef(name));
  // Without a CRD the kind is gone, unless Kubernetes itself or an aggregated API serves it.
  if (!crd && (await isServedWithoutCrd(cluster, api))) throw failure;
  if (!crd) return [];
  const objects = await customResourcesOf(cluster, crd, { metadataOnly: true });
  return objects.filter(({ metadata }) => metadata.namespace === namespace);
}

/** The objects that deleting a namespace would take from somebody. */
export async function namespaceContents(cluster: Cluster, namespace: string): Promise<KubeObject[]> {
  const { resources, silentGroups } = await pollUntil(
    deadlineIn(SILENCE_SECONDS),
    () => cluster.discovery({ fresh: true }),
    (discovery) => discovery.silentGroups.length === 0,
  );
  if (silentGroups.length > 0) throw new OlmError(`the server of API group ${silentGroups.join(", ")} doesn't answer`);
  const kinds = listableKinds(resources.filter(({ namespaced }) => namespaced));
  const lists = await Promise.all(
    kinds.map((query) =>
      cluster.list({ ...query, namespace }).catch(async (error: unknown) => {
        const api = resources.find((each) => each.kind === query.kind && apiVersionOf(each) === query.apiVersion);
        if (!api || !hasCode(error, 404)) throw error;
        return listByCrd(cluster, api, namespace, error);
      }),
    ),
  );
  return lists.flat().flatMap((object) => asOccupant(object, resources));
}

/** Every object of a live CRD, read where possible at the storage version, which needs no conversion. */
export async function customResourcesOf(
  cluster: Cluster,
  crd: KubeObject,
  { metadataOnly = false } = {},
): Promise<KubeObject[]> {
  const served = servedVersions(crd);
  const version = served.includes(storageVersion(crd)) ? storageVersion(crd) : served[0];
  if (version === undefined) throw new OlmError("it serves no version");
  const [resource, query] = inVersion(crd, version);
  return cluster.listAt(resource, { ...query, metadataOnly }, isFenced(crd) ? FENCE_SECONDS : undefined);
}

/** The metadata of the objects that an operator can reach in these CRDs, but for those that are being deleted. */
export async function objectsOfCrds(cluster: Cluster, crds: readonly ObjectRef[]): Promise<KubeObject[]> {
  const lists = crds.map(async (ref) => {
    const crd = await cluster.get(ref);
    const isServed =
      crd && isTrue(crd, "Established") && servedVersions(crd).length > 0 && !crd.metadata.deletionTimestamp;
    return isServed ? customResourcesOf(cluster, crd, { metadataOnly: true }) : [];
  });
  return (await Promise.all(lists)).flat().filter(({ metadata }) => !metadata.deletionTimestamp);
}

/** The arguments with which `listAt` and `pagesAt` read a CRD's objects in one version, or only the one that is named. */
export function inVersion(crd: KubeObject, version: string, only?: KubeObject): Parameters<Cluster["pagesAt"]> {
  const { group, names } = (crd as Crd).spec;
  const { name, namespace } = only?.metadata ?? {};
  const query: ListQuery = {
    apiVersion: `${group}/${version}`,
    kind: names.kind,
    fieldSelector: name && `metadata.name=${name}${namespace ? `,metadata.namespace=${namespace}` : ""}`,
  };
  return [{ group, version, ...names }, query];
}

/** Reads the first few objects of a CRD in one version, with no second try, to see whether they convert. */
export function probeVersion(cluster: Cluster, crd: KubeObject, version: string, limit: number): Promise<unknown> {
  const { group, names } = (crd as Crd).spec;
  return cluster.send({ path: `/apis/${group}/${version}/${names.plural}`, query: { limit: `${limit}` }, probe: true });
}
