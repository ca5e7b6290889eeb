import * as pulumi from "@pulumi/pulumi";
import { OlmError } from "../provider/common/errors.js";
import { canonicalJson } from "../provider/common/json.js";
import { hasUnknowns, UNKNOWN } from "../provider/common/unknown.js";
import type { Cluster } from "../provider/kube/cluster.js";
import { withoutAmbientKubeconfig, type Connection } from "../provider/kube/kubeconfig.js";
import { unreachableConnection } from "../provider/resources/unreachable.js";
import { partsOf, settle } from "./inputs.js";

/** The cluster that a `@pulumi/kubernetes` resource with the same options would reach. */
export interface Target {
  /** A `Connection` as JSON, or `UNKNOWN`. */
  readonly connection: string;
  /** Unset where the connection is unknown, under mocks, and with `unreachable`. */
  readonly cluster?: Cluster;
  /** Why the cluster gave no answer, where `skipUpdateUnreachable` has its resources left as they are. */
  readonly unreachable?: string;
  readonly provider?: pulumi.ProviderResource;
}

/** How a run reaches its clusters. */
export interface Clusters {
  readonly mocked: boolean;
  readonly clusterFor: (connection: Connection) => Cluster;
  outageOf(cluster: Cluster): Promise<string | undefined>;
}

const SETTINGS = [
  "kubeconfig",
  "context",
  "cluster",
  "deleteUnreachable",
  "skipUpdateUnreachable",
  "renderYamlToDirectory",
] as const;

type Settings = Partial<Record<(typeof SETTINGS)[number], unknown>>;

export function kubernetesProviderOf(resource: pulumi.Resource): pulumi.ProviderResource | undefined {
  return resource.getProvider("kubernetes:core/v1:Namespace");
}

async function providerSettings(provider: pulumi.ProviderResource): Promise<Settings> {
  const outputs = provider as unknown as Partial<Record<string, pulumi.Output<unknown>>>;
  if (!outputs.kubeconfig) {
    throw new OlmError(
      "The Kubernetes provider is only a reference, and its kubeconfig can't be read. Pass a k8s.Provider that this program creates.",
    );
  }
  // In a preview an unset output isn't "known" either, but only a truly unknown one holds a marker.
  const values = SETTINGS.map(async (name) => [name, await (outputs[name] && partsOf(outputs[name]).promise(true))]);
  return (await settle<Settings>(Object.fromEntries(await Promise.all(values)))).value;
}

function stackSettings(): Settings {
  return Object.fromEntries(SETTINGS.map((name) => [name, pulumi.runtime.allConfig()[`kubernetes:${name}`]]));
}

function textOf(value: unknown): string | undefined {
  return (typeof value === "string" || value === undefined ? value : JSON.stringify(value)) || undefined;
}

/** The Kubernetes providers that the program has made below a resource. */
export function kubernetesProvidersIn(resource: pulumi.Resource | undefined): pulumi.ProviderResource[] {
  const { pkg, __childResources: children = [] } = (resource ?? {}) as {
    pkg?: unknown;
    __childResources?: Set<pulumi.Resource>;
  };
  return pkg === "kubernetes" ? [resource as pulumi.ProviderResource] : [...children].flatMap(kubernetesProvidersIn);
}

export function targetOf(resource: pulumi.Resource, run: Clusters): Promise<Target> {
  return targetVia(kubernetesProviderOf(resource), run);
}

/** With no provider, the stack's default cluster. */
export async function targetVia(provider: pulumi.ProviderResource | undefined, run: Clusters): Promise<Target> {
  const { renderYamlToDirectory, deleteUnreachable, skipUpdateUnreachable, ...settings } = provider
    ? await providerSettings(provider)
    : stackSettings();
  if (renderYamlToDirectory) {
    throw new OlmError(
      "The Kubernetes provider has renderYamlToDirectory set, and an extension needs a real cluster. Use render() with k8s.yaml.v2.ConfigGroup instead.",
    );
  }
  if (hasUnknowns(settings)) return { connection: UNKNOWN, provider };
  const connection = withoutAmbientKubeconfig({
    kubeconfig: textOf(settings.kubeconfig),
    context: textOf(settings.context),
    cluster: textOf(settings.cluster),
    deleteUnreachable: textOf(deleteUnreachable) === "true" || undefined,
  });
  const cluster = run.mocked ? undefined : run.clusterFor(connection);
  const maySkip = (textOf(skipUpdateUnreachable) ?? process.env.PULUMI_K8S_SKIP_UPDATE_UNREACHABLE) === "true";
  const unreachable = cluster && maySkip ? await run.outageOf(cluster) : undefined;
  return unreachable === undefined
    ? { connection: canonicalJson(connection), cluster, provider }
    : { connection: unreachableConnection(unreachable), unreachable, provider };
}
