import type { Dispatcher } from "undici";
import type { Repository } from "./repository.js";

export interface RegistryCredentials {
  readonly username?: string;
  readonly password?: string;
  /** A bearer token that the registry accepts as it is. */
  readonly token?: string;
}

/** How to reach image registries. Docker's config file and credential helpers fill in what is not given here. */
export interface RegistryOptions {
  /** By registry host, such as `quay.io` or `registry.example.com:5000`. */
  readonly credentials?: Readonly<Record<string, RegistryCredentials>>;
  /** PEM certificates to trust besides the system's. */
  readonly ca?: string;
  /** Hosts that may use plain HTTP or an unverified certificate. Loopback hosts may always use plain HTTP. */
  readonly insecureHosts?: readonly string[];
  /** Image prefixes to rewrite before pulling, such as `{ "quay.io": "mirror.example.com/quay" }`. The longest wins. */
  readonly mirrors?: Readonly<Record<string, string>>;
  /**
   * Files or folders of OpenShift's mirror sets, such as oc-mirror's `cluster-resources`. Their mirrors are tried for
   * an image that `mirrors` doesn't cover.
   */
  readonly mirrorSets?: readonly string[];
}

export interface PullLocation {
  /** What takes the place of a rule's prefix. Empty: the prefix stays. */
  readonly location: string;
  readonly insecure?: boolean;
  /** The one kind of reference that a mirror is meant for. */
  readonly only?: "digest" | "tag";
}

/** An entry of a mirror set, or a table of `registries.conf`. */
export interface MirrorRule {
  /** Where it is written, for messages. */
  readonly origin: string;
  /** A host, namespace or repository, or `*.host`. */
  readonly prefix: string;
  readonly mirrors: readonly PullLocation[];
  readonly source?: PullLocation;
  /** Only the mirrors may be contacted. */
  readonly blocked: boolean;
}

/** What the pulls of one run share. */
export class RegistrySession {
  readonly pools = new Map<string, Promise<Dispatcher>>();
  readonly repositories = new Map<string, Repository>();
  /** Bundles of one publisher share layers, and are pulled at the same time. */
  readonly downloads = new Map<string, Promise<void>>();
  readonly verifications = new Map<string, Promise<unknown>>();
}

export interface PullOptions {
  readonly session?: RegistrySession;
  readonly registry?: RegistryOptions;
  readonly clusterMirrors?: () => Promise<readonly MirrorRule[]>;
  /** Called now and then during a long download, with one line to show. */
  readonly onProgress?: (line: string) => void;
}
