import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { kubeconfigText } from "../cluster/api.js";
import { startSandbox, type Sandbox } from "../index.js";
import { delayPort } from "./delay.js";

export interface Cost {
  readonly seconds: number;
  readonly serverCpuSeconds: number;
}

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own rate. */
const TICKS_PER_SECOND = 100;
const QUIET = { seconds: 0.25, cpuSeconds: 0.03, attempts: 40 };

/** A new sandbox, whose `env` leads commands to the API server through a delay. Its `api` stays direct. */
export async function withDistantCluster<T>(
  { roundTripMs, kubernetesPlugin = false }: { roundTripMs: number; kubernetesPlugin?: boolean },
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const sandbox = await startSandbox({ kubernetesPlugin, quiet: true });
  const { credentials } = sandbox.api;
  const delay = await delayPort(Number(new URL(credentials.server).port), roundTripMs);
  try {
    const kubeconfig = join(sandbox.folder, "distant-kubeconfig");
    await writeFile(kubeconfig, kubeconfigText({ ...credentials, server: `https://127.0.0.1:${delay.port}` }), {
      mode: 0o600,
    });
    const env = { ...sandbox.env, KUBECONFIG: kubeconfig, PULUMI_OLM_CACHE: cacheOf(sandbox) };
    return await work({ ...sandbox, env });
  } finally {
    delay.close();
    await sandbox.stop();
  }
}

export function cacheOf({ folder }: Sandbox): string {
  return join(folder, "olm-cache");
}

function serverCpuSeconds(sandbox: Sandbox): number {
  const fields = readFileSync(`/proc/${sandbox.pid("kube-apiserver")}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** First waits for the API server to fall quiet, as it works on for seconds after a CRD or a role has changed. */
export async function costOf(sandbox: Sandbox, work: () => Promise<unknown>): Promise<Cost> {
  let cpu = serverCpuSeconds(sandbox);
  for (let attempt = 0, earlier = -Infinity; attempt < QUIET.attempts && cpu - earlier > QUIET.cpuSeconds; attempt++) {
    await sleep(QUIET.seconds * 1000);
    [earlier, cpu] = [cpu, serverCpuSeconds(sandbox)];
  }
  const began = performance.now();
  await work();
  return { seconds: (performance.now() - began) / 1000, serverCpuSeconds: serverCpuSeconds(sandbox) - cpu };
}
