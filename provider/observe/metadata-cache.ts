import { cached } from "../common/cached.js";
import { groupKindOf, keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { orUnreadable, seen, type Seen } from "../model/live.js";
import type { ExtensionRecord } from "../model/record.js";

/** Below this many objects of a kind, asking for each is cheaper than a list. */
const WORTH_A_LIST = 8;
/** A large cluster may hold any number of Secrets, say, of which few are ours. */
const LONGEST_LIST = 2000;

/**
 * Finds the objects of many extensions with one metadata list per kind. What a list lacks is asked for by name, so a
 * list that is forbidden, cut short or out of date never makes an object absent.
 */
export class MetadataCache {
  private readonly expected: ReadonlyMap<string, readonly ObjectRef[]>;
  private readonly lists = new Map<string, Promise<ReadonlyMap<string, KubeObject>>>();

  constructor(
    private readonly cluster: Cluster,
    records: readonly ExtensionRecord[],
  ) {
    this.expected = Map.groupBy(
      records.flatMap(({ inventory }) => inventory),
      groupKindOf,
    );
  }

  /** Unset where the object has to be asked for by name. */
  async listed(ref: ObjectRef): Promise<KubeObject | undefined> {
    const isCommon = (this.expected.get(groupKindOf(ref))?.length ?? 0) >= WORTH_A_LIST;
    return isCommon ? (await this.listOf(ref)).get(keyOf(ref)) : undefined;
  }

  async find(ref: ObjectRef): Promise<Seen<KubeObject>> {
    const listed = await this.listed(ref);
    return listed ? seen(listed) : orUnreadable(this.cluster.get(ref, { metadataOnly: true }));
  }

  private listOf({ apiVersion, kind }: ObjectRef): Promise<ReadonlyMap<string, KubeObject>> {
    return cached(this.lists, groupKindOf({ apiVersion, kind }), () =>
      this.cluster
        .list({ apiVersion, kind, metadataOnly: true, atMost: LONGEST_LIST })
        .catch(() => [])
        .then((objects) => new Map(objects.map((object) => [keyOf(object), object]))),
    );
  }
}
