import type { RuleWithOperations } from "kubernetes-types/admissionregistration/v1.js";
import { messageOf } from "../common/errors.js";
import { objectsAt, parseQuietly } from "../common/json.js";
import { storageVersion } from "../crd/crd.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { apiVersionOf, describe, isCrd, type KubeObject } from "../k8s/objects.js";
import { podOf } from "../k8s/pods.js";
import { namesAny } from "../k8s/rbac.js";
import type { Crd, WebhookConfiguration } from "../k8s/types.js";
import type { Cluster } from "../kube/cluster.js";
import { rootOf, type ApiResource } from "../kube/discovery.js";
import { isWebhookDown } from "../kube/errors.js";
import type { ApiRequest } from "../kube/transport.js";
import { operatorDeploymentsOf, type Hop } from "../model/change.js";

type Rule = RuleWithOperations & { readonly resources?: string[] };

/** Some operators have hundreds of webhooks, behind one server. */
const MOST_PER_SERVICE = 3;
/** Past the 30 s that the API server gives a webhook at most. */
const PROBE_TIMEOUT = 35_000;
/** The call never reached a server. A dropped connection or an HTTP error may be a live one's reply to our odd object. */
const UNREACHED =
  /connection refused|no endpoints available|service "[^"]*" not found|no service port|no route to host|no agent available|x509:|tls:|root certificates|deadline exceeded|i\/o timeout|handshake timeout|Client\.Timeout/i;

/** A kind whose requests pass through one of the operator's webhooks. */
export interface WebhookRoute {
  /** The CRD or webhook configuration. */
  readonly source: KubeObject;
  readonly service: string;
  readonly resource: ApiResource;
  /** How the API server's errors name the webhook. */
  readonly named: string;
}

function covers(rule: Rule, { group, version, plural, verbs }: ApiResource): boolean {
  return (
    namesAny(rule.apiGroups, group) &&
    namesAny(rule.apiVersions, version) &&
    namesAny(rule.resources, plural, "*/*") &&
    namesAny(rule.operations, "CREATE", "UPDATE") &&
    verbs.includes("create")
  );
}

function crdOf(hop: Hop, { group, plural }: ApiResource): KubeObject | undefined {
  return hop.objects.find(({ object }) => isCrd(object) && object.metadata.name === `${plural}.${group}`)?.object;
}

function routesOf(hop: Hop, source: KubeObject, resources: readonly ApiResource[]): WebhookRoute[] {
  if (isCrd(source)) {
    const { group, names, conversion } = (source as Crd).spec;
    const service = conversion?.webhook?.clientConfig?.service?.name;
    const resource = resources.find(
      (each) => each.group === group && each.plural === names.plural && each.version !== storageVersion(source),
    );
    const named = `conversion webhook for ${group}/`;
    return hasConversionWebhook(source) && service && resource ? [{ source, service, resource, named }] : [];
  }
  const webhooks = source.kind.endsWith("WebhookConfiguration") ? (source as WebhookConfiguration).webhooks : [];
  return (webhooks ?? []).flatMap(({ name, rules = [], clientConfig, failurePolicy }) => {
    const covered = resources.filter((each) => rules.some((rule) => covers(rule, each)));
    const resource = covered.find((each) => crdOf(hop, each)) ?? covered[0];
    const service = clientConfig.service?.name;
    // The API server hides the failure of a webhook that it is told to ignore.
    if (!resource || !service || failurePolicy === "Ignore") return [];
    return [{ source, service, resource, named: `failed calling webhook "${name}"` }];
  });
}

/** A few ways to reach each Service behind the bundle's webhooks, for conversion and for each type of admission. */
export function webhookRoutes(hop: Hop, resources: readonly ApiResource[]): WebhookRoute[] {
  const all = hop.objects.flatMap(({ object, prerequisite }) => (prerequisite ? [] : routesOf(hop, object, resources)));
  const groups = Map.groupBy(all, ({ source, service }) => `${source.kind} ${service}`);
  return [...groups.values()].flatMap((routes) => routes.slice(0, MOST_PER_SERVICE));
}

/** The bundle's example of the kind, which its pods carry. A validating webhook only sees what fits the schema. */
function exampleOf(hop: Hop, resource: ApiResource): object | undefined {
  const [deployment] = operatorDeploymentsOf(hop);
  const text = deployment && podOf(deployment)?.metadata?.annotations?.["alm-examples"];
  return objectsAt(parseQuietly(text ?? "[]")).find(
    ({ kind, apiVersion }) => kind === resource.kind && apiVersion === apiVersionOf(resource),
  );
}

/** A list, and dry runs of a create and of an update that changes nothing. Only the bundle's own kinds are read. */
async function requestsFor(cluster: Cluster, hop: Hop, { resource, source }: WebhookRoute): Promise<ApiRequest[]> {
  const pathIn = (namespace?: string, version = resource.version): string =>
    `${rootOf({ ...resource, version })}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ""}/${resource.plural}`;
  const query = { dryRun: "All" };
  const identity = { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata: { name: "pulumi-olm-probe" } };
  const body = { ...exampleOf(hop, resource), ...identity };
  const requests: ApiRequest[] = [
    { method: "POST", path: pathIn(hop.watchedNamespaces[0] ?? hop.namespace), query, body },
  ];
  const crd = crdOf(hop, resource);
  if (!crd) return requests;
  if (isCrd(source)) requests.push({ path: pathIn(), query: { limit: "1" } });
  const stored = pathIn(hop.watchedNamespaces[0], storageVersion(crd));
  const page = await cluster.send({ path: stored, query: { limit: "1" }, probe: true }).catch(() => undefined);
  const [existing] = (page as { items?: KubeObject[] } | undefined)?.items ?? [];
  if (!existing) return requests;
  const path = `${pathIn(existing.metadata.namespace)}/${encodeURIComponent(existing.metadata.name)}`;
  return [...requests, { method: "PATCH", path, query, body: {}, contentType: "application/merge-patch+json" }];
}

/** Whether an error of the API server says that this webhook can't be reached. Any answer, a denial too, is life. */
export function isUnreached(error: unknown, { named }: Pick<WebhookRoute, "named">): boolean {
  return isWebhookDown(error) && error.message.includes(named) && UNREACHED.test(error.message);
}

/** Says how the webhook is dead. Nothing where it answers, or where these credentials can't tell. Stores nothing. */
export async function probeWebhook(cluster: Cluster, hop: Hop, route: WebhookRoute): Promise<string | undefined> {
  const attempts = (await requestsFor(cluster, hop, route)).map((request) =>
    cluster.send({ ...request, probe: true, probeTimeout: PROBE_TIMEOUT }).then(
      () => undefined,
      (error: unknown) => (isUnreached(error, route) ? messageOf(error) : undefined),
    ),
  );
  const failure = (await Promise.all(attempts)).find(Boolean);
  return failure && `The webhook of ${describe(route.source)} doesn't answer: ${failure}`;
}
