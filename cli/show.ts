import { referencedImages } from "../provider/bundle/referenced-images.js";
import type { CatalogBundle, CatalogPackage, Channel } from "../provider/catalog/model.js";
import { OlmError, UnavailableError } from "../provider/common/errors.js";
import { renderDefault, type Installable } from "../provider/formats/installable.js";
import { apiPropertiesOf } from "../provider/formats/plain-objects.js";
import { gvkText } from "../provider/k8s/objects.js";
import { errorsOf, warning } from "../provider/model/findings.js";
import { imageOf } from "../provider/model/sources.js";
import { fetchBundle, fetchPinned } from "../provider/plan/bundles.js";
import { listedBundles, usable } from "../provider/plan/catalog-states.js";
import { lockedPackage, stepTo } from "../provider/plan/fixed.js";
import { grantsOf } from "../provider/plan/permissions.js";
import type { ExtensionRequest } from "../provider/plan/request.js";
import { byPriority, channelFor, type Place } from "../provider/resolve/candidate.js";
import {
  channelHeads,
  channelOrder,
  describeRequirements,
  parseUserRange,
  providedApis,
  resolve,
  versionText,
} from "../provider/resolve/index.js";
import { noSingleHead } from "../provider/resolve/request-problems.js";
import { permissionRows } from "../provider/review/permissions.js";
import { lookupAdvice } from "./advice.js";
import { Exit, type Answer, type Invocation } from "./command.js";
import { UsageError } from "./flags.js";
import { graphLines, graphOf, mermaidOf } from "./graph.js";
import { NO_CATALOG } from "./lock-file.js";
import { overviewText, type BundleFacts, type CatalogFacts, type Overview } from "./overview.js";
import { requestsOf } from "./requests.js";
import { snippetOf } from "./snippet.js";
import { jsonText } from "./text.js";

interface Choice {
  readonly catalog: string;
  readonly pkg: CatalogPackage;
  readonly channel: Channel;
  readonly entry: CatalogBundle;
}

/** As an install would choose, but from the catalogs alone: they say much even where the bundle can't be pulled. */
function choose({ package: name, options, catalogs: opened }: ExtensionRequest, invocation: Invocation): Choice {
  const { warn } = invocation;
  const catalogs = usable(opened);
  const [member] = resolve({
    requests: [
      {
        package: name,
        channel: options.channel,
        version: options.version,
        catalogs,
        updatePolicy: "manual",
        provided: [],
        advice: lookupAdvice(invocation),
        forces: (check) => check === "dependencies",
      },
    ],
    installed: [],
    external: [],
  });
  const pkg = catalogs.find((each) => each.name === member?.catalog)?.index.package(name);
  const channel = pkg?.channels.find((each) => each.name === member?.channel);
  if (!member?.catalog || !member.entry || !pkg || !channel) throw new OlmError(`${name} has no bundle to show.`);
  for (const { message } of member.conditions) warn("deprecated", message);
  return { catalog: member.catalog, pkg, channel, entry: member.entry };
}

/** The preferred catalog's channel, where it has no single head. No install could choose from it, but it can be drawn. */
function headlessChannel(
  { package: name, options, catalogs }: ExtensionRequest,
  { warn }: Invocation,
): Place | undefined {
  for (const catalog of byPriority(usable(catalogs))) {
    const pkg = catalog.index.package(name);
    const channel = pkg && channelFor(pkg, options.channel);
    if (!channel) continue;
    if (channelHeads(channel).length === 1) return undefined;
    const { version } = options;
    if (version !== undefined && !channelOrder(pkg, channel).some(parseUserRange(version).test)) continue;
    warn("catalog-package-invalid", noSingleHead({ catalog, pkg, channel }));
    return { catalog, pkg, channel };
  }
  return undefined;
}

async function factsOf(bundle: Installable, { flags, show }: Invocation): Promise<BundleFacts> {
  const namespace = flags.namespace ?? bundle.defaultNamespace;
  const { objects, images, findings } = await renderDefault(bundle, namespace);
  const faults = errorsOf(findings).map(({ code, message }) =>
    warning(code, `It can't be installed as it is. ${message}`),
  );
  show([...findings.filter(({ severity }) => severity === "warning"), ...faults]);
  return {
    namespace,
    // Only an OLM bundle's catalog entry lists its APIs.
    ...(!bundle.registryV1 && { provides: providedApis(apiPropertiesOf(objects)).map(gvkText).sort() }),
    installModes: bundle.registryV1?.installModes,
    images,
    relatedImages: [...new Set([...bundle.relatedImages, ...referencedImages(objects)])].filter(
      (image) => !images.includes(image),
    ),
    permissions: permissionRows(grantsOf(objects)),
    config: bundle.defaultConfig(namespace),
    configSchema: bundle.configSchema(namespace) ?? {},
  };
}

