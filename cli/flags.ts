import { parseArgs } from "node:util";
import { OlmError } from "../provider/common/errors.js";
import { didYouMean } from "../provider/common/suggest.js";

interface Flag {
  readonly help: string;
  /** What its value is. Unset for a switch. */
  readonly value?: string;
  readonly choices?: readonly string[];
  readonly multiple?: true;
  readonly short?: string;
}

export const FLAGS = {
  channel: { value: "name", help: "The channel (default: the package's own)" },
  version: { value: "range", help: "A version or a range (default: the latest)" },
  bundle: { value: "image|folder", help: "One bundle, in place of a package and a catalog" },
  chart: {
    value: "path|url",
    help: "The same, for a Helm chart: a folder, an archive or oci://host/path/name:version",
  },
  manifests: { value: "path|url", multiple: true, help: "The same, for plain manifests. --version says their version" },
  namespace: { value: "name", short: "n", help: "The operator's namespace (default: the bundle's suggestion)" },
  config: {
    value: "[package=]json",
    multiple: true,
    help: "A package's config option, or @file to read it as JSON or YAML",
  },
  certificates: { choices: ["self-signed", "cert-manager", "openshift"], help: "Who issues webhook certificates" },
  "image-mirror": { value: "from=to", multiple: true, help: "Rewrite a prefix of the pods' images" },
  "image-pull-secret": { value: "name", multiple: true, help: "A Secret for pulling the pods' images" },
  "operator-condition": { help: "Add OLM v0's OperatorCondition, which a few operators need. Apply --crds first" },
  crds: { help: "Print only the CRDs" },
  graph: { choices: ["text", "mermaid"], help: "Print only the channel's upgrade graph" },
  schema: { help: "Print only the JSON Schema of config" },
  "no-dependencies": { help: "Leave out the packages that they depend on" },
  lock: { value: "file|version", help: "The lock file. For history, the version to print a lock for" },
  remove: { value: "package", multiple: true, help: "Take a package out of the lock" },
  provided: { value: "package|api", multiple: true, help: "A dependency that something else supplies" },
  "upgrade-through": { choices: ["minors", "majors"], help: "Stop at a chart's last version of each on the way" },
  "pin-images": { help: "Also lock the digest of each pod and related image. The lock then stays that way" },
  to: { value: "prefix", help: "The registry to copy to, such as mirror.example.com/olm" },
  "to-dir": { value: "folder", help: "The OCI layout to copy to" },
  "from-dir": { value: "folder", help: "Copy all of an OCI layout that --to-dir wrote" },
  "add-image": { value: "reference", multiple: true, help: "One more image, such as an operand's or a catalog" },
  "skip-image": { value: "prefix", multiple: true, help: "Leave out the images of a registry, path or name" },
  "no-signatures": { help: "Leave out the images' signatures" },
  verify: {
    choices: ["catalog", "bundles", "images"],
    multiple: true,
    help: "What must be signed (default: catalog and bundles)",
  },
  "verify-key": { value: "file", multiple: true, help: "Demand a cosign signature by one of these public keys" },
  "verify-issuer": { value: "url", help: "Demand a keyless signature: the signer's OIDC issuer" },
  "verify-subject": { value: "identity", help: "That signer's email address or URI" },
  "trusted-root": { value: "file", help: "Sigstore's trusted_root.json (default: the public one)" },
  parallel: { value: "number", help: "How many transfers run at once (default: 6)" },
  "max-size": { value: "size", help: "How much to keep, such as 500MB, or 0 (default: the cache's limit)" },
  check: { help: "Exit with 4 unless every extension is installed, healthy and free of drift" },
  kubeconfig: { value: "file", help: "The kubeconfig (default: KUBECONFIG, else ~/.kube/config)" },
  context: { value: "name", help: "Its context (default: the current one)" },
  catalog: { value: "image|folder|url", short: "c", multiple: true, help: "A catalog. Of several, the first wins" },
  image: { value: "reference", multiple: true, help: "The same, for a catalog image" },
  directory: { value: "folder", multiple: true, help: "The same, for a file-based catalog" },
  "packages-directory": { value: "folder", multiple: true, help: "The same, for <package>/<version>/manifests" },
  url: { value: "url", multiple: true, help: "The same, for catalogd or JSON Lines" },
  grpc: { value: "host:port", multiple: true, help: "The same, for an OLM v0 registry server" },
  "catalog-source": { value: "namespace/name", multiple: true, help: "The same, for a CatalogSource in the cluster" },
  "helm-repository": { value: "url", multiple: true, help: "The same, for a Helm repository or oci://host/path" },
  "registry-mirror": { value: "from=to", multiple: true, help: "Pull catalogs and bundles from a mirror" },
  "mirror-set": { value: "file|folder", multiple: true, help: "Pull through the mirror sets that oc-mirror wrote" },
  "insecure-host": { value: "host", multiple: true, help: "Allow plain HTTP or an unverified certificate there" },
  ca: { value: "file", help: "PEM certificates to trust besides the system's" },
  json: { help: "Print JSON" },
  help: { short: "h", help: "Print this help" },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

type ValueOf<F> = F extends { multiple: true }
  ? readonly string[]
  : F extends { choices: readonly (infer Choice)[] }
    ? Choice
    : F extends { value: string }
      ? string
      : boolean;

export type Flags = { readonly [Name in FlagName]?: ValueOf<(typeof FLAGS)[Name]> };

const SOURCE_FLAGS = [
  "catalog",
  "image",
  "directory",
  "packages-directory",
  "url",
  "grpc",
  "catalog-source",
  "helm-repository",
] as const;

/** Each names one version of a package, in place of a catalog. */
export const BUNDLE_FLAGS = ["bundle", "chart", "manifests"] as const;

export const VERIFY_FLAGS = ["verify", "verify-key", "verify-issuer", "verify-subject", "trusted-root"] as const;

/** They say how `update` resolves and pins, so a command that we suggest repeats them. */
export const UPDATE_FLAGS = [
  "provided",
  "upgrade-through",
  "config",
  "pin-images",
  "skip-image",
  ...VERIFY_FLAGS,
] as const;

export const REGISTRY_FLAGS = ["registry-mirror", "mirror-set", "insecure-host", "ca"] as const;

export const SHARED_FLAGS = [...SOURCE_FLAGS, ...REGISTRY_FLAGS, "json", "help"] as const;

function placeholderOf({ value, choices }: Flag): string | undefined {
  return value ?? choices?.join("|");
}

export function flagHelp(name: FlagName): [string, string] {
  const flag: Flag = FLAGS[name];
  const placeholder = placeholderOf(flag);
  return [`${flag.short ? `-${flag.short},` : "   "} --${name}${placeholder ? ` <${placeholder}>` : ""}`, flag.help];
}

function valueProblem(flag: Flag, value: string | undefined, isInline: boolean): string | undefined {
  const placeholder = placeholderOf(flag);
  if (!placeholder) return value === undefined ? undefined : "takes no value";
  if (!value || (!isInline && value.startsWith("-"))) return `needs a value: <${placeholder}>`;
  if (flag.choices && !flag.choices.includes(value)) return `must be one of ${flag.choices.join(", ")}`;
  return placeholder === "from=to" && !/^[^=]+=[^=]+$/.test(value) ? "must be written as from=to" : undefined;
}

/** The command line itself is wrong. */
export class UsageError extends OlmError {}

export interface Arguments {
  readonly words: readonly string[];
  readonly flags: Flags;
  /** The flags that name a catalog, in the order given. */
  readonly sources: readonly { readonly flag: string; readonly value: string }[];
}

/** Throws `UsageError` with every problem, which the parser's strict mode would not. */
export function parseFlags(args: readonly string[], allowed: readonly FlagName[]): Arguments {
  const known = new Map<string, Flag>(allowed.map((name) => [name, FLAGS[name]]));
  const options = Object.fromEntries(
    [...known].map(([name, flag]) => {
      const type = placeholderOf(flag) ? ("string" as const) : ("boolean" as const);
      return [name, { type, multiple: flag.multiple ?? false, ...(flag.short && { short: flag.short }) }];
    }),
  );
  const { values, positionals, tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const given = tokens.filter((token) => token.kind === "option");
  const spellings = allowed.map((name) => `--${name}`);
  const problems = given.flatMap(({ name, rawName, value, inlineValue }, index) => {
    const flag = known.get(name);
    if (!flag) return `This command has no option ${rawName}.${didYouMean(rawName, spellings)}`;
    const isRepeated = !flag.multiple && given.findIndex((other) => other.name === name) < index;
    const problem = isRepeated ? "may be given only once" : valueProblem(flag, value, inlineValue === true);
    return problem ? `--${name} ${problem}.` : [];
  });
  if (problems.length > 0) throw new UsageError(problems);
  const sources = given
    .filter(({ name }) => SOURCE_FLAGS.some((flag) => flag === name))
    .map(({ name, value = "" }) => ({ flag: name, value }));
  return { words: positionals, flags: values, sources };
}

/** The values of a `from=to` flag. */
export function pairsOf(values: readonly string[] | undefined): Record<string, string> | undefined {
  return values && Object.fromEntries(values.map((pair) => pair.split("=") as [string, string]));
}

/** Throws the problem of each rule that is broken, and `more`, together. */
export function checkUsage(rules: readonly [broken: unknown, problem: string][], more: readonly string[] = []): void {
  const problems = [...rules.filter(([broken]) => broken).map(([, problem]) => problem), ...more];
  if (problems.length > 0) throw new UsageError(problems);
}
