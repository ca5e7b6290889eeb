import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { refOf } from "../../provider/k8s/objects.js";
import { ApiError, ignoring, serviceAccountToken, type Api } from "../cluster/api.js";
import type { InputSources } from "./inputs.js";
import { NODE_NAME, type Pod } from "./model.js";
import { timestamp } from "./status.js";

/** Everything that the node reads and writes in the API server for one pod. */
export class PodLink implements InputSources {
  private readonly namespacePath: string;
  private readonly path: string;
  private readonly reported = new Set<string>();
  private writes: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly api: Api,
    private readonly pod: Pod,
    private readonly nodeStopped: AbortSignal,
  ) {
    this.namespacePath = `/api/v1/namespaces/${pod.metadata.namespace}`;
    this.path = `${this.namespacePath}/pods/${pod.metadata.name}`;
  }

  async data(kind: "Secret" | "ConfigMap", name: string): Promise<Record<string, string> | undefined> {
    type Data = Partial<Record<"data" | "binaryData", Record<string, string>>>;
    const object = await this.send<Data>("GET", `${this.namespacePath}/${kind.toLowerCase()}s/${name}`);
    if (object === undefined) return undefined;
    const [plain, encoded] = kind === "Secret" ? [{}, object.data] : [object.data, object.binaryData];
    const decoded = Object.entries(encoded ?? {}).map(
      ([key, text]) => [key, Buffer.from(text, "base64").toString()] as const,
    );
    return { ...plain, ...Object.fromEntries(decoded) };
  }

  token(): Promise<string> {
    return serviceAccountToken(this.api, this.pod.metadata.namespace, this.pod.spec.serviceAccountName);
  }

  async bind(): Promise<void> {
    const { name, uid } = this.pod.metadata;
    await this.send("POST", `${this.path}/binding`, { metadata: { name, uid }, target: { name: NODE_NAME } });
  }

  /** Writes land in the order of the calls. The UID keeps them off a later pod of the same name. */
  async writeStatus(status: object): Promise<void> {
    const patch = { metadata: { uid: this.pod.metadata.uid }, status };
    const write = (): Promise<unknown> => this.send("PATCH", `${this.path}/status`, patch);
    await (this.writes = this.writes.then(write, write));
  }

  /** Records a warning Event, once. */
  async warn(reason: string, message: string, fieldPath?: string): Promise<void> {
    if (this.reported.has(message)) return;
    this.reported.add(message);
    const event = {
      metadata: { name: `${this.pod.metadata.name.slice(0, 200)}.${randomUUID().slice(0, 8)}` },
      involvedObject: { ...refOf(this.pod), uid: this.pod.metadata.uid, fieldPath },
      type: "Warning",
      reason,
      message,
      count: 1,
      firstTimestamp: timestamp(),
      lastTimestamp: timestamp(),
      source: { component: "kubelet", host: NODE_NAME },
    };
    // A terminating namespace takes no Events.
    await this.api.request("POST", `${this.namespacePath}/events`, event).catch(ignoring(403, 404, 500));
  }

  async remove(): Promise<void> {
    await this.send("DELETE", this.path, { gracePeriodSeconds: 0, preconditions: { uid: this.pod.metadata.uid } });
  }

  /** Gives `undefined` if the object is gone or replaced. Retries what may pass, such as an operator's failing webhook. */
  private async send<T>(method: string, path: string, body?: object): Promise<T | undefined> {
    const headers = method === "PATCH" ? { "content-type": "application/merge-patch+json" } : {};
    for (;;) {
      try {
        return await this.api.request<T>(method, path, body, headers);
      } catch (error) {
        if (error instanceof ApiError && error.status < 500 && error.status !== 429) {
          return error.status === 422 && error.message.includes("metadata.uid") ? undefined : ignoring(404, 409)(error);
        }
        await sleep(500, undefined, { signal: this.nodeStopped });
      }
    }
  }
}
