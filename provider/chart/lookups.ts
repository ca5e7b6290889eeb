// `lookup` needs an API server. Helm gets a read-only one on loopback that asks the extension's cluster, so that no
// credentials reach Helm or the disk, and so that it knows the CRDs that the chart is about to bring.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../common/errors.js";
import { dig } from "../common/json.js";
import { apiVersionOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { Cluster } from "../kube/cluster.js";
import { rootOf, type ApiResource } from "../kube/discovery.js";
import { ApiError } from "../kube/errors.js";

/** The cluster that a chart is rendered for. */
export interface RenderTarget {
  readonly cluster: Cluster;
  readonly kubeVersion: string;
  readonly resources: readonly ApiResource[];
}

/** The objects that the chart is expected to have. Helm reads each in turn, so they are read ahead. */
export interface OwnObjects {
  readonly refs: readonly ObjectRef[];
  /** They seem not to exist. */
  readonly areHidden?: boolean;
}

export interface Looked<T> {
  readonly result: T;
  /** Helm reads the chart's own Secrets whether or not the chart asks for them. */
  readonly secrets: readonly KubeObject[];
  /** What the cluster has answered, by path. */
  readonly asked: ReadonlyMap<string, Promise<Answer>>;
}

/** A status code and a body. */
export type Answer = [number, unknown];

export function answerTo(cluster: Cluster, path: string): Promise<Answer> {
  return cluster.send({ path }).then(
    (body): Answer => [200, body],
    (error: unknown): Answer => {
      const code = error instanceof ApiError ? error.code : 500;
      const reason = { 403: "Forbidden", 404: "NotFound" }[code];
      return [code, { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message: messageOf(error) }];
    },
  );
}

function discoveryAt(path: string, { kubeVersion, resources }: RenderTarget): object | undefined {
  if (path === "/version") {
    const [major, minor] = kubeVersion.replace(/^v/, "").split(".");
    return { major, minor, gitVersion: kubeVersion };
  }
  if (path === "/api") return { kind: "APIVersions", versions: ["v1"] };
  if (path === "/apis") {
    const groups = [
      ...Map.groupBy(
        resources.filter(({ group }) => group),
        ({ group }) => group,
      ),
    ].map(([name, all]) => {
      const versions = [...new Set(all.map(({ version }) => version))].map((version) => ({
        groupVersion: `${name}/${version}`,
        version,
      }));
      return { name, versions, preferredVersion: versions[0] };
    });
    return { kind: "APIGroupList", apiVersion: "v1", groups };
  }
  const served = resources.filter((resource) => rootOf(resource) === path);
  const listed = served.map(({ plural, kind, namespaced, verbs }) => ({
    name: plural,
    singularName: "",
    kind,
    namespaced,
    verbs,
  }));
  return (
    served[0] && { kind: "APIResourceList", apiVersion: "v1", groupVersion: apiVersionOf(served[0]), resources: listed }
  );
}

/**
 * Runs `use` with the address of that server, and tells which Secrets were read.
 * @param targetNow Asked each time, as a render may teach it the chart's own APIs.
 */
export async function withLookups<T>(
  targetNow: () => RenderTarget,
  own: OwnObjects,
  use: (server: string) => Promise<T>,
): Promise<Looked<T>> {
  const target = targetNow();
  const answers = new Map<string, Promise<Answer>>();
  const asked = new Map<string, Promise<Answer>>();
  const ask = (path: string): Promise<Answer> => {
    const answer = answers.get(path) ?? answerTo(target.cluster, path);
    if (!answers.has(path)) asked.set(path, answer);
    answers.set(path, answer);
    return answer;
  };
  const notFound = { kind: "Status", apiVersion: "v1", status: "Failure", code: 404, reason: "NotFound" };
  for (const { namespace, name, ...type } of own.refs) {
    const resource = target.resources.find((each) => each.kind === type.kind && apiVersionOf(each) === type.apiVersion);
    const path =
      resource &&
      `${rootOf(resource)}${resource.namespaced ? `/namespaces/${namespace}` : ""}/${resource.plural}/${encodeURIComponent(name)}`;
    // A preview may not read Secrets. What the chart then makes anew is kept from the cluster anyway.
    if (path)
      answers.set(
        path,
        own.areHidden
          ? Promise.resolve([404, notFound])
          : ask(path).then((answer) => (answer[0] === 403 ? [404, notFound] : answer)),
      );
  }
  // Any user of this machine can reach the port, and only Helm knows this path.
  const prefix = `/${randomUUID()}`;
  const secrets: KubeObject[] = [];
  const server = createServer(({ method, url = "" }, response) => {
    const path = method === "GET" && url.startsWith(`${prefix}/`) ? url.slice(prefix.length).replace(/\?.*/, "") : "";
    const known = discoveryAt(path, targetNow());
    const isObjectPath =
      /^\/(api\/[^/]+|apis\/[^/]+\/[^/]+)(\/namespaces\/[^/]+)?(\/[^/]+){1,2}$/.test(path) && !path.includes("..");
    void (
      known
        ? Promise.resolve<Answer>([200, known])
        : isObjectPath
          ? ask(path)
          : Promise.resolve<Answer>([404, notFound])
    ).then(([code, body]) => {
      if (code === 200 && /^\/api\/v1(\/namespaces\/[^/]+)?\/secrets\b/.test(path))
        secrets.push(
          ...((dig(body, "items") ?? [body]) as KubeObject[]).map((each) => ({
            ...each,
            apiVersion: "v1",
            kind: "Secret",
          })),
        );
      response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const result = await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`);
    return { result, secrets, asked };
  } finally {
    server.close().closeAllConnections();
  }
}
