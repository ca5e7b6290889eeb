import { messageOf, OlmError } from "../../provider/common/errors.js";
import { clusterTools, kubernetesPlugin, pulumi } from "./definitions.js";
import { olm } from "./olm.js";
import { kubeGreen } from "./operators.js";
import { provide, settingsFrom, type Settings } from "./provisioner.js";

export interface ToolOptions {
  /** `false` spares the longest set-up, for programs that create no `@pulumi/kubernetes` resource or provider. */
  readonly kubernetesPlugin?: boolean;
  /** Also run OLM, and put `opm` on PATH. The process must be in a private network: see `enterPrivateNetwork`. */
  readonly olm?: boolean;
  /** Also build kube-green, which can't be done on first use inside a private network. */
  readonly kubeGreen?: boolean;
  /** Don't say where each tool came from. Installations are always reported. */
  readonly quiet?: boolean;
}

/** The path of each tool, by name. Whatever is missing gets installed in the per-user cache. */
export async function provideTools(
  options: ToolOptions = {},
  environment: Settings = settingsFrom(process.env),
): Promise<Map<string, string>> {
  const settings = { ...environment, env: { ...environment.env, PULUMI_SKIP_UPDATE_CHECK: "true" } };
  const plugin = options.kubernetesPlugin === false ? [] : [kubernetesPlugin];
  const real = [...(options.olm ? [olm] : []), ...(options.kubeGreen ? [kubeGreen.tool] : [])];
  const tools = [...clusterTools, pulumi, ...plugin, ...real];
  // All at once, so that one compiles while others download. A failure is reported without waiting for a long build.
  const found = await Promise.all(
    tools.map(async (tool) => ({ name: tool.name, ...(await provide(tool, settings)) })),
  ).catch((error: unknown) => {
    throw new OlmError(messageOf(error));
  });
  if (!options.quiet)
    for (const [source, own] of Map.groupBy(found, ({ source }) => source))
      settings.report(`from ${source}: ${own.map(({ name }) => name).join(", ")}`);
  return new Map(found.map(({ name, path }) => [name, path]));
}
