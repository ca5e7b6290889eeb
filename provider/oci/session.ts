import type { Dispatcher } from "undici";
import type { MirrorRule, RegistryOptions } from "./options.js";
import type { Repository } from "./repository.js";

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
