import { apiVersionOf, CRD_KIND, isCrd } from "../../../provider/k8s/objects.js";
import type { ApiRequest, Transport } from "../../../provider/kube/transport.js";
import { runControllers } from "./controllers.js";
import { ResourceRequest, type Route } from "./resource.js";
import { BUILT_IN_TYPES, discoveryOf, servedBy, type ResourceType } from "./resource-types.js";
import { noSuchPath } from "./status.js";
import { Store } from "./store.js";

export type MemoryTransport = Pick<Transport, "send" | "target"> & { address(): Promise<string> };

const PATH =
  /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+)(?=\/(?!status$)))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;

const EVERYTHING = { verbs: ["*"], apiGroups: ["*"], resources: ["*"] };

/** Every client is an administrator. */
const FIXED_ANSWERS: Record<string, object> = {
  "/version": { major: "1", minor: "34", gitVersion: "v1.34.0" },
  "/api": discoveryOf(BUILT_IN_TYPES.filter(({ group }) => group === "")),
  "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews": { status: { allowed: true } },
  "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews": {
    status: { resourceRules: [EVERYTHING], nonResourceRules: [{ verbs: ["*"], nonResourceURLs: ["*"] }] },
  },
};

function byPath(types: readonly ResourceType[]): Map<string, ResourceType> {
  return new Map(types.map((type) => [`${apiVersionOf(type)}/${type.plural}`, type]));
}

const BUILT_IN = byPath(BUILT_IN_TYPES);

/** A Kubernetes API server and its controllers, in memory. `test/support/api-contract.ts` holds it to the real one. */
export class MemoryApiServer {
  readonly store: Store;
  private custom: ReadonlyMap<string, ResourceType>;
  private groups?: object;

  /** A new cluster, or a copy of `original` that goes its own way. */
  constructor(original?: MemoryApiServer) {
    this.store = new Store(original?.store);
    this.custom = original?.custom ?? new Map();
    this.groups = original?.groups;
    if (original) return;
    for (const name of ["kube-system", "default"])
      this.store.put({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
    runControllers(this.store, 0);
  }

  /** `client` is the field manager where the request names none, and the author of its writes in the store's log. */
  handle(request: ApiRequest, client: string): unknown {
    const { store } = this;
    const fixed = request.path === "/apis" ? this.discovery() : FIXED_ANSWERS[request.path];
    if (fixed) return fixed;
    const route = this.routeOf(request.path);
    if (!route || (route.subresource ?? "status") !== "status") throw noSuchPath();
    const from = store.log.length;
    store.author = { by: client, indirect: false };
    const answer = new ResourceRequest(store, route, request, request.query?.fieldManager ?? client).answer();
    if (store.log.length === from) return answer;
    store.author = { by: client, indirect: true };
    runControllers(store, from);
    if (store.log.slice(from).some(({ object }) => isCrd(object))) {
      this.custom = byPath(store.list(CRD_KIND).flatMap(servedBy));
      this.groups = undefined;
    }
    return answer;
  }

  /** `undefined` for a path that is not of a served type. */
  routeOf(path: string): Route | undefined {
    const [, group = "", version = "", namespace, plural, name, subresource] = PATH.exec(path) ?? [];
    const key = `${apiVersionOf({ group, version })}/${plural}`;
    const type = BUILT_IN.get(key) ?? this.custom.get(key);
    return type && { type, namespace, name: name && decodeURIComponent(name), subresource };
  }

  private discovery(): object {
    return (this.groups ??= discoveryOf([...BUILT_IN_TYPES.filter(({ group }) => group), ...this.custom.values()]));
  }
}

/** What a `Cluster` needs of a connection, around a function that answers its requests. */
export function memoryTransport(answer: (request: ApiRequest) => unknown): MemoryTransport {
  return {
    send: async (request) => await answer(request),
    address: () => Promise.resolve("https://cluster.invalid"),
    target: () => Promise.reject(new Error("The in-memory API server has no sockets.")),
  };
}
