import { coalesced, once } from "../common/async.js";
import { cached } from "../common/cached.js";
import { crdRef, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { Cluster } from "../kube/cluster.js";
import { ignoring } from "../kube/errors.js";
import { valueOf } from "../model/live.js";
import { MetadataCache } from "../observe/metadata-cache.js";
import { readRecords, type Records } from "../record/store.js";

/**
 * What the operands of one run read of one cluster. A preview reads each thing once. In an update earlier resources
 * change the cluster, so only those that ask together share an answer.
 */
export class OperandReads {
  readonly records: () => Promise<Records | undefined>;
  private readonly crds = new Map<string, () => Promise<KubeObject | undefined>>();
  private readonly lists: MetadataCache;
  private readonly shared: typeof once;

  constructor(
    private readonly cluster: Cluster,
    private readonly preview: boolean,
  ) {
    this.lists = new MetadataCache(cluster);
    this.shared = preview ? once : coalesced;
    this.records = this.shared(() => readRecords(cluster).catch(ignoring(403)));
  }

  crd(name: string): Promise<KubeObject | undefined> {
    return cached(this.crds, name, () => this.shared(() => this.cluster.get(crdRef(name)).catch(ignoring(403))))();
  }

  /** An object's metadata. `mayList` is for an operator's own kinds: a cluster may hold any number of Secrets, say. */
  async metadata(ref: ObjectRef, mayList: boolean): Promise<KubeObject | undefined> {
    const listed = this.preview && mayList ? await this.lists.listed(ref) : undefined;
    return listed ? valueOf(listed) : this.cluster.get(ref, { metadataOnly: true });
  }
}
