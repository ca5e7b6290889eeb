import { basename, isAbsolute } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { openCatalog } from "../provider/catalog/open.js";
import type { CatalogLocation, CatalogSpec, OpenedCatalog } from "../provider/catalog/source.js";
import { messageOf, OlmError, problemsOf } from "../provider/common/errors.js";
import { canonicalJson } from "../provider/common/json.js";
import { fields, integer, oneOf, text } from "../provider/common/shape.js";
import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import { dnsLabel } from "../provider/k8s/dns-names.js";
import type { Secrets } from "../provider/k8s/secrets.js";
import { blocker, warning } from "../provider/model/findings.js";
import type { RegistryOptions } from "../provider/oci/options.js";
import { registryShape } from "../provider/plan/options.js";
import type { Handoff } from "../provider/resources/protocol.js";
import { catalogVerifyShape, type CatalogVerifyOptions } from "../provider/signatures/options.js";
import { DynamicResource, inputsFrom, urnOf } from "./dynamic.js";
import { settle, unknownValue, type DeepInput, type Settled } from "./inputs.js";
import { currentRun, progressOf, show } from "./program-run.js";
import { kubernetesProviderOf, targetOf } from "./target.js";
import { upstreamOf } from "./upstream.js";

/** Set exactly one of the seven sources. A relative path starts at the program's folder. */
export interface CatalogArgs {
  /**
   * A file-based catalog image.
   *
   * An image names the catalog's folder in the label `operators.operatorframework.io.index.configs.v1`. SQLite catalog
   * images are refused: run the image and use `grpc`, or convert it with `opm migrate`.
   *
   * An unchanged catalog costs one HEAD request for a tag, and none for a digest.
   * @example
   * ```ts
   * "quay.io/operatorhubio/catalog:latest"
   * ```
   */
  readonly image?: pulumi.Input<string>;
  /**
   * A folder that holds a file-based catalog.
   *
   * Every file is read, whatever its extension, as JSON objects one after another or as YAML documents, in UTF-8, or in
   * UTF-16 with a byte order mark. Objects of other schemas are passed over, and so is a file such as a README that
   * holds no catalog object and isn't named `.json`, `.jsonl`, `.yaml` or `.yml`.
   *
   * `.indexignore` files exclude paths, in the syntax of `.gitignore`. The last pattern that matches a file decides, so
   * `!` can bring back a file of an excluded folder.
   *
   * A bundle with no `image` may carry its manifests in `olm.bundle.object` properties.
   *
   * An unchanged folder costs a `stat` of each file.
   */
  readonly directory?: pulumi.Input<string>;
  /**
   * A folder of bundles, laid out as `<package>/<version>/{manifests,metadata}`.
   *
   * A bundle's content gives its package and version, not its folder's name. If several folders hold the same CSV name
   * and version, the one named after that version counts. `dependencies.yaml` and `properties.yaml` are read.
   *
   * `updateGraph` in `<package>/ci.yaml` sets the upgrade edges. `skipRange` counts in every mode.
   *
   * - `replaces-mode`: the CSVs' `replaces` and `skips`.
   * - `semver-mode`: each version replaces the one below it in the channel.
   * - `semver-skippatch`: each version replaces the newest of the previous minor version, and skips the earlier patches
   *   of its own.
   * - unset: `replaces-mode` if any CSV has `replaces`, `skips` or `skipRange`; else `semver-mode`.
   *
   * The highest version that names a default channel sets it. A channel that has no bundle in the folder doesn't count.
   * Failing that, the default is the first channel of the highest version.
   */
  readonly packagesDirectory?: pulumi.Input<string>;
  /**
   * An OLM v0 registry server, as `host:port`.
   *
   * It is read without TLS, and in full on every run, as the protocol has no digest.
   *
   * The protocol carries no descriptions, related images or `minKubeVersion`. Those come from the bundle, once it is
   * pulled.
   *
   * A `grpc` address is dialled through `GRPC_PROXY`, else `HTTPS_PROXY`, unless `NO_PROXY` exempts it. Only an
   * `http://` proxy is used.
   */
  readonly grpc?: pulumi.Input<string>;
  /**
   * A CatalogSource in the cluster, reached by port-forward.
   *
   * The port-forward goes to a ready pod behind its Service. An `address` that is no Service
   * of the cluster is dialled directly. Its `spec.priority` applies unless you set `priority`. While OLM reports its
   * connection as anything but `READY`, it is unavailable. You need these permissions in its namespace:
   *
   * - `catalogsources.operators.coreos.com`: get.
   * - `services`: get; list too if `address` is an IP address or a long host name.
   * - `pods`: list.
   * - `pods/portforward`: get, create.
   */
  readonly catalogSource?: DeepInput<{ name: string; namespace: string }>;
  /**
   * catalogd's address for one catalog, or any URL that serves a catalog as JSON Lines.
   *
   * For catalogd, give the catalog's base address (`https://host/catalogs/<name>`) or the full one, which ends in
   * `/api/v1/all`. A replica that isn't catalogd's leader answers 404, so that is tried 16 times, each on a new
   * connection. Any other address names one catalog file, which may be gzipped. The `ca`, `insecureHosts` and
   * `credentials` of the `registry` option apply here too. A URL's user name, password and query never appear in
   * messages.
   *
   * An unchanged catalog costs one conditional request.
   */
  readonly url?: pulumi.Input<string>;
  /**
   * A Helm repository: the address that `helm repo add` takes, or `oci://host/path`. Its charts are the packages.
   *
   * Each chart has the one channel `stable`, in which any higher version is an upgrade. A prerelease is chosen only by a
   * `version` that names one. An archive must match the digest that `index.yaml` lists. An unchanged repository costs
   * one conditional request.
   *
   * A login comes from the address, `registry.credentials`, or what `helm repo add` or `helm registry login` stored.
   * It goes only to that host.
   *
   * A registry can't list its charts, so it is asked for the tags of each package that an extension names. Its `state`
   * is always `"Ready"` and its `packageCount` 0, and the extensions report an outage.
   * @example
   * ```ts
   * "https://charts.jetstack.io"
   * "oci://quay.io/jetstack/charts"
   * ```
   */
  readonly helmRepository?: pulumi.Input<string>;
  /**
   * Where two catalogs have a package, the higher priority wins.
   * @defaultValue A CatalogSource's own priority, else 0
   */
  readonly priority?: pulumi.Input<number>;
  /**
   * What to do while it can't be reached: `"hold"` keeps what is installed and resolves nothing new, `"useCache"` uses
   * this machine's last copy, and `"skip"` goes on with the other catalogs.
   *
   * A refused connection, a timeout, and a 429 or 5xx that outlasts the retries make a catalog unavailable.
   *
   * Under `"hold"` no lower priority takes over, and `"useCache"` without a copy is `"hold"`. Under `"skip"`, what
   * was installed from this catalog gets no automatic upgrade from another.
   *
   * A mistake is an error under any setting: a missing folder, tag, URL or CatalogSource, refused credentials, an
   * untrusted certificate, or content that doesn't match its digest.
   *
   * Each extension that lists the catalog gets a warning and the condition `CatalogUnavailable` or `UsingStaleCatalog`.
   * If its installed bundle can't be read either, as on a machine with an empty cache, it is left as it is, and a
   * change to its options is an error.
   *
   * While a resource in the catalog's `dependsOn` is still to be created, a preview only warns of an outage or a
   * mistake, and leaves the choice of bundles to the update. That resource must not finish before the catalog can be
   * read.
   * @defaultValue `"hold"`
   */
  readonly onUnavailable?: pulumi.Input<"hold" | "useCache" | "skip">;
  /** How to pull the catalog and its bundles. Never stored. */
  readonly registry?: DeepInput<RegistryOptions>;
  /**
   * Whose cosign signature the catalog's `image` and its bundle images need, or the charts of an `oci://` Helm
   * repository. No other source can be signed.
   * @example
   * ```ts
   * { keys: [fs.readFileSync("cosign.pub", "utf8")] }
   * ```
   */
  readonly verify?: DeepInput<CatalogVerifyOptions>;
}

