import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../provider/common/errors.js";
import { Api } from "../cluster/api.js";
import { MissingInput, mountedVolumes, resolveEnv, resolveFiles, volumeFiles, type InputSources } from "./inputs.js";
import {
  NODE_ADDRESS,
  NODE_NAME,
  type AttachContext,
  type Attached,
  type Attachment,
  type Container,
  type Pod,
} from "./model.js";
import { PodLink } from "./pod-link.js";
import { isSidecar, StatusBuilder, timestamp, type ContainerRecord } from "./status.js";

const LATE_CRASH_SECONDS = 3;

function tagOf(image: string): string | undefined {
  return /:([^:/@]+)$/.exec(image.replace(/@.*/, ""))?.[1];
}

function matches(pattern: RegExp | string, image: string): boolean {
  if (typeof pattern !== "string") return image.search(pattern) >= 0;
  return image === pattern || image.startsWith(`${pattern}:`) || image.startsWith(`${pattern}@`);
}

/** Far shorter than a kubelet's, which starts at 10 s. */
function backOffSeconds(failures: number): number {
  return Math.min(2 ** failures, 8);
}

/** One pod's life on the simulated node. */
export class PodRun {
  readonly containers: readonly ContainerRecord[];
  /** The loopback port for each container port. */
  readonly ports = new Map<number, number>();
  private readonly link: PodLink;
  private readonly status: StatusBuilder;
  private readonly halted = new AbortController();
  private readonly signal = this.halted.signal;
  private readonly inputs = new EventEmitter();
  private readonly stoppers: (() => unknown)[] = [];
  private inputChanges = 0;
  private outcome?: "Succeeded" | "Failed";

  constructor(
    public pod: Pod,
    readonly address: string,
    private readonly api: Api,
    private readonly attachments: readonly Attachment[],
    nodeStopped: AbortSignal,
  ) {
    const { initContainers = [], containers } = pod.spec;
    this.containers = [...initContainers, ...containers].map((spec) => ({
      spec,
      isInit: initContainers.includes(spec),
      state: { waiting: { reason: initContainers.length ? "PodInitializing" : "ContainerCreating" } },
      lastState: {},
      ready: false,
      restartCount: 0,
      log: [],
    }));
    this.link = new PodLink(api, pod, nodeStopped);
    this.status = new StatusBuilder(address);
  }

  async run(): Promise<void> {
    try {
      if (!this.pod.spec.nodeName) await this.link.bind();
      await this.mountVolumes();
      for (const container of this.containers.filter(({ isInit }) => isInit)) {
        if (!(await this.runContainer(container))) return await this.finish("Failed");
      }
      const main = this.containers.filter(({ isInit }) => !isInit);
      const results = await Promise.all(main.map((container) => this.runContainer(container)));
      if (this.pod.spec.restartPolicy !== "Always") await this.finish(results.every(Boolean) ? "Succeeded" : "Failed");
    } catch (error) {
      if (!this.signal.aborted) throw error;
    }
  }

  /** A Secret or ConfigMap of the pod's namespace changed. */
  inputsChanged(): void {
    this.inputChanges++;
    this.inputs.emit("change");
  }

  /** Ends the pod's attached processes, and tells the cluster nothing. */
  async halt(): Promise<void> {
    this.halted.abort();
    // A pod can be reached for as long as its processes take to drain.
    const stopping = this.stoppers.splice(0).map((stop) => Promise.resolve().then(stop));
    await Promise.all(stopping).finally(() => this.ports.clear());
  }

  /** Completes the pod's deletion. */
  async remove(): Promise<void> {
    const wasServing = this.pod.spec.restartPolicy === "Always" && this.containers.every(({ ready }) => ready);
    try {
      if (!this.outcome) await this.finish(wasServing ? "Succeeded" : "Failed");
    } finally {
      await this.link.remove();
    }
  }

  private async finish(outcome: "Succeeded" | "Failed"): Promise<void> {
    this.outcome = outcome;
    await this.halt();
    for (const container of this.containers) {
      if (container.state.running) this.terminate(container, outcome === "Succeeded" ? 0 : 137);
    }
    await this.link.writeStatus(this.status.build(this.containers, outcome));
  }

  private async publish(): Promise<void> {
    this.signal.throwIfAborted();
    await this.link.writeStatus(this.status.build(this.containers));
    this.signal.throwIfAborted();
  }

