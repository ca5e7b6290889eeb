import { unescape } from "node:querystring";
import { OlmError, UnavailableError } from "../common/errors.js";
import { OCI } from "../model/sources.js";
import { isImageReference } from "../oci/reference.js";
import { chartRegistry } from "./chart-registry.js";
import { lastReading, recordReading, type PastReading } from "./history.js";
import { mirrorSetsOf } from "./mirror-sets.js";
import type { CatalogReader, ReadContext } from "./reader.js";
import type { CatalogLocation, CatalogSpec, OpenedCatalog } from "./source.js";
import { StoredIndex } from "./stored-index.js";

export type OpenContext = Pick<ReadContext, "cluster" | "onProgress" | "session">;

/** Only the source in use is loaded. */
async function readerFor(location: CatalogLocation, context: ReadContext): Promise<CatalogReader> {
  if ("image" in location) return (await import("./sources/image.js")).imageReader(location.image, context);
  if (context.verify)
    throw new OlmError(
      "verify needs a catalog image or an oci:// Helm repository, as no other source can be signed. To check only the bundles, set verify on the extensions.",
    );
  if ("helmRepository" in location)
    return (await import("./sources/helm-index.js")).helmIndexReader(location.helmRepository, context);
  if ("url" in location) return (await import("./sources/url.js")).urlReader(location.url, context);
  if ("grpc" in location) return (await import("./sources/grpc.js")).grpcReader(location.grpc, context);
  if ("directory" in location)
    return (await import("./sources/directory.js")).directoryReader(location.directory, context);
  if ("packagesDirectory" in location)
    return (await import("./sources/packages-directory.js")).packagesReader(location.packagesDirectory, context);
  return (await import("./sources/catalog-source.js")).catalogSourceReader(location.catalogSource, context);
}

function named({ name }: CatalogSpec, error: OlmError): OlmError {
  return new OlmError(
    error.problems.map((problem) => `Catalog "${name}": ${problem}`),
    { cause: error },
  );
}

/** A login in a Helm repository's address also serves for its charts, whose addresses locks hold. */
function withLoginMoved(spec: CatalogSpec): CatalogSpec {
  const url = "helmRepository" in spec.location ? URL.parse(spec.location.helmRepository) : undefined;
  if (!url || !(url.username || url.password)) return spec;
  const login = { username: unescape(url.username), password: unescape(url.password) };
  return {
    ...spec,
    location: { helmRepository: Object.assign(url, { username: "", password: "" }).href },
    registry: { ...spec.registry, credentials: { ...spec.registry?.credentials, [url.host]: login } },
  };
}

/** Reads a catalog, or says why it can't be reached. A mistake that waiting won't cure throws `OlmError`. */
export async function openCatalog(given: CatalogSpec, context: OpenContext = {}): Promise<OpenedCatalog> {
  const spec = withLoginMoved(given);
  const { location } = spec;
  if (!("helmRepository" in location && location.helmRepository.startsWith(OCI)))
    return read(spec, context, (reading) => readerFor(location, reading));
  const prefix = location.helmRepository.slice(OCI.length).replace(/\/+$/, "");
  if (!isImageReference(`${prefix}/chart`))
    throw named(
      spec,
      new OlmError("Write its helmRepository like oci://quay.io/example/charts, with no chart or version."),
    );
  const { chartTagsReader } = await import("./sources/helm-registry.js");
  return chartRegistry(spec, prefix, (name) =>
    read(spec, context, (reading) => chartTagsReader(prefix, name, reading)),
  );
}

async function read(
  spec: CatalogSpec,
  context: OpenContext,
  readerIn: (context: ReadContext) => CatalogReader | Promise<CatalogReader>,
): Promise<OpenedCatalog> {
  let reader: CatalogReader | undefined;
  let last: PastReading | undefined;
  const common = (): Pick<OpenedCatalog, "spec" | "priority"> => ({
    spec,
    priority: spec.priority ?? reader?.priority ?? 0,
  });
  try {
    reader = await readerIn({
      ...context,
      registry: spec.registry,
      verify: spec.verify,
      clusterMirrors: mirrorSetsOf(context.cluster),
    });
    last = await lastReading(reader.key);
    const reading = await reader.read(last);
    await recordReading(reader.key, reading);
    return { ...common(), state: "Ready", index: new StoredIndex(reading.index, spec.name, reader.root) };
  } catch (error) {
    if (!(error instanceof OlmError)) throw error;
    if (!(error instanceof UnavailableError)) throw named(spec, error);
    const reason = error.message;
    if (spec.onUnavailable === "skip") return { ...common(), state: "Skipped", reason };
    if (spec.onUnavailable !== "useCache") return { ...common(), state: "Unavailable", reason };
    if (!last) return { ...common(), state: "Unavailable", reason: `${reason} This machine has no cached copy.` };
    try {
      await reader?.accept?.(last);
    } catch (refusal) {
      if (!(refusal instanceof UnavailableError)) throw refusal instanceof OlmError ? named(spec, refusal) : refusal;
      return { ...common(), state: "Unavailable", reason: `${reason} The cached copy's signature can't be checked.` };
    }
    const index = new StoredIndex(last.index, spec.name, reader?.root);
    return { ...common(), state: "Stale", index, reason, readAt: last.readAt };
  }
}
