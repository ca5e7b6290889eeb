import { canonicalJson, dig, isObject, textAt, type JsonObject } from "../../provider/common/json.js";
import { anonymous, packageIn } from "./operator.js";
import type { Call } from "./proxy.js";

export const SHARED_CRDS = ["extensions.pulumi-olm.dev", "operatorconditions.operators.coreos.com"];

const RECORDS = "/apis/pulumi-olm.dev/";
const VERBS: Readonly<Record<string, string>> = { POST: "create", PUT: "replace", PATCH: "patch", DELETE: "delete" };

export interface Write {
  /** Unset for a shared CRD, and for an object that is no package's. */
  readonly package?: string;
  /** Alike for every package, as in `apply deployments pkg/manager` or `record Pruning`. */
  readonly action: string;
  /** Alike for every attempt to make one change. */
  readonly content: string;
  /** What it makes of the cluster record. */
  readonly record?: JsonObject;
}

export function createsSharedCrd(action: string): boolean {
  return SHARED_CRDS.some((name) => action === `create customresourcedefinitions ${name}`);
}

function unlocked(record: unknown): string {
  return canonicalJson({ ...(record as object), lock: undefined });
}

/** Nothing for a heartbeat. */
function recordAction(record: JsonObject, last: JsonObject | undefined): string | undefined {
  const holder = textAt(record, "lock", "holder");
  const phase = String(record.phase);
  if (holder === undefined) return `unlock ${phase}`;
  if (holder !== textAt(last, "lock", "holder")) return `lock ${phase}`;
  return unlocked(record) === unlocked(last) ? undefined : `record ${phase}`;
}

/**
 * Nothing for a read, a dry run, an access review or a lock's heartbeat. `records` holds what this run last wrote to
 * each package's record.
 */
export function writeOf({ method, url, body }: Call, records: ReadonlyMap<string, JsonObject>): Write | undefined {
  const path = decodeURIComponent(url.pathname);
  if (method === "GET" || url.searchParams.has("dryRun") || path.startsWith("/apis/authorization.k8s.io/"))
    return undefined;
  const sent: unknown = JSON.parse(body.toString() || "{}");
  const target = method === "POST" ? `${path}/${textAt(sent, "metadata", "name")}` : path;
  const name = packageIn(target);
  const record = dig(sent, "spec");
  if (name && path.startsWith(RECORDS) && method === "PUT" && isObject(record)) {
    const action = recordAction(record, records.get(name));
    return action === undefined ? undefined : { package: name, action, content: action + unlocked(record), record };
  }
  const [, namespace, plural, object] = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)\/(.+)$/.exec(
    target,
  ) ?? [target, undefined, "", target];
  const verb = url.searchParams.has("fieldManager") ? "apply" : VERBS[method];
  const action = anonymous(`${verb} ${plural} ${namespace ? `${namespace}/` : ""}${object}`);
  const content = JSON.stringify(sent, (key, value: unknown) => (key === "resourceVersion" ? undefined : value));
  const created = method === "POST" && path.startsWith(RECORDS) && isObject(record) ? record : undefined;
  return { package: name, action, content: action + (created ? unlocked(created) : content), record: created };
}
