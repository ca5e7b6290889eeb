import { objectsAt } from "../../provider/common/json.js";
import { gvkOf, type KubeObject } from "../../provider/k8s/objects.js";
import { rootOf } from "../../provider/kube/discovery.js";
import { ApiError } from "../../provider/kube/errors.js";
import type { ApiRequest } from "../../provider/kube/transport.js";
import type { MemoryApiServer } from "./api-server/index.js";
import { DATABASE_KIND, RECORD_KIND } from "./inspect.js";
import { GROUP, imageOf } from "./operators.js";

/** The client that stands for whoever writes to the cluster besides Pulumi: a person, or the operator. */
export const USER = "kubectl";

/** The key under which the user puts data into a Secret or ConfigMap. */
export const USERS_KEY = "precious";

type Act = (server: MemoryApiServer) => ApiRequest[];

function collectionOf({ apiVersion, kind, metadata: { namespace } }: KubeObject): string {
  return `${rootOf(gvkOf({ apiVersion, kind }))}${namespace ? `/namespaces/${namespace}` : ""}/${kind.toLowerCase()}s`;
}

function creating(apiVersion: string, kind: string, namespace: string, fields: object): Act {
  return ({ store }) => {
    const body = { apiVersion, kind, metadata: { name: `users-${store.log.length}`, namespace }, ...fields };
    return [{ method: "POST", path: collectionOf(body), body }];
  };
}

function onEach(groupKind: string, name: string, request: (live: KubeObject) => Partial<ApiRequest>): Act {
  return ({ store }) =>
    store
      .list(groupKind)
      .filter(({ metadata }) => metadata.name.startsWith(name))
      .map((live) => ({ ...request(live), path: `${collectionOf(live)}/${live.metadata.name}` }));
}

function patching(groupKind: string, name: string, patch: (live: KubeObject) => object): Act {
  return onEach(groupKind, name, (live) => ({
    method: "PATCH",
    contentType: "application/merge-patch+json",
    body: patch(live),
  }));
}

function withVariableSet(deployment: KubeObject): object {
  const env = [{ name: "MODE", value: "b" }];
  const containers = objectsAt(deployment, "spec", "template", "spec", "containers").map((each) => ({ ...each, env }));
  return { spec: { template: { spec: { containers } } } };
}

const filled = ({ metadata }: KubeObject): object => ({ data: { [USERS_KEY]: btoa(String(metadata.uid)) } });

/** The operator as `kubectl apply` of its maker's manifests leaves it. */
const runningByHand: Act = () => {
  const labels = { app: "db" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "manager", image: imageOf("db", "1.0.0") }] } };
  const objects: KubeObject[] = [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "operators" } },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "db", namespace: "operators" },
      spec: { selector: { matchLabels: labels }, template },
    },
  ];
  return objects.map((body) => ({ method: "POST", path: collectionOf(body), body }));
};

const ACTS = {
  "runs db by hand": runningByHand,
  "creates a Database": creating(`${GROUP}/v1`, "Database", "default", { spec: { size: 7 } }),
  "creates a Backup": creating(`${GROUP}/v1`, "Backup", "default", { spec: { size: 7 } }),
  "creates a Backup beside the operator": creating(`${GROUP}/v1`, "Backup", "operators", { spec: { size: 7 } }),
  "creates a ConfigMap beside the operator": creating("v1", "ConfigMap", "operators", { data: { [USERS_KEY]: "1" } }),
  "fills the createOnly Secret": patching("Secret", "credentials", filled),
  "adds to the bundle's ConfigMap": patching("ConfigMap", "settings", filled),
  "edits the Deployment": patching("Deployment.apps", "db", withVariableSet),
  "edits the operands": patching(DATABASE_KIND, "of-", () => ({ spec: { size: 99 } })),
  "deletes the Deployment": onEach("Deployment.apps", "db", () => ({ method: "DELETE" })),
  "deletes db's record": onEach(RECORD_KIND, "db", () => ({ method: "DELETE" })),
} satisfies Record<string, Act>;

export type ActName = keyof typeof ACTS;

/** Tells whether it changed anything: the server may refuse it, or lack what it is about. */
export function act(server: MemoryApiServer, name: ActName): boolean {
  const writes = server.store.log.length;
  for (const request of ACTS[name](server)) {
    try {
      server.handle(request, USER);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }
  return server.store.log.length > writes;
}
