import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { sha256 } from "../../provider/common/json.js";
import { serve } from "./registry.js";

/**
 * A registry that only takes pushes, and is as strict as the reference one: a blob belongs to a repository, and a manifest
 * needs all that it refers to. `intercept` returns true once it has answered.
 */
export async function startPushRegistry() {
  /** Both hold `repository@digest`. */
  const [blobs, manifests] = [new Set<string>(), new Set<string>()];
  const tags = new Map<string, string>();
  const [requests, mismatches] = [[] as string[], [] as string[]];

  const statusOf = (method: string, url: URL, body: Buffer, response: ServerResponse) => {
    const [, repository, kind, reference] = /^\/v2\/(.+)\/(manifests|blobs)\/(.+)$/.exec(url.pathname) ?? [];
    const { mount, from, digest = sha256(body), state } = Object.fromEntries(url.searchParams);
    const held = kind === "blobs" ? blobs : manifests;
    if (method === "HEAD" || method === "GET") {
      const found = tags.get(`${repository}:${reference}`) ?? reference;
      response.setHeader("docker-content-digest", found ?? "");
      return held.has(`${repository}@${found}`) ? 200 : 404;
    }
    if (method === "POST") {
      response.setHeader("location", `${registry.uploadsAt}/v2/${repository}/blobs/uploads/1?state=open`);
      if (!blobs.has(`${from}@${mount}`)) return 202;
      registry.mounts++;
      blobs.add(`${repository}@${mount}`);
      return 201;
    }
    if (kind === "blobs") {
      if (sha256(body) !== digest) mismatches.push(digest);
      if (sha256(body) !== digest || state !== "open") return 400;
    } else {
      const { config, layers, manifests: children } = JSON.parse(body.toString());
      const [needed, among] = children ? [children, manifests] : [[config, ...layers], blobs];
      const isWhole = needed.every((part) => among.has(`${repository}@${part.digest}`));
      if (!isWhole && !(children && registry.takesSparseIndexes)) return 400;
      if (reference !== digest) tags.set(`${repository}:${reference}`, digest);
    }
    held.add(`${repository}@${digest}`);
    return 201;
  };
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    const body = await buffer(request).catch(() => undefined);
    const url = new URL(request.url ?? "", `http://${host}`);
    if (body) response.writeHead(statusOf(request.method ?? "", url, body, response), { "content-length": 0 }).end();
  };
  const { host, stop } = await serve((request, response) => {
    requests.push(`${request.method} ${request.url}`);
    if (!registry.intercept?.(request, response)) void answer(request, response);
  });
  const registry = {
    ...{ host, stop, manifests, tags, requests, mismatches, answer, mounts: 0, takesSparseIndexes: false },
    /** The origin of upload addresses. Empty: they are relative. */
    uploadsAt: "",
    intercept: undefined as ((request: IncomingMessage, response: ServerResponse) => unknown) | undefined,
  };
  return registry;
}
