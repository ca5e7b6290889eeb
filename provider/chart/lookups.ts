// `lookup` needs an API server. Helm gets a read-only one on loopback that asks the extension's cluster, so that no
// credentials reach Helm or the disk, and so that it knows the CRDs that the chart is about to bring.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../common/errors.js";
import { dig, isObject, objectsAt } from "../common/json.js";
import { apiVersionOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import { pathOf, type Cluster } from "../kube/cluster.js";
import { rootOf, type ApiResource } from "../kube/discovery.js";
import { ApiError } from "../kube/errors.js";
import { Templates } from "./templates.js";

/** The cluster that a chart is rendered for. */
export interface RenderTarget {
  readonly cluster: Cluster;
  readonly kubeVersion: string;
  readonly resources: readonly ApiResource[];
}

/** The objects that the chart is expected to have. */
export interface OwnObjects {
  readonly refs: readonly ObjectRef[];
  /** They seem not to exist. */
  readonly areHidden?: boolean;
}

/** A status code and a body. */
type Answer = [number, unknown];

function failure(code: number, message?: string): Answer {
  const reason = { 403: "Forbidden", 404: "NotFound" }[code];
  return [code, { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message }];
}

function discoveryAt(path: string, { kubeVersion, resources }: RenderTarget): object | undefined {
  if (path === "/version") {
    const [major, minor] = kubeVersion.replace(/^v/, "").split(".");
    return { major, minor, gitVersion: kubeVersion };
  }
  if (path === "/api") return { kind: "APIVersions", versions: ["v1"] };
  if (path === "/apis") {
    const named = resources.filter(({ group }) => group);
    const groups = [...Map.groupBy(named, ({ group }) => group)].map(([name, all]) => {
      const versions = [...new Set(all.map(({ version }) => version))].map((version) => ({
        groupVersion: `${name}/${version}`,
        version,
      }));
      return { name, versions, preferredVersion: versions[0] };
    });
    return { kind: "APIGroupList", apiVersion: "v1", groups };
  }
  const served = resources.filter((resource) => rootOf(resource) === path);
  const listed = served.map(({ plural: name, kind, namespaced, verbs }) => ({ name, kind, namespaced, verbs }));
  return (
    served[0] && { kind: "APIResourceList", apiVersion: "v1", groupVersion: apiVersionOf(served[0]), resources: listed }
  );
}

/** A path of one object or of a list: the API's root, and the plural. */
const OBJECT_PATH = /^(\/api\/[^/]+|\/apis\/[^/]+\/[^/]+)(?:\/namespaces\/[^/]+)?\/([^/]+)(?:\/[^/]+)?$/;
/** Every write changes these, and a list's version changes with any write to the cluster. */
const BOOKKEEPING = ["resourceVersion", "managedFields"];

/** What the renders of one chart ask the cluster. Each path is read once, so that they all see the same. */
export class Lookups {
  private readonly answers = new Map<string, Promise<Answer>>();

  constructor(
    private readonly cluster: Cluster,
    private readonly templates: Templates,
  ) {}

  get paths(): string[] {
    return [...this.answers.keys()];
  }

  ask(path: string): Promise<Answer> {
    const answer =
      this.answers.get(path) ??
      this.cluster.send({ path }).then(
        (body): Answer => [200, this.withoutBookkeeping(body)],
        (error: unknown) => failure(error instanceof ApiError ? error.code : 500, messageOf(error)),
      );
    this.answers.set(path, answer);
    return answer;
  }

  /** A template that doesn't name those fields doesn't get them, so its render outlasts a write that changes nothing else. */
  private withoutBookkeeping(body: unknown): unknown {
    const unread = BOOKKEEPING.filter((field) => !this.templates.mentions(field));
    for (const metadata of [body, ...objectsAt(body, "items")].map((each) => dig(each, "metadata")).filter(isObject))
      for (const field of unread) delete metadata[field];
    return body;
  }

  /** The Secrets among the answers. */
  async secrets(): Promise<KubeObject[]> {
    const paths = this.paths.filter((path) => /^\/api\/v1(\/namespaces\/[^/]+)?\/secrets\b/.test(path));
    return (await Promise.all(paths.map((path) => this.ask(path))))
      .flatMap(([code, body]) => (code === 200 ? ((dig(body, "items") ?? [body]) as KubeObject[]) : []))
      .map((secret) => ({ ...secret, apiVersion: "v1", kind: "Secret" }));
  }

  /** Helm 4 also reads each of the chart's own objects in turn, which changes no render. */
  private answerer(target: RenderTarget, own: OwnObjects): (path: string) => Promise<Answer> {
    const wanted = target.resources.filter((resource) => this.templates.mayLookUp(resource));
    const ownPaths = own.refs.flatMap(({ apiVersion, kind, namespace, name }) =>
      wanted
        .filter((resource) => resource.kind === kind && apiVersionOf(resource) === apiVersion)
        .map((resource) => pathOf(resource, { namespace, name })),
    );
    if (!own.areHidden) for (const path of ownPaths) void this.ask(path);
    return async (path) => {
      const [, root, plural] = (!path.includes("..") && OBJECT_PATH.exec(path)) || [];
      const [known, isOwn] = [discoveryAt(path, target), ownPaths.includes(path)];
      if (known) return [200, known];
      const isWanted = wanted.some((resource) => rootOf(resource) === root && resource.plural === plural);
      if (!isWanted || (isOwn && own.areHidden)) return failure(404);
      const answer = await this.ask(path);
      // A preview may not read Secrets. What the chart then makes anew is kept from the cluster anyway.
      return isOwn && answer[0] === 403 ? failure(404) : answer;
    };
  }

  /** Runs `use` with the address of the server. */
  async serving<T>(target: RenderTarget, own: OwnObjects, use: (server: string) => Promise<T>): Promise<T> {
    const answer = this.answerer(target, own);
    // Any user of this machine can reach the port, and only Helm knows this path.
    const prefix = `/${randomUUID()}`;
    const server = createServer(({ method, url = "" }, response) => {
      const path = method === "GET" && url.startsWith(`${prefix}/`) ? url.slice(prefix.length).replace(/\?.*/, "") : "";
      void answer(path).then(([code, body]) =>
        response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body)),
      );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    try {
      return await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`);
    } finally {
      server.close().closeAllConnections();
    }
  }
}