const sources = {
  image: text,
  directory: text,
  packagesDirectory: text,
  grpc: text,
  catalogSource: fields({ name: text, namespace: dnsLabel }, { required: ["name", "namespace"] }),
  url: text,
  helmRepository: text,
};

const shape = fields(
  {
    ...sources,
    priority: integer,
    onUnavailable: oneOf(["hold", "useCache", "skip"]),
    registry: registryShape,
    verify: catalogVerifyShape,
  },
  { oneOf: Object.keys(sources) },
);

/** @internal */
export interface CatalogOutcome {
  /** Unset where it is faulty, or isn't known yet. */
  readonly opened?: OpenedCatalog;
  readonly problems: readonly string[];
  readonly secrets: Secrets;
}

/** @internal */
export const catalogOutcome = Symbol.for("pulumi-olm.catalog");

/** Nothing in it differs between machines, and no credential is in it. */
function sourceText(location: CatalogLocation): string {
  const [[kind, value] = ["", ""]] = Object.entries(location) as [string, unknown][];
  if (typeof value !== "string") return `${kind} ${canonicalJson(value)}`;
  return `${kind} ${["url", "helmRepository"].includes(kind) ? value.replace(/\/\/[^/]*@/, "//").replace(/\?.*/, "") : isAbsolute(value) ? basename(value) : value}`;
}

function outageOf(opened: OpenedCatalog): string | undefined {
  return "index" in opened ? undefined : `Catalog "${opened.spec.name}" is unavailable: ${opened.reason}`;
}

