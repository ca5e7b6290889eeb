import { cached } from "../common/cached.js";
import { groupKindOf, keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { seen, valueOf, type Seen } from "../model/live.js";

/** A large cluster may hold any number of Secrets, say, of which few are ours. */
const LONGEST_LIST = 2000;

/** Finds many objects with one metadata list per kind, once `worthAList` of that kind have been asked for. */
export class MetadataCache {
  private readonly asked = new Map<string, number>();
  private readonly lists = new Map<string, Promise<ReadonlyMap<string, KubeObject> | undefined>>();

  constructor(
    private readonly cluster: Cluster,
    private readonly worthAList = 8,
  ) {}

  /** As of the list. Unset where there is none, as for a user who may only get, or where it was cut short. */
  async listed(ref: ObjectRef): Promise<Seen<KubeObject> | undefined> {
    const kind = groupKindOf(ref);
    this.asked.set(kind, (this.asked.get(kind) ?? 0) + 1);
    // Those that ask together are all counted first.
    await Promise.resolve();
    if ((this.asked.get(kind) ?? 0) < this.worthAList) return undefined;
    const all = await cached(this.lists, kind, () => this.list(ref));
    const found = all?.get(keyOf(ref));
    return all && (found || all.size < LONGEST_LIST) ? seen(found) : undefined;
  }

  /** What a list lacks is asked for by name, so one that is out of date never makes an object absent. */
  async get(ref: ObjectRef): Promise<KubeObject | undefined> {
    return valueOf(await this.listed(ref)) ?? this.cluster.get(ref, { metadataOnly: true });
  }

  private list({ apiVersion, kind }: ObjectRef): Promise<ReadonlyMap<string, KubeObject> | undefined> {
    return this.cluster.list({ apiVersion, kind, metadataOnly: true, atMost: LONGEST_LIST }).then(
      (objects) => new Map(objects.map((object) => [keyOf(object), object])),
      () => undefined,
    );
  }
}

/** One cache for each cluster, for the extensions of a run to share. */
export function metadataPool(): (cluster: Cluster) => MetadataCache {
  const caches = new Map<Cluster, MetadataCache>();
  return (cluster) => cached(caches, cluster, () => new MetadataCache(cluster));
}