function catalogFactsOf(
  request: ExtensionRequest,
  { catalog, pkg, channel, entry }: Choice,
  facts: BundleFacts | undefined,
  { flags }: Invocation,
): CatalogFacts {
  const options = {
    channel: channel.name,
    version: versionText(entry),
    namespace: facts?.namespace ?? flags.namespace,
    config: facts?.config,
  };
  const specs = request.catalogs.map(({ spec }) => spec);
  const hasDependencies = describeRequirements(entry.properties).length > 0;
  return {
    description: pkg.description,
    catalog,
    defaultChannel: pkg.defaultChannel,
    channels: pkg.channels.map((each) => ({
      name: each.name,
      versions: channelOrder(pkg, each).map(versionText),
      deprecation: each.deprecation,
    })),
    graph: graphOf(pkg, channel, flags.json),
    snippet: snippetOf(specs, pkg.name, options, { hasDependencies, caFile: flags.ca }),
  };
}

/** `entry` is a catalog's, or a lock's. */
function overviewOf(
  entry: Pick<CatalogBundle, "package" | "name" | "version" | "release" | "source" | "properties" | "minKubeVersion">,
  channel: string | undefined,
  bundle: Installable | undefined,
  facts: BundleFacts | undefined,
): Overview {
  return {
    package: entry.package,
    channel,
    version: versionText(entry),
    bundle: entry.name,
    bundleImage: imageOf(entry.source),
    isChart: "chart" in entry.source || undefined,
    minKubeVersion: bundle?.minKubeVersion ?? entry.minKubeVersion,
    provides: providedApis(entry.properties).map(gvkText).sort(),
    dependencies: describeRequirements(entry.properties),
    ...facts,
  };
}

function answerOf(overview: Overview, { flags }: Invocation, status: number = Exit.ok): Answer {
  if (flags.schema) return { data: overview.configSchema, text: () => jsonText(overview.configSchema) };
  return { data: overview, text: () => overviewText(overview), status };
}

function isListed(request: ExtensionRequest): boolean {
  const { target } = lockedPackage(request);
  return listedBundles(request).some(({ name }) => name === target.name);
}

async function showLocked(request: ExtensionRequest, invocation: Invocation): Promise<Answer> {
  const { target, channel } = lockedPackage(request);
  const { release, bundle } = await stepTo(request, target);
  const entry = { ...release, package: request.package };
  return answerOf(overviewOf(entry, channel, bundle, await factsOf(bundle, invocation)), invocation);
}

/** To a catalog, a lock stands for its version and channel. */
function atLockedVersion(request: ExtensionRequest): ExtensionRequest {
  if (request.options.lock === undefined) return request;
  if (request.catalogs.length === 0) throw new UsageError(NO_CATALOG);
  const { target, channel } = lockedPackage(request);
  return { ...request, options: { ...request.options, version: versionText(target), channel } };
}

export async function show(invocation: Invocation): Promise<Answer> {
  const { flags, warn } = invocation;
  if (flags.graph && flags.schema) throw new UsageError("Give either --graph or --schema.");
  const [asked] = await requestsOf(invocation);
  if (flags.lock && !flags.graph && !isListed(asked)) return showLocked(asked, invocation);
  const request = atLockedVersion(asked);
  if (flags.graph) {
    const { pkg, channel } = headlessChannel(request, invocation) ?? choose(request, invocation);
    const graph = graphOf(pkg, channel, flags.json);
    return { data: graph, text: () => (flags.graph === "mermaid" ? mermaidOf(graph) : graphLines(graph).join("\n")) };
  }
  const choice = choose(request, invocation);
  let bundle: Installable | undefined;
  let status: number = Exit.ok;
  try {
    ({ bundle } = flags.lock
      ? { bundle: await fetchPinned(request, lockedPackage(request).target) }
      : await fetchBundle(request, choice.entry.source, choice.catalog));
  } catch (error) {
    if (flags.schema || !(error instanceof OlmError)) throw error;
    warn(
      "bundle-unreadable",
      `Install modes, permissions and config are missing, as the ${"chart" in choice.entry.source ? "chart" : "bundle"} can't be read. ${error.message}`,
    );
    status = error instanceof UnavailableError ? Exit.unavailable : Exit.failed;
  }
  const facts = bundle && (await factsOf(bundle, invocation));
  const overview = overviewOf(choice.entry, choice.channel.name, bundle, facts);
  return answerOf({ ...overview, ...catalogFactsOf(request, choice, facts, invocation) }, invocation, status);
}
