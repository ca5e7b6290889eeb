import { coalesced, once } from "../common/async.js";
import { cached } from "../common/cached.js";
import { crdRef, groupKindOf, keyOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { readRecords, type Records } from "../record/store.js";

/** Up to this many operands of a kind, asking for each is cheaper than a list. */
const MOST_SINGLE_READS = 8;

/**
 * What the operands of one run read of one cluster. A preview reads each thing once. In an update earlier resources
 * change the cluster, so only those that ask together share an answer.
 */
export class OperandReads {
  readonly records: () => Promise<Records | undefined>;
  private readonly crds = new Map<string, () => Promise<KubeObject | undefined>>();
  private readonly asked = new Map<string, number>();
  private readonly lists = new Map<string, Promise<ReadonlyMap<string, KubeObject> | undefined>>();
  private readonly shared: typeof once;

  constructor(
    private readonly cluster: Cluster,
    private readonly preview: boolean,
  ) {
    this.shared = preview ? once : coalesced;
    this.records = this.shared(() => readRecords(cluster).catch(ignoring(403)));
  }

  crd(name: string): Promise<KubeObject | undefined> {
    return cached(this.crds, name, () => this.shared(() => this.cluster.get(crdRef(name)).catch(ignoring(403))))();
  }

  /** An object's metadata. `mayList` is for an operator's own kinds: a cluster may hold any number of Secrets, say. */
  async metadata(ref: ObjectRef, mayList: boolean): Promise<KubeObject | undefined> {
    const kind = groupKindOf(ref);
    const asked = (this.asked.get(kind) ?? 0) + 1;
    this.asked.set(kind, asked);
    const all = this.preview && mayList && asked > MOST_SINGLE_READS ? await this.listOf(ref) : undefined;
    return all ? all.get(keyOf(ref)) : this.cluster.get(ref, { metadataOnly: true });
  }

  /** Whole, so that what it lacks is absent. Unset where it fails, as for a user who may only get. */
  private listOf({ apiVersion, kind }: ObjectRef): Promise<ReadonlyMap<string, KubeObject> | undefined> {
    return cached(this.lists, groupKindOf({ apiVersion, kind }), () =>
      this.cluster.list({ apiVersion, kind, metadataOnly: true }).then(
        (objects) => new Map(objects.map((object) => [keyOf(object), object])),
        () => undefined,
      ),
    );
  }
}
