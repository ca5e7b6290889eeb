import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { objectsAt, textAt } from "../../provider/common/json.js";
import { refOf, type KubeObject, type ObjectRef } from "../../provider/k8s/objects.js";

export interface Credentials {
  readonly server: string;
  /** PEM. */
  readonly ca: string;
  readonly token: string;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch`: turns the given HTTP statuses into `undefined`. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

type Target = ObjectRef | KubeObject;
export type Collection = Omit<ObjectRef, "name"> & { readonly labelSelector?: string };

export const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/** A small raw client. It shares no code with the library's, so that tests see the cluster independently. */
export class Api {
  private readonly agent: Agent;
  private readonly resources = new Map<string, { plural: string; namespaced: boolean }>();

  constructor(readonly credentials: Credentials) {
    this.agent = new Agent({ ca: credentials.ca, keepAlive: true, timeout: 30_000 });
  }

  /** Parsed JSON, or the text of any other answer. Throws `ApiError`. */
  async request<T = KubeObject>(method: string, path: string, body?: unknown, headers = {}): Promise<T> {
    const response = await this.open(method, path, body, headers);
    const content = await text(response);
    return (response.headers["content-type"]?.includes("json") ? JSON.parse(content) : content) as T;
  }

  async get(target: Target): Promise<KubeObject | undefined> {
    return this.pathOf(target)
      .then((path) => this.request("GET", path))
      .catch(ignoring(404));
  }

  /** Without a namespace, in all of them. */
  async list({ labelSelector = "", ...collection }: Collection): Promise<KubeObject[]> {
    const path = `${await this.collectionPath(collection)}?labelSelector=${encodeURIComponent(labelSelector)}`;
    const { items } = await this.request<{ items: KubeObject[] }>("GET", path);
    return items.map((item) => ({ ...item, apiVersion: collection.apiVersion, kind: collection.kind }));
  }

  /** Server-side apply, forcing conflicts. */
  async apply(object: KubeObject, manager = "sandbox"): Promise<KubeObject> {
    return this.request("PATCH", `${await this.pathOf(object)}?fieldManager=${manager}&force=true`, object, {
      "content-type": "application/apply-patch+yaml",
    });
  }

  /** A JSON patch if it is a list, else a merge patch. */
  async patch(target: Target, patch: object, subresource?: string): Promise<KubeObject> {
    const path = `${await this.pathOf(target)}${subresource ? `/${subresource}` : ""}?fieldManager=sandbox`;
    const type = Array.isArray(patch) ? "json-patch" : "merge-patch";
    return this.request("PATCH", path, patch, { "content-type": `application/${type}+json` });
  }

  /** Doesn't wait for finalizers, and doesn't mind if the object is gone. */
  async delete(target: Target, options: object = { propagationPolicy: "Background" }): Promise<void> {
    await this.pathOf(target)
      .then((path) => this.request("DELETE", path, options))
      .catch(ignoring(404));
  }

  /** Reports every object as `ADDED`, then each change, until the signal aborts. It reconnects by itself. */
  async watch(
    path: string,
    signal: AbortSignal,
    listener: (type: string, object: KubeObject) => void,
    accept = "application/json",
  ): Promise<void> {
    let version = "";
    while (!signal.aborted) {
      try {
        const query = `watch=true&allowWatchBookmarks=true&resourceVersion=${version || "0"}`;
        const response = await this.open("GET", `${path}?${query}`, undefined, { accept }, signal);
        for await (const line of createInterface({ input: response })) {
          const { type, object } = JSON.parse(line) as { type: string; object: KubeObject };
          version = type === "ERROR" ? "" : (object.metadata.resourceVersion ?? "");
          if (type !== "ERROR" && type !== "BOOKMARK") queueMicrotask(() => listener(type, object));
        }
      } catch {
        // The connection broke or was aborted. The listener's own errors don't end up here.
      }
      await sleep(200, undefined, { ref: false });
    }
  }

  close(): void {
    this.agent.destroy();
  }

  async pathOf(target: Target): Promise<string> {
    const { name, namespace = "default", ...type } = refOf(target);
    return `${await this.collectionPath({ ...type, namespace })}/${encodeURIComponent(name)}`;
  }

  private async collectionPath({ apiVersion, kind, namespace }: Collection): Promise<string> {
    const base = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
    if (!this.resources.has(`${apiVersion}/${kind}`)) {
      for (const resource of objectsAt(await this.request("GET", base), "resources")) {
        const plural = String(resource.name);
        const namespaced = resource.namespaced === true;
        if (!plural.includes("/")) this.resources.set(`${apiVersion}/${String(resource.kind)}`, { plural, namespaced });
      }
    }
    const resource = this.resources.get(`${apiVersion}/${kind}`);
    if (resource === undefined) throw new ApiError(404, `The cluster doesn't serve ${apiVersion} ${kind}.`);
    return `${base}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ""}/${resource.plural}`;
  }

  private async open(
    method: string,
    path: string,
    body: unknown,
    extraHeaders: object,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    const content = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${this.credentials.token}`,
      "content-type": "application/json",
      "content-length": Buffer.byteLength(content),
      ...extraHeaders,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.credentials.server + path, { method, headers, signal, agent: this.agent }, resolve)
        .on("error", reject)
        .end(content);
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const answer = await text(response);
    const message = response.headers["content-type"]?.includes("json") && textAt(JSON.parse(answer), "message");
    throw new ApiError(status, `${method} ${path}: ${status} ${message || answer}`);
  }
}

/** As JSON, which is also YAML. */
export function kubeconfigText({ server, ca, token }: Credentials): string {
  const name = "sandbox";
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority-data": Buffer.from(ca).toString("base64") } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return `${JSON.stringify(config, undefined, 2)}\n`;
}

export async function serviceAccountToken(api: Api, namespace: string, name: string): Promise<string> {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  const answer = await api.request<{ status: { token: string } }>("POST", path, {
    spec: { expirationSeconds: 86_400 },
  });
  return answer.status.token;
}
