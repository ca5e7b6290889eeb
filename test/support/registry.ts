import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { type Headers, pack } from "tar-stream";
import { sha256 } from "../../provider/common/json.js";

/** A file's content, or the header of any other entry. A list may hold a path twice. */
type Entry = string | Uint8Array | Omit<Headers, "name">;
export type Files = Record<string, Entry> | [string, Entry][];

export interface TestImage {
  layers: (Files | { tar: Uint8Array })[];
  labels?: Record<string, string>;
  compress?: (tar: Uint8Array) => Uint8Array;
}

export async function tarOf(files: Files) {
  const archive = pack();
  for (const [name, entry] of Array.isArray(files) ? files : Object.entries(files)) {
    if (typeof entry === "string" || entry instanceof Uint8Array)
      archive.entry({ name, mtime: new Date(0) }, Buffer.from(entry));
    else archive.entry({ name, mtime: new Date(0), ...entry });
  }
  archive.finalize();
  return buffer(archive);
}

/** An HTTP or HTTPS server on a free loopback port. */
export async function serve(
  listener: (request: IncomingMessage, response: ServerResponse) => unknown,
  tls?: { key: string; cert: string },
) {
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const stop = async () => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  return { server, port, host: `127.0.0.1:${port}`, stop };
}

/** An in-memory image registry. Set `intercept` to add authentication or faults: it returns true once it has answered. */
export async function startRegistry(tls?: { key: string; cert: string }) {
  const content = new Map<string, Uint8Array>();
  const tags = new Map<string, string>();
  const requests: string[] = [];
  const { host, port, stop } = await serve((request, response) => {
    requests.push(`${request.method} ${request.url}`);
    if (registry.intercept?.(request, response)) return;
    const [, repository, reference = ""] = /^\/v2\/(.+)\/(?:manifests|blobs)\/(.+)$/.exec(request.url ?? "") ?? [];
    const digest = tags.get(`${repository}:${reference}`) ?? reference;
    const body = content.get(digest);
    if (body) response.writeHead(200, { "docker-content-digest": digest, "content-length": body.length }).end(body);
    else response.writeHead(404).end();
  }, tls);

  const store = (data: Uint8Array | object) => {
    const bytes = data instanceof Uint8Array ? data : Buffer.from(JSON.stringify(data));
    content.set(sha256(bytes), bytes);
    return { digest: sha256(bytes), size: bytes.length };
  };
  /** `name` is `repository:tag`. */
  const pushManifest = (name: string, manifest: object) => {
    const stored = store({ schemaVersion: 2, ...manifest });
    tags.set(name, stored.digest);
    return { ...stored, image: `${host}/${name}`, pinned: `${host}/${name.split(":")[0]}@${stored.digest}` };
  };
  const push = async (name: string, image: TestImage) => {
    const tars = await Promise.all(
      image.layers.map(async (layer) =>
        "tar" in layer && layer.tar instanceof Uint8Array ? layer.tar : tarOf(layer as Files),
      ),
    );
    const layers = tars.map((tar) => store((image.compress ?? gzipSync)(tar)));
    const config = store({ config: { Labels: image.labels }, rootfs: { type: "layers", diff_ids: tars.map(sha256) } });
    return { ...pushManifest(name, { config, layers }), config, layers };
  };

  const registry = {
    ...{ host, port, stop, content, requests, store, push, pushManifest },
    intercept: undefined as ((request: IncomingMessage, response: ServerResponse) => unknown) | undefined,
  };
  return registry;
}
