import { OlmError, problemsOf } from "../provider/common/errors.js";
import { dnsLabel } from "../provider/k8s/dns-names.js";
import { fetchBundle } from "../provider/plan/bundles.js";
import { lockText } from "../provider/plan/lock.js";
import type { ExtensionOptions } from "../provider/plan/options.js";
import type { ExtensionRequest } from "../provider/plan/request.js";
import { parseUserRange } from "../provider/resolve/index.js";
import { commandLine, lookupAdvice } from "./advice.js";
import type { Invocation } from "./command.js";
import { configsOf } from "./config.js";
import { BUNDLE_FLAGS, checkUsage, type Flags } from "./flags.js";
import { imageOrFolder } from "./locations.js";
import { readLock, requireLocked } from "./lock-file.js";
import { namesCatalog, openCatalogs, registryOf, requestFor } from "./sources.js";

export function rangeProblems(version: string | undefined): readonly string[] {
  try {
    if (version !== undefined) parseUserRange(version);
    return [];
  } catch (error) {
    return problemsOf(error);
  }
}

function checkFlags(invocation: Invocation, several: boolean): void {
  const { words, flags, sources } = invocation;
  const { lock, channel, version, namespace } = flags;
  const [bundle, other] = BUNDLE_FLAGS.filter((name) => flags[name]);
  const rules: [broken: unknown, problem: string][] = [
    [lock && (bundle ?? channel ?? version), `--lock takes no --${bundle ?? "bundle"}, --channel or --version.`],
    [
      !bundle && !(lock && several) && words.length === 0,
      `Name a package. \`${commandLine(invocation, "search")}\` lists them.`,
    ],
    [other, `Give either --${bundle} or --${other}.`],
    [bundle && words.length > 0, `Give either a package or --${bundle}.`],
    [bundle && (channel ?? sources.length > 0), `--${bundle} takes no catalog or channel.`],
    [words.length > 1 && !several, `Name only one package, not ${words.join(", ")}.`],
    [words.length > 1 && several && (channel ?? version), "--channel and --version apply to one package only."],
  ];
  checkUsage(rules, [
    ...(namespace === undefined ? [] : dnsLabel(namespace, "--namespace")),
    ...rangeProblems(version),
  ]);
}

function bundleOf({ bundle, chart, manifests, version = "0.0.0" }: Flags): ExtensionOptions["bundle"] {
  if (manifests) return { manifests, version };
  if (chart) return { chart };
  return bundle ? imageOrFolder(bundle) : undefined;
}

/** A lock needs no catalog, and the public one may have another's package of the same name. */
async function lockedRequests(
  invocation: Invocation,
  path: string,
  given: ExtensionOptions,
): Promise<ExtensionRequest[]> {
  const { words } = invocation;
  const packages = readLock(path);
  const names = words.length > 0 ? [...new Set(words)] : Object.keys(packages);
  requireLocked(packages, names, path);
  if (names.length === 0) throw new OlmError(`${path} locks no package.`);
  const configs = configsOf(invocation, names);
  const catalogs = namesCatalog(invocation) ? await openCatalogs(invocation, names) : [];
  const options = { ...given, lock: lockText(packages), registry: registryOf(invocation) };
  return names.map((name) => ({
    ...requestFor(name, { ...options, config: configs.get(name) }, catalogs, invocation),
    advice: lookupAdvice(invocation),
  }));
}

/** What the command line asks for: one request for each package that it names, or for its bundle. */
export async function requestsOf(
  invocation: Invocation,
  { several = false, ...more }: ExtensionOptions & { readonly several?: boolean } = {},
): Promise<[ExtensionRequest, ...ExtensionRequest[]]> {
  checkFlags(invocation, several);
  const { words, flags } = invocation;
  const options = {
    ...more,
    channel: flags.channel,
    version: flags.version,
    namespace: flags.namespace,
  };
  if (flags.lock) return (await lockedRequests(invocation, flags.lock, options)) as [ExtensionRequest];
  const bundle = bundleOf(flags);
  if (bundle) {
    const request = requestFor("manifests", { ...options, bundle, registry: registryOf(invocation) }, [], invocation);
    const name = (await fetchBundle(request, bundle)).bundle.package;
    return [
      { ...request, package: name, options: { ...request.options, config: configsOf(invocation, [name]).get(name) } },
    ];
  }
  const configs = configsOf(invocation, words);
  const catalogs = await openCatalogs(invocation, words);
  const requests = [...new Set(words)].map((name) =>
    requestFor(name, { ...options, config: configs.get(name) }, catalogs, invocation),
  );
  return requests.map((request): ExtensionRequest => ({ ...request, advice: lookupAdvice(invocation) })) as [
    ExtensionRequest,
  ];
}
