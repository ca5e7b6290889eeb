import * as pulumi from "@pulumi/pulumi";
import { OlmError } from "../provider/common/errors.js";
import { isSameCluster } from "../provider/model/live.js";
import { partsOf, settle } from "./inputs.js";
import type { ProgramRun } from "./program-run.js";
import { kubernetesProviderOf, targetVia, type Target } from "./target.js";

async function namespaceOf(provider: pulumi.ProviderResource | undefined): Promise<string | undefined> {
  if (!provider) return pulumi.runtime.allConfig()["kubernetes:namespace"] || undefined;
  const { namespace } = provider as { namespace?: pulumi.Output<string> };
  // In a preview an unset output isn't "known" either, but only a truly unknown one holds a marker.
  const { value } = await settle<{ namespace?: string }>({
    namespace: await (namespace && partsOf(namespace).promise(true)),
  });
  return value.namespace || undefined;
}

async function reachesAnother(provider: pulumi.ProviderResource, home: Target, run: ProgramRun): Promise<boolean> {
  const { connection, cluster } = await targetVia(provider, run);
  if (connection === home.connection || !cluster || !home.cluster) return false;
  return !isSameCluster(await cluster.id(), await home.cluster.id());
}

/**
 * The `namespace` of the Kubernetes provider that an operand is given or inherits, else of its extension's. A provider
 * of another cluster counts for nothing where it is inherited, and is an error where it is `given`.
 */
export async function providerNamespaceOf(
  operand: pulumi.Resource,
  given: pulumi.ProviderResource | undefined,
  home: Target,
  run: ProgramRun,
): Promise<string | undefined> {
  const own = kubernetesProviderOf(operand);
  if (!own || own === home.provider) return namespaceOf(home.provider);
  const namespace = await namespaceOf(own);
  if ((namespace === undefined && own !== given) || !(await reachesAnother(own, home, run)))
    return namespace ?? namespaceOf(home.provider);
  if (own !== given) return namespaceOf(home.provider);
  throw new OlmError(
    "Its provider reaches another cluster than its extension's, and an operand lives beside its operator. Leave the provider out, or name an extension on that cluster.",
  );
}
