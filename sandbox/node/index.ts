import { setMaxListeners } from "node:events";
import { messageOf } from "../../provider/common/errors.js";
import { textAt } from "../../provider/common/json.js";
import { METADATA_ONLY, type Api } from "../cluster/api.js";
import type { KeyPair } from "../cluster/certificates.js";
import { startKubelet, type Kubelet } from "./kubelet.js";
import { NODE_ADDRESS, NODE_NAME, type Attachment, type Pod } from "./model.js";
import { PodRun } from "./pod-run.js";
import { timestamp } from "./status.js";

const KUBELET_PORT = 10250;

/** Plays the scheduler and the kubelet. It runs no image. */
export class SimulatedNode {
  private readonly attachments: Attachment[] = [];
  private readonly runs = new Map<string, PodRun>();
  private readonly removing = new WeakSet<PodRun>();
  private readonly stopped = new AbortController();
  private kubelet?: Kubelet;
  private podCount = 0;

  /** Applies to containers that start from now on; the latest match wins. */
  attach(attachment: Attachment): void {
    this.attachments.push(attachment);
  }

  /** The loopback port that stands for an address of the node or of a pod. */
  route(host: string, port: number): number | undefined {
    if (host === NODE_ADDRESS) return port === KUBELET_PORT ? this.kubelet?.port : undefined;
    return [...this.runs.values()].find(({ address }) => address === host)?.ports.get(port);
  }

  async start(api: Api, tls: KeyPair): Promise<void> {
    const { signal } = this.stopped;
    setMaxListeners(0, signal);
    this.kubelet = await startKubelet(tls, (namespace, name) =>
      this.runsIn(namespace).find(({ pod }) => pod.metadata.name === name),
    );
    await register(api);
    void api.watch("/api/v1/pods", signal, (type, pod) => this.podChanged(api, type, pod as Pod));
    for (const path of ["/api/v1/secrets", "/api/v1/configmaps"]) {
      void api.watch(
        path,
        signal,
        (_type, { metadata }) => this.runsIn(metadata.namespace).forEach((run) => run.inputsChanged()),
        METADATA_ONLY,
      );
    }
  }

  async stop(): Promise<void> {
    this.stopped.abort();
    await Promise.allSettled([this.kubelet?.stop(), ...[...this.runs.values()].map((run) => run.halt())]);
  }

  private runsIn(namespace: string | undefined): PodRun[] {
    return [...this.runs.values()].filter(({ pod }) => pod.metadata.namespace === namespace);
  }

  private podChanged(api: Api, type: string, pod: Pod): void {
    const { uid, name, deletionTimestamp } = pod.metadata;
    const report = (error: unknown): void => {
      if (!this.stopped.signal.aborted) console.error(`sandbox: the node failed on pod ${name}: ${messageOf(error)}`);
    };
    let run = this.runs.get(uid);
    if (type === "DELETED") {
      this.runs.delete(uid);
      run?.halt().catch(report);
      return;
    }
    if (this.stopped.signal.aborted || pod.spec.schedulingGates?.length) return;
    if ((pod.spec.nodeName ?? NODE_NAME) !== NODE_NAME) return;
    if (run === undefined) {
      const number = this.podCount++;
      const address = `198.18.${Math.floor(number / 250) % 256}.${(number % 250) + 1}`;
      run = new PodRun(pod, address, api, this.attachments, this.stopped.signal);
      this.runs.set(uid, run);
      if (!deletionTimestamp) run.run().catch(report);
    }
    run.pod = pod;
    if (deletionTimestamp && !this.removing.has(run)) {
      this.removing.add(run);
      run.remove().catch(report);
    }
  }
}

async function register(api: Api): Promise<void> {
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const kubeletVersion = textAt(await api.request("GET", "/version"), "gitVersion");
  await api.request("POST", "/api/v1/nodes", {
    metadata: {
      name: NODE_NAME,
      labels: { "kubernetes.io/hostname": NODE_NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": architecture },
    },
    status: {
      addresses: [{ type: "InternalIP", address: NODE_ADDRESS }],
      daemonEndpoints: { kubeletEndpoint: { Port: KUBELET_PORT } },
      capacity: { cpu: "64", memory: "256Gi", pods: "10000" },
      conditions: [{ type: "Ready", status: "True", reason: "KubeletReady", lastTransitionTime: timestamp() }],
      nodeInfo: { architecture, operatingSystem: "linux", kubeletVersion, containerRuntimeVersion: "simulated://1" },
    },
  });
}
