import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { serve } from "./registry.js";

/** An object of a file-based catalog. */
export type Blob = Record<string, any>;

export function jsonLines(blobs: readonly Blob[]) {
  return blobs.map((blob) => `${JSON.stringify(blob)}\n`).join("");
}

/** Serves the objects as OLM v1's catalogd does. `statuses` lists its answers so far. */
export async function startCatalogd(initial: readonly Blob[], name = "test") {
  let body = jsonLines(initial);
  let modified = Date.UTC(2025, 0);
  const statuses: number[] = [];
  const { host, stop } = await serve(({ url, headers }, response) => {
    const gzip = headers["accept-encoding"]?.includes("gzip");
    if (url !== `/catalogs/${name}/api/v1/all`) response.writeHead(404).end();
    else if (Date.parse(headers["if-modified-since"] ?? "") >= modified) response.writeHead(304).end();
    else
      response
        .writeHead(200, {
          "content-type": "application/jsonl",
          "last-modified": new Date(modified).toUTCString(),
          ...(gzip ? { "content-encoding": "gzip" } : {}),
        })
        .end(gzip ? gzipSync(body) : body);
    statuses.push(response.statusCode);
  });
  const publish = (blobs: readonly Blob[]) => {
    body = jsonLines(blobs);
    modified += 1000;
  };
  return { url: `http://${host}/catalogs/${name}`, statuses, publish, stop };
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}

/** Protobuf by field number and by hand, so that a wrong number in the client's description shows. */
function encode(fields: Record<number, unknown>): Buffer {
  return Buffer.concat(
    Object.entries(fields).flatMap(([number, values]) =>
      [values ?? []].flat().flatMap((value: any) => {
        const bytes = typeof value === "string" ? Buffer.from(value) : encode(value);
        return [Buffer.from([...varint(Number(number) * 8 + 2), ...varint(bytes.length)]), bytes];
      }),
    ),
  );
}

export interface GrpcCatalogOptions {
  /** As early SQLite servers: no `properties`, so that only the other fields tell what a bundle provides and needs. */
  legacy?: boolean;
  /** Fails with this status code after the first bundle. */
  breakWith?: status;
}

function registryOf(blobs: readonly Blob[], { legacy }: GrpcCatalogOptions) {
  const all = (schema: string, name?: string) =>
    blobs.filter((blob) => blob.schema === schema && (!name || (blob.package ?? blob.name) === name));
  const deprecation = (packageName: string, schema: string, name?: string) => {
    const entries = all("olm.deprecations", packageName).flatMap((blob) => blob.entries);
    const entry = entries.find(({ reference }) => reference.schema === schema && reference.name === name);
    return entry && { 1: entry.message };
  };
  const row = (channel: Blob, entry: Blob, bundle: Blob) => {
    const values = (wanted: string) => bundle.properties.flatMap(({ type, value }) => (type === wanted ? [value] : []));
    const gvk = ({ group, version, kind }: Blob) => ({ 1: group, 2: version, 3: kind, 4: "plural" });
    const typed = (type: string, value: unknown) => ({ 1: type, 2: JSON.stringify(value) });
    const objects = values("olm.bundle.object").map(({ data }) => Buffer.from(data, "base64").toString());
    return {
      1: entry.name,
      2: channel.package,
      3: channel.name,
      5: bundle.image ? [] : objects,
      6: bundle.image,
      7: values("olm.gvk").map(gvk),
      8: values("olm.gvk.required").map(gvk),
      9: values("olm.package")[0]?.version,
      10: entry.skipRange,
      11: [
        ...values("olm.gvk.required").map((value) => typed("olm.gvk", value)),
        ...values("olm.package.required").map(({ packageName, versionRange }) =>
          typed("olm.package", { packageName, version: versionRange }),
        ),
      ],
      12: bundle.properties
        .filter(({ type }) => !legacy && type !== "olm.bundle.object" && type !== "olm.csv.metadata")
        .map(({ type, value }) => typed(type, value)),
      13: entry.replaces,
      14: entry.skips,
      15: deprecation(channel.package, "olm.bundle", entry.name),
    };
  };
  return {
    names: () => all("olm.package").map(({ name }) => ({ 1: name })),
    package: (name: string) =>
      all("olm.package", name).map(({ defaultChannel }) => ({
        1: name,
        2: all("olm.channel", name).map((one) => ({ 1: one.name, 3: deprecation(name, "olm.channel", one.name) })),
        3: defaultChannel,
        4: deprecation(name, "olm.package"),
      }))[0],
    rows: () =>
      all("olm.channel").flatMap((channel) => {
        const bundles = all("olm.bundle", channel.package);
        return channel.entries.flatMap((entry: Blob) =>
          bundles.filter(({ name }) => name === entry.name).map((bundle) => row(channel, entry, bundle)),
        );
      }),
  };
}

/** Serves the objects as an OLM v0 registry server does, on a free loopback port. */
export async function startGrpcCatalog(initial: readonly Blob[], options: GrpcCatalogOptions = {}) {
  let registry = registryOf(initial, options);
  const server = new Server();
  // The only request with content is one short name.
  const nameIn = (request: Buffer) => ({ name: request.subarray(2).toString() });
  const stream = (method: string, messages: () => object[]) => {
    const handler = (call: any) => {
      const breaks = method === "ListBundles" && options.breakWith !== undefined;
      for (const message of messages().slice(0, breaks ? 1 : undefined)) call.write(message);
      if (breaks) call.emit("error", { code: options.breakWith, details: "interrupted" });
      else call.end();
    };
    server.register(`/api.Registry/${method}`, handler, encode, nameIn, "serverStream");
  };
  stream("ListPackages", () => registry.names());
  stream("ListBundles", () => registry.rows());
  const getPackage = ({ request }: any, answer: any) => {
    const found = registry.package(request.name);
    answer(found ? null : { code: status.UNKNOWN, details: `package ${request.name} not found` }, found);
  };
  server.register("/api.Registry/GetPackage", getPackage, encode, nameIn, "unary");
  const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", ServerCredentials.createInsecure());
  return {
    port,
    address: `127.0.0.1:${port}`,
    publish: (blobs: readonly Blob[]) => void (registry = registryOf(blobs, options)),
    stop: () => server.forceShutdown(),
  };
}