type Given = Settled<Omit<CatalogSpec, "name" | "location"> & CatalogLocation>;

function inputsOf({ value, secrets }: Given): Record<string, unknown> {
  const { priority, onUnavailable, registry: _registry, verify: _verify, ...location } = value;
  return { source: hasUnknowns(location) ? UNKNOWN : secrets.redact(sourceText(location)), priority, onUnavailable };
}

async function open(
  catalog: Catalog,
  name: string,
  settling: Promise<Given>,
  opts: pulumi.ComponentResourceOptions,
): Promise<CatalogOutcome> {
  const run = currentRun();
  const [{ value, secrets }] = await Promise.all([settling, urnOf(catalog)]);
  const { priority, onUnavailable, registry, verify, ...location } = value;
  try {
    const problems = shape(value, "");
    if (problems.length > 0) throw new OlmError(problems.map((problem) => `Catalog "${name}": ${problem}`));
    const target = "catalogSource" in location ? await targetOf(catalog, run) : undefined;
    if (hasUnknowns(value) || target?.connection === UNKNOWN || target?.unreachable) return { problems: [], secrets };
    // Without a provider of its own, the ambient cluster may be one that the program never means to reach.
    const mirroring = "image" in location && kubernetesProviderOf(catalog);
    const { cluster } = (mirroring ? await targetOf(catalog, run).catch(() => undefined) : target) ?? {};
    const { pending } = await upstreamOf(catalog, opts.dependsOn, UNKNOWN);
    const pull = { cluster, onProgress: progressOf(catalog, secrets), session: run.registries };
    const opening = run.track(openCatalog({ name, location, priority, onUnavailable, registry, verify }, pull));
    const fault = pending ? await opening.then(outageOf, messageOf) : undefined;
    if (fault === undefined) return { opened: await opening, problems: [], secrets };
    const outlook = "A resource in dependsOn may yet cure this, so the update will read it again.";
    await show([warning("catalog-unreadable-yet", secrets.redact(`${fault}\n${outlook}`))], catalog);
    return { problems: [], secrets };
  } catch (error) {
    const problems = problemsOf(error).map((problem) => secrets.redact(problem));
    const errors = problems.map((problem) => blocker("catalog-invalid", problem));
    await show(errors, catalog);
    return { problems, secrets };
  }
}

/**
 * A source of extensions. It is read afresh in each run, and a tag that has moved is no change in itself.
 *
 * A package with a syntax error, a missing bundle, a duplicate, an invalid version or an unknown default channel fails
 * only whoever asks for it. A channel with two heads doesn't affect the package's other channels. A bundle that no
 * channel lists is left out.
 *
 * The whole catalog fails only where a fault could be any package's, as when a file of several packages is cut short.
 * @example
 * ```ts
 * const hub = new olm.Catalog("operatorhub", { image: "quay.io/operatorhubio/catalog:latest" });
 * ```
 */
export class Catalog extends pulumi.ComponentResource {
  /**
   * Of the content that this run read. Unset while the catalog is unavailable.
   *
   * For an image it is the manifest's digest. Otherwise it doesn't depend on the machine, the folder or the files'
   * format.
   */
  readonly digest: pulumi.Output<string | undefined>;
  /** How many packages it holds. */
  readonly packageCount: pulumi.Output<number>;
  /** Whether this run could read it, and if not, what `onUnavailable` made of that. */
  readonly state: pulumi.Output<"Ready" | "Stale" | "Unavailable" | "Skipped">;
  /** @internal */
  readonly [catalogOutcome]: Promise<CatalogOutcome>;

  constructor(name: string, args: CatalogArgs, opts: pulumi.ComponentResourceOptions = {}) {
    super("pulumi-olm:index:Catalog", name, {}, opts);
    const settling: Promise<Given> = settle(args);
    const outcome = (this[catalogOutcome] = open(this, name, settling, opts));
    // They don't wait for the reading, so that Pulumi starts the provider meanwhile.
    const values = Promise.all([settling, urnOf(this)]).then(([given, urn]) => {
      const handoff: Handoff = { urn, secrets: [], relayTo: currentRun().report?.relayTo };
      return { ...inputsOf(given), handoff: JSON.stringify(handoff) };
    });
    const inputs = inputsFrom(values, ["source", "priority", "onUnavailable"], ["handoff"]);
    const resource = new DynamicResource("Catalog", name, inputs, { parent: this, inherited: opts });
    const from = <T>(pick: (opened: OpenedCatalog) => T): pulumi.Output<T> =>
      resource.whenDone(outcome.then(({ opened }) => (opened ? pick(opened) : unknownValue<T>())));
    this.digest = from((opened) => ("index" in opened ? opened.index.digest : undefined));
    this.packageCount = from((opened) => ("index" in opened ? opened.index.packageCount : 0));
    this.state = from(({ state }) => state);
    this.registerOutputs();
  }
}
