import type { Command } from "./command.js";
import { DETAILS } from "./details.js";
import { BUNDLE_FLAGS, flagHelp, SHARED_FLAGS, UPDATE_FLAGS, VERIFY_FLAGS } from "./flags.js";
import { DEFAULT_CATALOG } from "./sources.js";
import { columns, indented } from "./text.js";

export const COMMANDS: ReadonlyMap<string, Command> = new Map<string, Command>([
  [
    "search",
    {
      usage: "search [word...]",
      summary: "List the packages whose name, keywords or description have every word",
      flags: [],
      examples: ["search postgres", "search --catalog ./catalog --json"],
      details: DETAILS.search,
      load: async () => (await import("./search.js")).search,
    },
  ],
  [
    "show",
    {
      usage: "show <package>",
      summary: "Describe a package, its permissions and its upgrade graph, with code to paste",
      flags: ["lock", "channel", "version", "namespace", "graph", "schema"],
      examples: ["show grafana-operator", "show grafana-operator --channel v5 --graph mermaid"],
      details: DETAILS.show,
      load: async () => (await import("./show.js")).show,
    },
  ],
  [
    "render",
    {
      usage: "render <package>",
      summary: "Print the objects of a package, or of --bundle, as YAML",
      flags: [
        ...BUNDLE_FLAGS,
        "lock",
        "channel",
        "version",
        "namespace",
        "config",
        "certificates",
        "image-mirror",
        "image-pull-secret",
        "operator-condition",
        "crds",
      ],
      examples: [
        "render grafana-operator --namespace monitoring | kubectl apply --server-side -f -",
        `render --bundle ./bundle --config '{"watchNamespace":"apps"}' --json`,
      ],
      details: DETAILS.render,
      load: async () => (await import("./render.js")).render,
    },
  ],
  [
    "images",
    {
      usage: "images <package...>",
      summary: "List the images to mirror for an air-gapped install of packages, or of --bundle",
      flags: [...BUNDLE_FLAGS, "lock", "channel", "version", "config", "no-dependencies"],
      examples: ["images grafana-operator --version 5.15.1", "images --lock olm.lock.json"],
      details: DETAILS.images,
      load: async () => (await import("./images.js")).images,
    },
  ],
  [
    "types",
    {
      usage: "types <package>",
      summary: "Print TypeScript types of the custom resources of a package, or of --bundle",
      flags: [...BUNDLE_FLAGS, "lock", "channel", "version", "config"],
      examples: ["types grafana-operator --version 5.15.1 > grafana.ts", "types grafana-operator --lock olm.lock.json"],
      details: DETAILS.types,
      load: async () => (await import("./types.js")).types,
    },
  ],
  [
    "update",
    {
      usage: "update [package[@range]...]",
      summary: "Create or move the file of --lock, with dependencies and upgrade hops",
      flags: ["lock", "channel", "remove", ...UPDATE_FLAGS],
      examples: [
        "update grafana-operator@5.x --lock olm.lock.json --catalog quay.io/operatorhubio/catalog:latest",
        "update --lock olm.lock.json --catalog quay.io/operatorhubio/catalog:latest",
      ],
      details: DETAILS.update,
      load: async () => (await import("./update.js")).update,
    },
  ],
  [
    "outdated",
    {
      usage: "outdated [package...]",
      summary: "List what is behind in the file of --lock, and exit with 4 if update would move anything",
      flags: ["lock", "provided", "config"],
      examples: ["outdated --lock olm.lock.json --catalog quay.io/operatorhubio/catalog:latest"],
      details: DETAILS.outdated,
      load: async () => (await import("./outdated.js")).outdated,
    },
  ],
  [
    "mirror",
    {
      usage: "mirror",
      summary: "Copy all that the file of --lock needs to a registry, or through a folder",
      flags: [
        "lock",
        "to",
        "to-dir",
        "from-dir",
        "config",
        "add-image",
        "skip-image",
        "no-signatures",
        "parallel",
        ...VERIFY_FLAGS,
      ],
      examples: [
        "mirror --lock olm.lock.json --to mirror.example.com/olm",
        "mirror --lock olm.lock.json --to-dir /media/usb/olm",
        "mirror --lock olm.lock.json --from-dir /media/usb/olm --to mirror.example.com/olm",
      ],
      details: DETAILS.mirror,
      load: async () => (await import("./mirror.js")).mirror,
    },
  ],
  [
    "status",
    {
      usage: "status [package]",
      summary: "List what is on the cluster: version, stack, health, drift and, with a catalog, updates",
      flags: ["check", "kubeconfig", "context"],
      examples: ["status --check", "status grafana-operator --catalog quay.io/operatorhubio/catalog:latest"],
      details: DETAILS.status,
      load: async () => (await import("./status.js")).status,
    },
  ],
  [
    "history",
    {
      usage: "history <package>",
      summary: "List its last runs on the cluster, or print a lock that returns to the version of --lock",
      flags: ["lock", "kubeconfig", "context"],
      examples: ["history grafana-operator", "history grafana-operator --lock 5.15.1 > back.lock.json"],
      details: DETAILS.history,
      load: async () => (await import("./history.js")).history,
    },
  ],
  [
    "import",
    {
      usage: "import [package...]",
      summary: "Print a program that takes over what OLM and Helm have installed, at the same versions",
      flags: ["kubeconfig", "context"],
      examples: ["import > index.ts", "import grafana-operator --catalog quay.io/operatorhubio/catalog:latest"],
      details: DETAILS.import,
      load: async () => (await import("./import.js")).importCluster,
    },
  ],
  [
    "cache",
    {
      usage: "cache [prune]",
      summary: "Show the size of the cache, or shrink it by what was used least recently",
      flags: ["max-size"],
      examples: ["cache", "cache prune --max-size 500MB"],
      details: DETAILS.cache,
      load: async () => (await import("./cache.js")).cache,
    },
  ],
]);

export const FOOTER = [
  `The catalog is the one given by a flag, else by PULUMI_OLM_CATALOG, else ${DEFAULT_CATALOG}.`,
  "status, and any command with --lock, has no default catalog. import reads the cluster's, unless a flag names one.",
  "Exit status: 0 done, 1 failed or nothing found, 2 wrong usage, 3 a catalog or registry is unavailable,",
  "4 outdated or status --check has found something.",
].join("\n");

export function generalHelp(): string {
  const commands = columns([...COMMANDS.values()].map(({ usage, summary }) => [usage, summary]));
  return [
    "Look into OLM catalogs and bundles, keep and mirror lock files, and see what a cluster runs.",
    "Usage: pulumi-olm <command> [options]",
    `Commands:\n${indented(commands)}`,
    `Options of every command:\n${indented(columns(SHARED_FLAGS.map(flagHelp)))}`,
    '"pulumi-olm <command> --help" lists the rest, and "pulumi-olm --version" prints the version.',
    FOOTER,
  ].join("\n\n");
}

export function commandHelp({ usage, summary, flags, examples, details }: Command): string {
  return [
    `${summary}.`,
    `Usage: pulumi-olm ${usage} [options]`,
    `Options:\n${indented(columns([...flags, ...SHARED_FLAGS].map(flagHelp)))}`,
    `Examples:\n${indented(examples.map((example) => `pulumi-olm ${example}`))}`,
    details.join("\n"),
    FOOTER,
  ].join("\n\n");
}
