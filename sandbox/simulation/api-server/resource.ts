import { dig } from "../../../provider/common/json.js";
import { mergePlain } from "../../../provider/k8s/merge.js";
import { apiVersionOf, CRD_KIND, groupKindOf, type KubeObject } from "../../../provider/k8s/objects.js";
import type { ApiRequest } from "../../../provider/kube/transport.js";
import { terminating } from "./controllers.js";
import { appliedBy, updatedBy } from "./field-managers.js";
import { NAMESPACES, type ResourceType } from "./resource-types.js";
import { matcherFor } from "./selectors.js";
import { alreadyExists, conflict, failure, forbidden, invalid, notFound } from "./status.js";
import type { Store } from "./store.js";
import { violationsOf, withDefaults } from "./validation.js";
import { received, same } from "./values.js";

/** What a request's path names. */
export interface Route {
  readonly type: ResourceType;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
}

const MODIFIED = "the object has been modified; please apply your changes to the latest version and try again";

function position({ metadata }: KubeObject): string {
  return `${metadata.namespace ?? ""}/${metadata.name}`;
}

/** One request to the objects of one type. */
export class ResourceRequest {
  private readonly type: ResourceType;
  private readonly apiVersion: string;
  private readonly groupKind: string;
  private readonly name: string;
  private readonly live?: KubeObject;

  constructor(
    private readonly store: Store,
    private readonly route: Route,
    private readonly request: ApiRequest,
    private readonly manager: string,
  ) {
    this.type = route.type;
    this.apiVersion = apiVersionOf(route.type);
    this.groupKind = groupKindOf({ apiVersion: this.apiVersion, kind: route.type.kind });
    this.name = route.name ?? (request.body as KubeObject | undefined)?.metadata?.name ?? "";
    const stored = store.get(this.groupKind, this.name, route.namespace);
    this.live = stored && this.converted(stored);
  }

  answer(): unknown {
    const { live, name, type, manager } = this;
    const { method = "GET", contentType } = this.request;
    if (method === "GET" && this.route.name === undefined) return this.list();
    const body = received(this.request.body) as KubeObject;
    if (method === "POST") {
      if (live) throw alreadyExists(type, name);
      return this.save(updatedBy(manager, live, this.writable(body)));
    }
    if (contentType === "application/apply-patch+yaml") {
      if (this.request.query?.force !== "true") throw failure(400, "BadRequest", "only a forced apply is simulated");
      return this.save(appliedBy(manager, live, this.writable(body)));
    }
    if (!live) throw notFound(type, name);
    if (method === "GET") return this.shown(live);
    if (method === "DELETE") return this.delete(live);
    if (method === "PATCH" && contentType !== "application/merge-patch+json")
      throw failure(415, "UnsupportedMediaType", `${contentType} isn't simulated`);
    const object = method === "PUT" ? body : mergePlain(live, body);
    if (this.route.subresource !== "status") return this.save(updatedBy(manager, live, this.writable(object)));
    const { uid, resourceVersion } = object.metadata;
    return this.save({ ...live, metadata: { ...live.metadata, uid, resourceVersion } }, object.status);
  }

  /** All versions of a custom resource have the same fields, as with the conversion strategy None. */
  private converted(object: KubeObject): KubeObject {
    return object.apiVersion === this.apiVersion ? object : { ...object, apiVersion: this.apiVersion };
  }

  private shown(object: KubeObject): object {
    return this.request.accept?.includes("as=PartialObjectMetadata")
      ? { apiVersion: "meta.k8s.io/v1", kind: "PartialObjectMetadata", metadata: object.metadata }
      : this.converted(object);
  }

  private writable(object: KubeObject): KubeObject {
    return this.type.hasStatus && object.status !== undefined ? { ...object, status: undefined } : object;
  }

  private list(): object {
    const { labelSelector, fieldSelector, limit, continue: after = "" } = this.request.query ?? {};
    const { namespace } = this.route;
    const matches = matcherFor(labelSelector, fieldSelector);
    const found = this.store
      .list(this.groupKind)
      .filter((object) => (!namespace || object.metadata.namespace === namespace) && matches(object))
      .filter((object) => position(object) > after)
      .sort((a, b) => (position(a) < position(b) ? -1 : 1));
    const page = found.slice(0, limit ? Number(limit) : undefined);
    const last = page.length < found.length ? page.at(-1) : undefined;
    return { metadata: { continue: last && position(last) }, items: page.map((object) => this.shown(object)) };
  }

  private admitCreation(): void {
    const { type, name, store } = this;
    const { namespace } = this.route;
    if (type.definition && store.get(CRD_KIND, type.definition.name)?.metadata.deletionTimestamp)
      throw forbidden(type, name, "create not allowed while custom resource definition is terminating");
    if (namespace === undefined) return;
    const home = store.get("Namespace", namespace);
    if (!home) throw notFound(NAMESPACES, namespace);
    if (home.metadata.deletionTimestamp)
      throw forbidden(
        type,
        name,
        `unable to create new content in namespace ${namespace} because it is being terminated`,
      );
  }

  private checkPreconditions({ metadata: { uid, resourceVersion } }: KubeObject): void {
    const { live, type, name } = this;
    if (!live && uid) throw conflict(type, name, `uid mismatch: the provided object specified UID ${uid}`);
    if (!live) return this.admitCreation();
    if (resourceVersion && resourceVersion !== live.metadata.resourceVersion) throw conflict(type, name, MODIFIED);
    if (!uid || uid === live.metadata.uid) return;
    if (this.request.method === "PUT") throw conflict(type, name, `Precondition failed: UID in precondition: ${uid}`);
    throw invalid(type, name, [{ field: "metadata.uid", message: `Invalid value: "${uid}": field is immutable` }]);
  }

  private save(given: KubeObject, status = this.type.hasStatus ? this.live?.status : given.status): object {
    const { live, type, name } = this;
    this.checkPreconditions(given);
    const { metadata, ...body } = withDefaults(type, { ...given, status });
    const { uid, resourceVersion, creationTimestamp, deletionTimestamp, generation = 0 } = live?.metadata ?? {};
    const changesSpec = !live || !same({ ...body, metadata: live.metadata, status: live.status }, live);
    const object = {
      ...body,
      metadata: {
        ...metadata,
        namespace: this.route.namespace,
        uid,
        resourceVersion,
        creationTimestamp: creationTimestamp ?? new Date().toISOString(),
        deletionTimestamp,
        generation: type.hasStatus || type.definition ? generation + Number(changesSpec) : undefined,
      },
    } as KubeObject;
    const violations = violationsOf(type, object, live);
    if (violations.length > 0) throw invalid(type, name, violations);
    if (live && same(object, live)) return this.shown(live);
    return this.shown(this.request.query?.dryRun ? received(object) : this.store.put(object));
  }

  private delete(live: KubeObject): object {
    const { type, name, request } = this;
    for (const field of ["uid", "resourceVersion"] as const) {
      const expected = dig(request.body, "preconditions", field);
      if (expected !== undefined && expected !== live.metadata[field])
        throw conflict(type, name, `the ${field} in the precondition does not match the ${field} in record`);
    }
    if (live.metadata.deletionTimestamp || (request.query?.dryRun ?? dig(request.body, "dryRun")))
      return this.shown(live);
    const left = this.store.put(
      terminating(live, { foreground: dig(request.body, "propagationPolicy") === "Foreground" }),
    );
    if (left.metadata.finalizers?.length) return this.shown(left);
    const details = { name, group: type.group, kind: type.plural, uid: live.metadata.uid };
    return { apiVersion: "v1", kind: "Status", status: "Success", details };
  }
}
