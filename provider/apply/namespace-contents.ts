import { apiVersionOf, groupKindOf, type KubeObject } from "../common/objects.js";
import type { Cluster } from "../kube/cluster.js";
import type { ApiResource } from "../kube/discovery.js";
import { ownersOf } from "../model/marks.js";

const TRANSIENT_KINDS = ["Event", "Event.events.k8s.io", "Lease.coordination.k8s.io"];

/** What Kubernetes, OpenShift, Istio and OLM put in every namespace. */
const FURNITURE = [
  /^ServiceAccount\/(default|builder|deployer)$/,
  /^ConfigMap\/(kube-root-ca\.crt|openshift-service-ca\.crt|istio-ca-root-cert)$/,
  /^Secret\/(default|builder|deployer)-(token|dockercfg)-[a-z0-9]{5}$/,
  /^RoleBinding\.[a-z0-9.]+\/system:(deployers|image-builders|image-pullers)$/,
];

function counts(object: KubeObject, resources: readonly ApiResource[], removed: ReadonlySet<string>): boolean {
  const { name, deletionTimestamp, ownerReferences = [], labels = {} } = object.metadata;
  if (
    deletionTimestamp ||
    "olm.copiedFrom" in labels ||
    FURNITURE.some((pattern) => pattern.test(`${groupKindOf(object)}/${name}`))
  )
    return false;
  // A Service's Endpoints copy its labels, and follow it without an owner reference.
  if (groupKindOf(object) === "Endpoints" && ownersOf(object).length > 0) return false;
  // A dependent is being collected, or its owner in this namespace counts for it.
  const isGlobal = (owner: (typeof ownerReferences)[number]): boolean =>
    !removed.has(owner.uid) &&
    resources.some(
      (resource) => !resource.namespaced && resource.kind === owner.kind && apiVersionOf(resource) === owner.apiVersion,
    );
  return ownerReferences.length === 0 || ownerReferences.some(isGlobal);
}

/** The objects that deleting a namespace would take from somebody. `removed` holds the UIDs that we have just deleted. */
export async function contentsOf(
  cluster: Cluster,
  namespace: string,
  removed: ReadonlySet<string>,
): Promise<KubeObject[]> {
  const { resources } = await cluster.discovery({ fresh: true });
  const listable = resources
    .filter(({ namespaced, verbs }) => namespaced && verbs.includes("list") && verbs.includes("delete"))
    .map((resource) => ({ apiVersion: apiVersionOf(resource), kind: resource.kind }));
  const kinds = [...Map.groupBy(listable, groupKindOf)].flatMap(([kind, versions]) =>
    TRANSIENT_KINDS.includes(kind) ? [] : versions.slice(0, 1),
  );
  const lists = await Promise.all(kinds.map((type) => cluster.list({ ...type, namespace, metadataOnly: true })));
  return lists.flat().filter((object) => counts(object, resources, removed));
}
