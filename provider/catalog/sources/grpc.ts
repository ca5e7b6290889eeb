import { unescape } from "node:querystring";
import { type ChannelOptions, Client, credentials, status } from "@grpc/grpc-js";
import { fromJSON, type MethodDefinition } from "@grpc/proto-loader";
import { allFinished } from "../../common/async.js";
import { OlmError, UnavailableError } from "../../common/errors.js";
import { proxyFor, unusableProxy } from "../../common/http.js";
import { dig, textAt } from "../../common/json.js";
import type { IndexFile } from "../index-file.js";
import type { Indexer } from "../indexer.js";
import { CATALOG_LIMITS } from "../limits.js";
import { buildIndex, type CatalogReader, type ReadContext } from "../reader.js";
import { PackageListing } from "../registry-blobs.js";
import { type BundleMessage, type PackageMessage, REGISTRY_PROTOCOL } from "../registry-protocol.js";

type MethodName = "ListPackages" | "GetPackage" | "ListBundles";

/** The first call is short, so that a server that never answers holds nobody up for long. */
const DEADLINES_MS = { ListPackages: 20_000, GetPackage: 60_000, ListBundles: 600_000 };
const CALLS_AT_ONCE = 16;
const ORIGIN = "the server's answer";

const methods = fromJSON(REGISTRY_PROTOCOL as Parameters<typeof fromJSON>[0])["api.Registry"] as Record<
  MethodName,
  MethodDefinition<object, object>
>;

/** A single answer travels as a stream of one. */
async function* call<Answer>(client: Client, name: MethodName, request: object = {}): AsyncGenerator<Answer> {
  const { path, requestSerialize, responseDeserialize } = methods[name];
  const options = { deadline: Date.now() + DEADLINES_MS[name] };
  const answers = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request, options);
  try {
    yield* answers;
  } finally {
    // A call that its reader left would keep the process alive until its deadline.
    answers.on("error", () => undefined).cancel();
  }
}

function failureOf(error: unknown, server: string): unknown {
  const [code, details = ""] = [dig(error, "code"), textAt(error, "details")];
  if (typeof code !== "number") return error;
  if (code === Number(status.RESOURCE_EXHAUSTED) && details.includes("larger than max"))
    return new OlmError(`${server} sent a message over the limit of ${CATALOG_LIMITS.objectBytes >> 20} MiB.`);
  if ([status.UNIMPLEMENTED, status.UNAUTHENTICATED, status.PERMISSION_DENIED].includes(code))
    return new OlmError(
      `${server} answers ${status[code]}. Name an OLM registry server (as "opm serve" runs) that needs no login.`,
    );
  return new UnavailableError(`Can't read ${server}: ${details.replace(/\.? ?Resolution note: ?$/, "")}.`);
}

async function addCatalog(client: Client, indexer: Indexer): Promise<void> {
  const listings = new Map<string, PackageListing>();
  for await (const { name = "" } of call<PackageMessage>(client, "ListPackages"))
    listings.set(name, new PackageListing(name));
  for await (const row of call<BundleMessage>(client, "ListBundles")) {
    const blob = listings.get(row.packageName ?? "")?.addRow(row);
    if (blob) await indexer.addBlob(ORIGIN, blob);
  }
  const queue = listings.entries();
  const work = async (): Promise<void> => {
    for (const [name, listing] of queue) {
      try {
        for await (const facts of call<PackageMessage>(client, "GetPackage", { name }))
          for (const blob of listing.blobs(facts)) await indexer.addBlob(ORIGIN, blob);
      } catch (error) {
        // These are the codes with which a working server fails one package.
        if (![status.UNKNOWN, status.NOT_FOUND].includes(dig(error, "code") as status)) throw error;
        indexer.addFault(ORIGIN, name, `the server can't describe it (${textAt(error, "details")}).`);
      }
    }
  };
  await allFinished(Array.from({ length: CALLS_AT_ONCE }, work));
}

/** What to dial. The library reads other variables than the rest of a run does, so the proxy is chosen here. */
export function routeTo(address: string, env: NodeJS.ProcessEnv): { target: string; options?: ChannelOptions } {
  const server = new URL(`https://${address}`);
  const chosen = proxyFor(server, {
    ...env,
    HTTPS_PROXY: env.GRPC_PROXY || env.grpc_proxy || env.HTTPS_PROXY,
    NO_PROXY: env.no_grpc_proxy || env.NO_PROXY,
  });
  const proxy = chosen === undefined ? undefined : URL.parse(chosen);
  if (proxy === null) throw unusableProxy(server);
  // The library can tunnel through no other kind.
  if (proxy?.protocol !== "http:") return { target: `dns:${address}` };
  const login = proxy.username && { "grpc.http_connect_creds": unescape(`${proxy.username}:${proxy.password}`) };
  return {
    target: `dns:${proxy.hostname}:${proxy.port || 80}`,
    options: { "grpc.http_connect_target": `dns:${address}`, "grpc.default_authority": address, ...login },
  };
}

/** The protocol has no digest and no filter, so every run lists the whole catalog. `server` is for messages. */
export async function indexRegistry(address: string, server: string, context: ReadContext): Promise<IndexFile> {
  const { target, options } = routeTo(address, process.env);
  const client = new Client(target, credentials.createInsecure(), {
    ...options,
    "grpc.max_receive_message_length": CATALOG_LIMITS.objectBytes,
    "grpc.enable_http_proxy": 0,
    "grpc.service_config_disable_resolution": 1,
    // A shared connection would remember an earlier failure.
    "grpc.use_local_subchannel_pool": 1,
  });
  try {
    return await buildIndex({ onProgress: context.onProgress }, (indexer) => addCatalog(client, indexer));
  } catch (error) {
    throw failureOf(error, server);
  } finally {
    client.close();
  }
}

export function grpcReader(address: string, context: ReadContext): CatalogReader {
  if (!/^(?:[\w.-]+|\[[\da-f:]+\]):\d+$/i.test(address) || !URL.canParse(`https://${address}`))
    throw new OlmError("Its gRPC address must be host:port with no scheme, such as localhost:50051.");
  return { key: `grpc ${address}`, read: async () => ({ index: await indexRegistry(address, address, context) }) };
}
