// `lookup` needs an API server. Helm gets a read-only one on loopback that asks the extension's cluster, so that no
// credentials reach Helm or the disk, and so that it knows the CRDs that the chart is about to bring.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../common/errors.js";
import { apiVersionOf, type ObjectRef } from "../k8s/objects.js";
import { Cluster } from "../kube/cluster.js";
import { rootOf, type ApiResource } from "../kube/discovery.js";
import { ApiError } from "../kube/errors.js";

/** The cluster that a chart is rendered for. */
export interface RenderTarget {
  readonly cluster: Cluster;
  readonly kubeVersion: string;
  readonly resources: readonly ApiResource[];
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
 * Runs `use` with the address of that server, and tells whether a Secret was read.
 * @param own The objects that the chart is expected to have. Helm reads each in turn, so they are read ahead.
 */
export async function withLookups<T>(
  target: RenderTarget,
  own: readonly ObjectRef[],
  use: (server: string) => Promise<T>,
): Promise<{ result: T; hasReadSecret: boolean }> {
  const answers = new Map<string, Promise<[number, unknown]>>();
  const ask = (path: string): Promise<[number, unknown]> => {
    const answer =
      answers.get(path) ??
      target.cluster.send({ path }).then(
        (body): [number, unknown] => [200, body],
        (error: unknown): [number, unknown] => {
          const code = error instanceof ApiError ? error.code : 500;
          const reason = { 403: "Forbidden", 404: "NotFound" }[code];
          return [
            code,
            { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message: messageOf(error) },
          ];
        },
      );
    answers.set(path, answer);
    return answer;
  };
  const notFound = { kind: "Status", apiVersion: "v1", status: "Failure", code: 404, reason: "NotFound" };
  for (const { namespace, name, ...type } of own) {
    const resource = target.resources.find((each) => each.kind === type.kind && apiVersionOf(each) === type.apiVersion);
    const path =
      resource &&
      `${rootOf(resource)}${resource.namespaced ? `/namespaces/${namespace}` : ""}/${resource.plural}/${encodeURIComponent(name)}`;
    // A preview may not read Secrets. What the chart then makes anew is kept from the cluster anyway.
    if (path)
      answers.set(
        path,
        ask(path).then((answer) => (answer[0] === 403 ? [404, notFound] : answer)),
      );
  }
  // Any user of this machine can reach the port, and only Helm knows this path.
  const prefix = `/${randomUUID()}`;
  let hasReadSecret = false;
  const server = createServer(({ method, url = "" }, response) => {
    const path = method === "GET" && url.startsWith(`${prefix}/`) ? url.slice(prefix.length).replace(/\?.*/, "") : "";
    const known = discoveryAt(path, target);
    const isObjectPath =
      /^\/(api\/[^/]+|apis\/[^/]+\/[^/]+)(\/namespaces\/[^/]+)?(\/[^/]+){1,2}$/.test(path) && !path.includes("..");
    void (
      known
        ? Promise.resolve<[number, unknown]>([200, known])
        : isObjectPath
          ? ask(path)
          : Promise.resolve<[number, unknown]>([404, notFound])
    ).then(([code, body]) => {
      hasReadSecret ||= code === 200 && /^\/api\/v1(\/namespaces\/[^/]+)?\/secrets\b/.test(path);
      response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const result = await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`);
    return { result, hasReadSecret };
  } finally {
    server.close().closeAllConnections();
  }
}