  /** The pod as its containers see it, which the watch may not have caught up with. */
  private get placed(): Pod {
    const status = { podIP: this.address, hostIP: NODE_ADDRESS };
    return { ...this.pod, spec: { ...this.pod.spec, nodeName: NODE_NAME }, status };
  }

  private async whenAvailable<T>(read: () => Promise<T>, onMissing: (message: string) => Promise<void>): Promise<T> {
    for (;;) {
      const seen = this.inputChanges;
      try {
        return await read();
      } catch (error) {
        if (!(error instanceof MissingInput)) throw error;
        await onMissing(error.message);
        await this.publish();
        if (seen === this.inputChanges) await once(this.inputs, "change", { signal: this.signal });
      }
    }
  }

  private async mountVolumes(): Promise<void> {
    // Only an attached container reads its token.
    const sources = { data: this.link.data.bind(this.link), token: () => Promise.resolve("") };
    await Promise.all(
      mountedVolumes(this.pod).map((volume) =>
        this.whenAvailable(
          () => volumeFiles(this.placed, volume, sources),
          (message) => this.link.warn("FailedMount", message),
        ),
      ),
    );
  }

  /** Resolves once the container serves or has completed (true), or has failed for good (false). */
  private async runContainer(container: ContainerRecord): Promise<boolean> {
    const { spec } = container;
    const policy = spec.restartPolicy ?? this.pod.spec.restartPolicy;
    if (tagOf(spec.image) === "missing") return this.failToPull(container);
    if (tagOf(spec.image) === "invalid") {
      const cause = `Failed to apply default image tag "${spec.image}": couldn't parse image name: invalid reference format`;
      await this.holdUp(container, "InvalidImageName", cause, "InspectFailed", cause);
      await this.publish();
      return sleep(2 ** 31 - 1, false, { signal: this.signal });
    }
    for (let failures = 0; ; failures++) {
      const env = await this.whenAvailable(
        () => resolveEnv(this.placed, spec, this.link),
        (message) => this.holdUp(container, "CreateContainerConfigError", message, "Failed", `Error: ${message}`),
      );
      this.signal.throwIfAborted();
      Object.assign(container, { state: { running: { startedAt: timestamp() } }, restartCount: failures, log: [] });
      const completes = container.isInit ? !isSidecar(container) : policy !== "Always";
      const outcome = await this.execute(container, env, completes).then(
        (attached) => this.markStarted(container, completes, attached),
        (error: unknown) => ({ crash: messageOf(error) }),
      );
      if (outcome === undefined) return true;
      this.signal.throwIfAborted();
      container.log.push(...outcome.crash.split("\n"));
      this.terminate(container, 1);
      if (policy === "Never") return false;
      await this.backOff(container, failures);
    }
  }

  /** For a serving container that can end by itself, it resolves only once that has happened. */
  private async markStarted(
    container: ContainerRecord,
    completes: boolean,
    attached?: Attached,
  ): Promise<{ crash: string } | undefined> {
    if (completes) this.terminate(container, 0);
    container.ready = container.isInit || !completes;
    await this.publish();
    return attached?.exited && !container.isInit ? { crash: await attached.exited } : undefined;
  }

  /** Gives the attachment that goes on serving, if there is one. */
  private async execute(
    container: ContainerRecord,
    env: Record<string, string>,
    completes: boolean,
  ): Promise<Attached | undefined> {
    const { spec, log } = container;
    const tag = tagOf(spec.image);
    const attachment = this.attachmentFor(spec);
    if (tag === "late-crash") {
      log.push(`starting ${spec.name} (simulated)`);
      container.ready = !completes;
      await this.publish();
      await sleep(LATE_CRASH_SECONDS * 1000, undefined, { signal: this.signal });
      throw new Error(`fatal: simulated crash of ${spec.image}`);
    }
    if (attachment === undefined || tag === "crash" || tag === "hang") {
      log.push(`starting ${spec.name} (simulated)`);
      if (tag === "crash") throw new Error(`fatal: simulated crash of ${spec.image}`);
      if (tag !== "hang") return undefined;
      await this.publish();
      await once(this.inputs, "never", { signal: this.signal });
      return undefined;
    }
    await this.publish();
    const token = await this.link.token();
    const api = new Api({ ...this.api.credentials, token });
    const sources = { data: this.link.data.bind(this.link), token: () => Promise.resolve(token) };
    const seen = this.inputChanges;
    const files = await resolveFiles(this.placed, spec, sources);
    const watchFiles: AttachContext["watchFiles"] = (listener, until) =>
      void this.watchFiles(spec, sources, seen, listener, AbortSignal.any([until, this.signal]));
    const context = { container: spec, env, files, watchFiles, api, signal: this.signal };
    const attached = (await attachment.start(this.placed, { ...context, log: (line) => log.push(line) })) ?? {};
    if (completes || this.signal.aborted) {
      await attached.stop?.();
      return undefined;
    }
    this.stoppers.push(() => attached.stop?.());
    for (const [port, loopback] of Object.entries(attached.ports ?? {})) this.ports.set(Number(port), loopback);
    return attached;
  }

