import { mkdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { goModules } from "./go.js";
import { condaForge, provide, runQuietly, type Source, type Tool } from "./provisioner.js";

const KUBERNETES = "1.34";
const PULUMI = "3.277.0";
/** The plugin's release that matches `@pulumi/kubernetes`, and the newest that Go can build as a module. */
const PLUGIN = { released: "4.34.2", built: "4.25.0" };

const clusterPackages = condaForge(
  "etcd",
  `kubernetes-server=${KUBERNETES}`,
  `kubernetes-client=${KUBERNETES}`,
  "crane",
  "kubernetes-helm",
);

function clusterTool(name: string, version: Tool["version"]): Tool {
  return { name, version, entry: `kubernetes-${KUBERNETES}`, sources: [clusterPackages] };
}

// Tests depend on which APIs are served, so a newer server doesn't suit.
const serverVersion = { args: ["--version"], minimum: KUBERNETES, below: "1.35" };

export const clusterTools: readonly Tool[] = [
  clusterTool("etcd", { args: ["--version"], minimum: "3.4.16" }),
  clusterTool("kube-apiserver", serverVersion),
  clusterTool("kube-controller-manager", serverVersion),
  clusterTool("kubectl", { args: ["version", "--client"], minimum: "1.33" }),
  clusterTool("crane", { args: ["version"], minimum: "0.20" }),
  clusterTool("helm", { args: ["version", "--short"], minimum: "3.17" }),
];

/** Only the test of the example workflow asks for it. */
export const actionlint: Tool = {
  name: "actionlint",
  entry: "actionlint",
  version: { args: ["--version"], minimum: "1.7" },
  sources: [condaForge("actionlint")],
};

function release(install: Source["install"]): Source {
  return { name: "its makers' release", isDownload: true, install };
}

export const pulumi: Tool = {
  name: "pulumi",
  entry: `pulumi-${PULUMI}`,
  version: { args: ["version"], minimum: PULUMI, below: "4.0" },
  sources: [
    release(async (root) => {
      const { PulumiCommand } = await import("@pulumi/pulumi/automation/index.js");
      const { SemVer } = await import("semver");
      await PulumiCommand.install({ version: new SemVer(PULUMI), root });
    }),
    goModules({
      module: "pulumi",
      programs: { pulumi: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi" },
      variables: { "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version": PULUMI },
    }),
  ],
};

export const kubernetesPlugin: Tool = {
  name: "pulumi-resource-kubernetes",
  entry: `kubernetes-plugin-${PLUGIN.released}`,
  sources: [
    release(async (folder, settings) => {
      const { path } = await provide(pulumi, settings);
      await mkdir(folder);
      await runQuietly(path, ["plugin", "install", "resource", "kubernetes", PLUGIN.released], {
        env: { ...settings.env, PULUMI_HOME: folder },
      });
      await rename(join(folder, "plugins", `resource-kubernetes-v${PLUGIN.released}`), join(folder, "bin"));
    }),
    goModules({
      module: "kubernetes-plugin",
      programs: { "pulumi-resource-kubernetes": "." },
      variables: { "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version": `v${PLUGIN.built}` },
    }),
  ],
};

/** Only the tests of signatures ask for it. Version 3 is the first that writes both layouts. */
export const cosign: Tool = {
  name: "cosign",
  entry: "cosign-3.0",
  version: { args: ["version"], minimum: "3.0", below: "3.1" },
  sources: [condaForge("cosign=3.0")],
};
