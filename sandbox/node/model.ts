import type { KubeObject } from "../../provider/k8s/objects.js";
import type { Api } from "../cluster/api.js";

export const NODE_NAME = "sandbox";
/** Like the pods' addresses, only a label: nothing is ever sent to it. */
export const NODE_ADDRESS = "192.0.2.10";

export interface Reference {
  name: string;
  optional?: boolean;
}

export interface Projection extends Partial<Reference> {
  secretName?: string;
  items?: { key?: string; path: string; fieldRef?: { fieldPath: string } }[];
}

export interface VolumeSource {
  secret?: Projection;
  configMap?: Projection;
  downwardAPI?: Projection;
  serviceAccountToken?: { path: string };
}

export interface Volume extends VolumeSource {
  name: string;
  projected?: { sources?: VolumeSource[] };
}

export interface Container {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  restartPolicy?: string;
  ports?: { name?: string; containerPort: number }[];
  readinessProbe?: { httpGet?: { path?: string; port: number | string }; initialDelaySeconds?: number };
  env?: {
    name: string;
    value?: string;
    valueFrom?: {
      fieldRef?: { fieldPath: string };
      secretKeyRef?: Reference & { key: string };
      configMapKeyRef?: Reference & { key: string };
    };
  }[];
  envFrom?: { prefix?: string; secretRef?: Reference; configMapRef?: Reference }[];
  volumeMounts?: { name: string; mountPath: string; subPath?: string }[];
}

export interface Pod extends KubeObject {
  metadata: KubeObject["metadata"] & { namespace: string; uid: string };
  spec: {
    nodeName?: string;
    serviceAccountName: string;
    restartPolicy: string;
    terminationGracePeriodSeconds?: number;
    schedulingGates?: unknown[];
    containers: Container[];
    initContainers?: Container[];
    volumes?: Volume[];
  };
}

export interface AttachContext {
  /** The container whose image matched. */
  readonly container: Container;
  readonly env: Readonly<Record<string, string>>;
  /** The container's mounted files as they were at its start, by absolute path. */
  readonly files: Readonly<Record<string, string>>;
  /** Calls the listener with all the mounted files whenever a Secret or ConfigMap of the namespace has changed. */
  readonly watchFiles: (listener: (files: Readonly<Record<string, string>>) => unknown, until: AbortSignal) => void;
  /** A client with the permissions of the pod's ServiceAccount. */
  readonly api: Api;
  /** Adds a line to the container's log. */
  readonly log: (line: string) => void;
  /** Aborts when the pod is deleted or the sandbox stops. */
  readonly signal: AbortSignal;
}

export interface Attached {
  /** The loopback port that answers for each container port. */
  readonly ports?: Readonly<Record<number, number>>;
  /** Resolves, to a last line for the log, when the container has ended. The node then restarts it. */
  readonly exited?: Promise<string>;
  stop?(): unknown;
}

/** Plays the containers of an image in the caller's process. */
export interface Attachment {
  /** A string is the whole reference, or the repository with any tag or digest. */
  readonly image: RegExp | string;
  /** The container is ready, or has completed, once this resolves. If it throws, it crashes with the message as log. */
  start(pod: Pod, context: AttachContext): Attached | void | Promise<Attached | void>;
}
