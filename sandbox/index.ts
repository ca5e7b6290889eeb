import { mkdir, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Api } from "./cluster/api.js";
import { createAuthority } from "./cluster/certificates.js";
import { EGRESS_SOCKET, KUBECONFIG_FILE, startControlPlane } from "./cluster/control-plane.js";
import { startEgress } from "./cluster/egress.js";
import type { StoredObjects } from "./cluster/restore.js";
import { Servers, startRegistry } from "./cluster/servers.js";
import { SimulatedNode } from "./node/index.js";
import { NODE_ADDRESS, type Attachment } from "./node/model.js";
import { olmPrograms, startOlm } from "./olm.js";
import { assertPrivateNetwork } from "./private-network.js";
import { removeAtExit } from "./processes.js";
import { gatherPrograms } from "./pulumi/programs.js";
import { provideTools, type ToolOptions } from "./tools/index.js";
import { settingsFrom } from "./tools/provisioner.js";

export interface SandboxOptions extends ToolOptions {
  /** What the cluster holds from its start, with the UIDs that they had in another. */
  readonly objects?: StoredObjects;
  /** Attached before the node starts any pod. */
  readonly attachments?: (api: Api) => readonly Attachment[];
}

export interface Sandbox {
  /** A whole environment for commands: the tools on PATH, the cluster, the registry and Pulumi's file backend. */
  readonly env: NodeJS.ProcessEnv;
  /** Temporary: it goes when the sandbox stops. */
  readonly folder: string;
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** `host:port`, plain HTTP. */
  readonly registry: string;
  readonly api: Api;
  readonly node: Pick<SimulatedNode, "attach">;
  /** The end of a server's log. */
  log(
    server: "etcd" | "kube-apiserver" | "kube-controller-manager" | "crane" | "olm-operator" | "catalog-operator",
  ): string;
  pid(server: "kube-apiserver"): number | undefined;
  stop(): Promise<void>;
}

function environment(folder: string, registry: string, cache: string): NodeJS.ProcessEnv {
  // A `node --test` that inherits this variable would report to a test runner that isn't its parent.
  const { NODE_TEST_CONTEXT, ...inherited } = process.env;
  return {
    NODE_COMPILE_CACHE: join(cache, "compiled"),
    PULUMI_OLM_CACHE: join(folder, "olm-cache"),
    ...inherited,
    PATH: [join(folder, "bin"), process.env.PATH].join(delimiter),
    KUBECONFIG: join(folder, KUBECONFIG_FILE),
    KUBECACHEDIR: join(folder, "kubectl-cache"),
    SANDBOX_REGISTRY: registry,
    // Pulumi rewrites its .attrs files in place, so a kill could leave an empty one that makes the stack unreadable.
    PULUMI_BACKEND_URL: `${pathToFileURL(join(folder, "state")).href}?metadata=skip`,
    PULUMI_HOME: join(folder, "pulumi-home"),
    // Not secret, and fixed, since a project's Pulumi.<stack>.yaml outlives the sandbox and must open in the next.
    PULUMI_CONFIG_PASSPHRASE: process.env.PULUMI_CONFIG_PASSPHRASE ?? "sandbox",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
  };
}

/**
 * Starts a cluster and a registry on loopback. The node lives in this process, so wait for commands asynchronously:
 * `spawnSync` would freeze it.
 */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const settings = settingsFrom(process.env);
  if (options.olm) assertPrivateNetwork();
  const provided = await provideTools(options, settings);
  const tools = new Map([...provided, ...(await olmPrograms(provided))]);
  const folder = await realpath(await mkdtemp(join(tmpdir(), "olm-sandbox-")));
  const servers = new Servers(folder, tools);
  const node = new SimulatedNode();
  const cleanups: (() => unknown)[] = [removeAtExit(folder), () => servers.stop()];
  const stop = async (): Promise<void> => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };
  try {
    await mkdir(join(folder, "state"));
    const standIns = await gatherPrograms(join(folder, "bin"), tools);
    if (standIns.length > 0 && !options.quiet) settings.report(`stand-ins: ${standIns.join(", ")}`);
    cleanups.push(await startEgress(join(folder, EGRESS_SOCKET), (host, port) => node.route(host, port)));
    const registry = await startRegistry(servers);
    const authority = await createAuthority("sandbox");
    const api = await startControlPlane(servers, authority, options.objects);
    cleanups.push(() => node.stop().then(() => api.close()));
    for (const attachment of options.attachments?.(api) ?? []) node.attach(attachment);
    await node.start(api, await authority.issue("kubelet", [NODE_ADDRESS]));
    if (options.olm) await startOlm(servers, api, tools);
    const env = environment(folder, registry, settings.cache);
    const kubeconfig = join(folder, KUBECONFIG_FILE);
    return {
      env,
      folder,
      kubeconfig,
      registry,
      api,
      node,
      log: (server) => servers.log(server),
      pid: (server) => servers.pid(server),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
