import { objectsAt, textAt, textsAt } from "../../provider/common/json.js";
import { apiVersionOf, groupKindOf, keyOf, type KubeObject } from "../../provider/k8s/objects.js";
import { ignoring, type Api, type Collection } from "./api.js";

/** What Kubernetes makes and removes by itself, at its own pace. */
const NOISE = /^(Event|Lease|Node|ComponentStatus|Endpoints|EndpointSlice|IPAddress)(\.\w+\.k8s\.io)?$/;

function collectionsIn(discovery: unknown): Collection[] {
  return objectsAt(discovery, "items").flatMap((item) =>
    objectsAt(item, "versions").flatMap((version) =>
      objectsAt(version, "resources")
        .filter((resource) => textsAt(resource, "verbs").includes("list"))
        .map((resource) => ({
          apiVersion: apiVersionOf({ group: textAt(item, "metadata", "name") ?? "", version: String(version.version) }),
          kind: textAt(resource, "responseKind", "kind") ?? "",
        })),
    ),
  );
}

/** Every object in the cluster, of whatever kind. */
export async function everythingIn(api: Api): Promise<KubeObject[]> {
  const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
  const discoveries = await Promise.all(
    ["/api", "/apis"].map((path) => api.request<unknown>("GET", path, undefined, { accept })),
  );
  const collections = [...Map.groupBy(discoveries.flatMap(collectionsIn), groupKindOf)].flatMap(([kind, versions]) =>
    NOISE.test(kind) ? [] : versions.slice(0, 1),
  );
  // Discovery may still name a CRD that has just gone.
  const lists = await Promise.all(collections.map((each) => api.list(each).catch(ignoring(404))));
  return lists
    .flatMap((objects) => objects ?? [])
    .filter(({ metadata }) => !metadata.labels?.["kube-aggregator.kubernetes.io/automanaged"]);
}

/** The UID of every object in the cluster, by `keyOf`. */
export async function snapshotOf(api: Api): Promise<Record<string, string>> {
  const entries = (await everythingIn(api)).map((object): [string, string] => [
    keyOf(object),
    object.metadata.uid ?? "",
  ]);
  return Object.fromEntries(entries.sort());
}
