import type { Duplex } from "node:stream";
import { coalesced, deadlineIn, once, pollUntil } from "../common/async.js";
import { UnavailableError } from "../common/errors.js";
import { canonicalJson, objectsAt, textAt } from "../common/json.js";
import { FIELD_MANAGER } from "../k8s/managed-fields.js";
import { apiVersionOf, gvkOf, keyOf, refOf, type Gvk, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { ClusterId } from "../model/live.js";
import { discover, fromGroupVersion, rootOf, type ApiResource, type Discovery } from "./discovery.js";
import { hasCode, ignoring, UnservedError } from "./errors.js";
import type { Connection } from "./kubeconfig.js";
import { openPortForward } from "./port-forward.js";
import { Transport, type ApiRequest, type ApiTransport } from "./transport.js";

export interface ListQuery {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly metadataOnly?: boolean;
  /** Only one page, of this size. */
  readonly atMost?: number;
}

type OfKind = Pick<ObjectRef, "apiVersion" | "kind">;

function metadataAs(kind: string): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}

export function pathOf(resource: ApiResource, { namespace, name }: Partial<ObjectRef>): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${rootOf(resource)}${scope}/${resource.plural}${name ? `/${encodeURIComponent(name)}` : ""}`;
}

/** Lists and metadata-only answers don't say what their objects are. */
function typed(object: unknown, resource: ApiResource): KubeObject {
  return { ...(object as KubeObject), apiVersion: apiVersionOf(resource), kind: resource.kind };
}

/** How long discovery and the servers behind it may disagree, as they do just after a CRD has changed. */
const SETTLING_SECONDS = 20;

/** How often in a row a list's continue token may expire before a new object has come. */
const MOST_EXPIRIES = 3;

/** What all clients of one cluster share, whoever they act as. */
class Server {
  latest?: Discovery;
  readonly rediscover = coalesced(async () => (this.latest = await discover(this.transport)));
  readonly firstDiscovery = once(() => this.rediscover());
  readonly version = once(async () => textAt(await this.transport.send({ path: "/version" }), "gitVersion") ?? "");
  readonly identity = once(async () =>
    textAt(
      await this.transport.send({ path: "/api/v1/namespaces/kube-system" }).catch(ignoring(403)),
      "metadata",
      "uid",
    ),
  );

  constructor(readonly transport: ApiTransport) {}
}

/** Reads and writes raw JSON. Reads find an object at whichever version is served, so a dropped version is never "gone". */
export class Cluster {
  constructor(
    private readonly server: Server,
    private readonly impersonate?: string,
  ) {}

  as(user: string | undefined): Cluster {
    return new Cluster(this.server, user);
  }

  send(request: ApiRequest): Promise<unknown> {
    return this.server.transport.send({ ...request, impersonate: this.impersonate });
  }

  /** The UID of `kube-system`; unknown to a user who may not read it. */
  identity(): Promise<string | undefined> {
    return this.server.identity();
  }

  async id(): Promise<ClusterId> {
    return { identity: await this.identity(), server: await this.server.transport.address() };
  }

  version(): Promise<string> {
    return this.server.version();
  }

  async discovery({ fresh = false } = {}): Promise<Discovery> {
    return fresh ? this.server.rediscover() : (this.server.latest ?? this.server.firstDiscovery());
  }

  /** The resource at the object's version, else at another; `undefined` where the cluster has no such kind. */
  async resourceOf(object: OfKind): Promise<ApiResource | undefined> {
    const api = gvkOf(object);
    const known = (await this.discovery()).find(api);
    if (known) return known;
    // The list of all kinds is a cache, which lags behind the group's own server.
    const ask = (probe: boolean): Promise<Discovery> =>
      fromGroupVersion(this.server.transport, object.apiVersion, probe);
    const [discovery, first] = await Promise.all([this.discovery({ fresh: true }), ask(true)]);
    const isSettled = discovery.versionsOf(api).length > 0 || discovery.silentGroups.includes(api.group);
    const own = first.silentGroups.length > 0 && !isSettled ? await ask(false) : first;
    const resource = discovery.find(api) ?? own.find(api) ?? discovery.versionsOf(api)[0];
    if (!resource && [discovery, own].some(({ silentGroups }) => silentGroups.includes(api.group))) {
      throw new UnavailableError(
        `The server of API group ${api.group} doesn't answer. See \`kubectl get apiservices\`.`,
      );
    }
    return resource;
  }

  /** `notOlderThan`: a resource version. The API server's cache may then answer, which saves decoding the object. */
  get(
    ref: ObjectRef,
    { metadataOnly = false, notOlderThan }: { metadataOnly?: boolean; notOlderThan?: string } = {},
  ): Promise<KubeObject | undefined> {
    const query = notOlderThan === undefined ? undefined : { resourceVersion: notOlderThan };
    const accept = metadataOnly ? metadataAs("PartialObjectMetadata") : undefined;
    return this.ifPresent(ref, async (resource) =>
      typed(await this.send({ path: pathOf(resource, ref), query, accept }), resource),
    );
  }

  /** Empty where the cluster has no such kind. A kind that it has, and doesn't list, is an error. */
  async list(query: ListQuery): Promise<KubeObject[]> {
    return (await this.ifPresent(query, (resource) => this.pages(resource, query))) ?? [];
  }

  /** Lists a kind that is known to exist, at exactly this version, whatever discovery says yet. */
  async listAt(api: Gvk & { plural: string }, query: ListQuery, seconds = SETTLING_SECONDS): Promise<KubeObject[]> {
    const resource = { ...api, namespaced: false, verbs: [] };
    const settled = await pollUntil(deadlineIn(seconds), () => this.pages(resource, query).catch(ignoring(404)));
    return settled ?? this.pages(resource, query);
  }

  /** The same a page at a time, for a version that discovery already has. */
  pagesAt(api: Gvk & { plural: string }, query: ListQuery): AsyncIterable<KubeObject[]> {
    return this.paged({ ...api, namespaced: false, verbs: [] }, query);
  }

  /** Forced server-side apply. A `resourceVersion` in the object is a precondition. */
  apply(object: KubeObject, { dryRun = false } = {}): Promise<KubeObject> {
    // An apply refuses unknown fields regardless. Validation only adds a second parse, to look for repeated keys.
    const query = {
      fieldManager: FIELD_MANAGER,
      force: "true",
      fieldValidation: "Ignore",
      dryRun: dryRun ? "All" : undefined,
    };
    return this.write(object, { method: "PATCH", contentType: "application/apply-patch+yaml", query });
  }

  create(object: KubeObject): Promise<KubeObject> {
    return this.write(object, { method: "POST" });
  }

  replace(object: KubeObject): Promise<KubeObject> {
    return this.write(object, { method: "PUT" });
  }

  /** JSON merge patch; `undefined` if the object is gone. */
  patch(
    ref: ObjectRef,
    body: unknown,
    subresource?: "status",
    { dryRun = false } = {},
  ): Promise<KubeObject | undefined> {
    const query = dryRun ? { dryRun: "All" } : undefined;
    return this.ifPresent(ref, async (resource) => {
      const path = pathOf(resource, ref) + (subresource ? `/${subresource}` : "");
      return typed(
        await this.send({ method: "PATCH", path, query, body, contentType: "application/merge-patch+json" }),
        resource,
      );
    });
  }

  /**
   * Deletes this very object: a namesake with another UID gives 409, as does a change since reading if `unchanged`.
   * `"accepted"` means that it may still be there.
   */
  async deleteObject(
    live: KubeObject,
    { foreground = false, orphan = false, unchanged = false } = {},
  ): Promise<"gone" | "accepted"> {
    const { uid, resourceVersion } = live.metadata;
    const body = {
      apiVersion: "v1",
      kind: "DeleteOptions",
      preconditions: { uid, resourceVersion: unchanged ? resourceVersion : undefined },
      propagationPolicy: orphan ? "Orphan" : foreground ? "Foreground" : "Background",
    };
    const accept = metadataAs("PartialObjectMetadata");
    const answer = await this.ifPresent(live, (resource) =>
      this.send({ method: "DELETE", path: pathOf(resource, refOf(live)), body, accept }),
    );
    // A Status names the UID only once the object has left the store. A few core kinds answer with the object instead,
    // which has a deletion timestamp if it stays.
    const isLastState = live.apiVersion === "v1" && !textAt(answer, "metadata", "deletionTimestamp");
    const goneUid = textAt(answer, "details", "uid") ?? (isLastState ? textAt(answer, "metadata", "uid") : undefined);
    return answer === undefined || (uid && goneUid === uid) ? "gone" : "accepted";
  }

  async portForward(namespace: string, pod: string, port: number): Promise<Duplex> {
    const path = `/api/v1/namespaces/${namespace}/pods/${pod}/portforward`;
    return openPortForward(await this.server.transport.target({ path, query: { ports: String(port) }, accept: "*/*" }));
  }

  private async pages(resource: ApiResource, query: ListQuery): Promise<KubeObject[]> {
    const pages: KubeObject[][] = [];
    for await (const page of this.paged(resource, query)) pages.push(page);
    return pages.flat();
  }

  /** Gives each object once. Where a continue token has expired, the later pages are of a newer state. */
  private async *paged(resource: ApiResource, query: ListQuery): AsyncGenerator<KubeObject[]> {
    const { labelSelector, fieldSelector, namespace } = query;
    const accept = query.metadataOnly ? metadataAs("PartialObjectMetadataList") : undefined;
    const given = new Set<string>();
    let token: string | undefined;
    for (let expiries = 0; ;) {
      let page: unknown;
      try {
        page = await this.send({
          path: pathOf(resource, { namespace }),
          query: { labelSelector, fieldSelector, limit: String(query.atMost ?? 500), continue: token },
          accept,
        });
      } catch (error) {
        if (!token || !hasCode(error, 410) || ++expiries > MOST_EXPIRIES) throw error;
        // The refusal usually brings a token that goes on from the same key. Without one, the list starts again.
        token = textAt(error.status, "metadata", "continue");
        continue;
      }
      const items = objectsAt(page, "items")
        .map((item) => typed(item, resource))
        .filter((item) => !given.has(keyOf(item)));
      for (const item of items) given.add(keyOf(item));
      if (items.length > 0) expiries = 0;
      yield items;
      token = textAt(page, "metadata", "continue");
      // A server may send a short page, so only one without a token ends a list that is below `atMost`.
      if (!token || given.size >= (query.atMost ?? Infinity)) return;
    }
  }

  private async write(object: KubeObject, request: Omit<ApiRequest, "path">): Promise<KubeObject> {
    const resource = await this.resourceOf(object);
    if (!resource || apiVersionOf(resource) !== object.apiVersion) {
      const hint = resource ? `Use ${apiVersionOf(resource)}.` : "Install what provides it first.";
      throw new UnservedError(`The cluster doesn't serve ${object.kind} at ${object.apiVersion}. ${hint}`);
    }
    const { name, namespace } = object.metadata;
    const path = pathOf(resource, { namespace, name: request.method === "POST" ? undefined : name });
    return typed(await this.send({ ...request, path, body: object }), resource);
  }

  /** `undefined` only where the API server says that the object doesn't exist, or discovery that its kind doesn't. */
  private async ifPresent<T>(object: OfKind, use: (resource: ApiResource) => Promise<T>): Promise<T | undefined> {
    let failure: unknown;
    const answer = await pollUntil(deadlineIn(SETTLING_SECONDS), async () => {
      if (failure) await this.discovery({ fresh: true });
      const resource = await this.resourceOf(object);
      try {
        return { value: resource && (await use(resource)) };
      } catch (error) {
        if (!hasCode(error, 404)) throw error;
        const namesObject = "name" in object || "metadata" in object;
        if (namesObject && textAt(error.status, "details", "name")) return {};
        // Any other 404 is about the path: our discovery may be out of date.
        return void (failure = error);
      }
    });
    if (!answer) throw failure;
    return answer.value;
  }
}

export function clusterOver(transport: ApiTransport): Cluster {
  return new Cluster(new Server(transport));
}

export function connectCluster(connection: Connection): Cluster {
  return clusterOver(new Transport(connection));
}

/** Hands out one client per connection, so that a run shares its sockets, credentials and discovery. */
export function clusterPool(): (connection: Connection) => Cluster {
  const clusters = new Map<string, Cluster>();
  return (connection) => {
    const key = canonicalJson(connection);
    const cluster = clusters.get(key) ?? connectCluster(connection);
    clusters.set(key, cluster);
    return cluster;
  };
}