  private async watchFiles(
    spec: Container,
    sources: InputSources,
    since: number,
    listener: Parameters<AttachContext["watchFiles"]>[0],
    signal: AbortSignal,
  ): Promise<void> {
    for (let seen = since; !signal.aborted;) {
      try {
        if (seen === this.inputChanges) await once(this.inputs, "change", { signal });
        seen = this.inputChanges;
        await listener(await resolveFiles(this.placed, spec, sources));
      } catch (error) {
        // A kubelet leaves a volume as it was when its Secret or ConfigMap goes.
        if (error instanceof MissingInput || signal.aborted) continue;
        console.error(`sandbox: the node can't update the files of pod ${this.pod.metadata.name}: ${messageOf(error)}`);
      }
    }
  }

  /** An attachment plays one container of a pod: the first that matches, with init containers last. */
  private attachmentFor(spec: Container): Attachment | undefined {
    const candidates = [...this.pod.spec.containers, ...(this.pod.spec.initContainers ?? [])];
    return this.attachments.findLast(
      (attachment) => candidates.find(({ image }) => matches(attachment.image, image))?.name === spec.name,
    );
  }

  private terminate(container: ContainerRecord, exitCode: number): void {
    const finishedAt = timestamp();
    const startedAt = container.state.running?.startedAt ?? finishedAt;
    container.state = { terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt, finishedAt } };
    container.ready = false;
  }

  private async holdUp(
    container: ContainerRecord,
    reason: string,
    message: string,
    eventReason: string,
    eventMessage: string,
  ): Promise<void> {
    container.state = { waiting: { reason, message } };
    const fieldPath = `spec.${container.isInit ? "initContainers" : "containers"}{${container.spec.name}}`;
    await this.link.warn(eventReason, eventMessage, fieldPath);
  }

  private async backOff(container: ContainerRecord, failures: number): Promise<void> {
    const { name, namespace, uid } = this.pod.metadata;
    const [seconds, pod] = [backOffSeconds(failures), `${name}_${namespace}(${uid})`];
    container.lastState = container.state;
    container.previousLog = container.log;
    // A kubelet restarts a container at once after its first crash.
    if (failures === 0) return;
    await this.holdUp(
      container,
      "CrashLoopBackOff",
      `back-off ${seconds}s restarting failed container=${container.spec.name} pod=${pod}`,
      "BackOff",
      `Back-off restarting failed container ${container.spec.name} in pod ${pod}`,
    );
    await this.publish();
    await sleep(seconds * 1000, undefined, { signal: this.signal });
  }

  private async failToPull(container: ContainerRecord): Promise<never> {
    const { image } = container.spec;
    const cause =
      `rpc error: code = NotFound desc = failed to pull and unpack image "${image}": ` +
      `failed to resolve reference "${image}": ${image}: not found`;
    for (let failures = 0; ; failures++) {
      await this.holdUp(container, "ErrImagePull", cause, "Failed", `Failed to pull image "${image}": ${cause}`);
      await this.publish();
      await sleep(1000, undefined, { signal: this.signal });
      const backOff = `Back-off pulling image "${image}": ErrImagePull: ${cause}`;
      await this.holdUp(container, "ImagePullBackOff", backOff, "Failed", "Error: ImagePullBackOff");
      await this.publish();
      await sleep(backOffSeconds(failures + 1) * 1000, undefined, { signal: this.signal });
    }
  }
}
