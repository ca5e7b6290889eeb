import { messageOf } from "../common/errors.js";
import { keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";

/** What a read gave. Unknown is not absent: it is never a reason to delete. */
export type Seen<T> =
  | { readonly is: "present"; readonly value: T }
  | { readonly is: "absent" }
  | { readonly is: "unknown"; readonly why: string };

export function seen<T>(value: T | undefined): Seen<T> {
  return value === undefined ? { is: "absent" } : { is: "present", value };
}

export function valueOf<T>(read: Seen<T> | undefined): T | undefined {
  return read?.is === "present" ? read.value : undefined;
}

/** All that a decision about one object may rest on. */
export interface Observed {
  readonly live: Seen<KubeObject>;
  /** Before a removal: what a CRD or a namespace holds, what uses a class, or the Secret that was issued for a Certificate. */
  readonly contents?: Seen<readonly KubeObject[]>;
  /** Before the removal of generated values: the volume claims in their namespace. */
  readonly claims?: Seen<readonly KubeObject[]>;
  /** Before a CRD's removal: the ClusterServiceVersion of a live OLM that owns it too. */
  readonly olmOwner?: Seen<string>;
  /** A HorizontalPodAutoscaler sets its replicas. */
  readonly autoscaled?: boolean;
  /** The API server's words, where it has refused to change a field. */
  readonly immutable?: string;
}

/** By object key. */
export type LiveState = ReadonlyMap<string, Observed>;

/** What tells one cluster from another. */
export interface ClusterId {
  /** The UID of `kube-system`, which not every user may read. */
  readonly identity?: string;
  readonly server?: string;
}

/** Without both identities, the address decides. State from before addresses were stored matches any. */
export function isSameCluster(a: ClusterId, b: ClusterId): boolean {
  if (a.identity !== undefined && b.identity !== undefined) return a.identity === b.identity;
  return a.server === undefined || b.server === undefined || a.server === b.server;
}

export function liveIn({ live }: { readonly live: LiveState }, object: KubeObject | ObjectRef): KubeObject | undefined {
  return valueOf(live.get(keyOf(object))?.live);
}

/** Any failure of the read is unknown. */
export function orUnreadable<T>(read: Promise<T | undefined>): Promise<Seen<T>> {
  return read.then(seen, (error: unknown) => ({ is: "unknown", why: messageOf(error) }));
}
